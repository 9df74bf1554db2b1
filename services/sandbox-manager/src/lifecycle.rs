//! The requests that replace or remove a thread's files, and so end its sandbox first.

use std::sync::Arc;

use brocket_protocol::id::{SnapshotId, ThreadId};
use brocket_protocol::sandbox::ForkRequest;

use crate::error::{Error, if_found};
use crate::files::remove::{move_to_trash, remove};
use crate::storage::holding;
use crate::threads::Thread;
use crate::{Shared, blocking, egress, programs, sandbox};

pub(crate) async fn restore(shared: &Arc<Shared>, id: ThreadId, snapshot: Option<SnapshotId>) -> Result<(), Error> {
    at_rest(shared, id, move |shared, id, thread| shared.snapshots.restore(id, &mut thread.tracker, snapshot.as_ref()))
        .await
}

pub(crate) async fn fork(shared: &Arc<Shared>, id: ThreadId, fork: ForkRequest) -> Result<(), Error> {
    if fork.source == id {
        return Err(Error::ForkOfItself);
    }
    if shared.storage.is_some() { holding::fork(shared, &id, fork).await } else { fork_on_disk(shared, id, fork).await }
}

pub(crate) async fn fork_on_disk(shared: &Arc<Shared>, id: ThreadId, fork: ForkRequest) -> Result<(), Error> {
    at_rest(shared, id, move |shared, id, thread| {
        egress::policies::inherit(shared, id, &fork.source)?;
        shared.snapshots.fork(id, &mut thread.tracker, &fork)
    })
    .await
}

pub(crate) async fn delete(shared: &Arc<Shared>, id: ThreadId) -> Result<(), Error> {
    shared.terminals.end_for_deletion(&id);
    programs::call::end_for_deletion(shared, &id).await;
    at_rest(shared, id, |Shared { disk, deletions, .. }, id, thread| {
        (thread.ledger, thread.tracker) = (None, None);
        let name = id.as_str().as_ref();
        // In one step, so that a crash leaves the thread whole or gone.
        match if_found(move_to_trash(&disk.threads, name, &disk.trash)) {
            Ok(None) => return Ok(()),
            Ok(Some(moved)) => remove(&disk.trash, &moved, &disk.trash)?,
            // Even a rename can need space, and deleting threads is how a full disk is cleared.
            Err(_) => remove(&disk.threads, name, &disk.trash)?,
        }
        deletions.notify_one();
        Ok(())
    })
    .await
}

async fn at_rest(
    shared: &Arc<Shared>,
    id: ThreadId,
    work: impl FnOnce(&Shared, &ThreadId, &mut Thread) -> Result<(), Error> + Send + 'static,
) -> Result<(), Error> {
    let mut thread = shared.threads.lock(&id).await;
    sandbox::stop(shared, &id).await?;
    blocking(shared, move |shared| work(shared, &id, &mut thread)).await
}
