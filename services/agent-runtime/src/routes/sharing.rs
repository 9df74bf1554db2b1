//! What the gateway asks for its exports and share links.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use brocket_protocol::id::{ThreadId, UserId};
use brocket_protocol::sharing::{Dialogue, OpenShare, Share, ShareState, ThreadExport};
use brocket_service::{Json, Path};

use super::Shared;
use crate::App;
use crate::error::{Error, Result};
use crate::threads::{find, sharing};

type ThreadPath = Path<(UserId, ThreadId)>;

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/internal/runtime/users/{user_id}/threads/{thread_id}/export", get(export))
        .route("/internal/runtime/users/{user_id}/threads/{thread_id}/dialogue", get(dialogue))
        .route("/internal/runtime/users/{user_id}/threads/{thread_id}/share", get(show).put(share).delete(revoke))
        .route("/internal/runtime/users/{user_id}/shares", get(list))
        .route("/internal/runtime/shares/open", post(open))
}

async fn export(State(app): Shared, Path((user, id)): ThreadPath) -> Result<Json<ThreadExport>> {
    sharing::export(&app, find(&app, user, &id).await?).await.map(Json)
}

async fn dialogue(State(app): Shared, Path((user, id)): ThreadPath) -> Result<Json<Dialogue>> {
    sharing::dialogue(&app, &find(&app, user, &id).await?).await.map(Json)
}

async fn show(State(app): Shared, Path((user, id)): ThreadPath) -> Result<Json<ShareState>> {
    Ok(Json(ShareState { share: app.store.share_of(user, &id).await? }))
}

async fn share(State(app): Shared, Path((user, id)): ThreadPath) -> Result<Json<Share>> {
    sharing::share(&app, &find(&app, user, &id).await?).await.map(Json)
}

async fn revoke(State(app): Shared, Path((user, id)): ThreadPath) -> Result<StatusCode> {
    app.store.revoke_share(&find(&app, user, &id).await?.id).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn list(State(app): Shared, Path(user): Path<UserId>) -> Result<Json<Vec<Share>>> {
    Ok(Json(app.store.shares(user).await?))
}

async fn open(State(app): Shared, Json(link): Json<OpenShare>) -> Result<Response> {
    let dialogue = app.store.shared_dialogue(&link.token).await?;
    let gone = || Error::NotFound("This link has been revoked, or a part of it is missing.".into());
    Ok(([(header::CONTENT_TYPE, "application/json")], dialogue.ok_or_else(gone)?).into_response())
}
