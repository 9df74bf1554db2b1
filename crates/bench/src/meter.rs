//! What processes use, as /proc tells it.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::time::Duration;

/// Of the times in /proc, on every architecture that Brocket runs on.
const TICK: Duration = Duration::from_millis(10);

/// Some processes and all that descend from them, at one moment.
pub struct Family(Vec<(u32, u32)>);

impl Family {
    pub fn of(roots: &[u32]) -> Self {
        let pids =
            fs::read_dir("/proc").into_iter().flatten().filter_map(|it| it.ok()?.file_name().to_str()?.parse().ok());
        let (mut ticks, mut children) = (HashMap::new(), HashMap::<u32, Vec<u32>>::new());
        for pid in pids {
            let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
            let fields = stat.rsplit_once(") ").unwrap_or_default().1.split(' ');
            let fields: Vec<u32> = fields.map(|field| field.parse().unwrap_or_default()).collect();
            if let Some(times) = fields.get(11..15) {
                ticks.insert(pid, times.iter().sum());
                children.entry(fields[1]).or_default().push(pid);
            }
        }
        let (mut pending, mut members) = (roots.to_vec(), Vec::new());
        while let Some(pid) = pending.pop() {
            members.extend(ticks.remove(&pid).map(|ticks| (pid, ticks)));
            pending.extend(children.remove(&pid).unwrap_or_default());
        }
        Self(members)
    }

    /// Without the children that still live.
    pub fn alone(pid: u32) -> Self {
        Self(Self::of(&[pid]).0.into_iter().take(1).collect())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// With that of the children that they have waited for. Each living process is rounded down to 10 ms, which can
    /// hide a whole sandbox, so sandboxes are best ended first.
    pub fn cpu(&self) -> Duration {
        TICK * self.0.iter().map(|(_, ticks)| ticks).sum::<u32>()
    }

    /// A page that several have counts once in all.
    pub fn proportional_bytes(&self) -> u64 {
        self.0.iter().map(|(pid, _)| bytes(*pid, "smaps_rollup", "Pss:")).sum()
    }
}

pub fn resident_bytes(pids: &[u32]) -> u64 {
    pids.iter().map(|pid| bytes(*pid, "status", "VmRSS:")).sum()
}

/// What the kernel cannot drop and read again from a file.
pub fn private_bytes(pids: &[u32]) -> u64 {
    pids.iter().map(|pid| bytes(*pid, "status", "RssAnon:")).sum()
}

/// Since each began.
pub fn peak_bytes(pids: &[u32]) -> u64 {
    pids.iter().map(|pid| bytes(*pid, "status", "VmHWM:")).sum()
}

pub fn descriptors(pids: &[u32]) -> u64 {
    pids.iter().map(|pid| fs::read_dir(format!("/proc/{pid}/fd")).map_or(0, Iterator::count) as u64).sum()
}

/// The lengths of the files under it.
pub fn folder_bytes(folder: &Path) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(found) if found.is_dir() => folder_bytes(&entry.path()),
        found => found.map_or(0, |found| found.len()),
    };
    fs::read_dir(folder).into_iter().flatten().flatten().map(size).sum()
}

fn bytes(pid: u32, file: &str, label: &str) -> u64 {
    let text = fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let kib = text.lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next()?.parse::<u64>().ok());
    kib.unwrap_or_default() << 10
}
