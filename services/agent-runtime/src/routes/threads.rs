use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use brocket_protocol::id::ThreadId;
use brocket_protocol::thread::{CreateThread, PatchThread, SearchThreads, Thread};
use brocket_service::{Json, Path, User};
use brocket_store::runtime::ThreadRow;
use utoipa_axum::routes;

use super::{Routes, Shared, bodies};
use crate::error::Result;
use crate::{App, threads, views};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_thread))
        .routes(routes!(search_threads))
        .routes(routes!(count_threads))
        .routes(routes!(get_thread, patch_thread, remove_thread))
        .routes(routes!(copy_thread))
}

async fn show(app: &App, row: ThreadRow) -> Result<Json<Thread>> {
    let state = app.states.of(&row).await?;
    Ok(Json(views::thread(row, Some(&state))))
}

/// Create a thread
#[utoipa::path(post, path = "/threads", tag = "Threads", request_body = CreateThread,
    responses((status = 200, body = Thread), (status = 409, description = "The id is taken")))]
async fn create_thread(State(app): Shared, user: User, Json(create): Json<CreateThread>) -> Result<Json<Thread>> {
    show(&app, threads::create(&app, user.id, create).await?).await
}

/// Find threads
#[utoipa::path(post, path = "/threads/search", tag = "Threads", request_body = SearchThreads,
    responses((status = 200, body = Vec<Thread>)))]
async fn search_threads(State(app): Shared, user: User, Json(search): Json<SearchThreads>) -> Result<Response> {
    Ok(bodies::json_array(threads::search(&app, user.id, search).await?))
}

/// Count threads
#[utoipa::path(post, path = "/threads/count", tag = "Threads", request_body = SearchThreads,
    responses((status = 200, body = u32, content_type = "application/json")))]
async fn count_threads(State(app): Shared, user: User, Json(search): Json<SearchThreads>) -> Result<Json<u32>> {
    threads::count(&app, user.id, search).await.map(Json)
}

/// Get a thread
#[utoipa::path(get, path = "/threads/{thread_id}", tag = "Threads", params(("thread_id" = ThreadId, Path)),
    responses((status = 200, body = Thread)))]
async fn get_thread(State(app): Shared, user: User, Path(id): Path<ThreadId>) -> Result<Json<Thread>> {
    show(&app, threads::find(&app, user.id, &id).await?).await
}

/// Change a thread's metadata or lifetime
#[utoipa::path(patch, path = "/threads/{thread_id}", tag = "Threads", params(("thread_id" = ThreadId, Path)),
    request_body = PatchThread,
    responses((status = 200, body = Thread), (status = 204, description = "With `Prefer: return=minimal`")))]
async fn patch_thread(
    State(app): Shared,
    user: User,
    Path(id): Path<ThreadId>,
    headers: HeaderMap,
    Json(patch): Json<PatchThread>,
) -> Result<Response> {
    let thread = threads::patch(&app, user.id, &id, patch).await?;
    if headers.get("prefer").and_then(|wish| wish.to_str().ok()).is_some_and(|wish| wish.contains("return=minimal")) {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    Ok(show(&app, thread).await?.into_response())
}

/// Delete a thread, with its runs and files
#[utoipa::path(delete, path = "/threads/{thread_id}", tag = "Threads", params(("thread_id" = ThreadId, Path)),
    responses((status = 204, description = "Deleted")))]
async fn remove_thread(State(app): Shared, user: User, Path(id): Path<ThreadId>) -> Result<StatusCode> {
    threads::delete(&app, &threads::find(&app, user.id, &id).await?).await.map(|()| StatusCode::NO_CONTENT)
}

/// Copy a thread's current branch, with its files
#[utoipa::path(post, path = "/threads/{thread_id}/copy", tag = "Threads", params(("thread_id" = ThreadId, Path)),
    responses((status = 200, body = Thread)))]
async fn copy_thread(State(app): Shared, user: User, Path(id): Path<ThreadId>) -> Result<Json<Thread>> {
    show(&app, threads::copy(&app, &threads::find(&app, user.id, &id).await?).await?).await
}
