//! Several runtimes on one Postgres.

use brocket_testkit::{Screen, Stack, Step, ask};
use serde_json::json;

use crate::errand::contents;
use crate::held::{HeldCommand, HeldReply};
use crate::setup;

/// Two runs on the first runtime. The second starts only then, so it certainly holds neither.
async fn held_by_the_first(lease_seconds: u32) -> (Stack, HeldCommand, HeldReply) {
    let stack = setup().services(2).config(format!("runtime: {{lease_seconds: {lease_seconds}}}")).start().await;
    stack.runtime(1).kill();
    let (command, reply) = (HeldCommand::start(&stack).await, HeldReply::start(&stack).await);
    stack.runtime(1).start().await;
    (stack, command, reply)
}

/// So long that a test would give up first: whatever happens, it was not a lease running out.
const ENDLESS: u32 = 3600;

#[tokio::test]
async fn a_stream_moves_to_another_replica_in_mid_run() {
    let (stack, command, reply) = held_by_the_first(ENDLESS).await;
    let other = stack.replica(1);
    let mut moved = Vec::new();
    for events in [&command.events, &reply.events] {
        let rest = other.join(&events.run, events.seen.last().unwrap().id.as_ref().unwrap()).await;
        moved.push((events.run.clone(), events.seen.clone(), rest));
    }
    command.finish(&stack.api()).await;
    reply.finish(&stack.api()).await;
    for (run, start, rest) in moved {
        assert_eq!([start, rest.all().await].concat(), stack.api().follow(&run, Vec::new()).await);
    }
}

#[tokio::test]
async fn another_replica_streams_a_reply_while_it_is_being_made() {
    let (stack, _, reply) = held_by_the_first(ENDLESS).await;
    let mut events = stack.replica(1).join(&reply.events.run, "-1").await;
    while events.seen.len() < reply.events.seen.len() {
        events.next().await.unwrap();
    }
    assert_eq!(events.seen, reply.events.seen);
}

/// Cancels both runs through the second runtime, and checks that nothing is left of the command or the half reply.
async fn cancel_through_the_second(stack: &Stack, command: HeldCommand, reply: HeldReply) {
    let other = stack.replica(1);
    let runs = [(&command.thread, command.events), (&reply.thread, reply.events)];
    let cancel = async |run: &str| other.post(&format!("/api/langgraph{run}/cancel?wait=1"), json!({})).await;
    tokio::join!(cancel(&runs[0].1.run), cancel(&runs[1].1.run));
    for (thread, events) in runs {
        let run = events.run.clone();
        assert_eq!(other.get(&format!("/api/langgraph{run}")).await["status"], "interrupted");
        let events = other.follow(&run, events.all().await).await;
        assert_eq!((events.last().unwrap().name.as_str(), Screen::of(&events).text()), ("end", String::new()));

        // The brackets keep the search from finding itself.
        let survivors = Step::bash("grep -l 'uploads/[g]o' /proc/[0-9]*/cmdline | wc -l");
        let values = other.wait(thread, ask(&stack.model.script([survivors]))).await;
        assert_eq!(contents(&values, "tool").last(), Some(&"0\n"));
    }
}

#[tokio::test]
async fn a_cancel_reaches_the_replica_that_holds_the_run() {
    let (stack, command, reply) = held_by_the_first(ENDLESS).await;
    cancel_through_the_second(&stack, command, reply).await;
}

#[tokio::test]
async fn a_run_whose_replica_has_just_died_can_be_cancelled() {
    let (stack, command, reply) = held_by_the_first(3).await;
    stack.runtime(0).kill();
    cancel_through_the_second(&stack, command, reply).await;
}

#[tokio::test]
async fn sigterm_hands_runs_over_without_waiting_for_their_leases() {
    let (stack, command, reply) = held_by_the_first(ENDLESS).await;
    assert!(stack.runtime(0).terminate().await.success());
    reply.gate.reached_times(2).await;
    // The gateway asks the first runtime who owns a thread, where a deployment has a load balancer.
    stack.runtime(0).start().await;
    command.finish(&stack.replica(1)).await;
    reply.finish(&stack.replica(1)).await;
}

#[tokio::test]
async fn sigterm_of_the_only_process_leaves_its_runs_free_for_the_next() {
    let stack = setup().config(format!("runtime: {{lease_seconds: {ENDLESS}}}")).start().await;
    let (command, reply) = (HeldCommand::start(&stack).await, HeldReply::start(&stack).await);
    stack.stop().await;
    stack.start().await;
    command.finish(&stack.api()).await;
    reply.finish(&stack.api()).await;
}

#[tokio::test]
async fn another_replica_takes_over_from_a_killed_one() {
    let (stack, command, reply) = held_by_the_first(3).await;
    stack.runtime(0).kill();
    reply.finish(&stack.replica(1)).await;
    stack.runtime(0).start().await;
    command.finish(&stack.replica(1)).await;
}

#[tokio::test]
async fn a_replica_that_was_paused_past_its_lease_writes_nothing_and_its_listeners_catch_up() {
    let (stack, command, reply) = held_by_the_first(3).await;
    stack.runtime(0).pause();
    reply.gate.reached_times(2).await;
    // The paused one will find the rest of its own reply waiting.
    reply.gate.open();
    let other = stack.replica(1);
    other.follow(&reply.events.run, Vec::new()).await;
    let history = format!("/api/langgraph/threads/{}/history", reply.thread);
    let before = other.post(&history, json!({"limit": 100})).await;

    stack.runtime(0).resume();
    reply.finish(&stack.api()).await;
    command.finish(&stack.api()).await;
    assert_eq!(other.post(&history, json!({"limit": 100})).await, before);
}
