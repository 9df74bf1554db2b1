//! Calls from one service to another, over HTTP or straight into its router.

use std::error::Error;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, HttpBody, to_bytes};
use axum::http::{Method, Request, Response, StatusCode, header};
use brocket_protocol::error::ErrorBody;
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tower::ServiceExt;
use tracing::Instrument;
use url::Url;

use crate::peer::{CHALLENGE, Signer};
use crate::spread::Spread;
use crate::{ApiError, Secret, Service, edge, request_id, trace};

/// Long enough for the first snapshot of a large workspace.
const CALL_LIMIT: Duration = Duration::from_secs(120);
const CONNECT_LIMIT: Duration = Duration::from_secs(3);
const KEEPALIVE: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 256 << 20;
/// A body of known size up to this goes out in one piece with the headers.
pub(crate) const SMALL_BODY_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CallError {
    /// No answer, so the request may or may not have been carried out. Trying later can succeed.
    #[error("The {service} service cannot be reached: {cause}.")]
    Unreachable { service: Service, cause: String },
    #[error(transparent)]
    Refused(ApiError),
}

impl From<CallError> for ApiError {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Refused(refusal) => refusal,
            unreachable => Self::unavailable(unreachable.to_string()),
        }
    }
}

/// A client of one service. It signs each request, and passes the request id on.
#[derive(Clone)]
pub struct Client(Arc<Inner>);

struct Inner {
    service: Service,
    signer: Signer,
    transport: Transport,
}

enum Transport {
    Http { base: String, http: reqwest::Client },
    Router(Arc<OnceLock<Router>>),
    Spread(Spread),
}

/// The far end of [`Client::late`]. Until it is connected, the service counts as starting.
pub struct Socketless(Arc<OnceLock<Router>>);

impl Socketless {
    pub fn connect(self, router: Router) {
        // `with_state` builds every handler's service now, instead of at each call.
        self.0.get_or_init(|| router.layer(edge::catch_panics()).with_state(()));
    }
}

