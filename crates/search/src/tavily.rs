//! Tavily's search API.

use brocket_protocol::web::SearchHit;
use reqwest::RequestBuilder;
use serde::Deserialize;
use serde_json::json;

use crate::error::{Cause, parse};
use crate::hits::Listed;
use crate::service::{Asked, Dialect};

pub(crate) const DIALECT: Dialect =
    Dialect { name: "Tavily", usual_url: "https://api.tavily.com", path: "/search", needs_key: true, request, read };

#[derive(Deserialize)]
struct Reply {
    results: Vec<Listed>,
}

fn request(http: &reqwest::Client, asked: &Asked) -> RequestBuilder {
    let body = json!({"query": asked.query, "max_results": asked.count});
    http.post(&asked.url).bearer_auth(asked.key.unwrap_or_default()).json(&body)
}

fn read(status: u16, body: &str) -> Result<Vec<SearchHit>, Cause> {
    if status != 200 {
        return Err(Cause::of_status(status, body, &["/detail/error", "/detail/0/msg", "/detail"]));
    }
    Ok(parse::<Reply>(body)?.results.into_iter().map(Into::into).collect())
}
