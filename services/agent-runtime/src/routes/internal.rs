//! What the gateway asks about threads, on behalf of a user whom it has identified.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::{get, post};
use brocket_protocol::conversation::{Compact, Compacted, Suggest, Suggestions};
use brocket_protocol::id::{ThreadId, UserId};
use brocket_protocol::program::{CallProgram, ProgramOutcome};
use brocket_protocol::thread::{Branch, CreateBranch, SearchThreads};
use brocket_protocol::usage::ThreadUsage;
use brocket_protocol::values::Values;
use brocket_service::{Json, Path};

use super::Shared;
use crate::error::Result;
use crate::{App, threads};

type ThreadPath = Path<(UserId, ThreadId)>;

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/internal/runtime/users/{user_id}/threads/{thread_id}", get(check_owner).delete(delete))
        .route("/internal/runtime/users/{user_id}/threads/{thread_id}/branches", post(branch))
        .route("/internal/runtime/users/{user_id}/threads/{thread_id}/compact", post(compact))
        .route("/internal/runtime/users/{user_id}/threads/{thread_id}/suggestions", post(suggest))
        .route("/internal/runtime/users/{user_id}/threads/{thread_id}/token-usage", get(usage))
        .route("/internal/runtime/users/{user_id}/halt", post(halt))
        .route("/internal/runtime/users/{user_id}/memory-feed", get(count_unfed).delete(discard_unfed))
        .route("/internal/runtime/users/{user_id}/threads/{thread_id}/values", get(values))
        .route("/internal/runtime/users/{user_id}/thread-search", post(search))
        .route("/internal/runtime/users/{user_id}/programs/{name}/calls", post(call_program))
}

async fn check_owner(State(app): Shared, Path((user, id)): ThreadPath) -> Result<StatusCode> {
    threads::find(&app, user, &id).await.map(|_| StatusCode::NO_CONTENT)
}

async fn delete(State(app): Shared, Path((user, id)): ThreadPath) -> Result<StatusCode> {
    threads::delete(&app, &threads::find(&app, user, &id).await?).await.map(|()| StatusCode::NO_CONTENT)
}

async fn branch(
    State(app): Shared,
    Path((user, id)): ThreadPath,
    Json(branch): Json<CreateBranch>,
) -> Result<Json<Branch>> {
    threads::branch(&app, &threads::find(&app, user, &id).await?, branch).await.map(Json)
}

async fn compact(
    State(app): Shared,
    Path((user, id)): ThreadPath,
    Json(compact): Json<Compact>,
) -> Result<Json<Compacted>> {
    threads::compact(&app, &threads::find(&app, user, &id).await?, compact).await.map(Json)
}

async fn suggest(
    State(app): Shared,
    Path((user, id)): ThreadPath,
    Json(suggest): Json<Suggest>,
) -> Result<Json<Suggestions>> {
    threads::suggest(&app, &threads::find(&app, user, &id).await?, suggest).await.map(Json)
}

async fn usage(State(app): Shared, Path((user, id)): ThreadPath) -> Result<Json<ThreadUsage>> {
    Ok(Json(app.states.of(&threads::find(&app, user, &id).await?).await?.usage(id)))
}

async fn halt(State(app): Shared, Path(user): Path<UserId>) -> Result<StatusCode> {
    crate::batch::halt(&app, user).await.map(|()| StatusCode::NO_CONTENT)
}

async fn count_unfed(State(app): Shared, Path(user): Path<UserId>) -> Result<Json<u32>> {
    Ok(Json(app.store.count_backlogs(user, None).await?))
}

async fn discard_unfed(State(app): Shared, Path(user): Path<UserId>) -> Result<StatusCode> {
    app.store.discard_backlogs(user).await?;
    crate::memory_feed::catch_up(&app, user, None).await;
    Ok(StatusCode::NO_CONTENT)
}

async fn values(State(app): Shared, Path((user, id)): ThreadPath) -> Result<Json<Values>> {
    Ok(Json(app.states.of(&threads::find(&app, user, &id).await?).await?.values()))
}

async fn search(State(app): Shared, Path(user): Path<UserId>, Json(search): Json<SearchThreads>) -> Result<Response> {
    Ok(super::bodies::json_array(threads::search(&app, user, search).await?))
}

async fn call_program(
    State(app): Shared,
    Path((user, name)): Path<(UserId, String)>,
    Json(call): Json<CallProgram>,
) -> Result<Json<ProgramOutcome>> {
    // The program goes on if the caller hangs up, so its writes and its files must too.
    let called = brocket_service::request_id::spawn(crate::programs::call_alone(app, user, name, call)).await;
    called.unwrap_or_else(|cause| std::panic::resume_unwind(cause.into_panic())).map(Json)
}
