//! What the other services ask of the gateway.

use axum::Router;
use axum::extract::State;
use axum::routing::{get, post};
use brocket_protocol::gateway::{Me, Token};
use brocket_protocol::model::RunSettings;
use brocket_protocol::setup::{RunSetup, SetupRequest};
use brocket_service::{ApiError, Authenticator, Json, Query};
use serde::Deserialize;

use crate::setup;
use crate::state::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/internal/run-settings", get(run_settings))
        .route("/internal/run-setup", post(run_setup))
        .route("/internal/search", post(super::search::for_run))
        .route("/internal/audit", post(super::audit::from_runtime))
        .route("/internal/authenticate", post(authenticate))
        .merge(super::limits::internal_routes())
        .merge(super::mcp::internal_routes())
        .merge(super::memory_for_runs::internal_routes())
}

#[derive(Deserialize)]
struct RunQuery {
    model_name: Option<String>,
}

async fn run_settings(State(app): State<App>, Query(query): Query<RunQuery>) -> Result<Json<RunSettings>, ApiError> {
    Ok(Json(setup::models(&app, query.model_name.as_deref()).await?))
}

async fn run_setup(State(app): State<App>, Json(request): Json<SetupRequest>) -> Result<Json<RunSetup>, ApiError> {
    let ((), setup) = tokio::try_join!(app.accounts.refuse_disabled(request.user), setup::for_run(&app, &request))?;
    Ok(Json(setup))
}

async fn authenticate(State(app): State<App>, Json(body): Json<Token>) -> Result<Json<Me>, ApiError> {
    Ok(Json(app.accounts.user(&body.token).await?.into()))
}
