//! The protocol's own reference servers, through a run. `npm ci` in `web/` installs them.

use std::path::Path;
use std::process::Stdio;

use brocket_testkit::{Port, Stack, eventually};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

use crate::errand::contents;
use crate::mcp::{make_calls, requests, results};
use crate::setup;
use crate::window::models;

/// The server takes no address to listen on, and would otherwise answer the whole network.
const LOOPBACK_ONLY: &str = "data:text/javascript,import {Server} from 'node:net'; const {listen} = Server.prototype; \
    Server.prototype.listen = function (port, then) { return listen.call(this, port, '127.0.0.1', then) }";

fn program(name: &str) -> String {
    let path =
        format!("{}/../../web/node_modules/@modelcontextprotocol/{name}/dist/index.js", env!("CARGO_MANIFEST_DIR"));
    assert!(Path::new(&path).exists(), "{name} is not installed. Run `npm ci` in web/.");
    path
}

async fn listening(transport: &str, port: &Port) -> Child {
    let mut node = Command::new("node");
    node.args(["--import", LOOPBACK_ONLY, &program("server-everything"), transport]).env_clear();
    node.env("PATH", std::env::var("PATH").unwrap()).env("PORT", port.number().to_string());
    let child = node.stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
    eventually("server-everything", || async { TcpStream::connect(("127.0.0.1", port.number())).await.ok() }).await;
    child
}

async fn seeing_stack() -> Stack {
    setup().config(models([json!({"supports_vision": true})])).env("GIVEN", "passed on").start().await
}

async fn try_everything(stack: &Stack, settings: Value) {
    let status = stack.api().add_mcp_server("e", settings).await;
    assert!(status["product"].as_str().unwrap().contains("everything"), "{status}");
    let calls = [
        ("tool_search", json!({"query": "sum of two numbers"})),
        ("mcp__e__get-sum", json!({"a": 2, "b": 40})),
        ("mcp__e__get-sum", json!({"a": "two"})),
        ("mcp__e__get-structured-content", json!({"location": "Chicago"})),
        ("mcp__e__list_resources", json!({})),
        ("mcp__e__read_resource", json!({"uri": "demo://resource/dynamic/text/3"})),
        ("mcp__e__get-resource-links", json!({"count": 1})),
        ("mcp__e__get-tiny-image", json!({})),
    ];
    let (thread, values) = make_calls(stack, &calls).await;
    let parts = [
        "- mcp__e__get-sum is loaded",
        "is 42",
        "validation error",
        "\"temperature\"",
        "demo://resource/dynamic/text/{resourceId}",
        "Resource 3",
        "Resource demo://",
        "It follows.",
    ];
    let told = contents(&values, "tool");
    assert!(told.len() == parts.len() && told.iter().zip(parts).all(|(told, part)| told.contains(part)), "{told:#?}");
    let results: Vec<_> = values["messages"].as_array().unwrap().iter().filter(|it| it["type"] == "tool").collect();
    assert_eq!(Vec::from_iter((0..8).filter(|at| results[*at]["status"] == "error")), [2]);

    let picture = results[7]["artifact"]["pictures"][0].as_str().unwrap().strip_prefix("/mnt/user-data/").unwrap();
    assert!(stack.api().file(&thread, picture).await.unwrap().starts_with(b"\x89PNG"));
    assert!(requests(stack).pop().unwrap().to_string().contains("data:image/png;base64,"));
    assert_eq!(stack.model.violations(), [""; 0]);
}

#[tokio::test]
async fn server_everything_works_over_stdio_and_gets_only_the_environment_that_it_names() {
    let stack = seeing_stack().await;
    let args = [&program("server-everything"), "stdio"];
    try_everything(&stack, json!({"command": "node", "args": args, "env": {"OWN": "$GIVEN"}})).await;
    let seen: Value = serde_json::from_str(&results(&stack, &[("mcp__e__get-env", json!({}))]).await[0]).unwrap();
    let mut names: Vec<_> = seen.as_object().unwrap().keys().collect();
    names.sort();
    assert_eq!(json!([names, seen["OWN"]]), json!([["HOME", "OWN", "PATH"], "passed on"]));
}

#[tokio::test]
async fn server_everything_works_over_both_kinds_of_http_and_again_after_its_restart() {
    let stack = seeing_stack().await;
    for (transport, kind, path) in [("streamableHttp", "http", "mcp"), ("sse", "sse", "sse")] {
        let (api, port) = (stack.api(), Port::reserve());
        let (mut server, url) = (listening(transport, &port).await, format!("{}/{path}", port.url()));
        try_everything(&stack, json!({"type": kind, "url": url})).await;

        server.kill().await.unwrap();
        api.mcp_status("e", |status| status["state"] == "failed").await;
        let echo = [("mcp__e__echo", json!({"message": "Grüße\n世界"}))];
        let refusal = results(&stack, &echo).await.remove(0);
        assert!(refusal.contains("was not sent") && refusal.contains("refused"), "{refusal}");
        let _server = listening(transport, &port).await;
        assert_eq!(results(&stack, &echo).await, ["Echo: Grüße\n世界"]);
        // The older transport is found even where the settings name the newer.
        api.add_mcp_server("e", json!({"type": "http", "url": url})).await;
    }
}

#[tokio::test]
async fn server_filesystem_pasted_from_claude_desktop_works_within_its_folder() {
    let stack = setup().services(1).start().await;
    let (api, folder) = (stack.api(), stack.folder().join("my notes"));
    std::fs::create_dir(&folder).unwrap();
    let block = json!({"mcpServers": {"files": {"command": "node", "args": [program("server-filesystem"), folder]}}});
    assert_eq!(api.post("/api/mcp/import", json!({"text": block.to_string()})).await["servers"], json!(["files"]));
    api.mcp_status("files", |status| status["state"] == "connected").await;
    let note = folder.join("a.txt");
    let calls = [
        ("mcp__files__write_file", json!({"path": note, "content": "Café\n"})),
        ("mcp__files__read_text_file", json!({"path": note})),
        ("mcp__files__list_directory", json!({"path": folder})),
        ("mcp__files__read_text_file", json!({"path": stack.folder().join("config.yaml")})),
    ];
    let told = results(&stack, &calls).await;
    assert_eq!([&std::fs::read_to_string(note).unwrap(), &told[1], &told[2]], ["Café\n", "Café\n", "[FILE] a.txt"]);
    assert!(told[3].contains("Access denied"), "{}", told[3]);
}
