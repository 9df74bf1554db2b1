//! The search services' requests and replies, in each one's own shape.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Form, Json, Router};
use serde_json::{Value, json};

use super::{Listed, MockWeb, Site, escape};

type Fields = HashMap<String, String>;

pub(super) fn routes() -> Router<Arc<Site>> {
    Router::new()
        .route("/searxng/search", get(searxng))
        .route("/tavily/search", post(tavily))
        .route("/brave/res/v1/web/search", get(brave))
        .route("/duckduckgo/html/", post(duckduckgo))
}

async fn searxng(State(site): State<Arc<Site>>, Query(fields): Query<Fields>) -> Response {
    if fields.get("format").is_none_or(|format| format != "json") {
        return Html("<html><body>Results for people</body></html>").into_response();
    }
    let result = |it: Listed| json!({"url": it.url, "title": it.title, "content": it.snippet, "engine": "bing", "publishedDate": null});
    let results: Vec<_> = site.find(&fields["q"]).into_iter().map(result).collect();
    let reply = json!({"query": fields["q"], "results": results, "answers": [], "unresponsive_engines": []});
    Json(reply).into_response()
}

async fn tavily(State(site): State<Arc<Site>>, headers: HeaderMap, Json(body): Json<Value>) -> Response {
    if headers.get("authorization").is_none_or(|given| *given != format!("Bearer {}", MockWeb::KEY)) {
        let refusal = json!({"detail": {"error": "Unauthorized: missing or invalid API key."}});
        return (StatusCode::UNAUTHORIZED, Json(refusal)).into_response();
    }
    let found = site.find(body["query"].as_str().expect("a query")).into_iter();
    let result = |it: Listed| json!({"title": it.title, "url": it.url, "content": it.snippet, "score": 0.8, "raw_content": null});
    let results: Vec<_> = found.take(body["max_results"].as_u64().unwrap_or(5) as usize).map(result).collect();
    Json(json!({"query": body["query"], "images": [], "results": results, "response_time": 0.9})).into_response()
}

async fn brave(State(site): State<Arc<Site>>, headers: HeaderMap, Query(fields): Query<Fields>) -> Response {
    if headers.get("x-subscription-token").is_none_or(|given| given != MockWeb::KEY) {
        let detail = "The provided subscription token is invalid.";
        let error = json!({"status": 422, "code": "SUBSCRIPTION_TOKEN_INVALID", "detail": detail});
        return (StatusCode::UNPROCESSABLE_ENTITY, Json(json!({"type": "ErrorResponse", "error": error})))
            .into_response();
    }
    let result = |it: Listed| json!({"title": it.title, "url": it.url, "description": format!("<strong>{}</strong>", escape(&it.snippet))});
    let count = fields.get("count").map_or(20, |count| count.parse().expect("a number"));
    let results: Vec<_> = site.find(&fields["q"]).into_iter().take(count).map(result).collect();
    let mut reply = json!({"type": "search", "query": {"original": fields["q"]}});
    if !results.is_empty() {
        reply["web"] = json!({"type": "search", "results": results});
    }
    Json(reply).into_response()
}

/// An advertisement comes first, and every second link goes through the service's own redirect.
async fn duckduckgo(State(site): State<Arc<Site>>, Form(fields): Form<Fields>) -> Html<String> {
    let block = |class: &str, link: &str, title: &str, snippet: &str| {
        let [link, title, snippet] = [link, title, snippet].map(escape);
        format!(
            r#"<div class="result results_links {class}"><div class="links_main result__body">
            <h2 class="result__title"><a rel="nofollow" class="result__a" href="{link}">{title}</a></h2>
            <a class="result__snippet" href="{link}"><b>{snippet}</b></a></div></div>"#
        )
    };
    let result = |(place, it): (usize, Listed)| {
        let encoded: String = it.url.bytes().map(|byte| format!("%{byte:02X}")).collect();
        let link = if place % 2 == 0 { format!("//duckduckgo.com/l/?uddg={encoded}&rut=0f") } else { it.url };
        block("web-result", &link, &it.title, &it.snippet)
    };
    let results: String = site.find(&fields["q"]).into_iter().enumerate().map(result).collect();
    let list = match results.as_str() {
        "" => r#"<div class="result web-result result--no-result"><span class="no-results">None</span></div>"#.into(),
        _ => block("result--ad", "https://ads.test/y.js", "Buy now", "Cheap") + &results,
    };
    Html(format!(r#"<html><body><div id="links" class="results">{list}</div></body></html>"#))
}
