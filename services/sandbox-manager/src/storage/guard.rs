//! What goes around the routes when there is storage.

use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderValue, Method};
use axum::middleware::Next;
use axum::response::Response;
use brocket_protocol::id::ThreadId;
use brocket_service::request_id;
use brocket_service::spread::{self, Present};

use super::holding::{self, Use};
use super::shelf::{self, Look};
use crate::Shared;
use crate::error::Error;

pub(crate) async fn around(State(shared): State<Arc<Shared>>, request: Request, next: Next) -> Result<Response, Error> {
    let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str);
    let thread = spread::thread_in(request.uri().path()).and_then(|id| id.parse::<ThreadId>().ok());
    let (Some(id), Some(route)) = (thread, route.strip_prefix("/internal/threads/{id}")) else {
        let changes_shelf = request.method() != Method::GET;
        return match Look::for_path(request.uri().path()).filter(|_| changes_shelf) {
            Some(look) => change_shelf(shared, look, request, next).await,
            None => Ok(next.run(request).await),
        };
    };
    // With whether the files are saved afterwards. Snapshots, forks and programs' calls see to that themselves.
    let (purpose, saves) = match (request.method().clone(), route) {
        (Method::DELETE, "") => (Use::Delete, false),
        (Method::POST, "/uploads" | "/restore")
        | (Method::DELETE, "/uploads/{filename}")
        | (Method::PUT, "/network") => (Use::Change, true),
        (Method::PUT, "/jobs/{key}") | (_, "/terminal" | "/fork") => (Use::Change, false),
        _ => (Use::Read, false),
    };
    holding::hold(&shared, &id, Present::of(request.headers()), purpose).await?;
    let response = next.run(request).await;
    if saves && response.status().is_success() {
        holding::save(&shared, &id).await?;
    }
    Ok(response)
}

/// The change is made on the latest shelf, and is in the storage before it is answered.
async fn change_shelf(shared: Arc<Shared>, look: Look, request: Request, next: Next) -> Result<Response, Error> {
    let changing = request_id::spawn(async move {
        shelf::exchange(&shared, Look::Nowhere).await?;
        let mut response = next.run(request).await;
        shelf::exchange(&shared, look).await?;
        response.headers_mut().insert(spread::CHANGED, HeaderValue::from_static("shelf"));
        Ok(response)
    });
    changing.await.map_err(std::io::Error::from)?
}
