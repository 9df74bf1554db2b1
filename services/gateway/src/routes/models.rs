//! Listing, saving and testing models.

use std::time::Instant;

use axum::extract::State;
use brocket_protocol::gateway::{
    Deleted, ModelInfo, ModelList, ModelPreset, ModelPresets, ModelTestResult, SaveModel, TestModel,
};
use brocket_service::{Admin, ApiError, Json, Path, User};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::state::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(models_list))
        .routes(routes!(models_get, models_save, models_delete))
        .routes(routes!(models_presets))
        .routes(routes!(models_test))
}

/// List the models
#[utoipa::path(get, path = "/api/models", tag = "Models", responses((status = 200, body = ModelList)))]
async fn models_list(State(app): State<App>, user: User) -> Result<Json<ModelList>, ApiError> {
    Ok(Json(ModelList { models: app.models.all().await?.iter().map(|model| model.info(user.admin)).collect() }))
}

/// Describe one model
#[utoipa::path(get, path = "/api/models/{name}", tag = "Models", params(("name" = String, Path)),
    responses((status = 200, body = ModelInfo)))]
async fn models_get(State(app): State<App>, user: User, Path(name): Path<String>) -> Result<Json<ModelInfo>, ApiError> {
    Ok(Json(app.models.find(Some(&name)).await?.info(user.admin)))
}

/// Add or change a model (admin)
#[utoipa::path(put, path = "/api/models/{name}", tag = "Models", params(("name" = String, Path)),
    responses((status = 200, body = ModelInfo)))]
async fn models_save(
    State(app): State<App>,
    Admin(admin): Admin,
    Path(name): Path<String>,
    Json(change): Json<SaveModel>,
) -> Result<Json<ModelInfo>, ApiError> {
    Ok(Json(app.models.save(admin.id, &name, change).await?.info(true)))
}

/// Delete a model and its key (admin)
#[utoipa::path(delete, path = "/api/models/{name}", tag = "Models", params(("name" = String, Path)),
    responses((status = 200, body = Deleted)))]
async fn models_delete(State(app): State<App>, _: Admin, Path(name): Path<String>) -> Result<Json<Deleted>, ApiError> {
    app.models.delete(&name).await?;
    Ok(Json(Deleted::of(format_args!("model {name}"))))
}

/// List starting values for well-known providers
#[utoipa::path(get, path = "/api/model-presets", tag = "Models", responses((status = 200, body = ModelPresets)))]
async fn models_presets() -> Json<ModelPresets> {
    let presets = brocket_llm::PRESETS.iter().map(|preset| ModelPreset {
        id: preset.id.into(),
        label: preset.label.into(),
        base_url: preset.base_url.into(),
        model: preset.model.into(),
        needs_key: preset.needs_key,
        help: preset.help.into(),
    });
    Json(ModelPresets { presets: presets.collect() })
}

/// Send a model one short request (admin)
///
/// A provider's refusal is a 200 with `ok` false. Nothing is saved.
#[utoipa::path(post, path = "/api/model-test", tag = "Models", responses((status = 200, body = ModelTestResult)))]
async fn models_test(State(app): State<App>, _: Admin, Json(test): Json<TestModel>) -> Json<ModelTestResult> {
    let started = Instant::now();
    let outcome = match app.models.for_test(test).await {
        Ok(model) => app.llm.test(&model).await.map_err(|error| error.to_string()),
        Err(refusal) => Err(refusal.detail),
    };
    Json(ModelTestResult {
        ok: outcome.is_ok(),
        detail: outcome.err().unwrap_or_else(|| "The model answered.".into()),
        latency_ms: started.elapsed().as_millis() as u64,
    })
}
