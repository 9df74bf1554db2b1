//! A Chat Completions server that obeys the script in the newest user message that has one.
//!
//! It writes to the socket itself, so that each token is an HTTP chunk of its own, as from a provider, at no more cost
//! than one write for all that are due.

use std::collections::HashMap;
use std::fmt::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};

use crate::script::{Fault, MARK, Script, Step};

const STREAM_HEAD: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n";
/// For a request with no script or no tools, such as that for a title.
const ASIDE: &str = "Scripted side answer";
const KEEPALIVE: Duration = Duration::from_secs(20);

/// It has a thread of its own, and ends when it is dropped.
pub struct Model {
    pub address: SocketAddr,
    released: watch::Sender<bool>,
}

struct Shared {
    tries: Mutex<HashMap<(String, usize), u32>>,
    released: watch::Receiver<bool>,
}

#[derive(Deserialize)]
struct Request<'a> {
    #[serde(borrow)]
    messages: Vec<Message<'a>>,
    tools: Option<&'a RawValue>,
    stream: Option<bool>,
}

#[derive(Deserialize)]
struct Message<'a> {
    role: &'a str,
    content: Option<&'a RawValue>,
}

impl Model {
    pub fn start(port: u16) -> Result<Self> {
        let socket = TcpSocket::new_v4()?;
        socket.set_reuseaddr(true)?;
        socket.bind((Ipv4Addr::LOCALHOST, port).into()).context("the model cannot listen")?;
        let (address, listener) = (socket.local_addr()?, socket.listen(4096)?.into_std()?);
        let (released, mut alive) = watch::channel(false);
        let shared = Arc::new(Shared { tries: Mutex::default(), released: alive.clone() });
        let accept = async move {
            let listener = tokio::net::TcpListener::from_std(listener)?;
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(converse(socket, shared.clone()));
            }
            anyhow::Ok(())
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        std::thread::Builder::new().name("model".into()).spawn(move || {
            runtime.spawn(accept);
            runtime.block_on(async { while alive.changed().await.is_ok() {} });
        })?;
        Ok(Self { address, released })
    }

    /// Lets the replies that hold go on.
    pub fn release(&self) {
        self.released.send_replace(true);
    }
}

async fn converse(socket: TcpStream, shared: Arc<Shared>) -> Result<()> {
    socket.set_nodelay(true)?;
    let mut socket = BufReader::with_capacity(1024, socket);
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            anyhow::ensure!(socket.read_line(&mut head).await? > 0, "the client has gone");
        }
        head.make_ascii_lowercase();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        socket.read_exact(&mut body).await?;
        let reply = serde_json::from_slice(&body).map(|request| Reply::to(&request, body.len(), &shared));
        drop(body);
        match reply {
            Ok(reply) => reply.send(socket.get_mut(), &shared).await?,
            Err(cause) => refuse(socket.get_mut(), 400, &cause.to_string()).await?,
        }
    }
}

struct Reply {
    step: Step,
    text: Option<&'static str>,
    fault: Fault,
    streams: bool,
    prompt_tokens: usize,
}

impl Reply {
    fn to(request: &Request<'_>, bytes: usize, shared: &Shared) -> Self {
        let found = request.tools.and_then(|_| find_script(&request.messages));
        let step = found.as_ref().and_then(|(script, place)| script.steps.get(*place)).cloned();
        let text = step.is_none().then_some(if found.is_some() { "done" } else { ASIDE });
        let mut step = step.unwrap_or_default();
        let fault = step.fault.zip(found).filter(|(fault, (script, place))| {
            let mut tries = shared.tries.lock();
            *tries.entry((script.id.clone(), *place)).and_modify(|tried| *tried += 1).or_insert(1) <= fault.times
        });
        if let (Some(name), Some(tools)) = (&step.tool, request.tools) {
            fill_in(&mut step.args, name, tools);
        }
        let (fault, streams) = (fault.map(|(fault, _)| fault).unwrap_or_default(), request.stream == Some(true));
        Self { step, text, fault, streams, prompt_tokens: bytes / 4 }
    }

