//! Removal of content that no thread has a claim on. It keeps no state, so a crash at any point
//! leaves only more to collect.

use std::collections::HashSet;
use std::io;

use blake3::Hash;

use super::Store;
use super::claims::Claims;
use super::objects::is_damage;
use super::tree::{self, Kind};
use crate::error::if_found;

/// Returns the number of objects removed.
pub(super) fn run(store: &Store) -> io::Result<usize> {
    let (mut marks, mut unmarked) = (Marks::default(), Vec::new());
    // The long part holds nobody up. It can miss snapshots that are being taken.
    marks.add_claims(store)?;
    store.objects.for_each(|hash| unmarked.extend(Some(hash).filter(|hash| !marks.has(hash))))?;
    if unmarked.is_empty() {
        return Ok(0);
    }
    // Now every snapshot is claimed or not yet begun, and only the new ones need marking.
    let _alone = store.objects.exclude_others()?;
    marks.add_claims(store)?;
    unmarked.retain(|hash| !marks.has(hash));
    unmarked.iter().try_for_each(|hash| store.objects.delete(hash))?;
    Ok(unmarked.len())
}

/// Two sets, because a file can have the same bytes as a listing that is still to be followed.
#[derive(Default)]
struct Marks {
    listings: HashSet<Hash>,
    files: HashSet<Hash>,
}

impl Marks {
    fn has(&self, hash: &Hash) -> bool {
        self.listings.contains(hash) || self.files.contains(hash)
    }

    fn add_claims(&mut self, store: &Store) -> io::Result<()> {
        for entry in store.disk.threads.entries()? {
            let entry = entry?;
            if entry.file_type()?.is_dir()
                && let Some(thread) = if_found(entry.open_dir())?
            {
                self.add_listings(store, Claims::load(&thread)?.0.into_iter().collect())?;
            }
        }
        Ok(())
    }

    fn add_listings(&mut self, store: &Store, mut pending: Vec<Hash>) -> io::Result<()> {
        while let Some(hash) = pending.pop() {
            if !self.listings.insert(hash) {
                continue;
            }
            let entries = match tree::load_object(&store.objects, &hash) {
                Err(error) if is_damage(&error) => {
                    tracing::warn!(%error, "a snapshot cannot be followed");
                    continue;
                }
                other => other?,
            };
            for entry in entries {
                match entry.kind {
                    Kind::Folder | Kind::Part => pending.push(entry.hash),
                    Kind::File | Kind::Link | Kind::Oversized => drop(self.files.insert(entry.hash)),
                }
            }
        }
        Ok(())
    }
}
