//! The service behind `web_search`.

use axum::extract::State;
use brocket_protocol::gateway::ModelTestResult;
use brocket_protocol::web::{SaveSearch, SearchHit, SearchRequest, SearchSettings};
use brocket_service::{Admin, ApiError, Json};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::state::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(search_get, search_set, search_reset)).routes(routes!(search_test))
}

/// The search service in force (admin)
#[utoipa::path(get, path = "/api/search", tag = "Web search", responses((status = 200, body = SearchSettings)))]
async fn search_get(State(app): State<App>, _: Admin) -> Result<Json<SearchSettings>, ApiError> {
    app.search.settings().await.map(Json)
}

/// Choose the search service (admin)
#[utoipa::path(put, path = "/api/search", tag = "Web search", request_body = SaveSearch,
    responses((status = 200, body = SearchSettings)))]
async fn search_set(
    State(app): State<App>,
    Admin(admin): Admin,
    Json(settings): Json<SaveSearch>,
) -> Result<Json<SearchSettings>, ApiError> {
    app.search.save(admin.id, Some(settings)).await.map(Json)
}

/// Go back to the service of config.yaml or the environment (admin)
#[utoipa::path(delete, path = "/api/search", tag = "Web search", responses((status = 200, body = SearchSettings)))]
async fn search_reset(State(app): State<App>, Admin(admin): Admin) -> Result<Json<SearchSettings>, ApiError> {
    app.search.save(admin.id, None).await.map(Json)
}

/// Make one search with these settings, without saving them (admin)
#[utoipa::path(post, path = "/api/search/test", tag = "Web search", request_body = SaveSearch,
    responses((status = 200, body = ModelTestResult)))]
async fn search_test(
    State(app): State<App>,
    _: Admin,
    Json(settings): Json<SaveSearch>,
) -> Result<Json<ModelTestResult>, ApiError> {
    app.search.test(settings).await.map(Json)
}

pub(super) async fn for_run(
    State(app): State<App>,
    Json(request): Json<SearchRequest>,
) -> Result<Json<Result<Vec<SearchHit>, String>>, ApiError> {
    app.search.run(&app.sandboxes, request).await.map(Json)
}
