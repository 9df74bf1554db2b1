//! Listing and downloading one of a thread's folders.

use axum::extract::State;
use axum::http::Method;
use axum::response::{IntoResponse, Response};
use brocket_protocol::files::Listing;
use brocket_service::{ApiError, Json, Query};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::media::{self, Purpose};
use crate::owned_thread::{OwnedThread, ThreadPath, encode_path};
use crate::state::App;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(files_list)).routes(routes!(files_zip))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Folder {
    /// `/mnt/user-data/workspace`, `uploads` or `outputs`, or a folder in one of them.
    path: String,
}

/// List a folder as it is now, up to 1,000 entries
#[utoipa::path(get, path = "/api/threads/{thread_id}/folders", tag = "Files", params(ThreadPath, Folder),
    responses((status = 200, body = Listing)))]
async fn files_list(
    State(app): State<App>,
    thread: OwnedThread,
    Query(folder): Query<Folder>,
) -> Result<Json<Listing>, ApiError> {
    let path = thread.at_manager(&format!("/folders/{}", encode_path(&folder.path)?));
    Ok(Json(app.sandboxes.call(Method::GET, &path, None::<&()>).await?))
}

/// Download a folder as a zip
///
/// A link to one of the thread's files is packed as that file. `LEFT OUT.txt` names other links and special files.
#[utoipa::path(get, path = "/api/threads/{thread_id}/folders/zip", tag = "Files", params(ThreadPath, Folder),
    responses((status = 200, description = "The folder", content_type = "application/zip")))]
async fn files_zip(
    State(app): State<App>,
    thread: OwnedThread,
    Query(folder): Query<Folder>,
) -> Result<Response, ApiError> {
    let path = thread.at_manager(&format!("/zips/{}", encode_path(&folder.path)?));
    let zip = app.sandboxes.open(Method::GET, &path, None::<&()>).await?;
    let name = folder.path.rsplit('/').find(|name| !matches!(*name, "" | ".")).unwrap_or_default();
    Ok((media::headers(&format!("{name}.zip"), Purpose::Download), zip).into_response())
}
