use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use brocket_protocol::files::StoredFile;
use brocket_protocol::id::ThreadId;
use brocket_service::{Json, Path, Query};
use serde::Deserialize;

use super::App;
use crate::blocking;
use crate::error::Error;
use crate::files::uploads;

#[derive(Deserialize)]
pub(super) struct Upload {
    name: String,
}

pub(super) async fn store(
    State(shared): App,
    Path(id): Path<ThreadId>,
    Query(upload): Query<Upload>,
    body: Body,
) -> Result<Json<StoredFile>, Error> {
    uploads::store(&shared, &id, &upload.name, body).await.map(Json)
}

pub(super) async fn list(State(shared): App, Path(id): Path<ThreadId>) -> Result<Json<Vec<StoredFile>>, Error> {
    blocking(&shared, move |shared| Ok(uploads::list(&shared.disk, &id)?)).await.map(Json)
}

pub(super) async fn delete(
    State(shared): App,
    Path((id, name)): Path<(ThreadId, String)>,
) -> Result<StatusCode, Error> {
    let _in_order = shared.threads.lock(&id).await;
    blocking(&shared, move |shared| uploads::delete(&shared.disk, &id, &name)).await.map(|()| StatusCode::NO_CONTENT)
}
