//! Threads: one row each, which points at the head of its journal.

use std::time::Duration;

use brocket_protocol::Object;
use brocket_protocol::id::{EntryId, ThreadId, UserId};
use brocket_protocol::journal::Entry;
use brocket_protocol::recall::remembers;
use brocket_protocol::run::RunError;
use brocket_protocol::thread::{SortOrder, ThreadOrder, ThreadStatus};
use brocket_protocol::time::Timestamp;
use serde_json::Value;

use super::memory_feed::{self, Fresh};
use super::{Result, Store, children, entries, recalled};
use crate::StoreError;
use crate::db::{Json, Name, Row, Statement, Write, sql};

macro_rules! busy {
    () => {
        "EXISTS (SELECT 1 FROM runs WHERE runs.thread_id = threads.thread_id AND runs.status IN ('pending', 'running'))"
    };
}
pub(super) use busy;

macro_rules! shown_status {
    () => {
        concat!("CASE WHEN ", busy!(), " THEN 'busy' ELSE threads.status END")
    };
}

macro_rules! select_threads {
    () => {
        concat!("SELECT threads.*, ", shown_status!(), " AS shown_status FROM threads")
    };
}

#[derive(Debug, Clone, PartialEq)]
pub struct ThreadRow {
    pub id: ThreadId,
    pub owner: UserId,
    pub metadata: Object,
    /// As it is stored, for a write to compare with.
    pub(super) metadata_text: String,
    pub title: Option<String>,
    /// A person set the title, so the journal's does not count.
    pub renamed: bool,
    pub pinned: bool,
    pub archived: bool,
    pub status: ThreadStatus,
    pub error: Option<RunError>,
    /// Left out of searches.
    pub hidden: bool,
    pub head: Option<EntryId>,
    /// Never falls, so a position names one entry for good.
    pub last_position: u32,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub state_updated_at: Timestamp,
}

impl ThreadRow {
    fn read(row: &Row) -> Result<Self> {
        let metadata_text: String = row.get("metadata")?;
        let metadata = serde_json::from_str(&metadata_text);
        Ok(Self {
            id: row.get("thread_id")?,
            owner: row.get("owner_id")?,
            metadata: metadata.map_err(|cause| StoreError::Unreadable(format!("a thread's metadata: {cause}")))?,
            metadata_text,
            title: row.maybe("title")?,
            renamed: row.get("renamed")?,
            pinned: row.get("pinned")?,
            archived: row.get("archived")?,
            status: row.get::<Name<_>>("shown_status")?.0,
            error: row.maybe("error")?.map(|Json(error)| error),
            hidden: row.get("hidden")?,
            head: row.maybe("head")?,
            last_position: row.get("last_position")?,
            created_at: row.get("created_at")?,
            updated_at: row.get("updated_at")?,
            state_updated_at: row.get("state_updated_at")?,
        })
    }
}

#[derive(Debug, Clone)]
pub struct NewThread {
    pub id: ThreadId,
    pub owner: UserId,
    pub metadata: Object,
    /// Left out of searches.
    pub hidden: bool,
    pub ttl: Option<Duration>,
    pub seed: Seed,
}

/// What a new thread's journal starts with.
#[derive(Debug, Clone, Default)]
pub struct Seed {
    /// The path of another thread that ends at this entry.
    pub path: Option<(ThreadId, EntryId)>,
    pub entries: Vec<Entry>,
    pub title: Option<String>,
    pub paused: bool,
}

/// How a person lists a thread. What is `None` stays as it is.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Arrangement {
    pub title: Option<String>,
    pub pinned: Option<bool>,
    pub archived: Option<bool>,
}

#[derive(Debug, Clone, Default)]
pub struct ThreadFilter {
    pub ids: Option<Vec<ThreadId>>,
    pub status: Option<ThreadStatus>,
    pub pinned: Option<bool>,
    pub archived: Option<bool>,
    /// Only narrows the search: it lets through every match and some others.
    pub metadata: Object,
}

pub(super) fn metadata_text(metadata: &Object) -> String {
    serde_json::to_string(metadata).expect("an object has string keys")
}

pub(super) fn resting(paused: bool) -> Name<ThreadStatus> {
    Name(if paused { ThreadStatus::Interrupted } else { ThreadStatus::Idle })
}

