//! The journal's entries.

use brocket_protocol::id::{EntryId, ThreadId, UserId};
use brocket_protocol::journal::{Entry, FORMAT};

use super::{Result, Store};
use crate::StoreError;
use crate::db::{Json, Row, Statement, Write, sql};

/// Keeps the number of distinct statements, and of arguments in one, small.
const ROWS_A_STATEMENT: usize = 8;

/// The positions from `$2` up through its ancestors in thread `$1`, as far as `$3`.
macro_rules! path {
    () => {
        "WITH RECURSIVE path (step) AS (
             SELECT CAST($2 AS BIGINT)
             UNION ALL
             SELECT (SELECT parent FROM entries WHERE thread_id = $1 AND position = step) FROM path WHERE step > $3
         )"
    };
}

/// An entry's place in its tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Link {
    pub id: EntryId,
    pub parent: Option<u32>,
    pub checkpoint: bool,
}

fn read(row: &Row) -> Result<Entry> {
    if row.get::<i64>("format")? > FORMAT {
        return Err(StoreError::Unreadable("a newer version of Brocket wrote this thread; run that version".into()));
    }
    Ok(Entry {
        id: row.get("entry_id")?,
        parent: row.maybe("parent")?,
        run: row.maybe("run_id")?,
        at: row.get("created_at")?,
        checkpoint: row.get("checkpoint")?,
        event: row.get::<Json<_>>("event")?.0,
    })
}

impl Store {
    /// The entries that lead to `end`, oldest first, without those before position `from`. Empty if
    /// the thread has no such entry.
    pub async fn path(&self, thread: &ThreadId, end: EntryId, from: u32) -> Result<Vec<Entry>> {
        let select = sql!(
            [path] "SELECT * FROM entries
            WHERE thread_id = $1 AND position IN (SELECT step FROM path WHERE step >= $3) ORDER BY position"
        );
        let entries = self.all(select.bind(thread).bind(end.position()).bind(from), read).await?;
        let entries = if entries.last().is_some_and(|entry| entry.id == end) { entries } else { Vec::new() };
        self.fill_recalled(thread, entries).await
    }

    /// The entries of every branch after one position and up to another, oldest first, without recalled texts.
    pub async fn entries_between(
        &self,
        owner: UserId,
        thread: &ThreadId,
        (after, through): (u32, u32),
        limit: u32,
    ) -> Result<Vec<Entry>> {
        let select = sql!(
            "SELECT * FROM entries WHERE thread_id = $1 AND owner_id = $2 AND position > $3 AND position <= $4
             ORDER BY position LIMIT $5"
        );
        self.all(select.bind(thread).bind(owner).bind(after).bind(through).bind(limit), read).await
    }

    /// The checkpoints of every branch that come before a position, newest first.
    pub async fn checkpoints(&self, thread: &ThreadId, before: u32, limit: u32) -> Result<Vec<EntryId>> {
        let select = sql!(
            "SELECT entry_id FROM entries WHERE thread_id = $1 AND position < $2 AND checkpoint = 1
             ORDER BY position DESC LIMIT $3"
        );
        self.all(select.bind(thread).bind(before).bind(limit), |row| row.get("entry_id")).await
    }

    /// The shape of the whole tree, oldest entry first.
    pub async fn links(&self, thread: &ThreadId) -> Result<Vec<Link>> {
        let select = sql!("SELECT entry_id, parent, checkpoint FROM entries WHERE thread_id = $1 ORDER BY position");
        self.all(select.bind(thread), |row| {
            Ok(Link { id: row.get("entry_id")?, parent: row.maybe("parent")?, checkpoint: row.get("checkpoint")? })
        })
        .await
    }

    /// A text that entries name by its hash.
    pub async fn text(&self, owner: UserId, hash: &str) -> Result<Option<Vec<u8>>> {
        let select = sql!("SELECT content FROM texts WHERE owner_id = $1 AND hash = $2").bind(owner).bind(hash);
        self.one(select, |row| row.get("content")).await
    }
}

/// Can be repeated, which a writer must do when it cannot tell whether its commit arrived.
pub(super) fn insert(mut write: Write, owner: UserId, thread: &ThreadId, entries: &[Entry]) -> Write {
    for rows in entries.chunks(ROWS_A_STATEMENT) {
        let mut insert = sql!(
            "INSERT INTO entries (thread_id, owner_id, format, position, entry_id, parent, run_id, checkpoint,
                                  created_at, event) VALUES"
        );
        insert = insert.bind(thread).bind(owner).bind(FORMAT);
        for (index, entry) in rows.iter().enumerate() {
            insert = insert.push(if index == 0 { "($1, $2, $3, " } else { ", ($1, $2, $3, " });
            insert = insert.push_arg(entry.id.position()).push(",").push_arg(entry.id).push(",");
            insert = insert.push_arg(entry.parent).push(",").push_arg(entry.run).push(",");
            insert = insert.push_arg(entry.checkpoint).push(",").push_arg(entry.at).push(",");
            insert = insert.push_arg(Json(&entry.event)).push(")");
        }
        write = write.then(insert.push(" ON CONFLICT DO NOTHING"));
    }
    super::recalled::keep(write, owner, thread, entries)
}

pub(super) fn keep_text(owner: UserId, hash: &str, content: &[u8]) -> Statement {
    let insert = sql!("INSERT INTO texts (owner_id, hash, content) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING");
    insert.bind(owner).bind(hash).bind(content)
}

pub(super) fn copy_path(source: &ThreadId, end: EntryId, target: &ThreadId) -> Statement {
    let copy = sql!(
        [path] "INSERT INTO entries (thread_id, position, owner_id, entry_id, parent, run_id, checkpoint, created_at,
                                     format, event)
        SELECT $4, position, owner_id, entry_id, parent, run_id, checkpoint, created_at, format, event FROM entries
        WHERE thread_id = $1 AND position IN (SELECT step FROM path) RETURNING position"
    );
    copy.bind(source).bind(end.position()).bind(0_u32).bind(target)
}
