//! A container's own folder. A warm container mounts the empty folders in it. A mount follows its
//! folder through a rename, so those folders can become a thread's while the container runs.
//!
//! ```text
//! slots/INSTANCE/door/                  where the guest makes its socket
//! slots/INSTANCE/files/ cache/          a warm container's folders, until a thread has them
//! slots/INSTANCE/skills/                links to the custom skills of that thread's owner
//! slots/INSTANCE/thread                 a link whose text is that thread's id
//! threads/ID/moving/N/                  the thread's earlier folders, while their entries move over
//! ```

use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use brocket_protocol::id::ThreadId;
use cap_std::fs::{Dir, MetadataExt};
use uuid::Uuid;

use crate::disk::{Disk, make_dir};
use crate::error::if_found;
use crate::files::permissions::{give, grant, set_mode};
use crate::files::remove::remove;
use crate::sandbox::{SOCKET, mounts};

pub(super) const DOOR: &str = "door";
const SKILLS: &str = "skills";
const THREAD: &str = "thread";
const MOVING: &str = "moving";
/// Each entry takes a rename, and downloads wait meanwhile. A thread with more gets a container of its own.
const MOST_ENTRIES: usize = 1000;
/// A rename changes a file's ctime, so the next snapshot reads the file again.
const MOST_BYTES: u64 = 50 << 20;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Slot {
    pub instance: String,
}

impl Slot {
    pub fn make(disk: &Disk, with_folders: bool) -> io::Result<Self> {
        let instance = Uuid::new_v4().to_string();
        let folder = make_dir(&disk.slots, &instance)?;
        folder.create_dir(DOOR)?;
        set_mode(&folder, DOOR.as_ref(), 0o700)?;
        disk.owner.map(|owner| give(&folder, DOOR.as_ref(), owner)).transpose()?;
        folder.create_dir(SKILLS)?;
        set_mode(&folder, SKILLS.as_ref(), 0o755)?;
        if with_folders {
            mounts::prepare(&folder, disk.owner)?;
        }
        Ok(Self { instance })
    }

    pub fn all(disk: &Disk) -> io::Result<Vec<Self>> {
        disk.slots.entries()?.map(|entry| Ok(Self { instance: entry?.file_name().to_string_lossy().into() })).collect()
    }

    /// In the manager's folder.
    pub fn path(&self) -> PathBuf {
        Path::new("slots").join(&self.instance)
    }

    pub fn exists(&self, disk: &Disk) -> io::Result<bool> {
        disk.slots.try_exists(&self.instance)
    }

    pub fn thread(&self, disk: &Disk) -> Option<ThreadId> {
        disk.slots.read_link_contents(format!("{}/{THREAD}", self.instance)).ok()?.to_str()?.parse().ok()
    }

    /// Where the guest listens until it has a thread.
    pub fn socket(&self, disk: &Disk) -> String {
        format!("/proc/self/fd/{}/{}/{DOOR}/{SOCKET}", disk.slots.as_raw_fd(), self.instance)
    }

    /// Makes the container the thread's. Nothing has run in it yet.
    pub fn give_to(&self, disk: &Disk, id: &ThreadId) -> io::Result<()> {
        let _alone = disk.moving.write();
        let (slot, thread) = (disk.slots.open_dir(&self.instance)?, disk.threads.open_dir(id.as_str())?);
        slot.symlink_contents(id.as_str(), THREAD)?;
        if slot.try_exists(mounts::ALL[0].source)? {
            // A backup holds this lock while it reads the thread, and would miss what moves. The thread then
            // gets a container of its own.
            let unread = thread.open(".")?.into_std();
            unread.try_lock()?;
            let swapped = swap_folders(&slot, &thread);
            finish_move(disk, &thread).and(swapped)?;
        }
        // Left in reach of commands, the socket could be replaced by a link to any other on the host.
        slot.rename(format!("{DOOR}/{SOCKET}"), &thread, SOCKET)?;
        slot.remove_dir(DOOR)
    }

