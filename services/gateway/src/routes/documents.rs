//! What one of a thread's documents says.

use axum::extract::State;
use axum::http::Method;
use brocket_protocol::files::DocumentPreview;
use brocket_protocol::id::SnapshotId;
use brocket_service::{ApiError, Json, Query};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::owned_thread::{OwnedThread, ThreadPath, encode_path};
use crate::state::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(documents_preview))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Document {
    /// Such as `/mnt/user-data/outputs/sales.xlsx`.
    path: String,
    /// Read the file as it was in this snapshot.
    #[param(value_type = Option<String>)]
    snapshot: Option<SnapshotId>,
}

/// Preview a document
///
/// The first rows of each sheet of a spreadsheet, or the start of any other document as Markdown.
/// One that has no text gets 422 with the reason.
#[utoipa::path(get, path = "/api/threads/{thread_id}/documents/preview", tag = "Files", params(ThreadPath, Document),
    responses((status = 200, body = DocumentPreview)))]
async fn documents_preview(
    State(app): State<App>,
    thread: OwnedThread,
    Query(document): Query<Document>,
) -> Result<Json<DocumentPreview>, ApiError> {
    let snapshot = document.snapshot.map(|id| format!("?snapshot={id}")).unwrap_or_default();
    let path = thread.at_manager(&format!("/previews/{}{snapshot}", encode_path(&document.path)?));
    Ok(Json(app.sandboxes.call_unhurried(Method::GET, &path, None::<&()>).await?))
}
