//! The manager's routes, all under `/internal`.

mod conversions;
mod files;
mod jobs;
mod network;
mod programs;
mod skills;
mod snapshots;
mod terminal;
mod uploads;
mod users;
mod web;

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
        .route("/internal/threads/{id}/folders/{*path}", get(files::list))
        .route("/internal/threads/{id}/zips/{*path}", get(files::zip))
        .route("/internal/threads/{id}/previews/{*path}", get(files::preview))
        .route("/internal/threads/{id}/terminal", get(terminal::open))
        .route("/internal/threads/{id}/network", get(network::of_thread).put(network::set_for_thread))
        .route("/internal/threads/{id}/fetch", post(web::fetch))
        .route("/internal/threads/{id}/admissions", post(web::admit))
        .route("/internal/conversions", post(conversions::convert))
        .route("/internal/users/{user}", delete(users::forget))
        .route("/internal/sizes", post(files::sizes))
        .route("/internal/network", get(network::of_server).put(network::set_for_server))
        .merge(programs::routes())
        .merge(skills::routes())
        .with_state(shared)
}

async fn delete_thread(State(shared): App, Path(id): Path<ThreadId>) -> Result<StatusCode, Error> {
    lifecycle::delete(&shared, id).await.map(|()| StatusCode::NO_CONTENT)
}
