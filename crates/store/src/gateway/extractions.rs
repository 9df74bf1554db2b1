//! The queue of messages that wait to be read for facts.

use std::time::Duration;

use brocket_protocol::id::{ThreadId, UserId};
use brocket_protocol::memory::facts::Said;

use super::GatewayStore;
use crate::StoreError;
use crate::db::{Json, Statement, Write, sql};

/// Messages of one thread that a worker has claimed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Extraction {
    pub owner: UserId,
    /// The oldest first, each with the count of its claims. A later claim raises that, which shuts this worker out.
    pub messages: Vec<(Said, u32)>,
}

impl Extraction {
    /// The statement once for each message. It may use `$5` and up, which the caller binds.
    fn for_each(&self, statement: Statement) -> impl Iterator<Item = Statement> {
        let statement =
            statement.push("WHERE owner_id = $1 AND thread_id = $2 AND message_id = $3 AND tries = $4 RETURNING 1");
        self.messages.iter().map(move |(said, tries)| {
            statement.clone().bind(self.owner).bind(&said.thread_id).bind(&said.message_id).bind(tries)
        })
    }

    pub(super) fn removals(&self) -> impl Iterator<Item = Statement> {
        self.for_each(sql!("DELETE FROM extractions"))
    }
}

impl GatewayStore {
    /// A message that is waiting already stays as it is.
    pub async fn enqueue_extractions(&self, owner: UserId, said: &[Said], delay: Duration) -> Result<(), StoreError> {
        let insert = |said: &Said| {
            sql!("INSERT INTO extractions (owner_id, thread_id, message_id, said, said_at, due_at)"
                "VALUES ($1, $2, $3, $4, $5," now "+ $6) ON CONFLICT DO NOTHING")
            .bind(owner)
            .bind(&said.thread_id)
            .bind(&said.message_id)
            .bind(Json(said))
            .bind(said.at)
            .bind(delay)
        };
        self.db.write(said.iter().map(insert).fold(Write::new(), Write::then)).await.map(drop)
    }

    /// How long it is until a message is due, if any waits.
    pub async fn next_extraction(&self) -> Result<Option<Duration>, StoreError> {
        let rows = self.db.rows(sql!("SELECT MIN(due_at) -" now "AS micros FROM extractions")).await?;
        let micros = rows.first().map(|row| row.maybe::<i64>("micros")).transpose()?.flatten();
        Ok(micros.map(|micros| Duration::from_micros(micros.try_into().unwrap_or_default())))
    }

    /// Leases the message that has been due longest, with the others of its thread that are due or yet untried.
    pub async fn claim_extraction(&self, lease: Duration, most: u32) -> Result<Option<Extraction>, StoreError> {
        let claim = sql!(
            "WITH oldest AS MATERIALIZED (SELECT owner_id, thread_id FROM extractions WHERE due_at <=" now
                "ORDER BY due_at LIMIT 1" skip_locked "),"
            "taken AS MATERIALIZED (SELECT owner_id, thread_id, message_id FROM extractions"
                "WHERE (owner_id, thread_id) IN (SELECT owner_id, thread_id FROM oldest)"
                "AND (tries = 0 OR due_at <=" now ") ORDER BY said_at LIMIT $2" skip_locked ")"
            "UPDATE extractions SET tries = tries + 1, due_at =" now "+ $1"
            "WHERE (owner_id, thread_id, message_id) IN (SELECT owner_id, thread_id, message_id FROM taken)"
            "RETURNING owner_id, said, tries"
        );
        let rows = self.db.write(claim.bind(lease).bind(most)).await?.pop().unwrap_or_default();
        let Some(first) = rows.first() else { return Ok(None) };
        let mut messages = Vec::new();
        for row in &rows {
            messages.push((row.get::<Json<Said>>("said")?.0, row.get("tries")?));
        }
        messages.sort_by_key(|(said, _)| said.at);
        Ok(Some(Extraction { owner: first.get("owner_id")?, messages }))
    }

    /// Renews a lease or, with the reason for a failure, sets the time of the next try.
    pub async fn postpone_extraction(
        &self,
        job: &Extraction,
        delay: Duration,
        problem: Option<&str>,
    ) -> Result<(), StoreError> {
        let updates = job.for_each(sql!("UPDATE extractions SET problem = COALESCE($6, problem), due_at =" now "+ $5"));
        let updates = updates.map(|update| update.bind(delay).bind(problem));
        self.db.write(updates.fold(Write::new(), Write::then)).await.map(drop)
    }

    pub async fn drop_extraction(&self, job: &Extraction) -> Result<(), StoreError> {
        self.db.write(job.removals().fold(Write::new(), Write::then)).await.map(drop)
    }

    /// All of a user's, or those of one thread.
    pub async fn forget_extractions(&self, owner: UserId, thread: Option<&ThreadId>) -> Result<(), StoreError> {
        let all = sql!("DELETE FROM extractions WHERE owner_id = $1").bind(owner);
        let delete = match thread {
            Some(thread) => all.push("AND thread_id = $2").bind(thread),
            None => all,
        };
        self.db.write(delete).await.map(drop)
    }

    /// Those said to a custom agent, also if they are claimed: their worker then finds its job gone.
    pub async fn forget_extractions_of_agent(&self, owner: UserId, agent: &str) -> Result<(), StoreError> {
        let waiting = sql!("SELECT said FROM extractions WHERE owner_id = $1 ORDER BY said_at").bind(owner);
        let mut deletes = Vec::new();
        for row in &self.db.rows(waiting).await? {
            let said = row.get::<Json<Said>>("said")?.0;
            if said.agent.as_deref() == Some(agent) {
                let delete = sql!("DELETE FROM extractions WHERE owner_id = $1 AND thread_id = $2 AND message_id = $3");
                deletes.push(delete.bind(owner).bind(&said.thread_id).bind(&said.message_id));
            }
        }
        if deletes.is_empty() {
            return Ok(());
        }
        self.db.write(deletes.into_iter().fold(Write::new(), Write::then)).await.map(drop)
    }

    /// How many of a user's messages wait, and why one of them could not be read.
    pub async fn waiting_extractions(&self, owner: UserId) -> Result<(u32, Option<String>), StoreError> {
        let count = sql!("SELECT COUNT(*) AS waiting, MAX(problem) AS problem FROM extractions WHERE owner_id = $1");
        match self.db.rows(count.bind(owner)).await?.first() {
            Some(row) => Ok((row.get("waiting")?, row.maybe("problem")?)),
            None => Ok((0, None)),
        }
    }
}
