//! Runs as clients see them: asked for, listed, cancelled and removed.

use std::time::Duration;

use brocket_protocol::Object;
use brocket_protocol::id::{EntryId, RunId, ThreadId, UserId};
use brocket_protocol::run::{CancelAction, CreateRun, MultitaskStrategy, RunError, RunStatus};
use brocket_protocol::time::Timestamp;

use super::threads::{self, ThreadRow, busy, metadata_text};
use super::{Claim, Lease, Result, Store, Worker, webhooks};
use crate::db::{Json, Name, Row, Write, sql};

#[derive(Debug, Clone, PartialEq)]
pub struct RunRow {
    pub id: RunId,
    pub thread: ThreadId,
    pub owner: UserId,
    pub status: RunStatus,
    pub error: Option<RunError>,
    pub cancel: Option<CancelAction>,
    /// How often it has been claimed.
    pub epoch: u32,
    /// How often it has been claimed since it last finished a step.
    pub attempts: u32,
    /// The thread's head before the run.
    pub base: Option<EntryId>,
    /// The run's own last entry.
    pub head: Option<EntryId>,
    /// False once its stream events have been dropped.
    pub events_kept: bool,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl RunRow {
    pub(super) fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get("run_id")?,
            thread: row.get("thread_id")?,
            owner: row.get("owner_id")?,
            status: row.get::<Name<_>>("status")?.0,
            error: row.maybe("error")?.map(|Json(error)| error),
            cancel: row.maybe("cancel")?.map(|Name(action)| action),
            epoch: row.get("epoch")?,
            attempts: row.get("attempts")?,
            base: row.maybe("base")?,
            head: row.maybe("head")?,
            events_kept: row.get("events_kept")?,
            created_at: row.get("created_at")?,
            updated_at: row.get("updated_at")?,
        })
    }

    pub fn lease(&self) -> Lease {
        Lease { run: self.id, thread: self.thread.clone(), owner: self.owner, epoch: self.epoch }
    }

    fn with_request(row: &Row) -> Result<(Self, CreateRun)> {
        Ok((Self::read(row)?, row.get::<Json<_>>("request")?.0))
    }
}

pub struct NewRun<'a> {
    pub id: RunId,
    pub thread: &'a ThreadRow,
    /// Replaces the thread's, unless that has changed meanwhile.
    pub thread_metadata: &'a Object,
    pub request: &'a CreateRun,
    pub delay: Duration,
    /// Takes the run at once if the thread is free, which saves a commit.
    pub worker: Option<&'a Worker>,
}

pub struct Created {
    pub run: RunRow,
    pub claim: Option<Claim>,
    /// The runs that were cancelled to make way.
    pub displaced: Vec<RunId>,
}

impl Store {
    /// Fails with `Unmet(0)` if the thread is gone, and with `Unmet(1)` if it is busy and the
    /// strategy is to reject.
    pub async fn create_run(&self, new: &NewRun<'_>) -> Result<Created> {
        let (thread, now) = (new.thread, Timestamp::now());
        let count = sql!(
            "UPDATE threads SET run_count = run_count + 1, updated_at = $2,
                                metadata = CASE WHEN metadata = $3 THEN $4 ELSE metadata END
             WHERE thread_id = $1 AND owner_id = $5 RETURNING head, last_position"
        );
        let count = count.bind(&thread.id).bind(now).bind(&thread.metadata_text);
        let write = Write::new().must(count.bind(metadata_text(new.thread_metadata)).bind(thread.owner));
        let write = match new.request.multitask_strategy.unwrap_or_default() {
            MultitaskStrategy::Enqueue => write,
            MultitaskStrategy::Reject => write.must(threads::idle(&thread.id)),
            MultitaskStrategy::Interrupt => cancel(write, &thread.id, None, CancelAction::Interrupt),
            MultitaskStrategy::Rollback => cancel(write, &thread.id, None, CancelAction::Rollback),
        };
        let insert = sql!(
            "INSERT INTO runs (run_id, thread_id, owner_id, position, status, worker, epoch, attempts, free_at,
                               webhook_left, events_kept, created_at, updated_at, delegated)
             SELECT $1, thread_id, owner_id, run_count, CASE taken WHEN 1 THEN 'running' ELSE 'pending' END,
                    CASE taken WHEN 1 THEN $3 END, taken, taken," now "+ CASE taken WHEN 1 THEN $4 ELSE $5 END,
                    $6, 1, $7, $7, $9
             FROM (SELECT *, CASE WHEN $8 = 1 AND NOT" [busy] "THEN 1 ELSE 0 END AS taken
                   FROM threads WHERE thread_id = $2) AS thread
             RETURNING *"
        );
        let worker = new.worker.filter(|_| new.delay.is_zero());
        let insert = insert.bind(new.id).bind(&thread.id).bind(worker.map(|worker| &worker.name));
        let insert = insert.bind(worker.map(|worker| worker.lease)).bind(new.delay);
        let insert = insert.bind(new.request.webhook.as_ref().map_or(0, |_| webhooks::TRIES));
        let request = sql!("INSERT INTO run_requests (run_id, owner_id, request) VALUES ($1, $2, $3)");
        let write = write.must(insert.bind(now).bind(worker.is_some()).bind(new.request.delegation.is_some()));
        let written = self.0.write(write.then(request.bind(new.id).bind(thread.owner).bind(Json(new.request)))).await?;

