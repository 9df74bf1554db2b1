//! Snapshots of thread files, as trees of content-addressed objects. Everything here blocks.

mod by_hand;
mod changes;
mod claims;
mod collect;
mod objects;
mod restore;
mod scan;
mod stamps;
mod transfer;
mod tree;
mod watch;

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use blake3::Hash;
use brocket_protocol::files::Changes;
use brocket_protocol::id::{SnapshotId, ThreadId};
use brocket_protocol::sandbox::{ForkRequest, Snapshot};
use cap_std::fs::Dir;

use self::claims::Claims;
use self::objects::Objects;
pub(crate) use self::objects::is_damage;
use self::scan::{Folder, Scan};
use self::stamps::Stamps;
use self::tree::Kind;
use self::watch::Watcher;
use crate::disk::{Disk, FILES};
use crate::error::Error;
use crate::files::ThreadPath;
use crate::files::download::Download;
use crate::sandbox::docker::finish_failed_move;

/// Watches miss a write through a hard link that is removed at once. A look at everything this often finds it.
const FULL_SCANS: Duration = Duration::from_secs(300);

pub(crate) struct Store {
    disk: Arc<Disk>,
    objects: Objects,
    watcher: Watcher,
    max_file_bytes: u64,
}

/// What makes a thread's next snapshot cheap. Every hash in it is of claimed content.
pub(crate) struct Tracker {
    claims: Claims,
    stamps: Stamps,
    root: Option<Folder>,
    /// When every file was last looked at. `None` asks for that now.
    full_scan: Option<Instant>,
}

impl Store {
    pub fn open(disk: Arc<Disk>, max_file_bytes: u64) -> io::Result<Self> {
        Ok(Self { objects: Objects::open(disk.clone())?, disk, watcher: Watcher::default(), max_file_bytes })
    }

    pub fn take(
        &self,
        id: &ThreadId,
        slot: &mut Option<Tracker>,
        since: Option<&SnapshotId>,
        has_terminal: bool,
    ) -> Result<Snapshot, Error> {
        let Some(thread) = self.disk.thread(id)? else { return Ok(Snapshot::default()) };
        let current = self.record(&thread, slot)?;
        if let Err(error) = by_hand::recorded(self, &thread, current, has_terminal) {
            tracing::warn!(thread = %id, %error, "cannot note which of a terminal's changes a snapshot holds");
        }
        let since = since.and_then(hash_of).filter(|since| slot.as_ref().is_some_and(|it| it.claims.0.contains(since)));
        let changes = match changes::report(&self.objects, since, current) {
            // A lost snapshot must not stop the thread for good.
            Err(error) if is_damage(&error) => changes::report(&self.objects, None, current),
            other => other,
        };
        if changes.is_err() {
            // The next scan then stores every listing again.
            *slot = None;
        }
        Ok(Snapshot { id: current.and_then(|hash| hash.to_hex().parse().ok()), changes: changes? })
    }

    /// The caller has stopped the thread's sandbox.
    pub fn restore(
        &self,
        id: &ThreadId,
        slot: &mut Option<Tracker>,
        snapshot: Option<&SnapshotId>,
    ) -> Result<(), Error> {
        let [wanted] = self.claimed(id, [snapshot])?;
        if wanted.is_none() && self.disk.thread(id)?.is_none() {
            return Ok(());
        }
        let thread = self.disk.make_thread(id)?;
        if let Some(tracker) = slot {
            tracker.full_scan = None;
        }
        let current = self.record(&thread, slot)?;
        let wanted =
            slot.as_mut().map_or(Ok(wanted), |tracker| by_hand::keep(self, &thread, tracker, current, wanted))?;
        restore::apply(self, &thread.open_dir(FILES)?, current, wanted)
    }

    pub fn fork(&self, id: &ThreadId, slot: &mut Option<Tracker>, fork: &ForkRequest) -> Result<(), Error> {
        // The source can be deleted at any moment, and its content must last until it is claimed again.
        let pin = self.objects.pin()?;
        let inherited = self.claims(&fork.source)?;
        claimed_in(&inherited, fork.snapshot.as_ref())?;
        if !inherited.0.is_empty() {
            let thread = self.disk.make_thread(id)?;
            *slot = None;
            Claims::load(&thread)?.add(&thread, inherited.0)?;
        }
        drop(pin);
        self.restore(id, slot, fork.snapshot.as_ref())
    }

