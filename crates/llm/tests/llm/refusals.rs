//! A wrong key, a wrong URL and a provider's no each get a message that says which it is.

use std::time::Duration;

use brocket_llm::Error;
use brocket_protocol::model::{Api, ApiKey};
use brocket_testkit::{Gate, Model, Port, Step};
use serde_json::json;

use crate::provider::{APIS, Provider, refuse};

#[tokio::test]
async fn a_wrong_key_is_named_as_the_cause_and_never_repeated() {
    let mut provider = Provider::start().await;
    let cases = [
        (Some("sk-mistaken"), "refused the API key (HTTP 401: Incorrect API key provided: ***.)"),
        (Some("  "), "wants an API key"),
        (None, "wants an API key"),
        (Some("sk-mistaken\u{200b}"), "Paste it again"),
        (Some("sk-mistaken\nx-more: 1"), "Paste it again"),
    ];
    for ((key, expected), api) in cases.into_iter().flat_map(|case| APIS.map(|api| (case, api))) {
        provider.config.api = api;
        provider.config.api_key = key.map(|key| ApiKey(key.into()));
        let error = provider.error(Step::say("Hi.")).await;
        assert!(error.to_string().contains(expected) && !error.is_transient(), "{error}");
        assert!(!format!("{error} {error:?}").contains("mistaken"), "{error:?}");
    }
}

#[tokio::test]
async fn a_key_and_a_url_work_as_people_paste_them() {
    let mut provider = Provider::start().await;
    provider.config.api_key = Some(ApiKey(format!(" {}\r\n", Model::KEY)));
    for ending in ["/", "/chat/completions", "/chat/completions/ \n", "?api-version=1"] {
        provider.config.base_url = format!(" {}{ending}", provider.server.url());
        assert_eq!(provider.client.test(&provider.config).await, Ok(()), "{ending:?}");
    }
}

#[tokio::test]
async fn a_wrong_url_is_named_as_the_cause_without_its_secrets() {
    let (mut provider, closed) = (Provider::start().await, Port::reserve());
    let url = provider.server.url().to_owned();
    let cases = [
        (url.replace("/v1", ""), "is not a model endpoint: it answers HTTP 404. Check the base URL: most end in /v1."),
        (url.replace("http:", "https:"), "should start with http://"),
        (url.replace("http://", ""), "Give a full address"),
        (url.replace("http:", "ftp:"), "Give a full address"),
        (String::new(), "Give a full address"),
        (format!("http://me:hunter2@127.0.0.1:{}/v1?key=hunter2", closed.number()), "Could not connect to the model"),
    ];
    for (base_url, expected) in cases {
        provider.config.base_url = base_url;
        let error = provider.error(Step::say("Hi.")).await.to_string();
        assert!(error.contains(expected) && !error.contains("hunter2"), "{}: {error}", provider.config.base_url);
    }
}

