//! A run's sub-agents. Each is put on the queue like any run, so any replica can work on it or take it over.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use brocket_agent::host::{ChildEnd, ChildRun, Children, Halt, Journal, Outcome};
use brocket_agent::{Progress, State, StepKind};
use brocket_protocol::Object;
use brocket_protocol::run::{CancelAction, CreateRun, CustomEvent, RunError, RunStatus};
use brocket_protocol::task::TaskName;
use brocket_store::StoreError;
use brocket_store::runtime::{NewRun, NewThread, RunRow, Seed};

use super::journal::Writer;
use super::patience::{patiently, with_database};
use super::{free_slot, take};
use crate::stream::{EventId, Listener};
use crate::{fault, runs};

pub(super) struct Team {
    pub writer: Writer,
    /// The run's listeners get all the events of its children.
    pub subgraphs: bool,
}

#[async_trait]
impl Children for Team {
    async fn run(&self, run: ChildRun) -> Result<ChildEnd, Halt> {
        let (app, child) = (&self.writer.app, &run.child);
        // Otherwise parents could hold every slot, and wait for ever.
        if self.writer.hold.slot.lock().take().is_some() {
            app.hub.local.queue.notify_one();
        }
        let before = match child.from {
            Some(from) => patiently(|| app.states.at_entry(&child.thread, from, None)).await?.unwrap_or_default(),
            None => Arc::default(),
        };
        let found = if run.repeat { with_database(|| app.store.run(child.run)).await? } else { None };
        let (row, seen) = match found {
            Some(row) => (row, None),
            None if run.cancel.is_cancelled() => {
                return Ok(ChildEnd { after: before.clone(), before, outcome: Outcome::Cancelled });
            }
            None => (self.enqueue(&run).await?, Some(EventId::default())),
        };
        let mut relayed = pin!(self.relay(&run.task, &row, seen));
        tokio::select! {
            relayed = &mut relayed => relayed?,
            () = run.cancel.cancelled() => {
                let stop = patiently(|| runs::cancel(app, &row.thread, Some(row.id), CancelAction::Interrupt));
                tokio::try_join!(stop, relayed)?;
            }
        }
        let row = patiently(|| runs::ended(app, row.id)).await?;
        let after = match row.as_ref().and_then(|row| row.head) {
            Some(head) => patiently(|| app.states.at_head(&child.thread, Some(head))).await?,
            None => before.clone(),
        };
        let outcome = match row {
            Some(RunRow { error: Some(error), .. }) => Outcome::Failed(error),
            Some(RunRow { status: RunStatus::Success, .. }) => Outcome::Done,
            _ => Outcome::Cancelled,
        };
        Ok(ChildEnd { before, after, outcome })
    }
}

impl Team {
    /// Every part can be repeated, by this worker or the next.
    async fn enqueue(&self, ChildRun { child, request, .. }: &ChildRun) -> Result<RunRow, Halt> {
        let (app, lease) = (&self.writer.app, &self.writer.hold.lease);
        let gone = || Halt::from(RunError::new("StorageError", "A sub-agent's thread was deleted while it started."));
        self.writer.confirm().await?;
        with_database(|| app.store.link_child(&self.writer.files, lease, child)).await?;
        let metadata = Object::from_iter([(runs::TASK_OF.to_owned(), lease.thread.as_str().into())]);
        let new = NewThread {
            id: child.thread.clone(),
            owner: lease.owner,
            metadata,
            hidden: true,
            ttl: None,
            seed: Seed::default(),
        };
        let thread = with_database(|| async {
            match app.store.create_thread(&new).await {
                Err(StoreError::Duplicate) => app.store.thread(lease.owner, &new.id).await,
                created => created.map(Some),
            }
        });
        let thread = thread.await?.ok_or_else(gone)?;
        let request = CreateRun {
            checkpoint_id: child.from,
            stream_subgraphs: self.subgraphs.then_some(true),
            traceparent: brocket_service::trace::current(),
            ..request.clone()
        };
        let slot = free_slot(app);
        let worker = slot.as_ref().map(|_| app.worker.identity());
        let (thread_metadata, delay) = (&thread.metadata, Duration::ZERO);
        let new = NewRun { id: child.run, thread: &thread, thread_metadata, request: &request, delay, worker };
        let created = with_database(|| async {
            match app.store.create_run(&new).await {
                Err(StoreError::Duplicate) => Ok(app.store.run(new.id).await?.map(|run| (run, None))),
                created => created.map(|created| Some((created.run, created.claim))),
            }
        });
        let (row, claim) = created.await?.ok_or_else(gone)?;
        fault::point("created");
        match claim.zip(slot) {
            Some((claim, slot)) => take(app, claim.run.clone(), Some(claim), slot),
            None => app.hub.queue_changed(),
        }
        Ok(row)
    }

    /// Passes the child's progress on until it ends.
    async fn relay(&self, task: &TaskName, row: &RunRow, seen: Option<EventId>) -> Result<(), Halt> {
        let mut listener = patiently(|| Listener::new(self.writer.app.clone(), row, Vec::new(), seen)).await?;
        let unreadable = |cause| Halt::from(RunError::new("StorageError", cause));
        while let Some(events) = listener.progress().await.map_err(unreadable)? {
            for progress in events {
                if let Progress::State { state: Some(state), .. } = &progress
                    && let Some(message) = reply_of_step(state)
                {
                    let (task_id, tool_call_id) = (task.id.clone(), task.call_id.clone());
                    self.writer.announce(Progress::Custom(CustomEvent::TaskRunning { task_id, tool_call_id, message }));
                }
                if self.subgraphs && !matches!(progress, Progress::Started { .. }) {
                    let (task, thread, progress) = (task.id.clone(), row.thread.clone(), progress.into());
                    self.writer.announce(Progress::Child { task, thread, progress });
                }
            }
        }
        Ok(())
    }
}

fn reply_of_step(state: &State) -> Option<Arc<brocket_protocol::message::Message>> {
    let is_reply = state.at_checkpoint() && state.step_kind() == Some(StepKind::Model);
    state.messages().next_back().filter(|_| is_reply).cloned()
}
