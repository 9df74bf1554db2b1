//! A thread's uploads.

use axum::extract::{Request, State};
use axum::http::Method;
use axum::routing::delete;
use brocket_protocol::files::{Conversion, StoredFile};
use brocket_protocol::gateway::{Deleted, Upload, UploadLimits, UploadList, UploadResult};
use brocket_service::{ApiError, Json, Path, request_id};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::owned_thread::{OwnedThread, ThreadPath, encode_path};
use crate::state::App;
use crate::upload;

pub(super) fn routes() -> OpenApiRouter<App> {
    let routes = OpenApiRouter::new()
        .routes(routes!(uploads_add))
        .routes(routes!(uploads_list))
        .routes(routes!(uploads_limits))
        .routes(routes!(uploads_delete));
    // A file may be named like one of the routes beside it.
    ["list", "limits"].into_iter().fold(routes, |routes, name| {
        let handler = move |app, thread| uploads_delete(app, thread, Path((String::new(), name.to_owned())));
        routes.route(&format!("/api/threads/{{thread_id}}/uploads/{name}"), delete(handler))
    })
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the form, which is read as a stream")]
pub(super) struct UploadForm {
    #[schema(content_media_type = "application/octet-stream")]
    files: Vec<String>,
}

/// Upload files
///
/// Nothing is overwritten: a name that is taken gets a number. If one file is refused, none is kept.
/// A document gets a Markdown twin, or else a `conversion_error`.
#[utoipa::path(post, path = "/api/threads/{thread_id}/uploads", tag = "Files", params(ThreadPath),
    request_body(content = UploadForm, content_type = "multipart/form-data"),
    responses((status = 200, body = UploadResult)))]
async fn uploads_add(
    State(app): State<App>,
    thread: OwnedThread,
    request: Request,
) -> Result<Json<UploadResult>, ApiError> {
    // A task of its own, so that it still cleans up when the client hangs up.
    let files = request_id::spawn(async move {
        let received = upload::receive(&app, &thread, request).await?;
        received.into_iter().map(|(sent, file)| describe(&thread, sent, file)).collect::<Result<Vec<_>, _>>()
    });
    let files = files.await.map_err(ApiError::internal)??;
    let message = format!("Uploaded {} file{}.", files.len(), if files.len() == 1 { "" } else { "s" });
    Ok(Json(UploadResult { success: true, files, message }))
}

/// List the uploads
#[utoipa::path(get, path = "/api/threads/{thread_id}/uploads/list", tag = "Files", params(ThreadPath),
    responses((status = 200, body = UploadList)))]
async fn uploads_list(State(app): State<App>, thread: OwnedThread) -> Result<Json<UploadList>, ApiError> {
    let stored: Vec<StoredFile> = app.sandboxes.call(Method::GET, &thread.at_manager("/uploads"), None::<&()>).await?;
    let files = stored.into_iter().map(|file| describe(&thread, file.filename.clone(), file));
    let files = files.collect::<Result<Vec<_>, _>>()?;
    Ok(Json(UploadList { count: files.len(), files }))
}

/// What one upload may hold
#[utoipa::path(get, path = "/api/threads/{thread_id}/uploads/limits", tag = "Files", params(ThreadPath),
    responses((status = 200, body = UploadLimits)))]
async fn uploads_limits(State(app): State<App>, _: OwnedThread) -> Json<UploadLimits> {
    Json(app.upload_limits)
}

/// Delete an upload
#[utoipa::path(delete, path = "/api/threads/{thread_id}/uploads/{filename}", tag = "Files",
    params(("thread_id" = String, Path), ("filename" = String, Path)), responses((status = 200, body = Deleted)))]
async fn uploads_delete(
    State(app): State<App>,
    thread: OwnedThread,
    Path((_thread_id, name)): Path<(String, String)>,
) -> Result<Json<Deleted>, ApiError> {
    upload::delete(&app, &thread, &name).await?;
    Ok(Json(Deleted::of(name)))
}

fn describe(thread: &OwnedThread, original_filename: String, file: StoredFile) -> Result<Upload, ApiError> {
    let artifact_url = format!("/api/threads/{}/artifacts/{}", thread.id, encode_path(&file.path)?);
    let twin = file.conversion.as_ref().and_then(Conversion::twin);
    Ok(Upload {
        filename: file.filename,
        original_filename,
        size: file.size,
        virtual_path: file.path,
        artifact_url,
        markdown_file: twin.as_deref().and_then(|path| path.rsplit('/').next()).map(str::to_owned),
        markdown_virtual_path: twin,
        conversion_error: file.conversion.as_ref().and_then(Conversion::failure),
    })
}
