//! What the gateway asks for its routes of feedback.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use brocket_protocol::feedback::{Feedback, FeedbackReport, GiveFeedback};
use brocket_protocol::id::{RunId, ThreadId, UserId};
use brocket_service::{Json, Path, Query};
use serde::Deserialize;

use super::Shared;
use crate::error::Result;
use crate::threads::{feedback, find};
use crate::{App, query};

type RunPath = Path<(UserId, ThreadId, RunId)>;

pub(super) fn routes() -> Router<Arc<App>> {
    let of_one_run = get(of_run).put(give).delete(withdraw);
    Router::new()
        .route("/internal/runtime/users/{user_id}/threads/{thread_id}/feedback", get(of_thread))
        .route("/internal/runtime/users/{user_id}/threads/{thread_id}/feedback/{run_id}", of_one_run)
        .route("/internal/runtime/feedback", get(report))
}

async fn of_thread(State(app): Shared, Path((user, id)): Path<(UserId, ThreadId)>) -> Result<Json<Vec<Feedback>>> {
    Ok(Json(app.store.feedback(&find(&app, user, &id).await?.id).await?))
}

async fn of_run(State(app): Shared, Path((user, id, run)): RunPath) -> Result<Json<Vec<Feedback>>> {
    feedback::of_run(&app, &find(&app, user, &id).await?, run).await.map(Json)
}

async fn give(
    State(app): Shared,
    Path((user, id, run)): RunPath,
    Json(given): Json<GiveFeedback>,
) -> Result<Json<Feedback>> {
    feedback::give(&app, &find(&app, user, &id).await?, run, given).await.map(Json)
}

async fn withdraw(State(app): Shared, Path((user, id, run)): RunPath) -> Result<StatusCode> {
    feedback::withdraw(&app, &find(&app, user, &id).await?, run).await.map(|()| StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
struct Page {
    limit: Option<u32>,
    offset: Option<u32>,
}

async fn report(State(app): Shared, Query(page): Query<Page>) -> Result<Json<FeedbackReport>> {
    Ok(Json(app.store.feedback_report(query::page(page.limit, 50, page.offset)?).await?))
}
