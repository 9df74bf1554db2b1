//! Memory as a whole: searching it, its state, its episodes, and clearing it.

use axum::extract::State;
use axum::http::StatusCode;
use brocket_protocol::id::PassageId;
use brocket_protocol::memory::facts::WholeMemory;
use brocket_protocol::memory::passage::{MemoryTier, SourceKind};
use brocket_protocol::memory::search::{
    EpisodeList, ImportEpisodes, ImportedEpisodes, MemoryResults, MemoryStatus, SearchMemory,
};
use brocket_service::{ApiError, Json, Path, Query, User};
use brocket_store::gateway::{EpisodeFilter, PassageChange};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::limits::storage;
use crate::memory::{self, episodes};
use crate::state::{App, store_failure};

const MOST_LISTED: u32 = 200;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(memory_get, memory_clear))
        .routes(routes!(memory_search))
        .routes(routes!(memory_status))
        .routes(routes!(episodes_list, episodes_import, episodes_delete_conversation))
        .routes(routes!(episodes_delete))
}

/// Read your facts and profile
#[utoipa::path(get, path = "/api/memory", tag = "Memory", responses((status = 200, body = WholeMemory)))]
async fn memory_get(State(app): State<App>, user: User) -> Result<Json<WholeMemory>, ApiError> {
    app.facts.whole(user.id).await.map(Json)
}

/// Forget everything: episodes, facts, the profile and your documents
///
/// Your threads stay, and so do documents that you have published.
#[utoipa::path(delete, path = "/api/memory", tag = "Memory", responses((status = 200, body = WholeMemory)))]
async fn memory_clear(State(app): State<App>, user: User) -> Result<Json<WholeMemory>, ApiError> {
    memory::forget_all(&app, user.id).await?;
    memory_get(State(app), user).await
}

/// Search your memory by words and meaning
#[utoipa::path(post, path = "/api/memory/search", tag = "Memory", request_body = SearchMemory,
    responses((status = 200, body = MemoryResults)))]
async fn memory_search(
    State(app): State<App>,
    user: User,
    Json(search): Json<SearchMemory>,
) -> Result<Json<MemoryResults>, ApiError> {
    app.memory.search_as_asked(user.id, &search).await.map(Json)
}

/// How much your memory holds, and how much is not yet indexed
#[utoipa::path(get, path = "/api/memory/status", tag = "Memory", responses((status = 200, body = MemoryStatus)))]
async fn memory_status(State(app): State<App>, user: User) -> Result<Json<MemoryStatus>, ApiError> {
    memory::status(&app, user.id).await.map(Json)
}

/// Import a conversation's messages
///
/// It can be repeated safely. Their words are found as soon as it answers.
#[utoipa::path(post, path = "/api/memory/episodes", tag = "Memory", request_body = ImportEpisodes,
    responses((status = 200, body = ImportedEpisodes)))]
async fn episodes_import(
    State(app): State<App>,
    user: User,
    Json(import): Json<ImportEpisodes>,
) -> Result<Json<ImportedEpisodes>, ApiError> {
    // An import that is repeated adds nothing, so its size is not held against it.
    storage::check(&app, user.id, 0).await?;
    episodes::import(&app.memory, user.id, import).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Listing {
    /// Of a thread, or of an imported conversation.
    conversation_id: Option<String>,
    agent_name: Option<String>,
    offset: Option<u32>,
    /// From 1 to 200; 50 unless given.
    limit: Option<u32>,
}

/// List your episodes, the newest first
#[utoipa::path(get, path = "/api/memory/episodes", tag = "Memory", params(Listing),
    responses((status = 200, body = EpisodeList)))]
async fn episodes_list(
    State(app): State<App>,
    user: User,
    Query(asked): Query<Listing>,
) -> Result<Json<EpisodeList>, ApiError> {
    let page = (asked.offset.unwrap_or_default(), asked.limit.unwrap_or(50));
    if !(1..=MOST_LISTED).contains(&page.1) {
        return Err(ApiError::unprocessable(format!("`limit` must be between 1 and {MOST_LISTED}.")));
    }
    let filter = EpisodeFilter { source_id: asked.conversation_id.as_deref(), agent: asked.agent_name.as_deref() };
    let (episodes, total) = app.memory.store.episodes(user.id, filter, page).await.map_err(store_failure)?;
    Ok(Json(EpisodeList { episodes, total }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Conversation {
    /// Of a thread, or of an imported conversation.
    conversation_id: String,
}

/// Forget one conversation, and the facts that came only from it
#[utoipa::path(delete, path = "/api/memory/episodes", tag = "Memory", params(Conversation), responses((status = 204)))]
async fn episodes_delete_conversation(
    State(app): State<App>,
    user: User,
    Query(Conversation { conversation_id: id }): Query<Conversation>,
) -> Result<StatusCode, ApiError> {
    if let Ok(thread) = id.parse() {
        app.facts.forget_thread(user.id, &thread).await?;
    }
    let changes =
        [SourceKind::Conversation, SourceKind::Thread].map(|kind| PassageChange::ForgetSource(kind, id.clone()));
    match app.memory.change(user.id, &changes).await.map_err(store_failure)? {
        0 => Err(ApiError::not_found(format!("Memory has no conversation \"{id:.200}\"."))),
        _ => Ok(StatusCode::NO_CONTENT),
    }
}

/// Forget one episode
#[utoipa::path(delete, path = "/api/memory/episodes/{episode_id}", tag = "Memory",
    params(("episode_id" = String, Path)), responses((status = 204)))]
async fn episodes_delete(
    State(app): State<App>,
    user: User,
    Path(id): Path<PassageId>,
) -> Result<StatusCode, ApiError> {
    let found = app.memory.store.passages(user.id, &[id]).await.map_err(store_failure)?;
    if !found.iter().any(|passage| passage.tier == MemoryTier::Episode) {
        return Err(ApiError::not_found(format!("There is no episode {id}.")));
    }
    app.memory.change(user.id, &[PassageChange::Forget(id)]).await.map_err(store_failure)?;
    Ok(StatusCode::NO_CONTENT)
}
