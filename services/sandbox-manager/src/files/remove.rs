//! Removal of whatever a sandbox may have made: read-only folders, and ones nested without end.

use std::ffi::{OsStr, OsString};
use std::io;

use cap_std::fs::Dir;
use uuid::Uuid;

use super::permissions::{grant, open_to_change};
use crate::error::if_found;

/// Deeper folders are moved up to the trash and removed from there, which bounds the stack and the open files.
const LEVELS: usize = 32;

/// Removes a file, a link or a folder. One that is not there is no error.
pub(crate) fn remove(parent: &Dir, name: &OsStr, trash: &Dir) -> io::Result<()> {
    let mut moved = Vec::new();
    if_found(descend(parent, name, 0, trash, &mut moved))?;
    while let Some(name) = moved.pop() {
        if_found(descend(trash, &name, 0, trash, &mut moved))?;
    }
    Ok(())
}

pub(crate) fn move_to_trash(parent: &Dir, name: &OsStr, trash: &Dir) -> io::Result<OsString> {
    let new_name = OsString::from(Uuid::new_v4().to_string());
    parent.rename(name, trash, &new_name).map(|()| new_name)
}

fn descend(parent: &Dir, name: &OsStr, depth: usize, trash: &Dir, moved: &mut Vec<OsString>) -> io::Result<()> {
    let found = parent.symlink_metadata(name)?;
    if !found.is_dir() {
        return parent.remove_file(name);
    }
    if depth == LEVELS {
        grant(parent, name, &found, 0o700)?;
        return move_to_trash(parent, name, trash).map(|name| moved.push(name));
    }
    let folder = open_to_change(parent, name)?;
    for entry in folder.entries()? {
        if_found(descend(&folder, &entry?.file_name(), depth + 1, trash, moved))?;
    }
    parent.remove_dir(name)
}
