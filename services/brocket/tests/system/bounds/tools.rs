//! What a model passes to the agent's own tools.

use brocket_protocol::activity::{TimelineKind, TimelineStep};
use brocket_testkit::{Step, ask};
use serde_json::json;

use crate::errand::contents;
use crate::setup;
use crate::window::{ask_with, stack_with};

#[tokio::test]
async fn a_call_past_a_tools_limit_tells_the_model_that_limit() {
    let stack = stack_with(json!({"supports_vision": true})).await;
    let api = stack.api();
    let cases = [
        ("bash", json!({"command": "truncate -s 33554433 large.png; echo made"}), "made"),
        ("view_image", json!({"image_path": "large.png"}), "more than 32 MiB"),
        ("present_files", json!({"filepaths": vec!["large.png"; 101]}), "between 1 and 100 files"),
        ("write_todos", json!({"todos": vec![json!({"content": "a"}); 101]}), "at most 100 items"),
        ("ask_clarification", json!({"question": "Which?", "options": vec!["a"; 11]}), "at most 10 options"),
    ];
    let prompt = stack.model.script(cases.iter().map(|(tool, arguments, _)| Step::tool(tool, arguments.clone())));
    let values = api.wait(&api.thread().await, ask_with(&prompt, json!({"is_plan_mode": true}))).await;
    let results = contents(&values, "tool");
    assert_eq!(results.len(), cases.len(), "{values}");
    for ((tool, _, cause), result) in cases.iter().zip(results) {
        assert!(result.contains(cause), "{tool}: {result}");
    }
}

#[tokio::test]
async fn a_ninth_call_that_only_reads_waits_for_the_eight_before_it() {
    let stack = setup().start().await;
    let api = stack.api();
    let glob = |number: u32| json!({"pattern": format!("{number}*"), "path": "/mnt/user-data/workspace"});
    let calls = (0..9).fold(Step::new(), |step, number| step.call("glob", glob(number)));
    let run = api.begin(&api.thread().await, ask(&stack.model.script([calls]))).await;
    api.follow(&run, Vec::new()).await;

    let steps = api.get(&format!("/api/langgraph{run}/timeline")).await["steps"].take();
    let mut steps: Vec<TimelineStep> = serde_json::from_value(steps).unwrap();
    steps.retain(|step| step.kind == TimelineKind::Tool);
    let first_end = steps[0].ended_at.unwrap();
    assert_eq!((steps.iter().filter(|step| step.started_at < first_end).count(), steps.len()), (8, 9));
}
