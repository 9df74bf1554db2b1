//! The hashes of a thread's files by their inode, size and times, so that a file is read only when
//! it has changed, also after a restart.

use std::collections::HashMap;
use std::io;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use blake3::Hash;
use cap_std::fs::{Dir, Metadata, MetadataExt};

use crate::disk::append;
use crate::error::if_found;

/// Records of a stamp and a hash, 32 bytes each.
const FILE: &str = "stamps";
const RECORD_BYTES: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Stamp(pub [u8; 32]);

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        let nanoseconds = |seconds: i64, rest: i64| seconds.wrapping_mul(1_000_000_000).wrapping_add(rest) as u64;
        let (modified, changed) =
            (nanoseconds(file.mtime(), file.mtime_nsec()), nanoseconds(file.ctime(), file.ctime_nsec()));
        let mut bytes = [0; 32];
        bytes.copy_from_slice([file.ino(), file.len(), modified, changed].map(u64::to_be_bytes).as_flattened());
        Self(bytes)
    }

    /// File times advance in ticks, and a second write within one tick would leave the stamp as it is.
    pub fn is_settled(file: &Metadata, now: SystemTime) -> bool {
        let tick = Duration::from_millis(if file.ctime_nsec() == 0 { 2000 } else { 20 });
        let changed = UNIX_EPOCH + Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
        now.duration_since(changed).is_ok_and(|age| age > tick)
    }
}

pub(super) struct Stamps {
    /// With whether the file was seen since the last `forget_unseen`.
    known: HashMap<Stamp, (Hash, bool)>,
    unsaved: Vec<u8>,
    saved_bytes: usize,
}

impl Stamps {
    pub fn load(thread: &Dir) -> io::Result<Self> {
        let bytes = if_found(thread.read(FILE))?.unwrap_or_default();
        let pairs = bytes.as_chunks::<32>().0.as_chunks::<2>().0.iter();
        let known = pairs.map(|[stamp, hash]| (Stamp(*stamp), (Hash::from_bytes(*hash), false))).collect();
        Ok(Self { known, unsaved: Vec::new(), saved_bytes: bytes.len() })
    }

    pub fn get(&mut self, stamp: Stamp) -> Option<Hash> {
        let (hash, seen) = self.known.get_mut(&stamp)?;
        *seen = true;
        Some(*hash)
    }

    pub fn insert(&mut self, stamp: Stamp, hash: Hash) {
        self.known.insert(stamp, (hash, true));
        self.unsaved.extend(stamp.0.iter().chain(hash.as_bytes()));
    }

    /// Only for after a scan that looked at every file.
    pub fn forget_unseen(&mut self) {
        self.known.retain(|_, (_, seen)| std::mem::take(seen));
    }

    /// Comes after the snapshot is claimed: a stamp promises that its content is kept.
    pub fn save(&mut self, thread: &Dir) -> io::Result<()> {
        let mostly_stale = self.saved_bytes > (self.known.len() * 2 + 256) * RECORD_BYTES;
        if mostly_stale || !self.saved_bytes.is_multiple_of(RECORD_BYTES) {
            if_found(thread.remove_file(FILE))?;
            self.saved_bytes = 0;
            self.unsaved =
                self.known.iter().flat_map(|(stamp, (hash, _))| [stamp.0, *hash.as_bytes()]).flatten().collect();
        }
        if !self.unsaved.is_empty() {
            append(thread, FILE, &self.unsaved)?;
            self.saved_bytes += std::mem::take(&mut self.unsaved).len();
        }
        Ok(())
    }
}
