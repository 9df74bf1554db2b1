//! Sends a search, within limits of time and size.

use std::error::Error;
use std::sync::OnceLock;
use std::time::Duration;

use brocket_protocol::web::{MOST_RESULTS, SearchHit};
use reqwest::StatusCode;
use reqwest::header::RETRY_AFTER;
use url::{Host, Url};

use crate::error::{Cause, SearchError};
use crate::hits::{line, tidy};
use crate::service::{Asked, Dialect, Service, dialect};

/// Tavily and Brave take no more.
const LONGEST_QUERY: usize = 400;
const LARGEST_REPLY: usize = 2 << 20;
const PATIENCE: Duration = Duration::from_secs(30);
/// A free plan allows one search a second, and a model asks for several at once.
const RETRIES: u64 = 3;
const LONGEST_WAIT_SECONDS: u64 = 5;

/// Each pool is built at its first use, because loading the system's certificates takes milliseconds.
#[derive(Default)]
pub struct Searcher {
    /// Plain HTTP on this machine or to a name such as a container's: no certificates, and no proxy.
    near: OnceLock<Result<reqwest::Client, Cause>>,
    far: OnceLock<Result<reqwest::Client, Cause>>,
}

impl Searcher {
    pub async fn search(
        &self,
        service: &Service,
        query: &str,
        count: Option<u32>,
    ) -> Result<Vec<SearchHit>, SearchError> {
        let dialect = dialect(service.provider).ok_or_else(|| SearchError("Web search is switched off.".into()))?;
        service.fault().map_or(Ok(()), |fault| Err(SearchError(fault)))?;
        let query = line(query, LONGEST_QUERY + 1);
        if !(1..=LONGEST_QUERY).contains(&query.chars().count()) {
            return Err(SearchError(format!("A query must have 1 to {LONGEST_QUERY} characters.")));
        }
        let count = count.filter(|count| *count > 0).unwrap_or(service.max_results).min(MOST_RESULTS);
        let key = service.api_key.as_ref().map(|key| key.0.as_str());
        let asked = Asked { url: format!("{}{}", service.base_url, dialect.path), key, query: &query, count };
        let late = Cause::Unreachable(format!("there was no answer within {} seconds", PATIENCE.as_secs()));
        let found = tokio::time::timeout(PATIENCE, self.ask(dialect, &asked)).await.unwrap_or(Err(late));
        found
            .map(|hits| tidy(hits, count as usize))
            .map_err(|cause| SearchError(format!("{} {cause}", dialect.name).trim_end().into()))
    }

    async fn ask(&self, dialect: &Dialect, asked: &Asked<'_>) -> Result<Vec<SearchHit>, Cause> {
        let (http, mut tries) = (self.pool(&asked.url)?, 0);
        loop {
            tries += 1;
            let response = (dialect.request)(&http, asked).send().await.map_err(unreachable)?;
            let (status, read) = (response.status(), dialect.read);
            let wait = response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
            let mut body = text(response).await?;
            // An error may quote the request.
            if let Some(key) = asked.key.filter(|_| status != StatusCode::OK) {
                body = body.replace(key, "***");
            }
            let found = tokio::task::spawn_blocking(move || read(status.as_u16(), &body)).await;
            match (found.unwrap_or(Err(Cause::Unreadable)), wait.unwrap_or(tries)) {
                (Err(Cause::Rate), wait) if tries <= RETRIES && wait <= LONGEST_WAIT_SECONDS => {
                    tokio::time::sleep(Duration::from_secs(wait)).await;
                }
                (found, _) => return found,
            }
        }
    }

    fn pool(&self, url: &str) -> Result<reqwest::Client, Cause> {
        let is_near = Url::parse(url).is_ok_and(|url| {
            url.scheme() == "http"
                && match url.host() {
                    Some(Host::Domain(name)) => !name.contains('.'),
                    Some(Host::Ipv4(address)) => address.is_loopback(),
                    Some(Host::Ipv6(address)) => address.is_loopback(),
                    None => false,
                }
        });
        let build = || {
            let builder = reqwest::Client::builder()
                .user_agent(concat!("Mozilla/5.0 (compatible; Brocket/", env!("CARGO_PKG_VERSION"), ")"))
                // Following one could take the key to another host.
                .redirect(reqwest::redirect::Policy::none());
            if is_near { builder.no_proxy().tls_certs_only([]) } else { builder }.build().map_err(unreachable)
        };
        if is_near { &self.near } else { &self.far }.get_or_init(build).clone()
    }
}

async fn text(mut response: reqwest::Response) -> Result<String, Cause> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        if body.len() + chunk.len() > LARGEST_REPLY {
            return Err(Cause::Other(format!("sent a reply of more than {} MiB.", LARGEST_REPLY >> 20)));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(String::from_utf8_lossy(&body).into_owned())
}

fn unreachable(error: reqwest::Error) -> Cause {
    let error = error.without_url();
    let root = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source()).last();
    Cause::Unreachable(root.unwrap_or(&error).to_string())
}
