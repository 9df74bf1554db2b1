//! The entries below a folder, in order of name. Symbolic links are listed and not followed.

use std::fs::{self, DirEntry, FileType};
use std::io;
use std::path::{Path, PathBuf};

/// Folders of tools' own files, which would crowd out everything else.
const NOISE: [&str; 5] = [".git", ".venv", "__pycache__", "node_modules", ".cache"];

pub(super) struct Entry {
    pub path: PathBuf,
    pub kind: FileType,
    /// 1 for the folder's own entries.
    pub depth: usize,
}

pub(super) struct Walk<'a> {
    pending: Vec<Entry>,
    max_depth: usize,
    /// A noisy folder is entered only if this names it.
    pattern: &'a str,
}

impl<'a> Walk<'a> {
    pub fn new(root: &Path, max_depth: usize, pattern: &'a str) -> io::Result<Self> {
        let mut walk = Self { pending: Vec::new(), max_depth, pattern };
        walk.enter(root, 1).map(|()| walk)
    }

    fn enter(&mut self, folder: &Path, depth: usize) -> io::Result<()> {
        let describe = |entry: DirEntry| Some(Entry { path: entry.path(), kind: entry.file_type().ok()?, depth });
        let start = self.pending.len();
        self.pending.extend(fs::read_dir(folder)?.flatten().filter_map(describe));
        self.pending[start..].sort_unstable_by(|a, b| b.path.as_os_str().cmp(a.path.as_os_str()));
        Ok(())
    }
}

impl Iterator for Walk<'_> {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        let entry = self.pending.pop()?;
        let noisy = || NOISE.iter().any(|name| entry.path.ends_with(name) && !self.pattern.contains(name));
        if entry.kind.is_dir() && entry.depth < self.max_depth && !noisy() {
            // A folder that cannot be read is listed without its content.
            let _ = self.enter(&entry.path, entry.depth + 1);
        }
        Some(entry)
    }
}