    async fn send(self, socket: &mut TcpStream, shared: &Shared) -> Result<()> {
        let Self { step, text, fault, streams, prompt_tokens } = self;
        if let Some(status) = fault.status {
            return refuse(socket, status, "injected fault").await;
        }
        let (id, tokens) = (fastrand::u64(..), text.map(str::to_owned).into_iter().chain(step.tokens()));
        let (finish, made) = (if step.tool.is_some() { "tool_calls" } else { "stop" }, step.text_tokens as usize + 1);
        let usage =
            json!({"prompt_tokens": prompt_tokens, "completion_tokens": made, "total_tokens": prompt_tokens + made});
        let call = |arguments: String| {
            let function = json!({"name": step.tool, "arguments": arguments});
            json!([{"index": 0, "id": format!("call_{id:x}"), "type": "function", "function": function}])
        };
        if !streams {
            let calls = step.tool.as_ref().map(|_| call(step.args.to_string()));
            let message = json!({"role": "assistant", "content": tokens.collect::<String>(), "tool_calls": calls});
            let choices = json!([{"index": 0, "message": message, "finish_reason": finish}]);
            let reply = json!({"id": format!("chatcmpl-{id:x}"), "object": "chat.completion", "created": 0,
                               "model": "scripted", "choices": choices, "usage": usage});
            return send_json(socket, 200, &reply).await;
        }

        let opening = format!(
            r#"data: {{"id":"chatcmpl-{id:x}","created":0,"model":"scripted","object":"chat.completion.chunk""#
        );
        let event = |delta: &str, finish: &str| {
            format!(r#"{opening},"choices":[{{"index":0,"delta":{delta},"finish_reason":{finish}}}]}}"#)
        };
        let calls = step.tool.iter().flat_map(|_| {
            let arguments = json!([{"index": 0, "function": {"arguments": step.args.to_string()}}]);
            [call(String::new()), arguments].map(|calls| json!({"tool_calls": calls}).to_string())
        });
        let deltas = tokens.map(|token| format!(r#"{{"content":"{token}"}}"#)).chain(calls);
        let (mut out, began) = (STREAM_HEAD.to_owned(), Instant::now());
        add(&mut out, &event(r#"{"role":"assistant","content":""}"#, "null"));
        for (number, delta) in (0..).zip(deltas.take(fault.cut_after.unwrap_or(usize::MAX))) {
            if number > 0 && (step.delay_ms > 0 || step.hold) {
                flush(socket, &mut out).await?;
                // On a fixed schedule, so that a slow reader does not lengthen the reply.
                sleep_until(began + Duration::from_millis(step.delay_ms.into()) * number).await;
            }
            let mut released = shared.released.clone();
            while number > 0 && step.hold && timeout(KEEPALIVE, released.wait_for(|it| *it)).await.is_err() {
                add(&mut out, &event("{}", "null"));
                flush(socket, &mut out).await?;
            }
            add(&mut out, &event(&delta, "null"));
        }
        if fault.cut_after.is_some() {
            flush(socket, &mut out).await?;
            anyhow::bail!("the script cuts the connection");
        }
        add(&mut out, &event("{}", &format!("\"{finish}\"")));
        add(&mut out, &format!(r#"{opening},"choices":[],"usage":{usage}}}"#));
        add(&mut out, "data: [DONE]");
        out.push_str("0\r\n\r\n");
        flush(socket, &mut out).await
    }
}

fn add(out: &mut String, event: &str) {
    write!(out, "{:x}\r\n{event}\n\n\r\n", event.len() + 2).ok();
}

async fn flush(socket: &mut TcpStream, out: &mut String) -> Result<()> {
    socket.write_all(out.as_bytes()).await?;
    out.clear();
    Ok(())
}

async fn refuse(socket: &mut TcpStream, status: u16, message: &str) -> Result<()> {
    let kind = if status == 429 { "rate_limit_exceeded" } else { "server_error" };
    send_json(socket, status, &json!({"error": {"message": message, "type": kind, "code": kind}})).await
}

async fn send_json(socket: &mut TcpStream, status: u16, body: &Value) -> Result<()> {
    let body = body.to_string();
    let head = format!("HTTP/1.1 {status} \r\ncontent-type: application/json\r\ncontent-length: {}", body.len());
    flush(socket, &mut format!("{head}\r\n\r\n{body}")).await
}

/// With the number of replies since, which picks the step.
fn find_script(messages: &[Message<'_>]) -> Option<(Script, usize)> {
    messages.iter().enumerate().rev().filter(|(_, message)| message.role == "user").find_map(|(at, message)| {
        let text: String = match serde_json::from_str(message.content?.get()).ok()? {
            Value::String(text) => text,
            parts => parts.as_array()?.iter().filter_map(|part| part["text"].as_str()).collect(),
        };
        // A recalled message may quote an older script.
        let own = text.split("<memory>").map(|part| part.split_once("</memory>").map_or(part, |(_, after)| after));
        let own: String = own.collect();
        let script = serde_json::Deserializer::from_str(own.rsplit_once(MARK)?.1).into_iter().next()?.ok()?;
        Some((script, messages[at..].iter().filter(|later| later.role == "assistant").count()))
    })
}

/// Another server's tool may demand more than the script gives, such as a description.
fn fill_in(arguments: &mut Value, name: &str, tools: &RawValue) {
    #[derive(Deserialize)]
    struct Tool {
        function: Function,
    }
    #[derive(Deserialize)]
    struct Function {
        name: String,
        parameters: Parameters,
    }
    #[derive(Deserialize)]
    struct Parameters {
        #[serde(default)]
        required: Vec<String>,
    }
    let tools: Vec<Tool> = serde_json::from_str(tools.get()).unwrap_or_default();
    let required =
        tools.into_iter().filter(|it| it.function.name == name).flat_map(|it| it.function.parameters.required);
    if let Some(arguments) = arguments.as_object_mut() {
        required.for_each(|name| _ = arguments.entry(name).or_insert_with(|| "scripted".into()));
    }
}
