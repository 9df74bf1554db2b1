//! `ls`: a folder, two levels deep.

use std::fs;
use std::path::Path;

use super::walk::{Entry, Walk};
use super::{Answer, Rows, cannot, shown};
use crate::text;

const MAX_ROWS: usize = 500;

pub(super) fn run(path: &Path) -> Answer {
    let found = fs::metadata(path).map_err(cannot("list", path))?;
    if !found.is_dir() {
        return Ok(format!("{} ({})", shown(path), text::size(found.len())));
    }
    let list = |depth| {
        let mut rows = Rows::up_to(MAX_ROWS);
        Walk::new(path, depth, "").map_err(cannot("list", path))?.all(|entry| rows.push(&describe(&entry)));
        Ok::<_, String>(rows)
    };
    // One crowded subfolder must not hide the entries that come after it.
    let rows = match list(2)? {
        deep if deep.full => list(1)?,
        deep => deep,
    };
    Ok(rows.finish(format!("{} is empty.", shown(path)), "There are more entries. Use glob to pick some."))
}

fn describe(entry: &Entry) -> String {
    let path = shown(&entry.path);
    if entry.kind.is_dir() {
        format!("{path}/")
    } else if let Ok(target) = fs::read_link(&entry.path) {
        format!("{path} -> {}", shown(&target))
    } else {
        format!("{path} ({})", text::size(fs::metadata(&entry.path).map_or(0, |found| found.len())))
    }
}
