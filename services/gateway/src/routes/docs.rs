//! The API's description, as JSON and as a page. Both are made at first use, to keep the start short.

use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::body::Bytes;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::routing::get;
use utoipa::openapi::OpenApi;

use crate::{openapi, reference};

pub(super) fn routes(other_apis: fn() -> OpenApi) -> Router {
    let json = Arc::new(LazyLock::new(move || Bytes::from(openapi(other_apis()).to_string())));
    let page = Arc::new(LazyLock::new(move || Bytes::from(reference::page(&openapi(other_apis())))));
    let page_headers = [
        (CONTENT_TYPE, "text/html; charset=utf-8"),
        (CONTENT_SECURITY_POLICY, "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"),
    ];
    Router::new()
        .route("/api/openapi.json", get(async move || ([(CONTENT_TYPE, "application/json")], Bytes::clone(&json))))
        .route("/api/docs", get(async move || (page_headers, Bytes::clone(&page))))
}
