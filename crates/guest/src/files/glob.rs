//! `glob`: the paths that match a pattern.

use std::path::Path;

use globset::{GlobBuilder, GlobSet};

use super::walk::Walk;
use super::{Answer, Rows, cannot, shown};
use crate::text;

const MAX_ROWS: usize = 500;
const MAX_PATTERN_BYTES: usize = 1000;

/// A pattern with no slash matches names at any depth, and an absolute one whole paths.
pub(super) struct Pattern<'a> {
    set: GlobSet,
    /// What paths are made relative to before they are matched.
    base: &'a Path,
}

impl<'a> Pattern<'a> {
    pub fn new(pattern: &str, root: &'a Path) -> Result<Self, String> {
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err(format!("A glob pattern may be at most {MAX_PATTERN_BYTES} bytes long."));
        }
        let full = match pattern.trim_end_matches('/') {
            name if !name.contains('/') => format!("**/{name}"),
            path => path.trim_start_matches("./").to_owned(),
        };
        let set = GlobBuilder::new(&full).literal_separator(true).build().and_then(|glob| GlobSet::new([glob]));
        let set = set.map_err(|error| format!("`{pattern}` is not a glob pattern: {}.", error.kind()))?;
        Ok(Self { set, base: if full.starts_with('/') { Path::new("") } else { root } })
    }

    pub fn matches(&self, path: &Path) -> bool {
        self.set.is_match(path.strip_prefix(self.base).unwrap_or(path))
    }
}

pub(super) fn run(pattern: &str, path: &Path) -> Answer {
    let matcher = Pattern::new(pattern, path)?;
    let root = match pattern.starts_with('/') {
        true => Path::new(pattern).ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(path),
        false => path,
    };
    let mut rows = Rows::up_to(MAX_ROWS);
    Walk::new(root, usize::MAX, pattern)
        .map_err(cannot("search", root))?
        .filter(|entry| matcher.matches(&entry.path))
        .all(|entry| rows.push(&(shown(&entry.path) + if entry.kind.is_dir() { "/" } else { "" })));
    let none = format!("Nothing in {} matches `{}`.", shown(root), text::shorten(pattern, 200));
    Ok(rows.finish(none, "There are more matches. Narrow the pattern or the path."))
}
