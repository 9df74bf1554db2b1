//! Reading one of a thread's files.

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, Method, Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use brocket_protocol::id::SnapshotId;
use brocket_service::{ApiError, Path, Query};
use serde::{Deserialize, Deserializer};
use utoipa::{IntoParams, OpenApi};
use utoipa_axum::router::OpenApiRouter;

use crate::media::{self, Purpose};
use crate::owned_thread::{OwnedThread, encode_path};
use crate::state::App;

const ASKED: [HeaderName; 3] = [header::RANGE, header::IF_RANGE, header::IF_NONE_MATCH];
const ANSWERED: [HeaderName; 4] = [header::CONTENT_LENGTH, header::CONTENT_RANGE, header::ACCEPT_RANGES, header::ETAG];

/// OpenAPI has no parameter that spans slashes, so the route is described apart from its pattern.
#[derive(OpenApi)]
#[openapi(paths(artifacts_get))]
struct Described;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::with_openapi(Described::openapi())
        .route("/api/threads/{thread_id}/artifacts/{*path}", get(artifacts_get))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct FileQuery {
    /// Send it as an attachment.
    #[serde(default, deserialize_with = "flag")]
    download: bool,
    /// Show HTML or SVG, in an origin of its own and with no network.
    #[serde(default, deserialize_with = "flag")]
    preview: bool,
    /// Read the file as it was in this snapshot.
    #[param(value_type = Option<String>)]
    snapshot: Option<SnapshotId>,
}

fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    match String::deserialize(deserializer)?.to_ascii_lowercase().as_str() {
        "" | "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err(serde::de::Error::custom("expected true or false")),
    }
}

/// Read a file
///
/// Takes `Range` and `If-None-Match`. HTML and SVG are attachments unless `preview` is set.
#[utoipa::path(get, path = "/api/threads/{thread_id}/artifacts/{path}", tag = "Files",
    params(("thread_id" = String, Path), ("path" = String, Path, description = "Such as `mnt/user-data/outputs/a.md`"), FileQuery),
    responses((status = 200, description = "The file", content_type = "application/octet-stream"),
        (status = 206, description = "The range that was asked for", content_type = "application/octet-stream")))]
async fn artifacts_get(
    State(app): State<App>,
    thread: OwnedThread,
    Path((_thread_id, path)): Path<(String, String)>,
    Query(query): Query<FileQuery>,
    method: Method,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let snapshot = query.snapshot.map(|id| format!("?snapshot={id}")).unwrap_or_default();
    let uri = thread.at_manager(&format!("/files/{}{snapshot}", encode_path(&path)?));
    let mut request = Request::builder().method(method).uri(uri).body(Body::empty()).map_err(ApiError::internal)?;
    *request.headers_mut() = only(&headers, &ASKED);
    let file = app.sandboxes.send(request).await?;
    let (status, facts) = (file.status(), only(file.headers(), &ANSWERED));
    if status == StatusCode::RANGE_NOT_SATISFIABLE {
        let refusal = ApiError::new(status, "The range starts past the end of the file.");
        return Ok((only(&facts, &[header::CONTENT_RANGE]), refusal).into_response());
    }
    if !status.is_success() && status != StatusCode::NOT_MODIFIED {
        return Err(app.sandboxes.refusal(file).await.into());
    }
    let purpose = match (query.download, query.preview) {
        (true, _) => Purpose::Download,
        (false, true) => Purpose::Preview,
        (false, false) => Purpose::View,
    };
    let name = path.rsplit('/').find(|name| !matches!(*name, "" | ".")).unwrap_or_default();
    Ok((status, facts, media::headers(name, purpose), file.into_body()).into_response())
}

fn only(headers: &HeaderMap, names: &[HeaderName]) -> HeaderMap {
    names.iter().filter_map(|name| Some((name.clone(), headers.get(name)?.clone()))).collect()
}
