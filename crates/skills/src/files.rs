//! The files of one skill or program agent, in memory and in a folder.

use std::borrow::Cow;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use crate::Error;

pub const MAX_ENTRIES: usize = 2000;
pub const MAX_BYTES: u64 = 64 << 20;
pub const MAX_DEPTH: usize = 16;
/// What editors, archivers, Git and Python leave behind.
const LITTER: [&str; 6] = ["__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini", ".git", "__pycache__"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SkillFile {
    /// In the skill's folder, with `/` between its names, none of which is `..`.
    pub path: String,
    pub bytes: Cow<'static, [u8]>,
    pub executable: bool,
}

impl SkillFile {
    /// A script is executable whatever its mode, which Windows and many archivers lose.
    pub fn new(path: impl Into<String>, bytes: impl Into<Cow<'static, [u8]>>, mode: u32) -> Self {
        let bytes = bytes.into();
        Self { path: path.into(), executable: mode & 0o111 != 0 || bytes.starts_with(b"#!"), bytes }
    }
}

/// Differs once a file has been changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stamp {
    inode: u64,
    size: u64,
    changed: (i64, i64),
}

impl Stamp {
    pub(crate) fn of(facts: &Metadata) -> Self {
        Self { inode: facts.ino(), size: facts.len(), changed: (facts.ctime(), facts.ctime_nsec()) }
    }
}

/// What a folder holds, by path.
#[derive(Debug, Default, Hash)]
pub struct Inventory {
    pub files: Vec<(String, Stamp)>,
    /// A link in a collection from elsewhere could lead to the server's secrets, so none is followed.
    pub links: Vec<String>,
}

impl Inventory {
    pub fn of(folder: &Path) -> Result<Self, Error> {
        Self::without(folder, &[])
    }

    /// Passes over entries with these names.
    pub fn without(folder: &Path, left_out: &[&str]) -> Result<Self, Error> {
        let is_litter = |name: &str| is_litter(name) || left_out.contains(&name);
        let (mut found, mut folders, mut entries, mut bytes) = (Self::default(), vec![String::new()], 0, 0_u64);
        while let Some(inner) = folders.pop() {
            for entry in fs::read_dir(folder.join(&inner))? {
                let entry = entry?;
                let Some(name) = entry.file_name().into_string().ok().filter(|name| !is_litter(name)) else { continue };
                let (path, kind) = (format!("{inner}{name}"), entry.file_type()?);
                entries += 1;
                check_size(entries, bytes, &path)?;
                if kind.is_dir() {
                    folders.push(path + "/");
                } else if kind.is_file() {
                    let facts = entry.metadata()?;
                    bytes = bytes.saturating_add(facts.len());
                    found.files.push((path, Stamp::of(&facts)));
                } else if kind.is_symlink() {
                    found.links.push(path);
                }
            }
        }
        check_size(entries, bytes, "")?;
        found.files.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        Ok(found)
    }

    pub fn read(&self, folder: &Path) -> io::Result<Vec<SkillFile>> {
        let read = |(path, stamp): &(String, Stamp)| {
            let (file, mut bytes) = (File::open(folder.join(path))?, Vec::new());
            let mode = file.metadata()?.mode();
            file.take(stamp.size).read_to_end(&mut bytes)?;
            Ok(SkillFile::new(path, bytes, mode))
        };
        self.files.iter().map(read).collect()
    }
}

pub(crate) fn is_litter(name: &str) -> bool {
    LITTER.contains(&name) || name.starts_with("._")
}

pub(crate) fn check_size(entries: usize, bytes: u64, path: &str) -> Result<(), Error> {
    let excess = if entries > MAX_ENTRIES {
        format!("{MAX_ENTRIES} files and folders")
    } else if bytes > MAX_BYTES {
        format!("{} MiB of files", MAX_BYTES >> 20)
    } else if path.matches('/').count() > MAX_DEPTH {
        format!("{MAX_DEPTH} levels of folders")
    } else {
        return Ok(());
    };
    Err(Error::TooLarge(format!("The folder may have at most {excess}, and this one has more.")))
}

/// Makes a new folder of these files, which any user may read. With `durably` they survive a loss of power.
pub fn write(folder: &Path, files: &[SkillFile], durably: bool) -> io::Result<()> {
    for SkillFile { path, bytes, executable } in files {
        make_parents(folder, path)?;
        let mut file = File::create_new(folder.join(path))?;
        file.write_all(bytes)?;
        file.set_permissions(Permissions::from_mode(if *executable { 0o755 } else { 0o644 }))?;
        if durably {
            file.sync_data()?;
        }
    }
    Ok(())
}

/// Makes `folder`, and the folders in it that lead to `path`.
pub(crate) fn make_parents(folder: &Path, path: &str) -> io::Result<()> {
    make_open(folder)?;
    path.match_indices('/').try_for_each(|(at, _)| make_open(&folder.join(&path[..at])))
}

/// Makes the folder if it is missing, and open to every user whatever the umask.
pub fn make_open(folder: &Path) -> io::Result<()> {
    match fs::create_dir(folder) {
        Ok(()) => fs::set_permissions(folder, Permissions::from_mode(0o755)),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        Err(error) => Err(error),
    }
}

/// Has `fill` make a folder in `drafts`, which then takes the place of `target`. A failure changes nothing.
pub fn replace(target: &Path, drafts: &Path, fill: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let (new, old) = (drafts.join(draft_name()), drafts.join(draft_name()));
    let placed = fill(&new).and_then(|()| {
        if_found(fs::rename(target, &old))?;
        fs::rename(&new, target).inspect_err(|_| drop(fs::rename(&old, target)))
    });
    fs::remove_dir_all(if placed.is_ok() { old } else { new }).ok();
    placed
}

/// Hidden, so that no scan takes it for a skill.
pub(crate) fn draft_name() -> String {
    format!(".{}", uuid::Uuid::new_v4())
}

pub(crate) fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
