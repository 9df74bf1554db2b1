//! One manager at a time holds a thread. Its record in the storage says which, and is only ever written over the
//! version that was read, so a manager that has lost a thread cannot save anything for it.
//!
//! Without storage, every function here does nothing.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use brocket_protocol::egress::EgressPolicy;
use brocket_protocol::id::{EntryId, SnapshotId, ThreadId};
use brocket_protocol::sandbox::ForkRequest;
use brocket_service::request_id;
use brocket_service::spread::Present;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::OwnedMutexGuard;
use uuid::Uuid;

use super::bucket::Version;
use super::{Storage, content};
use crate::egress::policies;
use crate::error::Error;
use crate::snapshots::{hash_of, is_damage};
use crate::{Shared, blocking, lifecycle, programs};

/// For so long a manager takes a thread for its own without asking. A takeover needs it to have been silent for longer.
const TRUSTED: Duration = Duration::from_secs(2);
const FORGET_AFTER: Duration = Duration::from_hours(1);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Record {
    holder: String,
    /// New at each change of holder.
    tenure: Uuid,
    /// Another manager may still have a copy.
    has_moved: bool,
    latest: Option<SnapshotId>,
    network: Option<EgressPolicy>,
}

#[derive(Default)]
pub(super) struct Holds {
    known: Mutex<HashMap<ThreadId, Arc<tokio::sync::Mutex<Option<Held>>>>>,
    /// The threads that were taken over, and whose model has not been told.
    untold: Mutex<HashMap<ThreadId, Instant>>,
}

struct Held {
    record: Record,
    version: Version,
    confirmed: Instant,
}

/// What a request does with a thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    /// A thread that has no record gets none.
    Read,
    Change,
    Delete,
}

impl Holds {
    pub fn forget_idle(&self) {
        let is_trusted = |held: &Option<Held>| held.as_ref().is_some_and(|held| held.confirmed.elapsed() < TRUSTED);
        self.known
            .lock()
            .retain(|_, slot| Arc::strong_count(slot) > 1 || slot.try_lock().is_ok_and(|it| is_trusted(&it)));
        self.untold.lock().retain(|_, moved| moved.elapsed() < FORGET_AFTER);
    }
}

/// One thread, whose record nothing else in this process touches meanwhile. Its lock comes before the thread's own.
struct Turn<'a> {
    shared: &'a Arc<Shared>,
    storage: &'a Storage,
    id: &'a ThreadId,
    held: OwnedMutexGuard<Option<Held>>,
}

impl<'a> Turn<'a> {
    async fn take(shared: &'a Arc<Shared>, id: &'a ThreadId) -> Option<Self> {
        let storage = shared.storage.as_ref()?;
        let slot = storage.holds.known.lock().entry(id.clone()).or_default().clone();
        Some(Self { shared, storage, id, held: slot.lock_owned().await })
    }

    async fn settle(&mut self, present: &Present, purpose: Use) -> Result<(), Error> {
        if self.held.as_ref().is_some_and(|held| held.confirmed.elapsed() < TRUSTED) {
            return Ok(());
        }
        let (Self { shared, storage, id, .. }, asked) = (&*self, Instant::now());
        let (found, is_here) = (storage.bucket.read::<Record>(&key(id)).await?, shared.disk.thread(id)?.is_some());
        *self.held = None;
        let (record, version) = match found {
            Some(found) => found,
            None if purpose == Use::Change || (is_here && purpose == Use::Read) => return self.adopt().await,
            None => return Ok(()),
        };
        if record.holder == self.storage.name {
            if !is_here && purpose != Use::Delete {
                self.bring(&record).await?;
            }
            *self.held = Some(Held { record, version, confirmed: asked });
            return Ok(());
        }
        if is_here {
            lifecycle::delete(self.shared, self.id.clone()).await?;
        }
        if present.may_include(&record.holder) {
            return Err(Error::Elsewhere(record.holder));
        }
        // The files come first: a record that names this manager says that its copy is the true one.
        if purpose != Use::Delete {
            self.bring(&record).await?;
            self.storage.holds.untold.lock().insert(self.id.clone(), Instant::now());
        }
        tracing::info!(thread = %self.id, from = record.holder, "taking a thread over");
        let record = Record { holder: self.storage.name.clone(), tenure: Uuid::new_v4(), has_moved: true, ..record };
        self.write(record, Some(version)).await
    }

