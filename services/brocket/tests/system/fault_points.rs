//! The runtime aborts at each passing of each fault point in turn, and the run comes out the same.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use brocket_agent_runtime::FAULT_POINTS;
use brocket_testkit::{Event, Events, Method, Screen, Setup, Stack, Step, ask};
use serde_json::{Value, json};

use crate::errand::{Audit, Errand, contents};
use crate::graphs::{graph, node};
use crate::setup;
use crate::subagents::custom;

const SIGABRT: i32 = 6;

struct Trial<'a> {
    stack: &'a Stack,
    fault: String,
    crashed: bool,
}

impl Trial<'_> {
    /// Sends a run to a runtime that is set to abort, and returns what a listener hears across the restart.
    async fn send(&mut self, thread: &str, body: &Value) -> Vec<Event> {
        let (api, runtime) = (self.stack.api(), self.stack.runtime(0));
        let runs = format!("/api/langgraph/threads/{thread}/runs");
        runtime.kill();
        runtime.start_with_fault(&self.fault).await;
        let heard = match api.request(Method::POST, &format!("{runs}/stream")).json(body).send().await {
            Ok(response) => Events::of(response).await.all().await,
            Err(_) => Vec::new(),
        };
        let status = runtime.terminate().await;
        self.crashed = status.signal() == Some(SIGABRT);
        assert!(self.crashed || status.success(), "{status}");

        runtime.start().await;
        let newest = api.get(&runs).await[0]["run_id"].take();
        api.follow(&format!("/threads/{thread}/runs/{}", newest.as_str().unwrap()), heard).await
    }
}

/// Repeats `scenario` with each point's first passing, its second and so on, until there is no crash.
async fn at_every_passing(setup: Setup, scenario: impl AsyncFn(&Stack, &mut Trial)) {
    let stack = setup.config("runtime: {lease_seconds: 1}").start().await;
    for point in FAULT_POINTS {
        for passing in 1.. {
            let mut trial = Trial { stack: &stack, fault: format!("{point}:{passing}"), crashed: false };
            println!("{}", trial.fault);
            scenario(&stack, &mut trial).await;
            if !trial.crashed {
                assert!(passing > 1, "The run never passes the fault point {point}.");
                break;
            }
        }
    }
}

async fn errand(stack: &Stack, trial: &mut Trial<'_>) {
    let errand = Errand::new(stack, trial.fault.replace(':', "-"), Duration::ZERO);
    let heard = trial.send(&errand.thread, &errand.body).await;
    assert_eq!(errand.audit(&stack.api(), &heard).await, Audit::default());
}

#[tokio::test]
async fn a_run_on_sqlite_survives_a_crash_at_any_point() {
    at_every_passing(setup(), errand).await;
}

#[tokio::test]
async fn a_run_on_postgres_survives_a_crash_at_any_point() {
    at_every_passing(setup().services(1), errand).await;
}

#[tokio::test]
async fn an_edited_turn_starts_from_its_own_files_once_despite_a_crash_at_any_point() {
    at_every_passing(setup(), async |stack, trial| {
        let api = stack.api();
        let thread = api.thread().await;
        let note = |word: &str| ask(&stack.model.script([Step::bash(format!("echo {word} >> ../outputs/notes"))]));
        api.wait(&thread, note("first")).await;
        let checkpoint = api.get(&format!("/api/langgraph/threads/{thread}/state")).await["checkpoint_id"].take();
        api.wait(&thread, note("second")).await;
        let mut edit = note("edited");
        edit["checkpoint_id"] = checkpoint;

        assert_eq!(Screen::of(&trial.send(&thread, &edit).await).text(), "Done.");

        assert_eq!(api.text(&thread, "outputs/notes").await, "first\nedited\n");
        assert_eq!(contents(&api.values(&thread).await, "ai"), ["", "Done.", "", "Done."]);
    })
    .await;
}

#[tokio::test]
async fn an_approved_command_runs_once_and_a_rejected_one_never_despite_a_crash_at_any_point() {
    at_every_passing(setup(), async |stack, trial| {
        let api = stack.api();
        let thread = api.thread().await;
        let note = |word: &str| json!({"command": format!("echo {word} >> ../outputs/notes")});
        let mut body = ask(&stack.model.script([Step::tool("bash", note("yes")).call("bash", note("no"))]));
        body["context"] = json!({"tool_policy": {"default": "ask"}});
        assert!(api.wait(&thread, body.clone()).await["__interrupt__"].is_array());
        body["input"].take();
        body["command"] = json!({"resume": {"decisions": [{"type": "approve"}, {"type": "reject"}]}});

        let screen = Screen::of(&trial.send(&thread, &body).await);

        assert_eq!((screen.text(), screen.results.len()), ("Done.".into(), 2));
        assert_eq!(api.text(&thread, "outputs/notes").await, "yes\n");
    })
    .await;
}

#[tokio::test]
async fn each_task_of_a_graph_runs_once_despite_a_crash_at_any_point() {
    at_every_passing(setup(), async |stack, trial| {
        let api = stack.api();
        let thread = api.thread().await;
        let first = node(stack, "a", &[], [Step::bash("echo a >> ../outputs/notes"), Step::say("A")]);
        let body = graph(stack, &[first, node(stack, "b", &["a"], [Step::say("B")])]);

        let heard = trial.send(&thread, &body).await;

        assert_eq!(api.text(&thread, "outputs/notes").await, "a\n");
        let results: Vec<_> = custom(&heard, "task_completed").into_iter().map(|event| &event["result"]).collect();
        assert_eq!((results, Screen::of(&heard).text()), (vec![&json!("A"), &json!("B")], "Done.".into()));
    })
    .await;
}
