//! Runs as workers see them: claimed under a lease, written to under an epoch, and ended.
//!
//! Leases are measured by the database's clock, so the clocks of the replicas do not matter.

use std::time::Duration;

use brocket_protocol::id::{EntryId, RunId, ThreadId, UserId};
use brocket_protocol::journal::{Entry, Event};
use brocket_protocol::recall::remembers;
use brocket_protocol::run::{CancelAction, CreateRun, RunError, RunStatus};
use brocket_protocol::thread::ThreadStatus;
use brocket_protocol::time::Timestamp;

use super::memory_feed::{self, Fresh};
use super::{Batch, Result, RunRow, Seed, Store, entries, events, inbox, ledger, limits, threads};
use crate::StoreError;
use crate::db::{Json, Name, Write, sql};

#[derive(Debug, Clone)]
pub struct Worker {
    /// New for each process.
    pub name: String,
    pub lease: Duration,
}

/// The right to write for a run. It lapses when the run is claimed again.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lease {
    pub run: RunId,
    pub thread: ThreadId,
    pub owner: UserId,
    pub epoch: u32,
}

/// What a worker needs in order to start a run or carry it on.
#[derive(Debug, Clone, PartialEq)]
pub struct Claim {
    pub run: RunRow,
    pub request: CreateRun,
    /// Of the thread.
    pub head: Option<EntryId>,
    pub last_position: u32,
    /// The thread has not opted out of memory.
    pub remembers: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Held {
    pub run: RunId,
    pub epoch: u32,
    pub cancel: Option<CancelAction>,
}

#[derive(Debug, Clone, Default)]
pub struct Append<'a> {
    pub entries: &'a [Entry],
    /// Hashes, with the texts that they name.
    pub texts: &'a [(&'a str, &'a [u8])],
    /// The thread's head before the run. Only the run's first entries set it.
    pub base: Option<EntryId>,
    pub title: Option<&'a str>,
    pub events: Option<&'a Batch>,
    /// The entries hold the inbox's messages up to this position.
    pub inbox_read: Option<i64>,
    pub ending: Option<&'a Ending>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Ending {
    pub run: RunStatus,
    pub thread: ThreadStatus,
    pub error: Option<RunError>,
    /// Refuse to end while the inbox holds messages.
    pub drained: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Appended {
    Done {
        cancel: Option<CancelAction>,
        inbox_waiting: bool,
    },
    /// Nothing was written: the run cannot end before it has read its inbox.
    InboxWaiting,
    /// Nothing was written: the lease has lapsed, or the run is to be rolled back instead of ended.
    Refused,
}

impl Store {
    /// A cheap look, which saves an idle worker from writing.
    pub async fn has_due_runs(&self) -> Result<bool> {
        let select = sql!("SELECT 1 FROM runs WHERE status IN ('pending', 'running') AND free_at <=" now "LIMIT 1");
        Ok(!self.0.rows(select).await?.is_empty())
    }

    /// The runs that wait for a worker, or for their turn in a thread.
    pub async fn count_due_runs(&self) -> Result<u32> {
        let select = sql!("SELECT COUNT(*) AS due FROM runs WHERE status IN ('pending', 'running') AND free_at <=" now);
        Ok(self.one(select, |row| row.get("due")).await?.unwrap_or_default())
    }

    /// The user's runs that have not started.
    pub async fn count_waiting_runs(&self, owner: UserId) -> Result<u32> {
        let select = sql!("SELECT COUNT(*) AS waiting FROM runs WHERE status = 'pending' AND owner_id = $1");
        Ok(self.one(select.bind(owner), |row| row.get("waiting")).await?.unwrap_or_default())
    }

