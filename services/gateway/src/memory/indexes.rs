//! The indexes of the owners who have searched lately. Each catches up with SQL before it is used, so every replica
//! finds what any has written.

use std::sync::Arc;
use std::time::{Duration, Instant};

use brocket_memory::Index;
use brocket_protocol::id::UserId;
use brocket_store::StoreError;
use brocket_store::gateway::{GatewayStore, PassageCursor};
use lru::LruCache;
use parking_lot::Mutex;
use tokio::sync::RwLock;

const BATCH: u32 = 2000;
/// Past this many passages in all, the index that was used longest ago goes.
const MOST_PASSAGES: usize = 500_000;
const KEPT: Duration = Duration::from_hours(6);
/// How long the row of a forgotten passage stays. An index that has not looked for half of this is built anew.
pub(super) const FORGOTTEN_ROWS_KEPT: Duration = Duration::from_mins(5);

pub(super) struct Indexes {
    store: GatewayStore,
    kept: Mutex<LruCache<UserId, (Instant, Arc<Kept>)>>,
}

#[derive(Default)]
struct Kept {
    progress: tokio::sync::Mutex<Progress>,
    index: Arc<RwLock<Index>>,
}

#[derive(Default)]
struct Progress {
    cursor: PassageCursor,
    space: Option<Arc<str>>,
    /// It has all that was committed before this.
    as_of: Option<Instant>,
}

impl Indexes {
    pub fn new(store: GatewayStore) -> Self {
        Self { store, kept: Mutex::new(LruCache::unbounded()) }
    }

    /// With the vectors of `space`. A first load goes on if its caller stops waiting.
    pub async fn current(&self, owner: UserId, space: Option<Arc<str>>) -> Result<Arc<RwLock<Index>>, StoreError> {
        let (asked, store, kept) = (Instant::now(), self.store.clone(), self.find(owner));
        let catching_up = tokio::spawn(async move {
            let mut progress = kept.progress.lock().await;
            if progress.space != space || progress.as_of.is_none_or(|as_of| as_of < asked) {
                kept.catch_up(&mut progress, &store, owner, space).await?;
            }
            Ok(kept.index.clone())
        });
        catching_up.await.unwrap_or_else(|cause| Err(StoreError::Unreadable(cause.to_string())))
    }

    /// Lets the indexes go that nobody uses, and has the others read what has been forgotten.
    pub async fn refresh(&self) -> Result<(), StoreError> {
        let all: Vec<_> = {
            let mut all = self.kept.lock();
            while all.peek_lru().is_some_and(|(_, (used, _))| used.elapsed() > KEPT) {
                all.pop_lru();
            }
            all.iter().map(|(owner, (_, kept))| (*owner, kept.clone())).collect()
        };
        for (owner, kept) in all {
            // One that is locked is catching up already.
            if let Ok(mut progress) = kept.progress.try_lock() {
                let space = progress.space.clone();
                kept.catch_up(&mut progress, &self.store, owner, space).await?;
            }
        }
        Ok(())
    }

    pub fn drop_of(&self, owner: UserId) {
        self.kept.lock().pop(&owner);
    }

    fn find(&self, owner: UserId) -> Arc<Kept> {
        let mut all = self.kept.lock();
        let kept = all.pop(&owner).map(|(_, kept)| kept).unwrap_or_default();
        let size = |kept: &Kept| kept.index.try_read().map_or(0, |index| index.len());
        let mut total = size(&kept) + all.iter().map(|(_, (_, kept))| size(kept)).sum::<usize>();
        // The one used last stays too: a search takes the user's and the published one.
        while all.len() > 1 && total > MOST_PASSAGES {
            total = total.saturating_sub(all.pop_lru().map_or(0, |(_, (_, kept))| size(&kept)));
        }
        all.put(owner, (Instant::now(), kept.clone()));
        kept
    }
}

impl Kept {
    async fn catch_up(
        &self,
        progress: &mut Progress,
        store: &GatewayStore,
        owner: UserId,
        space: Option<Arc<str>>,
    ) -> Result<(), StoreError> {
        let began = Instant::now();
        // A search that has caught up but not yet read must not see an index that is half built.
        let mut held = None;
        let is_stale = progress.as_of.is_some_and(|as_of| began - as_of > FORGOTTEN_ROWS_KEPT / 2);
        if progress.space != space || is_stale || self.index.read().await.is_wasteful() {
            **held.insert(self.index.clone().write_owned().await) = Index::default();
            *progress = Progress { space, ..Progress::default() };
        }
        loop {
            let (changed, cursor) =
                store.changed_passages(owner, &progress.cursor, progress.space.as_deref(), BATCH).await?;
            let is_last = changed.len() < BATCH as usize;
            if !changed.is_empty() {
                let mut index = match held.take() {
                    Some(index) => index,
                    None => self.index.clone().write_owned().await,
                };
                let applying = tokio::task::spawn_blocking(move || {
                    for it in changed {
                        if it.deleted {
                            index.remove(it.passage.id);
                        } else {
                            index.put(&it.passage, it.arrival, it.vector.unwrap_or_default());
                        }
                    }
                    index
                });
                held = Some(applying.await.map_err(|cause| StoreError::Unreadable(cause.to_string()))?);
            }
            progress.cursor = cursor;
            if is_last {
                progress.as_of = Some(began);
                return Ok(());
            }
        }
    }
}
