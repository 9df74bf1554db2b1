//! Ends the sandboxes of a stack, which by design outlive its servers.

use std::fs::{self, DirEntry, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixStream;
use std::path::Path;

use crate::PATIENCE;

/// The one request that every version of the guest understands.
const STOP: &[u8] = b"\0\0\0\x06\"stop\"";

/// Stops each guest that listens on a socket under `folder`, and returns how many there were.
pub fn end(folder: &Path) -> usize {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let ended = entries.map(|entry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => end(&entry.path()),
        Ok(kind) if kind.is_socket() => stop(folder, &entry).is_ok().into(),
        _ => 0,
    });
    ended.sum()
}

fn stop(folder: &Path, socket: &DirEntry) -> io::Result<()> {
    // A socket's address holds about 100 bytes, which the real path may pass.
    let folder = File::open(folder)?;
    let address = Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(socket.file_name());
    let mut connection = UnixStream::connect(address)?;
    connection.set_read_timeout(Some(PATIENCE / 10))?;
    connection.write_all(STOP)?;
    // It closes when nothing in the sandbox runs any more.
    io::copy(&mut connection, &mut io::sink()).map(drop)
}
