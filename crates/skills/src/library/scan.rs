//! Finds the folders that hold a SKILL.md. A collection can be put there as it is, with its own folders around them.

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brocket_protocol::skill::SkillCategory;

use super::{Decode, Found};
use crate::MANIFEST;
use crate::files::{Stamp, is_litter};

const MAX_DEPTH: usize = 6;
/// Below a hidden folder, which may as well be a cache.
const HIDDEN_DEPTH: usize = 2;
/// Bounds the search of a folder that was named by mistake, such as a home.
const MAX_FOLDERS: usize = 20_000;

struct Scan<'a> {
    category: SkillCategory,
    decode: Decode,
    known: HashMap<&'a Path, &'a Arc<Found>>,
    closed: Vec<(u64, u64)>,
    visits: usize,
    found: Vec<Arc<Found>>,
}

/// The first root is Brocket's own, and need not exist. The others come from the settings. No way into a `closed`
/// folder is taken.
pub(super) fn scan(
    roots: &[PathBuf],
    closed: &[PathBuf],
    category: SkillCategory,
    known: &[Arc<Found>],
    decode: Decode,
) -> Vec<Arc<Found>> {
    let known = known.iter().filter_map(|found| Some((found.folder()?, found))).collect();
    let closed = closed.iter().filter_map(|folder| identity(folder)).collect();
    let mut scan = Scan { category, decode, known, closed, visits: 0, found: Vec::new() };
    for (number, root) in roots.iter().enumerate() {
        scan.visits = 0;
        if number > 0 {
            scan.visit(root.clone(), 0);
        } else if root.try_exists().unwrap_or(true) {
            scan.search(root, 0);
        }
        if scan.visits > MAX_FOLDERS {
            scan.fault(root, format!("The search for skills stopped after {MAX_FOLDERS} folders."));
        }
    }
    scan.found
}

/// The same by whichever path or link the folder is reached.
fn identity(folder: &Path) -> Option<(u64, u64)> {
    folder.metadata().ok().map(|facts| (facts.dev(), facts.ino()))
}

impl Scan<'_> {
    /// A SKILL.md inside a skill is one of its files, such as an example.
    fn visit(&mut self, folder: PathBuf, depth: usize) {
        self.visits += 1;
        match folder.join(MANIFEST).symlink_metadata().map(|facts| Stamp::of(&facts)) {
            Ok(stamp) => self.found.push(match self.known.get(&*folder) {
                Some(known) if known.stamp == Some(stamp) => Arc::clone(known),
                _ => Arc::new(Found::read(folder, self.category, stamp, self.decode)),
            }),
            Err(_) if depth < MAX_DEPTH && self.visits <= MAX_FOLDERS => self.search(&folder, depth),
            Err(_) => {}
        }
    }

    fn search(&mut self, folder: &Path, depth: usize) {
        if !self.closed.is_empty() && identity(folder).is_some_and(|it| self.closed.contains(&it)) {
            return;
        }
        let mut entries: Vec<_> = match fs::read_dir(folder) {
            Ok(entries) => entries.flatten().collect(),
            // It was removed a moment ago.
            Err(cause) if cause.kind() == ErrorKind::NotFound && depth > 0 => return,
            Err(cause) => return self.fault(folder, format!("The folder cannot be read: {cause}.")),
        };
        entries.sort_by_cached_key(|entry| (entry.file_name().as_encoded_bytes().starts_with(b"."), entry.file_name()));
        for entry in entries {
            let name = entry.file_name().to_string_lossy().into_owned();
            if is_litter(&name) || name == "node_modules" {
                continue;
            }
            // Only at the top is a link the operator's own, and not a collection's.
            let is_folder =
                |kind: fs::FileType| kind.is_dir() || (depth == 0 && kind.is_symlink() && entry.path().is_dir());
            if entry.file_type().is_ok_and(is_folder) {
                // A hidden skill is a draft or was put aside. But collections keep theirs in `.claude/skills` and the like.
                match name.starts_with('.') {
                    false => self.visit(entry.path(), depth + 1),
                    true if entry.path().join(MANIFEST).exists() => {}
                    true => self.visit(entry.path(), (depth + 1).max(MAX_DEPTH - HIDDEN_DEPTH)),
                }
            } else if depth == 1 && name.to_lowercase().starts_with(&MANIFEST.to_lowercase()) {
                self.fault(folder, format!("Its file {name:?} must be called {MANIFEST}."));
            }
        }
    }

    fn fault(&mut self, folder: &Path, cause: String) {
        self.found.push(Arc::new(Found::faulty(folder.to_owned(), self.category, cause)));
    }
}
