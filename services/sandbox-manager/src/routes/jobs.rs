use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use brocket_protocol::id::{EntryId, ThreadId};
use brocket_protocol::sandbox::JobRequest;
use brocket_service::{Json, Path};
use futures_util::StreamExt;

use super::App;
use crate::error::Error;
use crate::jobs;
use crate::storage::holding;

pub(super) async fn run(
    State(shared): App,
    Path((id, key)): Path<(ThreadId, EntryId)>,
    Json(job): Json<JobRequest>,
) -> Result<impl IntoResponse, Error> {
    let events = match holding::may_begin(&shared, &id, key).await? {
        true => jobs::run(&shared, id, key, job).await?,
        false => jobs::lost_in_a_move(),
    };
    let lines = events.map(|event| serde_json::to_string(&event).map(|it| it + "\n"));
    Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(lines)))
}

pub(super) async fn cancel(
    State(shared): App,
    Path((id, key)): Path<(ThreadId, EntryId)>,
) -> Result<StatusCode, Error> {
    jobs::cancel(&shared, &id, key).await?;
    Ok(StatusCode::NO_CONTENT)
}
