//! What MCP servers and the model hub answer.

use brocket_testkit::{Method, MockMcp, MockWeb, Step, ask};
use serde_json::{Value, json};

use super::{Route, bytes, characters, nested, numbered};
use crate::errand::contents;
use crate::setup;

/// An MCP server whose list of tools never ends.
const ENDLESS: &str = r#"
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    page = int((request.get("params") or {}).get("cursor") or 0)
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}, "resources": {}},
                       "serverInfo": {"name": "endless", "version": "1"}},
        "tools/list": {"tools": [{"name": f"t{page}", "inputSchema": {"type": "object"}}], "nextCursor": str(page + 1)},
        "resources/list": {"resources": [{"uri": f"note:{number}", "name": "a" if number else "z" * 4000} for number in range(501)]},
        "resources/templates/list": {"resourceTemplates": []},
    }
    if "id" in request:
        result = results.get(request["method"], {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"#;

#[tokio::test]
async fn what_an_mcp_server_lists_is_cut_and_its_redirects_end() {
    let stack = setup().start().await;
    let api = stack.api();
    std::fs::write(stack.folder().join("endless.py"), ENDLESS).unwrap();
    let endless = json!({"command": "python3", "args": [stack.folder().join("endless.py")]});
    // Two more are for its resources.
    assert_eq!(api.add_mcp_server("endless", endless).await["tools"].as_array().unwrap().len(), 200 + 2);
    let list = "mcp__endless__list_resources";
    let prompt = stack.model.script([Step::tool("tool_search", json!({"query": list})), Step::tool(list, json!({}))]);
    let values = api.wait(&api.thread().await, ask(&prompt)).await;
    let listed = contents(&values, "tool").pop().unwrap();
    assert!(listed.ends_with("note:499 | a\n[Only the first 500 are listed.]"), "{listed}");
    assert!(listed.contains(&format!("note:0 | {}\n", "z".repeat(4000 - "note:0 | ".len()))), "{listed}");

    let tool =
        |name: &str, default: Value| json!({"name": name, "inputSchema": {"type": "object", "default": default}});
    let around = tool("", json!(""))["inputSchema"].to_string().len();
    let cases = [
        (tool(&bytes(200), json!(1)), None),
        (tool(&"y".repeat(201), json!(1)), Some("1 to 200 characters")),
        (tool("large", json!(bytes((32 << 10) - around))), None),
        (tool("larger", json!(bytes((32 << 10) - around + 1))), Some("larger than 32 KiB")),
        (tool("deep", nested(47)), None),
        (tool("deeper", nested(48)), Some("more than 48 levels")),
    ];
    let wordy = json!({"name": "wordy", "description": characters(4001), "inputSchema": {"type": "object"}});
    let others = numbered(2000).map(|name| tool(&name, json!(1)));
    let mock = MockMcp::start(cases.iter().map(|(tool, _)| tool.clone()).chain([wordy]).chain(others)).await;
    let status = mock.add_to(&api, "many").await;
    let tools = status["tools"].as_array().unwrap();
    assert_eq!(tools.len(), 2000);
    let shown = |name: &str| tools.iter().find(|tool| tool["name"] == format!("{name:.200}")).unwrap();
    for (tool, cause) in &cases {
        let tool = shown(tool["name"].as_str().unwrap());
        match cause {
            Some(cause) => assert!(tool["error"].as_str().is_some_and(|error| error.contains(cause)), "{tool}"),
            None => assert!(tool["error"].is_null(), "{tool}"),
        }
    }
    assert_eq!(shown("wordy")["description"], characters(4000));

    let web = MockWeb::start().await;
    let start = (0..4).rev().fold(web.url("/4"), |next, hop| web.redirect(&format!("/{hop}"), &next));
    api.call(Method::PUT, "/api/mcp/servers/moved", json!({"type": "http", "url": start})).await;
    api.mcp_status("moved", |status| status["last_error"].is_string()).await;
    assert_eq!(["/3", "/4"].map(|hop| web.requests().iter().any(|asked| asked == hop)), [true, false]);
}

#[tokio::test]
async fn a_token_endpoints_reply_is_bounded() {
    let (stack, web) = (setup().start().await, MockWeb::start().await);
    let (api, mock) = (stack.api(), MockMcp::start([json!({"name": "t", "inputSchema": {"type": "object"}})]).await);
    let settings = |size: usize| {
        let reply = r#"{"access_token": "access-token-1"}"#;
        let url = web.file(&format!("/{size}"), "application/json", " ".repeat(size - reply.len()) + reply);
        json!({"url": mock.url(), "oauth": {"token_url": url, "client_id": "me", "client_secret": "hush-hush"}})
    };
    api.add_mcp_server("fits", settings(256 << 10)).await;
    api.call(Method::PUT, "/api/mcp/servers/large", settings((256 << 10) + 1)).await;
    let error = api.mcp_status("large", |status| status["state"] == "failed").await["last_error"].to_string();
    assert!(error.contains("a reply of more than 256 KiB"), "{error}");
}

#[tokio::test]
async fn a_hubs_listing_is_bounded_in_size_and_pages() {
    let web = MockWeb::start().await;
    let config = concat!("local_model: {server: '", env!("CARGO_MANIFEST_DIR"), "/tests/system/llama_server.py'}");
    let stack = setup().config(config).env("HF_ENDPOINT", web.url("")).start().await;
    let choose = Route::put(&stack.api(), "/api/local-model");
    web.file("/api/models/lab/large/revision/main", "application/json", bytes((16 << 20) + 1));
    choose.refuses((502, "larger than 16 MiB"), json!({"source": "lab/large"})).await;

    let commit = "a".repeat(40);
    web.file("/api/models/lab/long/revision/main", "application/json", json!({"sha": commit}).to_string());
    let tree = format!("/api/models/lab/long/tree/{commit}");
    let next = format!("<{}?cursor=more>; rel=\"next\"", web.url(&tree));
    web.answer(&tree, move || ([("link", next.clone())], "[]"));
    choose.refuses((422, "lab/long has no"), json!({"source": "lab/long"})).await;
    assert_eq!(web.requests().iter().filter(|asked| asked.starts_with(&tree)).count(), 20);
}
