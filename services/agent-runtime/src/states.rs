//! Folds journals into states, and keeps the latest of recent threads so that a turn reads only what is new.

use std::sync::Arc;

use brocket_agent::State;
use brocket_protocol::id::{EntryId, ThreadId};
use brocket_protocol::journal::Entry;
use brocket_store::StoreError;
use brocket_store::runtime::{Store, ThreadRow};
use lru::LruCache;
use parking_lot::Mutex;

use crate::error::{Error, Result};

const CACHE_BYTES: usize = 16 << 20;
/// What an empty state costs.
const BYTES_A_STATE: usize = 2048;

pub(crate) struct States {
    store: Store,
    cache: Mutex<Cache>,
}

/// An entry's id is never used twice, so what is here may be old but is never wrong.
struct Cache {
    states: LruCache<ThreadId, Arc<State>>,
    bytes: usize,
}

fn cost(state: &State) -> usize {
    state.weight() + BYTES_A_STATE
}

impl States {
    pub(crate) fn new(store: Store) -> Self {
        Self { store, cache: Mutex::new(Cache { states: LruCache::unbounded(), bytes: 0 }) }
    }

    pub(crate) async fn of(&self, thread: &ThreadRow) -> Result<Arc<State>> {
        self.at_head(&thread.id, thread.head).await
    }

    pub(crate) async fn at_head(&self, thread: &ThreadId, head: Option<EntryId>) -> Result<Arc<State>> {
        let Some(head) = head else { return Ok(Arc::default()) };
        let cached = self.cache.lock().states.get(thread).cloned();
        if let Some(state) = cached.as_ref().filter(|state| state.head() == Some(head)) {
            return Ok(state.clone());
        }
        // The head that was just read is missing only if its run has been rolled back since.
        let state = self.fold(thread, head, cached.as_deref()).await?.ok_or(StoreError::Unmet(0))?;
        self.keep(thread, state.clone());
        Ok(state)
    }

    pub(crate) async fn at_checkpoint(&self, thread: &ThreadId, checkpoint: EntryId) -> Result<Arc<State>> {
        let state = self.at_entry(thread, checkpoint, None).await?;
        state.filter(|state| state.at_checkpoint()).ok_or(Error::NoCheckpoint(checkpoint))
    }

    /// `near` is a state that may lie shortly before the entry.
    pub(crate) async fn at_entry(
        &self,
        thread: &ThreadId,
        entry: EntryId,
        near: Option<&State>,
    ) -> Result<Option<Arc<State>>> {
        let cached = self.cache.lock().states.peek(thread).cloned();
        Ok(self.fold(thread, entry, near.or(cached.as_deref())).await?)
    }

    async fn fold(
        &self,
        thread: &ThreadId,
        end: EntryId,
        near: Option<&State>,
    ) -> std::result::Result<Option<Arc<State>>, StoreError> {
        let extended = |mut state: State, entries: &[Entry]| {
            entries.iter().for_each(|entry| state.apply(entry));
            Arc::new(state)
        };
        if let Some((near, start)) = near.and_then(|near| Some((near, near.head()?)))
            && start.position() <= end.position()
            && let Some((first, rest)) = self.store.path(thread, end, start.position()).await?.split_first()
            && first.id == start
        {
            return Ok(Some(extended(near.clone(), rest)));
        }
        let entries = self.store.path(thread, end, 0).await?;
        Ok((!entries.is_empty()).then(|| extended(State::default(), &entries)))
    }

    /// All of `state` must be committed.
    pub(crate) fn keep(&self, thread: &ThreadId, state: Arc<State>) {
        let cache = &mut *self.cache.lock();
        cache.bytes += cost(&state);
        cache.bytes -= cache.states.put(thread.clone(), state).as_deref().map_or(0, cost);
        while cache.bytes > CACHE_BYTES && cache.states.len() > 1 {
            cache.bytes -= cache.states.pop_lru().map_or(0, |(_, oldest)| cost(&oldest));
        }
    }

    pub(crate) fn forget(&self, thread: &ThreadId) {
        let cache = &mut *self.cache.lock();
        cache.bytes -= cache.states.pop(thread).as_deref().map_or(0, cost);
    }
}
