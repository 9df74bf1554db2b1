//! One installed skill, or a folder that was meant to be one.

use std::collections::BTreeMap;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brocket_protocol::skill::{Skill, SkillCategory};

use super::Decode;
use crate::files::{Inventory, SkillFile, Stamp, is_litter};
use crate::manifest::too_large;
use crate::{Error, MANIFEST, MAX_MANIFEST_BYTES, Manifest};

#[derive(Debug, Clone)]
pub struct Found {
    pub category: SkillCategory,
    /// Or why it cannot load.
    pub manifest: Result<Manifest, String>,
    folder_name: String,
    place: Place,
    /// Of the SKILL.md that was read.
    pub(super) stamp: Option<Stamp>,
}

#[derive(Debug, Clone)]
enum Place {
    Folder(PathBuf),
    Builtin(Vec<SkillFile>),
}

impl Found {
    pub(super) fn read(folder: PathBuf, category: SkillCategory, stamp: Stamp, decode: Decode) -> Self {
        let manifest = read_manifest(&folder, decode).and_then(|text| Manifest::parse(&text));
        Self { manifest, stamp: Some(stamp), ..Self::faulty(folder, category, String::new()) }
    }

    pub(super) fn faulty(folder: PathBuf, category: SkillCategory, cause: String) -> Self {
        let folder_name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { category, manifest: Err(cause), folder_name, place: Place::Folder(folder), stamp: None }
    }

    pub(super) fn builtin(files: Vec<SkillFile>, decode: Decode) -> Vec<Arc<Self>> {
        let mut folders = BTreeMap::<String, Vec<SkillFile>>::new();
        for file in
            files.into_iter().filter(|file| !file.path.split('/').any(|it| is_litter(it) || it.starts_with('.')))
        {
            if let Some((folder, path)) = file.path.split_once('/') {
                folders.entry(folder.to_owned()).or_default().push(SkillFile { path: path.to_owned(), ..file });
            }
        }
        let skill = |(folder_name, mut files): (String, Vec<SkillFile>)| {
            files.sort_by(|one, other| one.path.cmp(&other.path));
            let manifest = manifest_among(&files, decode).and_then(|text| Manifest::parse(&text));
            let (category, place) = (SkillCategory::Public, Place::Builtin(files));
            Arc::new(Self { category, manifest, folder_name, place, stamp: None })
        };
        folders.into_iter().map(skill).collect()
    }

    pub(super) fn as_duplicate(&self) -> Self {
        let cause = format!("Another folder already holds a skill called {:?}. Rename or remove one.", self.name());
        Self { manifest: Err(cause), ..self.clone() }
    }

    /// For one that cannot load, its folder's.
    pub fn name(&self) -> &str {
        self.manifest.as_ref().map_or(&self.folder_name, |manifest| &manifest.name)
    }

    pub(super) fn folder(&self) -> Option<&Path> {
        match &self.place {
            Place::Folder(folder) => Some(folder),
            Place::Builtin(_) => None,
        }
    }

    /// Of its SKILL.md.
    pub(super) fn text(&self, decode: Decode) -> Result<String, String> {
        match &self.place {
            Place::Folder(folder) => read_manifest(folder, decode),
            Place::Builtin(files) => manifest_among(files, decode),
        }
    }

    pub(crate) fn files(&self) -> Result<Vec<SkillFile>, Error> {
        match &self.place {
            Place::Folder(folder) => Ok(Inventory::of(folder)?.read(folder)?),
            Place::Builtin(files) => Ok(files.clone()),
        }
    }

    /// None if it has too many.
    pub(super) fn paths(&self) -> Vec<String> {
        match &self.place {
            Place::Folder(folder) => {
                Inventory::of(folder).unwrap_or_default().files.into_iter().map(|it| it.0).collect()
            }
            Place::Builtin(files) => files.iter().map(|file| file.path.clone()).collect(),
        }
    }

    /// Differs once any of its files has changed. No file is read for it.
    pub(crate) fn version(&self) -> Result<u64, Error> {
        let mut hasher = DefaultHasher::new();
        self.folder().map(Inventory::of).transpose()?.hash(&mut hasher);
        Ok(hasher.finish())
    }

    pub(super) fn describe(&self, thorough: bool) -> Skill {
        let Manifest { description, license, priority, tools, allowed_tools, dependencies, mut warnings, .. } =
            self.manifest.clone().unwrap_or_default();
        match self.folder().filter(|_| thorough && self.manifest.is_ok()).map(Inventory::of) {
            Some(Ok(Inventory { links, .. })) => {
                warnings
                    .extend(links.first().map(|link| format!("Links are left out of sandboxes, such as {link:?}.")));
            }
            Some(Err(cause)) => warnings.push(format!("Its files are not in sandboxes. {cause}")),
            None => {}
        }
        Skill {
            name: self.name().to_owned(),
            description,
            license,
            category: self.category,
            enabled: self.manifest.is_ok(),
            editable: self.category == SkillCategory::Custom,
            overrides: false,
            priority,
            tools,
            allowed_tools,
            dependencies,
            warnings,
            error: self.manifest.as_ref().err().cloned(),
        }
    }
}

pub(super) fn manifest_among(files: &[SkillFile], decode: Decode) -> Result<String, String> {
    let file = files.iter().find(|file| file.path == MANIFEST).ok_or_else(|| format!("It has no {MANIFEST}."))?;
    text_of(&file.bytes, decode)
}

fn read_manifest(folder: &Path, decode: Decode) -> Result<String, String> {
    let (path, mut bytes) = (folder.join(MANIFEST), Vec::new());
    let unreadable = |cause| format!("{MANIFEST} cannot be read: {cause}.");
    if !path.symlink_metadata().map_err(unreadable)?.is_file() {
        return Err(format!("{MANIFEST} must be a file, not a link or a folder."));
    }
    File::open(path)
        .and_then(|file| file.take(MAX_MANIFEST_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(unreadable)?;
    text_of(&bytes, decode)
}

fn text_of(bytes: &[u8], decode: Decode) -> Result<String, String> {
    if bytes.len() > MAX_MANIFEST_BYTES {
        return Err(too_large());
    }
    decode(bytes).ok_or_else(|| format!("{MANIFEST} is not a text file."))
}
