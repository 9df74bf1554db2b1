//! A scripted model behind the Chat Completions protocol.
//!
//! The request alone picks the reply: the newest user message that names a script picks the script,
//! and the number of replies after it the step. So a retried or resumed request gets the same reply.

mod gate;
mod reply;
mod step;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::post;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

pub use self::gate::Gate;
pub use self::step::Step;

const MARK: &str = "Follow script number ";

pub struct Model {
    url: String,
    book: Arc<Mutex<Book>>,
    server: JoinHandle<()>,
}

struct Book {
    scripts: Vec<Vec<Step>>,
    otherwise: Step,
    requests: Vec<Value>,
}

impl Model {
    /// The only key that it accepts.
    pub const KEY: &str = "sk-scripted-model";

    pub async fn start() -> Self {
        let book = Book { scripts: Vec::new(), otherwise: Step::say("Done."), requests: Vec::new() };
        let book = Arc::new(Mutex::new(book));
        let routes = Router::new().route("/v1/chat/completions", post(complete));
        let app = routes.layer(DefaultBodyLimit::disable()).with_state(book.clone());
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let url = format!("http://{}/v1", listener.local_addr().expect("a bound socket has an address"));
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        let server = tokio::spawn(async { axum::serve(listener, app).await.expect("serving never fails") });
        Self { url, book, server }
    }

    /// The base URL, which ends in `/v1`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Returns the prompt that asks for these steps. Other text may stand around it.
    pub fn script(&self, steps: impl IntoIterator<Item = Step>) -> String {
        let scripts = &mut self.book.lock().scripts;
        scripts.push(steps.into_iter().collect());
        format!("{MARK}{}.", scripts.len() - 1)
    }

    /// The reply without a script, or past its end. At first it is "Done."
    pub fn otherwise(&self, step: Step) {
        self.book.lock().otherwise = step;
    }

    /// The bodies of all requests so far, oldest first.
    pub fn requests(&self) -> Vec<Value> {
        self.book.lock().requests.clone()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn complete(State(book): State<Arc<Mutex<Book>>>, headers: HeaderMap, Json(request): Json<Value>) -> Response {
    let messages = request["messages"].as_array().map_or(&[][..], Vec::as_slice);
    let key = headers.get("authorization").and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let step = {
        let mut book = book.lock();
        book.requests.push(request.clone());
        let scripted = place(messages).and_then(|(script, step)| book.scripts.get(script)?.get(step));
        scripted.unwrap_or(&book.otherwise).clone()
    };
    let step = if key == Some(Model::KEY) {
        step.resolve(&request)
    } else {
        let message = format!("Incorrect API key provided: {}.", key.unwrap_or("none"));
        Step::refuse(401, json!({"error": {"message": message, "code": "invalid_api_key"}}))
    };
    reply::respond(step, messages.len())
}

/// The script, and the step in it.
fn place(messages: &[Value]) -> Option<(usize, usize)> {
    messages.iter().enumerate().rev().filter(|(_, message)| message["role"] == "user").find_map(|(at, message)| {
        let content = message["content"].to_string();
        let script = content.rsplit_once(MARK)?.1.split('.').next()?.parse().ok()?;
        Some((script, messages[at..].iter().filter(|later| later["role"] == "assistant").count()))
    })
}
