use axum::extract::State;
use brocket_protocol::id::{EntryId, ThreadId};
use brocket_protocol::journal::{Entry, Event};
use brocket_protocol::recall::Recollection;
use brocket_service::{Json, Path, User};
use utoipa_axum::routes;

use super::{Routes, Shared};
use crate::error::{Error, Result};
use crate::threads;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(get_recall))
}

/// Get the memories that the model was given for a message
///
/// The ids are in the state's `recalled`.
#[utoipa::path(get, path = "/threads/{thread_id}/recalls/{recall_id}", tag = "State",
    params(("thread_id" = ThreadId, Path), ("recall_id" = EntryId, Path)),
    responses((status = 200, body = Vec<Recollection>)))]
async fn get_recall(
    State(app): Shared,
    user: User,
    Path((id, entry)): Path<(ThreadId, EntryId)>,
) -> Result<Json<Vec<Recollection>>> {
    threads::find(&app, user.id, &id).await?;
    let Some(Entry { event: Event::Recalled(recall), .. }) = app.store.path(&id, entry, entry.position()).await?.pop()
    else {
        return Err(Error::NotFound("The thread has no such recall. Its state lists them in `recalled`.".into()));
    };
    let memories = recall.memories.iter().map(|it| Recollection { text: it.text.clone(), origin: it.origin.clone() });
    Ok(Json(memories.collect()))
}
