//! A user's runs across their threads, without those of sub-agents.

use brocket_protocol::id::UserId;

use super::{Result, RunRow, Store};
use crate::db::{Row, sql};

macro_rules! select_runs {
    () => {
        "SELECT runs.*, threads.title, threads.status AS thread_status,
                (SELECT COUNT(*) FROM cron_firings WHERE cron_firings.run_id = runs.run_id) AS scheduled,
                (SELECT COUNT(*) FROM child_runs AS link JOIN runs AS child ON child.run_id = link.run_id
                 WHERE link.root_id = runs.thread_id AND runs.status = 'running'
                   AND child.status IN ('pending', 'running')) AS subagents
         FROM threads JOIN runs ON runs.thread_id = threads.thread_id
         WHERE threads.owner_id = $1
           AND NOT EXISTS (SELECT 1 FROM child_runs WHERE child_runs.thread_id = threads.thread_id)"
    };
}

macro_rules! is_latest {
    () => {
        "runs.position = (SELECT MAX(position) FROM runs AS other WHERE other.thread_id = threads.thread_id)"
    };
}

#[derive(Debug, Clone, PartialEq)]
pub struct ListedRun {
    pub run: RunRow,
    /// Of its thread.
    pub title: Option<String>,
    pub thread_is_interrupted: bool,
    pub scheduled: bool,
    /// The active sub-agents of its thread.
    pub subagents: u32,
}

fn read(row: &Row) -> Result<ListedRun> {
    Ok(ListedRun {
        run: RunRow::read(row)?,
        title: row.maybe("title")?,
        thread_is_interrupted: row.get::<String>("thread_status")? == "interrupted",
        scheduled: row.get("scheduled")?,
        subagents: row.get("subagents")?,
    })
}

impl Store {
    /// Running ones first, then the oldest.
    pub async fn active_runs(&self, owner: UserId, limit: u32) -> Result<Vec<ListedRun>> {
        let select = sql!(
            [select_runs] "AND threads.thread_id IN (SELECT thread_id FROM runs WHERE status IN ('pending', 'running'))
            AND runs.status IN ('pending', 'running') ORDER BY runs.status DESC, runs.created_at LIMIT $2"
        );
        self.all(select.bind(owner).bind(limit), read).await
    }

    /// The runs that left their threads paused, newest first. A pause ends its run well; a cancel does not.
    pub async fn paused_runs(&self, owner: UserId, limit: u32) -> Result<Vec<ListedRun>> {
        let select = sql!(
            [select_runs] "AND threads.status = 'interrupted' AND runs.status = 'success' AND" [is_latest]
            "ORDER BY runs.updated_at DESC LIMIT $2"
        );
        self.all(select.bind(owner).bind(limit), read).await
    }

    /// The last run of each of the threads that changed last, if it has ended.
    pub async fn ended_runs(&self, owner: UserId, limit: u32) -> Result<Vec<ListedRun>> {
        let select = sql!(
            [select_runs] "AND runs.status NOT IN ('pending', 'running') AND" [is_latest]
            "ORDER BY threads.updated_at DESC LIMIT $2"
        );
        self.all(select.bind(owner).bind(limit), read).await
    }
}