impl Store {
    /// Fails with [`StoreError::Duplicate`] if the id is taken.
    pub async fn create_thread(&self, thread: &NewThread) -> Result<ThreadRow> {
        let seed = &thread.seed;
        let head = seed.entries.last().map(|entry| entry.id).or(seed.path.as_ref().map(|(_, end)| *end));
        let insert = sql!(
            "INSERT INTO threads (thread_id, owner_id, metadata, title, status, head, last_position, run_count, hidden,
                                  ttl, created_at, updated_at, state_updated_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, 0, $8, $9, $10, $10, $10) RETURNING *, status AS shown_status"
        );
        let insert = insert.bind(&thread.id).bind(thread.owner).bind(metadata_text(&thread.metadata));
        let insert = insert.bind(&seed.title).bind(resting(seed.paused)).bind(head);
        let insert = insert.bind(head.map_or(0, EntryId::position)).bind(thread.hidden).bind(thread.ttl);
        let mut write = Write::new().must(insert.bind(Timestamp::now()));
        if let Some((source, end)) = &seed.path {
            write = write.must(entries::copy_path(source, *end, &thread.id)).then(children::share(source, &thread.id));
            write = write.then(recalled::share(source, &thread.id));
        }
        if !seed.entries.is_empty() {
            let copied = seed.path.as_ref().map_or(0, |(_, end)| end.position());
            write = write.then(memory_feed::mark(&thread.id, Fresh::After(copied)));
        }
        let written = self.0.write(entries::insert(write, thread.owner, &thread.id, &seed.entries)).await?;
        ThreadRow::read(&written[0][0])
    }

    pub async fn thread(&self, owner: UserId, id: &ThreadId) -> Result<Option<ThreadRow>> {
        self.one(sql!([select_threads] "WHERE thread_id = $1 AND owner_id = $2").bind(id).bind(owner), ThreadRow::read)
            .await
    }

    /// Returns false, and changes nothing, if the metadata is no longer what `thread` has.
    pub async fn replace_metadata(&self, thread: &ThreadRow, metadata: &Object, ttl: Option<Duration>) -> Result<bool> {
        let update = sql!(
            "UPDATE threads SET metadata = $3, ttl = COALESCE($4, ttl), updated_at = $5
             WHERE thread_id = $1 AND metadata = $2 RETURNING thread_id"
        );
        let update = update.bind(&thread.id).bind(&thread.metadata_text).bind(metadata_text(metadata));
        let mut write = Write::new().must(update.bind(ttl).bind(Timestamp::now()));
        // Also on opting in again, so that what was said meanwhile stays out.
        if remembers(metadata) != remembers(&thread.metadata) {
            write = write.then(memory_feed::forget(&thread.id, false));
        }
        match self.0.write(write).await {
            Err(StoreError::Unmet(_)) => Ok(false),
            written => written.map(|_| true),
        }
    }

    /// It leaves `updated_at`, so that the thread keeps its place in a list.
    pub async fn arrange_thread(&self, id: &ThreadId, change: &Arrangement) -> Result<()> {
        let update = sql!(
            "UPDATE threads SET title = COALESCE($2, title), renamed = CASE WHEN $2 IS NULL THEN renamed ELSE 1 END,
                                pinned = COALESCE($3, pinned), archived = COALESCE($4, archived)
             WHERE thread_id = $1"
        );
        self.0.write(update.bind(id).bind(&change.title).bind(change.pinned).bind(change.archived)).await.map(drop)
    }

    /// Adds entries outside any run. Fails with [`StoreError::Unmet`] if the thread is busy or has
    /// grown since `thread` was read.
    pub async fn extend_thread(&self, thread: &ThreadRow, seed: &Seed) -> Result<()> {
        let Some(last) = seed.entries.last() else { return Ok(()) };
        let update = sql!(
            "UPDATE threads SET head = $3, last_position = $4, status = $6, error = NULL, updated_at = $7,
                                state_updated_at = $7, title = CASE WHEN renamed = 1 THEN title ELSE $5 END
             WHERE thread_id = $1 AND last_position = $2 RETURNING thread_id"
        );
        let update = update.bind(&thread.id).bind(thread.last_position).bind(last.id).bind(last.id.position());
        let update = update.bind(&seed.title).bind(resting(seed.paused)).bind(last.at);
        let write = Write::new().must(update).must(idle(&thread.id));
        let write = write.then(memory_feed::mark(&thread.id, Fresh::After(thread.last_position)));
        self.0.write(entries::insert(write, thread.owner, &thread.id, &seed.entries)).await.map(drop)
    }

    /// Fails with [`StoreError::Unmet`] if the thread is busy or gone.
    pub async fn delete_thread(&self, id: &ThreadId) -> Result<()> {
        let delete = sql!("DELETE FROM threads WHERE thread_id = $1").bind(id);
        let write = Write::new().must(lock(id)).must(idle(id));
        self.0.write(write.then(memory_feed::forget(id, true)).then(recalled::release(id)).then(delete)).await.map(drop)
    }

    pub async fn search_threads(
        &self,
        owner: UserId,
        filter: &ThreadFilter,
        order: (ThreadOrder, SortOrder),
        (limit, offset): (u32, u32),
    ) -> Result<Vec<ThreadRow>> {
        let select = sorted(filtered(sql!([select_threads]), owner, filter), order, limit);
        self.all(select.push("OFFSET ").push_arg(offset), ThreadRow::read).await
    }

    /// The page that follows `last`. Unlike one at an offset, it costs the same however far in it lies.
    pub async fn threads_after(
        &self,
        last: &ThreadRow,
        filter: &ThreadFilter,
        order: (ThreadOrder, SortOrder),
        limit: u32,
    ) -> Result<Vec<ThreadRow>> {
        let select = filtered(sql!([select_threads]), last.owner, filter).push("AND (").push(column(order.0));
        let select = select.push(if order.1 == SortOrder::Asc { ", thread_id) > (" } else { ", thread_id) < (" });
        let select = match order.0 {
            ThreadOrder::ThreadId => select.push_arg(&last.id),
            ThreadOrder::Status => select.push_arg(Name(last.status)),
            ThreadOrder::CreatedAt => select.push_arg(last.created_at),
            ThreadOrder::UpdatedAt => select.push_arg(last.updated_at),
            ThreadOrder::StateUpdatedAt => select.push_arg(last.state_updated_at),
        };
        self.all(sorted(select.push(", ").push_arg(&last.id).push(") "), order, limit), ThreadRow::read).await
    }

    pub async fn count_threads(&self, owner: UserId, filter: &ThreadFilter) -> Result<u32> {
        let count = filtered(sql!("SELECT COUNT(*) AS found FROM threads"), owner, filter);
        Ok(self.one(count, |row| row.get("found")).await?.unwrap_or_default())
    }

    /// Threads whose time to live has passed, and that have no run or webhook outstanding. A schedule's own
    /// thread that asks something of its user stays for as long as its firing is listed.
    pub async fn expired_threads(&self, limit: u32) -> Result<Vec<ThreadRow>> {
        let select = sql!(
            [select_threads] "WHERE ttl IS NOT NULL AND updated_at + ttl <= $1 AND NOT" [busy]
            "AND thread_id NOT IN (SELECT thread_id FROM runs WHERE webhook_at IS NOT NULL)
             AND NOT (hidden = 1 AND thread_id IN (SELECT thread_id FROM cron_firings WHERE status = 'asked' OR ended_at IS NULL))
             LIMIT $2"
        );
        self.all(select.bind(Timestamp::now()).bind(limit), ThreadRow::read).await
    }
}

