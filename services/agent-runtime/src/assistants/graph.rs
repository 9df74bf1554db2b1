//! A graph's shape and schemas, for clients that draw it or build a form for it.

use serde_json::{Value, json};

use super::is_workflow;

pub(crate) fn drawing(graph: &str) -> Value {
    let (nodes, edges): (&[&str], &[(&str, &str, bool)]) = match is_workflow(graph) {
        true => (&["__start__", "tools", "__end__"], &[("__start__", "tools", false), ("tools", "__end__", false)]),
        false => (
            &["__start__", "model", "tools", "__end__"],
            &[
                ("__start__", "model", false),
                ("model", "tools", true),
                ("model", "__end__", true),
                ("tools", "model", true),
                ("tools", "__end__", true),
            ],
        ),
    };
    let nodes = nodes.iter().map(|id| json!({"id": id, "type": "runnable", "data": {"name": id}}));
    let edges = edges.iter().map(|(from, to, maybe)| json!({"source": from, "target": to, "conditional": maybe}));
    json!({"nodes": nodes.collect::<Value>(), "edges": edges.collect::<Value>()})
}

pub(crate) fn schemas(graph: &str) -> Value {
    let input = match is_workflow(graph) {
        true => object(&[("workflow", &["string", "object"]), ("inputs", &["object"])]),
        false => object(&[("messages", &["array", "object", "string"])]),
    };
    let state = object(&[
        ("messages", &["array"]),
        ("title", &["string", "null"]),
        ("todos", &["array"]),
        ("artifacts", &["array"]),
        ("uploaded_files", &["array"]),
        ("outputs", &["object"]),
    ]);
    let context = object(&[
        ("model_name", &["string"]),
        ("agent_name", &["string"]),
        ("thinking_enabled", &["boolean"]),
        ("reasoning_effort", &["string"]),
        ("is_plan_mode", &["boolean"]),
        ("subagent_enabled", &["boolean"]),
        ("max_concurrent_subagents", &["integer"]),
        ("budget", &["object"]),
        ("tool_policy", &["object"]),
        ("egress", &["object"]),
    ]);
    json!({
        "graph_id": graph,
        "input_schema": input,
        "output_schema": state,
        "state_schema": state,
        "config_schema": context,
        "context_schema": context,
    })
}

fn object(fields: &[(&str, &[&str])]) -> Value {
    let properties = fields.iter().map(|(name, types)| match types {
        [one] => (*name, json!({"type": one})),
        several => (*name, json!({"type": several})),
    });
    json!({"type": "object", "properties": properties.collect::<Value>()})
}
