//! Configuring MCP servers and watching them, which only an admin may, and a run's calls to them.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use brocket_mcp::config::{Extensions, read_server};
use brocket_protocol::Object;
use brocket_protocol::mcp::{
    ImportMcp, ImportedMcp, McpCall, McpCatalog, McpConfig, McpRefusal, McpResult, McpServer, McpServerList,
    McpServerView, SwitchMcpServer,
};
use brocket_service::{Admin, ApiError, Json, Path};
use brocket_store::gateway::McpChange;
use serde::Deserialize;
use serde_json::Value;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::state::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(mcp_config_get, mcp_config_set, mcp_config_switch))
        .routes(routes!(mcp_import))
        .routes(routes!(mcp_servers_list))
        .routes(routes!(mcp_server_save, mcp_server_delete))
        .routes(routes!(mcp_server_reconnect))
}

pub(super) fn internal_routes() -> Router<App> {
    Router::new()
        .route("/internal/mcp/ready", get(async |State(app): State<App>| app.mcp.ready().await.map(drop)))
        .route("/internal/mcp/catalog", get(catalog))
        .route("/internal/mcp/call", post(call))
        .route("/internal/mcp/refusal", post(refusal))
}

/// Every server's settings, with the secrets masked (admin)
#[utoipa::path(get, path = "/api/mcp/config", tag = "MCP", responses((status = 200, body = McpConfig)))]
async fn mcp_config_get(State(app): State<App>, _: Admin) -> Result<Json<McpConfig>, ApiError> {
    config(&app).await
}

#[derive(Deserialize)]
struct SentConfig {
    #[serde(alias = "mcpServers")]
    mcp_servers: Object,
}

/// Replace all the servers (admin)
///
/// One that is left out is removed, or turned off if extensions_config.json has it.
#[utoipa::path(put, path = "/api/mcp/config", tag = "MCP", request_body = McpConfig,
    responses((status = 200, body = McpConfig)))]
async fn mcp_config_set(
    State(app): State<App>,
    Admin(admin): Admin,
    Json(body): Json<SentConfig>,
) -> Result<Json<McpConfig>, ApiError> {
    let servers = body.mcp_servers.into_iter().map(|(name, settings)| named(name, &settings));
    app.mcp.save(admin.id, servers.collect::<Result<_, _>>()?, true).await?;
    config(&app).await
}

/// Turn one server on or off (admin)
#[utoipa::path(patch, path = "/api/mcp/config", tag = "MCP", request_body = SwitchMcpServer,
    responses((status = 200, body = McpConfig)))]
async fn mcp_config_switch(
    State(app): State<App>,
    Admin(admin): Admin,
    Json(body): Json<SwitchMcpServer>,
) -> Result<Json<McpConfig>, ApiError> {
    app.mcp.change(admin.id, body.server_name, McpChange::Switch(body.enabled)).await?;
    config(&app).await
}

/// Add the servers of a pasted file (admin)
///
/// They replace those of the same names. If one is wrong, none is saved.
#[utoipa::path(post, path = "/api/mcp/import", tag = "MCP", request_body = ImportMcp,
    responses((status = 200, body = ImportedMcp)))]
async fn mcp_import(
    State(app): State<App>,
    Admin(admin): Admin,
    Json(body): Json<ImportMcp>,
) -> Result<Json<ImportedMcp>, ApiError> {
    let Extensions { servers, faults, skills, mut warnings } =
        Extensions::read(&body.text).map_err(|cause| ApiError::unprocessable(format!("{cause}.")))?;
    if !faults.is_empty() {
        return Err(ApiError::unprocessable(faults.join(" ")));
    }
    if servers.is_empty() && skills.is_empty() {
        return Err(ApiError::unprocessable("The text has no servers. They go under `mcpServers` or `servers`."));
    }
    let names = servers.keys().cloned().collect();
    app.mcp.save(admin.id, servers, false).await?;
    let mut switched = Vec::new();
    if !skills.is_empty() {
        match app.skills.choose(&app, admin.id, &skills).await {
            Ok(()) => switched.extend(skills.into_keys()),
            Err(refusal) => warnings.push(format!("`skills` was not applied. {refusal}")),
        }
    }
    Ok(Json(ImportedMcp { servers: names, skills: switched, warnings }))
}

/// Every server with its state, tools and last error (admin)
#[utoipa::path(get, path = "/api/mcp/servers", tag = "MCP", responses((status = 200, body = McpServerList)))]
async fn mcp_servers_list(State(app): State<App>, _: Admin) -> Result<Json<McpServerList>, ApiError> {
    Ok(Json(McpServerList { servers: app.mcp.views().await? }))
}

/// Add or replace one server (admin)
#[utoipa::path(put, path = "/api/mcp/servers/{name}", tag = "MCP", params(("name" = String, Path)),
    request_body = McpServer, responses((status = 200, body = McpServerView)))]
async fn mcp_server_save(
    State(app): State<App>,
    Admin(admin): Admin,
    Path(name): Path<String>,
    Json(settings): Json<Value>,
) -> Result<Json<McpServerView>, ApiError> {
    app.mcp.save(admin.id, [named(name.clone(), &settings)?].into(), false).await?;
    let view = app.mcp.views().await?.into_iter().find(|view| view.name == name);
    view.map(Json).ok_or_else(|| ApiError::conflict("Another admin has just removed it."))
}

/// Remove one server (admin)
///
/// One that extensions_config.json has goes back to the file's settings, and is refused with 409 if it has those.
#[utoipa::path(delete, path = "/api/mcp/servers/{name}", tag = "MCP", params(("name" = String, Path)),
    responses((status = 204)))]
async fn mcp_server_delete(
    State(app): State<App>,
    Admin(admin): Admin,
    Path(name): Path<String>,
) -> Result<StatusCode, ApiError> {
    app.mcp.change(admin.id, name, McpChange::Delete).await.map(|()| StatusCode::NO_CONTENT)
}

/// End a server's connection and make a new one (admin)
#[utoipa::path(post, path = "/api/mcp/servers/{name}/reconnect", tag = "MCP", params(("name" = String, Path)),
    responses((status = 204)))]
async fn mcp_server_reconnect(
    State(app): State<App>,
    Admin(admin): Admin,
    Path(name): Path<String>,
) -> Result<StatusCode, ApiError> {
    app.mcp.change(admin.id, name, McpChange::Reconnect).await.map(|()| StatusCode::NO_CONTENT)
}

fn named(name: String, settings: &Value) -> Result<(String, McpServer), ApiError> {
    read_server(&name, settings).map(|(server, _)| (name, server)).map_err(ApiError::unprocessable)
}

async fn config(app: &App) -> Result<Json<McpConfig>, ApiError> {
    Ok(Json(McpConfig {
        mcp_servers: app.mcp.views().await?.into_iter().map(|view| (view.name, view.config)).collect(),
    }))
}

async fn catalog(State(app): State<App>) -> Result<Json<Arc<McpCatalog>>, ApiError> {
    Ok(Json(app.mcp.ready().await?.catalog().await))
}

async fn call(State(app): State<App>, Json(call): Json<McpCall>) -> Result<Json<McpResult>, ApiError> {
    Ok(Json(app.mcp.ready().await?.call(call).await))
}

async fn refusal(State(app): State<App>, Json(refusal): Json<McpRefusal>) {
    app.mcp.hub.note_refusal(refusal);
}