    pub fn changes(
        &self,
        id: &ThreadId,
        before: Option<&SnapshotId>,
        after: Option<&SnapshotId>,
    ) -> Result<Changes, Error> {
        let [before, after] = self.claimed(id, [before, after])?;
        Ok(changes::describe(&self.objects, before, after)?)
    }

    pub fn download(&self, id: &ThreadId, snapshot: &SnapshotId, path: &ThreadPath) -> Result<Download, Error> {
        let [mut folder] = self.claimed(id, [Some(snapshot)])?;
        let mut entry = None;
        for name in path.names() {
            entry = tree::find(&self.objects, folder, name)?;
            folder = entry.as_ref().and_then(tree::Entry::folder);
        }
        let entry = entry.filter(|entry| entry.kind == Kind::File);
        let entry = entry.ok_or_else(|| Error::NoSuchFile(format!("{} in that snapshot", path.shown())))?;
        Ok(Download { file: self.objects.file(&entry.hash)?, size: entry.size, version: entry.hash.to_string() })
    }

    pub fn collect(&self) -> io::Result<usize> {
        collect::run(self)
    }

    pub fn release_watches(&self) {
        self.watcher.release_unused();
    }

    /// Stores and claims the files as they are. `None` if there are none.
    fn record(&self, thread: &Dir, slot: &mut Option<Tracker>) -> io::Result<Option<Hash>> {
        // Files that are still on the move would be recorded as removed.
        if finish_failed_move(&self.disk, thread)? {
            *slot = None;
        }
        // After a failure the slot stays empty, because the tracker may know content that was never claimed.
        let mut tracker = match slot.take() {
            Some(tracker) => tracker,
            None => {
                Tracker { claims: Claims::load(thread)?, stamps: Stamps::load(thread)?, root: None, full_scan: None }
            }
        };
        self.watcher.catch_up();
        let trusts_watches = tracker.full_scan.is_some_and(|at| at.elapsed() < FULL_SCANS);
        if !(trusts_watches && tracker.root.as_ref().is_some_and(Folder::is_clean)) {
            let _pin = self.objects.pin()?;
            let files = crate::disk::make_dir(thread, FILES)?;
            if self.scan(&files, &mut tracker, trusts_watches)? {
                self.scan(&files, &mut tracker, false)?;
            }
            // Also when there are no files: the tracker counts on the listing of an empty folder being kept.
            tracker.claims.add(thread, tracker.root.as_ref().map(|root| root.hash))?;
            tracker.stamps.save(thread)?;
        }
        let root = slot.insert(tracker).root.as_ref();
        Ok(root.filter(|root| !root.has_only_empty_folders()).map(|root| root.hash))
    }

    /// Says whether the watches may have hidden a change.
    fn scan(&self, files: &Dir, tracker: &mut Tracker, trusts_watches: bool) -> io::Result<bool> {
        let mut scan = Scan {
            store: self,
            stamps: &mut tracker.stamps,
            trusts_watches,
            trusts_stamps: tracker.root.is_some(),
            weight: tracker.root.as_ref().map_or(0, |root| root.weight),
            started: SystemTime::now(),
            skipped: false,
            met_hard_link: false,
        };
        tracker.root = Some(scan.folder(files, tracker.root.take(), 0)?);
        let Scan { skipped, met_hard_link, .. } = scan;
        if !skipped {
            tracker.stamps.forget_unseen();
            tracker.full_scan = Some(Instant::now());
        }
        Ok(skipped && met_hard_link)
    }

    fn claims(&self, id: &ThreadId) -> io::Result<Claims> {
        self.disk.thread(id)?.map_or_else(|| Ok(Claims::default()), |thread| Claims::load(&thread))
    }

    fn claimed<const N: usize>(
        &self,
        id: &ThreadId,
        wanted: [Option<&SnapshotId>; N],
    ) -> Result<[Option<Hash>; N], Error> {
        let claims = self.claims(id)?;
        wanted.iter().try_for_each(|snapshot| claimed_in(&claims, *snapshot))?;
        Ok(wanted.map(|snapshot| snapshot.and_then(hash_of)))
    }
}

/// Content is shared, so knowing a hash must not be enough to read another thread's files.
fn claimed_in(claims: &Claims, snapshot: Option<&SnapshotId>) -> Result<(), Error> {
    match snapshot {
        Some(id) if !hash_of(id).is_some_and(|hash| claims.0.contains(&hash)) => Err(Error::NoSuchSnapshot(id.clone())),
        _ => Ok(()),
    }
}

pub(crate) fn hash_of(snapshot: &SnapshotId) -> Option<Hash> {
    Hash::from_hex(snapshot.as_str()).ok()
}
