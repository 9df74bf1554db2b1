//! A LangGraph-API client that checks each run. Every request has a connection of its own.

use std::borrow::Cow;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use futures_util::StreamExt;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::{Method, Request};
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use sse_stream::SseStream;
use tokio::net::TcpStream;
use url::{Host, Url};

use crate::script::Job;

/// Turns a hang into an error.
const RUN_LIMIT: Duration = Duration::from_mins(15);

#[derive(Clone)]
pub struct Client {
    address: SocketAddr,
    base: String,
    token: Option<String>,
    assistant: String,
}

/// From the request for the run.
#[derive(Clone, Copy)]
pub struct Times {
    pub first_token: Duration,
    pub whole: Duration,
}

#[derive(Deserialize)]
struct Piece<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    #[serde(default)]
    content: Value,
}

impl Client {
    pub fn new(url: &str, token: Option<&str>, assistant: &str) -> Result<Self> {
        let url = Url::parse(url).context("--url is no URL")?;
        let host = match url.host() {
            Some(Host::Domain("localhost")) => Some(IpAddr::from(Ipv4Addr::LOCALHOST)),
            Some(Host::Ipv4(address)) => Some(address.into()),
            Some(Host::Ipv6(address)) => Some(address.into()),
            _ => None,
        };
        let host = host.filter(|host| host.is_loopback() && url.scheme() == "http");
        Ok(Self {
            address: (host.context("The URL must be http:// on a loopback address.")?, url.port().unwrap_or(80)).into(),
            base: url.path().trim_end_matches('/').to_owned(),
            token: token.map(Into::into),
            assistant: assistant.into(),
        })
    }

    pub async fn post(&self, path: &str, body: &Value) -> Result<Value> {
        Ok(serde_json::from_slice(&self.open(path, body).await?.collect().await?.to_bytes())?)
    }

    pub async fn thread(&self) -> Result<String> {
        Ok(self.post("/threads", &json!({})).await?["thread_id"].as_str().context("a thread has no id")?.into())
    }

    /// Streams one run, in a new thread if none is given. `on_first` is called at its first token.
    pub async fn run(&self, job: &Job, thread: Option<&str>, on_first: impl Fn()) -> Result<Times> {
        let thread = match thread {
            Some(thread) => thread.to_owned(),
            None => self.thread().await?,
        };
        tokio::time::timeout(RUN_LIMIT, self.listen(job, &thread, on_first)).await.context("a run hangs")?
    }

    async fn listen(&self, job: &Job, thread: &str, on_first: impl Fn()) -> Result<Times> {
        let (began, mut first_token, mut text, mut results) = (Instant::now(), None, String::new(), Vec::new());
        let body = self.open(&format!("/threads/{thread}/runs/stream"), &job.request(&self.assistant)).await?;
        let mut events = SseStream::new(body);
        while let Some(event) = events.next().await.transpose()? {
            let data = event.data.unwrap_or_default();
            match event.event.as_deref() {
                Some(name @ ("error" | "gap")) => bail!("{name} event: {data:.200}"),
                Some("messages") => {}
                _ => continue,
            }
            let (Piece { kind, content }, IgnoredAny) = serde_json::from_str(&data)?;
            let content = match content {
                Value::String(text) => text,
                parts => parts.as_array().into_iter().flatten().filter_map(|part| part["text"].as_str()).collect(),
            };
            match &*kind {
                "tool" | "ToolMessageChunk" => results.push(content),
                "ai" | "AIMessageChunk" if !content.is_empty() => {
                    first_token.get_or_insert_with(|| {
                        on_first();
                        began.elapsed()
                    });
                    text.push_str(&content);
                }
                _ => {}
            }
        }
        let whole = began.elapsed();
        job.check(&text, &results).map(|()| Times { first_token: first_token.unwrap_or(whole), whole })
    }

    async fn open(&self, path: &str, body: &Value) -> Result<Incoming> {
        let socket = TcpStream::connect(self.address).await.context("the server cannot be reached")?;
        socket.set_nodelay(true)?;
        let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(socket)).await?;
        tokio::spawn(connection);
        let mut request = Request::builder().method(Method::POST).uri(format!("{}{path}", self.base));
        request = request.header("host", self.address.to_string()).header("connection", "close");
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let request = request.header("content-type", "application/json");
        let (head, body) =
            sender.send_request(request.body(Full::<Bytes>::from(body.to_string()))?).await?.into_parts();
        ensure!(head.status.is_success(), "{path}: {} {:?}", head.status, body.collect().await?.to_bytes());
        Ok(body)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_server_on_this_machine_can_be_aimed_at() {
        let is_taken = |url| Client::new(url, None, "agent").is_ok();
        assert!(["http://127.0.0.1:2026/api", "http://localhost:1", "http://[::1]:2"].into_iter().all(is_taken));
        assert!(
            !["http://192.0.2.1", "http://example.com", "https://127.0.0.1", "127.0.0.1"].into_iter().any(is_taken)
        );
    }
}
