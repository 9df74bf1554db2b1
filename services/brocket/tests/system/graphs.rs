//! `run_tasks`: the order of a graph, its failures, and crashes in the middle of one.

use brocket_testkit::{Gate, Stack, Step, ask};
use serde_json::{Value, json};

use crate::client::{carry_on, with};
use crate::errand::contents;
use crate::programs::{add_scripted, upload};
use crate::subagents::{custom, decide, lead, request_of, statuses};
use crate::{both_shapes, setup};

pub fn node(stack: &Stack, id: &str, after: &[&str], steps: impl IntoIterator<Item = Step>) -> Value {
    json!({"id": id, "subagent_type": "general-purpose", "prompt": stack.model.script(steps), "depends_on": after})
}

pub fn graph(stack: &Stack, tasks: &[Value]) -> Value {
    lead(stack, [Step::tool("run_tasks", json!({"tasks": tasks}))], json!({}))
}

fn outcomes(values: &Value) -> Value {
    serde_json::from_str::<Value>(contents(values, "tool").last().unwrap()).unwrap()["tasks"].take()
}

#[tokio::test]
async fn a_task_starts_when_its_own_dependencies_end_and_sees_their_results() {
    let (stack, slow, next) = (setup().start().await, Gate::new(), Gate::new());
    let (api, thread) = (stack.api(), stack.api().thread().await);
    let tasks = [
        node(&stack, "last", &["slow", "next"], [Step::say("All in")]),
        node(&stack, "slow", &[], [Step::new().wait(&slow).text("Slow result")]),
        node(&stack, "quick", &[], [Step::say("Quick result")]),
        node(&stack, "next", &["quick"], [Step::new().wait(&next).text("Next result")]),
    ];
    let mut events = api.stream(&thread, graph(&stack, &tasks)).await;
    // A scheduler that works in waves would wait for `slow` here.
    tokio::join!(slow.reached(), next.reached());
    assert_eq!(statuses(&api.values(&thread).await), ["waiting", "running", "completed", "running"]);
    next.open();
    events.until(|event| event.data["type"] == "task_completed" && event.data["task_id"] == "next").await;
    assert_eq!(statuses(&api.values(&thread).await)[0], "waiting");
    slow.open();
    let events = events.all().await;

    let started: Vec<_> = custom(&events, "task_started").into_iter().map(|event| &event["task_id"]).collect();
    assert_eq!(started, ["slow", "quick", "next", "last"]);
    let seen = request_of(&stack, &tasks[0]["prompt"])["messages"].to_string();
    assert!(seen.contains("Slow result") && seen.contains("Next result") && !seen.contains("Quick result"), "{seen}");
    assert_eq!(
        outcomes(&api.values(&thread).await)[0],
        json!({"id": "last", "status": "completed", "result": "All in"})
    );
}

#[tokio::test]
async fn a_graph_that_cannot_be_run_is_refused_before_anything_starts() {
    let stack = setup().start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    let node = |id, after: &[&str]| node(&stack, id, after, []);
    let faults = [
        (vec![node("ping", &["pong"]), node("pong", &["ping"])], "pong"),
        (vec![node("a", &["ghost"])], "ghost"),
        (vec![node("twin", &[]), node("twin", &[])], "twin"),
        (vec![with(node("a", &[]), json!({"subagent_type": "wizard"}))], "no agent \"wizard\""),
        (vec![with(node("a", &[]), json!({"output_schema": {"type": "text"}}))], "output_schema"),
        (vec![node("many", &[]); 100], "from 1 to 100"),
    ];
    let count = faults.len();
    for (mut tasks, named) in faults {
        tasks.push(node("fine", &[]));
        let values = api.wait(&thread, graph(&stack, &tasks)).await;
        let said = contents(&values, "tool").pop().unwrap();
        assert!(said.contains(named) && values["tasks"].is_null(), "{said}");
    }
    assert_eq!(stack.model.requests().len(), 2 * count);
}

