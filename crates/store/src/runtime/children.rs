//! Which runs and hidden threads are the sub-agents of which thread.

use brocket_protocol::id::{RunId, ThreadId};
use brocket_protocol::task::Child;

use super::{Lease, Result, RunRow, Store};
use crate::db::{Statement, sql};

impl Store {
    /// It can be repeated.
    pub async fn link_child(&self, root: &ThreadId, parent: &Lease, child: &Child) -> Result<()> {
        let insert = sql!(
            "INSERT INTO child_runs (root_id, run_id, thread_id, parent_run_id, owner_id) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT DO NOTHING"
        );
        let insert = insert.bind(root).bind(child.run).bind(&child.thread).bind(parent.run).bind(parent.owner);
        self.0.write(insert).await.map(drop)
    }

    /// Those that no other thread shares, at any depth.
    pub async fn own_child_threads(&self, root: &ThreadId) -> Result<Vec<ThreadId>> {
        let select = sql!(
            "SELECT DISTINCT thread_id FROM child_runs AS own WHERE root_id = $1 AND NOT EXISTS (
                 SELECT 1 FROM child_runs AS other WHERE other.thread_id = own.thread_id AND other.root_id <> $1)"
        );
        self.all(select.bind(root), |row| row.get("thread_id")).await
    }

    /// Active runs whose parent has ended without stopping them: of one parent, or of any.
    pub async fn orphans(&self, parent: Option<RunId>) -> Result<Vec<RunRow>> {
        let select = sql!(
            "SELECT * FROM runs AS child WHERE status IN ('pending', 'running') AND cancel IS NULL AND EXISTS (
                 SELECT 1 FROM child_runs AS link
                 WHERE link.thread_id = child.thread_id AND link.run_id = child.run_id
                   AND link.parent_run_id = COALESCE($1, link.parent_run_id)
                   AND NOT EXISTS (SELECT 1 FROM runs AS parent
                                   WHERE parent.run_id = link.parent_run_id AND parent.status IN ('pending', 'running')))"
        );
        self.all(select.bind(parent), RunRow::read).await
    }
}

pub(super) fn share(source: &ThreadId, fork: &ThreadId) -> Statement {
    let copy = sql!(
        "INSERT INTO child_runs (root_id, run_id, thread_id, parent_run_id, owner_id)
         SELECT $2, run_id, thread_id, parent_run_id, owner_id FROM child_runs WHERE root_id = $1"
    );
    copy.bind(source).bind(fork)
}
