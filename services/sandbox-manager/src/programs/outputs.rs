//! Moves a call's files into its thread, and keeps how the call ended. A crash at any point loses neither.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use brocket_protocol::id::{EntryId, ThreadId};
use brocket_protocol::program::ProgramOutcome;
use brocket_protocol::sandbox::OUTPUTS;
use brocket_protocol::shared_state::StateWrite;
use cap_std::ambient_authority;
use cap_std::fs::Dir;
use rustix::fs::{RenameFlags, renameat, renameat_with};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::strings;
use crate::disk::{Disk, make_dir};
use crate::error::if_found;
use crate::files::permissions::{give_all, grant, open_to_change};
use crate::files::spell;
use crate::files::uploads::free_name;
use crate::sandbox::docker::finish_failed_move;

const CALLS: &str = "calls";
pub(super) const MOST_ENTRIES: usize = 1000;
pub(super) const DEEPEST: usize = 20;

#[derive(Serialize, Deserialize)]
pub(super) struct Ending {
    /// Its paths are still those that the program saw.
    pub outcome: ProgramOutcome,
    pub writes: Vec<StateWrite>,
    /// From the paths of the input files in the thread to those that the program saw.
    pub inputs: BTreeMap<String, String>,
    /// The program's output folder, from the manager's.
    pub outputs: PathBuf,
    /// Its entries that have another name in the thread.
    pub renamed: BTreeMap<String, String>,
}

/// Leaves only files and folders, with names that are text, and lists the files. `None` if there are too many.
pub(super) fn gather(disk: &Disk, outputs: &Path) -> io::Result<Option<Vec<String>>> {
    let parent = Dir::open_ambient_dir(disk.root.join(outputs.parent().unwrap_or(outputs)), ambient_authority())?;
    let (mut files, mut room) = (Vec::new(), MOST_ENTRIES);
    let fits =
        walk(&open_to_change(&parent, outputs.file_name().unwrap_or_default())?, OUTPUTS, &mut files, &mut room)?;
    files.sort();
    Ok(fits.then_some(files))
}

fn walk(folder: &Dir, path: &str, files: &mut Vec<String>, room: &mut usize) -> io::Result<bool> {
    for entry in folder.entries()?.take(*room + 1).collect::<io::Result<Vec<_>>>()? {
        if *room == 0 || path.matches('/').count() > DEEPEST + 3 {
            return Ok(false);
        }
        *room -= 1;
        let (found, mut name) = (entry.metadata()?, spell(&entry.file_name()));
        if entry.file_name() != *name {
            name = free_name(folder, &name)?;
            folder.rename(entry.file_name(), folder, &name)?;
        }
        if found.is_file() {
            grant(folder, name.as_ref(), &found, 0o600)?;
            files.push(format!("{path}/{name}"));
        } else if !found.is_dir() {
            folder.remove_file(&name)?;
        } else if !walk(&open_to_change(folder, name.as_ref())?, &format!("{path}/{name}"), files, room)? {
            return Ok(false);
        }
    }
    Ok(true)
}

impl Ending {
    pub fn recall(disk: &Disk, thread: &ThreadId, key: EntryId) -> io::Result<Option<Self>> {
        let json = if_found(disk.threads.read(format!("{thread}/{CALLS}/{key}")))?;
        Ok(json.map(|json| serde_json::from_slice(&json)).transpose()?)
    }

    pub fn keep(&self, disk: &Disk, thread: &ThreadId) -> io::Result<()> {
        let calls = make_dir(&make_dir(&disk.threads, thread.as_str())?, CALLS)?;
        disk.put(&calls, &self.outcome.call.request_id.to_string(), &serde_json::to_vec(self)?, true)
    }

    /// Moves what has not moved yet. The caller has the thread's lock, and has kept this ending.
    pub fn deliver(&mut self, disk: &Disk, thread: &ThreadId) -> io::Result<()> {
        let source = Dir::open_ambient_dir(disk.root.join(&self.outputs), ambient_authority());
        let Some(source) = if_found(source)? else { return Ok(()) };
        let folders = disk.make_thread(thread)?;
        finish_failed_move(disk, &folders)?;
        let target = open_to_change(&folders.open_dir(crate::disk::FILES)?, "outputs".as_ref())?;
        for entry in source.entries()?.collect::<io::Result<Vec<_>>>()? {
            let name = spell(&entry.file_name());
            disk.owner.map(|owner| give_all(&source, name.as_ref(), owner, 0)).transpose()?;
            loop {
                let new_name = self.renamed.get(&name).unwrap_or(&name);
                let moved = match renameat_with(&source, &name, &target, new_name, RenameFlags::NOREPLACE) {
                    // Some network file systems lack the flag.
                    Err(Errno::INVAL) if target.symlink_metadata(new_name).is_ok() => Err(Errno::EXIST),
                    Err(Errno::INVAL) => renameat(&source, &name, &target, new_name),
                    moved => moved,
                };
                if moved != Err(Errno::EXIST) {
                    break moved?;
                }
                self.renamed.insert(name.clone(), free_name(&target, &name)?);
                self.keep(disk, thread)?;
            }
        }
        Ok(())
    }

    /// With the thread's paths.
    pub fn into_reply(self) -> (ProgramOutcome, Vec<StateWrite>) {
        let Self { mut outcome, mut writes, inputs, renamed, .. } = self;
        let renamed = renamed.into_iter().map(|(from, to)| (format!("{OUTPUTS}/{from}"), format!("{OUTPUTS}/{to}")));
        let paths: BTreeMap<_, _> = inputs.into_iter().map(|(ours, theirs)| (theirs, ours)).chain(renamed).collect();
        let values = writes.iter_mut().filter_map(|write| write.value.as_mut()).chain([&mut outcome.result]);
        values.for_each(|value| strings::translate(value, &paths));
        outcome.files.iter_mut().for_each(|path| strings::translate_one(path, &paths));
        (outcome, writes)
    }
}
