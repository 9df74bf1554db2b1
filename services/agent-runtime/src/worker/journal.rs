//! A run's writes to the database, all under its lease.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use brocket_agent::Progress;
use brocket_agent::host::{Commit, Committed, Halt, Journal, Outcome};
use brocket_protocol::id::{EntryId, ThreadId};
use brocket_protocol::journal::Update;
use brocket_protocol::ledger::ModelCall;
use brocket_protocol::run::{RunError, RunStatus};
use brocket_protocol::thread::ThreadStatus;
use brocket_store::runtime::{Append, Appended, Ending};

use super::Hold;
use super::patience::with_database;
use crate::stream::Close;
use crate::{App, fault, meter};

/// How far behind a listener on another replica may be.
const SHARED_FLUSH: Duration = Duration::from_millis(200);
/// With one replica, batches serve only listeners that come late or fall behind.
const LONE_FLUSH: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Writer {
    pub app: Arc<App>,
    pub hold: Arc<Hold>,
    /// The thread's head when the run was claimed.
    pub base: Option<EntryId>,
    /// The thread whose sandbox and files the run works with. A sub-agent has the lead's.
    pub files: ThreadId,
}

impl Writer {
    async fn append(&self, append: Append<'_>, progress: &[Progress]) -> Result<Committed, Halt> {
        let (app, hold) = (&self.app, &self.hold);
        let pending = hold.live.prepare(progress);
        let ending = append.ending;
        // What is left of the stream of a run that gives up is void, and there may be no room for it.
        let events = pending.batch().filter(|_| ending.is_none_or(|ending| ending.drained));
        let append = Append { base: self.base, events, ..append };
        let asked = Instant::now();
        let inbox_waiting =
            match with_database(|| app.store.append(app.worker.identity(), &hold.lease, &append)).await? {
                Appended::Refused => return Err(Halt::Lost),
                Appended::InboxWaiting => return Ok(Committed::InboxFirst),
                Appended::Done { cancel, inbox_waiting } => {
                    cancel.inspect(|_| hold.cancel.cancel());
                    inbox_waiting
                }
            };
        *hold.confirmed.lock() = asked;
        fault::point(if ending.is_some() { "ended" } else { "appended" });
        pending.publish();
        match ending {
            Some(ending) => {
                meter::run_ended(ending.run, hold.assistant.get().map_or("", String::as_str), hold.taken.elapsed());
                hold.live.close(Close::Ended(ending.error.clone()));
            }
            None => app.hub.run_changed(hold.lease.run),
        }
        Ok(Committed::Yes { inbox_waiting })
    }

    /// Call it before an effect that the epoch cannot guard. A process that was stopped for longer than
    /// its lease would otherwise act on files that are now another worker's.
    pub(super) async fn confirm(&self) -> Result<(), Halt> {
        let age = self.hold.confirmed.lock().elapsed();
        if age > self.app.worker.identity().lease * 2 / 3 {
            self.append(Append::default(), &[]).await?;
        }
        Ok(())
    }

    /// Ends the run with no entries, for when those cannot be stored.
    pub(super) async fn give_up(&self, error: RunError) -> Result<(), Halt> {
        let ending = Ending { run: RunStatus::Error, thread: ThreadStatus::Error, error: Some(error), drained: false };
        self.append(Append { ending: Some(&ending), ..Append::default() }, &[]).await.map(drop)
    }

    /// Stores the events that no commit has carried yet.
    pub(super) async fn flush_for_ever(&self) -> std::convert::Infallible {
        let (app, hold) = (&self.app, &self.hold);
        loop {
            tokio::time::sleep(if app.hub.is_shared() { SHARED_FLUSH } else { LONE_FLUSH }).await;
            if let Some(batch) = hold.live.unstored()
                && app.store.keep_events(&hold.lease, &batch).await.is_ok()
            {
                hold.live.stored(&batch);
                app.hub.run_changed(hold.lease.run);
            }
            hold.live.trim();
        }
    }
}

#[async_trait]
impl Journal for Writer {
    async fn commit(&self, commit: Commit<'_>) -> Result<Committed, Halt> {
        let ending = commit.outcome.map(|outcome| {
            let (run, thread, error) = match outcome {
                Outcome::Done => (RunStatus::Success, ThreadStatus::Idle, None),
                Outcome::Cancelled => (RunStatus::Interrupted, ThreadStatus::Interrupted, None),
                Outcome::Failed(error) => (RunStatus::Error, ThreadStatus::Error, Some(error.clone())),
            };
            let thread = if commit.state.is_paused() { ThreadStatus::Interrupted } else { thread };
            Ending { run, thread, error, drained: true }
        });
        let append = Append {
            entries: commit.entries,
            texts: commit.texts,
            title: commit.state.other_values().title.as_deref(),
            inbox_read: commit.inbox_read,
            ending: ending.as_ref(),
            ..Append::default()
        };
        let committed = self.append(append, commit.progress).await?;
        if let Some(Ending { run, error, .. }) = ending.filter(|_| committed != Committed::InboxFirst) {
            tracing::info!(status = ?run, error = error.map(|error| error.message), "run ended");
        }
        Ok(committed)
    }

    async fn inbox(&self, after: i64) -> Result<Vec<(i64, Update)>, Halt> {
        with_database(|| self.app.store.inbox(&self.hold.lease.thread, after)).await
    }

    async fn may_spend(&self) -> Result<(), Halt> {
        let spent = with_database(|| crate::limits::spent_budget(&self.app, self.hold.lease.owner)).await?;
        spent.map_or(Ok(()), |detail| Err(RunError::new("BudgetSpent", detail).into()))
    }

    async fn charge(&self, call: ModelCall) {
        if let Err(error) = self.app.store.record_call(self.hold.lease.owner, &call).await {
            tracing::warn!(%error, "a model call is missing from the usage ledger");
        }
    }

    fn announce(&self, progress: Progress) {
        self.hold.live.push(progress);
    }
}