impl Client {
    pub fn http(service: Service, secret: &Secret, base_url: &Url) -> Result<Self, reqwest::Error> {
        let mut builder = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_LIMIT)
            // Before the other end closes it, which a request could cross.
            .pool_idle_timeout(crate::serve::HEADER_LIMIT / 2)
            .tcp_keepalive(KEEPALIVE);
        if base_url.scheme() == "http" {
            // Reading the system's certificates takes longer than the rest of a start.
            builder = builder.tls_certs_only([]);
        }
        let base = base_url.as_str().trim_end_matches('/').to_owned();
        Ok(Self::over(service, secret, Transport::Http { base, http: builder.build()? }))
    }

    /// A client of one sandbox manager, or of several that share storage.
    pub fn managers(secret: &Secret, urls: &[Url]) -> Result<Self, reqwest::Error> {
        let one = |url: &Url| Self::http(Service::SandboxManager, secret, url);
        if let [url] = urls {
            return one(url);
        }
        let managers = urls.iter().map(|url| Ok((url.origin().ascii_serialization(), one(url)?)));
        let spread = Spread::new(managers.collect::<Result<_, reqwest::Error>>()?);
        Ok(Self::over(Service::SandboxManager, secret, Transport::Spread(spread)))
    }

    /// For what every process of the service must be asked.
    pub fn each(&self) -> Vec<&Self> {
        match &self.0.transport {
            Transport::Spread(spread) => spread.answering().collect(),
            _ => vec![self],
        }
    }

    /// A client of a router in this process.
    pub fn local(service: Service, secret: &Secret, router: Router) -> Self {
        let (client, far_end) = Self::late(service, secret);
        far_end.connect(router);
        client
    }

    /// A client of a router in this process that does not exist yet: two services may need each other.
    pub fn late(service: Service, secret: &Secret) -> (Self, Socketless) {
        let slot = Arc::new(OnceLock::new());
        (Self::over(service, secret, Transport::Router(slot.clone())), Socketless(slot))
    }

    fn over(service: Service, secret: &Secret, transport: Transport) -> Self {
        Self(Arc::new(Inner { service, signer: Signer::new(secret, service), transport }))
    }

    /// Sends a request whose URI is only a path and a query. Both bodies stream, there is no time
    /// limit, and any status that the service itself chose is `Ok`.
    pub async fn send(&self, request: Request<Body>) -> Result<Response<Body>, CallError> {
        let span = trace::call_span(self.0.service, &request);
        let response = self.exchange(request).instrument(span.clone()).await;
        let response = response.inspect_err(|_| _ = span.record("otel.status_code", "error"))?;
        Ok(trace::cover(span, response))
    }

    async fn exchange(&self, mut request: Request<Body>) -> Result<Response<Body>, CallError> {
        trace::pass_on(request.headers_mut());
        request.headers_mut().insert(header::AUTHORIZATION, self.0.signer.header());
        if let Some(id) = request_id::current() {
            request.headers_mut().insert(request_id::HEADER, id);
        }
        let response = match &self.0.transport {
            Transport::Router(slot) => {
                let router = slot.get().ok_or_else(|| self.unreachable("it is still starting"))?;
                let Ok(response) = router.clone().oneshot(request).await;
                response
            }
            Transport::Spread(spread) => return across(spread, request).await,
            Transport::Http { base, http } => self.over_http(base, http, request).await?,
        };
        match absence(&response) {
            Some(cause) => Err(self.unreachable(cause)),
            None => Ok(response),
        }
    }

    /// Like [`send`](Self::send), but a status outside 2xx is [`CallError::Refused`].
    pub async fn expect_success(&self, request: Request<Body>) -> Result<Response<Body>, CallError> {
        let response = self.send(request).await?;
        if response.status().is_success() { Ok(response) } else { Err(self.refusal(response).await) }
    }

    /// JSON in, JSON out. An empty reply reads as `null`.
    pub async fn call<B, R>(&self, method: Method, path: &str, body: Option<&B>) -> Result<R, CallError>
    where
        B: Serialize + Sync + ?Sized,
        R: DeserializeOwned,
    {
        self.in_time(self.call_unhurried(method, path, body)).await
    }

    /// The same with no time limit, for a call that waits on a model.
    pub async fn call_unhurried<B, R>(&self, method: Method, path: &str, body: Option<&B>) -> Result<R, CallError>
    where
        B: Serialize + Sync + ?Sized,
        R: DeserializeOwned,
    {
        self.read(self.expect_success(json_request(method, path, body)?).await?.into_body()).await
    }

    /// JSON in, a stream out. Only the wait for the reply's head is bounded.
    pub async fn open<B>(&self, method: Method, path: &str, body: Option<&B>) -> Result<Body, CallError>
    where
        B: Serialize + Sync + ?Sized,
    {
        Ok(self.in_time(self.expect_success(json_request(method, path, body)?)).await?.into_body())
    }

    /// Reads a reply's body as JSON.
    pub async fn read<R: DeserializeOwned>(&self, body: Body) -> Result<R, CallError> {
        let bytes = to_bytes(body, MAX_REPLY_BYTES).await.map_err(|error| self.unreachable(root_cause(&error)))?;
        serde_json::from_slice(if bytes.is_empty() { b"null" } else { &bytes }).map_err(|error| {
            internal(format!(
                "the reply of the {} service cannot be read ({error}); run one version of all",
                self.0.service
            ))
        })
    }

    /// The error that a reply outside 2xx stands for.
    pub async fn refusal(&self, response: Response<Body>) -> CallError {
        let status = response.status();
        match to_bytes(response.into_body(), SMALL_BODY_BYTES).await {
            Ok(bytes) => CallError::Refused(match serde_json::from_slice::<ErrorBody>(&bytes) {
                Ok(body) => ApiError::new(status, body.detail),
                Err(_) => ApiError::new(status, format!("The {} service answered {status}.", self.0.service)),
            }),
            Err(error) => self.unreachable(root_cause(&error)),
        }
    }

    pub(crate) fn is_socketless(&self) -> bool {
        matches!(self.0.transport, Transport::Router(_))
    }

    pub(crate) async fn in_time<T>(&self, work: impl Future<Output = Result<T, CallError>>) -> Result<T, CallError> {
        let late = |_| self.unreachable(format!("it did not answer within {} seconds", CALL_LIMIT.as_secs()));
        tokio::time::timeout(CALL_LIMIT, work).await.map_err(late)?
    }

    async fn over_http(
        &self,
        base: &str,
        http: &reqwest::Client,
        request: Request<Body>,
    ) -> Result<Response<Body>, CallError> {
        let (parts, body) = request.into_parts();
        let url = Url::parse(&format!("{base}{}", parts.uri)).map_err(internal)?;
        if !url.path().ends_with(parts.uri.path()) {
            // A URL resolves `..`, which would send the request to another route.
            return Err(CallError::Refused(ApiError::bad_request("A name in the path cannot be `.` or `..`.")));
        }
        let body = match body.size_hint().exact() {
            Some(size) if size <= SMALL_BODY_BYTES as u64 => {
                to_bytes(body, SMALL_BODY_BYTES).await.map_err(internal)?.into()
            }
            _ => reqwest::Body::wrap_stream(body.into_data_stream()),
        };
        match http.request(parts.method, url).headers(parts.headers).body(body).send().await {
            Ok(response) => Ok(Response::from(response).map(Body::new)),
            Err(error) => Err(self.unreachable(format!("{} at {base}", root_cause(&error)))),
        }
    }

    pub(crate) fn unreachable(&self, cause: impl Into<String>) -> CallError {
        CallError::Unreachable { service: self.0.service, cause: cause.into() }
    }
}

/// Its members are clients too, so the type of this future has to be spelt out.
fn across(spread: &Spread, request: Request<Body>) -> BoxFuture<'_, Result<Response<Body>, CallError>> {
    Box::pin(spread.send(request))
}

/// Why a reply is not the service's answer to the request, if it is not.
fn absence(response: &Response<Body>) -> Option<&'static str> {
    let has = |name, value: &str| response.headers().get(name).is_some_and(|found| found == value);
    match response.status() {
        StatusCode::UNAUTHORIZED if has(header::WWW_AUTHENTICATE, CHALLENGE) => {
            Some("it refuses this service's token. Give every service the same BROCKET_SECRET, and check their clocks")
        }
        StatusCode::SERVICE_UNAVAILABLE if response.headers().contains_key(edge::STOPPING) => {
            Some("it is shutting down")
        }
        StatusCode::BAD_GATEWAY | StatusCode::SERVICE_UNAVAILABLE | StatusCode::GATEWAY_TIMEOUT
            if !has(header::CONTENT_TYPE, "application/json") =>
        {
            Some("the proxy in front of it finds it down")
        }
        _ => None,
    }
}

fn json_request<B: Serialize + ?Sized>(
    method: Method,
    path: &str,
    body: Option<&B>,
) -> Result<Request<Body>, CallError> {
    let request = Request::builder().method(method).uri(path);
    match body {
        Some(body) => request
            .header(header::CONTENT_TYPE, "application/json")
            .body(serde_json::to_vec(body).map_err(internal)?.into()),
        None => request.body(Body::empty()),
    }
    .map_err(internal)
}

pub(crate) fn internal(cause: impl std::fmt::Display) -> CallError {
    CallError::Refused(ApiError::internal(cause))
}

/// The innermost error says "connection refused"; the outer ones only that a request failed.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string()
}
