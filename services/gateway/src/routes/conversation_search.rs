//! Searching all of a user's threads.

use axum::extract::State;
use brocket_protocol::conversation_search::{FoundConversation, SearchConversations};
use brocket_service::{ApiError, Json, User};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::conversation_search;
use crate::state::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(conversations_search))
}

/// Find threads by their title, or by what was said in them
///
/// Archived threads and those of custom agents are found too. One that is kept out of memory is found by its title.
#[utoipa::path(post, path = "/api/conversations/search", tag = "Threads", request_body = SearchConversations,
    responses((status = 200, body = Vec<FoundConversation>)))]
async fn conversations_search(
    State(app): State<App>,
    user: User,
    Json(search): Json<SearchConversations>,
) -> Result<Json<Vec<FoundConversation>>, ApiError> {
    conversation_search::find(&app, user.id, search).await.map(Json)
}
