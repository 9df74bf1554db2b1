//! Modes and owners, which commands are free to change and the manager depends on.

use std::ffi::OsStr;
use std::io;

use cap_std::fs::{Dir, Metadata, MetadataExt, Permissions, PermissionsExt};
use rustix::fs::{AtFlags, Gid, Uid};

use super::MAX_DEPTH;

pub(crate) fn set_mode(folder: &Dir, name: &OsStr, mode: u32) -> io::Result<()> {
    folder.set_permissions(name, Permissions::from_mode(mode))
}

/// Adds the bits to the entry's mode. A server that is not root is shut out by `chmod 0` like anyone else.
pub(crate) fn grant(folder: &Dir, name: &OsStr, found: &Metadata, bits: u32) -> io::Result<()> {
    if found.mode() & bits == bits { Ok(()) } else { set_mode(folder, name, (found.mode() | bits) & 0o7777) }
}

/// Opens a folder so that its entries can be listed, made and removed.
pub(crate) fn open_to_change(parent: &Dir, name: &OsStr) -> io::Result<Dir> {
    grant(parent, name, &parent.symlink_metadata(name)?, 0o700)?;
    parent.open_dir(name)
}

pub(crate) fn give(folder: &Dir, name: &OsStr, owner: u32) -> io::Result<()> {
    let (user, group) = (Some(Uid::from_raw(owner)), Some(Gid::from_raw(owner)));
    Ok(rustix::fs::chownat(folder, name, user, group, AtFlags::SYMLINK_NOFOLLOW)?)
}

/// The folder itself comes last, so that its owner shows that the rest is done.
pub(crate) fn give_all(parent: &Dir, name: &OsStr, owner: u32, depth: usize) -> io::Result<()> {
    if depth < MAX_DEPTH && parent.symlink_metadata(name)?.is_dir() {
        let folder = parent.open_dir(name)?;
        for entry in folder.entries()? {
            give_all(&folder, &entry?.file_name(), owner, depth + 1)?;
        }
    }
    give(parent, name, owner)
}
