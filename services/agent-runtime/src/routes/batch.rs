use axum::extract::State;
use axum::http::StatusCode;
use brocket_protocol::batch::{CancelRuns, PruneThreads, Pruned};
use brocket_protocol::run::{CancelAction, CreateRun, Run, RunStatus};
use brocket_service::{Json, Query, User};
use utoipa_axum::routes;

use super::parameters::Parameters;
use super::{Routes, Shared};
use crate::error::Result;
use crate::{batch, views};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(create_runs)).routes(routes!(cancel_runs)).routes(routes!(prune_threads))
}

/// Start several runs without threads, in the background
#[utoipa::path(post, path = "/runs/batch", tag = "Runs", request_body = Vec<CreateRun>,
    responses((status = 200, body = Vec<Run>)))]
async fn create_runs(State(app): Shared, user: User, Json(requests): Json<Vec<CreateRun>>) -> Result<Json<Vec<Run>>> {
    let started = batch::start(&app, user.id, requests).await?.into_iter();
    Ok(Json(started.map(|(run, request)| Run { status: RunStatus::Pending, ..views::run(run, request) }).collect()))
}

/// Cancel several runs
#[utoipa::path(post, path = "/runs/cancel", tag = "Runs", params(("action" = Option<CancelAction>, Query)),
    request_body = CancelRuns,
    responses((status = 204, description = "Stopping"), (status = 404, description = "None is queued or running")))]
async fn cancel_runs(
    State(app): Shared,
    user: User,
    Query(query): Query<Parameters>,
    Json(which): Json<CancelRuns>,
) -> Result<StatusCode> {
    let action = query.one("action")?.unwrap_or_default();
    batch::cancel(&app, user.id, which, action).await.map(|()| StatusCode::NO_CONTENT)
}

/// Delete several threads
#[utoipa::path(post, path = "/threads/prune", tag = "Threads", request_body = PruneThreads,
    responses((status = 200, body = Pruned)))]
async fn prune_threads(State(app): Shared, user: User, Json(prune): Json<PruneThreads>) -> Result<Json<Pruned>> {
    batch::prune(&app, user.id, prune).await.map(Json)
}
