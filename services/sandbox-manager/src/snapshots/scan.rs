//! Reading a thread's folders into objects, while commands may be changing them. Only folders that
//! changed are listed again, and only files that changed are read.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::time::SystemTime;

use blake3::Hash;
use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;
use rustix::io::Errno;

use super::Store;
use super::stamps::{Stamp, Stamps};
use super::tree::{self, Entry, Kind};
use super::watch::{Detail, Watch};
use crate::disk::LOGS;
use crate::files::MAX_DEPTH;
use crate::files::permissions::grant;

/// Up to this many entries, looking at all of them costs about what watching does.
const UNWATCHED_ENTRIES: usize = 128;
/// In a folder of more entries, only those that changed are looked at.
const WIDE_ENTRIES: usize = 256;

/// A folder as the last scan found it.
pub(super) struct Folder {
    pub hash: Hash,
    inode: u64,
    entries: Vec<Entry>,
    children: HashMap<OsString, Folder>,
    watch: Option<Watch>,
    /// The number of entries at all levels.
    pub weight: usize,
}

impl Folder {
    pub fn has_only_empty_folders(&self) -> bool {
        self.weight == self.entries.len()
    }

    /// Whether it is known that nothing in it has changed.
    pub fn is_clean(&self) -> bool {
        self.watch.as_ref().is_some_and(Watch::is_quiet) && self.children.values().all(Self::is_clean)
    }
}

pub(super) struct Scan<'a> {
    pub store: &'a Store,
    pub stamps: &'a mut Stamps,
    pub trusts_watches: bool,
    /// Not those just read from disk: a power cut can keep a stamp and lose its content.
    pub trusts_stamps: bool,
    /// The entries that the last scan found, and those that this one has seen so far.
    pub weight: usize,
    pub started: SystemTime,
    /// Whether any folder was taken to be unchanged on the word of its watch.
    pub skipped: bool,
    /// A changed file has other names, and a write through one name tells only that name's folder.
    pub met_hard_link: bool,
}

