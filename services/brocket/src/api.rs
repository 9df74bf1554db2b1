//! The commands' client of the public API.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use brocket_protocol::error::ErrorBody;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::{Host, Url};

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// Trying again later can succeed.
    #[error("{0}")]
    Away(String),
    #[error("{0}")]
    Refused(String),
}

#[derive(Clone)]
pub struct Api {
    base: String,
    http: reqwest::Client,
}

impl Api {
    pub fn new(url: &str, token: &str) -> Result<Self> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.context("The server's address must be a whole URL, such as http://127.0.0.1:2026.")?;
        let mut bearer = HeaderValue::try_from(format!("Bearer {}", token.trim()))
            .map_err(|_| anyhow!("The token holds characters that no token has."))?;
        bearer.set_sensitive(true);
        let mut builder = reqwest::Client::builder()
            .default_headers(HeaderMap::from_iter([(AUTHORIZATION, bearer)]))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(5));
        // A proxy from the environment is for the way out, and must not see a token meant for this network.
        let direct = match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            _ => true,
        };
        if direct {
            builder = builder.no_proxy();
        }
        if url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
        let base = url.origin().ascii_serialization();
        Ok(Self { base, http: builder.build().context("Cannot set up an HTTP client")? })
    }

    /// `path` starts with `/api`.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.base))
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Failure> {
        self.json(self.request(Method::GET, path)).await
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T, Failure> {
        self.json(self.request(Method::POST, path).json(body)).await
    }

    pub async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Failure> {
        let bytes = self.send(request).await?.bytes().await.map_err(|cause| self.away(&cause))?;
        serde_json::from_slice(&bytes).map_err(|cause| {
            Failure::Refused(format!(
                "The reply from {} is not what this version of Brocket expects: {cause}.",
                self.base
            ))
        })
    }

    /// A status outside 2xx is a failure, with the server's own words.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let response = request.send().await.map_err(|cause| self.away(&cause))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let said = response.json::<ErrorBody>().await.map(|body| body.detail);
        let said = said.unwrap_or_else(|_| format!("{} answered {status}.", self.base));
        Err(match status {
            StatusCode::BAD_GATEWAY | StatusCode::SERVICE_UNAVAILABLE | StatusCode::GATEWAY_TIMEOUT => {
                Failure::Away(said)
            }
            _ => Failure::Refused(said),
        })
    }

    pub fn away(&self, error: &(dyn std::error::Error + 'static)) -> Failure {
        let cause = brocket_service::root_cause(error);
        Failure::Away(format!("The server at {} cannot be reached: {cause}.", self.base))
    }
}
