//! What the runtime asks of memory, and tells it.

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::routing::post;
use brocket_protocol::recall::{FactRequest, Findings, Lookup, RecallRequest, Recollection};
use brocket_service::{ApiError, Json, MAX_JSON_BYTES};

use crate::memory::{feed, for_runs};
use crate::state::App;

/// A delivery can hold all that one request wrote to a thread, and more.
const MAX_FEED_BYTES: usize = 4 * MAX_JSON_BYTES;

pub(super) fn internal_routes() -> Router<App> {
    Router::new()
        .route("/internal/memory/feed", post(take_feed))
        .route("/internal/memory/recall", post(recall))
        .route("/internal/memory/search", post(search))
        .route("/internal/memory/facts", post(change_fact))
}

async fn take_feed(State(app): State<App>, body: Body) -> Result<Json<Vec<bool>>, ApiError> {
    let Json(news) = Json::read(body, MAX_FEED_BYTES).await?;
    Ok(Json(feed::take(&app, news).await))
}

async fn recall(
    State(app): State<App>,
    Json(request): Json<RecallRequest>,
) -> Result<Json<Vec<Recollection>>, ApiError> {
    for_runs::recall(&app, &request).await.map(Json)
}

async fn search(State(app): State<App>, Json(lookup): Json<Lookup>) -> Result<Json<Findings>, ApiError> {
    for_runs::search(&app, &lookup).await.map(Json)
}

async fn change_fact(State(app): State<App>, Json(request): Json<FactRequest>) -> Result<Json<String>, ApiError> {
    for_runs::change(&app, request).await.map(Json)
}
