//! Ends the sandboxes of a stack, which by design outlive its servers.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixStream;
use std::path::Path;

use rustix::net::sockopt::socket_peercred;
use rustix::process::{Pid, Signal, kill_process};

/// The guests that listen on a socket under `folder`.
pub fn guests(folder: &Path) -> Vec<Pid> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        match entry.file_type() {
            Ok(kind) if kind.is_dir() => found.extend(guests(&entry.path())),
            Ok(kind) if kind.is_socket() => found.extend(listener(folder, &entry)),
            _ => {}
        }
    }
    found
}

/// A sandbox ends with its guest.
pub fn end(guests: Vec<Pid>) {
    for guest in guests {
        kill_process(guest, Signal::KILL).ok();
    }
}

fn listener(folder: &Path, socket: &fs::DirEntry) -> Option<Pid> {
    // A socket's address holds about 100 bytes, which the real path may pass.
    let folder = File::open(folder).ok()?;
    let address = Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(socket.file_name());
    Some(socket_peercred(UnixStream::connect(address).ok()?).ok()?.pid)
}
