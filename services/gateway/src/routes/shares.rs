//! Read-only links to threads.

use axum::body::Body;
use axum::extract::State;
use axum::http::{Method, header};
use axum::response::{IntoResponse, Response};
use brocket_protocol::gateway::Deleted;
use brocket_protocol::sharing::{Dialogue, OpenShare, Share, ShareState};
use brocket_service::{ApiError, Json, User};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::owned_thread::{OwnedThread, ThreadPath};
use crate::state::App;

const LINK_BYTES: usize = 1 << 10;

pub(super) fn open_routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(shares_open))
}

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(shares_get, shares_put, shares_revoke)).routes(routes!(shares_list))
}

/// Read a shared thread
///
/// The token is in the body, so that it appears in no log of addresses.
#[utoipa::path(post, path = "/api/shares/open", tag = "Sharing", request_body = OpenShare, security(()),
    responses((status = 200, body = Dialogue), (status = 404, description = "No such link, or a revoked one")))]
async fn shares_open(State(app): State<App>, body: Body) -> Result<Response, ApiError> {
    let Json(link) = Json::<OpenShare>::read(body, LINK_BYTES).await?;
    let dialogue = app.runtime.open(Method::POST, "/internal/runtime/shares/open", Some(&link)).await?;
    Ok(([(header::CONTENT_TYPE, "application/json")], dialogue).into_response())
}

/// Get a thread's link
#[utoipa::path(get, path = "/api/threads/{thread_id}/share", tag = "Sharing", params(ThreadPath),
    responses((status = 200, body = ShareState)))]
async fn shares_get(State(app): State<App>, thread: OwnedThread) -> Result<Json<ShareState>, ApiError> {
    Ok(Json(app.runtime.call(Method::GET, &thread.at_runtime("/share"), None::<&()>).await?))
}

/// Share a thread as it is now
///
/// A thread that has a link keeps it, and the link shows the new state.
#[utoipa::path(put, path = "/api/threads/{thread_id}/share", tag = "Sharing", params(ThreadPath),
    responses((status = 200, body = Share), (status = 409, description = "The thread is empty")))]
async fn shares_put(State(app): State<App>, thread: OwnedThread) -> Result<Json<Share>, ApiError> {
    Ok(Json(app.runtime.call(Method::PUT, &thread.at_runtime("/share"), None::<&()>).await?))
}

/// Revoke a thread's link for good
#[utoipa::path(delete, path = "/api/threads/{thread_id}/share", tag = "Sharing", params(ThreadPath),
    responses((status = 200, body = Deleted)))]
async fn shares_revoke(State(app): State<App>, thread: OwnedThread) -> Result<Json<Deleted>, ApiError> {
    app.runtime.call::<(), ()>(Method::DELETE, &thread.at_runtime("/share"), None).await?;
    Ok(Json(Deleted::of("the link")))
}

/// List your links
#[utoipa::path(get, path = "/api/shares", tag = "Sharing", responses((status = 200, body = Vec<Share>)))]
async fn shares_list(State(app): State<App>, user: User) -> Result<Json<Vec<Share>>, ApiError> {
    let path = format!("/internal/runtime/users/{}/shares", user.id);
    Ok(Json(app.runtime.call(Method::GET, &path, None::<&()>).await?))
}
