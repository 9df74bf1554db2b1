//! `read_file`: a text file, or a range of its lines.

use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs::UTF_8;

use super::lines::Lines;
use super::{Answer, NO_TWIN_ENDING, RESULT_BYTES, TWIN_ENDING, cannot, open_regular, shown};
use crate::text;

pub(super) fn run(path: &Path, start_line: Option<u64>, end_line: Option<u64>) -> Answer {
    let (first, last) = (start_line.unwrap_or(1).max(1), end_line.unwrap_or(u64::MAX));
    if last < first {
        return Err(format!("end_line ({last}) is before start_line ({first}). Lines are counted from 1."));
    }
    let mut lines =
        Lines::open(path).map_err(|error| of_document(path).unwrap_or_else(|| cannot("read", path)(error)))?;
    let (mut content, mut number, mut remark) = (String::new(), 0, None);
    while number < last
        && let Some(line) = lines.next_line().map_err(cannot("read", path))?
    {
        number += 1;
        if number < first {
            continue;
        }
        if content.len() + line.len() <= RESULT_BYTES {
            content.push_str(line);
            continue;
        }
        remark = Some(if number == first {
            content.push_str(&line[..line.floor_char_boundary(RESULT_BYTES)]);
            format!("Line {number} is cut at {RESULT_BYTES} bytes. Use bash to see the rest of it.")
        } else {
            format!("These are lines {first} to {}. Read on with start_line={number}.", number - 1)
        });
        break;
    }
    if number == 0 {
        return Ok("(empty file)".to_owned());
    }
    if number < first {
        return Err(format!("{} has {}, so there is no line {first}.", shown(path), text::count(number, "line")));
    }
    if let Some(remark) = remark {
        text::note(&mut content, &remark);
    }
    if lines.encoding != UTF_8 {
        let name = lines.encoding.name();
        content.insert_str(0, &format!("[Decoded from {name}. Programs must open this file with that encoding.]\n"));
    }
    Ok(content)
}

/// Where an uploaded document's text is, or why it has none.
fn of_document(path: &Path) -> Option<String> {
    open_regular(path).ok()?;
    let beside = |ending| PathBuf::from(format!("{}{ending}", path.display()));
    let (document, twin) = (shown(path), beside(TWIN_ENDING));
    if twin.is_file() {
        return Some(format!("{document} is a binary document. Read its text in {}.", shown(&twin)));
    }
    let mut why = String::new();
    open_regular(&beside(NO_TWIN_ENDING)).ok()?.take(1000).read_to_string(&mut why).ok()?;
    Some(format!("{document} is a binary document, and no text could be taken from it. {why}"))
}
