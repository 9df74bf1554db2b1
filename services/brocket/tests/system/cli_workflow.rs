//! `brocket workflow`, with and without a server.

use std::fs;

use brocket_testkit::{Stack, Step};
use serde_json::{Value, json};

use crate::cli_run::{Finished, brocket, finish, spawn};
use crate::setup;
use crate::workflows::{CSV, add_puppet};

fn write(stack: &Stack, name: &str, content: impl AsRef<[u8]>) {
    let path = stack.folder().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

async fn workflow(stack: &Stack, args: &[&str]) -> Finished {
    brocket(stack, &[&["workflow"], args].concat()).await
}

fn outputs(run: &Finished) -> Value {
    assert_eq!(run.code, 0, "{run:?}");
    serde_json::from_str(&run.stdout).unwrap()
}

#[tokio::test]
async fn validate_needs_no_server_and_asks_one_that_runs_about_the_agents() {
    let stack = setup().prepare().await;
    let text = "\u{feff}steps:\r\n- {id: é, agent: codr}\r\n- {id: b, agent: coder, depends_on: [é]}\r\n";
    write(&stack, "notepad.yaml", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    write(&stack, "bad.json", r#"{"steps": [{"id": "a", "agent": "coder", "inptu": 1}]}"#);
    let alone = workflow(&stack, &["validate", "notepad.yaml"]).await;
    assert_eq!((alone.code, &*alone.stdout), (0, "notepad.yaml is valid.\n  é (codr)\n  b (coder), after é\n"));
    assert!(alone.stderr.contains("agents were not checked"));
    let bad = workflow(&stack, &["validate", "bad.json"]).await;
    bad.assert_refused("bad.json is not valid:\n  step `a`, `inptu`: there is no such key. Did you mean `input`?");

    stack.start().await;
    workflow(&stack, &["validate", "notepad.yaml"]).await.assert_refused("no agent `codr`");
    assert_eq!(outputs(&workflow(&stack, &["schema"]).await), stack.api().get("/api/workflow-schema").await);
}

#[tokio::test]
async fn a_template_runs_with_no_server_and_no_model_and_its_files_are_saved() {
    let stack = setup().env("BROCKET_MODEL", "").env("OPENAI_API_KEY", "").env("OPENAI_BASE_URL", "").prepare().await;
    write(&stack, "sales.csv", CSV);
    let run = workflow(&stack, &["run", "csv-report", "--file", "sales.csv", "--input", "title=2024"]).await;
    assert_eq!(outputs(&run)["profile"]["rows"], 2);
    let steps = ["profile: started", "profile: done", "report: started", "report: done", "Saved outputs/report.html"];
    let places = steps.map(|line| run.stderr.find(line));
    assert!(places[0].is_some() && places.is_sorted(), "{run:?}");
    assert!(fs::read_to_string(stack.folder().join("outputs/report.html")).unwrap().contains("2024"));
}

#[tokio::test]
async fn run_checks_inputs_first_tells_files_of_one_name_apart_asks_and_fails_with_the_cause() {
    let stack = setup().prepare().await;
    add_puppet(&stack);
    stack.start().await;
    write(&stack, "old/data.csv", "a\n1\n");
    write(&stack, "new/data.csv", CSV);
    let inputs = json!({"old": {"type": "file"}, "new": {"type": "file"}, "then": {"type": "object"}});
    let steps = json!([
        {"id": "rows", "agent": "csv-profile", "for_each": ["${{ inputs.old }}", "${{ inputs.new }}"], "input": {"file": "${{ item }}"}},
        {"id": "last", "agent": "puppet", "input": "${{ inputs.then }}", "approval": "Shall I?"},
    ]);
    write(&stack, "flow.json", json!({"inputs": inputs, "steps": steps}).to_string());
    assert_eq!(workflow(&stack, &["save", "flow", "flow.json"]).await.code, 0);
    assert!(workflow(&stack, &["list"]).await.stdout.starts_with("flow "));
    let args =
        |source, then| ["workflow", "run", source, "-i", "new=new/data.csv", "-i", "old=old/data.csv", "-i", then];

    brocket(&stack, &args("flow", "then=7")).await.assert_refused("input `then`: it must be an object, not 7");
    assert_eq!(stack.api().post("/api/langgraph/threads/count", json!({})).await, 0);

    let paused = brocket(&stack, &args("flow", r#"then={"n": 1}"#)).await;
    assert!(paused.code == 3 && paused.stderr.contains("Shall I?"), "{paused:?}");
    let outputs = outputs(&finish(spawn(&stack, &["run", "--thread", paused.thread()]), "y\n").await);
    assert_eq!((crate::client::each(&outputs["rows"], "rows"), &outputs["last"]), (json!([1, 2]), &json!({"n": 1})));

    let failed =
        brocket(&stack, &[&args("flow.json", r#"{"then": {"fail": "no ink"}}"#)[..], &["--yes"]].concat()).await;
    assert!(failed.code == 1 && failed.stderr.lines().last().unwrap().contains("no ink"), "{failed:?}");
}

#[tokio::test]
async fn a_saved_workflow_is_shown_and_runs_in_a_given_thread_on_inputs_from_a_file() {
    let stack = setup().start().await;
    let text =
        "# Mine\ninputs: {text: {}}\nsteps:\n- {id: count, agent: text-stats, input: {text: '${{ inputs.text }}'}}\n";
    write(&stack, "count.yaml", text);
    write(&stack, "inputs.json", "\u{feff}{\"text\": \"one two three\"}\r\n");
    workflow(&stack, &["save", "count", "count.yaml"]).await;
    assert_eq!(workflow(&stack, &["show", "count"]).await.stdout, text);
    let thread = stack.api().thread().await;
    let run = workflow(&stack, &["run", "count", "--thread", &thread, "--input", "@inputs.json"]).await;
    assert_eq!(outputs(&run)["count"]["words"], 3);
    assert_eq!(stack.api().values(&thread).await["outputs"], outputs(&run));
    workflow(&stack, &["run", "count", "--input", "@none.json"]).await.assert_refused("none.json");
}

#[tokio::test]
async fn generate_sends_faults_back_until_the_workflow_is_valid_or_three_attempts_are_spent() {
    let stack = setup().start().await;
    let text = |agent| format!("steps:\n  - {{id: count, agent: {agent}, input: {{text: a b}}}}\n");
    let reply = |agent| Step::say(format!("Here it is.\n```yaml\n{}```", text(agent)));
    let wish = stack.model.script([reply("text-stat"), reply("text-stats").after_faults(1, Step::say("ste").cut())]);
    let mended = workflow(&stack, &["generate", &wish, "--out", "count.yaml"]).await;
    assert_eq!(fs::read_to_string(stack.folder().join("count.yaml")).unwrap(), text("text-stats"), "{mended:?}");
    let messages = stack.model.requests().pop().unwrap()["messages"].take();
    for (at, told) in
        [(0, "`csv-profile` (program)"), (0, "`analyst` (model)"), (0, "max_rounds"), (3, "Did you mean `text-stats`?")]
    {
        assert!(messages[at]["content"].to_string().contains(told), "{told} in {messages}");
    }
    assert_eq!(outputs(&workflow(&stack, &["run", "count.yaml"]).await)["count"]["words"], 2);
    workflow(&stack, &["generate", &wish, "--out", "count.yaml"]).await.assert_refused("is there already");

    let wish = stack.model.script([Step::new(), reply("x"), reply("y"), reply("text-stats")]);
    let hopeless = workflow(&stack, &["generate", &wish]).await;
    hopeless.assert_refused("After 3 attempts");
    assert_eq!((hopeless.stdout, stack.model.violations()), (text("y"), vec![]));
    let wish = stack.model.script([Step::refuse(402, json!({"error": {"message": "Insufficient balance"}}))]);
    workflow(&stack, &["generate", &wish]).await.assert_refused("Insufficient balance");
}
