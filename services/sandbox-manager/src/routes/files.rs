use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use brocket_protocol::files::{DocumentPreview, Listing};
use brocket_protocol::id::{SnapshotId, ThreadId};
use brocket_service::{Json, Path, Query};
use serde::Deserialize;

use super::App;
use crate::error::Error;
use crate::files::download::Download;
use crate::files::{ThreadPath, archive, listing, preview, sizes};
use crate::storage::holding;
use crate::{Shared, blocking};

#[derive(Deserialize)]
pub(super) struct Moment {
    snapshot: Option<SnapshotId>,
}

pub(super) async fn download(
    State(shared): App,
    Path((id, path)): Path<(ThreadId, String)>,
    Query(moment): Query<Moment>,
    headers: HeaderMap,
) -> Result<Response, Error> {
    open(&shared, id, ThreadPath::parse(&path)?, moment).await?.respond(&headers)
}

pub(super) async fn preview(
    State(shared): App,
    Path((id, path)): Path<(ThreadId, String)>,
    Query(moment): Query<Moment>,
) -> Result<Json<DocumentPreview>, Error> {
    let path = ThreadPath::parse(&path)?;
    let name = path.names().last().cloned().unwrap_or_default();
    preview::of(&shared, name, open(&shared, id, path, moment).await?).await.map(Json)
}

async fn open(shared: &Arc<Shared>, id: ThreadId, path: ThreadPath, moment: Moment) -> Result<Download, Error> {
    holding::fetch(shared, &id, [&moment.snapshot]).await?;
    let download = blocking(shared, move |shared| match moment.snapshot {
        Some(snapshot) => shared.snapshots.download(&id, &snapshot, &path),
        None => Download::current(&shared.disk, &id, &path),
    });
    download.await
}

pub(super) async fn zip(State(shared): App, Path((id, path)): Path<(ThreadId, String)>) -> Result<Body, Error> {
    archive::zip(&shared, id, ThreadPath::parse(&path)?).await
}

pub(super) async fn list(
    State(shared): App,
    Path((id, path)): Path<(ThreadId, String)>,
) -> Result<Json<Listing>, Error> {
    let path = ThreadPath::parse(&path)?;
    blocking(&shared, move |shared| listing::list(&shared.disk, &id, &path)).await.map(Json)
}

pub(super) async fn sizes(State(shared): App, Json(threads): Json<Vec<ThreadId>>) -> Result<Json<u64>, Error> {
    blocking(&shared, move |shared| Ok(sizes::total(shared, &threads)?)).await.map(Json)
}
