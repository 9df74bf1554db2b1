use axum::extract::State;
use axum::http::StatusCode;
use brocket_protocol::files::Changes;
use brocket_protocol::id::{SnapshotId, ThreadId};
use brocket_protocol::sandbox::{ForkRequest, RestoreRequest, Snapshot, SnapshotRequest};
use brocket_service::{Json, Path, Query};
use serde::Deserialize;

use super::App;
use crate::error::Error;
use crate::storage::holding;
use crate::{blocking, lifecycle};

#[derive(Deserialize)]
pub(super) struct Span {
    before: Option<SnapshotId>,
    after: Option<SnapshotId>,
}

pub(super) async fn take(
    State(shared): App,
    Path(id): Path<ThreadId>,
    Json(request): Json<SnapshotRequest>,
) -> Result<Json<Snapshot>, Error> {
    // This comes before a run's first token, and most threads have no files: they cost one system call.
    if shared.disk.thread(&id)?.is_none() {
        return Ok(Json(Snapshot::default()));
    }
    holding::fetch(&shared, &id, [&request.since]).await?;
    let mut thread = shared.threads.lock(&id).await;
    let (since, has_terminal, owned) = (request.since, shared.terminals.any_in(&id), id.clone());
    let taken =
        blocking(&shared, move |it| it.snapshots.take(&owned, &mut thread.tracker, since.as_ref(), has_terminal));
    let snapshot = taken.await?;
    holding::save_snapshot(&shared, &id, snapshot.id.clone()).await.map(|()| Json(snapshot))
}

pub(super) async fn restore(
    State(shared): App,
    Path(id): Path<ThreadId>,
    Json(request): Json<RestoreRequest>,
) -> Result<StatusCode, Error> {
    holding::fetch(&shared, &id, [&request.snapshot]).await?;
    lifecycle::restore(&shared, id, request.snapshot).await.map(|()| StatusCode::NO_CONTENT)
}

pub(super) async fn fork(
    State(shared): App,
    Path(id): Path<ThreadId>,
    Json(request): Json<ForkRequest>,
) -> Result<StatusCode, Error> {
    lifecycle::fork(&shared, id, request).await.map(|()| StatusCode::NO_CONTENT)
}

pub(super) async fn changes(
    State(shared): App,
    Path(id): Path<ThreadId>,
    Query(span): Query<Span>,
) -> Result<Json<Changes>, Error> {
    holding::fetch(&shared, &id, [&span.before, &span.after]).await?;
    blocking(&shared, move |it| it.snapshots.changes(&id, span.before.as_ref(), span.after.as_ref())).await.map(Json)
}
