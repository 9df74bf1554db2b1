use axum::extract::State;
use axum::response::Response;
use brocket_protocol::id::{EntryId, ThreadId};
use brocket_protocol::thread::{
    CheckpointRef, HistoryRequest, Outline, StateRequest, ThreadState, UpdateState, UpdatedState,
};
use brocket_service::{Json, Path, Query, User};
use serde::Deserialize;
use utoipa_axum::routes;

use super::{Routes, Shared, bodies};
use crate::error::Result;
use crate::query::Selection;
use crate::{App, threads, views};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_state, update_state))
        .routes(routes!(get_state_at))
        .routes(routes!(find_state))
        .routes(routes!(get_history, list_history))
        .routes(routes!(get_outline))
}

async fn show(app: &App, user: &User, id: &ThreadId, checkpoint: Option<EntryId>) -> Result<Json<ThreadState>> {
    let thread = threads::find(app, user.id, id).await?;
    let state = match checkpoint {
        Some(checkpoint) => app.states.at_checkpoint(id, checkpoint).await?,
        None => app.states.of(&thread).await?,
    };
    Ok(Json(views::state(id, &state)))
}

/// Get a thread's state
#[utoipa::path(get, path = "/threads/{thread_id}/state", tag = "State", params(("thread_id" = ThreadId, Path)),
    responses((status = 200, body = ThreadState)))]
async fn get_state(State(app): Shared, user: User, Path(id): Path<ThreadId>) -> Result<Json<ThreadState>> {
    show(&app, &user, &id, None).await
}

/// Get the state at a checkpoint
#[utoipa::path(get, path = "/threads/{thread_id}/state/{checkpoint_id}", tag = "State",
    params(("thread_id" = ThreadId, Path), ("checkpoint_id" = EntryId, Path)),
    responses((status = 200, body = ThreadState)))]
async fn get_state_at(
    State(app): Shared,
    user: User,
    Path((id, checkpoint)): Path<(ThreadId, EntryId)>,
) -> Result<Json<ThreadState>> {
    show(&app, &user, &id, Some(checkpoint)).await
}

/// Get the state at a checkpoint given as an object
#[utoipa::path(post, path = "/threads/{thread_id}/state/checkpoint", tag = "State",
    params(("thread_id" = ThreadId, Path)), request_body = StateRequest, responses((status = 200, body = ThreadState)))]
async fn find_state(
    State(app): Shared,
    user: User,
    Path(id): Path<ThreadId>,
    Json(request): Json<StateRequest>,
) -> Result<Json<ThreadState>> {
    show(&app, &user, &id, request.checkpoint.as_ref().and_then(CheckpointRef::id)).await
}

/// Write to a thread's state
#[utoipa::path(post, path = "/threads/{thread_id}/state", tag = "State", params(("thread_id" = ThreadId, Path)),
    request_body = UpdateState,
    responses((status = 200, body = UpdatedState), (status = 409, description = "The thread is busy")))]
async fn update_state(
    State(app): Shared,
    user: User,
    Path(id): Path<ThreadId>,
    Json(update): Json<UpdateState>,
) -> Result<Json<UpdatedState>> {
    let checkpoint_id = threads::update_state(&app, &threads::find(&app, user.id, &id).await?, &update).await?;
    Ok(Json(UpdatedState { checkpoint: views::checkpoint(&id, checkpoint_id), checkpoint_id }))
}

/// List the checkpoints of every branch, newest first
#[utoipa::path(post, path = "/threads/{thread_id}/history", tag = "State", params(("thread_id" = ThreadId, Path)),
    request_body = HistoryRequest, responses((status = 200, body = Vec<ThreadState>)))]
async fn get_history(
    State(app): Shared,
    user: User,
    Path(id): Path<ThreadId>,
    Json(request): Json<HistoryRequest>,
) -> Result<Response> {
    let selection = Selection::of::<ThreadState>(request.select.clone())?;
    let states = threads::history(&app, &threads::find(&app, user.id, &id).await?.id, &request).await?;
    Ok(bodies::json_array(states.into_iter().map(move |state| {
        let mut view = views::state(&id, &state);
        view.values.take_if(|_| !selection.has("values"));
        selection.bytes(&view)
    })))
}

#[derive(Deserialize)]
struct HistoryQuery {
    limit: Option<u32>,
    before: Option<EntryId>,
}

/// List the checkpoints of every branch, with no filter
#[utoipa::path(get, path = "/threads/{thread_id}/history", tag = "State",
    params(("thread_id" = ThreadId, Path), ("limit" = Option<u32>, Query), ("before" = Option<EntryId>, Query)),
    responses((status = 200, body = Vec<ThreadState>)))]
async fn list_history(
    app: Shared,
    user: User,
    id: Path<ThreadId>,
    Query(query): Query<HistoryQuery>,
) -> Result<Response> {
    let request =
        HistoryRequest { limit: query.limit, before: query.before.map(CheckpointRef::Id), ..Default::default() };
    get_history(app, user, id, Json(request)).await
}

#[derive(Deserialize)]
struct OutlineQuery {
    checkpoint_id: Option<EntryId>,
}

/// Get the places at which a branch's messages can be edited, and where it forks
#[utoipa::path(get, path = "/threads/{thread_id}/outline", tag = "State",
    params(("thread_id" = ThreadId, Path),
           ("checkpoint_id" = Option<EntryId>, Query, description = "The branch's end; by default the head")),
    responses((status = 200, body = Outline)))]
async fn get_outline(
    State(app): Shared,
    user: User,
    Path(id): Path<ThreadId>,
    Query(query): Query<OutlineQuery>,
) -> Result<Json<Outline>> {
    threads::outline(&app, &threads::find(&app, user.id, &id).await?, query.checkpoint_id).await.map(Json)
}
