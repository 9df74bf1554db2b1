//! Putting and forgetting passages.

use std::time::Duration;

use brocket_protocol::id::{PassageId, UserId};
use brocket_protocol::memory::passage::{MemorySource, SourceKind};
use brocket_protocol::time::Timestamp;
use uuid::Uuid;

use crate::StoreError;
use crate::db::{Name, Statement, Write, sql};
use crate::gateway::GatewayStore;

const ROWS_A_PURGE: u32 = 1000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewPassage {
    pub source: MemorySource,
    /// Names it within its source: a message's id, the number of a document's part, or nothing.
    pub item: String,
    /// A custom agent's name.
    pub scope: Option<String>,
    pub speaker: Option<String>,
    pub text: String,
    /// `None` keeps the time of a passage that exists, and is now for a new one.
    pub at: Option<Timestamp>,
    /// A pinned passage is recalled whatever the question.
    pub pinned: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PassageChange {
    /// Adds it, or replaces the one of the same source and item. It writes nothing if they are alike.
    Put(NewPassage),
    Forget(PassageId),
    ForgetSource(SourceKind, String),
    ForgetKind(SourceKind),
    /// All of a custom agent's.
    ForgetScope(String),
}

/// The same source and item always have the same id, which makes a repeated write harmless.
pub fn passage_id(owner: UserId, kind: SourceKind, source: &str, item: &str) -> PassageId {
    let hash = blake3::hash(serde_json::json!([owner, kind, source, item]).to_string().as_bytes());
    PassageId(Uuid::new_v8(std::array::from_fn(|at| hash.as_bytes()[at])))
}

/// Adds the changes to a write: one step for the owner's clock, then one for each change. On Postgres, the
/// clock's row is locked until the commit.
pub(in crate::gateway) fn with_passages(write: Write, owner: UserId, changes: &[PassageChange]) -> Write {
    changes.iter().zip(0u32..).fold(write.then(tick(owner)), |write, (change, nth)| {
        write.then(match change {
            PassageChange::Put(passage) => put(owner, passage, nth),
            PassageChange::Forget(id) => forget(owner).push("AND passage_id = $2 RETURNING 1").bind(id),
            PassageChange::ForgetSource(kind, id) => {
                forget(owner).push("AND source_kind = $2 AND source_id = $3 RETURNING 1").bind(Name(kind)).bind(id)
            }
            PassageChange::ForgetScope(agent) => forget(owner).push("AND scope = $2").bind(agent),
            PassageChange::ForgetKind(kind) => forget(owner).push("AND source_kind = $2").bind(Name(kind)),
        })
    })
}

pub(super) fn tick(owner: UserId) -> Statement {
    sql!("INSERT INTO passage_clocks (owner_id, version) VALUES ($1, 1)"
        "ON CONFLICT (owner_id) DO UPDATE SET version = passage_clocks.version + 1")
    .bind(owner)
}

/// True in an upsert when the vector that is stored still stands for the passage.
macro_rules! same_meaning {
    () => {
        "(passages.deleted = 0 AND passages.text = excluded.text \
         AND passages.speaker IS NOT DISTINCT FROM excluded.speaker)"
    };
}

fn put(owner: UserId, passage: &NewPassage, nth: u32) -> Statement {
    let NewPassage { source, item, scope, speaker, text, at, pinned } = passage;
    sql!("INSERT INTO passages (owner_id, passage_id, scope, source_kind, source_id, item, title, page, thread_id,"
        "run_id, speaker, text, at, pinned, arrival, version)"
        "SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, COALESCE($13," now "), $14,"
        "version * 1048576 + $15, version FROM passage_clocks WHERE owner_id = $1"
        "ON CONFLICT (passage_id) DO UPDATE SET scope = $3, source_id = $5, item = $6, title = $7, page = $8,"
        "thread_id = $9, run_id = $10, speaker = $11, text = $12, pinned = $14,"
        "version = excluded.version, deleted = 0,"
        "at = CASE WHEN passages.deleted = 0 THEN COALESCE($13, passages.at) ELSE excluded.at END,"
        "arrival = CASE WHEN passages.deleted = 0 THEN passages.arrival ELSE excluded.arrival END,"
        "accessed_at = CASE WHEN passages.deleted = 0 THEN passages.accessed_at END,"
        "vector = CASE WHEN" [same_meaning] "THEN passages.vector END,"
        "space = CASE WHEN" [same_meaning] "THEN passages.space ELSE '' END,"
        "mirrored = CASE WHEN" [same_meaning] "THEN passages.mirrored ELSE 0 END"
        "WHERE NOT (" [same_meaning] "AND passages.at = COALESCE($13, passages.at) AND passages.pinned = $14"
        "AND passages.scope IS NOT DISTINCT FROM $3 AND passages.title IS NOT DISTINCT FROM $7"
        "AND passages.page IS NOT DISTINCT FROM $8 AND passages.thread_id IS NOT DISTINCT FROM $9"
        "AND passages.run_id IS NOT DISTINCT FROM $10) RETURNING 1")
    .bind(owner)
    .bind(passage_id(owner, source.kind, &source.id, item))
    .bind(scope)
    .bind(Name(source.kind))
    .bind(&source.id)
    .bind(item)
    .bind(&source.title)
    .bind(source.page)
    .bind(&source.thread_id)
    .bind(source.run_id)
    .bind(speaker)
    .bind(text)
    .bind(at)
    .bind(pinned)
    .bind(nth)
}

fn forget(owner: UserId) -> Statement {
    sql!("UPDATE passages SET deleted = 1, text = '', scope = NULL, source_id = '', item = '', title = NULL,"
        "page = NULL, thread_id = NULL, run_id = NULL, speaker = NULL, at = 0, pinned = 0, access_count = 0,"
        "accessed_at =" now ", vector = NULL, space = '', mirrored = 0,"
        "version = (SELECT version FROM passage_clocks WHERE owner_id = $1) WHERE owner_id = $1 AND deleted = 0")
    .bind(owner)
}

impl GatewayStore {
    /// Makes all of the changes or none. It counts the passages that were written or forgotten, but for those
    /// that went with their whole kind.
    pub async fn change_passages(&self, owner: UserId, changes: &[PassageChange]) -> Result<usize, StoreError> {
        Ok(self.db.write(with_passages(Write::new(), owner, changes)).await?.iter().map(Vec::len).sum())
    }

    /// A forgotten passage leaves an empty row, from which the indexes learn of it. This removes those older than `age`.
    /// With `mirror`, one stays until Qdrant has been told.
    pub async fn purge_forgotten(&self, age: Duration, mirror: bool) -> Result<(), StoreError> {
        loop {
            let purge = sql!("DELETE FROM passages WHERE passage_id IN (SELECT passage_id FROM passages"
                "WHERE deleted = 1 AND accessed_at <=" now "- $1 AND mirrored >= $2 LIMIT $3" skip_locked ") RETURNING 1");
            if self.db.write(purge.bind(age).bind(mirror).bind(ROWS_A_PURGE)).await?[0].len() < ROWS_A_PURGE as usize {
                return Ok(());
            }
        }
    }

    /// Counts an access to each. One that is being written is passed over, so that this waits for no lock.
    pub async fn touch_passages(&self, ids: &[PassageId]) -> Result<(), StoreError> {
        let touch = |id| {
            sql!("UPDATE passages SET access_count = access_count + 1, accessed_at =" now "WHERE passage_id IN"
                "(SELECT passage_id FROM passages WHERE passage_id = $1 AND deleted = 0" skip_locked ")")
            .bind(id)
        };
        self.db.write(ids.iter().map(touch).fold(Write::new(), Write::then)).await.map(drop)
    }
}
