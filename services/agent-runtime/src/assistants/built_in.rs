//! The assistants that everyone has: the lead agent, under its name and under the one that LangGraph's templates use,
//! and the one that runs a workflow. Their names are also the graphs that a saved assistant can have.

use brocket_protocol::Object;
use brocket_protocol::assistant::Assistant;
use brocket_protocol::time::Timestamp;

/// Each id with its graph's name.
const BUILT_IN: [(&str, &str); 3] = [
    ("b0c4e701-1ead-5a6e-8a6e-000000000001", "lead_agent"),
    ("b0c4e701-1ead-5a6e-8a6e-000000000002", "agent"),
    WORKFLOW,
];
const WORKFLOW: (&str, &str) = ("b0c4e701-1ead-5a6e-8a6e-000000000003", "workflow");

pub(crate) fn is_workflow(name: &str) -> bool {
    name == WORKFLOW.1 || name.eq_ignore_ascii_case(WORKFLOW.0)
}

fn describe((id, graph): (&str, &str)) -> Assistant {
    // It has no time of its own.
    let always = Timestamp::from_micros(0);
    let description = match is_workflow(graph) {
        true => "Runs the steps of a workflow, with no lead.",
        false => "Works on a task and its files in a sandbox, and hands back files.",
    };
    Assistant {
        assistant_id: id.into(),
        graph_id: graph.into(),
        name: graph.into(),
        description: Some(description.into()),
        config: Object::new(),
        context: Object::new(),
        metadata: Object::from_iter([("created_by".into(), "system".into())]),
        version: 1,
        created_at: always,
        updated_at: always,
    }
}

/// By its id or its graph's name.
pub(crate) fn built_in(name: &str) -> Option<Assistant> {
    BUILT_IN.into_iter().find(|(id, graph)| name == *graph || name.eq_ignore_ascii_case(id)).map(describe)
}

pub(crate) fn all_built_in() -> impl Iterator<Item = Assistant> {
    BUILT_IN.into_iter().map(describe)
}
