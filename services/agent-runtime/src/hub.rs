//! Wakes whoever waits for the database to change, in this process and in the other replicas.

use std::collections::HashMap;
use std::sync::Arc;

use brocket_protocol::id::{RunId, UserId};
use brocket_store::runtime::{Signals, Store};
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use uuid::Uuid;

const QUEUE: &str = "queue";
const CANCEL: &str = "cancel";

pub(crate) struct Hub {
    pub local: Arc<Local>,
    others: Option<Signals>,
}

#[derive(Default)]
pub(crate) struct Local {
    pub queue: Notify,
    pub cancel: Notify,
    pub webhooks: Notify,
    pub memory: Notify,
    /// By the id of a run, or of the user whose shared state is watched.
    watched: Mutex<HashMap<Uuid, watch::Sender<()>>>,
}

impl Local {
    fn receive(&self, word: &str) {
        match word {
            QUEUE => self.queue.notify_one(),
            CANCEL => self.cancel.notify_one(),
            id => id.parse().into_iter().for_each(|id| self.wake_watchers(id)),
        }
    }

    fn wake_watchers(&self, id: Uuid) {
        if let Some(watchers) = self.watched.lock().get(&id) {
            watchers.send_replace(());
        }
    }
}

impl Hub {
    pub(crate) fn new(store: &Store, replica: &str) -> Self {
        let local = Arc::new(Local::default());
        let receiver = local.clone();
        Self { local, others: store.signals(replica, move |word| receiver.receive(word)) }
    }

    /// Whether other replicas may be listening.
    pub(crate) fn is_shared(&self) -> bool {
        self.others.is_some()
    }

    pub(crate) fn queue_changed(&self) {
        self.send(QUEUE);
    }

    pub(crate) fn cancel_asked(&self) {
        self.send(CANCEL);
    }

    /// The run has new events or a new status.
    pub(crate) fn run_changed(&self, run: RunId) {
        self.changed(run.0);
    }

    pub(crate) fn state_changed(&self, owner: UserId) {
        self.changed(owner.0);
    }

    fn changed(&self, id: Uuid) {
        self.local.wake_watchers(id);
        self.others.iter().for_each(|others| others.send(id.to_string()));
    }

    fn send(&self, word: &str) {
        self.local.receive(word);
        self.others.iter().for_each(|others| others.send(word.to_owned()));
    }

    pub(crate) fn watch(&self, run: RunId) -> Watcher {
        self.watch_id(run.0)
    }

    pub(crate) fn watch_state(&self, owner: UserId) -> Watcher {
        self.watch_id(owner.0)
    }

    fn watch_id(&self, id: Uuid) -> Watcher {
        let changes = self.local.watched.lock().entry(id).or_default().subscribe();
        Watcher { local: self.local.clone(), id, changes: Some(changes) }
    }
}

pub(crate) struct Watcher {
    local: Arc<Local>,
    id: Uuid,
    changes: Option<watch::Receiver<()>>,
}

impl Watcher {
    /// Waits for a change since the last wait, or for the time to look anyway: a hint can be lost.
    pub(crate) async fn changed(&mut self) {
        if let Some(changes) = &mut self.changes {
            tokio::time::timeout(std::time::Duration::from_secs(1), changes.changed()).await.ok();
        }
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.changes = None;
        let mut watched = self.local.watched.lock();
        if watched.get(&self.id).is_some_and(watch::Sender::is_closed) {
            watched.remove(&self.id);
        }
    }
}
