use axum::http::HeaderName;
use axum::response::{AppendHeaders, IntoResponse, Response};
use brocket_protocol::assistant::{Assistant, SearchAssistants};
use brocket_service::{Json, Path};
use serde_json::{Value, json};
use utoipa_axum::routes;

use super::Routes;
use crate::assistants;
use crate::error::Result;
use crate::query::{self, Selection};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(search_assistants)).routes(routes!(get_assistant)).routes(routes!(get_info))
}

/// Find assistants
#[utoipa::path(post, path = "/assistants/search", tag = "Assistants", request_body = SearchAssistants,
    responses((status = 200, body = Vec<Assistant>,
               headers(("X-Pagination-Next" = u32, description = "The next page's offset, if there is one")))))]
async fn search_assistants(Json(search): Json<SearchAssistants>) -> Result<Response> {
    let (limit, offset) = query::page(search.limit, 10, search.offset)?;
    let (selection, found) = (Selection::of::<Assistant>(search.select.clone())?, assistants::search(&search));
    let (start, end) = (offset as usize, offset as usize + limit as usize);
    let page: Vec<_> = found.iter().take(end).skip(start).map(|assistant| selection.value(assistant)).collect();
    let next = (end < found.len()).then_some((HeaderName::from_static("x-pagination-next"), end));
    Ok((AppendHeaders(next), Json(page)).into_response())
}

/// Get an assistant
#[utoipa::path(get, path = "/assistants/{assistant_id}", tag = "Assistants", params(("assistant_id" = String, Path)),
    responses((status = 200, body = Assistant)))]
async fn get_assistant(Path(id): Path<String>) -> Result<Json<Assistant>> {
    assistants::find(&id).map(Json)
}

/// Get the server's version and features
#[utoipa::path(get, path = "/info", tag = "Assistants", responses((status = 200, body = Value)))]
async fn get_info() -> Json<Value> {
    Json(json!({"version": env!("CARGO_PKG_VERSION"), "flags": {"assistants": true, "crons": false}}))
}