impl Scan<'_> {
    pub fn folder(&mut self, dir: &Dir, previous: Option<Folder>, depth: usize) -> io::Result<Folder> {
        let inode = dir.dir_metadata()?.ino();
        let (old_hash, old_entries, mut old_children, mut watch) = match previous.filter(|it| it.inode == inode) {
            Some(Folder { hash, entries, children, watch, .. }) => (Some(hash), entries, children, watch),
            None => Default::default(),
        };
        let (mut entries, mut children) = (Vec::new(), HashMap::new());
        let names = match watch.as_ref().filter(|_| self.trusts_watches).and_then(Watch::take_names) {
            Some(changed) => {
                self.skipped = true;
                let kept = |entry: &&Entry| entry.kind != Kind::Folder && !changed.contains(&entry.name);
                entries.extend(old_entries.iter().filter(kept).cloned());
                for (name, child) in old_children.extract_if(|name, _| !changed.contains(name)) {
                    let child = self.child(dir, &name, None, Some(child), depth)?;
                    children.extend(child.map(|child| (name, child)));
                }
                changed.into_iter().collect()
            }
            None => {
                let detail = if old_entries.len() > WIDE_ENTRIES { Detail::Names } else { Detail::Folder };
                watch = (self.weight > UNWATCHED_ENTRIES).then(|| self.store.watcher.watch(dir, detail)).flatten();
                let names = dir.entries()?.map(|listed| Ok(listed?.file_name())).collect::<io::Result<Vec<_>>>()?;
                self.weight += names.len().saturating_sub(old_entries.len());
                names
            }
        };
        for name in names {
            let Some(found) = unless_gone(dir.symlink_metadata(&name))? else { continue };
            if !found.is_dir() {
                entries.extend(unless_gone(self.leaf(dir, name, &found))?.flatten());
            } else if depth < MAX_DEPTH && (depth > 0 || name != LOGS) {
                let child = self.child(dir, &name, Some(&found), old_children.remove(&name), depth)?;
                children.extend(child.map(|child| (name, child)));
            }
        }
        entries.extend(children.iter().map(|(name, child)| Entry::bare(name.clone(), Kind::Folder, child.hash)));
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        // A listing can show a name twice while it is being replaced.
        entries.dedup_by(|a, b| a.name == b.name);
        let hash = match old_hash {
            Some(hash) if old_entries == entries => hash,
            _ => tree::store(&self.store.objects, &entries).map_err(not_stored)?,
        };
        let weight = entries.len() + children.values().map(|child| child.weight).sum::<usize>();
        Ok(Folder { hash, inode, entries, children, watch, weight })
    }

    /// `found` is `None` where the parent's entry has not changed.
    fn child(
        &mut self,
        parent: &Dir,
        name: &OsStr,
        found: Option<&Metadata>,
        previous: Option<Folder>,
        depth: usize,
    ) -> io::Result<Option<Folder>> {
        let untouched = |folder: &Folder| found.is_none_or(|found| found.ino() == folder.inode) && folder.is_clean();
        if self.trusts_watches && previous.as_ref().is_some_and(untouched) {
            self.skipped = true;
            return Ok(previous);
        }
        let mut scan = |previous| {
            found.map_or(Ok(()), |found| self.unlock(parent, name, found, 0o500))?;
            self.folder(&parent.open_dir(name)?, previous, depth + 1)
        };
        unless_gone(scan(previous))
    }

    /// `None` for what a snapshot cannot hold, such as a socket or a named pipe.
    fn leaf(&mut self, dir: &Dir, name: OsString, found: &Metadata) -> io::Result<Option<Entry>> {
        if found.is_symlink() {
            let target = dir.read_link_contents(&name)?;
            let (hash, size) =
                (self.store.objects.put(target.as_os_str().as_bytes()).map_err(not_stored)?, found.len());
            return Ok(Some(Entry { size, ..Entry::bare(name, Kind::Link, hash) }));
        }
        if !found.is_file() {
            return Ok(None);
        }
        let (stamp, mode, size) = (Stamp::of(found), (found.mode() & 0o777) as u16 | 0o400, found.len());
        if size > self.store.max_file_bytes {
            return Ok(Some(Entry { name, kind: Kind::Oversized, mode, size, hash: blake3::hash(&stamp.0) }));
        }
        if let Some(hash) = self.stamps.get(stamp)
            && (self.trusts_stamps || self.store.objects.has(&hash, size).map_err(not_stored)?)
        {
            return Ok(Some(Entry { name, kind: Kind::File, mode, size, hash }));
        }
        self.met_hard_link |= found.nlink() > 1;
        self.unlock(dir, &name, found, 0o400)?;
        // It may have become a link or a named pipe since it was listed.
        let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32;
        let file = dir.open_with(&name, OpenOptions::new().read(true).custom_flags(flags))?.into_std();
        if !file.metadata()?.is_file() {
            return Ok(None);
        }
        let (hash, read) = self.store.objects.put_file(file, size).map_err(not_stored)?;
        if read == size && Stamp::is_settled(found, self.started) {
            self.stamps.insert(stamp, hash);
        }
        Ok(Some(Entry { name, kind: Kind::File, mode, size: read, hash }))
    }

    fn unlock(&self, dir: &Dir, name: &OsStr, found: &Metadata, bits: u32) -> io::Result<()> {
        if self.store.disk.owner.is_some() { Ok(()) } else { grant(dir, name, found, bits) }
    }
}

/// `None` where a command has removed, replaced or locked the entry since it was listed. The folder's
/// watch has seen that, so the next scan looks again.
fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    let Err(error) = result else { return result.map(Some) };
    match Errno::from_io_error(&error) {
        Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::NXIO | Errno::INVAL) => Ok(None),
        _ if error.kind() == ErrorKind::PermissionDenied => Ok(None),
        _ => Err(error),
    }
}

/// Keeps a fault of the store from passing for an entry that has gone, which would leave the entry out.
fn not_stored(error: io::Error) -> io::Error {
    let kind = Some(error.kind()).filter(|kind| *kind != ErrorKind::PermissionDenied).unwrap_or(ErrorKind::Other);
    io::Error::new(kind, format!("cannot store a snapshot's content: {error}"))
}
