//! What the gateway asks about users' limits and usage.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::routing::{get, post, put};
use brocket_protocol::id::UserId;
use brocket_protocol::ledger::{LedgerLine, ModelCall, Month};
use brocket_protocol::limits::{LimitTable, StorageUse, UserLimits};
use brocket_service::{Json, Path, Query};
use serde::Deserialize;

use super::Shared;
use crate::error::Result;
use crate::{App, limits};

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/internal/runtime/limits", get(table).put(set_defaults))
        .route("/internal/runtime/ledger", get(ledger))
        .route("/internal/runtime/users/{user_id}/limits", put(set).delete(unset))
        .route("/internal/runtime/users/{user_id}/budget", get(check_budget))
        .route("/internal/runtime/users/{user_id}/model-calls", post(record))
        .route("/internal/runtime/users/{user_id}/requests", post(count_request))
        .route("/internal/runtime/users/{user_id}/storage", get(storage))
}

async fn table(State(app): Shared) -> Result<Json<LimitTable>> {
    Ok(Json(app.store.limits().await?))
}

async fn set_defaults(State(app): Shared, Json(new): Json<UserLimits>) -> Result<Json<()>> {
    limits::set(&app, None, Some(new)).await.map(Json)
}

async fn set(State(app): Shared, Path(user): Path<UserId>, Json(new): Json<UserLimits>) -> Result<Json<()>> {
    limits::set(&app, Some(user), Some(new)).await.map(Json)
}

async fn unset(State(app): Shared, Path(user): Path<UserId>) -> Result<Json<()>> {
    limits::set(&app, Some(user), None).await.map(Json)
}

#[derive(Deserialize)]
struct LedgerQuery {
    month: Month,
    user: Option<UserId>,
}

async fn ledger(State(app): Shared, Query(query): Query<LedgerQuery>) -> Result<Json<Vec<LedgerLine>>> {
    Ok(Json(app.store.ledger(query.user, query.month).await?))
}

async fn check_budget(State(app): Shared, Path(user): Path<UserId>) -> Result<Json<()>> {
    limits::check_budget(&app, user).await.map(Json)
}

async fn record(State(app): Shared, Path(user): Path<UserId>, Json(call): Json<ModelCall>) -> Result<Json<()>> {
    Ok(Json(app.store.record_call(user, &call).await?))
}

async fn count_request(
    State(app): Shared,
    Path(user): Path<UserId>,
    Json(per_minute): Json<u32>,
) -> Result<Json<Option<Duration>>> {
    Ok(Json(app.store.count_request(user, per_minute).await?))
}

async fn storage(State(app): Shared, Path(user): Path<UserId>) -> Result<Json<StorageUse>> {
    limits::storage(&app, user).await.map(Json)
}