#[tokio::test]
async fn a_server_that_is_no_model_is_a_wrong_url() {
    let provider = Provider::start().await;
    let cases = [
        (Step::raw(["\n<!doctype html><p>Welcome"]), "an HTML page"),
        (Step::raw(["\u{feff}<!doctype html><p>Welcome"]), "an HTML page"),
        (Step::raw([r#"{"status": "ok"}"#]), "no choices"),
        (Step::refuse(404, "\u{feff}<html>Not found</html>"), "HTTP 404: an HTML page"),
        (Step::refuse(302, "").header("location", "/login?next=x"), "redirects to /login."),
    ];
    for (answer, expected) in cases {
        let error = provider.error(answer).await;
        assert!(matches!(error, Error::WrongUrl { .. }) && error.to_string().contains(expected), "{error}");
    }
}

#[tokio::test]
async fn refusals_are_told_apart_by_their_words_as_well_as_their_status() {
    let mut provider = Provider::start().await;
    let error = |message: &str, code: &str| json!({"error": {"message": message, "code": code}});
    let anthropic = |message: &str, kind: &str| json!({"type": "error", "error": {"type": kind, "message": message}});
    let cases = [
        (400, json!([error("API key not valid.", "")]), "refused the API key (HTTP 400: API key not valid.)", false),
        (400, json!([error("A signature is missing.", "")]), "request (HTTP 400: A signature is missing.)", false),
        (429, error("Check your plan.", "insufficient_quota"), "balance or quota is used up", false),
        (429, error("Your prepayment credits are depleted.", ""), "balance or quota is used up", false),
        (402, error("Pay first.", ""), "balance or quota is used up", false),
        (403, error("Not in your region.", ""), "denied access", false),
        (404, json!({"error": "model 'theirs' not found"}), "does not know the model \"theirs\"", false),
        (400, error("Too long.", "context_length_exceeded"), "context window", false),
        (422, json!({"detail": "Unknown field."}), "refused the request (HTTP 422: Unknown field.)", false),
        (429, error("Slow down.", "rate_limit_exceeded"), "limiting requests", true),
        (500, error("Oops.", ""), "The provider failed (HTTP 500: Oops.)", true),
        (529, error("Overloaded.", ""), "The provider failed", true),
        (400, anthropic("Your credit balance is too low.", "invalid_request_error"), "balance or quota", false),
        (401, anthropic("invalid x-api-key", "authentication_error"), "refused the API key", false),
        (404, anthropic("model: theirs", "not_found_error"), "does not know the model", false),
        (404, error("There is no such API deployment.", "DeploymentNotFound"), "does not know the model", false),
        (400, error("Make sure your account is in good standing.", "Arrearage"), "balance or quota", false),
        (429, error("Allocated quota exceeded.", "insufficient_quota"), "limiting requests", true),
        (500, error("image input is not supported", ""), "refused the request", false),
    ];
    for (status, body, expected, transient) in cases {
        for api in APIS {
            provider.config.api = api;
            let error = provider.error(Step::refuse(status, &body)).await;
            assert!(error.to_string().contains(expected), "{error}");
            assert_eq!(error.is_transient(), transient, "{error}");
        }
    }
}

#[tokio::test]
async fn a_request_to_wait_is_passed_on() {
    let provider = Provider::start().await;
    let cases = [
        ("retry-after", "7", Some(Duration::from_secs(7))),
        ("retry-after-ms", "250", Some(Duration::from_millis(250))),
        ("x-ms-retry-after-ms", "250", Some(Duration::from_millis(250))),
        ("retry-after", "1.5", Some(Duration::from_millis(1500))),
        ("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT", Some(Duration::ZERO)),
        ("retry-after", "soon", None),
        ("retry-after", "-1", None),
        ("retry-after", "1e99", None),
    ];
    for (header, value, expected) in cases {
        assert_eq!(provider.error(Step::refuse(429, "").header(header, value)).await.retry_after(), expected);
    }
    let dated = Step::refuse(503, "").header("date", "Sun, 06 Nov 1994 08:49:37 GMT");
    let detailed = json!([{"error": {"message": "Busy.", "details": [{}, {"retryDelay": "34s"}]}}]);
    let cases = [
        (dated.header("retry-after", "Sun, 06 Nov 1994 08:50:07 GMT"), Some(30_000)),
        (Step::refuse(429, detailed), Some(34_000)),
        (refuse(429, "Limit reached. Please try again in 1m30.5s. See the docs."), Some(90_500)),
        (refuse(429, "Please try again in 250ms"), Some(250)),
        (refuse(429, "Please retry after 7 seconds."), Some(7000)),
        (refuse(429, "Please retry after 7 seconds.").header("retry-after", "2"), Some(2000)),
        (refuse(429, "Try again in 2 fortnights."), None),
    ];
    for (answer, expected) in cases {
        assert_eq!(provider.error(answer).await.retry_after(), expected.map(Duration::from_millis));
    }
}

#[tokio::test]
async fn a_full_context_is_known_in_each_provider_s_words_with_the_window_that_it_names() {
    let provider = Provider::start().await;
    let cases = [
        (400, "This model's maximum context length is 8192 tokens. However, you requested 9000 tokens.", Some(8192)),
        (400, "prompt is too long: 213462 tokens > 200000 maximum", Some(200_000)),
        (400, "input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000", Some(200_000)),
        (
            400,
            "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).",
            Some(1_048_575),
        ),
        (400, "<400> InternalError.Algo.InvalidParameter: Range of input length should be [1, 30720]", Some(30_720)),
        (400, "request (9000 tokens) exceeds the available context size (8192 tokens)", Some(8192)),
        (400, "This endpoint's maximum context length is 131,072 tokens.", Some(131_072)),
        (429, "Request too large for gpt on tokens per min (TPM): Limit 30000, Requested 50000.", Some(30_000)),
        (400, "Your input exceeds the context window of this model.", None),
        (400, "Total tokens of image and text exceed max message tokens.", None),
        (400, "Prompt exceeds max length", None),
        (413, "Request Entity Too Large", None),
    ];
    for (status, message, expected) in cases {
        let error = provider.error(refuse(status, message)).await;
        assert!(matches!(error, Error::ContextFull { window, .. } if window == expected), "{error:?}");
    }
}

#[tokio::test]
async fn a_long_refusal_is_cut_to_one_short_line() {
    let error = Provider::start().await.error(Step::refuse(400, "中\n".repeat(100_000))).await.to_string();
    assert!(error.chars().count() < 600 && !error.contains('\n'), "{error}");
}

#[tokio::test]
async fn the_test_of_a_model_offers_a_tool_and_hangs_up_at_the_first_word() {
    for (api, name) in APIS.into_iter().zip(["/tools/0/function/name", "/tools/0/name", "/tools/0/name"]) {
        let mut provider = Provider::of(api).await;
        provider.server.otherwise(Step::say("OK").wait(&Gate::new()));
        assert_eq!(provider.client.test(&provider.config).await, Ok(()));
        assert_eq!(provider.last().pointer(name), Some(&json!("echo")));

        provider.config.api_key = Some(ApiKey("sk-mistaken".into()));
        assert!(matches!(provider.client.test(&provider.config).await, Err(Error::WrongKey { .. })));
    }
}

#[tokio::test]
async fn the_test_of_an_embedding_model_gives_the_length_of_its_vectors() {
    let mut provider = Provider::of(Api::Responses).await;
    assert_eq!(provider.client.test_embedding(&provider.config).await, Ok(Model::DIMENSIONS));

    provider.config.api_key = None;
    assert!(matches!(provider.client.test_embedding(&provider.config).await, Err(Error::MissingKey { .. })));
    provider.config.base_url += "/elsewhere";
    assert!(matches!(provider.client.test_embedding(&provider.config).await, Err(Error::WrongUrl { .. })));
}
