//! Copies a snapshot's objects to the storage, and back.

use std::collections::HashSet;
use std::sync::Arc;

use blake3::Hash;
use brocket_protocol::id::ThreadId;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::bucket::{AT_ONCE, Bucket};
use crate::error::Error;
use crate::snapshots::is_damage;
use crate::{Shared, blocking};

fn folder(id: &ThreadId) -> String {
    format!("threads/{id}/objects")
}

/// A user can write a file that reads as a listing of others' content, so only what is marked here is a snapshot.
fn marks(id: &ThreadId) -> String {
    format!("threads/{id}/snapshots")
}

/// The marks go first, so that none arrives without its content while the source goes on.
pub(super) async fn copy(bucket: &Bucket, source: &ThreadId, id: &ThreadId) -> Result<(), Error> {
    bucket.copy_under(&marks(source), &marks(id)).await?;
    bucket.copy_under(&folder(source), &folder(id)).await
}

/// `known` is a snapshot that is whole in the storage. The mark goes last.
pub(super) async fn send(
    shared: &Arc<Shared>,
    bucket: &Bucket,
    id: &ThreadId,
    known: Option<Hash>,
    snapshot: Hash,
) -> Result<(), Error> {
    let added = blocking(shared, move |shared| {
        let mut added = Vec::new();
        match shared.snapshots.added_objects(known, snapshot, &mut added) {
            Err(error) if is_damage(&error) => shared.snapshots.added_objects(None, snapshot, &mut added),
            listed => listed,
        }?;
        Ok(added)
    });
    let added = added.await?;
    let upload = |hash: Hash| async move {
        bucket.upload(&format!("{}/{hash}", folder(id)), shared.snapshots.object(&hash)?).await
    };
    stream::iter(HashSet::<_>::from_iter(added)).map(Ok).try_for_each_concurrent(AT_ONCE, upload).await?;
    bucket.swap(&format!("{}/{snapshot}", marks(id)), None, &true).await.map(drop)
}

/// Makes one of the thread's snapshots whole on this disk, and says whether the thread has it.
pub(super) async fn fetch(shared: &Arc<Shared>, bucket: &Bucket, id: &ThreadId, snapshot: Hash) -> Result<bool, Error> {
    let thread = id.clone();
    let pin = blocking(shared, move |shared| {
        let snapshots = &shared.snapshots;
        Ok((!snapshots.of_thread(&thread)?.contains(&snapshot)).then(|| snapshots.pin()).transpose()?)
    });
    let Some(_pin) = pin.await? else { return Ok(true) };
    if bucket.read::<bool>(&format!("{}/{snapshot}", marks(id))).await?.is_none() {
        return Ok(false);
    }
    let (mut level, mut seen) = (vec![snapshot], HashSet::new());
    while !level.is_empty() {
        let contents = |listing: Hash| async move {
            let read = || blocking(shared, move |shared| Ok(shared.snapshots.contents(&listing)?));
            match read().await? {
                None if download(shared, bucket, id, listing).await? => read().await,
                found => Ok(found),
            }
        };
        let found: Vec<_> = stream::iter(level).map(contents).buffer_unordered(AT_ONCE).try_collect().await?;
        // What the storage has lost stays missing, and a restore then names it.
        let missing: HashSet<_> = found.iter().flatten().flat_map(|it| &it.missing).copied().collect();
        let each = |hash| async move { download(shared, bucket, id, hash).await.map(drop) };
        stream::iter(missing).map(Ok).try_for_each_concurrent(AT_ONCE, each).await?;
        level =
            found.into_iter().flatten().flat_map(|it| it.listings).filter(|listing| seen.insert(*listing)).collect();
    }
    let (mut thread, id) = (shared.threads.lock(id).await, id.clone());
    blocking(shared, move |shared| Ok(shared.snapshots.claim(&id, &mut thread.tracker, snapshot)?)).await.map(|()| true)
}

async fn download(shared: &Arc<Shared>, bucket: &Bucket, id: &ThreadId, hash: Hash) -> Result<bool, Error> {
    let (draft, file) = shared.disk.draft()?;
    if !bucket.download(&format!("{}/{hash}", folder(id)), file).await? {
        return Ok(false);
    }
    let file = draft.open()?;
    match blocking(shared, move |shared| Ok(shared.snapshots.take_in(&hash, file)?)).await {
        Err(Error::Io(error)) if is_damage(&error) => Ok(false),
        taken => taken.map(|()| true),
    }
}
