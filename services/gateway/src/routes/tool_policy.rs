//! Reading and replacing the tool policy.

use axum::extract::State;
use brocket_protocol::policy::ToolPolicy;
use brocket_service::{Admin, ApiError, Json};
use serde_json::Value;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::state::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(tool_policy_get, tool_policy_set))
}

/// Which tool calls are allowed, asked about or denied
#[utoipa::path(get, path = "/api/tool-policy", tag = "Tool policy", responses((status = 200, body = ToolPolicy)))]
async fn tool_policy_get(State(app): State<App>) -> Result<Json<ToolPolicy>, ApiError> {
    app.policy.get().await.map(Json)
}

/// Replace the policy for runs that start from now on (admin)
///
/// Refused with 409 while config.yaml sets it.
#[utoipa::path(put, path = "/api/tool-policy", tag = "Tool policy", request_body = ToolPolicy,
    responses((status = 200, body = ToolPolicy)))]
async fn tool_policy_set(
    State(app): State<App>,
    Admin(admin): Admin,
    Json(body): Json<Value>,
) -> Result<Json<ToolPolicy>, ApiError> {
    // Every field has a default, so a forgotten body would otherwise allow everything.
    if body.as_object().is_none_or(|fields| fields.is_empty()) {
        return Err(ApiError::unprocessable("Send a policy. `{\"default\": \"allow\"}` allows everything."));
    }
    let Json(policy) = Json::from_bytes(body.to_string().as_bytes())?;
    app.policy.set(admin.id, &policy).await?;
    Ok(Json(policy))
}
