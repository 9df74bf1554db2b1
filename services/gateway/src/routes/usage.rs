//! What users have used.

use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use brocket_protocol::id::UserId;
use brocket_protocol::ledger::{Month, UsageReport};
use brocket_service::{Admin, ApiError, Json, Query, User};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::state::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(usage_own)).routes(routes!(usage_team))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct UsageQuery {
    /// As in `2026-03`, in UTC. By default this one.
    #[param(value_type = Option<String>)]
    month: Option<Month>,
    /// `csv` gives a line for each day, user, model and purpose.
    #[param(inline)]
    format: Option<UsageFormat>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum UsageFormat {
    Json,
    Csv,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Whose {
    /// Only this user's.
    #[param(value_type = Option<String>)]
    user_id: Option<UserId>,
}

/// Your model calls of a month, with their tokens and cost
#[utoipa::path(get, path = "/api/usage", tag = "Usage", params(UsageQuery), responses((status = 200, body = UsageReport)))]
async fn usage_own(State(app): State<App>, user: User, Query(query): Query<UsageQuery>) -> Result<Response, ApiError> {
    answer(&app, Some(user.id), query).await
}

/// Everybody's model calls of a month (admin)
#[utoipa::path(get, path = "/api/usage/team", tag = "Usage", params(UsageQuery, Whose),
    responses((status = 200, body = UsageReport)))]
async fn usage_team(
    State(app): State<App>,
    _: Admin,
    Query(query): Query<UsageQuery>,
    Query(whose): Query<Whose>,
) -> Result<Response, ApiError> {
    if let Some(user) = whose.user_id {
        app.limits.require_user(user).await?;
    }
    answer(&app, whose.user_id, query).await
}

async fn answer(app: &App, user: Option<UserId>, query: UsageQuery) -> Result<Response, ApiError> {
    let month = query.month.unwrap_or_else(Month::current);
    Ok(match query.format {
        None | Some(UsageFormat::Json) => Json(app.limits.report(user, month).await?).into_response(),
        Some(UsageFormat::Csv) => {
            let headers = [
                (header::CONTENT_TYPE, "text/csv; charset=utf-8".to_owned()),
                (header::CONTENT_DISPOSITION, format!("attachment; filename=\"usage-{month}.csv\"")),
            ];
            (headers, app.limits.spreadsheet(user, month).await?).into_response()
        }
    })
}