pub(super) fn lock(id: &ThreadId) -> Statement {
    sql!("UPDATE threads SET hidden = hidden WHERE thread_id = $1 RETURNING thread_id").bind(id)
}

/// A statement of its own, because one that waited for a lock does not see the runs added meanwhile.
pub(super) fn idle(id: &ThreadId) -> Statement {
    sql!("SELECT 1 FROM threads WHERE thread_id = $1 AND NOT"[busy]).bind(id)
}

fn column(order: ThreadOrder) -> &'static str {
    match order {
        ThreadOrder::ThreadId => "thread_id",
        ThreadOrder::Status => shown_status!(),
        ThreadOrder::CreatedAt => "created_at",
        ThreadOrder::UpdatedAt => "updated_at",
        ThreadOrder::StateUpdatedAt => "state_updated_at",
    }
}

fn sorted(select: Statement, (order, direction): (ThreadOrder, SortOrder), limit: u32) -> Statement {
    let direction = if direction == SortOrder::Asc { " ASC " } else { " DESC " };
    let select = select.push("ORDER BY ").push(column(order)).push(direction).push(", thread_id").push(direction);
    select.push("LIMIT ").push_arg(limit)
}

fn filtered(select: Statement, owner: UserId, filter: &ThreadFilter) -> Statement {
    let mut select = select.push("WHERE hidden = 0 AND owner_id = ").push_arg(owner);
    if let Some(ids) = &filter.ids {
        select = ids.iter().fold(select.push("AND thread_id IN (''"), |list, id| list.push(", ").push_arg(id));
        select = select.push(") ");
    }
    if let Some(status) = filter.status {
        select = select.push(concat!("AND ", shown_status!(), " = ")).push_arg(Name(status));
    }
    for (test, wanted) in [("AND pinned = ", filter.pinned), ("AND archived = ", filter.archived)] {
        if let Some(wanted) = wanted {
            select = select.push(test).push_arg(wanted);
        }
    }
    // Strings alone have one spelling in JSON: 1 and 1.0 are the same number.
    let pairs = filter.metadata.iter().filter(|(_, value)| value.is_string());
    let texts = pairs.map(|(key, value)| format!("{}:{value}", Value::from(key.as_str())));
    for text in texts.filter(|text| text.len() < 1000).take(4) {
        let literal = text.replace('!', "!!").replace('%', "!%").replace('_', "!_");
        select = select.push("AND metadata LIKE ").push_arg(format!("%{literal}%")).push("ESCAPE '!' ");
    }
    select
}
