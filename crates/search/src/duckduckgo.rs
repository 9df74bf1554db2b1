//! DuckDuckGo's page for browsers without JavaScript. It needs no key, and promises nothing.

use brocket_protocol::web::SearchHit;
use dom_query::{Document, Selection};
use reqwest::RequestBuilder;
use reqwest::header::{CONTENT_TYPE, REFERER};
use url::{Url, form_urlencoded};

use crate::error::Cause;
use crate::service::{Asked, Dialect};

pub(crate) const DIALECT: Dialect = Dialect {
    name: "DuckDuckGo",
    usual_url: "https://html.duckduckgo.com",
    path: "/html/",
    needs_key: false,
    request,
    read,
};

const CHALLENGED: &str = "takes this server for a bot and wants a CAPTCHA solved, so searching again now will not \
                          help. An admin can choose SearXNG, Tavily or Brave under Settings, Web search.";

fn request(http: &reqwest::Client, asked: &Asked) -> RequestBuilder {
    let fields = [("q", &*asked.query_without_bangs()), ("b", ""), ("kl", "wt-wt")];
    let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    let request = http.post(&asked.url).header(REFERER, &asked.url);
    request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form)
}

fn read(status: u16, body: &str) -> Result<Vec<SearchHit>, Cause> {
    let page = Document::from(body);
    if matches!(status, 202 | 403 | 418) || page.select("#challenge-form, .anomaly-modal__modal").exists() {
        return Err(Cause::Other(CHALLENGED.into()));
    }
    if status != 200 {
        return Err(Cause::of_status(status, "", &[]));
    }
    let hits: Vec<_> = page.select(".web-result:not(.result--ad)").iter().filter_map(|it| hit(&it)).collect();
    let says_none = page.select(".result--no-result, .no-results").exists();
    if hits.is_empty() && !says_none { Err(Cause::Unreadable) } else { Ok(hits) }
}

fn hit(result: &Selection) -> Option<SearchHit> {
    let link = result.select_single("h2 a");
    let url = Url::parse("https://duckduckgo.com").ok()?.join(&link.attr("href")?).ok()?;
    let is_redirect = url.host_str() == Some("duckduckgo.com") && url.path() == "/l/";
    let behind = url.query_pairs().find(|(name, _)| is_redirect && name == "uddg").map(|(_, url)| url.into_owned());
    let snippet = result.select_single(".result__snippet").text().to_string();
    Some(SearchHit { title: link.text().to_string(), url: behind.unwrap_or_else(|| url.into()), snippet })
}
