//! `grep`: the lines that match a regular expression, in text files of any encoding.

use std::fs;
use std::io;
use std::path::Path;

use regex::{Regex, RegexBuilder};

use super::glob::Pattern;
use super::lines::Lines;
use super::walk::Walk;
use super::{Answer, Rows, cannot, shown};
use crate::text;
use crate::wire::Search;

const MAX_ROWS: usize = 200;
const EXCERPT_BYTES: usize = 400;

pub(super) fn run(search: &Search, path: &Path) -> Answer {
    let source = if search.literal { regex::escape(&search.pattern) } else { search.pattern.clone() };
    let regex = RegexBuilder::new(&source).case_insensitive(!search.case_sensitive).build().map_err(|error| {
        let cause = text::shorten(&error.to_string(), 2000);
        format!("The pattern is not a regular expression. To search for it as it is, set literal to true.\n{cause}")
    })?;
    let glob = search.glob.as_deref().unwrap_or_default();
    let filter = (!glob.is_empty()).then(|| Pattern::new(glob, path)).transpose()?;
    let mut rows = Rows::up_to(MAX_ROWS);
    if fs::metadata(path).map_err(cannot("search", path))?.is_dir() {
        for entry in Walk::new(path, usize::MAX, glob).map_err(cannot("search", path))? {
            if entry.kind.is_file() && filter.as_ref().is_none_or(|filter| filter.matches(&entry.path)) {
                // Binary and unreadable files are passed over.
                let _ = search_file(&regex, &entry.path, &mut rows);
            }
            if rows.full {
                break;
            }
        }
    } else {
        search_file(&regex, path, &mut rows).map_err(cannot("search", path))?;
    }
    let none = format!("No line in {} matches `{}`.", shown(path), text::shorten(&search.pattern, 200));
    Ok(rows.finish(none, "There are more matches. Narrow the pattern, the path or the glob."))
}

fn search_file(regex: &Regex, path: &Path, rows: &mut Rows) -> io::Result<()> {
    let (mut lines, mut number) = (Lines::open(path)?, 0u64);
    while let Some(line) = lines.next_line()? {
        number += 1;
        let line = line.strip_suffix('\n').unwrap_or(line);
        if let Some(found) = regex.find(line)
            && !rows.push(&format!("{}:{number}: {}", shown(path), excerpt(line, found.start())))
        {
            break;
        }
    }
    Ok(())
}

fn excerpt(line: &str, at: usize) -> String {
    match line.floor_char_boundary(at.saturating_sub(EXCERPT_BYTES / 2)) {
        start @ 1.. if line.len() > EXCERPT_BYTES => format!("…{}", text::shorten(&line[start..], EXCERPT_BYTES)),
        _ => text::shorten(line, EXCERPT_BYTES),
    }
}