    /// Takes runs that are due, and those whose lease has run out: recovery is the ordinary claim.
    /// A worker never takes its own, however late its renewal is.
    ///
    /// A place goes to the user with the fewest runs at work, and among equals to the one served longest ago.
    pub async fn claim(&self, worker: &Worker, limit: u32) -> Result<Vec<RunRow>> {
        let claim = sql!(
            "WITH ready AS (
                 SELECT run_id, owner_id, status, epoch, delegated,
                        ROW_NUMBER() OVER (PARTITION BY owner_id, status ORDER BY delegated DESC, free_at) AS turn,
                        ROW_NUMBER() OVER (PARTITION BY owner_id, status, delegated ORDER BY free_at) AS lead_turn
                 FROM runs AS run
                 WHERE COALESCE(worker, '') <> $1
                   AND status IN ('pending', 'running') AND free_at <=" now "AND (status = 'running' OR NOT EXISTS (
                     SELECT 1 FROM runs AS other
                     WHERE other.thread_id = run.thread_id AND other.status IN ('pending', 'running')
                       AND (other.status = 'running' OR (other.position < run.position AND other.free_at <=" now "))))
             ), busy AS MATERIALIZED (
                 SELECT owner_id, COUNT(*) AS at_work, COUNT(*) FILTER (WHERE delegated = 0) AS leads
                 FROM runs WHERE status = 'running' GROUP BY owner_id
             ), allowed AS MATERIALIZED (
                 SELECT run_id, status, epoch, COALESCE(at_work, 0) + turn AS load, COALESCE(served_at, 0) AS served_at
                 FROM ready LEFT JOIN busy ON busy.owner_id = ready.owner_id
                            LEFT JOIN user_clocks ON user_clocks.owner_id = ready.owner_id
                            LEFT JOIN user_limits AS own ON own.owner_id = ready.owner_id
                            LEFT JOIN user_limits AS usual ON usual.owner_id = $5 AND own.owner_id IS NULL
                 WHERE status = 'running' OR delegated = 1
                    OR COALESCE(COALESCE(leads, 0) + lead_turn <= COALESCE(own.concurrent_runs, usual.concurrent_runs), TRUE)
             ), due AS MATERIALIZED (
                 SELECT run.run_id FROM allowed CROSS JOIN runs AS run
                 WHERE run.run_id = allowed.run_id AND run.status = allowed.status AND run.epoch = allowed.epoch
                   AND run.status IN ('pending', 'running') AND run.free_at <=" now "
                 ORDER BY allowed.status DESC, load, served_at, run.free_at LIMIT $3" skip_locked ")
             UPDATE runs SET status = 'running', worker = $1, epoch = epoch + 1, attempts = attempts + 1,
                             free_at =" now "+ $2, updated_at = $4
             WHERE run_id IN (SELECT run_id FROM due) RETURNING *"
        );
        let claim = claim.bind(&worker.name).bind(worker.lease).bind(limit).bind(Timestamp::now());
        let written = self.0.write(Write::new().then(limits::lock()).then(claim.bind(limits::EVERYBODY))).await?;
        written[1].iter().map(RunRow::read).collect()
    }

    /// Completes a claimed run with its request and its thread's head. `None` if it has been deleted.
    pub async fn open_claim(&self, run: &RunRow) -> Result<Option<Claim>> {
        let select = sql!(
            "SELECT request, head, last_position, metadata FROM run_requests, threads WHERE run_id = $1 AND thread_id = $2"
        );
        self.one(select.bind(run.id).bind(&run.thread), |row| {
            let (request, head) = (row.get::<Json<_>>("request")?.0, row.maybe("head")?);
            let remembers = serde_json::from_str(&row.get::<String>("metadata")?).is_ok_and(|it| remembers(&it));
            Ok(Claim { run: run.clone(), request, head, last_position: row.get("last_position")?, remembers })
        })
        .await
    }

    /// Extends every lease of the worker, and returns the runs that are still its own.
    pub async fn renew(&self, worker: &Worker) -> Result<Vec<Held>> {
        // A locked row is left for the next time, so that one stopped process cannot cost every lease.
        let renew = sql!(
            "UPDATE runs SET free_at =" now "+ $2
             WHERE run_id IN (SELECT run_id FROM runs WHERE status = 'running' AND worker = $1" skip_locked ")"
        );
        let urgent = Self(self.0.urgent());
        urgent.0.write(renew.bind(&worker.name).bind(worker.lease)).await?;
        let select = sql!("SELECT run_id, epoch, cancel FROM runs WHERE status = 'running' AND worker = $1");
        urgent
            .all(select.bind(&worker.name), |row| {
                let cancel = row.maybe("cancel")?.map(|Name(action)| action);
                Ok(Held { run: row.get("run_id")?, epoch: row.get("epoch")?, cancel })
            })
            .await
    }

    /// Lets one of the worker's runs, or all, be claimed at once. Handing all over counts as no attempt.
    pub async fn release(&self, worker: &Worker, run: Option<RunId>) -> Result<()> {
        let release = sql!(
            "UPDATE runs SET worker = NULL, free_at = 0, attempts = CASE WHEN $2 IS NULL THEN 0 ELSE attempts END
             WHERE status = 'running' AND worker = $1 AND run_id = COALESCE($2, run_id)"
        );
        self.0.write(release.bind(&worker.name).bind(run)).await.map(drop)
    }

