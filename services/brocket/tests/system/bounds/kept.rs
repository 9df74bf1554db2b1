//! How much is kept or listed of what only grows.

use brocket_testkit::{Method, Step, ask, eventually};
use serde_json::{Value, json};

use super::bytes;
use crate::client::{each, status_of, with};
use crate::programs::add_scripted;
use crate::setup;

fn length(list: &Value) -> usize {
    list.as_array().unwrap().len()
}

#[tokio::test]
async fn the_latest_versions_of_an_assistant_and_a_fact_and_firings_of_a_schedule_are_kept() {
    let stack = setup().start().await;
    let api = stack.api();
    let saved = api.post("/api/langgraph/assistants", json!({"graph_id": "agent"})).await;
    let assistant = format!("/api/langgraph/assistants/{}", saved["assistant_id"].as_str().unwrap());
    for version in 2..=101 {
        assert_eq!(status_of(&api, Method::PATCH, &assistant, json!({"name": format!("v{version}")})).await, 200);
    }
    let versions = api.post(&format!("{assistant}/versions"), json!({"limit": 1000})).await;
    assert_eq!(each(&versions, "version"), (2..=101).rev().collect::<Value>());

    let memory = api.post("/api/memory/facts", json!({"content": "Owns 0 boats"})).await;
    let fact = format!("/api/memory/facts/{}", memory["facts"][0]["id"].as_str().unwrap());
    for boats in 1..=21 {
        assert_eq!(status_of(&api, Method::PATCH, &fact, json!({"content": format!("Owns {boats} boats")})).await, 200);
    }
    let history = each(&api.get("/api/memory").await["facts"][0]["history"], "content");
    assert_eq!(history, (1..=20).map(|boats| format!("Owns {boats} boats")).collect::<Value>());

    let cron = with(ask("Hello."), json!({"schedule": "@daily", "enabled": false}));
    let cron = api.post("/api/langgraph/runs/crons", cron).await;
    let firings = format!("/api/langgraph/runs/crons/{}/firings", cron["cron_id"].as_str().unwrap());
    let fire = || async { (status_of(&api, Method::POST, &firings, Value::Null).await == 200).then_some(()) };
    eventually("a firing", fire).await;
    // Only one that has been noted as ended is dropped.
    eventually("its end", || async { api.get(&firings).await[0]["ended_at"].is_string().then_some(()) }).await;
    for _ in 0..100 {
        eventually("the next firing", fire).await;
    }
    assert_eq!(length(&api.get(&format!("{firings}?limit=1000")).await), 100);
}

#[tokio::test]
async fn activity_lists_a_bounded_number_of_runs_and_says_that_there_are_more() {
    let stack = setup().start().await;
    let api = stack.api();
    for _ in 0..31 {
        api.wait(&api.thread().await, ask("Now.")).await;
    }
    for (added, more) in [(200, false), (1, true)] {
        for _ in 0..added {
            api.begin(&api.thread().await, with(ask("Later."), json!({"after_seconds": 3600}))).await;
        }
        let activity = api.get("/api/langgraph/activity").await;
        assert_eq!((length(&activity["runs"]), &activity["more"]), (200 + 30, &json!(more)));
    }
}

#[tokio::test]
async fn activity_lists_a_bounded_number_of_paused_runs() {
    let stack = setup().config("tool_policy: {tools: {bash: ask}}").start().await;
    let (api, prompt) = (stack.api(), stack.model.script([Step::bash("true")]));
    for (added, more) in [(200, false), (1, true)] {
        for _ in 0..added {
            api.wait(&api.thread().await, ask(&prompt)).await;
        }
        let activity = api.get("/api/langgraph/activity").await;
        assert_eq!((each(&activity["runs"], "state"), &activity["more"]), (json!(vec!["approval"; 200]), &json!(more)));
    }
}

#[tokio::test]
async fn a_programs_latest_calls_are_kept_each_with_the_end_of_its_stderr() {
    let stack = setup().start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    add_scripted(&api, "").await;
    let calls = "/api/programs/probe/calls";
    let running = |code: &str| json!({"input": {"code": code}, "thread_id": thread});
    let first = api.post(calls, running("sys.stderr.write('a' + 'x' * 16384)")).await;
    assert_eq!(first["call"]["stderr"], bytes(16 << 10));
    for _ in 0..100 {
        api.post(calls, running("pass")).await;
    }
    assert_eq!(each(&api.get(calls).await["calls"], "stderr"), json!(vec![""; 100]));
}
