//! Ratings of answers. The runtime keeps them.

use axum::extract::State;
use axum::http::Method;
use brocket_protocol::feedback::{Feedback, FeedbackReport, GiveFeedback};
use brocket_protocol::gateway::Deleted;
use brocket_protocol::id::RunId;
use brocket_service::{Admin, ApiError, Json, Path, Query};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::owned_thread::{OwnedThread, ThreadPath};
use crate::state::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(feedback_give, feedback_replace, feedback_of_run, feedback_withdraw))
        .routes(routes!(feedback_of_thread))
        .routes(routes!(feedback_report))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct RunPath {
    #[param(value_type = String)]
    run_id: RunId,
}

impl RunPath {
    fn of(&self, thread: &OwnedThread) -> String {
        thread.at_runtime(&format!("/feedback/{}", self.run_id))
    }
}

/// Rate a run's answer
///
/// It replaces the rating and the comment that the run had. Admins can read both, but not the thread.
#[utoipa::path(post, path = "/api/threads/{thread_id}/runs/{run_id}/feedback", tag = "Feedback",
    params(ThreadPath, RunPath), request_body = GiveFeedback, responses((status = 200, body = Feedback)))]
async fn feedback_give(
    State(app): State<App>,
    thread: OwnedThread,
    Path(run): Path<RunPath>,
    Json(given): Json<GiveFeedback>,
) -> Result<Json<Feedback>, ApiError> {
    Ok(Json(app.runtime.call(Method::PUT, &run.of(&thread), Some(&given)).await?))
}

/// Rate a run's answer, as POST does
#[utoipa::path(put, path = "/api/threads/{thread_id}/runs/{run_id}/feedback", tag = "Feedback",
    params(ThreadPath, RunPath), request_body = GiveFeedback, responses((status = 200, body = Feedback)))]
async fn feedback_replace(
    app: State<App>,
    thread: OwnedThread,
    run: Path<RunPath>,
    given: Json<GiveFeedback>,
) -> Result<Json<Feedback>, ApiError> {
    feedback_give(app, thread, run, given).await
}

/// Get a run's feedback, as a list of one or none
#[utoipa::path(get, path = "/api/threads/{thread_id}/runs/{run_id}/feedback", tag = "Feedback",
    params(ThreadPath, RunPath), responses((status = 200, body = Vec<Feedback>)))]
async fn feedback_of_run(
    State(app): State<App>,
    thread: OwnedThread,
    Path(run): Path<RunPath>,
) -> Result<Json<Vec<Feedback>>, ApiError> {
    Ok(Json(app.runtime.call(Method::GET, &run.of(&thread), None::<&()>).await?))
}

/// Take a run's feedback back
#[utoipa::path(delete, path = "/api/threads/{thread_id}/runs/{run_id}/feedback", tag = "Feedback",
    params(ThreadPath, RunPath), responses((status = 200, body = Deleted)))]
async fn feedback_withdraw(
    State(app): State<App>,
    thread: OwnedThread,
    Path(run): Path<RunPath>,
) -> Result<Json<Deleted>, ApiError> {
    app.runtime.call::<(), ()>(Method::DELETE, &run.of(&thread), None).await?;
    Ok(Json(Deleted::of("the feedback")))
}

/// List the feedback on a thread's runs
#[utoipa::path(get, path = "/api/threads/{thread_id}/feedback", tag = "Feedback", params(ThreadPath),
    responses((status = 200, body = Vec<Feedback>)))]
async fn feedback_of_thread(State(app): State<App>, thread: OwnedThread) -> Result<Json<Vec<Feedback>>, ApiError> {
    Ok(Json(app.runtime.call(Method::GET, &thread.at_runtime("/feedback"), None::<&()>).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Page {
    /// 50 by default, 1,000 at most.
    limit: Option<u32>,
    offset: Option<u32>,
}

/// List every user's feedback (admin)
#[utoipa::path(get, path = "/api/feedback", tag = "Feedback", params(Page),
    responses((status = 200, body = FeedbackReport)))]
async fn feedback_report(
    State(app): State<App>,
    _: Admin,
    Query(page): Query<Page>,
) -> Result<Json<FeedbackReport>, ApiError> {
    let (limit, offset) = (page.limit.unwrap_or(50), page.offset.unwrap_or_default());
    let path = format!("/internal/runtime/feedback?limit={limit}&offset={offset}");
    Ok(Json(app.runtime.call(Method::GET, &path, None::<&()>).await?))
}
