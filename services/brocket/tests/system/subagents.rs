//! Model sub-agents: `task`, the agents that people define, and what binds a child to its parent.

use brocket_testkit::{Api, Event, Gate, Method, Stack, Step, ask, eventually};
use serde_json::{Value, json};

use crate::client::{carry_on, with};
use crate::errand::contents;
use crate::graphs::node;
use crate::window::models;
use crate::{both_shapes, setup};

/// A run with sub-agents, and these other options.
pub fn lead(stack: &Stack, steps: impl IntoIterator<Item = Step>, options: Value) -> Value {
    let context = with(json!({"subagent_enabled": true}), options);
    with(ask(&stack.model.script(steps)), json!({"context": context}))
}

fn task(stack: &Stack, agent: &str, steps: impl IntoIterator<Item = Step>) -> Value {
    json!({"description": format!("Work for {agent}"), "prompt": stack.model.script(steps), "subagent_type": agent})
}

pub fn custom<'a>(events: &'a [Event], kind: &str) -> Vec<&'a Value> {
    events
        .iter()
        .filter(|event| event.name == "custom" && event.data["type"] == kind)
        .map(|event| &event.data)
        .collect()
}

pub fn statuses(values: &Value) -> Vec<&str> {
    values["tasks"].as_array().unwrap().iter().map(|task| task["status"].as_str().unwrap()).collect()
}

pub fn decide(decisions: Value) -> Value {
    carry_on(json!({"command": {"resume": {"decisions": decisions}}}))
}

/// The first request whose messages hold this prompt as a user's.
pub fn request_of(stack: &Stack, prompt: &Value) -> Value {
    let asks = |it: &Value| it["role"] == "user" && it["content"].to_string().contains(prompt.as_str().unwrap());
    stack.model.requests().into_iter().find(|request| request["messages"].as_array().unwrap().iter().any(asks)).unwrap()
}

fn tools(request: &Value) -> Vec<&str> {
    request["tools"].as_array().unwrap().iter().map(|tool| tool["function"]["name"].as_str().unwrap()).collect()
}

async fn child_run(api: &Api, task: &Value) -> Value {
    let (thread, run) = (task["thread_id"].as_str().unwrap(), task["run_id"].as_str().unwrap());
    api.get(&format!("/api/langgraph/threads/{thread}/runs/{run}")).await
}

#[tokio::test]
async fn tasks_run_in_parallel_with_fresh_contexts_and_the_threads_files() {
    for setup in both_shapes() {
        let (stack, gate) = (setup.start().await, Gate::new());
        let (api, thread) = (stack.api(), stack.api().thread().await);
        api.upload(&thread, "seed.txt", "seed\n").await;
        let work = |name: &str| {
            let copy = Step::new()
                .wait(&gate)
                .call("bash", json!({"command": format!("cp ../uploads/seed.txt ../outputs/{name}")}));
            task(&stack, name, [copy, Step::say(format!("{name} is done"))])
        };
        let (coder, analyst) = (work("coder"), work("analyst"));
        let calls = Step::tool("task", coder.clone()).call("task", analyst);
        let body = lead(&stack, [calls, Step::say("Both are in.")], json!({}));
        let events = api.stream(&thread, body.clone()).await;
        gate.reached_times(2).await;
        gate.open();
        let (events, values) = (events.all().await, api.values(&thread).await);

        let mut answers: Vec<_> = contents(&values, "tool").iter().map(|text| text.lines().next().unwrap()).collect();
        answers.sort_unstable();
        assert_eq!((answers, statuses(&values)), (vec!["analyst is done", "coder is done"], vec!["completed"; 2]));
        assert_eq!(values["artifacts"].as_array().unwrap().len(), 2);
        assert_eq!(api.text(&thread, "outputs/coder").await, "seed\n");

        let call = &values["messages"][1]["tool_calls"][0]["id"];
        let started = custom(&events, "task_started")[0];
        assert_eq!((&started["task_id"], &started["description"]), (call, &json!("Work for coder")));
        let said = custom(&events, "task_running").into_iter().filter(|event| event["task_id"] == *call);
        assert_eq!(said.map(|event| &event["message"]["content"]).collect::<Vec<_>>(), ["", "coder is done"]);
        let completed = custom(&events, "task_completed");
        let of_children: u64 = completed.iter().map(|event| event["usage"]["total_tokens"].as_u64().unwrap()).sum();
        let usage = api.get(&format!("/api/threads/{thread}/token-usage")).await;
        assert!(of_children > 0 && usage["by_caller"]["subagent"] == of_children, "{usage}");

        let request = request_of(&stack, &coder["prompt"]);
        let (system, all) = (request["messages"][0]["content"].to_string(), request["messages"].to_string());
        assert!(system.contains("You are a sub-agent") && system.contains("Your role: coder"), "{system}");
        assert!(
            all.contains("uploads/seed.txt")
                && !all.contains(body["input"]["messages"][0]["content"].as_str().unwrap())
        );
        assert!(tools(&request).contains(&"bash"));
        assert!(!tools(&request).iter().any(|tool| ["task", "run_tasks", "ask_clarification"].contains(tool)));

        let child = values["tasks"][0]["thread_id"].as_str().unwrap();
        assert_eq!(contents(&api.values(child).await, "ai"), ["", "coder is done"]);
        assert_eq!(api.post("/api/langgraph/threads/search", json!({})).await.as_array().unwrap().len(), 1);
        assert_eq!(api.call(Method::POST, &format!("/api/langgraph/threads/{child}/runs"), ask("Hello")).await.0, 409);
        assert_eq!(stack.model.violations(), [""; 0]);

        // A copy keeps the transcripts for as long as it lasts.
        let copy = api.post(&format!("/api/langgraph/threads/{thread}/copy"), json!({})).await["thread_id"].take();
        for (deleted, status) in [(thread.as_str(), 200), (copy.as_str().unwrap(), 404)] {
            api.call(Method::DELETE, &format!("/api/langgraph/threads/{deleted}"), Value::Null).await;
            assert_eq!(api.call(Method::GET, &format!("/api/langgraph/threads/{child}"), Value::Null).await.0, status);
        }
    }
}

