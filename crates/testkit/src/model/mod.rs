//! A scripted model that speaks Chat Completions, Responses and Anthropic Messages, and refuses what providers do.
//!
//! The request alone picks the reply: the newest user message that names a script picks the script,
//! and the number of replies after it the step. So a retried or resumed request gets the same reply.

mod anthropic;
mod chat;
mod embeddings;
mod gate;
mod protocol;
mod reply;
mod responses;
mod rules;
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

use self::anthropic::Messages;
use self::chat::Chat;
pub use self::gate::Gate;
use self::protocol::{Protocol, Seal, Speaker};
use self::responses::Responses;
pub use self::step::Step;

const MARK: &str = "Follow script number ";
/// In the instructions for drawing facts from what a person said.
const EXTRACTION: &str = "lasting facts";

pub struct Model {
    url: String,
    book: Arc<Mutex<Book>>,
    server: JoinHandle<()>,
}

#[derive(Default)]
struct Book {
    scripts: Vec<Vec<Step>>,
    otherwise: Step,
    aside: Option<Step>,
    extraction: Option<Step>,
    extractions: Vec<Value>,
    requests: Vec<Value>,
    headers: HeaderMap,
    violations: Vec<String>,
    embeddings: embeddings::Embeddings,
    secret: u64,
}

impl Model {
    /// The only key that it accepts.
    pub const KEY: &str = "sk-scripted-model";

    pub async fn start() -> Self {
        let book = Book { otherwise: Step::say("Done."), ..Book::default() };
        let book = Arc::new(Mutex::new(book));
        let routes = Router::new()
            .route("/v1/chat/completions", post(complete::<Chat>))
            .route("/v1/responses", post(complete::<Responses>))
            .route("/v1/messages", post(complete::<Messages>))
            .route("/openai/v1/responses", post(complete::<Responses>))
            .route("/openai/deployments/{name}/chat/completions", post(complete::<Chat>))
            .route("/v1/embeddings", post(embeddings::embed));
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

    /// The reply to any request that offers no tools, as those for titles and summaries do.
    pub fn aside(&self, step: Step) {
        self.book.lock().aside = Some(step);
    }

    /// The reply to a request to draw facts from what was said. At first it finds none.
    pub fn extraction(&self, step: Step) {
        self.book.lock().extraction = Some(step);
    }

    /// Those requests come at no set time, so they are listed here alone.
    pub fn extractions(&self) -> Vec<Value> {
        self.book.lock().extractions.clone()
    }

    /// The bodies of all other requests so far, oldest first.
    pub fn requests(&self) -> Vec<Value> {
        self.book.lock().requests.clone()
    }

    /// A header of the newest request.
    pub fn header(&self, name: &str) -> Option<String> {
        Some(self.book.lock().headers.get(name)?.to_str().ok()?.into())
    }

    /// Why requests were refused as invalid. A client that mends a refused request still leaves a line here.
    pub fn violations(&self) -> Vec<String> {
        self.book.lock().violations.clone()
    }

    /// Voids every signature and all encrypted reasoning so far, as a move to another account does.
    pub fn change_secret(&self) {
        self.book.lock().secret += 1;
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.abort();
    }
}

type Shared = State<Arc<Mutex<Book>>>;

async fn complete<P: Protocol>(State(book): Shared, headers: HeaderMap, Json(request): Json<Value>) -> Response {
    let (turns, wrong_key) = (P::turns(&request), wrong_key(&headers));
    let extracts = request["tools"].is_null() && request.to_string().contains(EXTRACTION);
    let (step, seal) = {
        let mut book = book.lock();
        let seal = Seal::new(book.secret, &request["model"]);
        let step = match (wrong_key, P::check(&request, &headers, seal)) {
            (Some(refusal), _) => refusal,
            (None, Err(violation)) => {
                let error = json!({"type": "invalid_request_error", "message": violation});
                book.violations.push(violation);
                Step::refuse(400, json!({"error": error}))
            }
            (None, Ok(())) if extracts => book.extraction.clone().unwrap_or_else(|| Step::say("{}")),
            (None, Ok(())) => {
                let scripted = place(&turns).and_then(|(script, step)| book.scripts.get(script)?.get(step));
                let aside = book.aside.as_ref().filter(|_| request["tools"].is_null());
                aside.or(scripted).unwrap_or(&book.otherwise).clone()
            }
        };
        if extracts {
            book.extractions.push(request.clone());
        } else {
            book.requests.push(request.clone());
            book.headers = headers;
        }
        (step, seal)
    };
    reply::respond(step.resolve(&request), P::new(&request, seal))
}

fn wrong_key(headers: &HeaderMap) -> Option<Step> {
    let header = |name| headers.get(name)?.to_str().ok();
    let bearer = header("authorization").and_then(|value| value.strip_prefix("Bearer "));
    let key = bearer.or(header("x-api-key")).or(header("api-key"));
    let message = format!("Incorrect API key provided: {}.", key.unwrap_or("none"));
    (key != Some(Model::KEY))
        .then(|| Step::refuse(401, json!({"error": {"message": message, "code": "invalid_api_key"}})))
}

/// A recalled message may name a script too.
fn without_memories(text: &str) -> String {
    text.split("<memory>").map(|part| part.split_once("</memory>").map_or(part, |(_, after)| after)).collect()
}

/// The script, and the step in it.
fn place(turns: &[Speaker]) -> Option<(usize, usize)> {
    turns.iter().enumerate().rev().find_map(|(at, turn)| {
        let Speaker::User(content) = turn else { return None };
        let script = without_memories(&content.to_string()).rsplit_once(MARK)?.1.split('.').next()?.parse().ok()?;
        Some((script, turns[at..].iter().filter(|later| matches!(later, Speaker::Model)).count()))
    })
}
