//! A folder's listing as an object. A snapshot's id is the hash of the listing of its three areas.
//!
//! Each entry is: kind (1 byte), mode (2), size (8), hash (32), length of the name (2), name.
//! Numbers are big-endian, and entries are in order of name.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;

use blake3::Hash;

use super::objects::{Objects, damaged};
use crate::files::spell;

/// A longer listing is stored in parts, so that one changed file does not store all of it again.
const WHOLE_ENTRIES: usize = 512;
const PART_ENTRIES: u32 = 128;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    File = 1,
    /// Its content is the link's target.
    Link = 2,
    Folder = 3,
    /// A file too large to keep. Its hash stands for its identity and times.
    Oversized = 4,
    /// A run of entries of this same folder.
    Part = 5,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Entry {
    pub name: OsString,
    pub kind: Kind,
    pub mode: u16,
    pub size: u64,
    pub hash: Hash,
}

impl Entry {
    pub fn bare(name: OsString, kind: Kind, hash: Hash) -> Self {
        Self { name, kind, mode: 0, size: 0, hash }
    }

    pub fn folder(&self) -> Option<Hash> {
        (self.kind == Kind::Folder).then_some(self.hash)
    }
}

pub(super) fn store(objects: &Objects, entries: &[Entry]) -> io::Result<Hash> {
    if entries.len() <= WHOLE_ENTRIES {
        return objects.put(&encode(entries));
    }
    // Cutting by name, not by position, keeps the other parts as they are when an entry is added.
    let ends_part = |entry: &Entry| {
        let fnv = entry
            .name
            .as_bytes()
            .iter()
            .fold(0x811C_9DC5, |sum: u32, it| (sum ^ u32::from(*it)).wrapping_mul(0x0100_0193));
        (fnv >> 8).is_multiple_of(PART_ENTRIES)
    };
    let part = |run| Ok(Entry::bare(OsString::new(), Kind::Part, objects.put(&encode(run))?));
    objects.put(&encode(&entries.split_inclusive(ends_part).map(part).collect::<io::Result<Vec<_>>>()?))
}

/// A folder's entries. `None` is an empty folder.
pub(super) fn load(objects: &Objects, folder: Option<Hash>) -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for entry in folder.map(|hash| load_object(objects, &hash)).transpose()?.unwrap_or_default() {
        match entry.kind {
            Kind::Part => entries.extend(load_object(objects, &entry.hash)?),
            _ => entries.push(entry),
        }
    }
    Ok(entries)
}

pub(super) fn find(objects: &Objects, folder: Option<Hash>, name: &str) -> io::Result<Option<Entry>> {
    let entries = load(objects, folder)?;
    let exact = entries.iter().find(|entry| entry.name == name);
    Ok(exact.or_else(|| entries.iter().find(|entry| spell(&entry.name) == name)).cloned())
}

pub(super) fn subfolder(objects: &Objects, folder: Option<Hash>, name: &str) -> io::Result<Option<Hash>> {
    Ok(find(objects, folder, name)?.and_then(|entry| entry.folder()))
}

/// One object's entries, with parts left as they are.
pub(super) fn load_object(objects: &Objects, hash: &Hash) -> io::Result<Vec<Entry>> {
    let (content, mut entries) = (objects.get(hash)?, Vec::new());
    let mut rest = content.as_slice();
    while !rest.is_empty() {
        entries.push(decode(&mut rest).ok_or_else(|| damaged(hash))?);
    }
    Ok(entries)
}

/// The names whose entries differ between two folders, each with its entry before and after.
pub(super) fn differences(
    objects: &Objects,
    before: Option<Hash>,
    after: Option<Hash>,
) -> io::Result<Vec<(Option<Entry>, Option<Entry>)>> {
    if before == after {
        return Ok(Vec::new());
    }
    let (mut old, mut pairs) = (load(objects, before)?.into_iter().peekable(), Vec::new());
    for new in load(objects, after)? {
        while let Some(removed) = old.next_if(|old| old.name < new.name) {
            pairs.push((Some(removed), None));
        }
        let previous = old.next_if(|old| old.name == new.name);
        if previous.as_ref() != Some(&new) {
            pairs.push((previous, Some(new)));
        }
    }
    pairs.extend(old.map(|removed| (Some(removed), None)));
    Ok(pairs)
}

fn encode(entries: &[Entry]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(entries.len() * 64);
    for Entry { name, kind, mode, size, hash } in entries {
        bytes.push(*kind as u8);
        bytes.extend_from_slice(&mode.to_be_bytes());
        bytes.extend_from_slice(&size.to_be_bytes());
        bytes.extend_from_slice(hash.as_bytes());
        bytes.extend_from_slice(&(name.len() as u16).to_be_bytes());
        bytes.extend_from_slice(name.as_bytes());
    }
    bytes
}

fn decode(rest: &mut &[u8]) -> Option<Entry> {
    fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
        rest.split_off(..N)?.try_into().ok()
    }
    let [tag] = take(rest)?;
    let kinds = [Kind::File, Kind::Link, Kind::Folder, Kind::Oversized, Kind::Part];
    let kind = kinds.into_iter().find(|kind| *kind as u8 == tag)?;
    let (mode, size) = (u16::from_be_bytes(take(rest)?), u64::from_be_bytes(take(rest)?));
    let (hash, length) = (Hash::from_bytes(take(rest)?), u16::from_be_bytes(take(rest)?));
    Some(Entry { name: OsStr::from_bytes(rest.split_off(..length.into())?).to_owned(), kind, mode, size, hash })
}
