//! A server with too much to do says so, and when to come back.

use brocket_testkit::{Api, Gate, Method, Step, ask, eventually};
use serde_json::{Value, json};
use tokio::net::TcpStream;

use crate::client::{at, with};
use crate::{both_shapes, setup};

/// The status and the cause of a refusal that has `Retry-After`.
async fn refusal(api: &Api, path: &str, body: Value) -> (u16, String) {
    let reply = api.request(Method::POST, path).json(&body).send().await.unwrap();
    let (status, wait) = (reply.status().as_u16(), reply.headers().get("retry-after").cloned());
    let body: Value = reply.json().await.unwrap();
    assert!(wait.is_some_and(|wait| wait.to_str().unwrap().parse::<u32>().unwrap() > 0), "{status} {body}");
    (status, body["detail"].as_str().unwrap().to_owned())
}

#[tokio::test]
async fn a_run_past_those_that_a_user_may_have_waiting_gets_429_and_the_others_all_finish() {
    for shape in both_shapes() {
        let stack = shape.config("runtime: {max_concurrent_runs: 1, max_waiting_runs: 2}").start().await;
        let (api, gate, mut runs) = (stack.api(), Gate::new(), Vec::new());
        let (other, busy) = (api.member("other").await, api.thread().await);
        runs.push(api.begin(&busy, ask(&stack.model.script([Step::say("One").wait(&gate)]))).await);
        gate.reached().await;
        for thread in [&busy, &api.thread().await] {
            runs.push(api.begin(thread, ask("Wait.")).await);
        }

        let (idle, later) = (api.thread().await, with(ask("No."), json!({"after_seconds": 60})));
        for (thread, body) in [(&busy, ask("No.")), (&idle, ask("No.")), (&idle, later)] {
            let (status, cause) = refusal(&api, &at(thread, "/runs"), body).await;
            assert!(status == 429 && cause.contains("2 runs waiting"), "{status} {cause}");
        }
        assert_eq!(api.get(&at(&idle, "/runs")).await, json!([]));
        let theirs = other.begin(&other.thread().await, ask("Mine.")).await;

        gate.open();
        for (api, run) in runs.iter().map(|run| (&api, run)).chain([(&other, &theirs)]) {
            assert_eq!(api.follow(run, Vec::new()).await.last().unwrap().name, "end");
        }
        api.wait(&idle, ask("Now.")).await;
    }
}

#[tokio::test]
async fn a_connection_past_the_most_gets_503_while_the_probes_and_the_open_streams_go_on() {
    let stack = setup().config("server: {max_connections: 8}").start().await;
    let (api, gate) = (stack.api(), Gate::new());
    let events = api.stream(&api.thread().await, ask(&stack.model.script([Step::say("One").wait(&gate)]))).await;
    let mut idle = Vec::new();
    for _ in 0..7 {
        idle.push(TcpStream::connect(stack.gateway().url().trim_start_matches("http://")).await.unwrap());
    }

    let (status, cause) = refusal(&api, "/api/langgraph/threads", json!({})).await;
    assert!(status == 503 && cause.contains("8 connections"), "{status} {cause}");
    assert_eq!(api.get("/health").await["status"], "ok");
    gate.open();
    assert_eq!(events.all().await.last().unwrap().name, "end");

    drop(idle);
    eventually("room", || async { (api.call(Method::GET, "/api/models", Value::Null).await.0 == 200).then_some(()) })
        .await;
}

#[tokio::test]
async fn a_503_for_a_service_that_is_away_has_retry_after_too() {
    let stack = setup().services(1).start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    stack.manager().kill();
    let (status, cause) = refusal(&api, &at(&thread, "/copy"), json!({})).await;
    assert!(status == 503 && cause.contains("sandbox-manager"), "{status} {cause}");
}