    /// Commits a step of a run, and renews its lease. It can be repeated.
    pub async fn append(&self, worker: &Worker, lease: &Lease, append: &Append<'_>) -> Result<Appended> {
        let (last, now, ending) = (append.entries.last().map(|entry| entry.id), Timestamp::now(), append.ending);
        let (status, error) = (ending.map(|end| Name(end.thread)), ending.and_then(|end| end.error.as_ref()));
        let thread = sql!(
            "UPDATE threads SET head = COALESCE($2, head), last_position = COALESCE($3, last_position),
                                title = CASE WHEN $2 IS NULL OR renamed = 1 THEN title ELSE $4 END, updated_at = $5,
                                state_updated_at = CASE WHEN $2 IS NULL THEN state_updated_at ELSE $5 END,
                                status = COALESCE($6, status), error = $7
             WHERE thread_id = $1 RETURNING thread_id"
        );
        let thread = thread.bind(&lease.thread).bind(last).bind(last.map(EntryId::position)).bind(append.title);
        let run = sql!(
            "UPDATE runs SET base = CASE WHEN head IS NULL THEN $4 ELSE base END, head = COALESCE($5, head),
                             attempts = CASE $6 WHEN 1 THEN 0 ELSE attempts END, free_at =" now "+ $7,
                             status = COALESCE($8, status), error = $9, updated_at = $10,
                             webhook_at = CASE WHEN $8 IS NOT NULL AND webhook_left > 0 THEN 0 END
             WHERE run_id = $1 AND epoch = $2 AND worker = $3 AND status = 'running'
               AND ($8 IS NULL OR COALESCE(cancel, '') <> 'rollback')
             RETURNING cancel, (SELECT MAX(position) FROM inbox WHERE inbox.thread_id = runs.thread_id) AS inbox_end"
        );
        let run = run.bind(lease.run).bind(lease.epoch).bind(&worker.name).bind(append.base).bind(last);
        let is_headway = |entry: &Entry| entry.checkpoint || matches!(entry.event, Event::TaskStopped(_));
        let run = run.bind(append.entries.iter().any(is_headway)).bind(worker.lease);
        let run = run.bind(ending.map(|end| Name(end.run))).bind(error.map(Json)).bind(now);

        let mut write = Write::new().must(thread.bind(now).bind(status).bind(error.map(Json))).must(run);
        if ending.is_some_and(|ending| ending.drained) {
            write = write.must(inbox::none_after(&lease.thread, append.inbox_read.unwrap_or_default()));
        }
        if let Some(position) = append.inbox_read {
            write = write.then(inbox::remove_through(&lease.thread, position));
        }
        for (hash, content) in append.texts {
            write = write.then(entries::keep_text(lease.owner, hash, content));
        }
        if ending.is_some() {
            write = write.then(memory_feed::mark(&lease.thread, Fresh::Of(lease.run)));
        }
        write = ledger::record(write, lease, append.entries);
        if let Some(batch) = append.events {
            write = write.then(events::insert(lease, batch));
        }
        match self.0.write(entries::insert(write, lease.owner, &lease.thread, append.entries)).await {
            Ok(written) => Ok(Appended::Done {
                cancel: written[1][0].maybe("cancel")?.map(|Name(action)| action),
                inbox_waiting: written[1][0].maybe::<i64>("inbox_end")? > append.inbox_read,
            }),
            Err(StoreError::Unmet(0 | 1)) => Ok(Appended::Refused),
            Err(StoreError::Unmet(_)) => Ok(Appended::InboxWaiting),
            Err(error) => Err(error),
        }
    }

    /// Removes a run and its entries. The thread goes back to `base`, and gets the entries of `then`.
    /// Does nothing if the lease has lapsed.
    pub async fn roll_back(&self, lease: &Lease, base: Option<EntryId>, then: &Seed) -> Result<()> {
        let run = sql!("DELETE FROM runs WHERE run_id = $1 AND epoch = $2 AND status = 'running' RETURNING run_id");
        let remove = sql!("DELETE FROM entries WHERE thread_id = $1 AND position > $2 AND run_id = $3");
        let thread = sql!(
            "UPDATE threads SET head = $2, last_position = COALESCE($3, last_position), status = $5,
                                title = CASE WHEN renamed = 1 THEN title ELSE $4 END,
                                error = NULL, updated_at = $6, state_updated_at = $6
             WHERE thread_id = $1"
        );
        let added = then.entries.last().map(|entry| entry.id);
        let thread = thread.bind(&lease.thread).bind(added.or(base)).bind(added.map(EntryId::position));
        let write = Write::new()
            .must(threads::lock(&lease.thread))
            .must(run.bind(lease.run).bind(lease.epoch))
            .then(remove.bind(&lease.thread).bind(base.map_or(0, EntryId::position)).bind(lease.run))
            .then(inbox::remove_through(&lease.thread, i64::MAX))
            .then(thread.bind(&then.title).bind(threads::resting(then.paused)).bind(Timestamp::now()));
        match self.0.write(entries::insert(write, lease.owner, &lease.thread, &then.entries)).await {
            Ok(_) | Err(StoreError::Unmet(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }
}
