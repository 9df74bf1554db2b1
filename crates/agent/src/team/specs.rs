//! The tools that delegate, as the model is told of them.

use std::sync::{Arc, LazyLock};

use brocket_llm::ToolSpec;
use brocket_protocol::program::ProgramOffer;
use serde_json::{Value, json};

pub(crate) const TASK: &str = "task";
pub(crate) const RUN_TASKS: &str = "run_tasks";
pub(crate) const RUN_WORKFLOW: &str = "run_workflow";
pub(crate) const PROGRAM_PREFIX: &str = "agent_";

/// One name for all the programs, because it is a label of metrics.
pub(crate) fn kind_of(tool: &str) -> Option<&'static str> {
    let own = [TASK, RUN_TASKS, RUN_WORKFLOW].into_iter().find(|name| *name == tool);
    own.or_else(|| tool.starts_with(PROGRAM_PREFIX).then_some("program_agent"))
}

fn spec(name: &str, description: &str, properties: Value, required: &[&str]) -> Arc<ToolSpec> {
    let parameters = json!({"type": "object", "properties": properties, "required": required});
    Arc::new(ToolSpec { name: name.into(), description: description.into(), parameters })
}

fn text(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

pub(crate) static FOR_SUBAGENTS: LazyLock<[Arc<ToolSpec>; 2]> = LazyLock::new(|| {
    let (description, prompt) = (text("A few words, for the user."), text("All that it needs to know."));
    let follows = text("The id of a finished task. Its agent goes on with what it knows, and gets `prompt` next.");
    let kind = json!({"type": "string"});
    let task = json!({"description": description, "prompt": prompt, "subagent_type": kind, "task_id": follows});
    let node = json!({
        "id": {"type": "string"},
        "description": description,
        "subagent_type": kind,
        "prompt": text("All that it needs to know. For a program, its arguments as JSON."),
        "depends_on": {"type": "array", "items": {"type": "string"}, "description": "It waits for these, and sees their results."},
        "output_schema": {"type": "object", "description": "A JSON Schema that its answer must fit."},
    });
    let node = json!({"type": "object", "properties": node, "required": ["id", "subagent_type", "prompt"]});
    [
        spec(
            TASK,
            "Hands a task to a sub-agent and returns its answer. Several calls in one reply run in parallel.",
            task,
            &["description", "prompt", "subagent_type"],
        ),
        spec(
            RUN_TASKS,
            "Runs tasks that depend on one another, each as soon as it can, and returns every outcome.",
            json!({"tasks": {"type": "array", "items": node}}),
            &["tasks"],
        ),
    ]
});

pub(crate) static FOR_WORKFLOWS: LazyLock<Arc<ToolSpec>> = LazyLock::new(|| {
    let properties = json!({"workflow": text("Its name."), "inputs": {"type": "object"}});
    spec(
        RUN_WORKFLOW,
        "Runs a saved workflow on the user's uploads, and returns its outputs.",
        properties,
        &["workflow"],
    )
});

pub(crate) fn for_program(program: &ProgramOffer) -> ToolSpec {
    let mut parameters = program.input_schema.as_deref().cloned().filter(Value::is_object).unwrap_or_else(|| json!({}));
    parameters["type"] = "object".into();
    if !parameters["properties"].is_object() {
        parameters["properties"] = json!({});
    }
    ToolSpec { name: format!("{PROGRAM_PREFIX}{}", program.name), description: program.description.clone(), parameters }
}
