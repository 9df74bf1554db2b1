//! What users and admins save: agents, workflows, models, the tool policy and MCP servers.

use brocket_testkit::Method;
use serde_json::{Value, json};

use super::{Route, bytes, characters, fills, numbered, takes};
use crate::client::with;
use crate::setup;

#[tokio::test]
async fn a_users_agents_and_workflows_are_bounded_in_size_and_number() {
    let stack = setup().start().await;
    let api = stack.api();
    let agents = Route::post(&api, "/api/agents");
    agents.takes(64, (422, "1 to 64 letters"), |n| json!({"name": bytes(n)})).await;
    let agent = Route::put(&api, &format!("/api/agents/{}", bytes(64)));
    agent.takes(1024, (422, "more than 1024 characters"), |n| json!({"description": characters(n)})).await;
    agent.takes(64 << 10, (422, "more than 64 KiB"), |n| json!({"soul": bytes(n)})).await;
    agent.takes(256, (422, "`model`"), |n| json!({"model": bytes(n)})).await;
    agent.takes(500, (422, "up to 500 names"), |n| json!({"skills": Value::from_iter(numbered(n))})).await;
    assert_eq!(api.call(Method::DELETE, &agent.2, Value::Null).await.0, 204);
    fills(100, (422, "100 agents"), async |n| agents.send(json!({"name": format!("a{n}")})).await).await;

    let save = async |name: String| {
        let body = json!({"text": "steps: [{id: a, agent: coder}]"});
        api.call(Method::PUT, &format!("/api/workflows/{name}"), body).await
    };
    takes(64, (422, "1 to 64"), async |n| save(bytes(n)).await).await;
    fills(99, (409, "100 workflows"), async |n| save(format!("w{n}")).await).await;
    let generate = Route::post(&api, "/api/workflow-generate");
    generate.refuses((422, "at most 20000 characters"), json!({"description": characters(20_001)})).await;
}

#[tokio::test]
async fn models_the_tool_policy_and_mcp_servers_are_bounded() {
    let stack = setup().start().await;
    let (api, url) = (stack.api(), stack.model.url());
    let model = |more: Value| with(json!({"model": "m", "base_url": url}), more);
    let first = Route::put(&api, "/api/models/first");
    first.takes(200, (422, "1 to 200 characters"), |n| model(json!({"model": characters(n)}))).await;
    let long_url = |n: usize| model(json!({"base_url": format!("{url}/{}", bytes(n - url.len() - 1))}));
    first.takes(2000, (422, "`base_url`"), long_url).await;
    first.takes(8000, (422, "at most 8000"), |n| model(json!({"api_key": bytes(n)}))).await;
    first.refuses((422, "64 KiB"), model(json!({"extra_body": {"a": bytes(64 << 10)}}))).await;
    for (field, most) in [
        ("context_window", 100_000_000),
        ("max_tokens", 100_000_000),
        ("max_retries", 100),
        ("max_concurrent", 100_000),
    ] {
        first.takes(most, (422, field), |n| model(json!({field: n}))).await;
    }
    let save = async |n: usize| api.call(Method::PUT, &format!("/api/models/n{n}"), model(json!({}))).await;
    fills(199, (409, "200 saved models"), save).await;
    first.takes(8, (422, "at most 8 names"), |n| model(json!({"fallbacks": Value::from_iter(numbered(n))}))).await;

    let policy = Route::put(&api, "/api/tool-policy");
    let rule = |length: usize| json!({"pattern": characters(length), "verdict": "deny"});
    policy.takes(500, (422, "at most 500 rules"), |n| json!({"commands": vec![rule(1); n]})).await;
    policy.takes(1000, (422, "1 to 1000 characters"), |n| json!({"commands": [rule(n)]})).await;

    let server = |name: &str| Route::put(&api, &format!("/api/mcp/servers/{name}"));
    let off = |argument: usize| json!({"enabled": false, "command": "true", "args": [bytes(argument)]});
    takes(100, (422, "1 to 100 characters"), async |n| server(&bytes(n)).send(off(1)).await).await;
    server("large").refuses((422, "64 KiB"), off(64 << 10)).await;
}
