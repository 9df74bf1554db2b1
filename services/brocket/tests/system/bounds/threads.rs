//! Threads, runs, schedules and assistants.

use std::process::Command;

use brocket_testkit::{Gate, Method, Step, ask};
use serde_json::{Value, json};

use super::{Route, bytes, characters, fills, nested, numbered, takes};
use crate::client::{at, with};
use crate::setup;

const THREADS: &str = "/api/langgraph/threads";

/// The body of a new thread that has these values.
fn seeded(values: Value) -> Value {
    json!({"metadata": {"graph_id": "lead_agent"}, "supersteps": [{"updates": [{"values": values}]}]})
}

fn calling(calls: Vec<Value>) -> Value {
    seeded(json!({"messages": [{"role": "ai", "content": "", "tool_calls": calls}]}))
}

#[tokio::test]
async fn what_is_written_to_a_thread_is_bounded() {
    let stack = setup().start().await;
    let api = stack.api();
    let create = Route::post(&api, THREADS);
    create.takes(64, (422, "1 to 64"), |n| json!({"thread_id": bytes(n)})).await;
    // The rest of `{"a":""}`.
    create.takes(256 << 10, (422, "at most 256 KiB"), |n| json!({"metadata": {"a": bytes(n - 8)}})).await;
    let updates = |n| json!({"supersteps": [{"updates": vec![json!({"values": {"mood": 1}}); n]}]});
    create.takes(1000, (422, "at most 1000 updates"), updates).await;

    type Case = (usize, &'static str, fn(usize) -> Value);
    let values: [Case; 7] = [
        (256, "more than 256 bytes", |n| json!({"messages": [{"role": "user", "content": "a", "id": bytes(n)}]})),
        (500, "more than 500 characters", |n| json!({"title": characters(n)})),
        (10_000, "more than 10000 paths", |n| json!({"artifacts": vec!["a"; n]})),
        (100, "at most 100 items", |n| json!({"todos": vec![json!({"content": "a"}); n]})),
        (1000, "up to 1000 characters", |n| json!({"todos": [{"content": characters(n)}]})),
        (100, "at most 100 keys", |n| numbered(n).map(|key| (key, 1)).collect()),
        (256, "up to 256 bytes", |n| [(bytes(n), 1)].into_iter().collect()),
    ];
    for (most, cause, values) in values {
        create.takes(most, (422, cause), |n| seeded(values(n))).await;
    }
    create.takes(1000, (422, "more than 1000 tool calls"), |n| calling(vec![json!({"name": "ls"}); n])).await;
    create.refuses((422, "At most 10000 messages"), seeded(json!({"messages": vec!["a"; 10_001]}))).await;
    let two = [5000, 5001].map(|n| json!({"values": {"messages": vec!["a"; n]}}));
    create.refuses((422, "can write at most 10000 messages"), json!({"supersteps": [{"updates": two}]})).await;

    for (depth, list) in [(32, "tool_calls"), (33, "invalid_tool_calls")] {
        let call = json!({"name": "ls", "args": json!({"a": nested(depth - 1)}).to_string()});
        let thread = api.post(THREADS, calling(vec![call])).await;
        let values = api.values(thread["thread_id"].as_str().unwrap()).await;
        assert_eq!(values["messages"][0][list][0]["name"], "ls", "{values}");
    }

    let thread = api.thread().await;
    let rename = Route(api.clone(), Method::PATCH, at(&thread, ""));
    rename.takes(500, (422, "1 to 500 characters"), |n| json!({"title": characters(n)})).await;

    let long = api.post(THREADS, seeded(json!({"messages": [bytes((8 << 20) + 1)]}))).await;
    let share = format!("/api/threads/{}/share", long["thread_id"].as_str().unwrap());
    Route::put(&api, &share).refuses((422, "at most 8 MiB"), Value::Null).await;
}

#[tokio::test]
async fn searches_batches_and_a_runs_options_are_bounded() {
    let stack = setup().start().await;
    let api = stack.api();
    let thread = api.thread().await;
    let search = Route::post(&api, &format!("{THREADS}/search"));
    search.takes(1000, (422, "between 1 and 1000"), |n| json!({"limit": n})).await;
    search.takes(1000, (422, "at most 1000 threads"), |n| json!({"ids": Value::from_iter(numbered(n))})).await;
    let paths = |n| json!({"extract": Value::from_iter(numbered(n).map(|name| (name, "values.title")))});
    search.takes(10, (422, "at most 10 paths"), paths).await;
    let find = Route::post(&api, "/api/conversations/search");
    find.takes(500, (422, "1 to 500 characters"), |n| json!({"query": characters(n)})).await;
    find.takes(100, (422, "between 1 and 100"), |n| json!({"query": "a", "limit": n})).await;
    let suggest = Route::post(&api, &format!("/api/threads/{thread}/suggestions"));
    suggest.takes(5, (422, "from 1 to 5"), |n| json!({"n": n})).await;

    let run = Route::post(&api, &at(&thread, "/runs/wait"));
    let asking = |context: Value| with(ask("Hello."), json!({"context": context}));
    let rules = |n| json!({"commands": vec![json!({"pattern": "rm *", "verdict": "deny"}); n]});
    run.takes(1000, (422, "at most 1000 command rules"), |n| asking(json!({"tool_policy": rules(n)}))).await;
    let tools =
        |n| json!({"tools": (0..n).map(|n| (format!("t{n}"), json!("ask"))).collect::<serde_json::Map<_, _>>()});
    run.takes(1000, (422, "at most 1000 tools"), |n| asking(json!({"tool_policy": tools(n)}))).await;
    run.takes(4000, (422, "at most 4000 bytes"), |n| asking(json!({"tool_policy": {"tools": {bytes(n): "ask"}}})))
        .await;
    run.refuses((422, "`reasoning_effort`"), asking(json!({"reasoning_effort": bytes(17)}))).await;
    let runs = api.get(&at(&thread, "/runs")).await;
    let id = runs[0]["run_id"].as_str().unwrap();
    let rate = Route::post(&api, &format!("/api/threads/{thread}/runs/{id}/feedback"));
    rate.takes(4000, (422, "more than 4000 characters"), |n| json!({"rating": 1, "comment": characters(n)})).await;

    let batch = Route::post(&api, "/api/langgraph/runs/batch");
    batch.refuses((422, "1 to 100 runs"), json!(vec![ask("Hello."); 101])).await;
    let cancel = Route::post(&api, "/api/langgraph/runs/cancel");
    cancel.refuses((422, "at most 1000 `run_ids`"), json!({"thread_id": thread, "run_ids": vec![id; 1001]})).await;
    let prune = Route::post(&api, &format!("{THREADS}/prune"));
    prune.takes(1000, (422, "at most 1000 ids"), |n| json!({"thread_ids": vec!["none"; n]})).await;
}

#[tokio::test]
async fn schedules_and_assistants_are_bounded_in_size_and_number() {
    let stack = setup().start().await;
    let api = stack.api();
    let preview = async |n: usize| {
        let schedule = format!("{}{} 0 * * *", "0,".repeat(123), "1".repeat(n - 254));
        api.call(Method::POST, "/api/langgraph/runs/crons/preview", json!({"schedule": schedule})).await
    };
    takes(256, (422, "at most 256 ASCII characters"), preview).await;
    let crons = Route::post(&api, "/api/langgraph/runs/crons");
    let cron = |task: &str| with(ask(task), json!({"schedule": "@daily", "enabled": false}));
    crons.refuses((422, "at most 256 KiB"), cron(&bytes(256 << 10))).await;
    fills(100, (409, "100 schedules"), async |_| crons.send(cron("Hello.")).await).await;

    let assistants = Route::post(&api, "/api/langgraph/assistants");
    assistants.refuses((422, "at most 64 KiB"), json!({"graph_id": "agent", "description": bytes(64 << 10)})).await;
    fills(200, (409, "200 assistants"), async |_| assistants.send(json!({"graph_id": "agent"})).await).await;
}

/// As many real deaths would each wait for a lease to end.
const SET_ATTEMPTS: &str = "
import sqlite3, sys
with sqlite3.connect(sys.argv[1], timeout=120, isolation_level='IMMEDIATE') as db:
    assert db.execute('UPDATE runs SET attempts = ? WHERE thread_id = ?', [int(sys.argv[2]), sys.argv[3]]).rowcount == 1
";

#[tokio::test]
async fn a_run_whose_server_keeps_dying_in_one_step_fails() {
    let (stack, gate) = (setup().start().await, Gate::new());
    let api = stack.api();
    let held = stack.model.script([Step::new().wait(&gate).text("Done.")]);
    let threads = [api.thread().await, api.thread().await];
    let runs = [api.begin(&threads[0], ask(&held)).await, api.begin(&threads[1], ask(&held)).await];
    gate.reached_times(2).await;
    stack.runtime(0).kill();
    let database = stack.data_dir().join("brocket.db");
    for (attempts, thread) in ["9", "10"].into_iter().zip(&threads) {
        let set = Command::new("python3").args(["-c", SET_ATTEMPTS]).arg(&database).arg(attempts).arg(thread).status();
        assert!(set.unwrap().success());
    }
    gate.open();
    stack.start().await;
    for (run, ending) in runs.iter().zip(["Done.", "stopped 10 times in one step"]) {
        let outcome = api.get(&format!("/api/langgraph{run}/join")).await.to_string();
        assert!(outcome.contains(ending), "{outcome}");
    }
}
