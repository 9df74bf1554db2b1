//! Streamable HTTP. This is rmcp's transport, with each request sent under the token that is valid then.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::BoxStream;
use reqwest::StatusCode;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage};
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpClientTransport, StreamableHttpClientTransportConfig,
    StreamableHttpError, StreamableHttpPostResponse,
};
use sse_stream::Sse;
use tokio::sync::Notify;

use super::{Said, Web};

type Headers = HashMap<HeaderName, HeaderValue>;
type Failure = StreamableHttpError<reqwest::Error>;

/// `doubt` is told when a stream cannot be opened, since rmcp would only try again.
pub(crate) fn streamable(web: Web, doubt: Arc<Notify>) -> StreamableHttpClientTransport<Streamable> {
    let mut config = StreamableHttpClientTransportConfig::with_uri(web.url.as_str());
    let mut backoff = ExponentialBackoff::default();
    backoff.max_delay = Some(Duration::from_secs(60));
    config.retry_config = Arc::new(backoff);
    StreamableHttpClientTransport::with_client(Streamable { web, doubt }, config)
}

#[derive(Clone)]
pub(crate) struct Streamable {
    web: Web,
    doubt: Arc<Notify>,
}

impl Streamable {
    async fn send<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        attempt: impl Fn(Option<String>) -> F,
    ) -> Result<T, Failure> {
        let is_refusal = |answer: &Result<T, Failure>| answer.as_ref().is_err_and(is_unauthorised);
        match self.web.authorised(attempt, is_refusal).await {
            Ok(Err(Failure::Client(cause))) => Err(said(Said::from(cause).0)),
            Ok(Err(failure)) if is_unauthorised(&failure) => Err(said("HTTP 401 Unauthorized".into())),
            Ok(answer) => answer,
            Err(cause) => Err(said(cause.0)),
        }
    }
}

fn said(text: String) -> Failure {
    Failure::UnexpectedServerResponse(text.into())
}

fn is_unauthorised(failure: &Failure) -> bool {
    match failure {
        Failure::AuthRequired(_) => true,
        Failure::Client(cause) => cause.status() == Some(StatusCode::UNAUTHORIZED),
        Failure::UnexpectedServerResponse(text) => text.starts_with("HTTP 401"),
        _ => false,
    }
}

impl StreamableHttpClient for Streamable {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, Failure> {
        let client = &self.web.client;
        let post = |token| client.post_message(uri.clone(), message.clone(), session.clone(), token, headers.clone());
        match self.send(post).await? {
            // Many servers answer a session that they have forgotten like this, and it would answer no request.
            StreamableHttpPostResponse::Json(JsonRpcMessage::Error(refusal), _)
                if refusal.id.is_none() && session.is_some() =>
            {
                Err(said(refusal.error.message.into()))
            }
            answer => Ok(answer),
        }
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), Failure> {
        self.send(|token| self.web.client.delete_session(uri.clone(), session.clone(), token, headers.clone())).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<BoxStream<'static, Result<Sse, SseError>>, Failure> {
        let client = &self.web.client;
        let get = |token| client.get_stream(uri.clone(), session.clone(), last_event.clone(), token, headers.clone());
        self.send(get).await.inspect_err(|_| self.doubt.notify_one())
    }
}
