//! MCP servers through a run: names, schemas, results, the policy, and loading tools past the budget.

use std::path::Path;

use brocket_testkit::{Gate, Method, MockMcp, Stack, Step, ask};
use serde_json::{Value, json};

use crate::client::{carry_on, each, with};
use crate::errand::contents;
use crate::window::{is_main, models, stack_with};
use crate::{both_shapes, setup};

pub const SHORT_LEASE: &str = "runtime: {lease_seconds: 1}";

/// Makes these calls in one step of a new thread, and returns the thread and its values.
pub async fn make_calls(stack: &Stack, calls: &[(&str, Value)]) -> (String, Value) {
    let step = calls.iter().fold(Step::new(), |step, (name, arguments)| step.call(name, arguments.clone()));
    let (api, prompt) = (stack.api(), stack.model.script([step, Step::say("Done.")]));
    let thread = api.thread().await;
    let values = api.wait(&thread, ask(&prompt)).await;
    assert_eq!(contents(&values, "ai").last(), Some(&"Done."), "{values}");
    (thread, values)
}

pub async fn results(stack: &Stack, calls: &[(&str, Value)]) -> Vec<String> {
    contents(&make_calls(stack, calls).await.1, "tool").into_iter().map(Into::into).collect()
}

pub fn requests(stack: &Stack) -> Vec<Value> {
    stack.model.requests().into_iter().filter(is_main).collect()
}

/// The MCP tools in a request, and `tool_search`.
fn offered(request: &Value) -> Vec<&str> {
    let names = request["tools"].as_array().unwrap().iter().map(|tool| tool["function"]["name"].as_str().unwrap());
    names.filter(|name| name.starts_with("mcp__") || *name == "tool_search").collect()
}

fn plain(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}

#[tokio::test]
async fn odd_and_long_names_get_stable_distinct_aliases_that_reach_their_tools() {
    let long = "a".repeat(67 - "Search (Web)_".len());
    let names = [&format!("{}b", &long[1..]), &long, "bash", "company.create", "company_create", "天气"];
    let (stack, mock) = (setup().start().await, MockMcp::start(names.map(plain)).await);
    let api = stack.api();
    let tools = mock.add_to(&api, "Search (Web)").await["tools"].take();
    let aliases: Vec<_> = tools.as_array().unwrap().iter().map(|tool| tool["alias"].as_str().unwrap()).collect();
    assert!(aliases[3].starts_with("mcp__Search_Web_") && aliases[3].contains("__company_create_"), "{aliases:?}");

    // The scripted model refuses a name that providers would.
    let told = results(&stack, &Vec::from_iter(aliases.iter().map(|alias| (*alias, json!({}))))).await;
    let expected = tools.as_array().unwrap().iter().map(|tool| format!("{} {{}}", tool["name"].as_str().unwrap()));
    assert_eq!(told, Vec::from_iter(expected));
    assert_eq!((offered(&requests(&stack)[0]), stack.model.violations()), (aliases.clone(), Vec::new()));

    let rival = mock.add_to(&api, "Search Web").await;
    assert!(
        each(&rival["tools"], "alias").as_array().unwrap().iter().all(|alias| aliases.iter().all(|it| alias != it))
    );
    stack.gateway().kill();
    stack.start().await;
    assert_eq!(api.mcp_status("Search (Web)", |status| status["state"] == "connected").await["tools"], tools);
}

