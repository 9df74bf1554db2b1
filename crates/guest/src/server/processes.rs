//! The sandbox's processes, as its own `/proc` lists them.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io};

use rustix::process::{Pid, Resource, Signal, WaitOptions, WaitStatus};

use super::confine;

pub(crate) struct Process {
    pub id: Pid,
    pub name: String,
    parent: i32,
    group: i32,
}

/// Every process but the guest.
pub(super) fn ids() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)).filter(|id| !id.is_init())
}

fn all() -> Vec<Process> {
    ids().filter_map(describe).collect()
}

/// Starts a process that passes `mark` on to all its descendants, also those that leave its group and
/// lose their parent. The limit on file locks carries it, which Linux keeps and does not enforce.
pub(super) fn marked<T>(mark: u64, spawn: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    // gVisor lets nobody set it.
    let can_mark = rustix::process::setrlimit(Resource::Locks, rustix::process::getrlimit(Resource::Locks)).is_ok();
    if can_mark { confine::passing_on(Resource::Locks, mark, spawn) } else { spawn() }
}

pub(super) fn new_mark() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1 << 30);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

fn mark_of(id: Pid) -> Option<u64> {
    let limits = fs::read_to_string(format!("/proc/{id}/limits")).ok()?;
    limits.lines().find_map(|line| line.strip_prefix("Max file locks"))?.split_whitespace().next()?.parse().ok()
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
pub(crate) fn kill_family(leader: Pid, mark: Option<u64>) -> Vec<Pid> {
    let mut groups = HashSet::from([leader.as_raw_pid()]);
    let mut members = groups.clone();
    // A signal fails only when its target has gone. Stopped processes cannot fork while the rest are found.
    let _ = rustix::process::kill_process_group(leader, Signal::STOP);
    loop {
        let known = members.len();
        for process in all() {
            let is_marked = || mark.is_some() && mark_of(process.id) == mark;
            if groups.contains(&process.group) || members.contains(&process.parent) || is_marked() {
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

/// Kills everything in the sandbox but the guest.
pub(super) fn signal_all() {
    // Process group 1 stands for every process. `run` has made sure that these are only the sandbox's.
    let _ = rustix::process::kill_process_group(Pid::INIT, Signal::KILL);
}

/// Also waits for it to go, and passes on each exit.
pub(super) fn kill_all(mut reaped: impl FnMut(Pid, WaitStatus)) {
    signal_all();
    loop {
        match rustix::process::wait(WaitOptions::empty()) {
            Ok(Some((id, status))) => reaped(id, status),
            Ok(None) | Err(rustix::io::Errno::INTR) => {}
            Err(_) => return,
        }
    }
}

/// Kills the largest process if all of them together use more than `limit` bytes.
pub(super) fn enforce_memory(limit: u64) -> Option<Process> {
    largest_over(limit, None).filter(|largest| rustix::process::kill_process(largest.id, Signal::KILL).is_ok())
}

/// The largest process, if all but `except` together use more than `limit` bytes.
pub(crate) fn largest_over(limit: u64, except: Option<Pid>) -> Option<Process> {
    let counted = all().into_iter().filter(|it| Some(it.id) != except);
    let mut sizes: Vec<_> =
        counted.map(|it| (bytes_in(it.id, "status", ["RssAnon:", "RssShmem:"]).unwrap_or(0), it)).collect();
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
    sizes.into_iter().max_by_key(|(size, _)| *size).map(|(_, largest)| largest)
}

fn bytes_in(id: Pid, file: &str, labels: [&str; 2]) -> Option<u64> {
    let text = fs::read(format!("/proc/{id}/{file}")).ok()?;
    let text = String::from_utf8_lossy(&text);
    let kilobytes =
        |label| text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse::<u64>().ok();
    labels.into_iter().map(|label| Some(kilobytes(label)? << 10)).sum()
}