#[tokio::test]
async fn a_failure_skips_only_its_dependents_and_a_broken_output_is_repaired_a_few_times() {
    let stack = setup().start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    let schema =
        json!({"output_schema": {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}});
    let tasks = [
        node(&stack, "broken", &[], [Step::refuse(400, json!({"error": {"message": "No such luck"}}))]),
        node(&stack, "child", &["broken"], []),
        node(&stack, "grandchild", &["child", "mended"], []),
        with(
            node(&stack, "mended", &[], [Step::say("{\"n\": \"7\"}"), Step::say("Here:\n```json\n{\"n\": 7}\n```")]),
            schema.clone(),
        ),
        with(node(&stack, "stubborn", &[], []), schema),
    ];
    let values = api.wait(&thread, graph(&stack, &tasks)).await;

    let outcomes = outcomes(&values);
    assert_eq!(statuses(&values), ["failed", "skipped", "skipped", "completed", "failed"]);
    assert_eq!(outcomes[3], json!({"id": "mended", "status": "completed", "result": {"n": 7}}));
    for (place, cause) in [(0, "No such luck"), (1, "broken"), (4, "not JSON")] {
        assert!(outcomes[place]["error"].as_str().unwrap().contains(cause), "{outcomes}");
    }
    let [mended, stubborn] = [3, 4].map(|place| values["tasks"][place]["thread_id"].as_str().unwrap());
    assert!(contents(&api.values(mended).await, "human")[1].contains("`n`: \"7\" is not of type \"integer\""));
    assert_eq!(contents(&api.values(stubborn).await, "ai").len(), 3);
}

#[tokio::test]
async fn a_graph_that_is_abandoned_at_a_question_still_reports_what_had_ended() {
    let stack = setup().start().await;
    let api = stack.api();
    for way in ["message", "end", "steering"] {
        let (thread, gate) = (api.thread().await, Gate::new());
        let tasks = [
            node(&stack, "done", &[], [Step::new().wait(&gate).text("Hard won")]),
            node(&stack, "asks", &[], [Step::bash("true")]),
        ];
        let mut body = graph(&stack, &tasks);
        body["context"]["tool_policy"] = json!({"tools": {"bash": "ask"}});
        let (run, message) = (api.begin(&thread, body).await, stack.model.script([Step::say("As you wish.")]));
        gate.reached().await;
        if way == "steering" {
            api.post(&format!("/api/langgraph{run}/steer"), json!({"messages": message})).await;
        }
        gate.open();
        api.follow(&run, Vec::new()).await;
        let values = match way {
            "message" => api.wait(&thread, ask(&message)).await,
            "end" => api.wait(&thread, carry_on(json!({"command": {"goto": "__end__"}}))).await,
            _ => api.values(&thread).await,
        };

        assert_eq!(statuses(&values), ["completed", "cancelled"], "{way}");
        assert_eq!(outcomes(&values)[0]["result"], "Hard won", "{way}");
        assert_eq!(contents(&values, "ai").pop(), Some(if way == "end" { "" } else { "As you wish." }));
    }
    assert_eq!(stack.model.violations(), [""; 0]);
}

#[tokio::test]
async fn after_a_kill_in_the_middle_of_a_graph_no_finished_task_runs_again() {
    for setup in both_shapes() {
        let (stack, gate) = (setup.config("runtime: {lease_seconds: 1}").start().await, Gate::new());
        let (api, thread) = (stack.api(), stack.api().thread().await);
        let mark = |id: &str| Step::bash(format!("echo {id} >> ../outputs/ledger"));
        let tasks = [
            node(&stack, "a", &[], [mark("a"), Step::say("A")]),
            node(&stack, "b", &["a"], [mark("b"), Step::new().wait(&gate).text("B")]),
            node(&stack, "c", &["b"], [mark("c"), Step::say("C")]),
        ];
        let run = api.begin(&thread, graph(&stack, &tasks)).await;
        gate.reached().await;
        stack.processes().iter().for_each(|process| process.kill());
        gate.open();
        stack.start().await;
        let events = api.follow(&run, Vec::new()).await;

        assert_eq!(api.text(&thread, "outputs/ledger").await, "a\nb\nc\n");
        for kind in ["task_started", "task_completed"] {
            assert_eq!(
                custom(&events, kind).into_iter().map(|event| &event["task_id"]).collect::<Vec<_>>(),
                ["a", "b", "c"]
            );
        }
        // Two each, the lead too, and the one that the kill cut off.
        assert_eq!(stack.model.requests().len(), 9);
    }
}

