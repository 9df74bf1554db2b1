//! People in the loop: the tool policy, pauses, breakpoints and steering.

use brocket_testkit::{Gate, Method, Stack, Step, ask, eventually};
use serde_json::{Value, json};

use crate::client::{at, carry_on, each, shape, status_of, with};
use crate::errand::contents;
use crate::held::{HeldCommand, HeldReply};
use crate::{both_shapes, setup};

const POLICY: &str = "tool_policy: {tools: {bash: ask, write_file: deny}, commands: [\
    {pattern: 'true', verdict: allow}, {pattern: 'rm *', verdict: deny}]}";

fn mark(name: &str) -> Value {
    json!({"command": format!("echo {name} | tee -a ../outputs/ledger")})
}

fn decide(decisions: Value) -> Value {
    carry_on(json!({"command": {"resume": {"decisions": decisions}}}))
}

/// A thread that waits for a decision on one command.
async fn paused(stack: &Stack) -> String {
    let (api, prompt) = (stack.api(), stack.model.script([Step::tool("bash", mark("a"))]));
    let thread = api.thread().await;
    assert!(api.wait(&thread, ask(&format!("go {prompt}"))).await["__interrupt__"].is_array());
    thread
}

#[tokio::test]
async fn a_pause_survives_a_restart_and_each_decision_has_its_effect() {
    for setup in both_shapes() {
        let stack = setup.config(POLICY).start().await;
        let api = stack.api();
        let calls = ["a", "b", "c", "d", "e"].iter().fold(Step::new(), |step, name| step.call("bash", mark(name)));
        let prompt = stack.model.script([calls.call("bash", json!({"command": "true"}))]);
        let thread = api.thread().await;
        let events = api.stream(&thread, with(ask(&prompt), json!({"stream_mode": ["updates", "values"]}))).await;
        let (run, events) = (events.run.clone(), events.all().await);
        let interrupts = &events[events.len() - 3].data["__interrupt__"];
        assert_eq!(&events[events.len() - 2].data["__interrupt__"], interrupts);
        assert_eq!(
            each(&interrupts[0]["value"]["action_requests"], "args"),
            json!(["a", "b", "c", "d", "e"].map(mark))
        );
        assert_eq!(api.get(&format!("/api/langgraph{run}")).await["status"], "success");
        assert_eq!(stack.kill_sandboxes(), 0);

        stack.processes().iter().for_each(|process| process.kill());
        stack.start().await;
        let state = api.get(&at(&thread, "/state")).await;
        assert_eq!([&state["next"], &state["tasks"][0]["interrupts"]], [&json!(["tools"]), interrupts]);
        assert_eq!(api.get(&at(&thread, "")).await["status"], "interrupted");

        let edit = |args| json!({"type": "edit", "edited_action": {"name": "bash", "args": args}});
        let decisions = json!([
            {"type": "approve"}, edit(mark("B")), {"type": "reject", "message": "Not c."},
            {"type": "respond", "message": "d is done"}, edit(json!({"command": "rm -r ../outputs/*"})),
        ]);
        let resume = json!({"command": {"resume": {interrupts[0]["id"].as_str().unwrap(): {"decisions": decisions}}}});
        let values = api.wait(&thread, carry_on(resume)).await;
        assert_eq!(api.text(&thread, "outputs/ledger").await, "a\nB\n");
        assert_eq!(values["messages"][1]["tool_calls"][1]["args"], mark("B"));
        let request = stack.model.requests().pop().unwrap();
        let told = request["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "tool");
        let told: Vec<_> = told.map(|message| message["content"].as_str().unwrap()).collect();
        assert_eq!([told[0], told[1], told[3]], ["a\n", "B\n", "d is done"]);
        assert!(told[2].contains("rejected") && told[2].ends_with("Not c.") && told[4].contains("policy"), "{told:?}");
        assert_eq!(api.get(&at(&thread, "")).await["status"], "idle");
    }
}

#[tokio::test]
async fn a_run_can_tighten_the_policy_and_never_loosen_it() {
    let stack = setup().config(POLICY).start().await;
    let api = stack.api();
    let write = Step::tool("write_file", json!({"path": "../outputs/a", "content": "x"}));
    let prompt = stack.model.script([write, Step::tool("ls", json!({"path": "."}))]);
    let thread = api.thread().await;
    let context = json!({"context": {"tool_policy": {"tools": {"write_file": "allow", "ls": "ask"}}}});
    let values = api.wait(&thread, with(ask(&prompt), context)).await;
    assert!(contents(&values, "tool")[0].contains("policy"));
    assert_eq!(api.file(&thread, "outputs/a").await, None);
    // Carrying on without a decision, and without the run's policy, asks again.
    let values = api.wait(&thread, carry_on(json!({}))).await;
    assert_eq!(values["__interrupt__"][0]["value"]["action_requests"][0]["name"], "ls");
}

#[tokio::test]
async fn a_wrong_answer_names_its_fault_and_leaves_the_question_open() {
    let stack = setup().config(POLICY).start().await;
    let (api, thread) = (stack.api(), paused(&stack).await);
    let stale = carry_on(json!({"command": {"resume": {"0123": {"decisions": [{"type": "approve"}]}}}}));
    for (body, cause) in [
        (decide(json!([])), "1 waiting, 0 sent"),
        (decide(json!([{"type": "yes"}])), "`yes`"),
        (stale, "no longer open"),
    ] {
        let message = api.wait(&thread, body).await["__error__"]["message"].take();
        assert!(message.as_str().unwrap().contains(cause), "{message}");
        assert_eq!(api.get(&at(&thread, "")).await["status"], "interrupted");
    }
    api.post(&at(&thread, "/state"), json!({"values": {"title": "Renamed"}})).await;
    assert_eq!(shape(&api.wait(&thread, decide(json!([{"type": "approve"}]))).await), ["go", "ai", "tool", "ai"]);
    let again = api.wait(&thread, decide(json!([{"type": "approve"}]))).await;
    assert!(again["__error__"]["message"].as_str().unwrap().contains("nothing to resume"));
    assert_eq!(api.text(&thread, "outputs/ledger").await, "a\n");
}

#[tokio::test]
async fn new_input_or_a_dismissal_ends_a_pause_and_runs_nothing() {
    let stack = setup().config(POLICY).start().await;
    let api = stack.api();
    let thread = paused(&stack).await;
    assert_eq!(shape(&api.wait(&thread, ask("instead")).await), ["go", "ai", "instead", "ai"]);
    assert_eq!(
        each(&stack.model.requests().pop().unwrap()["messages"], "role"),
        json!(["system", "user", "assistant", "tool", "user"])
    );
    let thread = paused(&stack).await;
    assert_eq!(
        shape(&api.wait(&thread, carry_on(json!({"command": {"goto": "__end__"}}))).await),
        ["go", "ai", "tool"]
    );
    assert_eq!(api.get(&at(&thread, "/state")).await["next"], json!([]));
    assert_eq!(api.get(&at(&thread, "")).await["status"], "idle");
    assert_eq!(stack.kill_sandboxes(), 0);
}

#[tokio::test]
async fn a_breakpoint_stops_at_every_step_that_it_names() {
    let stack = setup().start().await;
    let api = stack.api();
    for breakpoint in [json!({"interrupt_before": ["tools"]}), json!({"interrupt_after": ["model"]})] {
        let prompt = stack.model.script([Step::tool("bash", mark("a")), Step::tool("bash", mark("b"))]);
        let thread = api.thread().await;
        let events = api.stream(&thread, with(ask(&prompt), breakpoint.clone())).await.all().await;
        assert_eq!(events[events.len() - 2].data, json!({"__interrupt__": []}));
        assert_eq!(api.file(&thread, "outputs/ledger").await, None);
        for (ledger, next) in [("a\n", json!(["tools"])), ("a\nb\n", json!([]))] {
            api.wait(&thread, carry_on(breakpoint.clone())).await;
            assert_eq!(api.text(&thread, "outputs/ledger").await, ledger);
            assert_eq!(api.get(&at(&thread, "/state")).await["next"], next);
        }
    }
}

#[tokio::test]
async fn a_steering_message_survives_a_crash_and_follows_the_result_of_the_command_under_way() {
    for setup in both_shapes() {
        let stack = setup.start().await;
        let (api, held) = (stack.api(), HeldCommand::start(&stack).await);
        let steer = format!("/api/langgraph{}/steer", held.events.run);
        assert_eq!(status_of(&api, Method::POST, &steer, json!({"messages": [["ai", "no"]]})).await, 422);
        assert_eq!(status_of(&api, Method::POST, &steer, json!({"messages": "shorter"})).await, 202);
        stack.runtime(0).kill();
        stack.start().await;
        api.upload(&held.thread, "go", "now").await;
        api.follow(&held.events.run, Vec::new()).await;
        assert_eq!(shape(&api.values(&held.thread).await)[1..], ["ai", "tool", "shorter", "ai"]);
        assert_eq!(stack.model.requests().len(), 2);
        assert_eq!(status_of(&api, Method::POST, &steer, json!({"messages": "late"})).await, 409);
    }
}

#[tokio::test]
async fn a_steering_message_is_answered_after_the_last_reply_and_kept_by_a_run_that_is_stopped() {
    let stack = setup().start().await;
    let api = stack.api();
    for (stopped, ending) in [(false, &["ai", "more", "ai"][..]), (true, &["more"])] {
        let held = HeldReply::start(&stack).await;
        let run = format!("/api/langgraph{}", held.events.run);
        api.post(&format!("{run}/steer"), json!({"messages": "more"})).await;
        if stopped {
            api.post(&format!("{run}/cancel?wait=1"), Value::Null).await;
        }
        held.gate.open();
        assert_eq!(&shape(&api.get(&format!("{run}/join")).await)[1..], ending);
    }
}

#[tokio::test]
async fn a_steering_message_takes_the_place_of_a_question_that_nobody_has_seen() {
    let stack = setup().config(POLICY).start().await;
    let (api, gate) = (stack.api(), Gate::new());
    let prompt = stack.model.script([Step::say("So. ").wait(&gate).call("bash", mark("a"))]);
    let thread = api.thread().await;
    let events = api.stream(&thread, ask(&prompt)).await;
    gate.reached().await;
    api.post(&format!("/api/langgraph{}/steer", events.run), json!({"messages": "stop"})).await;
    gate.open();
    assert!(events.all().await.iter().all(|event| event.data.get("__interrupt__").is_none()));
    eventually("rest", || async { (api.get(&at(&thread, "")).await["status"] == "idle").then_some(()) }).await;
    assert_eq!(shape(&api.values(&thread).await)[1..], ["ai", "stop", "ai"]);
}

#[tokio::test]
async fn a_runs_policy_holds_for_its_whole_turn_and_no_longer() {
    let stack = setup().start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    let prompt =
        stack.model.script([Step::tool("ls", json!({})).call("bash", mark("a")), Step::tool("bash", mark("b"))]);
    let context = json!({"context": {"tool_policy": {"tools": {"ls": "ask", "bash": "deny"}}}});
    let values = api.wait(&thread, with(ask(&prompt), context)).await;
    // Neither sending the state back nor a run that cannot start uses the question up.
    api.post(&at(&thread, "/state"), json!({"values": values})).await;
    assert!(api.wait(&thread, carry_on(json!({"context": {"model_name": "gone"}}))).await["__error__"].is_object());
    assert_eq!(contents(&api.wait(&thread, decide(json!([{"type": "approve"}]))).await, "tool").len(), 3);
    api.wait(&thread, ask(&stack.model.script([Step::tool("bash", mark("c"))]))).await;
    assert_eq!(api.text(&thread, "outputs/ledger").await, "c\n");
}

#[tokio::test]
async fn a_system_message_abandons_waiting_calls_like_any_other_input() {
    let stack = setup().start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    let prompt = stack.model.script([Step::tool("bash", mark("a"))]);
    api.wait(&thread, with(ask(&prompt), json!({"interrupt_before": ["tools"]}))).await;
    let values = api.wait(&thread, carry_on(json!({"input": {"messages": [["system", "Do not run it."]]}}))).await;
    assert_eq!(shape(&values)[1..], ["ai", "system", "ai"]);
}
