use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use brocket_protocol::assistant::{
    Assistant, AssistantFields, ChooseVersion, CreateAssistant, SearchAssistants, SearchVersions,
};
use brocket_service::{Json, Path, Query, User};
use serde_json::{Value, json};
use utoipa_axum::routes;

use super::parameters::Parameters;
use super::{Routes, Shared, bodies};
use crate::assistants::{self, graph};
use crate::error::Result;
use crate::query::{self, Selection};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_assistant))
        .routes(routes!(search_assistants))
        .routes(routes!(count_assistants))
        .routes(routes!(get_assistant, patch_assistant, delete_assistant))
        .routes(routes!(list_assistant_versions))
        .routes(routes!(choose_assistant_version))
        .routes(routes!(get_assistant_graph))
        .routes(routes!(get_assistant_schemas))
        .routes(routes!(get_assistant_subgraphs))
        .routes(routes!(get_info))
        .routes(routes!(get_ok))
}

/// Save an assistant
#[utoipa::path(post, path = "/assistants", tag = "Assistants", request_body = CreateAssistant,
    responses((status = 200, body = Assistant), (status = 409, description = "The id is taken")))]
async fn create_assistant(
    State(app): Shared,
    user: User,
    Json(create): Json<CreateAssistant>,
) -> Result<Json<Assistant>> {
    assistants::create(&app, user.id, create).await.map(Json)
}

/// Find assistants
#[utoipa::path(post, path = "/assistants/search", tag = "Assistants", request_body = SearchAssistants,
    responses((status = 200, body = Vec<Assistant>,
               headers(("X-Pagination-Next" = u32, description = "The next page's offset, if there is one")))))]
async fn search_assistants(State(app): Shared, user: User, Json(search): Json<SearchAssistants>) -> Result<Response> {
    let page = query::page(search.limit, 10, search.offset)?;
    let selection = Selection::of::<Assistant>(search.select.clone())?;
    Ok(bodies::page(&assistants::search(&app, user.id, &search).await?, page, &selection))
}

/// Count assistants
#[utoipa::path(post, path = "/assistants/count", tag = "Assistants", request_body = SearchAssistants,
    responses((status = 200, body = u32, content_type = "application/json")))]
async fn count_assistants(State(app): Shared, user: User, Json(search): Json<SearchAssistants>) -> Result<Json<usize>> {
    Ok(Json(assistants::search(&app, user.id, &search).await?.len()))
}

/// Get an assistant
#[utoipa::path(get, path = "/assistants/{assistant_id}", tag = "Assistants", params(("assistant_id" = String, Path)),
    responses((status = 200, body = Assistant)))]
async fn get_assistant(State(app): Shared, user: User, Path(id): Path<String>) -> Result<Json<Assistant>> {
    assistants::find(&app, user.id, &id).await.map(Json)
}

/// Change a saved assistant, which makes a new version
#[utoipa::path(patch, path = "/assistants/{assistant_id}", tag = "Assistants", params(("assistant_id" = String, Path)),
    request_body = AssistantFields,
    responses((status = 200, body = Assistant), (status = 409, description = "It is built in")))]
async fn patch_assistant(
    State(app): Shared,
    user: User,
    Path(id): Path<String>,
    Json(fields): Json<AssistantFields>,
) -> Result<Json<Assistant>> {
    assistants::patch(&app, user.id, &id, fields).await.map(Json)
}

/// Delete a saved assistant, with its crons
#[utoipa::path(delete, path = "/assistants/{assistant_id}", tag = "Assistants",
    params(("assistant_id" = String, Path),
           ("delete_threads" = Option<bool>, Query, description = "Also the threads that it ran in last")),
    responses((status = 204, description = "Deleted"), (status = 409, description = "It is built in")))]
async fn delete_assistant(
    State(app): Shared,
    user: User,
    Path(id): Path<String>,
    Query(query): Query<Parameters>,
) -> Result<StatusCode> {
    assistants::delete(&app, user.id, &id, query.flag("delete_threads")?).await.map(|()| StatusCode::NO_CONTENT)
}

/// List an assistant's versions, newest first
#[utoipa::path(post, path = "/assistants/{assistant_id}/versions", tag = "Assistants",
    params(("assistant_id" = String, Path)), request_body = SearchVersions,
    responses((status = 200, body = Vec<Assistant>)))]
async fn list_assistant_versions(
    State(app): Shared,
    user: User,
    Path(id): Path<String>,
    Json(search): Json<SearchVersions>,
) -> Result<Response> {
    let (page, wanted) = (query::page(search.limit, 10, search.offset)?, search.metadata.unwrap_or_default());
    let mut versions = assistants::versions(&app, user.id, &id).await?;
    versions.retain(|version| query::has_all(&version.metadata, &wanted));
    Ok(bodies::page(&versions, page, &Selection::of::<Assistant>(None)?))
}

/// Choose the version that runs use
#[utoipa::path(post, path = "/assistants/{assistant_id}/latest", tag = "Assistants",
    params(("assistant_id" = String, Path)), request_body = ChooseVersion, responses((status = 200, body = Assistant)))]
async fn choose_assistant_version(
    State(app): Shared,
    user: User,
    Path(id): Path<String>,
    Json(choice): Json<ChooseVersion>,
) -> Result<Json<Assistant>> {
    assistants::choose_version(&app, user.id, &id, choice.version).await.map(Json)
}

/// Get the nodes and edges of an assistant's graph
#[utoipa::path(get, path = "/assistants/{assistant_id}/graph", tag = "Assistants",
    params(("assistant_id" = String, Path)), responses((status = 200, body = Value)))]
async fn get_assistant_graph(State(app): Shared, user: User, Path(id): Path<String>) -> Result<Json<Value>> {
    Ok(Json(graph::drawing(&assistants::find(&app, user.id, &id).await?.graph_id)))
}

/// Get the JSON Schemas of an assistant's input, state and context
#[utoipa::path(get, path = "/assistants/{assistant_id}/schemas", tag = "Assistants",
    params(("assistant_id" = String, Path)), responses((status = 200, body = Value)))]
async fn get_assistant_schemas(State(app): Shared, user: User, Path(id): Path<String>) -> Result<Json<Value>> {
    Ok(Json(graph::schemas(&assistants::find(&app, user.id, &id).await?.graph_id)))
}

/// Get an assistant's subgraphs. It has none: a sub-agent is a run in a thread of its own
#[utoipa::path(get, path = "/assistants/{assistant_id}/subgraphs", tag = "Assistants",
    params(("assistant_id" = String, Path)), responses((status = 200, body = Value)))]
async fn get_assistant_subgraphs(State(app): Shared, user: User, Path(id): Path<String>) -> Result<Json<Value>> {
    assistants::find(&app, user.id, &id).await.map(|_| Json(json!({})))
}

/// Get the server's version and features
#[utoipa::path(get, path = "/info", tag = "Assistants", responses((status = 200, body = Value)))]
async fn get_info() -> Json<Value> {
    Json(json!({"version": env!("CARGO_PKG_VERSION"), "flags": {"assistants": true, "crons": true}}))
}

/// Check that the runtime and its database answer
#[utoipa::path(get, path = "/ok", tag = "Assistants", responses((status = 200, body = Value)))]
async fn get_ok(State(app): Shared) -> Result<Json<Value>> {
    app.store.has_due_runs().await?;
    Ok(Json(json!({"ok": true})))
}
