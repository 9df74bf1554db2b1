//! The web app's files. A release build holds them; a debug build reads `web/dist` at each request.

use std::borrow::Cow;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use brocket_service::ApiError;
use rust_embed::{Embed, EmbeddedFile};

const INDEX: &str = "index.html";
/// Model output is shown here, so the page can run no inline script and load nothing from elsewhere.
const POLICY: &str = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; \
                      object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

#[derive(Embed)]
#[folder = "$BROCKET_WEB_APP"]
#[allow_missing = true]
struct Files;

pub fn is_built() -> bool {
    Files::get(INDEX).is_some()
}

pub(super) fn answers(request: &Request) -> bool {
    let first = request.uri().path().split('/').find(|name| !name.is_empty());
    matches!(*request.method(), Method::GET | Method::HEAD) && !matches!(first, Some("api" | "internal" | "metrics"))
}

pub(super) fn serve(request: &Request) -> Response {
    let path = request.uri().path().trim_start_matches('/');
    // In a debug build the name goes to the file system.
    let plain = path.split('/').all(|name| !name.is_empty() && !name.starts_with('.') && !name.contains('\\'));
    if let Some(file) = plain.then(|| Files::get(path)).flatten() {
        return send(path, file, request.headers());
    }
    // The app's own routes have no dot. A page in place of a missing script would only hide the cause.
    if path.contains('.') {
        return ApiError::not_found("The web app has no such file. Reload the page.").into_response();
    }
    match Files::get(INDEX) {
        Some(file) => send(INDEX, file, request.headers()),
        None => {
            let headers =
                [(header::CONTENT_TYPE, "text/html; charset=utf-8"), (header::CONTENT_SECURITY_POLICY, POLICY)];
            (headers, include_str!("not_built.html")).into_response()
        }
    }
}

fn send(path: &str, file: EmbeddedFile, asked: &HeaderMap) -> Response {
    let mentions = |name, text: &str| {
        asked.get(name).and_then(|value| value.to_str().ok()).is_some_and(|value| value.contains(text))
    };
    let hash: String = file.metadata.sha256_hash()[..12].iter().map(|byte| format!("{byte:02x}")).collect();
    // The build puts a hash of their content in the names of these files.
    let keep = if path.starts_with("assets/") { "public, max-age=31536000, immutable" } else { "no-cache" };
    let headers = [
        (header::CONTENT_TYPE, mime_guess::from_path(path).first_or_octet_stream().to_string()),
        (header::CONTENT_SECURITY_POLICY, POLICY.to_owned()),
        (header::CACHE_CONTROL, keep.to_owned()),
        (header::ETAG, format!("W/\"{hash}\"")),
        (header::VARY, "accept-encoding".to_owned()),
    ];
    if mentions(header::IF_NONE_MATCH, &hash) {
        return (StatusCode::NOT_MODIFIED, headers).into_response();
    }
    let body = |data: Cow<'static, [u8]>| Body::from(data);
    match mentions(header::ACCEPT_ENCODING, "gzip").then(|| Files::get(&format!("{path}.gz"))).flatten() {
        Some(packed) => (headers, [(header::CONTENT_ENCODING, "gzip")], body(packed.data)).into_response(),
        None => (headers, body(file.data)).into_response(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn nginx_serves_the_app_under_the_same_policy() {
        assert!(include_str!("../../../../nginx/headers.conf").contains(&format!("\"{}\"", super::POLICY)));
    }
}