#[tokio::test]
async fn a_follow_up_goes_on_from_where_its_task_ended_on_this_branch() {
    let stack = setup().start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    let first = task(&stack, "researcher", [Step::say("First answer")]);
    let values = api.wait(&thread, lead(&stack, [Step::tool("task", first)], json!({}))).await;
    let id = &values["tasks"][0]["task_id"];
    assert!(contents(&values, "tool")[0].contains(&format!("task_id is {id}")));
    let checkpoint = api.get(&format!("/api/langgraph/threads/{thread}/state")).await["checkpoint_id"].take();

    // The second replaces the first, as an edit does.
    for answer in ["Second answer", "Another second"] {
        let more = with(task(&stack, "researcher", [Step::say(answer)]), json!({"task_id": id}));
        let body =
            with(lead(&stack, [Step::tool("task", more.clone())], json!({})), json!({"checkpoint_id": checkpoint}));
        assert!(contents(&api.wait(&thread, body).await, "tool")[1].starts_with(answer));
        let request = request_of(&stack, &more["prompt"]);
        let replies = request["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "assistant");
        assert_eq!(replies.map(|reply| &reply["content"]).collect::<Vec<_>>(), ["First answer"]);
    }
}

#[tokio::test]
async fn each_follow_up_to_a_task_knows_the_earlier_ones_and_streams_under_its_own_id() {
    let stack = setup().start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    let first = node(&stack, "first", &[], [Step::say("One")]);
    let [second, third] =
        ["Two", "Three"].map(|answer| with(task(&stack, "coder", [Step::say(answer)]), json!({"task_id": "first"})));
    let steps = [
        Step::tool("run_tasks", json!({"tasks": [first]})),
        Step::tool("task", second),
        Step::tool("task", third.clone()),
    ];
    let body = with(lead(&stack, steps, json!({})), json!({"stream_subgraphs": true}));
    let events = api.stream(&thread, body).await.all().await;

    let request = request_of(&stack, &third["prompt"]);
    let replies = request["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "assistant");
    assert_eq!(replies.map(|reply| &reply["content"]).collect::<Vec<_>>(), ["One", "Two"]);
    let name = format!("messages|tools:{}", api.values(&thread).await["tasks"][2]["task_id"].as_str().unwrap());
    let chunks = events.iter().filter(|event| event.name == name);
    assert_eq!(chunks.map(|event| event.data[0]["content"].as_str().unwrap()).collect::<String>(), "Three");
}

#[tokio::test]
async fn a_share_of_the_servers_budget_of_cost_does_not_refuse_an_agent_whose_model_has_no_prices() {
    let priced = json!({"pricing": {"currency": "EUR", "input_per_million": 2, "output_per_million": 10}});
    let config = models([priced, json!({"name": "local"})]) + "runtime: {budget: {cost: 5}}";
    let stack = setup().config(config).start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    assert_eq!(api.call(Method::POST, "/api/agents", json!({"name": "thrifty", "model": "local"})).await.0, 201);
    let call = Step::tool("task", task(&stack, "thrifty", [Step::say("For free")]));
    let values = api.wait(&thread, lead(&stack, [call], json!({}))).await;
    assert_eq!(statuses(&values), ["completed"], "{values}");
}

#[tokio::test]
async fn a_stop_reaches_every_child_and_each_call_has_a_result() {
    for setup in both_shapes() {
        let (stack, gate) = (setup.start().await, Gate::new());
        let (api, thread) = (stack.api(), stack.api().thread().await);
        let thinking = task(&stack, "general-purpose", [Step::new().wait(&gate)]);
        let working = task(&stack, "bash", [Step::bash("echo > ../outputs/began; sleep 600")]);
        let never = task(&stack, "coder", []);
        let calls = Step::tool("task", thinking).call("task", working).call("task", never);
        let run = api.begin(&thread, lead(&stack, [calls], json!({"max_concurrent_subagents": 2}))).await;
        gate.reached().await;
        eventually("the command", || api.file(&thread, "outputs/began")).await;
        assert_eq!(statuses(&api.values(&thread).await), ["running", "running", "waiting"]);

        api.post(&format!("/api/langgraph{run}/cancel?wait=true"), json!({})).await;

        let values = api.values(&thread).await;
        assert_eq!((statuses(&values), contents(&values, "tool").len()), (vec!["cancelled"; 3], 3));
        for task in &values["tasks"].as_array().unwrap()[..2] {
            assert_eq!(child_run(&api, task).await["status"], "interrupted");
        }
        assert_eq!(custom(&api.follow(&run, Vec::new()).await, "task_cancelled").len(), 3);
        let again = api.wait(&thread, ask(&stack.model.script([Step::say("Here again.")]))).await;
        assert_eq!((contents(&again, "ai").pop(), stack.model.violations()), (Some("Here again."), Vec::new()));
    }
}

#[tokio::test]
async fn a_childs_approval_is_asked_in_the_parent_and_survives_a_restart() {
    let stack = setup().start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    let mark = |word: &str| Step::bash(format!("echo {word} >> ../outputs/ledger"));
    let asking = task(&stack, "coder", [mark("asked"), mark("refused"), Step::say("Asked twice")]);
    let calls = Step::tool("task", asking).call("task", task(&stack, "analyst", [Step::say("No tools")]));
    let paused = api.wait(&thread, lead(&stack, [calls], json!({"tool_policy": {"tools": {"bash": "ask"}}}))).await;
    let request = &paused["__interrupt__"][0]["value"]["action_requests"][0];
    assert_eq!((&request["name"], &request["task_id"]), (&json!("bash"), &paused["tasks"][0]["task_id"]));
    assert_eq!((statuses(&paused), api.file(&thread, "outputs/ledger").await), (vec!["paused", "completed"], None));
    stack.stop().await;
    stack.start().await;

    let edit = json!({"type": "edit", "edited_action": {"name": "bash", "args": {"command": "echo edited >> ../outputs/ledger"}}});
    assert!(api.wait(&thread, decide(json!([edit]))).await["__interrupt__"].is_array());
    let values = api.wait(&thread, decide(json!([{"type": "reject"}]))).await;

    assert_eq!(
        (statuses(&values), api.text(&thread, "outputs/ledger").await),
        (vec!["completed"; 2], "edited\n".into())
    );
    assert_eq!(contents(&values, "ai"), ["", "Done."]);
}

#[tokio::test]
async fn children_spend_the_parents_budget_and_a_person_is_asked_only_about_the_whole() {
    let stack = setup().start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    let busy = |steps: usize| task(&stack, "bash", (0..steps).map(|step| Step::bash(format!("echo {step}"))));
    let calls = Step::tool("task", busy(0)).call("task", busy(11));

    let paused = api.wait(&thread, lead(&stack, [calls], json!({"budget": {"steps": 9}}))).await;

    let request = &paused["__interrupt__"][0]["value"]["action_requests"][0];
    assert_eq!((&request["name"], &request["args"]["used"]), (&json!("budget_spent"), &json!(9.0)));
    assert_eq!(stack.model.requests().len(), 9);
    let values = api.wait(&thread, decide(json!([{"type": "approve"}]))).await;
    assert_eq!((statuses(&values), stack.model.requests().len()), (vec!["completed"; 2], 15));

    let paused = api.wait(&thread, lead(&stack, [Step::tool("task", busy(5))], json!({"budget": {"steps": 2}}))).await;
    assert!(paused["__interrupt__"].is_array());
    let values = api.wait(&thread, decide(json!([{"type": "reject"}]))).await;
    assert_eq!((statuses(&values)[2], stack.model.requests().len()), ("cancelled", 17));
}

#[tokio::test]
async fn depth_and_time_are_limited_and_one_slot_serves_a_whole_team() {
    let config = "runtime: {max_concurrent_runs: 1, subagents: {max_depth: 2}}";
    let stack = setup().config(config).start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    let too_deep = task(&stack, "general-purpose", []);
    let grandchild = task(&stack, "general-purpose", [Step::tool("task", too_deep), Step::say("From below")]);
    let child = task(&stack, "general-purpose", [Step::tool("task", grandchild), Step::say("From the middle")]);
    let body = with(lead(&stack, [Step::tool("task", child)], json!({})), json!({"stream_subgraphs": true}));
    let events = api.stream(&thread, body).await.all().await;

    let top = api.values(&thread).await;
    let middle = api.values(top["tasks"][0]["thread_id"].as_str().unwrap()).await;
    let bottom = api.values(middle["tasks"][0]["thread_id"].as_str().unwrap()).await;
    assert!(
        contents(&bottom, "tool")[0].contains("no sub-agents")
            && contents(&middle, "tool")[0].starts_with("From below")
    );
    let [one, two] = [&top, &middle].map(|values| values["tasks"][0]["task_id"].as_str().unwrap());
    let words = |name: String| -> String {
        let chunks = events.iter().filter(|event| event.name == name && event.data[0]["type"] == "AIMessageChunk");
        chunks.map(|event| event.data[0]["content"].as_str().unwrap()).collect()
    };
    let names = ["messages".into(), format!("messages|tools:{one}"), format!("messages|tools:{one}|tools:{two}")];
    assert_eq!(names.map(words), ["Done.", "From the middle", "From below"]);

    let stack = setup().config("runtime: {subagents: {timeout_seconds: 1}}").start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    let stuck = task(&stack, "coder", [Step::new().wait(&Gate::new())]);
    let events = api.stream(&thread, lead(&stack, [Step::tool("task", stuck)], json!({}))).await.all().await;
    assert_eq!(custom(&events, "task_timed_out")[0]["error"], "It timed out after 1 second.");
    assert!(events.iter().all(|event| !event.name.contains('|')));
    let values = api.values(&thread).await;
    assert_eq!(child_run(&api, &values["tasks"][0]).await["status"], "interrupted");
    assert_eq!(contents(&values, "ai"), ["", "Done."]);
}

#[tokio::test]
async fn an_agent_that_a_user_defines_can_be_chatted_with_and_delegated_to() {
    for setup in both_shapes() {
        let stack = setup.start().await;
        let (api, thread) = (stack.api(), stack.api().thread().await);
        let poet = json!({"name": "Poet", "description": "Writes verse.", "soul": "Rhyme.", "tool_groups": ["file:read"], "skills": []});
        assert_eq!(api.call(Method::POST, "/api/agents", poet.clone()).await.0, 201);
        for (body, status) in [(poet, 409), (json!({"name": "coder"}), 409), (json!({"name": "a b"}), 422)] {
            assert_eq!(api.call(Method::POST, "/api/agents", body).await.0, status);
        }
        let (status, refusal) =
            api.call(Method::POST, "/api/agents", json!({"name": "a", "tool_groups": ["all"]})).await;
        assert!(status == 422 && refusal["detail"].as_str().unwrap().contains("file:read"), "{refusal}");
        api.call(Method::PUT, "/api/agents/poet", json!({"soul": "Always rhyme."})).await;
        let kept = json!({"name": "poet", "description": "Writes verse.", "model": null, "tool_groups": ["file:read"],
            "skills": [], "soul": "Always rhyme.", "builtin": false});
        assert_eq!(api.get("/api/agents").await["agents"], json!([kept]));

        let chat = with(ask(&stack.model.script([Step::bash("true")])), json!({"context": {"agent_name": "poet"}}));
        let values = api.wait(&thread, chat.clone()).await;
        assert!(contents(&values, "tool")[0].contains("do not have the tool bash"));
        let request = stack.model.requests().pop().unwrap();
        let system = request["messages"][0]["content"].to_string();
        assert!(system.contains("Always rhyme.") && !system.contains("You are a sub-agent"));
        assert_eq!(
            tools(&request),
            [
                "ls",
                "glob",
                "grep",
                "read_file",
                "present_files",
                "ask_clarification",
                "search_history",
                "memory_search",
                "memory_add",
                "memory_update",
                "memory_delete"
            ]
        );

        let calls =
            Step::tool("task", task(&stack, "poet", [Step::say("A rhyme")])).call("task", task(&stack, "bard", []));
        let values = api.wait(&thread, lead(&stack, [calls], json!({}))).await;
        let results = contents(&values, "tool");
        assert!(
            results[1].contains("no agent \"bard\"")
                && results[1].contains("poet")
                && results[2].starts_with("A rhyme")
        );
        let system = stack.model.requests().pop().unwrap()["messages"][0]["content"].to_string();
        assert!(system.contains("- poet: Writes verse.") && !system.contains("Always rhyme."));

        assert_eq!(api.call(Method::DELETE, "/api/agents/poet", Value::Null).await.0, 204);
        assert_eq!(api.call(Method::DELETE, "/api/agents/coder", Value::Null).await.0, 409);
        assert!(api.wait(&thread, chat).await["__error__"]["message"].as_str().unwrap().contains("no agent \"poet\""));
    }
}
