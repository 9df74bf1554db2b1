//! Workflows through the API: each part of the format, with real programs.

use std::fs;

use brocket_testkit::{Api, Method, Stack, Step, ask};
use serde_json::{Value, json};

use crate::client::{at, each, with};
use crate::errand::contents;
use crate::{both_shapes, setup};

pub const CSV: &str = "town,sales\nLyon,3\nGraz,5\n";

const PUPPET: &str = r#"
import json, sys, time
params = json.loads(sys.stdin.readline())["params"]
time.sleep(params.get("sleep", 0))
print(json.dumps({"error": {"code": 1, "message": params["fail"]}} if "fail" in params else {"result": params}))
"#;

/// Adds the program `puppet`, which sleeps or fails if it is told to, and else gives back its parameters.
pub fn add_puppet(stack: &Stack) {
    let folder = stack.data_dir().join("agents/puppet");
    fs::create_dir_all(&folder).unwrap();
    let manifest = "{name: puppet, version: '1', description: Does as it is told, runtime: python, entry: main.py}";
    fs::write(folder.join("agent.yaml"), manifest).unwrap();
    fs::write(folder.join("main.py"), PUPPET).unwrap();
}

async fn with_puppet() -> Stack {
    let stack = setup().prepare().await;
    add_puppet(&stack);
    stack.start().await;
    stack
}

fn run_of(workflow: Value, inputs: Value) -> Value {
    json!({"assistant_id": "workflow", "input": {"workflow": workflow, "inputs": inputs}})
}

async fn last_run(api: &Api, thread: &str) -> Value {
    api.get(&at(thread, "/runs")).await[0].take()
}

fn status_of<'a>(values: &'a Value, task: &str) -> &'a Value {
    let found = values["tasks"].as_array().unwrap().iter().find(|node| node["task_id"] == task);
    &found.unwrap_or_else(|| panic!("no task {task} in {values}"))["status"]
}

#[tokio::test]
async fn with_no_model_an_upload_goes_through_python_and_node_and_comes_out_as_an_artifact() {
    for shape in both_shapes() {
        let stack = shape.env("BROCKET_MODEL", "").env("OPENAI_API_KEY", "").env("OPENAI_BASE_URL", "").start().await;
        let (api, thread) = (stack.api(), stack.api().thread().await);
        assert_eq!(api.get("/api/models").await["models"], json!([]));
        api.upload(&thread, "ventes 1.csv", CSV).await;
        let values = api.wait(&thread, run_of(json!("csv-report"), json!({"title": "Q<1>"}))).await;
        assert_eq!(values["outputs"]["profile"]["rows"], 2, "{values}");
        assert!(values["artifacts"].as_array().unwrap().contains(&json!("/mnt/user-data/outputs/report.html")));
        let page = api.text(&thread, "outputs/report.html").await;
        assert!(page.contains("sales") && page.contains("Q&") && !page.contains("Q<1>"), "{page}");
    }
}

#[tokio::test]
async fn every_template_is_valid_and_those_that_fan_out_keep_their_items_apart() {
    let stack = setup().start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    let names = each(&api.get("/api/workflows").await["templates"], "name");
    assert_eq!(names, json!(["csv-report", "csv-batch", "text-lengths"]));
    for name in names.as_array().unwrap() {
        let text = api.get(&format!("/api/workflows/{}", name.as_str().unwrap())).await["text"].take();
        assert_eq!(api.post("/api/workflow-validate", json!({"text": text})).await["faults"], json!([]));
    }

    api.upload(&thread, "a.csv", CSV).await;
    api.upload(&thread, "b.csv", "colour\nred\n").await;
    let outputs = api.wait(&thread, run_of(json!("csv-batch"), json!({}))).await["outputs"].take();
    assert_eq!(each(&outputs["report"], "rows"), json!([2, 1]));
    assert_eq!(each(&outputs["sums"]["files"], "name"), json!(["a.csv", "b.csv"]));
    for (report, column) in outputs["report"].as_array().unwrap().iter().zip(["town", "colour"]) {
        let path = report["file"].as_str().unwrap().strip_prefix("/mnt/user-data/").unwrap();
        assert!(api.text(&thread, path).await.contains(column));
    }

    let texts = json!({"texts": ["one", "one two", "${{ uploads }}"]});
    let values = api.post("/api/langgraph/runs/wait", run_of(json!("text-lengths"), texts)).await;
    assert_eq!(each(&values["outputs"]["measure"], "characters"), json!([3, 7, 14]));
}

