//! The layers around whatever a process serves on its socket.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::cors::{AllowHeaders, AllowMethods, CorsLayer};
use tracing::{Instrument, Span};

use crate::serve::OpenConnections;
use crate::user::no_such_route;
use crate::{ApiError, Authenticator, Json, linger, meter, request_id, trace};

/// Tells a server that is going away from one that is overloaded.
pub(crate) const STOPPING: HeaderName = HeaderName::from_static("x-brocket-stopping");
/// They are asked every few seconds, and must be answered under any load.
pub(crate) const PROBES: [&str; 4] = ["/health", "/ready", "/metrics", crate::spread::NAME_ROUTE];
/// For a 429 or a 503 whose cause names no time.
const USUAL_WAIT: HeaderValue = HeaderValue::from_static("2");

/// Says why the service cannot do its work just now, if it cannot.
pub type ReadyCheck = Arc<dyn Fn() -> BoxFuture<'static, Result<(), String>> + Send + Sync>;

#[derive(Clone, Default)]
pub struct Edge {
    /// Origins whose pages may call the API with a token. Cookies are never allowed across origins.
    pub cors_origins: Vec<HeaderValue>,
    pub ready: Option<ReadyCheck>,
    /// Once this is cancelled, new requests are told to come back.
    pub stopping: CancellationToken,
    /// A connection that finds so many open is told the same.
    pub max_connections: Option<usize>,
    /// With this, `/internal` is answered like a path that no route has.
    pub hides_internal: Option<Arc<dyn Authenticator>>,
}

/// For replies that set no header of the same name.
static DEFAULT_HEADERS: [(HeaderName, HeaderValue); 5] = [
    fixed("cache-control", "no-store"),
    fixed("content-security-policy", "default-src 'none'; frame-ancestors 'none'"),
    fixed("cross-origin-resource-policy", "same-origin"),
    // `no-referrer` would also blank the Origin header, which the cross-site check reads.
    fixed("referrer-policy", "same-origin"),
    fixed("x-content-type-options", "nosniff"),
];

const fn fixed(name: &'static str, value: &'static str) -> (HeaderName, HeaderValue) {
    (HeaderName::from_static(name), HeaderValue::from_static(value))
}

impl Edge {
    /// Adds `/health`, `/ready` and the layers.
    pub fn wrap(self, router: Router) -> Router {
        let probes = Router::new()
            .route("/health", get(async || Json(json!({"status": "ok", "version": env!("CARGO_PKG_VERSION")}))))
            .route("/ready", get(ready))
            .with_state(self.ready.clone());
        let origins = self.cors_origins.clone();
        // One layer, because for each request every layer clones and boxes all those inside it.
        let router = router.merge(probes).layer(middleware::from_fn_with_state(Arc::new(self), around));
        if origins.is_empty() { router } else { router.layer(cors(origins)) }
    }

    async fn answer(&self, request: Request, next: Next) -> Response {
        let (method, path) = (request.method().clone(), request.uri().path());
        if self.stopping.is_cancelled() {
            let refusal = ApiError::unavailable("The server is shutting down. Try again in a moment.");
            return ([(header::RETRY_AFTER, "1"), (STOPPING, "true")], refusal).into_response();
        }
        let open = request.extensions().get().map_or(0, |OpenConnections(open)| *open);
        if let Some(most) = self.max_connections.filter(|most| open >= *most && !PROBES.contains(&path)) {
            let detail = format!("The server is busy: it has {most} connections open. Try again in a moment.");
            return ([(header::CONNECTION, "close")], ApiError::unavailable(detail)).into_response();
        }
        if let Some(auth) = self.hides_internal.as_ref().filter(|_| path.starts_with("/internal/")) {
            return no_such_route(&**auth, request).await;
        }
        let response = AssertUnwindSafe(next.run(request)).catch_unwind().await.unwrap_or_else(panicked);
        match response.status() {
            // The router's own refusals have no body.
            _ if response.headers().contains_key(header::CONTENT_TYPE) => response,
            status @ StatusCode::METHOD_NOT_ALLOWED => {
                ApiError::new(status, format!("This route does not take {method}. See /api/docs.")).into_response()
            }
            StatusCode::NOT_FOUND => ApiError::not_found("There is no such route. See /api/docs.").into_response(),
            _ => response,
        }
    }
}

async fn around(State(edge): State<Arc<Edge>>, request: Request, next: Next) -> Response {
    let (began, mut request) = (Instant::now(), linger::wrap(request));
    let (id, method, route) =
        (request_id::assign(&mut request), meter::method(&request), request.extensions().get().cloned());
    let logged = span(&request);
    let traced = logged.in_scope(|| trace::serve_span(&request));
    let answering = edge.answer(request, next).instrument(traced.clone()).instrument(logged.clone());
    let mut response = trace::cover(traced, request_id::within(id.clone(), answering).await);

    let (status, headers) = (response.status(), response.headers_mut());
    headers.reserve(DEFAULT_HEADERS.len() + 1);
    headers.insert(request_id::HEADER, id);
    for (name, value) in &DEFAULT_HEADERS {
        headers.entry(name).or_insert_with(|| value.clone());
    }
    if matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE) {
        headers.entry(header::RETRY_AFTER).or_insert(USUAL_WAIT);
    }
    meter::answered(method, route.as_ref().map(MatchedPath::as_str), status, began.elapsed());
    logged.in_scope(|| log(status, began.elapsed()));
    response
}

async fn ready(State(check): State<Option<ReadyCheck>>) -> Result<Response, ApiError> {
    if let Some(check) = check {
        check().await.map_err(ApiError::unavailable)?;
    }
    Ok(Json(json!({"status": "ready"})).into_response())
}

fn cors(origins: Vec<HeaderValue>) -> CorsLayer {
    let exposed = [
        "content-disposition",
        "content-location",
        "content-range",
        "location",
        "retry-after",
        "x-pagination-next",
        "x-request-id",
    ];
    CorsLayer::new()
        .allow_origin(origins)
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers(exposed.map(HeaderName::from_static))
        .max_age(Duration::from_secs(600))
}

type Panic = Box<dyn Any + Send>;

pub(crate) fn catch_panics() -> CatchPanicLayer<fn(Panic) -> Response> {
    CatchPanicLayer::custom(panicked)
}

fn panicked(_: Panic) -> Response {
    ApiError::internal("a bug, which the server's log describes").into_response()
}

/// Leaves the query out: a sign-in link has its token there.
fn span(request: &Request) -> Span {
    let id = request.headers().get(request_id::HEADER).and_then(|id| id.to_str().ok()).unwrap_or_default();
    tracing::info_span!("request", request_id = %id, method = %request.method(), path = %request.uri().path())
}

fn log(status: StatusCode, latency: Duration) {
    let (status, ms) = (status.as_u16(), latency.as_micros() as f64 / 1000.0);
    match status {
        500.. => tracing::warn!(status, ms, "answered"),
        400.. => tracing::info!(status, ms, "answered"),
        _ => tracing::debug!(status, ms, "answered"),
    }
}
