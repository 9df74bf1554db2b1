//! The installed skills, and the copies of them that sandboxes mount.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use brocket_guest::text;
use brocket_protocol::id::UserId;
use brocket_skills::files::{SkillFile, make_open};
use brocket_skills::mirror::Mirror;
use brocket_skills::{Library, Sources};
use parking_lot::Mutex;
use rust_embed::Embed;
use uuid::Uuid;

use crate::disk::Disk;
use crate::sandbox::docker;
use crate::{Backend, Shared, blocking};

pub(crate) const PUBLIC_MOUNT: &str = "/mnt/skills/public";
pub(crate) const CUSTOM_MOUNT: &str = "/mnt/skills/custom";
/// In the manager's folder.
pub(crate) const PUBLIC_MIRROR: &str = "skills/public";
/// For so long, jobs do not look for changes that were made on disk.
const FRESH: Duration = Duration::from_secs(1);

/// A release build holds them; a debug build reads the folder once.
#[derive(Embed)]
#[folder = "../../skills/public"]
struct Builtin;

pub(crate) struct Skills {
    pub library: Library,
    /// Holds the mirrors: `public`, one for each user, and an empty one for a sandbox with no user.
    root: PathBuf,
    mirrors: Mutex<HashMap<Option<UserId>, Arc<Mutex<Shown>>>>,
}

struct Shown {
    mirror: Mirror,
    checked: Option<Instant>,
}

impl Skills {
    pub fn open(disk: &Disk, folders: &[PathBuf]) -> io::Result<Self> {
        let (root, installed) = (disk.root.join("skills"), disk.data_dir.join("skills"));
        make_open(&root).and_then(|()| make_open(&disk.root.join(PUBLIC_MIRROR)))?;
        // Only so that people find it.
        std::fs::create_dir_all(installed.join("public")).ok();
        let builtin =
            || Builtin::iter().filter_map(|path| Some(SkillFile::new(&*path, Builtin::get(&path)?.data, 0))).collect();
        let decode = |bytes: &[u8]| Some(text::detect(bytes)?.decode(bytes).0.into_owned());
        let (folders, private) = (folders.to_vec(), disk.root.clone());
        let library = Library::new(Sources { root: installed, folders, private, builtin, decode });
        Ok(Self { library, root, mirrors: Mutex::default() })
    }

    /// The mirror of a user's own skills, which is made if it is missing.
    pub fn custom_mirror(&self, user: Option<UserId>) -> io::Result<PathBuf> {
        let folder = self.root.join(user.map_or_else(|| "none".to_owned(), |user| user.to_string()));
        make_open(&folder).map(|()| folder)
    }

    /// Makes the user's next job look at the folders again.
    pub fn doubt(&self, user: UserId) {
        let mirrors = [None, Some(user)].map(|owner| self.mirrors.lock().get(&owner).cloned());
        mirrors.into_iter().flatten().for_each(|shown| shown.lock().checked = None);
    }

    fn shown(&self, owner: Option<UserId>) -> io::Result<Arc<Mutex<Shown>>> {
        if let Some(shown) = self.mirrors.lock().get(&owner) {
            return Ok(shown.clone());
        }
        let folder = if owner.is_some() { self.custom_mirror(owner)? } else { self.root.join("public") };
        let shown = Arc::new(Mutex::new(Shown { mirror: Mirror::new(folder), checked: None }));
        Ok(self.mirrors.lock().entry(owner).or_insert(shown).clone())
    }

    fn is_fresh(&self, owner: Option<UserId>) -> bool {
        self.mirrors.lock().get(&owner).and_then(|shown| shown.try_lock()).is_some_and(|shown| shown.is_fresh())
    }

    fn update(&self, owner: Option<UserId>, drafts: &Path) -> io::Result<()> {
        let shown = self.shown(owner)?;
        let mut shown = shown.lock();
        if !shown.is_fresh() {
            let started = Instant::now();
            for (skill, cause) in shown.mirror.update(&self.library.scan(owner), drafts)? {
                tracing::warn!(skill, %cause, "a skill's files are left out of sandboxes");
            }
            shown.checked = Some(started);
        }
        Ok(())
    }
}

impl Shown {
    fn is_fresh(&self) -> bool {
        self.checked.is_some_and(|checked| checked.elapsed() < FRESH)
    }
}

/// Brings the mirrors up to date. They are mounted as they are, so a sandbox can be starting meanwhile. A failure
/// stops no job: it may be the one that clears a full disk.
pub(crate) async fn refresh(shared: &Arc<Shared>, user: Option<UserId>) {
    if [None, user].into_iter().all(|owner| shared.skills.is_fresh(owner)) {
        return;
    }
    let updated = blocking(shared, move |shared| {
        let drafts = shared.disk.root.join("drafts");
        Ok([None, user].into_iter().try_for_each(|owner| shared.skills.update(owner, &drafts))?)
    });
    if let Err(error) = updated.await {
        tracing::warn!(%error, "cannot copy the skills for sandboxes");
    }
}

/// A container starts before its user is known, so it cannot mount their mirror, and gets links to its files.
pub(crate) async fn hand_to(shared: &Arc<Shared>, instance: &str, user: Option<UserId>) {
    // The name comes from inside the container, and becomes part of a path.
    if shared.settings.backend != Backend::Docker || user.is_none() || Uuid::try_parse(instance).is_err() {
        return;
    }
    let (folder, drafts) = (shared.disk.root.join(docker::custom_skills(instance)), shared.disk.root.join("drafts"));
    let linked =
        blocking(shared, move |shared| Ok(shared.skills.shown(user)?.lock().mirror.link_into(&folder, &drafts)?));
    if let Err(error) = linked.await {
        tracing::warn!(%error, "cannot give a container its user's skills");
    }
}
