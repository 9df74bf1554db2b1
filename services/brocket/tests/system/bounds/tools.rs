//! What a model passes to the agent's own tools.

use brocket_testkit::Step;
use serde_json::json;

use crate::errand::contents;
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
