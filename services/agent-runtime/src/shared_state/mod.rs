//! Keys that programs and clients share.
//!
//! All that one user's writers ask for while a commit is under way goes into the next one: `queue` gathers
//! it, and `ledger` works out the outcome. So a thousand additions to one key cost a few commits and no retry.

mod ledger;
mod limits;
mod queue;

use std::sync::Arc;
use std::time::Duration;

use brocket_protocol::id::{RunId, ThreadId, UserId};
use brocket_protocol::shared_state::{ReadState, StateBatch, StateEntries, StateOp, StateScope, StateWrite};
use brocket_store::runtime::shared_state::{Address, Place, Selected, Version};
pub(crate) use queue::Queues;
use serde_json::Value;
use tokio::time::Instant;

use self::ledger::{Batch, Change};
use crate::error::{Error, Result};
use crate::{App, query};

/// The thread and the run that a request's scopes mean.
#[derive(Clone, Copy)]
pub(crate) struct Within<'a>(pub Option<&'a ThreadId>, pub Option<RunId>);

impl Within<'_> {
    pub(crate) fn place(self, scope: StateScope) -> Result<Place> {
        let lacking = |scope: &str| Error::Invalid(format!("The scope `{scope}` needs a `{scope}_id`."));
        match scope {
            StateScope::User => Ok(Place::User),
            StateScope::Thread => self.0.cloned().map(Place::Thread).ok_or_else(|| lacking("thread")),
            StateScope::Run => self.1.map(Place::Run).ok_or_else(|| lacking("run")),
        }
    }
}

/// Applies all of the writes or none, and answers with the key that each left behind.
pub(crate) async fn apply(app: &Arc<App>, owner: UserId, batch: StateBatch) -> Result<StateEntries> {
    limits::check_batch(&batch)?;
    let within = Within(batch.thread_id.as_ref(), batch.run_id);
    let changes = batch.writes.into_iter().map(|write| change(within, write)).collect::<Result<_>>()?;
    queue::submit(app, owner, Batch { changes, idempotency_key: batch.idempotency_key }).await
}

/// A write of the store API. Without a value, it deletes.
pub(crate) async fn write_item(
    app: &Arc<App>,
    owner: UserId,
    Address { place, key }: Address,
    value: Option<Value>,
    ttl: Option<Duration>,
) -> Result<()> {
    let op = if value.is_some() { StateOp::Set } else { StateOp::Delete };
    let ttl_seconds = ttl.map(|ttl| ttl.as_secs_f64());
    let writes = vec![StateWrite { ttl_seconds, ..StateWrite::new(place.scope(), key, op, value) }];
    let batch = StateBatch { thread_id: place.thread().cloned(), run_id: place.run(), writes, idempotency_key: None };
    apply(app, owner, batch).await.map(drop)
}

fn change(within: Within, write: StateWrite) -> Result<Change> {
    limits::check_write(&write)?;
    Ok(Change {
        address: Address { place: within.place(write.scope)?, key: write.key },
        op: write.op,
        value: write.value.unwrap_or_default(),
        expected_version: write.expected_version,
        ttl: write.ttl_seconds.map(|ttl| query::span("ttl_seconds", ttl, Duration::from_secs(1))).transpose()?,
        schema: write.schema,
    })
}

/// The keys as they all were at one moment.
pub(crate) async fn snapshot(app: &App, owner: UserId, read: ReadState) -> Result<StateEntries> {
    if read.select.is_empty() {
        return Ok(entries(Vec::new(), 0));
    }
    limits::check_selections(&read.select)?;
    let within = Within(read.thread_id.as_ref(), read.run_id);
    let selected = read
        .select
        .into_iter()
        .map(|some| within.place(some.scope).map(|place| Selected { place, keys: some.keys, prefix: some.prefix }));
    let selected = selected.collect::<Result<Vec<_>>>()?;
    let found = app.store.state_snapshot(owner, &selected, (limits::SNAPSHOT_KEYS, limits::SNAPSHOT_BYTES)).await?;
    let (versions, cursor) = found.ok_or_else(limits::snapshot_too_large)?;
    for Selected { place, .. } in &selected {
        if !versions.iter().any(|version| version.address.place == *place) {
            check_exists(app, owner, place).await?;
        }
    }
    Ok(entries(versions, cursor))
}

