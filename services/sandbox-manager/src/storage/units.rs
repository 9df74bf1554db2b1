//! The parts of the data folder that all managers have alike. Each skill, program agent or settings file is one unit,
//! named by its path, and is replaced whole.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use brocket_protocol::program::INSTALLED_FOLDERS;
use uuid::Uuid;

use crate::error::if_found;

pub(super) const NETWORK: &str = "sandbox/network.json";
pub(super) const GRANTS: &str = "sandbox/grants";
pub(super) const AGENTS: &str = "agents";
pub(super) const CUSTOM_SKILLS: &str = "skills/custom";
const PUBLIC_SKILLS: &str = "skills/public";
/// Each with how many levels below it the units lie.
const PLACES: [(&str, usize); 5] = [(NETWORK, 0), (GRANTS, 1), (AGENTS, 1), (PUBLIC_SKILLS, 1), (CUSTOM_SKILLS, 2)];

/// A name from the storage must not lead anywhere else.
pub(super) fn is_unit(name: &str) -> bool {
    let is_plain = name.split('/').all(|part| !part.is_empty() && !part.starts_with('.') && !part.contains('\0'));
    is_plain && depth_below(name) == Some(0)
}

fn depth_below(name: &str) -> Option<usize> {
    PLACES
        .into_iter()
        .find_map(|(place, levels)| levels.checked_sub(Path::new(name).strip_prefix(place).ok()?.components().count()))
}

/// The units in or below `place`, or in all places, each with a stamp that differs once it has been changed.
pub(super) fn list(data_dir: &Path, place: Option<&str>) -> io::Result<BTreeMap<String, String>> {
    let mut pending = place.map_or_else(|| PLACES.map(|(place, _)| place.to_owned()).into(), |it| vec![it.to_owned()]);
    let mut units = BTreeMap::new();
    while let Some(name) = pending.pop() {
        let path = data_dir.join(&name);
        if is_unit(&name) {
            units.extend(stamp(&path)?.map(|stamp| (name, stamp)));
        } else if depth_below(&name) > Some(0) && path.is_dir() {
            let inner = fs::read_dir(path)?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
            pending.extend(inner.filter(|inner| !inner.starts_with('.')).map(|inner| format!("{name}/{inner}")));
        }
    }
    Ok(units)
}

/// `None` if it has no files.
pub(super) fn stamp(unit: &Path) -> io::Result<Option<String>> {
    let (files, mut hasher) = (files(unit)?, blake3::Hasher::new());
    for (path, facts) in &files {
        let name = path.strip_prefix(unit).unwrap_or(path);
        hasher.update(
            format!("{name:?} {} {} {} {}\n", facts.len(), facts.mode(), facts.mtime(), facts.mtime_nsec()).as_bytes(),
        );
    }
    Ok((!files.is_empty()).then(|| hasher.finalize().to_string()))
}

/// Links are not followed, and what a manager installs for itself is left out.
fn files(unit: &Path) -> io::Result<BTreeMap<PathBuf, Metadata>> {
    let (mut files, mut pending) = (BTreeMap::new(), vec![unit.to_owned()]);
    while let Some(path) = pending.pop() {
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        match if_found(path.symlink_metadata())? {
            Some(facts) if facts.is_file() => drop(files.insert(path, facts)),
            Some(facts)
                if facts.is_dir() && (path == unit || !(name == ".git" || INSTALLED_FOLDERS.contains(&name))) =>
            {
                pending.extend(if_found(fs::read_dir(path))?.into_iter().flatten().flatten().map(|entry| entry.path()));
            }
            _ => {}
        }
    }
    Ok(files)
}

/// As a tar file with one entry at its top.
pub(super) fn pack(unit: &Path, target: File) -> io::Result<()> {
    let mut archive = tar::Builder::new(target);
    for path in files(unit)?.into_keys() {
        archive.append_path_with_name(&path, path.strip_prefix(unit.parent().unwrap_or(unit)).unwrap_or(&path))?;
    }
    archive.finish()
}

/// Puts what [`pack`] made in the unit's place. Without an archive, it removes the unit.
pub(super) fn replace(unit: &Path, archive: Option<File>) -> io::Result<()> {
    // Hidden, so that nothing takes it for a unit.
    let draft = unit.with_file_name(format!(".{}", Uuid::new_v4()));
    fs::create_dir_all(&draft)?;
    let swap = || {
        let has_new = archive.map(|archive| tar::Archive::new(archive).unpack(&draft)).transpose()?.is_some();
        // A file takes another's place in one step, so a network policy is never missing.
        if !has_new || unit.is_dir() {
            if_found(fs::rename(unit, draft.join(".old")))?;
        }
        if has_new { fs::rename(draft.join(unit.file_name().unwrap_or_default()), unit) } else { Ok(()) }
    };
    swap().and(fs::remove_dir_all(&draft))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_skill_a_program_or_a_settings_file_is_a_unit() {
        let units = [NETWORK, "agents/a", "sandbox/grants/a", "skills/public/a b", "skills/custom/user/enabled.json"];
        assert!(units.into_iter().all(is_unit));
        let others = ["secret", "agents", "agents/", "agents/..", "agents/a/b", "/agents/a", "skills/custom/user"];
        assert!(!others.into_iter().chain(["skills/custom/../secret", "sandbox/threads/a", "agentsx/a"]).any(is_unit));
    }
}
