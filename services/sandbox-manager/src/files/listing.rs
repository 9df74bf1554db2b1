//! What one of a thread's folders holds now.

use std::io::ErrorKind;

use brocket_protocol::files::{ListedFile, ListedKind, Listing};
use brocket_protocol::id::ThreadId;
use rustix::io::Errno;

use super::download::locate;
use super::{ThreadPath, spell, twins};
use crate::disk::Disk;
use crate::error::Error;

const MOST_LISTED: usize = 1000;
/// Names past this many are not read, so the first in order may be among those left out.
const MOST_READ: usize = 50_000;

pub(crate) fn list(disk: &Disk, id: &ThreadId, path: &ThreadPath) -> Result<Listing, Error> {
    let missing = || Error::NoSuchFolder(path.shown());
    let _in_place = disk.moving.read();
    let Some(files) = disk.files(id)? else {
        return (path.names().len() == 1).then(Listing::default).ok_or_else(missing);
    };
    let folder = locate(&files, path);
    let entries = files.read_dir(&folder).map_err(|error| match Errno::from_io_error(&error) {
        Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::NAMETOOLONG) => missing(),
        _ if error.kind() == ErrorKind::PermissionDenied => Error::Forbidden(path.shown()),
        _ => error.into(),
    })?;
    let is_folder = |entry: &cap_std::fs::DirEntry| entry.file_type().is_ok_and(|kind| kind.is_dir());
    let mut names: Vec<_> = entries.flatten().take(MOST_READ).map(|it| (!is_folder(&it), it.file_name())).collect();
    names.retain(|(_, name)| !twins::is_in(&folder, name));
    names.sort_by_cached_key(|(is_file, name)| (*is_file, spell(name).to_lowercase(), name.clone()));
    let described = names.iter().take(MOST_LISTED).map(|(_, name)| {
        let (kind, size) = match files.metadata(folder.join(name)) {
            Ok(found) if found.is_dir() => (ListedKind::Folder, 0),
            Ok(found) if found.is_file() => (ListedKind::File, found.len()),
            _ => (ListedKind::Other, 0),
        };
        ListedFile { name: spell(name), kind, size }
    });
    let mut entries: Vec<_> = described.collect();
    // Links to folders join the folders.
    entries.sort_by_cached_key(|entry| (entry.kind != ListedKind::Folder, entry.name.to_lowercase()));
    Ok(Listing { entries, truncated: names.len() > MOST_LISTED })
}
