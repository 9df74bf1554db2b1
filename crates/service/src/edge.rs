//! The layers around whatever a process serves on its socket.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use futures_util::future::BoxFuture;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use tower::ServiceBuilder;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::cors::{AllowHeaders, AllowMethods, CorsLayer};
use tower_http::set_header::SetResponseHeaderLayer;
use tower_http::trace::TraceLayer;
use tracing::Span;

use crate::{ApiError, Json, linger, meter, request_id};

/// Says why the service cannot do its work just now, if it cannot.
pub type ReadyCheck = Arc<dyn Fn() -> BoxFuture<'static, Result<(), String>> + Send + Sync>;

#[derive(Clone, Default)]
pub struct Edge {
    /// Origins whose pages may call the API with a token. Cookies are never allowed across origins.
    pub cors_origins: Vec<HeaderValue>,
    pub ready: Option<ReadyCheck>,
    /// Once this is cancelled, new requests are told to come back.
    pub stopping: CancellationToken,
}

/// For replies that set no header of the same name.
const DEFAULT_HEADERS: [(&str, &str); 5] = [
    ("cache-control", "no-store"),
    ("content-security-policy", "default-src 'none'; frame-ancestors 'none'"),
    ("cross-origin-resource-policy", "same-origin"),
    // `no-referrer` would also blank the Origin header, which the cross-site check reads.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

impl Edge {
    /// Adds `/health`, `/ready` and the layers.
    pub fn wrap(self, router: Router) -> Router {
        let probes = Router::new()
            .route("/health", get(async || Json(json!({"status": "ok", "version": env!("CARGO_PKG_VERSION")}))))
            .route("/ready", get(ready))
            .with_state(self.ready);
        let [cache, content, resource, referrer, sniffing] = DEFAULT_HEADERS.map(|(name, value)| {
            SetResponseHeaderLayer::if_not_present(HeaderName::from_static(name), HeaderValue::from_static(value))
        });
        let inner = ServiceBuilder::new()
            .layer(middleware::from_fn(meter::measure))
            .layer(middleware::from_fn(crate::trace::serve))
            .layer((cache, content, resource, referrer, sniffing))
            .layer(middleware::from_fn_with_state(self.stopping, admit))
            .layer(catch_panics());
        let mut router = router.merge(probes).layer(inner);
        if !self.cors_origins.is_empty() {
            router = router.layer(cors(self.cors_origins));
        }
        let trace =
            TraceLayer::new_for_http().make_span_with(span).on_request(()).on_response(log).on_eos(()).on_failure(());
        router.layer(
            ServiceBuilder::new().map_request(linger::wrap).layer(middleware::from_fn(request_id::assign)).layer(trace),
        )
    }
}

async fn ready(State(check): State<Option<ReadyCheck>>) -> Result<Response, ApiError> {
    if let Some(check) = check {
        check().await.map_err(ApiError::unavailable)?;
    }
    Ok(Json(json!({"status": "ready"})).into_response())
}

async fn admit(State(stopping): State<CancellationToken>, request: Request, next: Next) -> Response {
    if stopping.is_cancelled() {
        let refusal = ApiError::unavailable("The server is shutting down. Try again in a moment.");
        return ([(header::RETRY_AFTER, "1")], refusal).into_response();
    }
    let method = request.method().clone();
    let response = next.run(request).await;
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
    CatchPanicLayer::custom(|_| ApiError::internal("a bug, which the server's log describes").into_response())
}

/// Leaves the query out: a sign-in link has its token there.
fn span(request: &Request) -> Span {
    let id = request.headers().get(request_id::HEADER).and_then(|id| id.to_str().ok()).unwrap_or_default();
    tracing::info_span!("request", request_id = %id, method = %request.method(), path = %request.uri().path())
}

fn log(response: &Response, latency: Duration, _: &Span) {
    let (status, ms) = (response.status().as_u16(), latency.as_micros() as f64 / 1000.0);
    match status {
        500.. => tracing::warn!(status, ms, "answered"),
        400.. => tracing::info!(status, ms, "answered"),
        _ => tracing::debug!(status, ms, "answered"),
    }
}
