//! Messages that steer a run, from when they are sent until its worker has put them in the journal.

use brocket_protocol::id::{RunId, ThreadId};
use brocket_protocol::journal::Update;

use super::{Result, Store};
use crate::StoreError;
use crate::db::{Json, Statement, Write, sql};

impl Store {
    /// Returns false, and keeps nothing, unless the run is running and not being cancelled.
    pub async fn steer(&self, thread: &ThreadId, run: RunId, update: &Update) -> Result<bool> {
        // The thread's counter never repeats a position, as the inbox's own highest would once it is read.
        let count = sql!("UPDATE threads SET run_count = run_count + 1 WHERE thread_id = $1 RETURNING thread_id");
        let insert = sql!(
            "INSERT INTO inbox (thread_id, position, owner_id, content)
             SELECT thread_id, run_count, threads.owner_id, $3 FROM threads JOIN runs USING (thread_id)
             WHERE thread_id = $1 AND run_id = $2 AND runs.status = 'running' AND cancel IS NULL RETURNING position"
        );
        let write = Write::new().must(count.bind(thread)).must(insert.bind(thread).bind(run).bind(Json(update)));
        match self.0.write(write).await {
            Err(StoreError::Unmet(_)) => Ok(false),
            other => other.map(|_| true),
        }
    }

    /// What waits after a position, oldest first.
    pub async fn inbox(&self, thread: &ThreadId, after: i64) -> Result<Vec<(i64, Update)>> {
        let select =
            sql!("SELECT position, content FROM inbox WHERE thread_id = $1 AND position > $2 ORDER BY position");
        let select = select.bind(thread).bind(after);
        self.all(select, |row| Ok((row.get("position")?, row.get::<Json<_>>("content")?.0))).await
    }
}

pub(super) fn none_after(thread: &ThreadId, position: i64) -> Statement {
    let select = sql!("SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM inbox WHERE thread_id = $1 AND position > $2)");
    select.bind(thread).bind(position)
}

pub(super) fn remove_through(thread: &ThreadId, position: i64) -> Statement {
    sql!("DELETE FROM inbox WHERE thread_id = $1 AND position <= $2").bind(thread).bind(position)
}