    /// Gives the thread its first record, with all that this disk has of it.
    async fn adopt(&mut self) -> Result<(), Error> {
        let (latest, id) = (current(self.shared, self.id).await?, self.id.clone());
        let mut known = None;
        for snapshot in blocking(self.shared, move |shared| Ok(shared.snapshots.of_thread(&id)?)).await? {
            match content::send(self.shared, &self.storage.bucket, self.id, known, snapshot).await {
                Err(Error::Io(error)) if is_damage(&error) => tracing::warn!(%error, "a snapshot cannot be stored"),
                sent => known = sent.map(|()| Some(snapshot))?,
            }
        }
        let (holder, network) = (self.storage.name.clone(), policies::saved_for_thread(self.shared, self.id));
        self.write(Record { holder, tenure: Uuid::new_v4(), has_moved: false, latest, network }, None).await
    }

    async fn bring(&self, record: &Record) -> Result<(), Error> {
        let brought = async {
            if let Some(policy) = record.network.clone() {
                let id = self.id.clone();
                blocking(self.shared, move |shared| Ok(policies::set_for_thread(shared, &id, policy)?)).await?;
            }
            fetch(self.shared, self.id, [&record.latest]).await?;
            lifecycle::restore(self.shared, self.id.clone(), record.latest.clone()).await
        };
        match brought.await {
            // The thread goes on with what is left.
            Err(lost @ (Error::LostContent(_) | Error::NoSuchSnapshot(_))) => {
                tracing::warn!(thread = %self.id, "{lost}");
                Ok(())
            }
            Err(error) => lifecycle::delete(self.shared, self.id.clone()).await.and(Err(error)),
            Ok(()) => Ok(()),
        }
    }

    async fn save(&mut self, latest: Option<SnapshotId>) -> Result<(), Error> {
        if self.held.is_none() {
            self.settle(&Present::Anyone, Use::Read).await?;
        }
        let Some(Held { record: before, version, .. }) = &*self.held else { return Ok(()) };
        let record = Record { latest, network: policies::saved_for_thread(self.shared, self.id), ..before.clone() };
        if record == *before {
            return Ok(());
        }
        let [known, snapshot] = [before, &record].map(|record| record.latest.as_ref().and_then(hash_of));
        if let Some(snapshot) = snapshot {
            content::send(self.shared, &self.storage.bucket, self.id, known, snapshot).await?;
        }
        self.write(record, Some(version.clone())).await
    }

    async fn fork(&mut self, fork: ForkRequest, holds_source: bool) -> Result<(), Error> {
        self.settle(&Present::Anyone, Use::Change).await?;
        let (shared, bucket, id) = (self.shared, &self.storage.bucket, self.id);
        content::copy(bucket, &fork.source, id).await?;
        let source = bucket.read::<Record>(&key(&fork.source)).await?;
        let Held { record, version, .. } = self.held.take().ok_or(Error::Moving)?;
        let record = Record { latest: fork.snapshot.clone(), network: source.and_then(|(it, _)| it.network), ..record };
        if holds_source {
            // So that its earlier snapshots are on this disk too, for a backup.
            fetch(shared, &fork.source, [&fork.snapshot]).await?;
            lifecycle::fork_on_disk(shared, id.clone(), fork).await?;
        } else {
            self.bring(&record).await?;
        }
        self.write(record, Some(version)).await
    }

    async fn write(&mut self, record: Record, over: Option<Version>) -> Result<(), Error> {
        // If the answer is lost, the record has to be read again.
        *self.held = None;
        let confirmed = Instant::now();
        let version = self.storage.bucket.swap(&key(self.id), over, &record).await?;
        *self.held = Some(Held { record, version: version.ok_or(Error::Moving)?, confirmed });
        Ok(())
    }
}

fn key(id: &ThreadId) -> String {
    format!("records/{id}")
}

async fn current(shared: &Arc<Shared>, id: &ThreadId) -> Result<Option<SnapshotId>, Error> {
    let (mut thread, id) = (shared.threads.lock(id).await, id.clone());
    let hash = blocking(shared, move |shared| Ok(shared.snapshots.current(&id, &mut thread.tracker)?)).await?;
    Ok(hash.and_then(|hash| hash.to_hex().parse().ok()))
}

/// Moving a large thread's files outlasts the request that began it, and must not start over with the next.
async fn to_the_end(
    shared: &Arc<Shared>,
    id: &ThreadId,
    work: impl for<'a> FnOnce(Turn<'a>) -> BoxFuture<'a, Result<(), Error>> + Send + 'static,
) -> Result<(), Error> {
    if shared.storage.is_none() {
        return Ok(());
    }
    let (shared, id) = (shared.clone(), id.clone());
    let working = request_id::spawn(async move {
        let Some(turn) = Turn::take(&shared, &id).await else { return Ok(()) };
        work(turn).await
    });
    working.await.map_err(std::io::Error::from)?
}

/// Comes before any work on a thread. It takes the thread over, with its files, if its holder is not `present`.
pub(crate) async fn hold(shared: &Arc<Shared>, id: &ThreadId, present: Present, purpose: Use) -> Result<(), Error> {
    to_the_end(shared, id, move |mut turn| Box::pin(async move { turn.settle(&present, purpose).await })).await
}