pub(crate) async fn versions(
    app: &App,
    owner: UserId,
    address: &Address,
    before: Option<i64>,
    limit: Option<u32>,
) -> Result<StateEntries> {
    limits::check_key(&address.key)?;
    let (versions, cursor) = app.store.state_versions(owner, address, before, limits::versions_a_page(limit)?).await?;
    if versions.is_empty() {
        check_exists(app, owner, &address.place).await?;
    }
    Ok(entries(versions, cursor))
}

pub(crate) struct Feed {
    pub place: Option<Place>,
    pub prefix: Option<String>,
    pub after: i64,
    pub limit: Option<u32>,
    pub wait_seconds: f64,
}

/// Answers as soon as there are changes, or with none when the wait is over.
pub(crate) async fn changes(app: &App, owner: UserId, feed: Feed) -> Result<StateEntries> {
    let page = (query::page(feed.limit, query::MAX_PAGE, None)?.0, limits::FEED_PAGE_BYTES);
    let deadline = Instant::now() + limits::wait(feed.wait_seconds)?;
    limits::check_prefix(feed.prefix.as_deref())?;
    if let Some(place) = &feed.place {
        check_exists(app, owner, place).await?;
    }
    let (mut watcher, mut after) = (app.hub.watch_state(owner), feed.after);
    loop {
        let found = app.store.state_changes(owner, (feed.place.as_ref(), feed.prefix.as_deref()), after, page).await?;
        if !found.is_whole {
            let said = format!("The feed cannot go on from {after}. Take a snapshot, and go on from its cursor.");
            return Err(Error::Gone(said));
        }
        if !found.versions.is_empty() || Instant::now() >= deadline || app.stopping.is_cancelled() {
            return Ok(entries(found.versions, found.cursor));
        }
        after = found.cursor;
        tokio::time::timeout_at(deadline, watcher.changed()).await.ok();
    }
}

/// Removes the keys that have expired, and what is no longer kept of the past.
pub(crate) async fn sweep(app: &Arc<App>) -> Result<()> {
    loop {
        let expired = app.store.expired_state(query::MAX_PAGE).await?;
        let is_last = expired.len() < query::MAX_PAGE as usize;
        // A round removes every expired key that it reads.
        let checks = expired.into_iter().map(|(owner, address)| {
            queue::submit(app, owner, Batch { changes: vec![Change::check(address)], idempotency_key: None })
        });
        for outcome in futures_util::future::join_all(checks).await {
            if let Err(error @ Error::Store(_)) = outcome {
                return Err(error);
            }
        }
        if is_last {
            break;
        }
    }
    app.store.forget_state_changes(app.settings.state_feed(), limits::VERSIONS_KEPT).await?;
    Ok(app.store.expire_state_receipts(limits::RECEIPTS_KEPT).await?)
}

fn entries(versions: Vec<Version>, cursor: i64) -> StateEntries {
    StateEntries { entries: versions.into_iter().map(Into::into).collect(), cursor }
}

async fn check_exists(app: &App, owner: UserId, place: &Place) -> Result<()> {
    let exists = match place {
        Place::User => true,
        Place::Thread(id) => app.store.thread(owner, id).await?.is_some(),
        Place::Run(id) => app.store.run(*id).await?.is_some_and(|run| run.owner == owner),
    };
    exists.then_some(()).ok_or_else(|| missing(place))
}

fn missing(place: &Place) -> Error {
    match place {
        Place::Thread(id) => Error::NoThread(id.clone()),
        Place::Run(id) => Error::NotFound(format!("There is no run {id}.")),
        Place::User => Error::NotFound("There is no such user.".into()),
    }
}
