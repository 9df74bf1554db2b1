//! The manager's routes, all under `/internal/threads/{id}`.

mod files;
mod jobs;
mod snapshots;
mod uploads;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{delete, get, post, put};
use brocket_protocol::id::ThreadId;
use brocket_service::Path;

use crate::error::Error;
use crate::{Shared, lifecycle};

type App = State<Arc<Shared>>;

pub(crate) fn router(shared: Arc<Shared>) -> Router {
    Router::new()
        .route("/internal/threads/{id}", delete(delete_thread))
        .route("/internal/threads/{id}/jobs/{key}", put(jobs::run).delete(jobs::cancel))
        .route("/internal/threads/{id}/uploads", post(uploads::store).get(uploads::list))
        .route("/internal/threads/{id}/uploads/{filename}", delete(uploads::delete))
        .route("/internal/threads/{id}/files/{*path}", get(files::download))
        .route("/internal/threads/{id}/snapshots", post(snapshots::take))
        .route("/internal/threads/{id}/restore", post(snapshots::restore))
        .route("/internal/threads/{id}/fork", post(snapshots::fork))
        .route("/internal/threads/{id}/changes", get(snapshots::changes))
        .with_state(shared)
}

async fn delete_thread(State(shared): App, Path(id): Path<ThreadId>) -> Result<StatusCode, Error> {
    lifecycle::delete(&shared, id).await.map(|()| StatusCode::NO_CONTENT)
}
