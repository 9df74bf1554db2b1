//! Nothing but the open routes answers without a credential.

use std::collections::BTreeSet;

use brocket_testkit::{Method, answer, eventually};
use serde_json::Value;

use crate::{both_shapes, setup};

#[tokio::test]
async fn every_described_route_refuses_a_stranger_but_those_that_sign_in() {
    for shape in both_shapes() {
        let stack = shape.start().await;
        let (nobody, impostor) = (stack.api().with_token(None), stack.api().with_token(Some("wrong")));
        let document = nobody.get("/api/openapi.json").await;
        let (mut open, mut ids) = (Vec::new(), BTreeSet::new());
        for (path, item) in document["paths"].as_object().unwrap() {
            for (method, operation) in item.as_object().unwrap() {
                assert!(ids.insert(operation["operationId"].to_string()), "{} is used twice", operation["operationId"]);
                let (method, path) = (method.to_uppercase().parse::<Method>().unwrap(), path.replace(['{', '}'], ""));
                if operation.get("security").is_some() {
                    open.push(format!("{method} {path}"));
                    continue;
                }
                for stranger in [&nobody, &impostor] {
                    assert_eq!(stranger.call(method.clone(), &path, Value::Null).await.0, 401, "{method} {path}");
                }
            }
        }
        open.sort();
        assert_eq!(
            open,
            [
                "GET /api/auth/link",
                "POST /api/auth/invitation",
                "POST /api/auth/login",
                "POST /api/auth/session",
                "POST /api/auth/signup",
                "POST /api/shares/open"
            ]
        );
        assert!(document["paths"].get("/api/langgraph/threads").is_some());
        for path in ["/api/other", "/api/langgraph/other", "/internal/run-settings"] {
            assert_eq!(nobody.call(Method::GET, path, Value::Null).await.0, 401, "{path}");
        }
        // A separate service's port is not public, and nginx does not route this.
        let scraped = if stack.processes().len() == 1 { 401 } else { 200 };
        assert_eq!(nobody.call(Method::GET, "/metrics", Value::Null).await.0, scraped);
        assert_eq!(nobody.get("/ready").await["status"], "ready");
    }
}

#[tokio::test]
async fn the_printed_document_is_the_served_one_and_its_page_needs_nothing_from_elsewhere() {
    let stack = setup().start().await;
    let nobody = stack.api().with_token(None);
    let document = nobody.get("/api/openapi.json").await;
    assert_eq!(
        serde_json::from_slice::<Value>(&stack.command().arg("openapi").output().unwrap().stdout).unwrap(),
        document
    );
    let page = nobody.get("/api/docs").await;
    let page = page.as_str().unwrap();
    for path in document["paths"].as_object().unwrap().keys() {
        assert!(page.contains(&format!("<code>{path}</code>")), "{path}");
    }
    assert!(!page.contains("<script") && !page.contains("src=") && !page.contains("href=\"http"));
    for reference in document.to_string().split("#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(document["components"]["schemas"].get(name).is_some(), "the type {name} is not described");
    }
}

#[tokio::test]
async fn the_printed_link_opens_both_apis_and_is_never_logged() {
    for shape in both_shapes() {
        let stack = shape.env("BROCKET_ADMIN_TOKEN", "").env("BROCKET_LOG", "brocket=debug").start().await;
        let (gateway, nobody) = (stack.gateway(), stack.api().with_token(None));
        let printed = || async { Some(gateway.log().split_once("?token=")?.1.split_once('\n')?.0.to_owned()) };
        let token = eventually("a sign-in link", printed).await;
        let signed_in = nobody.request(Method::GET, &format!("/api/auth/link?token={token}")).send().await.unwrap();
        let cookie = signed_in.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
        let search = || nobody.request(Method::POST, "/api/langgraph/threads/search").header("cookie", cookie);
        assert_eq!(answer(search()).await.0, 200);
        assert_eq!(answer(search().header("origin", "http://elsewhere.test")).await.0, 403);

        stack.stop().await;
        stack.start().await;
        assert_eq!(answer(search()).await.0, 200);
        eventually("a greeting", || async { gateway.log().contains("`brocket link`").then_some(()) }).await;
        assert_eq!(gateway.log().matches("?token=").count(), 1);
        assert!(!gateway.log().contains(cookie.split_once('=').unwrap().1));
    }
}

#[tokio::test]
async fn one_request_id_is_in_the_json_logs_of_all_three_services() {
    let stack = setup().services(1).env("BROCKET_LOG", "brocket=debug").env("BROCKET_LOG_FORMAT", "json").start().await;
    let api = stack.api();
    let list = api.request(Method::GET, &format!("/api/threads/{}/uploads/list", api.thread().await));
    assert_eq!(answer(list.header("x-request-id", "trace-me")).await.0, 200);
    for process in stack.processes() {
        let log = process.log();
        let line: Value = serde_json::from_str(log.lines().rfind(|line| line.contains("trace-me")).unwrap()).unwrap();
        assert_eq!(line["spans"][0]["request_id"], "trace-me");
    }
}
