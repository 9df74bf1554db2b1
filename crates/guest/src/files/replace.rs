//! `str_replace`: an exact edit that keeps the file's encoding, byte order mark and line endings.

use std::io::{self, Read};
use std::path::Path;

use super::lines::binary;
use super::write::{encode, save};
use super::{Answer, cannot, open_regular, shown};
use crate::text;

const MAX_BYTES: u64 = 32 << 20;

pub(super) fn run(path: &Path, old: &str, new: &str, replace_all: bool) -> Answer {
    if old.is_empty() {
        return Err("old_str is empty. Give the text to replace, or use write_file.".to_owned());
    }
    let (content, encoding) = load(path).map_err(cannot("edit", path))?;
    // read_file shows every line ending as \n, so that is what the model sends.
    let usual = usual_ending(&content);
    let spellings = [Some(usual), None, Some("\r\n"), Some("\n")].map(|ending| (spell(old, ending), ending));
    let Some((old, ending)) = spellings.into_iter().find(|(old, _)| content.contains(old)) else {
        let path = shown(path);
        return Err(format!("old_str is not in {path}. Read the file, and copy the text with its exact whitespace."));
    };
    let places = content.matches(&old).count();
    if places > 1 && !replace_all {
        let path = shown(path);
        return Err(format!(
            "old_str is in {path} {places} times. Add surrounding text to pick one, or set replace_all to true."
        ));
    }
    let edited = content.replace(&old, &spell(new, ending));
    encode(&edited, encoding).and_then(|bytes| save(path, &bytes)).map_err(cannot("edit", path))?;
    Ok(format!("Replaced {} in {}.", text::count(places as u64, "occurrence"), shown(path)))
}

/// A byte order mark stays in the text, and so is written back.
fn load(path: &Path) -> io::Result<(String, &'static encoding_rs::Encoding)> {
    let (file, mut bytes) = (open_regular(path)?, Vec::new());
    if file.metadata()?.len() > MAX_BYTES {
        return Err(io::Error::other(format!("it is larger than {}. Use sed, through bash", text::size(MAX_BYTES))));
    }
    (&file).read_to_end(&mut bytes)?;
    let encoding = text::detect(&bytes).ok_or_else(|| binary(&file))?;
    let (content, _) = encoding.decode_without_bom_handling(&bytes);
    if !encode(&content, encoding).is_ok_and(|again| *again == *bytes) {
        let name = encoding.name();
        return Err(io::Error::other(format!(
            "some of its bytes are not {name} and would be lost. Use sed, through bash"
        )));
    }
    Ok((content.into_owned(), encoding))
}

fn usual_ending(content: &str) -> &'static str {
    let [both, feeds, returns] = ["\r\n", "\n", "\r"].map(|ending| content.matches(ending).count());
    match () {
        () if both * 2 > feeds => "\r\n",
        () if feeds == 0 && returns > 0 => "\r",
        () => "\n",
    }
}

fn spell(text: &str, ending: Option<&str>) -> String {
    ending.map_or_else(|| text.to_owned(), |ending| text.replace("\r\n", "\n").replace('\n', ending))
}
