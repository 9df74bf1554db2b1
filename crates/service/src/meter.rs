//! Counts and times the requests that a process serves on its socket.

use std::time::Duration;

use axum::extract::{MatchedPath, Request};
use axum::http::{Method, StatusCode};

const NO_ROUTE: &str = "other";

/// The route's pattern. A label must never hold what a client chose, or any client could fill the memory.
pub(crate) fn route(request: &Request) -> &str {
    request.extensions().get::<MatchedPath>().map_or(NO_ROUTE, MatchedPath::as_str)
}

pub(crate) fn method(request: &Request) -> &'static str {
    match *request.method() {
        Method::GET => "GET",
        Method::HEAD => "HEAD",
        Method::POST => "POST",
        Method::PUT => "PUT",
        Method::PATCH => "PATCH",
        Method::DELETE => "DELETE",
        _ => "other",
    }
}

/// The time is that to the head of the reply, since a stream lasts as long as its run.
pub(crate) fn answered(method: &'static str, route: Option<&str>, status: StatusCode, took: Duration) {
    let (route, status) = (route.unwrap_or(NO_ROUTE).to_owned(), status.as_str().to_owned());
    metrics::histogram!("brocket_http_request_seconds", "route" => route.clone()).record(took);
    metrics::counter!("brocket_http_requests_total", "method" => method, "route" => route, "status" => status)
        .increment(1);
}
