//! The folders of a thread that its sandbox sees, on either backend.

use std::io;
use std::path::{Component, Path, PathBuf};

use cap_std::fs::{Dir, MetadataExt};
use serde::{Deserialize, Serialize};

use crate::disk::{Disk, make_dir};
use crate::error::if_found;
use crate::files::permissions::{give_all, grant};

pub(crate) const CACHE: &str = "/mnt/cache";
/// In the folder of a thread that runs a program agent.
const ADDED: &str = "mounts.json";

pub(super) struct Mount {
    /// In the thread's folder.
    pub source: &'static str,
    pub target: &'static str,
    pub writable: bool,
}

/// None lies inside another: a command could rename the outer one's entries, and a rename over a
/// mount point undoes the mount.
pub(super) const ALL: [Mount; 5] = [
    Mount { source: "files/workspace", target: "/mnt/user-data/workspace", writable: true },
    Mount { source: "files/outputs", target: "/mnt/user-data/outputs", writable: true },
    Mount { source: "files/logs", target: "/mnt/user-data/logs", writable: true },
    Mount { source: "files/uploads", target: "/mnt/user-data/uploads", writable: false },
    Mount { source: "cache", target: CACHE, writable: true },
];

#[derive(Serialize, Deserialize)]
pub(crate) struct Bind {
    /// In the manager's folder.
    pub source: PathBuf,
    pub target: String,
    pub writable: bool,
}

/// Gives the thread's sandboxes more mounts. One with a usual target takes that one's place.
pub(crate) fn add(thread: &Dir, binds: &[Bind]) -> io::Result<()> {
    thread.write(ADDED, serde_json::to_vec(binds)?)
}

pub(super) fn has_added(thread: &Dir) -> bool {
    thread.exists(ADDED)
}

/// All that is mounted for a thread's folder, or a warm container's.
pub(super) fn binds(disk: &Disk, folders: &Path) -> io::Result<Vec<Bind>> {
    let added = if_found(std::fs::read(disk.root.join(folders).join(ADDED)))?;
    let mut added: Vec<Bind> = added.map(|json| serde_json::from_slice(&json)).transpose()?.unwrap_or_default();
    added.retain(|bind| bind.source.components().all(|part| matches!(part, Component::Normal(_))));
    let usual = ALL.iter().filter(|mount| added.iter().all(|bind| bind.target != mount.target));
    let bind =
        |it: &Mount| Bind { source: folders.join(it.source), target: it.target.to_owned(), writable: it.writable };
    let mut binds: Vec<_> = usual.map(bind).collect();
    binds.append(&mut added);
    Ok(binds)
}

/// Makes what is missing of the folders, and opens them to the sandbox's user.
pub(super) fn prepare(thread: &Dir, owner: Option<u32>) -> io::Result<()> {
    make_dir(thread, crate::disk::FILES)?;
    for Mount { source: name, writable, .. } in ALL {
        let found = thread.symlink_metadata(name).or_else(|_| make_dir(thread, name)?.dir_metadata())?;
        grant(thread, name.as_ref(), &found, 0o755)?;
        // A new folder, or a data folder that was copied or has had another server.
        if let Some(owner) = owner.filter(|owner| writable && *owner != found.uid()) {
            give_all(thread, name.as_ref(), owner, 0)?;
        }
    }
    Ok(())
}