        let (locked, inserted) = (&written[0][0], written.len() - 2);
        let run = RunRow::read(&written[inserted][0])?;
        let (head, last_position) = (locked.maybe("head")?, locked.get("last_position")?);
        let claim = (run.status == RunStatus::Running).then(|| Claim {
            run: run.clone(),
            request: new.request.clone(),
            head,
            last_position,
            remembers: brocket_protocol::recall::remembers(&thread.metadata),
        });
        let displaced = written[1..inserted].iter().flatten().filter_map(|row| row.get("run_id").ok()).collect();
        Ok(Created { run, claim, displaced })
    }

    pub async fn run(&self, id: RunId) -> Result<Option<RunRow>> {
        self.one(sql!("SELECT * FROM runs WHERE run_id = $1").bind(id), RunRow::read).await
    }

    pub async fn run_with_request(&self, owner: UserId, id: RunId) -> Result<Option<(RunRow, CreateRun)>> {
        let select = sql!(
            "SELECT runs.*, request FROM runs JOIN run_requests USING (run_id) WHERE run_id = $1 AND runs.owner_id = $2"
        );
        self.one(select.bind(id).bind(owner), RunRow::with_request).await
    }

    /// Newest first.
    pub async fn runs(
        &self,
        thread: &ThreadId,
        status: Option<RunStatus>,
        (limit, offset): (u32, u32),
    ) -> Result<Vec<(RunRow, CreateRun)>> {
        let select = sql!(
            "SELECT runs.*, request FROM runs JOIN run_requests USING (run_id)
             WHERE thread_id = $1 AND status = COALESCE($2, status) ORDER BY position DESC LIMIT $3 OFFSET $4"
        );
        self.all(select.bind(thread).bind(status.map(Name)).bind(limit).bind(offset), RunRow::with_request).await
    }

    /// Cancels one active run of the thread, or all, and returns those that were active. A pending
    /// run ends here; a running one is marked, for its worker to end.
    pub async fn cancel_runs(&self, thread: &ThreadId, run: Option<RunId>, action: CancelAction) -> Result<Vec<RunId>> {
        let written = self.0.write(cancel(Write::new().then(threads::lock(thread)), thread, run, action)).await?;
        written[1..].iter().flatten().map(|row| row.get("run_id")).collect()
    }

    /// Removes the record of a run that has ended, and says whether there was one. Its entries stay.
    pub async fn delete_run(&self, id: RunId) -> Result<bool> {
        let delete =
            sql!("DELETE FROM runs WHERE run_id = $1 AND status NOT IN ('pending', 'running') RETURNING run_id");
        Ok(!self.change(delete.bind(id), |_| Ok(())).await?.is_empty())
    }
}

/// Pending runs go first, so one that is claimed between the two statements is caught by the second.
fn cancel(write: Write, thread: &ThreadId, run: Option<RunId>, action: CancelAction) -> Write {
    macro_rules! chosen {
        () => {
            "WHERE thread_id = $1 AND run_id = COALESCE($2, run_id)"
        };
    }
    let pending = match action {
        CancelAction::Rollback => {
            sql!("DELETE FROM runs" [chosen] "AND status = 'pending' RETURNING run_id").bind(thread).bind(run)
        }
        CancelAction::Interrupt => {
            let update = sql!(
                "UPDATE runs SET status = 'interrupted', updated_at = $3,
                                 webhook_at = CASE WHEN webhook_left > 0 THEN 0 END"
                [chosen] "AND status = 'pending' RETURNING run_id"
            );
            update.bind(thread).bind(run).bind(Timestamp::now())
        }
    };
    let running = sql!(
        "UPDATE runs SET cancel = CASE cancel WHEN 'rollback' THEN cancel ELSE $3 END"
        [chosen] "AND status = 'running' RETURNING run_id"
    );
    write.then(pending).then(running.bind(thread).bind(run).bind(Name(action)))
}
