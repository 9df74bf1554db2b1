//! The work between requests: forgetting idle threads, and removing what nothing refers to.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use cap_std::fs::Dir;
use tokio::time::{sleep, timeout};

use crate::error::if_found;
use crate::files::remove::remove;
use crate::{Shared, blocking, programs, storage};

const FORGETTING: Duration = Duration::from_secs(60);
/// A failed snapshot leaves content behind with no deletion to prompt a collection.
const COLLECTION_AT_LEAST: Duration = Duration::from_secs(24 * 3600);
/// A draft or a removal that nothing has touched for this long belongs to a process that died.
const ABANDONED: Duration = Duration::from_secs(3600);

pub(crate) async fn run(shared: Arc<Shared>) {
    let chores = async {
        tokio::join!(forget(&shared), collect(&shared), programs::load::watch(&shared), storage::keep_up(&shared))
    };
    shared.stopping.run_until_cancelled(chores).await;
}

async fn forget(shared: &Shared) {
    loop {
        sleep(FORGETTING).await;
        shared.threads.forget_idle();
        shared.snapshots.release_watches();
    }
}

async fn collect(shared: &Arc<Shared>) {
    loop {
        // The delay lets one collection serve many deletions.
        sleep(Duration::from_secs(shared.settings.collect_after_seconds)).await;
        let removed = blocking(shared, |shared| {
            let Shared { disk, snapshots, .. } = &**shared;
            let removed = snapshots.collect()?;
            programs::sweep::run(shared)?;
            clear_abandoned(&disk.drafts, &disk.trash)?;
            clear_abandoned(&disk.trash, &disk.trash)?;
            Ok(removed)
        });
        match removed.await {
            Ok(0) => {}
            Ok(objects) => tracing::info!(objects, "removed unreferenced snapshot content"),
            Err(error) => tracing::warn!(%error, "cannot collect unreferenced snapshot content"),
        }
        let _ = timeout(COLLECTION_AT_LEAST, shared.deletions.notified()).await;
    }
}

fn clear_abandoned(folder: &Dir, trash: &Dir) -> io::Result<()> {
    for entry in folder.entries()? {
        let entry = entry?;
        let Some(found) = if_found(entry.metadata())? else { continue };
        if found.modified()?.into_std().elapsed().is_ok_and(|age| age > ABANDONED) {
            remove(folder, &entry.file_name(), trash)?;
        }
    }
    Ok(())
}
