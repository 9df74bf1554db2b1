//! What copying snapshots to and from other storage needs to know of them.

use std::fs::File;
use std::io;

use blake3::Hash;
use brocket_protocol::id::ThreadId;

use super::claims::Claims;
use super::objects::{damaged, is_damage};
use super::tree::{self, Kind};
use super::{Store, Tracker};

/// What one listing names.
#[derive(Default)]
pub(crate) struct Contents {
    pub listings: Vec<Hash>,
    /// The files and links that this disk lacks.
    pub missing: Vec<Hash>,
}

impl Store {
    /// A snapshot of the files as they are, which goes into no history.
    pub fn current(&self, id: &ThreadId, slot: &mut Option<Tracker>) -> io::Result<Option<Hash>> {
        self.disk.thread(id)?.map_or(Ok(None), |thread| self.record(&thread, slot))
    }

    /// The thread's snapshots that are whole on this disk.
    pub fn of_thread(&self, id: &ThreadId) -> io::Result<std::collections::HashSet<Hash>> {
        Ok(self.claims(id)?.0)
    }

    /// The objects that `after` has in places where `before` has others.
    pub fn added_objects(&self, before: Option<Hash>, after: Hash, added: &mut Vec<Hash>) -> io::Result<()> {
        if before == Some(after) {
            return Ok(());
        }
        for (old, new) in tree::differences(&self.objects, before, Some(after))? {
            let Some(new) = new else { continue };
            let old = old.filter(|old| old.kind == new.kind).map(|old| old.hash);
            match new.kind {
                Kind::Folder => self.added_objects(old, new.hash, added)?,
                Kind::File | Kind::Link if old != Some(new.hash) => added.push(new.hash),
                _ => {}
            }
        }
        let known = before.map(|before| tree::load_object(&self.objects, &before)).transpose()?.unwrap_or_default();
        let parts = tree::load_object(&self.objects, &after)?.into_iter().filter(|entry| entry.kind == Kind::Part);
        added.extend(parts.filter(|part| !known.contains(part)).map(|part| part.hash).chain([after]));
        Ok(())
    }

    pub fn object(&self, hash: &Hash) -> io::Result<File> {
        self.objects.file(hash)
    }

    /// `None` if this disk lacks the listing itself.
    pub fn contents(&self, listing: &Hash) -> io::Result<Option<Contents>> {
        let entries = match tree::load_object(&self.objects, listing) {
            Err(error) if is_damage(&error) => return Ok(None),
            entries => entries?,
        };
        let mut contents = Contents::default();
        for entry in entries {
            match entry.kind {
                Kind::Folder | Kind::Part => contents.listings.push(entry.hash),
                Kind::File | Kind::Link if !self.objects.has(&entry.hash, entry.size)? => {
                    contents.missing.push(entry.hash)
                }
                _ => {}
            }
        }
        Ok(Some(contents))
    }

    /// Holds off collection from the first object that arrives until their snapshot is claimed.
    pub fn pin(&self) -> io::Result<File> {
        self.objects.pin()
    }

    pub fn take_in(&self, hash: &Hash, file: File) -> io::Result<()> {
        let size = file.metadata()?.len();
        if self.objects.put_file(file, size)?.0 == *hash { Ok(()) } else { Err(damaged(hash)) }
    }

    pub fn claim(&self, id: &ThreadId, slot: &mut Option<Tracker>, snapshot: Hash) -> io::Result<()> {
        let thread = self.disk.make_thread(id)?;
        match slot {
            Some(tracker) => tracker.claims.add(&thread, [snapshot]),
            None => Claims::load(&thread)?.add(&thread, [snapshot]),
        }
    }
}
