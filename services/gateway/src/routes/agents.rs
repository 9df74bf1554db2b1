//! Model agents.

use axum::extract::State;
use axum::http::StatusCode;
use brocket_protocol::agent::{Agent, AgentChange, AgentList};
use brocket_service::{ApiError, Json, Path, User};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::agents::BUILT_IN;
use crate::state::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(agents_list, agents_add)).routes(routes!(
        agents_get,
        agents_change,
        agents_delete
    ))
}

/// List your agents, and the built-in ones
#[utoipa::path(get, path = "/api/agents", tag = "Agents", responses((status = 200, body = AgentList)))]
async fn agents_list(State(app): State<App>, user: User) -> Result<Json<AgentList>, ApiError> {
    Ok(Json(AgentList { agents: app.agents.own(user.id).await?, builtin: BUILT_IN.to_vec() }))
}

/// Define an agent
///
/// The lead can then delegate to it, a workflow can name it, and a run with `agent_name` chats with it.
#[utoipa::path(post, path = "/api/agents", tag = "Agents", request_body = Agent, responses((status = 201, body = Agent)))]
async fn agents_add(
    State(app): State<App>,
    user: User,
    Json(agent): Json<Agent>,
) -> Result<(StatusCode, Json<Agent>), ApiError> {
    Ok((StatusCode::CREATED, Json(app.agents.add(user.id, agent).await?)))
}

/// Read an agent
#[utoipa::path(get, path = "/api/agents/{name}", tag = "Agents", params(("name" = String, Path)),
    responses((status = 200, body = Agent)))]
async fn agents_get(State(app): State<App>, user: User, Path(name): Path<String>) -> Result<Json<Agent>, ApiError> {
    app.agents.find(user.id, &name).await.map(Json)
}

/// Change an agent of yours
#[utoipa::path(put, path = "/api/agents/{name}", tag = "Agents", params(("name" = String, Path)),
    request_body = AgentChange, responses((status = 200, body = Agent)))]
async fn agents_change(
    State(app): State<App>,
    user: User,
    Path(name): Path<String>,
    Json(change): Json<AgentChange>,
) -> Result<Json<Agent>, ApiError> {
    app.agents.change(user.id, &name, change).await.map(Json)
}

/// Delete an agent of yours, with its memory
#[utoipa::path(delete, path = "/api/agents/{name}", tag = "Agents", params(("name" = String, Path)), responses((status = 204)))]
async fn agents_delete(State(app): State<App>, user: User, Path(name): Path<String>) -> Result<StatusCode, ApiError> {
    app.agents.delete(user.id, &name).await?;
    crate::memory::forget_agent(&app, user.id, &name).await.map(|()| StatusCode::NO_CONTENT)
}
