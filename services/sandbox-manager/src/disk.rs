//! The manager's part of the data folder.
//!
//! ```text
//! sandbox/threads/ID/files/   workspace, uploads, outputs and logs
//! sandbox/threads/ID/cache/   what pip and npm download and install
//! sandbox/threads/ID/*        the guest's socket, and the records of jobs and snapshots
//! sandbox/objects/            the content of snapshots, by hash
//! sandbox/skills/             copies of the installed skills, which sandboxes mount
//! sandbox/slots/              one folder for each container
//! sandbox/kits/               the guest, by version
//! sandbox/drafts/  trash/     files on their way in, and folders on their way out
//! ```

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use brocket_protocol::id::ThreadId;
use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions};
use parking_lot::RwLock;
use uuid::Uuid;

use crate::error::if_found;
use crate::files::Area;

pub(crate) const FILES: &str = "files";
pub(crate) const LOGS: &str = "logs";

pub(crate) struct Disk {
    pub data_dir: PathBuf,
    pub root: PathBuf,
    pub threads: Dir,
    pub drafts: Dir,
    pub trash: Dir,
    pub slots: Dir,
    /// Written while a thread's entries move into a warm container's folders. Whoever looks a file
    /// up without the thread's lock reads it, so as not to find the file missing.
    pub moving: RwLock<()>,
    /// Whose the sandboxes' files are, where that is not the server's own user.
    pub owner: Option<u32>,
}

impl Disk {
    pub fn open(data_dir: &Path, owner: Option<u32>) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(data_dir.join("sandbox"))?;
        let data_dir = data_dir.canonicalize()?;
        let root = data_dir.join("sandbox");
        // Folders below are open to the sandboxes' user. This one keeps the host's users out of them.
        fs::set_permissions(&root, fs::Permissions::from_mode(0o700))?;
        let (threads, drafts, trash) = (part(&root, "threads")?, part(&root, "drafts")?, part(&root, "trash")?);
        let (slots, moving) = (part(&root, "slots")?, RwLock::default());
        Ok(Self { data_dir, root, threads, drafts, trash, slots, moving, owner })
    }

    /// `None` for a thread that has never had a file or a job.
    pub fn thread(&self, id: &ThreadId) -> io::Result<Option<Dir>> {
        if_found(self.threads.open_dir(id.as_str()))
    }

    pub fn files(&self, id: &ThreadId) -> io::Result<Option<Dir>> {
        if_found(self.threads.open_dir(format!("{id}/{FILES}")))
    }

    /// Makes whatever is missing of the thread's folders.
    pub fn make_thread(&self, id: &ThreadId) -> io::Result<Dir> {
        let thread = make_dir(&self.threads, id.as_str())?;
        let files = make_dir(&thread, FILES)?;
        for name in Area::ALL.map(Area::name).into_iter().chain([LOGS]) {
            make_dir(&files, name)?;
        }
        Ok(thread)
    }

    /// Replaces a small file in one step.
    pub fn put(&self, folder: &Dir, name: &str, content: &[u8], durably: bool) -> io::Result<()> {
        let (mut draft, mut file) = self.draft()?;
        file.write_all(content)?;
        if durably {
            file.sync_data()?;
        }
        draft.put(folder, name)
    }

    pub fn draft(&self) -> io::Result<(Draft<'_>, fs::File)> {
        let name = Uuid::new_v4().to_string();
        let file = self.drafts.open_with(&name, OpenOptions::new().write(true).create_new(true))?.into_std();
        Ok((Draft { drafts: &self.drafts, name: Some(name) }, file))
    }
}

/// A file that is removed unless it is put in its place.
pub(crate) struct Draft<'a> {
    drafts: &'a Dir,
    name: Option<String>,
}

impl Draft<'_> {
    /// For reading what has been written.
    pub fn open(&self) -> io::Result<fs::File> {
        Ok(self.drafts.open(self.name.as_deref().unwrap_or_default())?.into_std())
    }

    /// Replaces what is at `path`. It can be called again after a failure.
    pub fn put(&mut self, folder: &Dir, path: impl AsRef<Path>) -> io::Result<()> {
        self.drafts.rename(self.name.as_deref().unwrap_or_default(), folder, path)?;
        self.name = None;
        Ok(())
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        if let Some(name) = &self.name {
            // What is left behind goes with the next collection.
            let _ = self.drafts.remove_file(name);
        }
    }
}

pub(crate) fn part(root: &Path, name: &str) -> io::Result<Dir> {
    make_dir(&Dir::open_ambient_dir(root, ambient_authority())?, name)
}

pub(crate) fn make_dir(parent: &Dir, name: &str) -> io::Result<Dir> {
    if let Some(found) = if_found(parent.open_dir(name))? {
        return Ok(found);
    }
    match parent.create_dir(name) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => parent.open_dir(name),
    }
}

pub(crate) fn append(folder: &Dir, name: &str, bytes: &[u8]) -> io::Result<fs::File> {
    let mut file = folder.open_with(name, OpenOptions::new().append(true).create(true))?.into_std();
    file.write_all(bytes).map(|()| file)
}

/// A file of records that each start with a line break, so one that a crash cut spoils no other.
pub(crate) fn read_records(folder: &Dir, name: &str) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&if_found(folder.read(name))?.unwrap_or_default()).replace('\0', ""))
}
