//! Posts a request over HTTP, and keeps connections between requests.

use std::sync::OnceLock;
use std::task::{Context, Poll};
use std::time::Duration;

use brocket_protocol::model::Api;
use futures_util::{StreamExt, stream};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use tokio::time::{Instant, sleep, timeout};

use crate::endpoint::Endpoint;
use crate::error::root_cause;
use crate::response::{Body, Chunks};
use crate::{Error, anthropic, refusal};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ERROR_BYTES: usize = 64 << 10;

/// Each pool is built at its first use, because loading the system's certificates takes milliseconds.
#[derive(Default)]
pub(crate) struct Transport {
    /// Plain HTTP on this machine: no certificates, and never through a proxy.
    local: OnceLock<Result<reqwest::Client, Error>>,
    remote: OnceLock<Result<reqwest::Client, Error>>,
}

impl Transport {
    pub async fn post(&self, endpoint: &Endpoint<'_>, payload: Vec<u8>) -> Result<Body, Error> {
        let mut request = self.pool(endpoint)?.post(endpoint.url.clone()).header(CONTENT_TYPE, "application/json");
        if let Some(key) = endpoint.key() {
            request = match endpoint.quirks.key_header {
                Some(name) => request.header(name, secret(key)?),
                None => request.header(AUTHORIZATION, secret(&format!("Bearer {key}"))?),
            };
        }
        if endpoint.model.api == Api::Anthropic {
            request = request.header("anthropic-version", anthropic::VERSION);
        }
        let patience = endpoint.patience();
        let response = timeout(patience, request.body(payload).send()).await.map_err(|_| Error::Silent(patience))?;
        let response = response.map_err(|error| unanswered(endpoint, error.without_url()))?;
        let status = response.status();
        if status.is_success() {
            return Body::open(chunks(response, patience)).await;
        }
        let headers = response.headers().clone();
        let body = excerpt(response, patience).await;
        let header = |name: &str| headers.get(name)?.to_str().ok();
        Err(refusal::of_status(endpoint, status.as_u16(), &header, &body))
    }

    fn pool(&self, endpoint: &Endpoint) -> Result<reqwest::Client, Error> {
        let local = || self.local.get_or_init(|| build(|http| http.no_proxy().tls_certs_only([]))).clone();
        let remote = || self.remote.get_or_init(|| build(|http| http)).clone();
        match endpoint.url.scheme() {
            "http" if endpoint.is_loopback() => local(),
            "http" => remote().or_else(|_| local()),
            _ => remote(),
        }
    }
}

fn build(adjust: fn(reqwest::ClientBuilder) -> reqwest::ClientBuilder) -> Result<reqwest::Client, Error> {
    let builder = reqwest::Client::builder()
        .user_agent(concat!("brocket/", env!("CARGO_PKG_VERSION")))
        // Following one would turn the POST into a GET or drop the key, and hide the real mistake.
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT);
    adjust(builder).build().map_err(|cause| Error::NoTls(root_cause(&cause)))
}

fn unanswered(endpoint: &Endpoint, error: reqwest::Error) -> Error {
    let (url, cause) = (endpoint.shown(), endpoint.quote(&root_cause(&error)));
    if !error.is_connect() {
        return Error::Cut(cause);
    }
    // The TLS library's errors arrive wrapped as I/O errors, so only their text tells them apart.
    if ["certificate", "corrupt message", "fatal alert"].iter().any(|sign| cause.contains(sign)) {
        return Error::Tls { url, cause };
    }
    Error::Unreachable { url, cause }
}

fn secret(text: &str) -> Result<HeaderValue, Error> {
    let mut header = HeaderValue::try_from(text).ok().filter(|_| text.is_ascii()).ok_or(Error::MalformedKey)?;
    header.set_sensitive(true);
    Ok(header)
}

/// One timer is moved along, which is cheaper than a new one for each token.
fn chunks(response: reqwest::Response, patience: Duration) -> Chunks {
    let (mut chunks, mut silence) = (Box::pin(response.bytes_stream()), Box::pin(sleep(patience)));
    let next = move |context: &mut Context<'_>| match chunks.poll_next_unpin(context) {
        Poll::Ready(chunk) => {
            silence.as_mut().reset(Instant::now() + patience);
            Poll::Ready(chunk.map(|chunk| chunk.map_err(|cause| Error::Cut(root_cause(&cause.without_url())))))
        }
        Poll::Pending => silence.as_mut().poll(context).map(|()| Some(Err(Error::Silent(patience)))),
    };
    stream::poll_fn(next).boxed()
}

/// As much of a refusal's body as arrives, up to a bound.
async fn excerpt(mut response: reqwest::Response, patience: Duration) -> Vec<u8> {
    let mut body = Vec::new();
    let reading = async {
        while body.len() < MAX_ERROR_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend_from_slice(&chunk);
        }
    };
    timeout(patience.min(Duration::from_secs(10)), reading).await.ok();
    body
}
