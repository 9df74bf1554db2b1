use axum::extract::State;
use brocket_protocol::activity::{Activity, ModelRequest, Timeline};
use brocket_protocol::id::{EntryId, RunId, ThreadId};
use brocket_service::{Json, Path, User};
use utoipa_axum::routes;

use super::runs::RunPath;
use super::{Routes, Shared};
use crate::error::Result;
use crate::{monitor, runs};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(get_activity)).routes(routes!(get_timeline)).routes(routes!(get_model_request))
}

/// List your runs that are running, queued or waiting for you, and those that ended last
#[utoipa::path(get, path = "/activity", tag = "Runs", responses((status = 200, body = Activity)))]
async fn get_activity(State(app): Shared, user: User) -> Result<Json<Activity>> {
    monitor::activity(&app, user.id).await.map(Json)
}

/// Get a run's steps, with their time, tokens and cost
#[utoipa::path(get, path = "/threads/{thread_id}/runs/{run_id}/timeline", tag = "Runs",
    params(("thread_id" = ThreadId, Path), ("run_id" = RunId, Path)), responses((status = 200, body = Timeline)))]
async fn get_timeline(State(app): Shared, user: User, Path((thread, run)): RunPath) -> Result<Json<Timeline>> {
    monitor::timeline(&app, runs::find(&app, user.id, &thread, run).await?.0).await.map(Json)
}

/// Get the request that the model answered at a step
#[utoipa::path(get, path = "/threads/{thread_id}/runs/{run_id}/timeline/{step_id}/request", tag = "Runs",
    params(("thread_id" = ThreadId, Path), ("run_id" = RunId, Path), ("step_id" = EntryId, Path)),
    responses((status = 200, body = ModelRequest)))]
async fn get_model_request(
    State(app): Shared,
    user: User,
    Path((thread, run, step)): Path<(ThreadId, RunId, EntryId)>,
) -> Result<Json<ModelRequest>> {
    monitor::request(&app, &user, &runs::find(&app, user.id, &thread, run).await?.0, step).await.map(Json)
}
