//! A signed-in client of a running server.

use reqwest::{Method, RequestBuilder, Response, multipart};
use serde_json::{Value, json};

use crate::{Event, Events, eventually, within};

/// Paths are as nginx sees them, such as `/api/langgraph/threads`, and are routed as it would.
/// Methods that return a body fail the test on any status but 2xx.
#[derive(Clone)]
pub struct Api {
    http: reqwest::Client,
    gateway: String,
    runtime: String,
    token: Option<String>,
}

impl Api {
    pub fn new(gateway: &str, runtime: &str, token: Option<&str>) -> Self {
        // No pool: a connection kept to a killed server would fail a request to its successor.
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0);
        let http = http.redirect(reqwest::redirect::Policy::none()).build().expect("an HTTP client");
        Self { http, gateway: gateway.into(), runtime: runtime.into(), token: token.map(Into::into) }
    }

    /// The same server, with another credential or none.
    pub fn with_token(&self, token: Option<&str>) -> Self {
        Self { token: token.map(Into::into), ..self.clone() }
    }

    pub fn token(&self) -> Option<&str> {
        self.token.as_deref()
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let origin = if path.starts_with("/api/langgraph") { &self.runtime } else { &self.gateway };
        let request = self.http.request(method, format!("{origin}{path}"));
        match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    /// The status and the body, whatever they are. A `body` of null is left out.
    pub async fn call(&self, method: Method, path: &str, body: Value) -> (u16, Value) {
        let request = self.request(method, path);
        answer(if body.is_null() { request } else { request.json(&body) }).await
    }

    pub async fn get(&self, path: &str) -> Value {
        success(path, self.call(Method::GET, path, Value::Null).await)
    }

    pub async fn post(&self, path: &str, body: Value) -> Value {
        success(path, self.call(Method::POST, path, body).await)
    }

    /// Returns the new thread's id.
    pub async fn thread(&self) -> String {
        let thread = self.post("/api/langgraph/threads", json!({})).await;
        thread["thread_id"].as_str().expect("a thread has an id").into()
    }

    /// The thread's `values`.
    pub async fn values(&self, thread: &str) -> Value {
        self.get(&format!("/api/langgraph/threads/{thread}/state")).await["values"].take()
    }

    /// Runs to the end, and returns the final values.
    pub async fn wait(&self, thread: &str, body: Value) -> Value {
        self.post(&format!("/api/langgraph/threads/{thread}/runs/wait"), body).await
    }

    /// Starts a run in the background, and returns its path: `/threads/T/runs/R`.
    pub async fn begin(&self, thread: &str, body: Value) -> String {
        let run = self.post(&format!("/api/langgraph/threads/{thread}/runs"), body).await;
        format!("/threads/{thread}/runs/{}", run["run_id"].as_str().expect("a run has an id"))
    }

    pub async fn stream(&self, thread: &str, body: Value) -> Events {
        let path = format!("/api/langgraph/threads/{thread}/runs/stream");
        Events::of(send(self.request(Method::POST, &path).json(&body)).await).await
    }

    /// Listens to a run from after the event `last_id`, or with `-1` from its start.
    pub async fn join(&self, run: &str, last_id: &str) -> Events {
        Events::of(send(self.join_request(run, last_id)).await).await
    }

    /// Adds the rest of a run's stream to `seen`, reconnecting through outages as the SDKs do.
    pub async fn follow(&self, run: &str, mut seen: Vec<Event>) -> Vec<Event> {
        let following = async {
            while !seen.last().is_some_and(Event::is_last) {
                let last_id = seen.last().map_or("-1", |event| event.id.as_deref().expect("every event has an id"));
                let connect = || async {
                    let response = self.join_request(run, last_id).send().await.ok()?;
                    (!response.status().is_server_error()).then_some(response)
                };
                let response = eventually("a server to listen to", connect).await;
                seen.extend(Events::of(response).await.all().await);
            }
        };
        within(&format!("the end of {run}"), following).await;
        seen
    }

    pub async fn upload(&self, thread: &str, name: &str, content: impl Into<Vec<u8>>) -> (u16, Value) {
        self.send_file(&format!("/api/threads/{thread}/uploads"), name, content.into()).await
    }

    /// To the knowledge base.
    pub async fn add_document(&self, name: &str, content: impl Into<Vec<u8>>, published: bool) -> (u16, Value) {
        self.send_file(&format!("/api/memory/documents?published={published}"), name, content.into()).await
    }

    async fn send_file(&self, path: &str, name: &str, content: Vec<u8>) -> (u16, Value) {
        let file = multipart::Part::bytes(content).file_name(name.to_owned());
        answer(self.request(Method::POST, path).multipart(multipart::Form::new().part("files", file))).await
    }

    /// `path` is under `/mnt/user-data`, as in `outputs/a.txt`. `None` when there is no such file.
    pub async fn file(&self, thread: &str, path: &str) -> Option<Vec<u8>> {
        let path = format!("/api/threads/{thread}/artifacts/mnt/user-data/{path}");
        let response = send(self.request(Method::GET, &path)).await;
        let (status, body) = (response.status(), response.bytes().await.expect("a whole body"));
        assert!(status == 200 || status == 404, "{path} answered {status}: {body:?}");
        (status == 200).then(|| body.into())
    }

    /// Like [`Self::file`], for a text that must be there.
    pub async fn text(&self, thread: &str, path: &str) -> String {
        let bytes = self.file(thread, path).await.unwrap_or_else(|| panic!("The thread has no {path}."));
        String::from_utf8(bytes).expect("UTF-8")
    }

    fn join_request(&self, run: &str, last_id: &str) -> RequestBuilder {
        self.request(Method::GET, &format!("/api/langgraph{run}/stream")).header("last-event-id", last_id)
    }
}

/// The body of a run that says `text`, with the stream modes that the web app asks for.
pub fn ask(text: &str) -> Value {
    json!({
        "assistant_id": "lead_agent",
        "input": {"messages": [{"type": "human", "content": text}]},
        "stream_mode": ["messages-tuple", "updates", "custom"],
    })
}

/// Sends a request. A body that is not JSON comes back as a string.
pub async fn answer(request: RequestBuilder) -> (u16, Value) {
    let response = send(request).await;
    let status = response.status().as_u16();
    let body = within("a response's body", response.text()).await.expect("a whole body");
    (status, serde_json::from_str(&body).unwrap_or(Value::String(body)))
}

async fn send(request: RequestBuilder) -> Response {
    within("a response", request.send()).await.expect("the server answers")
}

fn success(path: &str, (status, body): (u16, Value)) -> Value {
    assert!((200..300).contains(&status), "{path} answered {status}: {body}");
    body
}
