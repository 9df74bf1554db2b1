//! What the manager remembers of each thread that is in use. All of it can be read again from disk,
//! and its lock puts one thread's requests in order.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use brocket_protocol::id::{EntryId, ThreadId};
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use crate::jobs::Ledger;
use crate::snapshots::Tracker;

const FORGET_AFTER: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(crate) struct Thread {
    pub ledger: Option<Ledger>,
    /// A cancel can overtake the request that it is meant for.
    pub cancelled: HashSet<EntryId>,
    pub tracker: Option<Tracker>,
}

struct Slot {
    thread: Arc<tokio::sync::Mutex<Thread>>,
    used: Instant,
}

#[derive(Default)]
pub(crate) struct Threads(Mutex<HashMap<ThreadId, Slot>>);

impl Threads {
    pub async fn lock(&self, id: &ThreadId) -> OwnedMutexGuard<Thread> {
        let thread = {
            let (mut slots, used) = (self.0.lock(), Instant::now());
            let slot = slots.entry(id.clone()).or_insert_with(|| Slot { thread: Arc::default(), used });
            slot.used = used;
            slot.thread.clone()
        };
        thread.lock_owned().await
    }

    /// False also when that is longer ago than use is remembered.
    pub fn is_untouched_since(&self, id: &ThreadId, then: Instant) -> bool {
        let is_idle = |slot: &Slot| Arc::strong_count(&slot.thread) == 1 && slot.used < then;
        then.elapsed() < FORGET_AFTER && self.0.lock().get(id).is_none_or(is_idle)
    }

    /// For a thread that will not be back.
    pub fn forget(&self, id: &ThreadId) {
        let mut slots = self.0.lock();
        if slots.get(id).is_some_and(|slot| Arc::strong_count(&slot.thread) == 1) {
            slots.remove(id);
        }
    }

    pub fn forget_idle(&self) {
        let idle = |slot: &Slot| Arc::strong_count(&slot.thread) == 1 && slot.used.elapsed() > FORGET_AFTER;
        let forgotten: Vec<_> = self.0.lock().extract_if(|_, slot| idle(slot)).collect();
        // Freed outside the lock: a large workspace's tracker takes a while.
        drop(forgotten);
    }
}
