//! Carries a trace from one service to the next, as a W3C `traceparent`.
//!
//! Spans with the target `otel` are exported and never logged, and all others are logged and never
//! exported. With no exporter they are disabled, and nothing here does any work.

use std::collections::HashMap;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue};
use axum::response::Response;
use http_body_util::BodyExt;
use opentelemetry::trace::TraceContextExt;
use opentelemetry::{Context, global};
use tracing::Span;
use tracing::field::Empty;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::edge::PROBES;
use crate::{Service, meter};

pub const TARGET: &str = "otel";
const HEADER: &str = "traceparent";

/// Names the span that this task is in, for work that goes on elsewhere or later.
pub fn current() -> Option<String> {
    Context::map_current(|context| {
        let mut fields = context.has_active_span().then(HashMap::new)?;
        global::get_text_map_propagator(|propagator| propagator.inject_context(context, &mut fields));
        fields.remove(HEADER)
    })
}

/// Puts a span that has not been entered under `parent`. With none, or a malformed one, it starts a trace.
pub fn resume(span: Span, parent: Option<&str>) -> Span {
    if !span.is_disabled() {
        let fields: HashMap<_, _> = parent.map(|parent| (HEADER.to_owned(), parent.to_owned())).into_iter().collect();
        let context =
            global::get_text_map_propagator(|propagator| propagator.extract_with_context(&Context::new(), &fields));
        span.set_parent(context).ok();
    }
    span
}

pub(crate) fn call_span(service: Service, request: &Request) -> Span {
    tracing::info_span!(
        target: TARGET,
        "call",
        otel.name = format!("{} {service}", request.method()),
        otel.kind = "client",
        otel.status_code = Empty,
        url.path = request.uri().path(),
        http.response.status_code = Empty,
    )
}

pub(crate) fn pass_on(headers: &mut HeaderMap) {
    if let Some(parent) = current().and_then(|parent| HeaderValue::try_from(parent).ok()) {
        headers.insert(HEADER, parent);
    }
}

/// Makes the span last for as long as the reply's body.
pub(crate) fn cover(span: Span, response: Response) -> Response {
    if span.is_disabled() {
        return response;
    }
    span.record("http.response.status_code", i64::from(response.status().as_u16()));
    if response.status().is_server_error() {
        span.record("otel.status_code", "error");
    }
    let note_failure = move |error| {
        span.record("otel.status_code", "error");
        error
    };
    response.map(|body| Body::new(body.map_err(note_failure)))
}

pub(crate) fn serve_span(request: &Request) -> Span {
    let (method, route) = (meter::method(request), meter::route(request));
    // They would be most of the traces.
    if PROBES.contains(&route) {
        return Span::none();
    }
    let header = |name| request.headers().get(name).and_then(|value| value.to_str().ok());
    let span = tracing::info_span!(
        target: TARGET,
        "serve",
        otel.name = format!("{method} {route}"),
        otel.kind = "server",
        otel.status_code = Empty,
        http.request.method = method,
        http.route = route,
        http.response.status_code = Empty,
        brocket.request_id = header("x-request-id"),
    );
    resume(span, header(HEADER))
}
