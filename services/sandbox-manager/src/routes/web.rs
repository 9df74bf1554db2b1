use axum::extract::State;
use brocket_protocol::id::ThreadId;
use brocket_protocol::web::{AdmissionRequest, FetchRequest, FetchedPage};
use brocket_service::{Json, Path};
use url::Url;

use super::App;
use crate::egress::Visit;
use crate::fetch;

pub(super) async fn fetch(
    State(shared): App,
    Path(id): Path<ThreadId>,
    Json(request): Json<FetchRequest>,
) -> Json<Result<FetchedPage, String>> {
    Json(fetch::page(&shared, id, request).await)
}

pub(super) async fn admit(
    State(shared): App,
    Path(id): Path<ThreadId>,
    Json(request): Json<AdmissionRequest>,
) -> Json<Result<(), String>> {
    let url = Url::parse(&request.url).map_err(|error| error.to_string());
    Json(url.and_then(|url| Visit::new(&shared, &id, &request.egress).admit(&url)))
}
