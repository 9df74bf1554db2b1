//! SearXNG's JSON format, which an instance has to switch on.

use brocket_protocol::web::SearchHit;
use reqwest::RequestBuilder;
use serde::Deserialize;

use crate::error::{Cause, parse};
use crate::hits::{Listed, line};
use crate::service::{Asked, Dialect};

pub(crate) const DIALECT: Dialect =
    Dialect { name: "SearXNG", usual_url: "", path: "/search", needs_key: false, request, read };

#[derive(Deserialize)]
struct Reply {
    results: Vec<Listed>,
    /// Each with its name and its trouble.
    #[serde(default)]
    unresponsive_engines: Vec<Vec<String>>,
}

/// SearXNG has no login of its own, so a key is for a proxy in front of it.
fn request(http: &reqwest::Client, asked: &Asked) -> RequestBuilder {
    let request = http.get(&asked.url).query(&[("q", &*asked.query_without_bangs()), ("format", "json")]);
    match asked.key.map(|key| key.split_once(':').ok_or(key)) {
        Some(Ok((user, password))) => request.basic_auth(user, Some(password)),
        Some(Err(token)) => request.bearer_auth(token),
        None => request,
    }
}

fn read(status: u16, body: &str) -> Result<Vec<SearchHit>, Cause> {
    let advice = |text: &str| Err(Cause::Other(text.into()));
    let reply: Reply = match status {
        200 => parse(body)?,
        403 => return advice("refuses to answer in JSON. An admin must add `json` to its `search.formats`."),
        429 => {
            return advice("has stopped the search with its limiter. An admin can put this server on its pass list.");
        }
        _ => return Err(Cause::of_status(status, body, &["/error"])),
    };
    if reply.results.is_empty() && !reply.unresponsive_engines.is_empty() {
        let troubles: Vec<_> = reply.unresponsive_engines.iter().map(|engine| engine.join(": ")).collect();
        return advice(&format!(
            "found nothing, and these of its engines failed: {}.",
            line(&troubles.join(", "), 300)
        ));
    }
    Ok(reply.results.into_iter().map(Into::into).collect())
}
