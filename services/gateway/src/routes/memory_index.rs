//! The index of meanings, over all users.

use axum::extract::State;
use brocket_protocol::memory::meaning::MeaningStatus;
use brocket_service::{Admin, ApiError, Json};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::state::{App, store_failure};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(memory_index_get, memory_index_rebuild))
}

/// How far all users' memories are indexed by meaning (admin)
#[utoipa::path(get, path = "/api/memory/index", tag = "Memory", responses((status = 200, body = MeaningStatus)))]
async fn memory_index_get(State(app): State<App>, _: Admin) -> Result<Json<MeaningStatus>, ApiError> {
    app.memory.meaning.status_of(None).await.map(Json).map_err(store_failure)
}

/// Make every vector again from its text, in the background (admin)
///
/// Refused with 409 while embeddings are off or Qdrant is down.
#[utoipa::path(post, path = "/api/memory/index", tag = "Memory", responses((status = 200, body = MeaningStatus)))]
async fn memory_index_rebuild(State(app): State<App>, admin: Admin) -> Result<Json<MeaningStatus>, ApiError> {
    app.memory.meaning.start_over().await.map_err(ApiError::conflict)?;
    memory_index_get(State(app), admin).await
}
