//! A skill as a zip, which is also what a `.skill` file is.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, Cursor, Read, Write};

use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::files::{MAX_BYTES, MAX_ENTRIES, SkillFile, check_size, is_litter};
use crate::{Error, MANIFEST};

/// Linux takes no longer name.
const MAX_NAME_BYTES: usize = 255;
const MAX_PATH_BYTES: usize = 1024;

/// The files in the folder of the outermost SKILL.md, by path.
pub fn unpack(zip: &[u8]) -> Result<Vec<SkillFile>, Error> {
    unpack_around(zip, MANIFEST, "skill")
}

/// The same for another kind of folder, which a file called `manifest` marks.
pub fn unpack_around(zip: &[u8], manifest: &str, kind: &str) -> Result<Vec<SkillFile>, Error> {
    let mut archive = ZipArchive::new(Cursor::new(zip))
        .map_err(|cause| Error::Invalid(format!("This is not a zip, or it is cut short ({cause}).")))?;
    // Finder adds an entry for each of the others, and those are not counted.
    check_size(archive.len().saturating_sub(MAX_ENTRIES + 1), 0, "")?;
    let (mut files, mut folders, mut bytes) = (Vec::new(), BTreeSet::new(), 0);
    for index in 0..archive.len() {
        let facts = archive.by_index_data(index).map_err(damaged)?;
        // Finder writes UTF-8 without saying so.
        let name = match str::from_utf8(facts.name_raw()) {
            Ok(name) => name.replace('\\', "/"),
            Err(_) => facts.name().map_err(damaged)?.replace('\\', "/"),
        };
        let Some(path) = path_of(&name)?.filter(|_| !name.ends_with('/')) else { continue };
        if facts.is_symlink() {
            return Err(refused(&name, "is a link. Put the file itself in the zip"));
        } else if facts.encrypted() {
            return Err(refused(&name, "is encrypted. Make the zip without a password"));
        }
        folders.extend(path.match_indices('/').map(|(at, _)| path[..at].to_owned()));
        check_size(files.len() + 1 + folders.len(), facts.size().saturating_add(bytes), &path)?;
        let (mode, mut content) = (facts.unix_mode().unwrap_or_default(), Vec::new());
        // The size that an entry claims may be false.
        let mut entry = archive.by_index(index).map_err(damaged)?.take(MAX_BYTES - bytes + 1);
        bytes += entry.read_to_end(&mut content).map_err(damaged)? as u64;
        check_size(0, bytes, "")?;
        files.push(SkillFile::new(path, content, mode));
    }
    files.sort_by(|one, other| one.path.cmp(&other.path));
    let twice = files.windows(2).find(|pair| pair[0].path == pair[1].path).map(|pair| &pair[0]);
    match twice.or_else(|| files.iter().find(|file| folders.contains(&file.path))) {
        Some(file) => Err(refused(&file.path, "is there twice")),
        None => beside(manifest, kind, files),
    }
}

/// With the files in a folder of this name.
pub fn pack(name: &str, files: &[SkillFile]) -> io::Result<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for file in files {
        let options = SimpleFileOptions::default().unix_permissions(if file.executable { 0o755 } else { 0o644 });
        zip.start_file(format!("{name}/{}", file.path), options)?;
        zip.write_all(&file.bytes)?;
    }
    Ok(zip.finish()?.into_inner())
}

/// `None` for an entry that is no part of a skill.
fn path_of(name: &str) -> Result<Option<String>, Error> {
    let names: Vec<_> = name.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    if name.starts_with('/') || name.get(1..3) == Some(":/") || names.contains(&"..") {
        return Err(refused(name, "leads out of its folder"));
    }
    if names.is_empty() || names.iter().any(|name| is_litter(name)) {
        return Ok(None);
    }
    let is_long = name.len() > MAX_PATH_BYTES || names.iter().any(|name| name.len() > MAX_NAME_BYTES);
    if is_long || name.contains(char::is_control) {
        return Err(refused(
            name,
            &format!(
                "has a name that is too long (over {MAX_NAME_BYTES} bytes, or {MAX_PATH_BYTES} for its path) or holds control characters"
            ),
        ));
    }
    Ok(Some(names.join("/")))
}

fn beside(manifest: &str, kind: &str, mut files: Vec<SkillFile>) -> Result<Vec<SkillFile>, Error> {
    let folder_of = |file: &SkillFile| {
        file.path.strip_suffix(manifest).filter(|rest| rest.is_empty() || rest.ends_with('/')).map(str::to_owned)
    };
    let folders: Vec<_> = files.iter().filter_map(folder_of).collect();
    let Some(root) = folders.iter().min_by_key(|folder| folder.len()) else {
        return Err(Error::Invalid(format!(
            "The zip has no {manifest}. Zip the {kind}'s folder, with that file in it."
        )));
    };
    if let Some(other) = folders.iter().find(|folder| !folder.starts_with(root)) {
        let cause = format!("The zip holds several {kind}s, such as {root:?} and {other:?}. Zip each by itself.");
        return Err(Error::Invalid(cause));
    }
    files.retain(|file| file.path.starts_with(root));
    files.iter_mut().for_each(|file| file.path.replace_range(..root.len(), ""));
    Ok(files)
}

fn refused(name: &str, why: &str) -> Error {
    Error::Invalid(format!("The zip's entry {:?} {why}.", &name[..name.floor_char_boundary(200)]))
}

fn damaged(cause: impl Display) -> Error {
    Error::Invalid(format!("The zip is damaged, or packed in a way other than Deflate ({cause})."))
}
