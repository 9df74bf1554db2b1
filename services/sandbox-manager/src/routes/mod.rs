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

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{delete, get, post, put};
use axum::{Router, middleware};
use brocket_protocol::id::ThreadId;
use brocket_service::{Json, Path, spread};

use crate::error::Error;
use crate::storage::{guard, holding, shelf};
use crate::{Shared, lifecycle};

type App = State<Arc<Shared>>;

pub(crate) fn router(shared: Arc<Shared>) -> Router {
    let routes = Router::new()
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
        .route(spread::NAME_ROUTE, get(name))
        .route(spread::REFRESH_ROUTE, post(refresh))
        .route("/internal/threads/{id}/holder", get(async || StatusCode::NO_CONTENT))
        .merge(programs::routes())
        .merge(skills::routes());
    match shared.storage {
        Some(_) => routes.route_layer(middleware::from_fn_with_state(shared.clone(), guard::around)),
        None => routes,
    }
    .with_state(shared)
}

/// Only a manager with storage has one.
async fn name(State(shared): App) -> Json<Option<String>> {
    Json(shared.storage.as_ref().map(|storage| storage.name.clone()))
}

async fn refresh(State(shared): App) -> Result<(), Error> {
    shelf::exchange(&shared, shelf::Look::Nowhere).await
}

async fn delete_thread(State(shared): App, Path(id): Path<ThreadId>) -> Result<StatusCode, Error> {
    lifecycle::delete(&shared, id.clone()).await?;
    holding::erase(&shared, &id).await.map(|()| StatusCode::NO_CONTENT)
}