#[tokio::test]
async fn a_program_is_a_tool_and_a_task_under_the_same_policy() {
    let stack = setup().start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    let manifest = "name: echo\nversion: 1\ndescription: Repeats.\nruntime: python\nentry: main.py\n\
                    input_schema: {type: object, required: [word], properties: {word: {type: string}}}";
    let program = "import json\nasked = json.loads(input())\n\
                   print(json.dumps({'result': [asked['params']['word'], asked['context'].get('results') or {}]}))";
    upload(&api, &[("agent.yaml", manifest), ("main.py", program)]).await;

    let calls = Step::tool("agent_echo", json!({"word": "hi"})).call("agent_echo", json!({"word": 7}));
    let values = api.wait(&thread, ask(&stack.model.script([calls]))).await;
    let mut results = contents(&values, "tool");
    results.sort_unstable();
    assert!(results[0].contains("`word`") && results[1] == r#"["hi",{}]"#, "{results:?}");
    let offered = stack.model.requests()[0]["tools"].to_string();
    assert!(offered.contains("agent_echo") && !offered.contains("agent_text-stats") && !offered.contains("run_tasks"));

    let echo = json!({"id": "echo", "subagent_type": "echo", "prompt": r#"{"word": "got"}"#, "depends_on": ["first"]});
    let under = |verdict: &str| {
        let mut body = graph(&stack, &[node(&stack, "first", &[], [Step::say("One")]), echo.clone()]);
        body["context"]["tool_policy"] = json!({"tools": {"agent_echo": verdict}});
        body
    };
    let denied = outcomes(&api.wait(&thread, under("deny")).await);
    assert_eq!(denied[1]["error"], "The tool policy does not allow agent_echo.");
    let paused = api.wait(&thread, under("ask")).await;
    assert_eq!(paused["__interrupt__"][0]["value"]["action_requests"][0]["task_id"], "echo");
    let approved = outcomes(&api.wait(&thread, decide(json!([{"type": "approve"}]))).await);
    assert_eq!(approved[1]["result"], json!(["got", {"first": "One"}]));
}

#[tokio::test]
async fn the_results_of_a_tasks_dependencies_share_a_number_of_tokens() {
    let stack = setup().start().await;
    // A digit counts as a token.
    let (fits, too_long) = ("7".repeat(12_000), "8".repeat(12_001));
    let tasks = [
        node(&stack, "fits", &[], [Step::say(&fits)]),
        node(&stack, "long", &[], [Step::say(&too_long)]),
        node(&stack, "last", &["fits", "long"], [Step::say("Read")]),
    ];
    stack.api().wait(&stack.api().thread().await, graph(&stack, &tasks)).await;

    let seen = request_of(&stack, &tasks[2]["prompt"])["messages"].to_string();
    assert!(seen.contains(&fits) && !seen.contains(&too_long), "{seen}");
    assert!(seen.contains(r"8\n[The middle is left out.]\n8"), "{seen}");
}

#[tokio::test]
async fn a_runs_seventeenth_program_starts_when_another_has_ended() {
    let stack = setup().start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    add_scripted(&api, "limits: {timeout_seconds: 600}").await;
    let task = |number| json!({"id": format!("t{number}"), "subagent_type": "probe", "prompt": r#"{"code": "pass"}"#});
    let tasks: Vec<_> = (0..17).map(task).collect();
    let events = api.stream(&thread, graph(&stack, &tasks)).await.all().await;

    let first_end = events.iter().position(|event| event.data["type"] == "task_completed").unwrap();
    assert_eq!(custom(&events[..first_end], "task_started").len(), 16);
    assert_eq!(statuses(&api.values(&thread).await), ["completed"; 17]);
}
