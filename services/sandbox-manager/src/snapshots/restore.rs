//! Turning a thread's folders from one snapshot into another. No sandbox runs meanwhile.

use std::ffi::OsStr;
use std::fs::Permissions;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;

use blake3::Hash;
use cap_std::fs::Dir;

use super::Store;
use super::tree::{self, Entry, Kind};
use crate::error::if_found;
use crate::files::permissions::{give, open_to_change, set_mode};
use crate::files::remove::remove;
use crate::files::{Area, uploads};

/// `current` is a snapshot of `files` as they are.
pub(super) fn apply(store: &Store, files: &Dir, current: Option<Hash>, wanted: Option<Hash>) -> io::Result<()> {
    for area in Area::ALL {
        let [current, wanted] = [current, wanted].map(|root| tree::subfolder(&store.objects, root, area.name()));
        let folder = open_to_change(files, area.name().as_ref())?;
        match area {
            Area::Uploads => put_back_uploads(store, &folder, current?, wanted?)?,
            Area::Outputs | Area::Workspace => change_folder(store, &folder, current?, wanted?)?,
        }
    }
    Ok(())
}

fn put_back_uploads(store: &Store, folder: &Dir, current: Option<Hash>, wanted: Option<Hash>) -> io::Result<()> {
    let mut pairs = tree::differences(&store.objects, current, wanted)?;
    // Missing names are filled first, so that no file below moves to one of them.
    pairs.sort_by_key(|(present, _)| present.is_some());
    for (present, entry) in pairs {
        let Some(entry) = entry.filter(|entry| entry.kind == Kind::File) else { continue };
        match present {
            Some(present) if present.hash == entry.hash => continue,
            // A later upload has taken the name, and an upload is never overwritten.
            Some(_) => {
                folder.rename(&entry.name, folder, uploads::free_name(folder, &entry.name.to_string_lossy())?)?
            }
            None => {}
        }
        write_file(store, folder, &entry)?;
    }
    Ok(())
}

fn change_folder(store: &Store, folder: &Dir, current: Option<Hash>, wanted: Option<Hash>) -> io::Result<()> {
    for (present, entry) in tree::differences(&store.objects, current, wanted)? {
        let Some(entry) = entry else {
            present.map_or(Ok(()), |unwanted| take_away(store, folder, &unwanted))?;
            continue;
        };
        let (name, kept) = (&entry.name, present.filter(|it| it.kind == entry.kind && it.kind != Kind::Link));
        // Whatever has the name of a file that was too large to keep is the best there is.
        if entry.kind == Kind::Oversized {
            continue;
        }
        if kept.is_none() {
            remove(folder, name, &store.disk.trash)?;
        }
        match entry.kind {
            Kind::Folder => {
                if kept.is_none() {
                    folder.create_dir(name)?;
                    set_mode(folder, name, 0o755)?;
                }
                change_folder(store, &open_to_change(folder, name)?, kept.map(|it| it.hash), Some(entry.hash))?;
            }
            Kind::Link => folder.symlink_contents(OsStr::from_bytes(&store.objects.get(&entry.hash)?), name)?,
            _ => write_file(store, folder, &entry)?,
        }
        if let Some(owner) = store.disk.owner {
            if_found(give(folder, name, owner))?;
        }
    }
    Ok(())
}

/// A file that was too large to keep stays, because no snapshot could bring it back.
fn take_away(store: &Store, folder: &Dir, entry: &Entry) -> io::Result<()> {
    match entry.folder() {
        _ if !holds_oversized(store, entry)? => remove(folder, &entry.name, &store.disk.trash),
        Some(listing) => change_folder(store, &open_to_change(folder, &entry.name)?, Some(listing), None),
        None => Ok(()),
    }
}

fn holds_oversized(store: &Store, entry: &Entry) -> io::Result<bool> {
    for inner in tree::load(&store.objects, entry.folder())? {
        if holds_oversized(store, &inner)? {
            return Ok(true);
        }
    }
    Ok(entry.kind == Kind::Oversized)
}

fn write_file(store: &Store, folder: &Dir, entry: &Entry) -> io::Result<()> {
    let (mut draft, file) = store.disk.draft()?;
    store.objects.copy_to(&entry.hash, &file)?;
    file.set_permissions(Permissions::from_mode(entry.mode.into()))?;
    draft.put(folder, &entry.name)
}