/// Comes before a snapshot's id is given to anyone.
pub(crate) async fn save_snapshot(
    shared: &Arc<Shared>,
    id: &ThreadId,
    snapshot: Option<SnapshotId>,
) -> Result<(), Error> {
    to_the_end(shared, id, |mut turn| Box::pin(async move { turn.save(snapshot).await })).await
}

/// Follows a change that no run's snapshot will, such as an upload.
pub(crate) async fn save(shared: &Arc<Shared>, id: &ThreadId) -> Result<(), Error> {
    to_the_end(shared, id, |mut turn| Box::pin(async move { turn.save(current(turn.shared, turn.id).await?).await }))
        .await
}

/// Brings those of a thread's earlier snapshots that it took elsewhere. One that it never had stays unknown.
pub(crate) async fn fetch<const N: usize>(
    shared: &Arc<Shared>,
    id: &ThreadId,
    snapshots: [&Option<SnapshotId>; N],
) -> Result<(), Error> {
    let Some(storage) = &shared.storage else { return Ok(()) };
    for snapshot in snapshots.into_iter().flatten() {
        if let Some(hash) = hash_of(snapshot) {
            content::fetch(shared, &storage.bucket, id, hash).await?;
        }
    }
    Ok(())
}

/// Notes that a key is about to be carried out. False if an earlier holder may have done so.
pub(crate) async fn may_begin(shared: &Arc<Shared>, id: &ThreadId, job: EntryId) -> Result<bool, Error> {
    hold(shared, id, Present::Anyone, Use::Change).await?;
    let Some(turn) = Turn::take(shared, id).await else { return Ok(true) };
    let (bucket, tenure) = (&turn.storage.bucket, turn.held.as_ref().ok_or(Error::Moving)?.record.tenure);
    drop(turn);
    let key = format!("threads/{id}/started/{job}");
    Ok(bucket.swap(&key, None, &tenure).await?.is_some()
        || bucket.read::<Uuid>(&key).await?.is_some_and(|(by, _)| tenure == by))
}

/// True once after a takeover.
pub(crate) fn has_just_moved(shared: &Shared, id: &ThreadId) -> bool {
    shared.storage.as_ref().is_some_and(|storage| storage.holds.untold.lock().remove(id).is_some())
}

/// The source may be another manager's, and then all of it comes from the storage.
pub(crate) async fn fork(shared: &Arc<Shared>, id: &ThreadId, fork: ForkRequest) -> Result<(), Error> {
    let is_held = match hold(shared, &fork.source, Present::Anyone, Use::Read).await {
        Err(Error::Elsewhere(_)) => false,
        held => held.map(|()| true)?,
    };
    to_the_end(shared, id, move |mut turn| Box::pin(async move { turn.fork(fork, is_held).await })).await
}

/// Follows the removal from this disk. A thread that has moved keeps an empty record, or a manager that comes back
/// with its old copy would store that again.
pub(crate) async fn erase(shared: &Arc<Shared>, id: &ThreadId) -> Result<(), Error> {
    let Some(mut turn) = Turn::take(shared, id).await else { return Ok(()) };
    turn.settle(&Present::Anyone, Use::Delete).await?;
    let (bucket, Some(Held { record, version, .. })) = (&turn.storage.bucket, turn.held.take()) else { return Ok(()) };
    let has_moved = record.has_moved;
    turn.write(Record { latest: None, network: None, ..record }, Some(version)).await?;
    bucket.delete_under(&format!("threads/{id}")).await?;
    *turn.held = None;
    if has_moved { Ok(()) } else { bucket.delete(&key(id)).await }
}

/// Stores the threads from before there was storage, and removes the copies of those that have moved. Returns how many
/// there are.
pub(super) async fn sweep(shared: &Arc<Shared>) -> Result<usize, Error> {
    let listing = blocking(shared, |shared| {
        let names = shared.disk.threads.entries()?.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        Ok(names.filter_map(|name| name.parse().ok()).collect())
    });
    review(shared, listing.await?).await
}

pub(super) async fn review(shared: &Arc<Shared>, threads: Vec<ThreadId>) -> Result<usize, Error> {
    let (mut held, mut failure) = (0, None);
    for id in threads.into_iter().filter(|id| !programs::is_scratch(id.as_str())) {
        match hold(shared, &id, Present::Anyone, Use::Read).await {
            Ok(()) => held += 1,
            Err(Error::Elsewhere(_)) => {}
            Err(away @ Error::Storage(_)) => return Err(away),
            Err(error) => failure = Some(error),
        }
    }
    failure.map_or(Ok(held), Err)
}