#[tokio::test]
async fn awkward_schemas_suit_every_provider_and_a_hopeless_one_disables_only_its_tool() {
    let text = json!({"type": "string"});
    let actions = Vec::from_iter((0..12).map(|number| json!({"const": number})));
    let branches = Vec::from_iter(actions.iter().map(|action| json!({"properties": {"do": action}})));
    let schemas = [
        ("choice", json!({"oneOf": branches})),
        ("dialect", json!({"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"})),
        ("hopeless", json!("text")),
        (
            "local",
            json!({"$ref": "#/$defs/top", "$defs": {"top": {"properties": {"a": {"$ref": "#/$defs/a"}}}, "a": text}}),
        ),
        ("required", json!({"type": "object", "required": ["a"]})),
    ];
    let kinds = [json!({}), json!({"name": "r", "api": "responses"}), json!({"name": "a", "api": "anthropic"})];
    let stack = setup().config(models(kinds)).start().await;
    let mock = MockMcp::start(schemas.map(|(name, schema)| json!({"name": name, "inputSchema": schema}))).await;
    let (api, status) = (stack.api(), mock.add_to(&stack.api(), "s").await);
    let fault = "Its `inputSchema` does not describe an object.";
    assert_eq!(each(&status["tools"], "error"), json!([null, null, fault, null, null]));
    for model in [Value::Null, "r".into(), "a".into()] {
        let prompt = stack.model.script([Step::tool("mcp__s__local", json!({"a": "x"})), Step::say("Done.")]);
        let values = api.wait(&api.thread().await, with(ask(&prompt), json!({"context": {"model_name": model}}))).await;
        assert_eq!(contents(&values, "tool"), [r#"local {"a":"x"}"#], "{model}");
    }
    assert_eq!(
        offered(&requests(&stack)[0]),
        ["choice", "dialect", "local", "required"].map(|it| format!("mcp__s__{it}"))
    );
    assert!(requests(&stack)[0]["tools"].to_string().contains(&json!({"do": {"anyOf": actions}}).to_string()));
    assert_eq!(stack.model.violations(), [""; 0]);
}

#[tokio::test]
async fn a_tool_that_the_provider_refuses_is_withdrawn_with_the_cause_and_the_run_goes_on() {
    let (stack, mock) = (setup().start().await, MockMcp::start(["bad", "good"].map(plain)).await);
    let api = stack.api();
    mock.add_to(&api, "s").await;
    stack.model.otherwise(Step::from_request(|request| match offered(request).contains(&"mcp__s__bad") {
        true => Step::refuse(400, json!({"error": {"message": "Invalid schema for function 'mcp__s__bad': too odd"}})),
        false => Step::say("Fine."),
    }));
    let thread = api.thread().await;
    api.wait(&thread, ask("One")).await;
    assert_eq!(contents(&api.wait(&thread, ask("Two")).await, "ai"), ["Fine.", "Fine."]);
    let requests = requests(&stack);
    assert_eq!(Vec::from_iter(requests.iter().map(|request| offered(request).len())), [2, 1, 1]);
    assert!(requests[1]["messages"].to_string().contains("too odd"));
    let errors = each(&api.mcp_status("s", |_| true).await["tools"], "error");
    assert!(errors[0].as_str().unwrap().contains("too odd") && errors[1].is_null(), "{errors}");
}

#[tokio::test]
async fn the_policy_and_the_output_limits_apply() {
    let stack = setup().config("tool_policy: {tools: {'mcp__s__*': deny, mcp__s__read: ask}}").start().await;
    let (api, mock) = (stack.api(), MockMcp::start(["read", "wipe"].map(plain)).await);
    mock.add_to(&api, "s").await;
    let long = json!({"result": {"content": [{"type": "text", "text": "A long line of a result.\n".repeat(6000)}]}});
    let prompt =
        stack.model.script([Step::tool("mcp__s__wipe", json!({})).call("mcp__s__read", long), Step::say("Done.")]);
    let thread = api.thread().await;
    let paused = api.wait(&thread, ask(&prompt)).await;
    assert_eq!(each(&paused["__interrupt__"][0]["value"]["action_requests"], "name"), json!(["mcp__s__read"]));
    assert!(mock.calls().is_empty());

    let approval = carry_on(json!({"command": {"resume": {"decisions": [{"type": "approve"}]}}}));
    let values = api.wait(&thread, approval).await;
    assert!(contents(&values, "tool")[0].contains("policy does not allow"));
    assert_eq!(Vec::from_iter(mock.calls().iter().map(|(call, _)| call["name"].clone())), ["read"]);
    let last = requests(&stack).pop().unwrap();
    let seen =
        last["messages"].as_array().unwrap().iter().rfind(|message| message["role"] == "tool").unwrap().to_string();
    assert!(seen.len() < 100_000 && seen.contains("The whole result is in /mnt/user-data/logs/"), "{}", seen.len());
}

#[tokio::test]
async fn past_the_budget_tools_load_through_tool_search_and_stay_loaded_across_a_crash() {
    for shape in both_shapes() {
        let (stack, mock) = (shape.config(SHORT_LEASE).start().await, MockMcp::with_tools(200).await);
        let (api, gate) = (stack.api(), Gate::new());
        api.wait(&api.thread().await, ask("Nothing yet")).await;
        assert_eq!(mock.add_to(&api, "crm").await["tools"].as_array().unwrap().len(), 200);
        let prompt = stack.model.script([
            Step::tool("tool_search", json!({"query": "topic177"})),
            Step::new().wait(&gate).call("mcp__crm__manage_record_177", json!({"id": "7"})),
            Step::say("Done."),
        ]);
        let thread = api.thread().await;
        let run = api.begin(&thread, ask(&prompt)).await;
        gate.reached().await;
        stack.runtime(0).kill();
        gate.open();
        stack.start().await;
        api.follow(&run, Vec::new()).await;

        assert_eq!(contents(&api.values(&thread).await, "tool")[1], r#"manage_record_177 {"id":"7"}"#);
        let requests = requests(&stack);
        assert_eq!((offered(&requests[0]), offered(&requests[1])), (vec![], vec!["tool_search"]));
        let added = requests[1].to_string().len() - requests[0].to_string().len();
        println!("200 MCP tools add {added} bytes to the first request.");
        assert!(added < 5000 && requests[1]["messages"][0].to_string().contains("- crm: manage_record_0, "), "{added}");
        assert!(requests[2..].iter().all(|request| offered(request) == ["tool_search", "mcp__crm__manage_record_177"]));
        assert_eq!(requests.len(), 5);
    }
}

#[tokio::test]
async fn loaded_tools_keep_to_a_share_of_the_window_and_the_longest_unused_makes_room() {
    let (stack, mock) = (stack_with(json!({"context_window": 16_000})).await, MockMcp::with_tools(60).await);
    let api = stack.api();
    mock.add_to(&api, "crm").await;
    let search = |first: usize| {
        let names: Vec<_> = (first..first + 5).map(|number| format!("manage_record_{number}")).collect();
        Step::tool("tool_search", json!({"query": names.join(",")}))
            .call("mcp__crm__manage_record_0", json!({"id": first}))
    };
    let prompt = stack.model.script([0, 10, 20, 30, 40].map(search).into_iter().chain([Step::say("Done.")]));
    api.wait(&api.thread().await, ask(&prompt)).await;
    let last = requests(&stack).pop().unwrap();
    let has = |number: usize| offered(&last).contains(&format!("mcp__crm__manage_record_{number}").as_str());
    assert_eq!([0, 1, 40, 44].map(has), [true, false, true, true], "{:?}", offered(&last));
}

#[tokio::test]
async fn headers_and_a_token_go_with_each_call_and_a_refused_token_is_replaced() {
    let stack = setup().env("TEAM_KEY", "key-of-the-team").env("BROCKET_LOG", "debug").start().await;
    let (api, mock) = (stack.api(), MockMcp::start([plain("t")]).await);
    mock.revoke_tokens();
    let oauth =
        |secret| json!({"token_url": mock.token_url(), "client_id": "me", "client_secret": secret, "scope": "a b"});
    let settings = |secret| json!({"url": mock.url(), "headers": {"X-Key": "$TEAM_KEY"}, "oauth": oauth(secret)});
    api.add_mcp_server("s", settings("hush&hush")).await;
    results(&stack, &[("mcp__s__t", json!({}))]).await;
    mock.revoke_tokens();
    assert_eq!(results(&stack, &[("mcp__s__t", json!({}))]).await, ["t {}"]);

    assert_eq!(mock.grants(), ["grant_type=client_credentials&scope=a+b&client_id=me&client_secret=hush%26hush"; 2]);
    let sent =
        mock.calls().into_iter().map(|(_, headers)| format!("{:?} {:?}", headers["x-key"], headers["authorization"]));
    assert_eq!(Vec::from_iter(sent), [1, 2].map(|it| format!(r#""key-of-the-team" "Bearer access-token-{it}""#)));

    let mut refreshing = settings("basic");
    refreshing["oauth"] =
        with(oauth("basic"), json!({"grant_type": "refresh_token", "refresh_token": "first", "scope": null}));
    api.add_mcp_server("s", refreshing).await;
    mock.revoke_tokens();
    assert_eq!(results(&stack, &[("mcp__s__t", json!({}))]).await, ["t {}"]);
    assert_eq!(
        mock.grants()[2..],
        ["first", "refresh-token-3"].map(|it| format!("grant_type=refresh_token&refresh_token={it}"))
    );

    api.call(Method::PUT, "/api/mcp/servers/s", settings("wrong hush")).await;
    let error = api.mcp_status("s", |status| status["state"] == "failed").await["last_error"].to_string();
    assert!(error.contains("token request failed: HTTP 400") && error.contains("client_secret=***"), "{error}");
    let log = stack.gateway().log();
    assert!(
        log.contains("invalid_client")
            && ["hush", "key-of-the-team", "access-token"].iter().all(|it| !log.contains(it))
    );
}

#[tokio::test]
async fn a_member_uses_the_tools_and_can_neither_see_nor_change_a_server() {
    let (stack, mock) = (setup().start().await, MockMcp::start([plain("t")]).await);
    mock.add_to(&stack.api(), "s").await;
    let member = stack.api().member("ann").await;
    let description = stack.api().get("/api/openapi.json").await;
    let paths = description["paths"].as_object().unwrap().iter().filter(|(path, _)| path.starts_with("/api/mcp/"));
    let routes =
        paths.flat_map(|(path, methods)| methods.as_object().unwrap().keys().map(move |method| (method, path)));
    let mut statuses = Vec::new();
    for (method, path) in routes {
        statuses
            .push(member.call(method.to_uppercase().parse().unwrap(), &path.replace("{name}", "s"), json!({})).await.0);
    }
    assert_eq!(statuses, [403; 8]);
    stack.api().mcp_status("s", |status| status["state"] == "connected").await;
    let prompt = stack.model.script([Step::tool("mcp__s__t", json!({})), Step::say("Done.")]);
    let (_, values) = member.call(Method::POST, "/api/langgraph/runs/wait", ask(&prompt)).await;
    assert_eq!(contents(&values, "tool"), ["t {}"]);
}

#[tokio::test]
async fn an_agent_without_the_mcp_group_is_offered_none_and_can_call_none() {
    let (stack, mock) = (setup().start().await, MockMcp::start([plain("t")]).await);
    let api = stack.api();
    mock.add_to(&api, "s").await;
    for (name, groups, calls) in [("without", json!(["bash"]), 0), ("with", json!(["mcp"]), 1)] {
        api.post("/api/agents", json!({"name": name, "tool_groups": groups})).await;
        let prompt = stack.model.script([Step::tool("mcp__s__t", json!({})), Step::say("Done.")]);
        api.wait(&api.thread().await, with(ask(&prompt), json!({"context": {"agent_name": name}}))).await;
        assert_eq!((offered(&requests(&stack).pop().unwrap()).len(), mock.calls().len()), (calls, calls));
    }
}

#[tokio::test]
async fn deerflows_file_loads_as_windows_saves_it_and_the_page_can_lay_changes_over_it() {
    let (stack, mock) = (setup().env("MOCK", "unused").prepare().await, MockMcp::start([plain("t")]).await);
    let file = json!({"skills": {"research": {"enabled": false}}, "mcpServers": {
        "s": {"enabled": true, "type": "http", "url": mock.url(), "headers": {"A": "$MOCK", "B": "$ABSENT"}},
        "off": {"enabled": false, "command": "nothing"}, "broken": {"type": "stdio"}}});
    let save = |path: &Path| {
        let text = format!("\u{feff}{file:#}").replace('\n', "\r\n");
        std::fs::write(path, Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes))).unwrap();
    };
    save(&stack.folder().join("extensions_config.json"));
    stack.start().await;
    let api = stack.api();
    let status = api.mcp_status("s", |status| status["state"] == "connected").await;
    assert_eq!(status["warnings"], json!(["$ABSENT is not set in the gateway's environment, so it reads as empty."]));
    assert_eq!(results(&stack, &[("mcp__s__t", json!({}))]).await, ["t {}"]);
    assert_eq!(api.get("/api/skills/research").await["enabled"], false);
    assert!(stack.gateway().log().contains("Server \"broken\": It needs a `command`"));

    let (remove, config) =
        (|| api.call(Method::DELETE, "/api/mcp/servers/s", Value::Null), api.get("/api/mcp/config").await);
    assert_eq!(api.call(Method::PUT, "/api/mcp/config", config.clone()).await, (200, config.clone()));
    assert_eq!(remove().await.0, 409);
    mock.add_to(&api, "s").await;
    assert_eq!((remove().await.0, api.get("/api/mcp/config").await), (204, config));
    let (_, emptied) = api.call(Method::PUT, "/api/mcp/config", json!({"mcp_servers": {}})).await;
    assert_eq!(emptied["mcp_servers"]["s"]["enabled"], false);
}
