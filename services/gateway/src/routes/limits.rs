//! What users may use.

use axum::extract::State;
use axum::http::StatusCode;
use brocket_protocol::id::UserId;
use brocket_protocol::limits::{UserLimits, UserStanding};
use brocket_service::{Admin, ApiError, Json, Path, User};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::limits;
use crate::state::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(limits_own))
        .routes(routes!(limits_get_defaults, limits_set_defaults))
        .routes(routes!(limits_get, limits_set, limits_unset))
}

pub(super) fn internal_routes() -> axum::Router<App> {
    let check = async |State(app): State<App>, Path(user): Path<UserId>| limits::storage::check(&app, user, 1).await;
    axum::Router::new().route("/internal/users/{user_id}/storage-check", axum::routing::post(check))
}

/// Your limits, and how much of them you have used
#[utoipa::path(get, path = "/api/usage/limits", tag = "Usage", responses((status = 200, body = UserStanding)))]
async fn limits_own(State(app): State<App>, user: User) -> Result<Json<UserStanding>, ApiError> {
    limits::standing(&app, user.id).await.map(Json)
}

/// The limits of each user who has none of their own (admin)
#[utoipa::path(get, path = "/api/limits", tag = "Usage", responses((status = 200, body = UserLimits)))]
async fn limits_get_defaults(State(app): State<App>, _: Admin) -> Result<Json<UserLimits>, ApiError> {
    Ok(Json(app.limits.table().await?.defaults))
}

/// Replace the default limits (admin)
#[utoipa::path(put, path = "/api/limits", tag = "Usage", request_body = UserLimits,
    responses((status = 200, body = UserLimits)))]
async fn limits_set_defaults(
    State(app): State<App>,
    _: Admin,
    Json(new): Json<UserLimits>,
) -> Result<Json<UserLimits>, ApiError> {
    limits::set(&app, None, Some(new)).await.map(|()| Json(new))
}

/// A user's limits, and how much of them is used (admin)
#[utoipa::path(get, path = "/api/users/{user_id}/limits", tag = "Usage", params(("user_id" = String, Path)),
    responses((status = 200, body = UserStanding)))]
async fn limits_get(
    State(app): State<App>,
    _: Admin,
    Path(user): Path<UserId>,
) -> Result<Json<UserStanding>, ApiError> {
    app.limits.require_user(user).await?;
    limits::standing(&app, user).await.map(Json)
}

/// Give a user limits of their own, in place of all the defaults (admin)
#[utoipa::path(put, path = "/api/users/{user_id}/limits", tag = "Usage", params(("user_id" = String, Path)),
    request_body = UserLimits, responses((status = 200, body = UserLimits)))]
async fn limits_set(
    State(app): State<App>,
    _: Admin,
    Path(user): Path<UserId>,
    Json(new): Json<UserLimits>,
) -> Result<Json<UserLimits>, ApiError> {
    limits::set(&app, Some(user), Some(new)).await.map(|()| Json(new))
}

/// Put a user back on the default limits (admin)
#[utoipa::path(delete, path = "/api/users/{user_id}/limits", tag = "Usage", params(("user_id" = String, Path)),
    responses((status = 204)))]
async fn limits_unset(State(app): State<App>, _: Admin, Path(user): Path<UserId>) -> Result<StatusCode, ApiError> {
    limits::set(&app, Some(user), None).await.map(|()| StatusCode::NO_CONTENT)
}
