//! Content by its BLAKE3 hash, one file each, shared by all threads.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use blake3::{Hash, Hasher};
use cap_std::fs::Dir;

use crate::disk::{Disk, Draft, make_dir, part};
use crate::error::if_found;

/// A file up to this size is read once, into memory.
const SMALL_BYTES: u64 = 256 << 10;
static EMPTY_BLOCK: [u8; 4096] = [0; 4096];

pub(super) struct Objects {
    disk: Arc<Disk>,
    folder: Dir,
    lock: PathBuf,
}

impl Objects {
    pub fn open(disk: Arc<Disk>) -> io::Result<Self> {
        Ok(Self { folder: part(&disk.root, "objects")?, lock: disk.root.join("objects"), disk })
    }

    /// Holds off collection, by this process or another, for as long as the result lives.
    pub fn pin(&self) -> io::Result<File> {
        File::open(&self.lock).and_then(|lock| lock.lock_shared().map(|()| lock))
    }

    /// Waits until nothing is pinned, and keeps it so for as long as the result lives.
    pub fn exclude_others(&self) -> io::Result<File> {
        File::open(&self.lock).and_then(|lock| lock.lock().map(|()| lock))
    }

    pub fn put(&self, content: &[u8]) -> io::Result<Hash> {
        let hash = blake3::hash(content);
        if !self.has(&hash, content.len() as u64)? {
            let (draft, mut file) = self.disk.draft()?;
            file.write_all(content)?;
            self.place(draft, &hash)?;
        }
        Ok(hash)
    }

    /// Stores up to `size` bytes of a file that may be changing, and returns the hash and size of what it read.
    pub fn put_file(&self, mut file: File, size: u64) -> io::Result<(Hash, u64)> {
        if size <= SMALL_BYTES {
            let mut content = Vec::with_capacity(size as usize);
            file.take(size).read_to_end(&mut content)?;
            return Ok((self.put(&content)?, content.len() as u64));
        }
        let (hash, length) = copy((&file).take(size), None)?;
        if self.has(&hash, length)? {
            return Ok((hash, length));
        }
        file.rewind()?;
        let (draft, target) = self.disk.draft()?;
        let (hash, length) = copy(file.take(size), Some(&target))?;
        self.place(draft, &hash).map(|()| (hash, length))
    }

    pub fn file(&self, hash: &Hash) -> io::Result<File> {
        Ok(if_found(self.folder.open(key(hash)))?.ok_or_else(|| damaged(hash))?.into_std())
    }

    pub fn copy_to(&self, hash: &Hash, target: &File) -> io::Result<()> {
        if copy(self.file(hash)?, Some(target))?.0 == *hash { Ok(()) } else { Err(damaged(hash)) }
    }

    pub fn get(&self, hash: &Hash) -> io::Result<Vec<u8>> {
        let mut content = Vec::new();
        self.file(hash)?.read_to_end(&mut content)?;
        if blake3::hash(&content) == *hash { Ok(content) } else { Err(damaged(hash)) }
    }

    pub fn for_each(&self, mut visit: impl FnMut(Hash)) -> io::Result<()> {
        for shelf in self.folder.entries()? {
            for entry in shelf?.open_dir()?.entries()? {
                if let Ok(hash) = Hash::from_hex(entry?.file_name().as_encoded_bytes()) {
                    visit(hash);
                }
            }
        }
        Ok(())
    }

    pub fn delete(&self, hash: &Hash) -> io::Result<()> {
        if_found(self.folder.remove_file(key(hash))).map(drop)
    }

    /// A power cut can leave a file with its name and not its content, so the size must agree too.
    pub fn has(&self, hash: &Hash, size: u64) -> io::Result<bool> {
        Ok(if_found(self.folder.symlink_metadata(key(hash)))?.is_some_and(|found| found.len() == size))
    }

    fn place(&self, mut draft: Draft<'_>, hash: &Hash) -> io::Result<()> {
        let name = hash.to_hex();
        draft.put(&make_dir(&self.folder, &name[..2])?, name.as_str())
    }
}

fn key(hash: &Hash) -> String {
    let name = hash.to_hex();
    format!("{}/{name}", &name[..2])
}

/// Hashes the source, and writes it to the target if there is one, which must be empty.
fn copy(mut source: impl Read, target: Option<&File>) -> io::Result<(Hash, u64)> {
    let (mut hasher, mut piece) = (Hasher::new(), Vec::with_capacity(SMALL_BYTES as usize));
    while source.by_ref().take(SMALL_BYTES).read_to_end(&mut piece)? > 0 {
        target.map_or(Ok(()), |target| write_with_holes(target, &piece, hasher.count()))?;
        hasher.update(&piece);
        piece.clear();
    }
    if let Some(target) = target
        && target.metadata()?.len() < hasher.count()
    {
        target.set_len(hasher.count())?;
    }
    Ok((hasher.finalize(), hasher.count()))
}

/// A sparse file costs a command nothing to make, and its copies must not fill the disk.
fn write_with_holes(target: &File, mut rest: &[u8], mut offset: u64) -> io::Result<()> {
    let is_empty = |block: &[u8]| EMPTY_BLOCK.starts_with(block);
    while let Some(hole) = rest.chunks(EMPTY_BLOCK.len()).next().map(is_empty) {
        let alike = rest.chunks(EMPTY_BLOCK.len()).take_while(|block| is_empty(block) == hole);
        let (run, after) = rest.split_at(alike.map(<[u8]>::len).sum());
        if !hole {
            target.write_all_at(run, offset)?;
        }
        (rest, offset) = (after, offset + run.len() as u64);
    }
    Ok(())
}

pub(super) fn damaged(hash: &Hash) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, format!("the stored content {hash} of a snapshot is missing or damaged"))
}

pub(crate) fn is_damage(error: &io::Error) -> bool {
    error.kind() == ErrorKind::InvalidData
}
