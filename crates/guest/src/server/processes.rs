//! The sandbox's processes, as its own `/proc` lists them.

use std::collections::HashSet;
use std::fs;

use rustix::process::{Pid, Signal, WaitOptions};

pub(super) struct Process {
    pub id: Pid,
    pub name: String,
    parent: i32,
    group: i32,
}

fn all() -> Vec<Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    ids.filter(|id| !id.is_init()).filter_map(describe).collect()
}

fn describe(id: Pid) -> Option<Process> {
    let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
    let mut numbers = rest.split_whitespace().skip(1).map(|field| field.parse().ok());
    Some(Process { id, name: name.to_owned(), parent: numbers.next()??, group: numbers.next()?? })
}

/// Kills the leader's group, and the descendants that made groups of their own, as `timeout` does.
/// Returns the processes that were hit.
pub(super) fn kill_family(leader: Pid) -> Vec<Pid> {
    let mut groups = HashSet::from([leader.as_raw_pid()]);
    let mut members = groups.clone();
    // A signal fails only when its target has gone. Stopped processes cannot fork while the rest are found.
    let _ = rustix::process::kill_process_group(leader, Signal::STOP);
    loop {
        let known = members.len();
        for process in all() {
            if groups.contains(&process.group) || members.contains(&process.parent) {
                let _ = rustix::process::kill_process(process.id, Signal::STOP);
                members.insert(process.id.as_raw_pid());
                // Group 0 is the one the guest was started in.
                groups.extend((process.group > 1).then_some(process.group));
            }
        }
        if members.len() == known {
            break;
        }
    }
    for group in groups.into_iter().filter_map(Pid::from_raw) {
        let _ = rustix::process::kill_process_group(group, Signal::KILL);
    }
    let members: Vec<_> = members.into_iter().filter_map(Pid::from_raw).collect();
    for member in &members {
        let _ = rustix::process::kill_process(*member, Signal::KILL);
    }
    members
}

/// Kills everything in the sandbox but the guest, and waits for it to go.
pub(super) fn kill_all() {
    // Process group 1 stands for every process. `run` has made sure that these are only the sandbox's.
    let _ = rustix::process::kill_process_group(Pid::INIT, Signal::KILL);
    while matches!(rustix::process::wait(WaitOptions::empty()), Ok(_) | Err(rustix::io::Errno::INTR)) {}
}

/// Kills the largest process if all of them together use more than `limit` bytes.
pub(super) fn enforce_memory(limit: u64) -> Option<Process> {
    let mut sizes: Vec<_> =
        all().into_iter().map(|it| (bytes_in(it.id, "status", ["RssAnon:", "RssShmem:"]).unwrap_or(0), it)).collect();
    let within = |sizes: &[(u64, Process)]| sizes.iter().map(|(size, _)| size).sum::<u64>() <= limit;
    if within(&sizes) {
        return None;
    }
    // Forked workers share most of their pages. Counting those once is slower, so it comes second.
    for (size, process) in &mut sizes {
        *size = bytes_in(process.id, "smaps_rollup", ["Pss_Anon:", "Pss_Shmem:"]).unwrap_or(*size);
    }
    if within(&sizes) {
        return None;
    }
    let (_, largest) = sizes.into_iter().max_by_key(|(size, _)| *size)?;
    rustix::process::kill_process(largest.id, Signal::KILL).ok().map(|()| largest)
}

fn bytes_in(id: Pid, file: &str, labels: [&str; 2]) -> Option<u64> {
    let text = fs::read(format!("/proc/{id}/{file}")).ok()?;
    let text = String::from_utf8_lossy(&text);
    let kilobytes =
        |label| text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse::<u64>().ok();
    labels.into_iter().map(|label| Some(kilobytes(label)? << 10)).sum()
}
