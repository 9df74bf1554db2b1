//! Each provider against a mock of its replies.

#![cfg(test)]

use std::sync::atomic::{AtomicBool, Ordering};

use axum::http::StatusCode;
use brocket_protocol::web::SearchHit;
use brocket_search::{Searcher, Service};
use brocket_testkit::{MockWeb, Port};
use serde_json::{Value, json};

const PROVIDERS: [(&str, &str); 4] = [
    ("searxng", "/searxng/search"),
    ("tavily", "/tavily/search"),
    ("brave", "/brave/res/v1/web/search"),
    ("duckduckgo", "/duckduckgo/html/"),
];

fn service(settings: Value) -> Result<Service, String> {
    Service::new(serde_json::from_value(settings).unwrap())
}

fn at(web: &MockWeb, provider: &str, key: &str) -> Service {
    service(json!({"provider": provider, "base_url": web.url(&format!("/{provider}")), "api_key": key})).unwrap()
}

async fn search(service: &Service, query: &str, count: Option<u32>) -> Result<Vec<SearchHit>, String> {
    Searcher::default().search(service, query, count).await.map_err(|error| error.to_string())
}

#[tokio::test]
async fn every_provider_gives_the_same_plain_hits() {
    let web = MockWeb::start().await;
    let hit = |url: &str, title: &str, snippet: &str| {
        web.list(url, title, snippet);
        SearchHit { title: title.into(), url: url.into(), snippet: snippet.into() }
    };
    let expected = [
        hit("https://a.test/x?y=1&z=%20", "Deer & <elk>", "1 < 2 & \"鹿\""),
        hit("https://b.test/", "More deer", "Second"),
    ];
    web.list("javascript:alert(1)", "Deer script", "");
    web.list("https://b.test", "Deer again", "");
    (0..30).for_each(|number| web.list(&format!("https://c.test/{number}"), "Moose", &"long\n".repeat(500)));
    for (provider, _) in PROVIDERS {
        let service = at(&web, provider, MockWeb::KEY);
        assert_eq!(search(&service, "a&b=c #\ndeer", None).await.unwrap(), expected, "{provider}");
        assert_eq!(search(&service, "鹿", None).await.unwrap(), expected[..1], "{provider}");
        assert_eq!(search(&service, "unicorn", None).await, Ok(Vec::new()), "{provider}");
        for (asked, given) in [(None, 5), (Some(0), 5), (Some(2), 2), (Some(1000), 20)] {
            let hits = search(&service, "moose", asked).await.unwrap();
            assert_eq!((hits.len(), hits[0].snippet.chars().count()), (given, 601), "{provider}");
        }
    }
    search(&at(&web, "searxng", ""), "!!g css !important", None).await.unwrap();
    assert_eq!(web.requests().pop().unwrap(), "/searxng/search?q=g+css+important&format=json");
}

#[tokio::test]
async fn each_providers_refusals_say_what_to_do_and_never_show_the_key() {
    let web = MockWeb::start().await;
    for provider in ["tavily", "brave"] {
        let refusal = search(&at(&web, provider, "wrong"), "deer", None).await.unwrap_err();
        assert!(refusal.contains("does not accept the API key"), "{refusal}");
        assert!(search(&at(&web, provider, ""), "deer", None).await.unwrap_err().contains("needs an API key"));
    }
    let tavily = |text: &str| json!({"detail": {"error": text}}).to_string();
    let brave = |code: &str| json!({"type": "ErrorResponse", "error": {"code": code, "detail": "No."}}).to_string();
    let engines = json!({"results": [], "unresponsive_engines": [["bing", "CAPTCHA"]]}).to_string();
    let challenge = r#"<form id="challenge-form" action="//duckduckgo.com/anomaly.js"></form>"#;
    let mut cases = vec![
        ("searxng", 403, "<h1>Forbidden</h1>".into(), "add `json` to its `search.formats`"),
        ("searxng", 429, "Too Many Requests".into(), "its limiter"),
        ("searxng", 400, json!({"error": "No query"}).to_string(), "status 400. No query"),
        ("searxng", 200, engines, "engines failed: bing: CAPTCHA"),
        ("tavily", 400, tavily(&format!("Bad {}", MockWeb::KEY)), "status 400. Bad ***"),
        ("tavily", 429, tavily("Slow down."), "too many requests"),
        ("tavily", 432, tavily("Plan limit."), "limit is reached, so searching again will not help: Plan limit."),
        ("tavily", 433, tavily("Spending limit."), "limit is reached"),
        ("brave", 422, brave("VALIDATION"), "status 422. No."),
        ("brave", 429, brave("RATE_LIMITED"), "too many requests"),
        ("brave", 429, brave("QUOTA_LIMITED"), "limit is reached"),
        ("duckduckgo", 200, challenge.into(), "wants a CAPTCHA solved"),
        ("duckduckgo", 202, String::new(), "wants a CAPTCHA solved"),
    ];
    for (provider, _) in PROVIDERS {
        cases.extend([
            (provider, 200, "<h1>Sign in to this network</h1>".into(), "holds no search results"),
            (provider, 200, "{}".into(), "holds no search results"),
            (provider, 200, " ".repeat(3 << 20), "more than 2 MiB"),
            (provider, 301, String::new(), "has moved"),
            (provider, 502, "<h1>Bad Gateway</h1>".into(), "status 502."),
        ]);
    }
    for (provider, status, body, expected) in cases {
        let (_, path) = PROVIDERS.iter().find(|(name, _)| *name == provider).unwrap();
        web.answer(path, move || (StatusCode::from_u16(status).unwrap(), [("retry-after", "0")], body.clone()));
        let refusal = search(&at(&web, provider, MockWeb::KEY), "deer", None).await.unwrap_err();
        assert!(refusal.contains(expected) && !refusal.contains(MockWeb::KEY), "{provider} {status}: {refusal}");
    }
}

