//! Gathers what a run may use. Every run waits for this, so nothing here may wait for a slow thing.

use axum::http::StatusCode;
use brocket_protocol::model::RunSettings;
use brocket_protocol::setup::{Equipment, RunSetup, SetupRequest};
use brocket_service::ApiError;

use crate::state::App;

pub(crate) async fn for_run(app: &App, request: &SetupRequest) -> Result<RunSetup, ApiError> {
    let (models, equipment) = tokio::join!(models(app, request.model_name.as_deref()), equipment(app, request));
    let models = match models {
        Err(error) if error.status == StatusCode::SERVICE_UNAVAILABLE => return Err(error),
        settled => settled.map_err(|error| error.detail),
    };
    Ok(RunSetup { models, equipment: equipment? })
}

/// Without a name, those of the default model.
pub(crate) async fn models(app: &App, name: Option<&str>) -> Result<RunSettings, ApiError> {
    let lineup = app.models.for_run(name.filter(|name| !name.is_empty())).await?;
    Ok(RunSettings { model: lineup.model, fallbacks: lineup.fallbacks, fast: lineup.fast })
}

async fn equipment(app: &App, _request: &SetupRequest) -> Result<Equipment, ApiError> {
    Ok(Equipment {
        // One line a part.
        tool_policy: app.policy.get().await?,
        programs: Vec::new(),
    })
}
