//! Turning a thread's folders from one snapshot into another. No sandbox runs meanwhile.

use std::ffi::{OsStr, OsString};
use std::fs::Permissions;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;

use blake3::Hash;
use cap_std::fs::Dir;

use super::Store;
use super::objects::is_damage;
use super::tree::{self, Entry, Kind};
use crate::error::{Error, if_found};
use crate::files::permissions::{give, open_to_change, set_mode};
use crate::files::remove::remove;
use crate::files::{Area, MAX_DEPTH, MOUNT, spell, twins, uploads};

/// Leaves room for the ending that [`aside`] adds.
const ASIDE_NAME_BYTES: usize = 220;

/// `current` is a snapshot of `files` as they are. Lost content is an error, once all the rest is back.
pub(super) fn apply(store: &Store, files: &Dir, current: Option<Hash>, wanted: Option<Hash>) -> Result<(), Error> {
    let mut restore = Restore { store, path: vec![MOUNT.into()], lost: None };
    for area in Area::ALL {
        let folder = open_to_change(files, area.name().as_ref())?;
        restore.within(area.name().as_ref(), |restore| {
            let [current, wanted] = [current, wanted].map(|root| tree::subfolder(&store.objects, root, area.name()));
            match area {
                Area::Uploads => restore.put_back_uploads(&folder, current?, wanted?),
                Area::Outputs | Area::Workspace => {
                    restore.change_folder(&folder, current?, wanted?)?;
                    clear_unrecorded(&folder, 1)
                }
            }
        })?;
    }
    restore.lost.map_or(Ok(()), |path| Err(Error::LostContent(path)))
}

struct Restore<'a> {
    store: &'a Store,
    path: Vec<OsString>,
    /// The first path whose content is missing or damaged.
    lost: Option<String>,
}