#[tokio::test]
async fn a_passing_rate_limit_is_waited_out() {
    let (web, refused) = (MockWeb::start().await, AtomicBool::new(false));
    web.answer("/tavily/search", move || {
        let status = if refused.swap(true, Ordering::Relaxed) { StatusCode::OK } else { StatusCode::TOO_MANY_REQUESTS };
        (status, [("retry-after", "0")], r#"{"results": [{"url": "https://a.test/", "title": null}]}"#)
    });
    assert_eq!(search(&at(&web, "tavily", "k"), "deer", None).await.unwrap()[0].title, "a.test");
}

#[tokio::test]
async fn a_bad_query_is_not_sent_and_a_service_that_is_down_says_so() {
    let port = Port::reserve();
    let down = service(json!({"provider": "searxng", "base_url": port.url()})).unwrap();
    for query in [" \n", &"鹿".repeat(401)] {
        assert_eq!(search(&down, query, None).await.unwrap_err(), "A query must have 1 to 400 characters.");
    }
    assert!(search(&down, "deer", None).await.unwrap_err().starts_with("SearXNG cannot be reached: "));
}

#[test]
fn an_address_is_taken_as_people_paste_it_or_refused_without_being_repeated() {
    let base = |url: &str| service(json!({"provider": "searxng", "base_url": url})).map(|it| it.base_url);
    for url in ["http://box.test/sx", " http://box.test/sx/ ", "HTTP://box.test/sx/search"] {
        assert_eq!(base(url).unwrap(), "http://box.test/sx");
    }
    assert_eq!(base("http://search/").unwrap(), "http://search");
    for url in ["", "box.test:8080", "ftp://box.test", "http://me:hidden@box.test", "http://box.test/?key=hidden"] {
        assert!(base(url).is_err_and(|cause| cause.contains("`base_url`") && !cause.contains("hidden")), "{url}");
    }
}

#[tokio::test]
async fn a_services_settings_and_its_reply_are_bounded() {
    let web = MockWeb::start().await;
    let with = |key: usize, results: u32| {
        let (url, key) = (web.url("/brave"), "k".repeat(key));
        service(json!({"provider": "brave", "base_url": url, "api_key": key, "max_results": results})).err()
    };
    assert_eq!(with(2000, 20), None);
    assert!(with(2001, 20).unwrap().contains("at most 2000"));
    assert!(with(2000, 21).unwrap().contains("from 1 to 20"));

    web.file("/searxng/search", "application/json", vec![b' '; (2 << 20) + 1]);
    let said = search(&at(&web, "searxng", ""), "deer", None).await.unwrap_err();
    assert_eq!(said, "SearXNG sent a reply of more than 2 MiB.");
}

#[tokio::test]
async fn a_hits_title_and_url_are_bounded() {
    let web = MockWeb::start().await;
    let url = |length: usize| format!("{:x<length$}", "https://a.test/");
    web.list(&url(4096), &"é".repeat(200), "Moose");
    web.list(&url(4097), "Long", "Moose");
    web.list(&url(20), &"é".repeat(201), "Moose");
    let hits = search(&at(&web, "searxng", ""), "moose", None).await.unwrap();
    let found: Vec<_> = hits.into_iter().map(|hit| (hit.url.len(), hit.title)).collect();
    assert_eq!(found, [(4096, "é".repeat(200)), (20, "é".repeat(200) + "…")]);
}
