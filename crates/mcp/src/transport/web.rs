//! What both transports over HTTP send with: the server's headers, and its OAuth token.

use std::sync::Arc;
use std::time::Duration;

use brocket_protocol::mcp::McpServer;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::{Attempt, Policy};
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use url::{Host, Url};

use super::Said;
use super::oauth::Tokens;
use crate::config::{Redactor, oauth, web_url};

const MOST_REDIRECTS: usize = 3;

#[derive(Clone)]
pub(crate) struct Web {
    pub(super) url: Url,
    pub(super) client: Client,
    tokens: Option<Arc<Tokens>>,
}

impl Web {
    pub(crate) fn new(server: &McpServer, redactor: &Arc<Redactor>) -> Result<Self, String> {
        let url = web_url("url", server.url.as_deref().unwrap_or_default())?;
        let mut headers = HeaderMap::new();
        for (name, value) in &server.headers {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.trim()).ok());
            let (name, mut value) = header.ok_or_else(|| format!("The header {name} must be one line of text"))?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        let tokens = oauth(server).map(|oauth| {
            let url = web_url("oauth.token_url", &oauth.token_url)?;
            Ok::<_, String>(Arc::new(Tokens::new(client(&url, HeaderMap::new())?, oauth.clone(), redactor.clone())))
        });
        Ok(Self { client: client(&url, headers)?, url, tokens: tokens.transpose()? })
    }

    /// Tries once more with a new token if the server refuses this one. It has not carried out what it refused.
    pub(super) async fn authorised<T, E, F: Future<Output = Result<T, E>>>(
        &self,
        attempt: impl Fn(Option<String>) -> F,
        is_refusal: impl Fn(&Result<T, E>) -> bool,
    ) -> Result<Result<T, E>, Said> {
        let Some(tokens) = &self.tokens else { return Ok(attempt(None).await) };
        let token = tokens.get(None).await?;
        let answer = attempt(Some(token.clone())).await;
        if !is_refusal(&answer) {
            return Ok(answer);
        }
        Ok(attempt(Some(tokens.get(Some(&token)).await?)).await)
    }

    /// Any status but a success is an error.
    pub(super) async fn send(&self, request: impl Fn(&Client) -> RequestBuilder) -> Result<Response, Said> {
        let attempt =
            |token: Option<String>| token.iter().fold(request(&self.client), RequestBuilder::bearer_auth).send();
        let is_refusal = |answer: &reqwest::Result<Response>| {
            answer.as_ref().is_ok_and(|it| it.status() == StatusCode::UNAUTHORIZED)
        };
        let response = self.authorised(attempt, is_refusal).await??;
        if response.status().is_success() { Ok(response) } else { Err(Said(format!("HTTP {}", response.status()))) }
    }
}

fn client(url: &Url, headers: HeaderMap) -> Result<Client, String> {
    let origin = url.origin();
    // Secrets go to no other host.
    let redirect = move |attempt: Attempt| {
        let stays = attempt.url().origin() == origin && attempt.previous().len() <= MOST_REDIRECTS;
        if stays { attempt.follow() } else { attempt.stop() }
    };
    let mut builder = Client::builder()
        .user_agent(concat!("brocket/", env!("CARGO_PKG_VERSION")))
        .default_headers(headers)
        .redirect(Policy::custom(redirect))
        .connect_timeout(Duration::from_secs(15))
        .tcp_keepalive(Duration::from_secs(30));
    let is_local = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    };
    if is_local {
        builder = builder.no_proxy();
    }
    if is_local && url.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(|cause| Said::from(cause).0)
}