#[tokio::test]
async fn conditions_loops_retries_fallbacks_and_timeouts_work_with_programs_and_models() {
    let stack = with_puppet().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    let flaky = Step::say("Second time lucky.").after_faults(1, Step::refuse(400, json!({"error": {"message": "no"}})));
    let (flaky, judge) = (stack.model.script([flaky]), stack.model.script([Step::say(r#"{"score": 7}"#)]));
    let steps = json!([
        {"id": "grow", "agent": "puppet", "input": {"text": "${{ previous.text ?? inputs.seed }} more"},
         "loop": {"max_rounds": 5, "until": "check.words == 3", "check": {"agent": "text-stats", "input": "${{ output }}"}}},
        {"id": "judge", "agent": "analyst", "input": format!("{judge} Judge <${{{{ steps.grow.output.text }}}}>"),
         "output_schema": {"type": "object", "required": ["score"]}},
        {"id": "high", "agent": "puppet", "if": "steps.judge.output.score > 5", "input": {"n": "${{ steps.judge.output.score }}"}},
        {"id": "low", "agent": "puppet", "if": "steps.judge.output.score <= 5"},
        {"id": "join", "agent": "puppet", "input": "${{ steps.low.output ?? steps.high.output }}"},
        {"id": "flaky", "agent": "coder", "input": flaky, "retry": {"max_attempts": 2, "delay_seconds": 0.01}},
        {"id": "slow", "agent": "puppet", "input": {"sleep": 600}, "timeout_seconds": 0.3,
         "fallback": {"input": {"why": "${{ error }}"}}},
    ]);
    let workflow = json!({"inputs": {"seed": {"default": "one"}}, "steps": steps});
    let values = api.wait(&thread, run_of(workflow, json!({}))).await;
    let outputs = &values["outputs"];
    assert_eq!(outputs["grow"], json!({"text": "one more more"}), "{values}");
    assert!(stack.model.requests().iter().any(|request| request.to_string().contains("Judge <one more more>")));
    assert_eq!((&outputs["join"], outputs.get("low")), (&json!({"n": 7}), None));
    assert_eq!(outputs["flaky"], "Second time lucky.");
    assert!(outputs["slow"]["why"].as_str().unwrap().contains("timed out"), "{outputs}");
    for (task, status) in [("low", "skipped"), ("flaky", "failed"), ("flaky/try-2", "completed"), ("slow", "timed_out")]
    {
        assert_eq!(status_of(&values, task), status, "{task}");
    }
}

#[tokio::test]
async fn a_failed_step_fails_the_run_with_its_cause_and_skips_only_its_dependents() {
    let stack = with_puppet().await;
    let api = stack.api();
    for (bad, cause) in [
        (json!({"input": {"fail": "the ledger is locked"}}), "the ledger is locked"),
        (json!({"input": {"n": "x"}, "output_schema": {"properties": {"n": {"type": "number"}}}}), "`n`"),
        (json!({"input": "${{ steps.fine.output.word }}"}), "Did you mean `words`?"),
    ] {
        let steps = json!([
            {"id": "fine", "agent": "text-stats", "input": {"text": "a b"}},
            with(json!({"id": "bad", "agent": "puppet"}), bad),
            {"id": "after", "agent": "puppet", "depends_on": ["bad"]},
        ]);
        let thread = api.thread().await;
        api.wait(&thread, run_of(json!({"steps": steps}), json!({}))).await;
        let (run, values) = (last_run(&api, &thread).await, api.values(&thread).await);
        let said = run["error"]["message"].as_str().unwrap_or_default();
        assert!(run["status"] == "error" && said.contains("bad") && said.contains(cause), "{run}");
        assert_eq!((&values["outputs"]["fine"]["words"], status_of(&values, "after")), (&json!(2), &json!("skipped")));
    }
}

#[tokio::test]
async fn a_workflow_or_input_that_is_wrong_is_refused_before_any_step_runs() {
    let stack = setup().start().await;
    let api = stack.api();
    let fine = json!({"id": "fine", "agent": "coder", "input": "x"});
    for (workflow, inputs, cause) in [
        (json!({"steps": [fine, {"id": "a", "agent": "codr"}]}), json!({}), "Did you mean `coder`?"),
        (json!({"steps": [fine, {"id": "a", "agent": "coder", "depends_on": ["a"]}]}), json!({}), "`a` -> `a`"),
        (json!("text-lengths"), json!({"texts": 1}), "input `texts`: it must be a list"),
        (json!("csv-report"), json!({}), "input `data`: it is required"),
        (json!("nothing"), json!({}), "nothing"),
    ] {
        let path = at(&api.thread().await, "/runs/wait");
        let (_, answer) = api.call(Method::POST, &path, run_of(workflow, inputs)).await;
        let said = answer["detail"].as_str().or(answer["__error__"]["message"].as_str());
        assert!(said.is_some_and(|said| said.contains(cause)), "{answer}");
    }
    assert_eq!(stack.model.requests(), Vec::<Value>::new());
}

#[tokio::test]
async fn an_approval_outlasts_a_restart_and_an_edit_and_a_rejection_has_no_fallback() {
    let stack = setup().start().await;
    let api = stack.api();
    let save = async |text: &str| {
        let step = json!({"id": "count", "agent": "text-stats", "input": {"text": text}, "approval": "Count it?",
                          "fallback": {"output": "unwanted"}});
        api.call(Method::PUT, "/api/workflows/mine", json!({"definition": {"steps": [step]}})).await.0
    };
    assert_eq!(save("one two").await, 200);
    let (yes, no) = (api.thread().await, api.thread().await);
    for thread in [&yes, &no] {
        api.wait(thread, run_of(json!("mine"), json!({}))).await;
        let state = api.get(&at(thread, "/state")).await;
        let asked = &state["interrupts"][0]["value"]["action_requests"][0];
        assert_eq!(
            (&asked["description"], &asked["args"]["input"]),
            (&json!("Count it?"), &json!({"text": "one two"}))
        );
    }
    assert_eq!(save("not what was shown").await, 200);
    stack.stop().await;
    stack.start().await;
    let decide = |kind| json!({"assistant_id": "workflow", "command": {"resume": {"decisions": [{"type": kind}]}}});
    assert_eq!(api.wait(&yes, decide("approve")).await["outputs"]["count"]["words"], 2);
    api.wait(&no, decide("reject")).await;
    assert_eq!(last_run(&api, &no).await["status"], "error");
    assert_eq!(api.values(&no).await["outputs"].get("count"), None);
}

#[tokio::test]
async fn the_lead_can_run_a_workflow_that_has_just_been_saved_and_none_of_its_own() {
    let stack = setup().start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    api.wait(&thread, ask("Hello")).await;
    let text = "inputs: {text: {}}\nsteps: [{id: count, agent: text-stats, input: {text: '${{ inputs.text }}'}}]";
    api.call(Method::PUT, "/api/workflows/count", json!({"text": text})).await;
    let call = Step::tool("run_workflow", json!({"workflow": "count", "inputs": {"text": "a b c"}}));
    let values = api.wait(&thread, ask(&stack.model.script([call]))).await;
    assert_eq!(values["outputs"]["count"]["words"], 3, "{values}");

    let own = json!({"workflow": {"steps": [{"id": "a", "agent": "coder", "input": "x"}]}});
    let values = api.wait(&thread, ask(&stack.model.script([Step::tool("run_workflow", own)]))).await;
    assert!(contents(&values, "tool")[1].contains("the name of a saved workflow"), "{values}");
    assert_eq!(values["tasks"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn the_limits_of_an_earlier_turns_skill_do_not_hold_up_a_persons_workflow() {
    let stack = setup().start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    crate::skills_api::save(&api, "careful", "allowed-tools: Grep").await;
    assert_eq!(api.wait(&thread, ask("/careful")).await["active_skills"], json!(["careful"]));
    let values = api.wait(&thread, run_of(json!("text-lengths"), json!({"texts": ["a b"]}))).await;
    assert_eq!(values["outputs"]["measure"][0]["words"], 2, "{values}");
}
