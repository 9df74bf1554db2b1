//! What a user may change: their own skills, and which are switched on.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use brocket_protocol::id::UserId;

use super::Library;
use super::found::manifest_among;
use crate::files::{self, SkillFile, draft_name, if_found};
use crate::{Error, MANIFEST, MAX_MANIFEST_BYTES, Manifest, archive, manifest};

const CHOSEN: &str = "enabled.json";
const MAX_SKILLS: usize = 1000;
const MAX_CHOICES: usize = 10_000;

impl Library {
    /// Creates a skill, or replaces its SKILL.md and keeps its other files.
    pub fn save(&self, user: UserId, name: &str, content: &str) -> Result<(), Error> {
        if content.len() > MAX_MANIFEST_BYTES {
            return Err(Error::TooLarge(manifest::too_large()));
        }
        let named = Manifest::parse(content).map_err(Error::Invalid)?.name;
        if named != name {
            return Err(Error::Invalid(format!("{MANIFEST} has the name {named:?}, and must have {name:?}.")));
        } else if content.contains('\0') {
            return Err(Error::Invalid(format!("{MANIFEST} must be text, with no NUL in it.")));
        }
        let _alone = self.changing.lock();
        Ok(match self.place_for(user, name)? {
            (folder, true) => put_file(&folder, MANIFEST, content.as_bytes()),
            (folder, false) => put_folder(&folder, &[SkillFile::new(MANIFEST, content.as_bytes().to_vec(), 0)]),
        }?)
    }

    /// Returns the skill's name.
    pub fn install(&self, user: UserId, zip: &[u8], replace: bool) -> Result<String, Error> {
        let files = archive::unpack(zip)?;
        let manifest = manifest_among(&files, self.sources.decode).and_then(|text| Manifest::parse(&text));
        let name = manifest.map_err(Error::Invalid)?.name;
        let _alone = self.changing.lock();
        match self.place_for(user, &name)? {
            (_, true) if !replace => return Err(Error::Exists(name)),
            (folder, _) => put_folder(&folder, &files)?,
        }
        Ok(name)
    }

    pub fn remove(&self, user: UserId, name: &str) -> Result<(), Error> {
        let _alone = self.changing.lock();
        let (found, _) = self.find(user, name, true)?;
        let home = self.folder_of(user);
        let folder = found.folder().filter(|folder| *folder != home).ok_or_else(|| Error::NotCustom(name.into()))?;
        // In one step, so that a crash leaves it whole or gone. Even a rename can fail on a full disk.
        let hidden = folder.with_file_name(draft_name());
        fs::remove_dir_all(if fs::rename(folder, &hidden).is_ok() { &hidden } else { folder })?;
        let mut chosen = self.chosen(user)?;
        if chosen.remove(name).is_some() {
            self.keep_choices(user, &chosen)?;
        }
        Ok(())
    }

    /// Removes all of the user's skills and choices.
    pub fn forget(&self, user: UserId) -> Result<(), Error> {
        let _alone = self.changing.lock();
        if_found(fs::remove_dir_all(self.folder_of(user)))?;
        Ok(())
    }

    /// A name need not be installed yet.
    pub fn choose(&self, user: UserId, choices: BTreeMap<String, bool>) -> Result<(), Error> {
        let _alone = self.changing.lock();
        let mut chosen = self.chosen(user)?;
        chosen.extend(choices);
        if chosen.len() > MAX_CHOICES {
            return Err(Error::TooLarge(format!("At most {MAX_CHOICES} skills can be switched on or off.")));
        }
        Ok(self.keep_choices(user, &chosen)?)
    }

    /// A file that was spoilt by hand counts as empty, so that it cannot stop every run.
    pub(super) fn chosen(&self, user: UserId) -> io::Result<BTreeMap<String, bool>> {
        let bytes = if_found(fs::read(self.folder_of(user).join(CHOSEN)))?;
        Ok(bytes.and_then(|bytes| serde_json::from_str(&(self.sources.decode)(&bytes)?).ok()).unwrap_or_default())
    }

    fn keep_choices(&self, user: UserId, chosen: &BTreeMap<String, bool>) -> io::Result<()> {
        fs::create_dir_all(self.folder_of(user))?;
        put_file(&self.folder_of(user), CHOSEN, &serde_json::to_vec_pretty(chosen)?)
    }

    /// The folder for a skill of this valid name, and whether the skill is there already.
    fn place_for(&self, user: UserId, name: &str) -> Result<(PathBuf, bool), Error> {
        let (own, home) = (self.scan(Some(user)), self.folder_of(user));
        let present = own.iter().filter(|found| found.name() == name).min_by_key(|found| found.manifest.is_err());
        if let Some(folder) = present.and_then(|found| found.folder()).filter(|folder| *folder != home) {
            return Ok((folder.to_owned(), true));
        }
        if own.len() >= MAX_SKILLS {
            return Err(Error::TooLarge(format!("A user may have at most {MAX_SKILLS} skills. Delete one first.")));
        }
        fs::create_dir_all(&home)?;
        // A folder of this name may hold a skill of another.
        let mut folder = home.join(name);
        while folder.symlink_metadata().is_ok() {
            folder.as_mut_os_string().push("_");
        }
        Ok((folder, false))
    }
}

fn put_folder(folder: &Path, files: &[SkillFile]) -> io::Result<()> {
    let parent = folder.parent().unwrap_or(folder);
    files::replace(folder, parent, |draft| files::write(draft, files, true))?;
    File::open(parent)?.sync_all()
}

fn put_file(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    let draft = folder.join(draft_name());
    let write = || {
        let mut file = File::create_new(&draft)?;
        file.write_all(bytes).and_then(|()| file.sync_data())?;
        fs::rename(&draft, folder.join(name))
    };
    write().inspect_err(|_| drop(fs::remove_file(&draft)))?;
    File::open(folder)?.sync_all()
}
