//! The shared parts, around a small router on a real socket.

#![cfg(test)]

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::http::Method;
use axum::routing::{get, post};
use brocket_protocol::gateway::{Me, Token};
use brocket_protocol::id::UserId;
use brocket_service::edge::Edge;
use brocket_service::{
    Admin, CallError, Client, Json, MAX_JSON_BYTES, RemoteAuthenticator, Secret, Service, request_id, require_service,
    require_user, serve,
};
use futures_util::stream;
use serde_json::Value;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

struct Served {
    url: String,
    stop: CancellationToken,
    serving: JoinHandle<()>,
}

impl Served {
    async fn start(router: Router, edge: Edge) -> Self {
        let (listener, stop) = (serve::bind("127.0.0.1", 0).await.unwrap(), CancellationToken::new());
        let url = format!("http://{}", listener.local_addr().unwrap());
        Self {
            url,
            serving: tokio::spawn(serve::serve(listener, edge.wrap(router), stop.clone(), Duration::ZERO)),
            stop,
        }
    }

    fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .build()
            .unwrap()
            .request(method, format!("{}{path}", self.url))
    }

    fn client(&self, secret: &str) -> Client {
        Client::http(Service::Gateway, &Secret::new(secret.as_bytes()), &self.url.parse().unwrap()).unwrap()
    }
}

async fn refusal(request: reqwest::RequestBuilder) -> String {
    let response = request.send().await.unwrap();
    format!("{} {}", response.status().as_u16(), response.json::<Value>().await.unwrap()["detail"].as_str().unwrap())
}

#[tokio::test]
async fn every_kind_of_bad_request_is_refused_in_json_with_its_cause() {
    let router = Router::new()
        .route("/token", post(async |_: Json<Token>| ()))
        .route("/panic", get(async || -> () { panic!("on purpose") }));
    let served = Served::start(router, Edge::default()).await;
    let send = |body: String| served.request(Method::POST, "/token").body(body);
    let cases = [
        (send("{".into()), "422 The body is not valid JSON"),
        (send("{\"token\": 1}".into()), "422 Field `token` is wrong"),
        (send("[".repeat(100_000)), "422 The JSON body nests"),
        (send(" ".repeat(MAX_JSON_BYTES + 1)), "413 The JSON body is larger than 16 MiB"),
        (served.request(Method::GET, "/token"), "405 This route does not take GET"),
        (served.request(Method::GET, "/other"), "404 There is no such route"),
        (served.request(Method::GET, "/panic"), "500 The server failed"),
    ];
    for (request, expected) in cases {
        let found = refusal(request).await;
        assert!(found.starts_with(expected), "{found}");
    }
    assert_eq!(send("\u{feff}{\"token\": \"[[\"}".into()).send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn a_request_id_passes_between_services_on_either_transport() {
    let secret = Secret::new(b"one");
    let id = async || Json(request_id::current().unwrap().to_str().unwrap().to_owned());
    let router = require_service(Router::new().route("/id", get(id)), &secret, Service::Gateway);
    let served = Served::start(router.clone(), Edge::default()).await;
    for client in [served.client("one"), Client::local(Service::Gateway, &secret, router)] {
        let seen = request_id::scope("abc-1", client.call::<(), String>(Method::GET, "/id", None)).await;
        assert_eq!(seen.unwrap(), "abc-1");
    }
    let unusable = served.request(Method::GET, "/health").header("x-request-id", "a b").send().await.unwrap();
    assert_eq!(unusable.headers()["x-request-id"].len(), 16);
    for (given, answered) in [(64, 64), (65, 16)] {
        let long = served.request(Method::GET, "/health").header("x-request-id", "a".repeat(given));
        assert_eq!(long.send().await.unwrap().headers()["x-request-id"].len(), answered);
    }
    let stranger = served.client("two").call::<(), String>(Method::GET, "/id", None).await.unwrap_err();
    assert!(stranger.to_string().contains("the same BROCKET_SECRET"), "{stranger}");
}

#[tokio::test]
async fn a_stopping_service_counts_as_away_and_an_endless_stream_does_not_hold_it_up() {
    let endless = async || Body::from_stream(stream::pending::<Result<String, std::io::Error>>());
    let edge = Edge::default();
    let served = Served::start(Router::new().route("/stream", get(endless)), edge.clone()).await;
    let _open = served.request(Method::GET, "/stream").send().await.unwrap();
    edge.stopping.cancel();
    let late = served.client("one").call::<(), Value>(Method::GET, "/ready", None).await;
    assert_eq!(late, Err(CallError::Unreachable { service: Service::Gateway, cause: "it is shutting down".into() }));
    served.stop.cancel();
    served.serving.await.unwrap();
}

#[tokio::test]
async fn only_a_listed_origin_may_read_replies_and_never_with_cookies() {
    let edge = Edge { cors_origins: vec!["http://app.test".parse().unwrap()], ..Edge::default() };
    let served = Served::start(Router::new(), edge).await;
    for (origin, allowed) in [("http://app.test", true), ("http://other.test", false)] {
        let response = served.request(Method::GET, "/health").header("origin", origin).send().await.unwrap();
        assert_eq!(response.headers().contains_key("access-control-allow-origin"), allowed);
        assert!(!response.headers().contains_key("access-control-allow-credentials"));
    }
}

#[tokio::test]
async fn a_member_is_kept_out_of_an_admins_route() {
    let gateway =
        Router::new().route("/internal/authenticate", post(async || Json(Me { id: UserId::random(), admin: false })));
    let auth = Arc::new(RemoteAuthenticator::new(Client::local(Service::Gateway, &Secret::new(b"one"), gateway)));
    let served =
        Served::start(require_user(Router::new().route("/", get(async |_: Admin| ())), auth), Edge::default()).await;
    assert_eq!(refusal(served.request(Method::GET, "/").bearer_auth("a")).await, "403 Only an admin may do this.");
}

#[tokio::test]
async fn another_services_reply_is_bounded() {
    let url = "http://127.0.0.1".parse().unwrap();
    let client = Client::http(Service::Gateway, &Secret::new(b"no request is signed with it"), &url).unwrap();
    let mebibyte = Ok::<_, std::convert::Infallible>(axum::body::Bytes::from(vec![b' '; 1 << 20]));
    let error = client.read::<Value>(Body::from_stream(stream::iter(vec![mebibyte; 257]))).await.unwrap_err();
    assert!(error.to_string().contains("length limit exceeded"), "{error}");
}
