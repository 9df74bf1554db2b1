//! The copy of skills that sandboxes mount. Skills lie in several folders and in the binary, under any folder
//! name and with any mode. A mirror has each under its own name, readable by all, and with no link in it.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::files::{self, Inventory, SkillFile, if_found};
use crate::{Error, Found, MANIFEST};

pub struct Mirror {
    /// It is mounted, so only its entries are ever replaced.
    folder: PathBuf,
    /// Of the skills that this process has copied or compared.
    versions: HashMap<String, u64>,
}

impl Mirror {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, versions: HashMap::new() }
    }

    /// Copies what has changed, by way of `drafts` on the same disk. Returns the skills that it had to leave out.
    pub fn update(&mut self, skills: &[Arc<Found>], drafts: &Path) -> io::Result<Vec<(String, Error)>> {
        let (mut stale, mut failed) = (names_in(&self.folder)?, Vec::new());
        self.versions.retain(|name, _| stale.contains(std::ffi::OsStr::new(name)));
        for skill in skills.iter().filter(|skill| skill.manifest.is_ok()) {
            match self.copy(skill, drafts) {
                Ok(()) => drop(stale.remove(std::ffi::OsStr::new(skill.name()))),
                Err(cause) => failed.push((skill.name().to_owned(), cause)),
            }
        }
        stale.iter().try_for_each(|name| fs::remove_dir_all(self.folder.join(name)))?;
        Ok(failed)
    }

    fn copy(&mut self, skill: &Found, drafts: &Path) -> Result<(), Error> {
        let version = skill.version()?;
        if self.versions.get(skill.name()) == Some(&version) {
            return Ok(());
        }
        let (target, files): (_, Vec<_>) =
            (self.folder.join(skill.name()), skill.files()?.into_iter().map(runnable).collect());
        // After a restart most are as they were, and a command may be using them.
        if Inventory::of(&target).ok().and_then(|there| there.read(&target).ok()).is_none_or(|there| there != files) {
            files::replace(&target, drafts, |draft| files::write(draft, &files, false))?;
        }
        self.versions.insert(skill.name().to_owned(), version);
        Ok(())
    }

    /// Gives another folder the same skills, as hard links. It is for a sandbox that was started before its
    /// user was known.
    pub fn link_into(&self, folder: &Path, drafts: &Path) -> Result<(), Error> {
        let mut stale = names_in(folder)?;
        for name in names_in(&self.folder)? {
            let (source, target) = (self.folder.join(&name), folder.join(&name));
            let link = |folder: &Path| -> io::Result<()> {
                let mut paths = Inventory::of(&source).map_err(io::Error::other)?.files;
                // SKILL.md comes last, and so shows that the rest is there.
                paths.sort_by_key(|(path, _)| path == MANIFEST);
                paths.iter().try_for_each(|(path, _)| {
                    files::make_parents(folder, path).and_then(|()| fs::hard_link(source.join(path), folder.join(path)))
                })
            };
            // A changed skill is copied whole, so one file tells.
            let inode = |folder: &Path| if_found(folder.join(MANIFEST).metadata().map(|facts| facts.ino()));
            if !stale.remove(&name) {
                link(&target)?;
            } else if inode(&source)? != inode(&target)? {
                files::replace(&target, drafts, link)?;
            }
        }
        Ok(stale.iter().try_for_each(|name| fs::remove_dir_all(folder.join(name)))?)
    }
}

fn names_in(folder: &Path) -> io::Result<HashSet<OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

/// Linux cannot run a script that was saved with the line ends of Windows.
fn runnable(file: SkillFile) -> SkillFile {
    let is_script =
        file.path.ends_with(".sh") || file.bytes.starts_with(b"#!") || file.bytes.starts_with(b"\xef\xbb\xbf#!");
    match str::from_utf8(&file.bytes) {
        Ok(text) if is_script => {
            let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
            SkillFile::new(file.path.clone(), text.into_bytes(), u32::from(file.executable))
        }
        _ => file,
    }
}
