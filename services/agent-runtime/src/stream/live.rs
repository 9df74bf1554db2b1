//! The newest part of a run's log, in the memory of the process that works on it.
//!
//! An event's number is its epoch and then its count, so numbers rise across a takeover and none is
//! given twice. Listeners only read here: none can slow the run or make the window grow.

use std::collections::VecDeque;

use brocket_agent::Progress;
use brocket_protocol::run::RunError;
use brocket_store::runtime::Batch;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::stored;

pub(super) const EVENTS_A_READ: usize = 256;

pub(crate) struct Live {
    /// The number before this epoch's first.
    pub(super) start: i64,
    log: Mutex<Log>,
    pub(super) changes: watch::Sender<()>,
}

struct Log {
    /// The number before the window's first.
    trimmed: i64,
    window: VecDeque<Progress>,
    stored: i64,
    /// What was stored at the last trim. The next one drops that much, so listeners get a period to keep up.
    stale: i64,
    /// While a commit is out, new events wait here, so that its own keep their numbers.
    waiting: Option<Vec<Progress>>,
    close: Option<Close>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Close {
    Ended(Option<RunError>),
    /// The database knows how it goes on.
    Left,
}

pub(super) enum Read {
    /// They follow the number asked for.
    Events(Vec<Progress>),
    /// What follows is no longer here.
    Trimmed,
    Nothing,
    Closed(Close),
}

impl Log {
    fn last(&self) -> i64 {
        self.trimmed + self.window.len() as i64
    }

    fn batch(&self, more: &[Progress]) -> Option<Batch> {
        let (events, last) =
            (self.window.range((self.stored - self.trimmed) as usize..), self.last() + more.len() as i64);
        (last > self.stored).then(|| Batch { last, events: stored::write(events.chain(more)) })
    }
}

impl Live {
    pub(crate) fn new(epoch: u32) -> Self {
        let start = i64::from(epoch) << 32;
        let log =
            Log { trimmed: start, window: VecDeque::new(), stored: start, stale: start, waiting: None, close: None };
        Self { start, log: Mutex::new(log), changes: watch::Sender::new(()) }
    }

    fn change(&self, change: impl FnOnce(&mut Log)) {
        change(&mut self.log.lock());
        self.changes.send_replace(());
    }

    pub(crate) fn push(&self, progress: Progress) {
        self.change(|log| match &mut log.waiting {
            Some(waiting) => waiting.push(progress),
            None => log.window.push_back(progress),
        });
    }

    /// Numbers events that listeners may see only once they are stored.
    pub(crate) fn prepare<'a>(&'a self, progress: &'a [Progress]) -> Pending<'a> {
        let mut log = self.log.lock();
        if !progress.is_empty() {
            log.waiting = Some(Vec::new());
        }
        Pending { live: self, progress, batch: log.batch(progress) }
    }

    pub(crate) fn unstored(&self) -> Option<Batch> {
        self.log.lock().batch(&[])
    }

    pub(crate) fn stored(&self, batch: &Batch) {
        let mut log = self.log.lock();
        log.stored = log.stored.max(batch.last);
    }

    pub(crate) fn trim(&self) {
        let log = &mut *self.log.lock();
        log.window.drain(..(log.stale - log.trimmed) as usize);
        (log.trimmed, log.stale) = (log.stale, log.stored);
    }

    /// The first close counts.
    pub(crate) fn close(&self, close: Close) {
        self.change(|log| log.close = log.close.take().or(Some(close)));
    }

    pub(crate) async fn closed(&self) -> Close {
        let mut changes = self.changes.subscribe();
        loop {
            if let Some(close) = self.log.lock().close.clone() {
                return close;
            }
            changes.changed().await.ok();
        }
    }

    pub(super) fn last(&self) -> i64 {
        self.log.lock().last()
    }

    pub(super) fn read(&self, after: i64) -> Read {
        let log = self.log.lock();
        if after < log.trimmed {
            Read::Trimmed
        } else if after < log.last() {
            Read::Events(log.window.range((after - log.trimmed) as usize..).take(EVENTS_A_READ).cloned().collect())
        } else {
            log.close.clone().map_or(Read::Nothing, Read::Closed)
        }
    }
}

/// Dropped without being published, its events never were.
pub(crate) struct Pending<'a> {
    live: &'a Live,
    progress: &'a [Progress],
    batch: Option<Batch>,
}

impl Pending<'_> {
    /// Its events, after all that are not stored yet.
    pub(crate) fn batch(&self) -> Option<&Batch> {
        self.batch.as_ref()
    }

    pub(crate) fn publish(self) {
        self.live.log.lock().window.extend(self.progress.iter().cloned());
        self.batch.iter().for_each(|batch| self.live.stored(batch));
    }
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        if !self.progress.is_empty() {
            self.live.change(|log| log.window.extend(log.waiting.take().into_iter().flatten()));
        }
    }
}
