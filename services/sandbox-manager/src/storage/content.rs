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

pub(super) fn folder(id: &ThreadId) -> String {
    format!("threads/{id}/objects")
}

/// `known` is a snapshot that is whole in the storage. The root goes last, so one that is there is whole.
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
    let mut added = added.await?;
    let root = added.pop();
    let upload = |hash: Hash| async move {
        bucket.upload(&format!("{}/{hash}", folder(id)), shared.snapshots.object(&hash)?).await
    };
    stream::iter(HashSet::<_>::from_iter(added)).map(Ok).try_for_each_concurrent(AT_ONCE, upload).await?;
    stream::iter(root).then(upload).try_collect().await
}

/// Makes one of the thread's snapshots whole on this disk, and says whether the thread has it.
pub(super) async fn fetch(shared: &Arc<Shared>, bucket: &Bucket, id: &ThreadId, snapshot: Hash) -> Result<bool, Error> {
    let thread = id.clone();
    let pin = blocking(shared, move |shared| {
        let snapshots = &shared.snapshots;
        Ok((!snapshots.of_thread(&thread)?.contains(&snapshot)).then(|| snapshots.pin()).transpose()?)
    });
    let Some(_pin) = pin.await? else { return Ok(true) };
    // Asked for also if this disk has it, since it may be another thread's.
    if !download(shared, bucket, id, snapshot).await? {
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
