//! The snapshots that a thread may use. Content lives for as long as some thread has a claim on it.

use std::collections::HashSet;
use std::io;

use blake3::Hash;
use cap_std::fs::Dir;

use crate::disk::{append, read_records};

const FILE: &str = "snapshots";

#[derive(Default)]
pub(super) struct Claims(pub HashSet<Hash>);

impl Claims {
    pub fn load(thread: &Dir) -> io::Result<Self> {
        Ok(Self(read_records(thread, FILE)?.lines().filter_map(|line| Hash::from_hex(line).ok()).collect()))
    }

    /// The caller has pinned the objects since before it stored or found them.
    pub fn add(&mut self, thread: &Dir, snapshots: impl IntoIterator<Item = Hash>) -> io::Result<()> {
        let new: Vec<_> = snapshots.into_iter().filter(|hash| !self.0.contains(hash)).collect();
        if !new.is_empty() {
            append(thread, FILE, new.iter().map(|hash| format!("\n{hash}")).collect::<String>().as_bytes())?;
            self.0.extend(new);
        }
        Ok(())
    }
}
