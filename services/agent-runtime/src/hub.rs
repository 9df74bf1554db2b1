//! Wakes whoever waits for the database to change, in this process and in the other replicas.

use std::collections::HashMap;
use std::sync::Arc;

use brocket_protocol::id::RunId;
use brocket_store::runtime::{Signals, Store};
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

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
    runs: Mutex<HashMap<RunId, watch::Sender<()>>>,
}

impl Local {
    fn receive(&self, word: &str) {
        match word {
            QUEUE => self.queue.notify_one(),
            CANCEL => self.cancel.notify_one(),
            run => run.parse().into_iter().for_each(|run| self.wake_watchers(run)),
        }
    }

    fn wake_watchers(&self, run: RunId) {
        if let Some(watchers) = self.runs.lock().get(&run) {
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
        self.local.wake_watchers(run);
        self.others.iter().for_each(|others| others.send(run.to_string()));
    }

    fn send(&self, word: &str) {
        self.local.receive(word);
        self.others.iter().for_each(|others| others.send(word.to_owned()));
    }

    pub(crate) fn watch(&self, run: RunId) -> Watcher {
        let changes = self.local.runs.lock().entry(run).or_default().subscribe();
        Watcher { local: self.local.clone(), run, changes: Some(changes) }
    }
}

pub(crate) struct Watcher {
    local: Arc<Local>,
    run: RunId,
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
        let mut runs = self.local.runs.lock();
        if runs.get(&self.run).is_some_and(watch::Sender::is_closed) {
            runs.remove(&self.run);
        }
    }
}
