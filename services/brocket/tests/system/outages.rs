//! The database goes away for a while, or the disk fills up.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use brocket_testkit::{Api, Event, Gate, Method, Postgres, Shutdown, Stack, Step, ask};
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::errand::{Audit, Errand, contents};
use crate::held::{HeldCommand, HeldReply};
use crate::setup;

#[tokio::test(flavor = "multi_thread")]
async fn postgres_restarting_under_load_costs_no_run() {
    let postgres = Postgres::new();
    let stack = setup().services(2).env("BROCKET_DATABASE_URL", postgres.create_database()).start().await;
    // The second outage outlasts every lease.
    for (how, outage) in [(Shutdown::Fast, Duration::ZERO), (Shutdown::Immediate, Duration::from_secs(5))] {
        let (command, reply) = (HeldCommand::start(&stack).await, HeldReply::start(&stack).await);
        let mut listeners = Vec::new();
        // They start one after another and at different paces, so the outage finds them at different steps.
        for number in 0..20 {
            let errand = Errand::new(&stack, format!("{how:?}-{number}"), Duration::from_millis(100 - 4 * number));
            let api = stack.replica(number as usize % 2);
            let mut events = api.stream(&errand.thread, errand.body.clone()).await;
            events.until(|event| event.name == "messages").await;
            listeners.push(tokio::spawn(async move {
                let run = events.run.clone();
                (errand, api.follow(&run, events.all().await).await)
            }));
        }

        postgres.stop(how);
        reply.gate.open();
        tokio::time::sleep(outage).await;
        postgres.start();

        for listener in join_all(listeners).await {
            let (errand, heard) = listener.unwrap();
            assert_eq!(errand.audit(&stack.api(), &heard).await, Audit::default());
        }
        command.finish(&stack.api()).await;
        reply.finish(&stack.api()).await;
    }
}

/// A server on a small disk, with a thread that has one finished turn.
async fn small_server() -> (Stack, Api, String) {
    let stack = setup().small_disk(48).start().await;
    let api = stack.api();
    let thread = api.thread().await;
    let steps = [Step::bash("echo kept > ../outputs/early.txt"), Step::say("First.")];
    api.wait(&thread, ask(&stack.model.script(steps))).await;
    (stack, api, thread)
}

#[track_caller]
fn assert_ends_on_a_full_disk(events: &[Event]) {
    let last = events.last().unwrap();
    let message = last.data["message"].as_str().unwrap_or_default();
    assert!(last.name == "error" && message.contains("disk") && message.contains("full"), "{last:?}");
}

async fn assert_whole_and_working(stack: &Stack, thread: &str) {
    let values = stack.api().wait(thread, ask(&stack.model.script([Step::bash("cat ../outputs/early.txt")]))).await;
    assert_eq!(contents(&values, "ai")[..2], ["", "First."], "{values}");
    assert_eq!(contents(&values, "tool").last(), Some(&"kept\n"));
}

fn fill(filler: &Path) {
    let filled = io::copy(&mut io::repeat(1), &mut File::options().create(true).append(true).open(filler).unwrap());
    assert_eq!(filled.unwrap_err().kind(), ErrorKind::StorageFull);
}

/// `rounds` is how often other writes first take all the room that the database can find.
async fn fails_on_a_full_disk(rounds: usize) {
    let ((stack, api, thread), gate) = (small_server().await, Gate::new());
    // More than any space that the database may have in hand.
    let reply = (0..60).fold(Step::new().wait(&gate), |step, _| step.text("long ".repeat(20_000)));
    let events = api.stream(&thread, ask(&stack.model.script([reply]))).await;
    let run = events.run.clone();
    gate.reached().await;
    let before = api.values(&thread).await;
    let filler = stack.live_data_dir().unwrap().join("filler");
    fill(&filler);
    for _ in 0..rounds {
        while api.call(Method::POST, "/api/langgraph/threads", json!({})).await.0 == 200 {}
        fill(&filler);
    }

    gate.open();
    assert_ends_on_a_full_disk(&events.all().await);
    let outcome = api.get(&format!("/api/langgraph{run}/join")).await;
    assert_eq!(outcome["__error__"]["error"], "DiskFull", "{outcome}");
    assert_eq!(api.values(&thread).await["messages"], before["messages"]);
    let (status, refusal) = api.upload(&thread, "more.bin", vec![1; 8 << 20]).await;
    assert!(status == 507 && refusal["detail"].to_string().contains("full"), "{status} {refusal}");

    fs::remove_file(filler).unwrap();
    assert_whole_and_working(&stack, &thread).await;
    let run = api.get(&format!("/api/langgraph{run}")).await;
    assert!(run["status"] == "error" && run["error"]["message"].to_string().contains("full"), "{run}");
}

#[tokio::test]
async fn a_full_disk_fails_the_run_with_that_cause_and_the_thread_stays_whole() {
    fails_on_a_full_disk(0).await;
}

#[tokio::test]
async fn listeners_learn_of_a_full_disk_even_when_there_is_no_room_to_record_it() {
    fails_on_a_full_disk(2).await;
}

#[tokio::test]
async fn a_command_that_fills_the_disk_fails_its_run_and_deleting_its_thread_frees_the_space() {
    let (stack, api, thread) = small_server().await;
    let greedy = api.thread().await;
    let prompt = stack.model.script([Step::bash("head -c 100M /dev/urandom > big")]);
    assert_ends_on_a_full_disk(&api.stream(&greedy, ask(&prompt)).await.all().await);

    let (status, body) = api.call(Method::DELETE, &format!("/api/threads/{greedy}"), Value::Null).await;
    assert_eq!(status, 200, "{body}");
    assert_whole_and_working(&stack, &thread).await;
}
