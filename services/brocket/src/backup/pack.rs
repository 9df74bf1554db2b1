//! Puts files into the archive while sandboxes may be changing them. Each name is opened from its folder's
//! handle and never through a link, so nothing that a command plants can lead out of the thread's files.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, openat, readlinkat, statat};
use rustix::io::Errno;
use tar::{Builder, EntryType, Header};

use super::{THREADS, Totals, sparse};
use crate::terminal::note;

/// Deeper than a snapshot looks. Each level holds a handle.
const MAX_DEPTH: usize = 128;
/// In a thread's folder: what is made again when it is needed.
const REMADE: [&str; 3] = ["cache", "skills", "stamps"];

pub(super) struct Packer<W: Write> {
    archive: Builder<W>,
    pub totals: Totals,
}

impl<W: Write> Packer<W> {
    pub fn new(target: W) -> Self {
        Self { archive: Builder::new(target), totals: Totals::default() }
    }

    pub fn add(&mut self, name: &str, content: &[u8]) -> io::Result<()> {
        let mut header = header(EntryType::Regular, 0o600, std::time::UNIX_EPOCH.elapsed().map_or(0, |t| t.as_secs()));
        header.set_size(content.len() as u64);
        self.archive.append_data(&mut header, name, content)
    }

    /// Adds what `folder` has under the last name of `path`. Sockets and pipes are left out.
    pub fn add_tree(&mut self, folder: &File, path: &Path) -> io::Result<()> {
        let left_out = |why| note!("warning: {} is left out: {why}.", path.display());
        match open(folder, path.file_name().unwrap_or_default()) {
            Ok(Found::Folder(_)) if path.components().count() > MAX_DEPTH => left_out("it lies too deep"),
            Ok(Found::Folder(found)) => self.add_folder(&found, path)?,
            Ok(Found::File(found)) => self.add_file(&found, path)?,
            Ok(Found::Link(target)) => self.add_link(&target, path)?,
            // It was removed or replaced a moment ago.
            Ok(Found::Other) | Err(Errno::NOENT | Errno::LOOP | Errno::INVAL | Errno::NXIO) => {}
            // A command may take a file's permissions away. Anything else that is shut is the wrong user's.
            Err(Errno::ACCESS) if path.components().count() > 5 => left_out("it cannot be read"),
            Err(cause) => return Err(io::Error::other(format!("cannot read {path:?}: {cause}"))),
        }
        Ok(())
    }

    pub fn add_folder(&mut self, folder: &File, path: &Path) -> io::Result<()> {
        let is_thread = path.components().count() == 3 && path.iter().nth(1) == Some(THREADS.as_ref());
        if is_thread {
            // Until the handle is closed, the manager does not move these files into a warm sandbox's folders.
            folder.lock_shared()?;
        }
        let facts = folder.metadata()?;
        let mut header = header(EntryType::Directory, facts.mode(), facts.mtime().max(0).cast_unsigned());
        self.archive.append_data(&mut header, path, io::empty())?;
        let names = Dir::new(folder.try_clone()?)?.map(|entry| Ok(entry?.file_name().to_bytes().to_owned()));
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        names.retain(|name| name != b"." && name != b"..");
        if is_thread {
            names.retain(|name| REMADE.iter().all(|remade| remade.as_bytes() != name));
        }
        names.sort();
        names.iter().try_for_each(|name| self.add_tree(folder, &path.join(OsStr::from_bytes(name))))
    }

    fn add_file(&mut self, file: &File, path: &Path) -> io::Result<()> {
        let facts = file.metadata()?;
        let mut header = header(EntryType::Regular, facts.mode(), facts.mtime().max(0).cast_unsigned());
        let content = sparse::content(file, &facts, &mut header);
        self.totals.count_file(facts.len());
        self.archive.append_data(&mut header, path, content)
    }

    fn add_link(&mut self, target: &[u8], path: &Path) -> io::Result<()> {
        let mut header = header(EntryType::Symlink, 0o777, 0);
        match header.set_link_name_literal(target) {
            Ok(()) => self.archive.append_data(&mut header, path, io::empty()),
            Err(_too_long) => self.archive.append_link(&mut header, path, OsStr::from_bytes(target)),
        }
    }

    pub fn finish(self) -> io::Result<W> {
        self.archive.into_inner()
    }
}

enum Found {
    Folder(File),
    File(File),
    Link(Vec<u8>),
    Other,
}

fn open(folder: &File, name: &OsStr) -> Result<Found, Errno> {
    match FileType::from_raw_mode(statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode) {
        FileType::Symlink => return Ok(Found::Link(readlinkat(folder, name, Vec::new())?.into_bytes())),
        FileType::RegularFile | FileType::Directory => {}
        _ => return Ok(Found::Other),
    }
    // By now it may be something else, so the handle is asked again.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let handle = openat(folder, name, flags, Mode::empty())?;
    Ok(match FileType::from_raw_mode(rustix::fs::fstat(&handle)?.st_mode) {
        FileType::Directory => Found::Folder(handle.into()),
        FileType::RegularFile => Found::File(handle.into()),
        _ => Found::Other,
    })
}

fn header(kind: EntryType, mode: u32, modified: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode & 0o777);
    header.set_mtime(modified);
    header.set_uid(0);
    header.set_gid(0);
    header.set_size(0);
    header
}