impl Restore<'_> {
    /// Works on one entry, and passes over it if its content is lost.
    fn within(&mut self, name: &OsStr, work: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        self.path.push(name.to_owned());
        match work(self) {
            Err(error) if is_damage(&error) => {
                self.lost.get_or_insert_with(|| spell(&self.path.join(OsStr::new("/"))));
            }
            other => other?,
        }
        self.path.pop();
        Ok(())
    }

    fn put_back_uploads(&mut self, folder: &Dir, current: Option<Hash>, wanted: Option<Hash>) -> io::Result<()> {
        let mut pairs = tree::differences(&self.store.objects, current, wanted)?;
        // Also those that do not differ: two documents can have the same text.
        let mut kept_twins = tree::load(&self.store.objects, wanted)?;
        kept_twins.retain(|entry| entry.kind == Kind::File && twins::is_twin(&entry.name.to_string_lossy()));
        // Missing names are filled first, so that no file below moves to one of them.
        pairs.sort_by_key(|(present, _)| present.is_some());
        for (present, entry) in pairs {
            let Some(entry) = entry.filter(|entry| entry.kind == Kind::File) else { continue };
            let name = entry.name.to_string_lossy();
            match present {
                _ if twins::is_twin(&name) => continue,
                Some(present) if present.hash == entry.hash => continue,
                // A later upload has taken the name, and an upload is never overwritten.
                Some(_) => twins::rename_with_document(folder, &name, &uploads::free_name(folder, &name)?)?,
                None => twins::remove(folder, &name)?,
            }
            let own = twins::names(&name);
            for file in kept_twins.iter().filter(|twin| own.iter().any(|name| twin.name == **name)).chain([&entry]) {
                self.within(&file.name, |restore| write_file(restore.store, folder, file))?;
            }
        }
        Ok(())
    }

    fn change_folder(&mut self, folder: &Dir, current: Option<Hash>, wanted: Option<Hash>) -> io::Result<()> {
        let mut pairs = tree::differences(&self.store.objects, current, wanted)?;
        // Free names are filled first, so that nothing is set aside to one of them.
        pairs.sort_by_key(|(present, _)| present.is_some());
        for pair in pairs {
            match pair {
                (present, Some(entry)) => self.within(&entry.name, |it| it.change_entry(folder, present, &entry))?,
                (Some(unwanted), None) => drop(self.take_away(folder, &unwanted)?),
                (None, None) => {}
            }
        }
        Ok(())
    }

    fn change_entry(&mut self, folder: &Dir, present: Option<Entry>, entry: &Entry) -> io::Result<()> {
        let (store, name) = (self.store, &entry.name);
        let kept = present.as_ref().filter(|it| it.kind == entry.kind && it.kind != Kind::Link);
        let set_aside = match entry.kind {
            Kind::Oversized if kept.is_none() => find_aside(folder, entry)?,
            _ => None,
        };
        // Whatever has the name of a file that was too large to keep is the best there is.
        if entry.kind == Kind::Oversized && set_aside.is_none() {
            return Ok(());
        }
        if kept.is_none() {
            self.vacate(folder, name, present.as_ref())?;
        }
        match (entry.kind, set_aside) {
            (_, Some(aside)) => folder.rename(aside, folder, name)?,
            (Kind::Folder, _) if kept.is_none() => {
                folder.create_dir(name)?;
                set_mode(folder, name, 0o755)?;
            }
            (Kind::Folder, _) => {}
            (Kind::Link, _) => folder.symlink_contents(OsStr::from_bytes(&store.objects.get(&entry.hash)?), name)?,
            _ => write_file(store, folder, entry)?,
        }
        if let Some(owner) = store.disk.owner {
            if_found(give(folder, name, owner))?;
        }
        match entry.folder() {
            Some(listing) => self.change_folder(&open_to_change(folder, name)?, kept.map(|it| it.hash), Some(listing)),
            None => Ok(()),
        }
    }

    /// Frees a name. What is too large to keep moves to another.
    fn vacate(&mut self, folder: &Dir, name: &OsStr, present: Option<&Entry>) -> io::Result<()> {
        let Some(present) = present else { return remove(folder, name, &self.store.disk.trash) };
        if self.take_away(folder, present)? {
            return Ok(());
        }
        let mut number = 1;
        while if_found(folder.symlink_metadata(aside(name, number)))?.is_some() {
            number += 1;
        }
        folder.rename(name, folder, aside(name, number))
    }

    /// Says whether all of it went. A file that was too large to keep stays, because no snapshot could bring it back.
    fn take_away(&mut self, folder: &Dir, entry: &Entry) -> io::Result<bool> {
        if !holds_oversized(self.store, entry)? {
            return remove(folder, &entry.name, &self.store.disk.trash).map(|()| true);
        }
        if let Some(listing) = entry.folder() {
            self.change_folder(&open_to_change(folder, &entry.name)?, Some(listing), None)?;
        }
        Ok(false)
    }
}

fn aside(name: &OsStr, number: u32) -> OsString {
    let stem = &name.as_bytes()[..name.len().min(ASIDE_NAME_BYTES)];
    OsString::from_vec([stem, format!(".too-large-{number}").as_bytes()].concat())
}

/// Where an earlier restore moved this file to.
fn find_aside(folder: &Dir, entry: &Entry) -> io::Result<Option<OsString>> {
    let mut number = 1;
    while let Some(found) = if_found(folder.symlink_metadata(aside(&entry.name, number)))? {
        if found.is_file() && found.len() == entry.size {
            return Ok(Some(aside(&entry.name, number)));
        }
        number += 1;
    }
    Ok(None)
}

/// No comparison of snapshots shows a named pipe, a socket or a locked folder that a later turn left behind.
fn clear_unrecorded(folder: &Dir, depth: usize) -> io::Result<()> {
    for entry in folder.entries()? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            continue;
        }
        // Some file systems leave the type out of a listing.
        let found = entry.metadata()?;
        if found.is_dir() && depth < MAX_DEPTH {
            clear_unrecorded(&open_to_change(folder, &entry.file_name())?, depth + 1)?;
        } else if !(found.is_dir() || found.is_file() || found.is_symlink()) {
            entry.remove_file()?;
        }
    }
    Ok(())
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
