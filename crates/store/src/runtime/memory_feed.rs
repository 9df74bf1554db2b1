//! The threads of which the gateway's memory is out of date.
//!
//! A row is written in the commit that makes it so. There is one a thread, and one replica sends it at a
//! time, so a thread's turns and its deletion arrive in order.

use std::time::Duration;

use brocket_protocol::id::{RunId, ThreadId, UserId};

use super::{Result, Store};
use crate::db::{Row, Statement, Write, sql};

macro_rules! insert {
    () => {
        "INSERT INTO memory_feed (owner_id, thread_id, after_position, through_position, learn_after, forgets,
                                  forgotten, due_at)"
    };
}

macro_rules! or_start_over {
    () => {
        "ON CONFLICT (owner_id, thread_id) DO UPDATE SET forgets = memory_feed.forgets + 1, learn_after = 0,
             after_position = excluded.after_position, through_position = excluded.through_position"
    };
}

/// What memory has yet to hear of a thread.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Backlog {
    pub owner: UserId,
    pub thread: ThreadId,
    /// The positions of the entries.
    pub after: u32,
    pub through: u32,
    /// No facts are drawn from the entries up to here.
    pub learn_after: u32,
    pub forget: bool,
    forgets: i64,
    /// The end of the lease, which also tells this claim from the next.
    due_at: i64,
}

impl Backlog {
    fn read(row: &Row) -> Result<Self> {
        let forgets: i64 = row.get("forgets")?;
        Ok(Self {
            owner: row.get("owner_id")?,
            thread: row.get("thread_id")?,
            after: row.get("after_position")?,
            through: row.get("through_position")?,
            learn_after: row.get("learn_after")?,
            forget: forgets > row.get::<i64>("forgotten")?,
            forgets,
            due_at: row.get("due_at")?,
        })
    }
}

impl Store {
    /// A cheap look, which saves an idle replica from writing.
    pub async fn has_due_backlogs(&self) -> Result<bool> {
        Ok(!self.0.rows(sql!("SELECT 1 FROM memory_feed WHERE due_at <=" now "LIMIT 1")).await?.is_empty())
    }

    /// Of one thread, or of all the user's.
    pub async fn count_backlogs(&self, owner: UserId, thread: Option<&ThreadId>) -> Result<u32> {
        let count = sql!(
            "SELECT COUNT(*) AS found FROM memory_feed WHERE owner_id = $1 AND thread_id = COALESCE($2, thread_id)"
        );
        Ok(self.one(count.bind(owner).bind(thread), |row| row.get("found")).await?.unwrap_or_default())
    }

    /// Takes one thread's, or any. What is not settled is due again after `lease`.
    pub async fn claim_backlogs(&self, thread: Option<&ThreadId>, lease: Duration, limit: u32) -> Result<Vec<Backlog>> {
        let claim = sql!(
            "WITH due AS MATERIALIZED (
                 SELECT owner_id, thread_id FROM memory_feed
                 WHERE thread_id = COALESCE($1, thread_id) AND due_at <=" now "ORDER BY due_at LIMIT $3" skip_locked ")
             UPDATE memory_feed SET due_at =" now "+ $2
             WHERE (owner_id, thread_id) IN (SELECT owner_id, thread_id FROM due) RETURNING *"
        );
        self.change(claim.bind(thread).bind(lease).bind(limit), Backlog::read).await
    }

    /// Records that each was sent as far as a position, and says for each whether its claim still held.
    pub async fn settle_backlogs(&self, sent: &[(&Backlog, u32)]) -> Result<Vec<bool>> {
        let mut write = Write::new();
        for (backlog, reached) in sent {
            let advance = sql!(
                "UPDATE memory_feed SET after_position = CASE WHEN forgets = $3 THEN $4 ELSE after_position END,
                                        forgotten = $3, due_at = CASE WHEN learn_after > $4 THEN 1 ELSE 0 END
                 WHERE owner_id = $1 AND thread_id = $2 AND due_at = $5 RETURNING thread_id"
            );
            let advance = advance.bind(backlog.owner).bind(&backlog.thread).bind(backlog.forgets);
            let remove = sql!(
                "DELETE FROM memory_feed
                 WHERE owner_id = $1 AND thread_id = $2 AND forgets = forgotten AND after_position >= through_position"
            );
            write = write.then(advance.bind(*reached).bind(backlog.due_at));
            write = write.then(remove.bind(backlog.owner).bind(&backlog.thread));
        }
        Ok(self.0.write(write).await?.iter().step_by(2).map(|rows| !rows.is_empty()).collect())
    }

    /// For a thread that may be gone.
    pub async fn forget_again(&self, owner: UserId, thread: &ThreadId) -> Result<()> {
        let forget = sql!([insert] "VALUES ($1, $2, 0, 0, 0, 1, 0, 0)" [or_start_over]);
        self.0.write(forget.bind(owner).bind(thread)).await.map(drop)
    }

    /// Drops the user's turns that have not been sent, and has those that are on their way forgotten.
    pub async fn discard_backlogs(&self, owner: UserId) -> Result<()> {
        let discard =
            sql!("UPDATE memory_feed SET after_position = through_position, forgets = forgets + 1 WHERE owner_id = $1");
        self.0.write(discard.bind(owner)).await.map(drop)
    }
}

/// The entries at the end of a thread that memory has not heard of.
pub(super) enum Fresh {
    After(u32),
    Of(RunId),
}

/// Follows the statement that moves the thread's last position.
pub(super) fn mark(thread: &ThreadId, fresh: Fresh) -> Statement {
    let (after, run) = match fresh {
        Fresh::After(position) => (Some(position), None),
        Fresh::Of(run) => (None, Some(run)),
    };
    let mark = sql!(
        [insert] "SELECT owner_id, thread_id,
                         COALESCE($2, (SELECT position FROM entries WHERE thread_id = $1 AND COALESCE(run_id, '') <> $3
                                       ORDER BY position DESC LIMIT 1), 0),
                         last_position, 0, 0, 0, 0
        FROM threads WHERE thread_id = $1 AND hidden = 0
        ON CONFLICT (owner_id, thread_id) DO UPDATE SET through_position = excluded.through_position"
    );
    mark.bind(thread).bind(after).bind(run)
}

/// Memory is to drop all that the thread holds so far. If it is being deleted, a new one may take its id.
pub(super) fn forget(thread: &ThreadId, deleted: bool) -> Statement {
    let forget = sql!(
        [insert] "SELECT owner_id, thread_id, CASE $2 WHEN 1 THEN 0 ELSE last_position END,
                         CASE $2 WHEN 1 THEN 0 ELSE last_position END, 0, 1, 0, 0
        FROM threads WHERE thread_id = $1 AND hidden = 0" [or_start_over]
    );
    forget.bind(thread).bind(deleted)
}
