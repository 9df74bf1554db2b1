//! The id that ties together the log lines of one request, in every service that it reaches.

use axum::extract::Request;
use axum::http::{HeaderName, HeaderValue};
use tokio::task::JoinHandle;
use tracing::Instrument;

pub const HEADER: HeaderName = HeaderName::from_static("x-request-id");

tokio::task_local! {
    static CURRENT: HeaderValue;
}

/// The id of the request that this task serves.
pub fn current() -> Option<HeaderValue> {
    CURRENT.try_with(Clone::clone).ok()
}

/// Runs `work` so that its calls to other services carry `id`. For work that outlives a request, such as a run.
pub async fn scope<F: Future>(id: &str, work: F) -> F::Output {
    CURRENT.scope(usable(id.as_bytes()).unwrap_or_else(fresh), work).await
}

/// Runs `work` to its end even if the client hangs up, under this request's id and span.
pub fn spawn<F: Future<Output: Send> + Send + 'static>(work: F) -> JoinHandle<F::Output> {
    tokio::spawn(CURRENT.scope(current().unwrap_or_else(fresh), work).in_current_span())
}

/// A caller's id goes into logs, so it is kept only if it is short and plain.
fn usable(id: &[u8]) -> Option<HeaderValue> {
    let plain =
        (1..=64).contains(&id.len()) && id.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte));
    HeaderValue::from_bytes(id).ok().filter(|_| plain)
}

fn fresh() -> HeaderValue {
    HeaderValue::try_from(format!("{:016x}", fastrand::u64(..))).expect("hexadecimal is ASCII")
}

pub(crate) fn assign(request: &mut Request) -> HeaderValue {
    let id = request.headers().get(HEADER).and_then(|id| usable(id.as_bytes())).unwrap_or_else(fresh);
    request.headers_mut().insert(HEADER, id.clone());
    id
}

pub(crate) fn within<F: Future>(id: HeaderValue, work: F) -> impl Future<Output = F::Output> {
    CURRENT.scope(id, work)
}
