//! `write_file`, and the saving of text that `str_replace` shares.

use std::borrow::Cow;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::lines::encoding_of;
use super::{Answer, cannot, open_regular, shown};
use crate::text;

pub(super) fn run(path: &Path, content: &str, append: bool) -> Answer {
    let prepared = match open_regular(path) {
        _ if path.as_os_str().as_encoded_bytes().ends_with(b"/") => Err(io::Error::other("that names a folder")),
        Ok(mut existing) if append => {
            let length = append_to(path, &mut existing, content).map_err(cannot("append to", path))?;
            return Ok(format!("Appended {} to {}.", text::count(length, "byte"), shown(path)));
        }
        Ok(_) => Ok(()),
        Err(error) if error.kind() == ErrorKind::NotFound => path.parent().map_or(Ok(()), fs::create_dir_all),
        Err(error) => Err(error),
    };
    prepared.and_then(|()| save(path, content.as_bytes())).map_err(cannot("write", path))?;
    Ok(format!("Wrote {} to {}.", text::count(content.len() as u64, "byte"), shown(path)))
}

fn append_to(path: &Path, existing: &mut File, content: &str) -> io::Result<u64> {
    let bytes = encode(content, encoding_of(existing)?.unwrap_or(UTF_8))?;
    let mut file = OpenOptions::new().append(true).open(path)?;
    let length = file.metadata()?.len();
    file.write_all(&bytes).inspect_err(|_| drop(file.set_len(length)))?;
    Ok(bytes.len() as u64)
}

/// Replaces the file in one step, so a full disk or a cancel leaves the old content whole.
pub(super) fn save(path: &Path, content: &[u8]) -> io::Result<()> {
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let draft = target.with_file_name(format!(".brocket-draft-{}", std::process::id()));
    let write = || {
        let mut file = File::create(&draft)?;
        if let Ok(existing) = fs::metadata(&target) {
            file.set_permissions(existing.permissions())?;
        }
        file.write_all(content)?;
        fs::rename(&draft, &target)
    };
    write().inspect_err(|_| drop(fs::remove_file(&draft)))
}

pub(super) fn encode<'a>(content: &'a str, encoding: &'static Encoding) -> io::Result<Cow<'a, [u8]>> {
    if encoding == UTF_16LE || encoding == UTF_16BE {
        let bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        return Ok(content.encode_utf16().flat_map(bytes).collect());
    }
    match encoding.encode(content) {
        (bytes, _, false) => Ok(bytes),
        _ => Err(io::Error::other(format!(
            "it is in {}, which lacks a character of the new text. Convert the file to UTF-8 first, with iconv",
            encoding.name()
        ))),
    }
}
