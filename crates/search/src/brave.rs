//! Brave's web search API.

use brocket_protocol::web::SearchHit;
use dom_query::Document;
use reqwest::RequestBuilder;
use reqwest::header::{ACCEPT, HeaderValue};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::error::{Cause, parse};
use crate::hits::Listed;
use crate::service::{Asked, Dialect};

pub(crate) const DIALECT: Dialect = Dialect {
    name: "Brave Search",
    usual_url: "https://api.search.brave.com",
    path: "/res/v1/web/search",
    needs_key: true,
    request,
    read,
};

#[derive(Deserialize)]
struct Reply {
    /// Tells a reply with no results from any other JSON.
    #[serde(rename = "type")]
    _kind: IgnoredAny,
    web: Option<Web>,
}

#[derive(Deserialize)]
struct Web {
    results: Vec<Listed>,
}

fn request(http: &reqwest::Client, asked: &Asked) -> RequestBuilder {
    let mut key = HeaderValue::from_str(asked.key.unwrap_or_default()).unwrap_or(HeaderValue::from_static(""));
    key.set_sensitive(true);
    let request = http.get(&asked.url).query(&[("q", asked.query), ("count", &asked.count.to_string())]);
    request.header("x-subscription-token", key).header(ACCEPT, "application/json")
}

fn read(status: u16, body: &str) -> Result<Vec<SearchHit>, Cause> {
    let reply: Reply = match status {
        200 => parse(body)?,
        _ if body.contains("SUBSCRIPTION_TOKEN_INVALID") => return Err(Cause::Key),
        // A month's quota and a second's rate have the same status.
        _ if body.contains("QUOTA_LIMITED") => return Err(Cause::of_status(402, body, &["/error/detail"])),
        _ => return Err(Cause::of_status(status, body, &["/error/detail"])),
    };
    let plain = |html: &str| Document::fragment(html).text().to_string();
    let hits = reply.web.into_iter().flat_map(|web| web.results).map(SearchHit::from);
    Ok(hits.map(|hit| SearchHit { snippet: plain(&hit.snippet), ..hit }).collect())
}
