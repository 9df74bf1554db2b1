//! The skills that are installed. The folders are the truth: every question looks at them again, and reads
//! only the SKILL.md files that have changed.
//!
//! ```text
//! ROOT/public/NAME/               for every user
//! ROOT/custom/USER/NAME/          one user's
//! ROOT/custom/USER/enabled.json   what that user has switched on or off
//! ```

mod changes;
mod found;
mod scan;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use brocket_protocol::id::UserId;
use brocket_protocol::skill::{Shelf, Skill, SkillCategory, SkillDetail};
use parking_lot::Mutex;

pub use self::found::Found;
use crate::files::SkillFile;
use crate::{Error, archive};

/// A file's text, if it is text.
pub type Decode = fn(&[u8]) -> Option<String>;

pub struct Sources {
    pub root: PathBuf,
    /// More folders of public skills. Of two with one name the earlier counts, and the root's before any.
    pub folders: Vec<PathBuf>,
    /// Holds users' files, and so no public skill, even if one of `folders` lies above it.
    pub private: PathBuf,
    /// The files of the skills that count where no folder has their name. A path starts with its skill's name.
    pub builtin: fn() -> Vec<SkillFile>,
    pub decode: Decode,
}

pub struct Library {
    sources: Sources,
    builtin: OnceLock<Vec<Arc<Found>>>,
    /// What the last scan found, by owner. The public skills have none.
    known: Mutex<HashMap<Option<UserId>, Vec<Arc<Found>>>>,
    /// Held from the scan that a change rests on until it is made.
    changing: Mutex<()>,
}

impl Library {
    pub fn new(sources: Sources) -> Self {
        Self { sources, builtin: OnceLock::new(), known: Mutex::default(), changing: Mutex::default() }
    }

    /// A user's own skills, or the public ones. No two that load have the same name.
    pub fn scan(&self, owner: Option<UserId>) -> Vec<Arc<Found>> {
        let Sources { root, folders, private, .. } = &self.sources;
        let (roots, closed, category) = match owner {
            Some(user) => (vec![self.folder_of(user)], Vec::new(), SkillCategory::Custom),
            None => {
                let closed = vec![root.clone(), root.join("custom"), private.clone()];
                ([&[root.join("public")], &**folders].concat(), closed, SkillCategory::Public)
            }
        };
        let known = self.known.lock().get(&owner).cloned().unwrap_or_default();
        let mut found = scan::scan(&roots, &closed, category, &known, self.sources.decode);
        self.known.lock().insert(owner, found.clone());
        let mut names = HashSet::new();
        for skill in &mut found {
            if skill.manifest.is_ok() && !names.insert(skill.name().to_owned()) {
                *skill = Arc::new(skill.as_duplicate());
            }
        }
        if owner.is_none() {
            let builtin = self.builtin.get_or_init(|| Found::builtin((self.sources.builtin)(), self.sources.decode));
            found.extend(builtin.iter().filter(|skill| !names.contains(skill.name())).cloned());
        }
        found
    }

    /// What the user has, by name. `thorough` also looks through each folder, for what else to warn of.
    pub fn shelf(&self, user: UserId, thorough: bool) -> Result<Shelf, Error> {
        let skills = self.visible(user).into_iter();
        let skills = skills.map(|(found, overrides)| Skill { overrides, ..found.describe(thorough) }).collect();
        Ok(Shelf { skills, chosen: self.chosen(user)? })
    }

    /// With `only_custom`, a public skill is not found.
    pub fn detail(&self, user: UserId, name: &str, only_custom: bool) -> Result<SkillDetail, Error> {
        let (found, overrides) = self.find(user, name, only_custom)?;
        let content = found.text(self.sources.decode).unwrap_or_default();
        Ok(SkillDetail { skill: Skill { overrides, ..found.describe(true) }, content, files: found.paths() })
    }

    pub fn export(&self, user: UserId, name: &str) -> Result<Vec<u8>, Error> {
        let (found, _) = self.find(user, name, false)?;
        Ok(archive::pack(found.name(), &found.files()?)?)
    }

    /// One that loads goes before a folder of that name that does not.
    fn find(&self, user: UserId, name: &str, only_custom: bool) -> Result<(Arc<Found>, bool), Error> {
        let counts = |found: &Found| found.name() == name && (!only_custom || found.category == SkillCategory::Custom);
        let missing = if only_custom { Error::NotCustom } else { Error::Missing };
        self.visible(user).into_iter().find(|(found, _)| counts(found)).ok_or_else(|| missing(name.to_owned()))
    }

    /// Each with whether it hides a public one.
    fn visible(&self, user: UserId) -> Vec<(Arc<Found>, bool)> {
        let (mut public, mut all) = (self.scan(None), Vec::new());
        for own in self.scan(Some(user)) {
            let hides =
                |other: &Arc<Found>| own.manifest.is_ok() && other.manifest.is_ok() && other.name() == own.name();
            let hidden = public.iter().position(hides).map(|place| public.remove(place));
            all.push((own, hidden.is_some()));
        }
        all.extend(public.into_iter().map(|found| (found, false)));
        all.sort_by(|(one, _), (other, _)| {
            (one.name(), one.manifest.is_err()).cmp(&(other.name(), other.manifest.is_err()))
        });
        all
    }

    fn folder_of(&self, user: UserId) -> PathBuf {
        self.sources.root.join("custom").join(user.to_string())
    }
}
