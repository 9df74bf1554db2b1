//! `kill -9` of any process, and the run carries on.

use std::time::Duration;

use brocket_testkit::{Screen, Step, ask, eventually};

use crate::errand::contents;
use crate::held::{HeldCommand, HeldReply};
use crate::{both_shapes, setup};

const SHORT_LEASE: &str = "runtime: {lease_seconds: 1}";

#[tokio::test]
async fn a_command_in_flight_runs_once_and_all_its_output_arrives_whichever_process_is_killed() {
    for shape in both_shapes() {
        let stack = shape.config(SHORT_LEASE).start().await;
        for process in stack.processes() {
            let held = HeldCommand::start(&stack).await;
            process.kill();
            process.start().await;
            held.finish(&stack.api()).await;
        }
    }
}

#[tokio::test]
async fn a_half_streamed_reply_is_never_doubled_whichever_process_is_killed() {
    for shape in both_shapes() {
        let stack = shape.config(SHORT_LEASE).start().await;
        for process in stack.processes() {
            let held = HeldReply::start(&stack).await;
            process.kill();
            process.start().await;
            held.finish(&stack.api()).await;
        }
    }
}

#[tokio::test]
async fn runs_carry_on_when_all_services_are_killed_and_the_runtime_is_back_first() {
    let stack = setup().services(1).config(SHORT_LEASE).start().await;
    let (command, reply) = (HeldCommand::start(&stack).await, HeldReply::start(&stack).await);
    stack.processes().iter().for_each(|process| process.kill());
    stack.runtime(0).start().await;
    // Not a wait for anything: the outage is to outlast the lease, so that the runs are claimed during it.
    tokio::time::sleep(Duration::from_secs(3)).await;
    stack.start().await;
    command.finish(&stack.api()).await;
    reply.finish(&stack.api()).await;
}

#[tokio::test]
async fn a_command_whose_sandbox_died_with_the_server_is_reported_and_not_repeated() {
    let stack = setup().config(SHORT_LEASE).start().await;
    let (api, held) = (stack.api(), HeldCommand::start(&stack).await);
    stack.gateway().kill();
    assert_eq!(stack.kill_sandboxes(), 1);
    stack.start().await;

    let run = held.events.run.clone();
    assert_eq!(Screen::of(&api.follow(&run, held.events.all().await).await).text(), "Finished.");
    let result = api.values(&held.thread).await["messages"][2].take();
    assert!(result["status"] == "error" && result["content"].to_string().contains("sandbox"), "{result}");
    assert_eq!(api.text(&held.thread, "outputs/ledger").await, "ran\n");
}

#[tokio::test]
async fn a_run_that_crashes_every_worker_is_given_up_and_its_thread_still_works() {
    let stack = setup().config(SHORT_LEASE).start().await;
    let (api, server, held) = (stack.api(), stack.gateway(), HeldReply::start(&stack).await);
    let path = format!("/api/langgraph{}", held.events.run);
    // Each worker is killed as soon as it has asked the model again.
    let mut crashes = 0;
    let run = loop {
        server.kill();
        crashes += 1;
        assert!(crashes < 30, "The run is still being taken over.");
        let asked = stack.model.requests().len();
        server.start().await;
        let outcome = eventually("the run to be taken over or given up", || async {
            let run = api.get(&path).await;
            (run["status"] != "running" || stack.model.requests().len() > asked).then_some(run)
        });
        match outcome.await {
            run if run["status"] == "running" => {}
            run => break run,
        }
    };
    assert!(run["status"] == "error" && crashes > 2, "after {crashes} crashes: {run}");
    let values = api.wait(&held.thread, ask(&stack.model.script([Step::say("Working again.")]))).await;
    assert_eq!(contents(&values, "ai"), ["Working again."]);
}

#[tokio::test]
async fn queued_runs_keep_their_order_across_a_crash() {
    for shape in both_shapes() {
        let stack = shape.config(SHORT_LEASE).start().await;
        let (api, held) = (stack.api(), HeldReply::start(&stack).await);
        let mut last = String::new();
        for text in ["Second.", "Third."] {
            last = api.begin(&held.thread, ask(&stack.model.script([Step::say(text)]))).await;
        }
        stack.runtime(0).kill();
        held.gate.open();
        stack.start().await;
        api.follow(&last, Vec::new()).await;
        assert_eq!(contents(&api.values(&held.thread).await, "ai"), ["One two three.", "Second.", "Third."]);
    }
}
