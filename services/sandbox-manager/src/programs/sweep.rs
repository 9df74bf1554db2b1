//! Removes the versions that nothing can run any more, and the sandboxes of calls that nobody came back for.

use std::collections::HashSet;
use std::io;
use std::time::Duration;

use super::install::PACKAGES;
use super::load::{self, GOOD};
use super::part;
use super::scratch::{MARK, PREFIX, Scratch};
use super::version::CODE;
use crate::Shared;
use crate::files::remove::{move_to_trash, remove};

/// Until then, a run that comes back learns how its call ended, or that nobody knows.
const ABANDONED: Duration = Duration::from_secs(7 * 24 * 3600);

pub(crate) fn run(shared: &Shared) -> io::Result<()> {
    let disk = &shared.disk;
    // Before the first scan, no version is known to be in use.
    if !disk.root.join("programs").exists() || shared.programs.agents.lock().is_empty() {
        return Ok(());
    }
    let mut needed = HashSet::new();
    for entry in disk.threads.entries()? {
        let name = entry?.file_name();
        let Some(id) = name.to_str().filter(|name| name.starts_with(PREFIX)).and_then(|name| name.parse().ok()) else {
            continue;
        };
        let Ok(marked) = disk.threads.metadata(format!("{id}/{MARK}")).and_then(|it| it.modified()) else { continue };
        if marked.into_std().elapsed().is_ok_and(|age| age > ABANDONED) {
            remove(&disk.threads, &name, &disk.trash)?;
        } else if let Some(mark) = Scratch(id).mark(disk) {
            needed.extend(mark.packages.into_iter().chain([mark.version]));
        }
    }
    let good = part(disk, GOOD)?;
    for entry in good.entries()? {
        let name = entry?.file_name();
        if !load::folder(shared).join(&name).exists() {
            good.remove_file(name)?;
        }
    }
    let mut unused = Vec::new();
    // A version is listed before its files are stored or looked for.
    let versions = shared.programs.versions.lock();
    for version in versions.iter().filter_map(std::sync::Weak::upgrade) {
        needed.extend(version.packages.iter().chain([&version.hash]).cloned());
    }
    for folder in [part(disk, CODE)?, part(disk, PACKAGES)?] {
        for entry in folder.entries()? {
            let name = entry?.file_name();
            if !needed.contains(&*name.to_string_lossy()) {
                unused.push(move_to_trash(&folder, &name, &disk.trash)?);
            }
        }
    }
    drop(versions);
    unused.iter().try_for_each(|name| remove(&disk.trash, name, &disk.trash))
}
