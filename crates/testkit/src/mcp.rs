//! An MCP server on streamable HTTP, with the tools that a test gives it and its own OAuth token endpoint.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::{Api, Method, eventually};

const PAGE: usize = 50;

/// A call's result is its argument `result` if it has one, and else the text `NAME ARGUMENTS`.
pub struct MockMcp {
    origin: String,
    book: Arc<Mutex<Book>>,
    serving: JoinHandle<()>,
}

#[derive(Default)]
struct Book {
    tools: Vec<Value>,
    calls: Vec<(Value, HeaderMap)>,
    /// The forms that asked for tokens. The n-th got `access-token-n`.
    grants: Vec<String>,
    /// With a number, only tokens after that many are taken.
    revoked: Option<usize>,
}

impl MockMcp {
    /// Each tool is an entry of `tools/list`.
    pub async fn start(tools: impl IntoIterator<Item = Value>) -> Self {
        let book = Arc::new(Mutex::new(Book { tools: tools.into_iter().collect(), ..Book::default() }));
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let origin = format!("http://{}", listener.local_addr().expect("a bound socket has an address"));
        let app = Router::new().route("/mcp", post(answer)).route("/token", post(grant)).with_state(book.clone());
        Self { origin, book, serving: tokio::spawn(async { axum::serve(listener, app).await.expect("it serves") }) }
    }

    /// `manage_record_0` and on, each of about 700 bytes, as real tools are.
    pub async fn with_tools(count: usize) -> Self {
        let field = |kind: &str| json!({"type": kind, "description": "One of the settings that narrow this request."});
        let tool = |number| {
            json!({
                "name": format!("manage_record_{number}"),
                "description": format!("Reads or changes the records of topic{number}. {}", "It explains itself at length. ".repeat(9)),
                "inputSchema": {"type": "object", "required": ["id"], "properties":
                    {"id": field("string"), "filter": field("string"), "limit": field("integer")}},
            })
        };
        Self::start((0..count).map(tool)).await
    }

    pub fn url(&self) -> String {
        format!("{}/mcp", self.origin)
    }

    pub fn token_url(&self) -> String {
        format!("{}/token", self.origin)
    }

    /// Saves it under this name and waits until it is connected. Its tools are then `mcp__NAME__TOOL`.
    pub async fn add_to(&self, api: &Api, name: &str) -> Value {
        api.add_mcp_server(name, json!({"type": "http", "url": self.url()})).await
    }

    /// From now on a request needs a token that has yet to be issued.
    pub fn revoke_tokens(&self) {
        let mut book = self.book.lock();
        book.revoked = Some(book.grants.len());
    }

    pub fn grants(&self) -> Vec<String> {
        self.book.lock().grants.clone()
    }

    /// The parameters and headers of each `tools/call` that it carried out.
    pub fn calls(&self) -> Vec<(Value, HeaderMap)> {
        self.book.lock().calls.clone()
    }
}

impl Drop for MockMcp {
    fn drop(&mut self) {
        self.serving.abort();
    }
}

impl Api {
    /// Saves a server, and returns its status once it is connected.
    pub async fn add_mcp_server(&self, name: &str, settings: Value) -> Value {
        let (status, reply) = self.call(Method::PUT, &format!("/api/mcp/servers/{name}"), settings).await;
        assert_eq!(status, 200, "{reply}");
        let status = self.mcp_status(name, |status| status["state"] != "connecting").await;
        assert_eq!(status["state"], "connected", "{status}");
        status
    }

    /// A server's status, once it is as wanted.
    pub async fn mcp_status(&self, name: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        let probe = || async {
            let list = self.get("/api/mcp/servers").await;
            let server = list["servers"].as_array()?.iter().find(|server| server["name"] == name)?;
            Some(server["status"].clone()).filter(&wanted)
        };
        eventually(&format!("the MCP server {name}"), probe).await
    }
}

/// The secret `basic` of the client `me` is taken only in a header, and one with `wrong` in it not at all.
async fn grant(State(book): State<Arc<Mutex<Book>>>, headers: HeaderMap, form: String) -> Response {
    let is_known = match headers.get("authorization") {
        Some(login) => login == "Basic bWU6YmFzaWM=",
        None => !form.contains("wrong") && !form.contains("basic"),
    };
    if !is_known {
        let refusal = json!({"error": "invalid_client", "error_description": format!("Refused: {form}")});
        return (StatusCode::BAD_REQUEST, Json(refusal)).into_response();
    }
    let mut book = book.lock();
    book.grants.push(form);
    let [access, refresh] = ["access", "refresh"].map(|kind| format!("{kind}-token-{}", book.grants.len()));
    Json(json!({"access_token": access, "refresh_token": refresh, "token_type": "bearer", "expires_in": 3600}))
        .into_response()
}

async fn answer(State(book): State<Arc<Mutex<Book>>>, headers: HeaderMap, Json(request): Json<Value>) -> Response {
    let mut book = book.lock();
    let token = headers.get("authorization").and_then(|value| value.to_str().ok());
    let token = token.and_then(|value| value.strip_prefix("Bearer access-token-")?.parse().ok());
    if book.revoked.is_some() && token <= book.revoked {
        return (StatusCode::UNAUTHORIZED, [("www-authenticate", "Bearer error=\"invalid_token\"")]).into_response();
    }
    let params = &request["params"];
    let result = match request["method"].as_str().unwrap_or_default() {
        _ if request["id"].is_null() => return StatusCode::ACCEPTED.into_response(),
        "initialize" => json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
            "serverInfo": {"name": "mock", "version": "1"}}),
        "tools/list" => {
            let start = params["cursor"].as_str().map_or(0, |cursor| cursor.parse().expect("one of its cursors"));
            let end = book.tools.len().min(start + PAGE);
            json!({"tools": book.tools[start..end], "nextCursor": (end < book.tools.len()).then(|| end.to_string())})
        }
        "tools/call" => {
            book.calls.push((params.clone(), headers));
            let text = format!("{} {}", params["name"].as_str().unwrap_or_default(), params["arguments"]);
            let plain = || json!({"content": [{"type": "text", "text": text}]});
            params["arguments"].get("result").cloned().unwrap_or_else(plain)
        }
        other => panic!("The mock was asked for {other}."),
    };
    Json(json!({"jsonrpc": "2.0", "id": request["id"], "result": result})).into_response()
}