    pub fn remove(&self, disk: &Disk) -> io::Result<()> {
        // Not while its folders are on their way to a thread.
        let _in_place = disk.moving.read();
        remove(&disk.slots, self.instance.as_ref(), &disk.trash)
    }
}

/// What a container mounts as its user's skills, in the manager's folder.
pub(crate) fn custom_skills(instance: &str) -> PathBuf {
    Slot { instance: instance.to_owned() }.path().join(SKILLS)
}

/// Readies the thread's folders, and says whether they are light enough to move.
pub(super) fn prepare(disk: &Disk, id: &ThreadId, max_snapshot_bytes: u64) -> io::Result<bool> {
    let (thread, mut entries, mut bytes) = (disk.make_thread(id)?, 0, 0_u64);
    finish_move(disk, &thread)?;
    mounts::prepare(&thread, disk.owner)?;
    // No warm container has those.
    if mounts::has_added(&thread) {
        return Ok(false);
    }
    for mount in mounts::ALL {
        for entry in thread.read_dir(mount.source)? {
            let size = if_found(entry?.metadata())?.filter(|found| found.is_file()).map_or(0, |found| found.len());
            entries += 1;
            bytes = bytes.saturating_add(size);
            // A file too large to snapshot has no hash of its content, so a new ctime would count as a change.
            if entries > MOST_ENTRIES || bytes > MOST_BYTES || size > max_snapshot_bytes {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

fn swap_folders(slot: &Dir, thread: &Dir) -> io::Result<()> {
    for (number, mount) in mounts::ALL.iter().enumerate() {
        match slot.rename(mount.source, thread, mount.source) {
            Err(error) if matches!(error.kind(), ErrorKind::DirectoryNotEmpty | ErrorKind::AlreadyExists) => {
                thread.rename(mount.source, &make_dir(thread, MOVING)?, number.to_string())?;
                slot.rename(mount.source, thread, mount.source)?;
            }
            other => other?,
        }
    }
    Ok(())
}

/// Looks in every thread, since a backup has no slots. One thread's trouble does not keep the manager from starting.
pub(super) fn finish_moves(disk: &Disk) -> io::Result<()> {
    for entry in disk.threads.entries()? {
        let name = entry?.file_name();
        if disk.threads.is_dir(Path::new(&name).join(MOVING))
            && let Err(error) = disk.threads.open_dir(&name).and_then(|thread| finish_move(disk, &thread))
        {
            tracing::warn!(thread = %name.display(), %error, "cannot put back files that were on the move");
        }
    }
    Ok(())
}

/// Finishes a move that failed, as on a full disk, and says whether there was one. The caller has the thread's lock.
pub(crate) fn finish_failed_move(disk: &Disk, thread: &Dir) -> io::Result<bool> {
    if !thread.try_exists(MOVING)? {
        return Ok(false);
    }
    let _alone = disk.moving.write();
    finish_move(disk, thread).map(|()| true)
}

/// Moves the entries into the new folders. It can be cut short anywhere, and run again.
fn finish_move(disk: &Disk, thread: &Dir) -> io::Result<()> {
    let Some(moving) = if_found(thread.open_dir(MOVING))? else { return Ok(()) };
    for (number, mount) in mounts::ALL.iter().enumerate() {
        let Some(old) = if_found(moving.open_dir(number.to_string()))? else { continue };
        let new = make_dir(thread, mount.source)?;
        for entry in old.entries()?.collect::<io::Result<Vec<_>>>()? {
            let (name, found) = (entry.file_name(), entry.metadata()?);
            // Only root can move a folder that it may not write.
            let is_locked = disk.owner.is_none() && found.is_dir() && found.mode() & 0o200 == 0;
            if is_locked {
                grant(&old, &name, &found, 0o200)?;
            }
            old.rename(&name, &new, &name)?;
            if is_locked {
                set_mode(&new, &name, found.mode() & 0o7777)?;
            }
        }
        moving.remove_dir(number.to_string())?;
    }
    thread.remove_dir(MOVING)
}
