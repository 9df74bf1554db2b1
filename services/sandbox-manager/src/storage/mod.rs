//! S3-compatible storage, through which several managers act as one. Each still works on its own disk.
//!
//! ```text
//! records/THREAD              which manager holds the thread, its latest snapshot and its network policy
//! threads/THREAD/objects/HASH the content of its snapshots
//! threads/THREAD/snapshots/ID that a snapshot is whole
//! threads/THREAD/started/KEY  that a job or a program's call was begun, and in whose time
//! shelf.json  shelf/UUID      skills, program agents, their grants and the server's network policy
//! ```
//!
//! No content is shared between threads, so deleting one needs no collection that managers would have to agree on.

mod bucket;
mod content;
pub(crate) mod guard;
pub(crate) mod holding;
pub(crate) mod shelf;
mod units;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use uuid::Uuid;

use self::bucket::Bucket;
use crate::disk::Disk;
use crate::error::{Error, if_found};
use crate::{Shared, StartError};

const NAME_FILE: &str = "name";
const SHELF_POLL: Duration = Duration::from_secs(5);
/// Of so many polls, one also looks for what was changed by hand.
const POLLS_A_LOOK: u32 = 6;
const SWEEPS: Duration = Duration::from_hours(24);

pub(crate) struct Storage {
    /// Of this manager's data folder. A manager with a new disk is another manager.
    pub name: String,
    bucket: Bucket,
    holds: holding::Holds,
    shelf: shelf::Shelf,
}

impl Storage {
    pub fn open(disk: &Disk, url: &str) -> Result<Self, StartError> {
        let bucket = Bucket::open(url).map_err(StartError::Setting)?;
        let name = own_name(disk).map_err(|source| StartError::DataFolder { path: disk.data_dir.clone(), source })?;
        Ok(Self { name, bucket, holds: Default::default(), shelf: Default::default() })
    }

    pub async fn check(&self) -> Result<(), Error> {
        self.bucket.check(&self.name).await
    }
}

fn own_name(disk: &Disk) -> io::Result<String> {
    let root = Dir::open_ambient_dir(&disk.root, ambient_authority())?;
    if let Some(name) = if_found(root.read_to_string(NAME_FILE))? {
        return Ok(name);
    }
    let name = Uuid::new_v4().simple().to_string();
    disk.put(&root, NAME_FILE, name.as_bytes(), true).map(|()| name)
}

/// A manager must not serve under a network policy that another has since narrowed.
pub(crate) async fn join(shared: &Arc<Shared>) -> Result<(), Error> {
    let Some(storage) = &shared.storage else { return Ok(()) };
    storage.check().await?;
    shelf::exchange(shared, shelf::Look::Everywhere).await
}

pub(crate) async fn keep_up(shared: &Arc<Shared>) {
    let Some(storage) = &shared.storage else { return };
    let polling = async {
        for poll in 1.. {
            tokio::time::sleep(SHELF_POLL).await;
            storage.holds.forget_idle();
            let look = if poll % POLLS_A_LOOK == 0 { shelf::Look::Everywhere } else { shelf::Look::Nowhere };
            if let Err(error) = shelf::exchange(shared, look).await {
                tracing::warn!(%error, "cannot exchange skills and program agents with the storage");
            }
        }
    };
    // A manager that was cut off hears nothing of the threads that it has lost, and their sandboxes would run on.
    let watching = async {
        loop {
            tokio::time::sleep(SHELF_POLL * POLLS_A_LOOK).await;
            holding::review(shared, shared.sandboxes.pool.threads()).await.ok();
        }
    };
    let sweeping = async {
        loop {
            let swept = holding::sweep(shared).await;
            match &swept {
                Ok(threads) => tracing::info!(threads, "every thread on this disk is in the storage"),
                Err(error) => tracing::warn!(%error, "cannot compare this disk's threads with the storage"),
            }
            tokio::time::sleep(if swept.is_ok() { SWEEPS } else { Duration::from_mins(1) }).await;
        }
    };
    tokio::join!(polling, watching, sweeping);
}
