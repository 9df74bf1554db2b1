//! A workflow that a person runs is a turn with one `run_workflow` call and no model. So it pauses,
//! rewinds and streams like any turn, and a lead can take the thread up afterwards.

use brocket_protocol::message::{Message, ToolMessage, ToolStatus};
use serde_json::{Value, json};
use uuid::Uuid;

use super::specs::RUN_WORKFLOW;
use crate::State;

/// The `name` of the reply that holds the call.
const WORKFLOW_TURN: &str = "workflow";

/// Turns `{"workflow": …, "inputs": …}` into the messages of that turn.
pub fn workflow_input(input: &Value) -> Result<Value, String> {
    let name = match &input["workflow"] {
        Value::String(name) => Some(name.as_str()),
        Value::Object(definition) => definition.get("name").and_then(Value::as_str),
        _ => return Err("A workflow's `input` needs `workflow`: its definition, or the name of a saved one.".into()),
    };
    let said = name.map_or_else(|| "Run this workflow.".to_owned(), |name| format!("Run the workflow {name:.100}."));
    let mut args = json!({"workflow": input["workflow"]});
    match &input["inputs"] {
        Value::Null => {}
        inputs @ Value::Object(_) => args["inputs"] = inputs.clone(),
        _ => return Err("`inputs` must be an object, with a value for each input that the workflow declares.".into()),
    }
    if let Some(key) = input
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, _)| key)
        .find(|key| !["workflow", "inputs"].contains(&key.as_str()))
    {
        return Err(format!("A workflow's `input` has no `{key:.100}`. The workflow's own values go in `inputs`."));
    }
    let call = json!({"id": format!("call_{}", Uuid::new_v4().simple()), "name": RUN_WORKFLOW, "args": args});
    let reply = json!({"type": "ai", "name": WORKFLOW_TURN, "content": "", "tool_calls": [call]});
    Ok(json!({"messages": [{"type": "human", "content": said}, reply]}))
}

impl State {
    /// Whether the latest turn is a workflow's.
    pub fn is_workflow_turn(&self) -> bool {
        let opener = self.messages().rev().find(|message| !matches!(***message, Message::Tool(_)));
        opener.is_some_and(
            |message| matches!(&**message, Message::Ai(it) if it.body.name.as_deref() == Some(WORKFLOW_TURN)),
        )
    }
}

/// Why the workflow that has just ended failed.
pub(crate) fn workflow_failure(state: &State) -> Option<String> {
    let Message::Tool(ToolMessage { status: ToolStatus::Error, body, artifact, .. }) =
        &**state.messages().next_back()?
    else {
        return None;
    };
    let error = artifact.as_ref().and_then(|artifact| artifact["error"].as_str());
    (state.is_workflow_turn() && !state.round.dismissed)
        .then(|| error.map_or_else(|| body.content.text().into_owned(), str::to_owned))
}
