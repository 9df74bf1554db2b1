//! How long a write to shared state takes while many clients of one user write at once.
//!
//! Each has a connection of its own, and the client is little more than a socket, because it shares the machine with
//! the server.

use std::time::{Duration, Instant};

use brocket_testkit::{Api, Stack};
use futures_util::future::join_all;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::server::Shape;
use crate::table::{Column, spread};

const WRITERS: usize = 1000;
const WRITES_EACH: u32 = 10;
/// Every success fails the other writers' tries, so the work grows with the square of their number.
const SWAPPERS: usize = 100;

#[derive(Debug, Clone, Copy)]
enum Load {
    OwnKeys,
    OneKeyAdd,
    OneKeySwap,
}

pub async fn measure(shape: Shape, column: Column<'_>) {
    let (setup, _database) = shape.setup(1);
    let stack = setup.start().await;
    // The admin's token is known to every process, and any other credential is looked up.
    let (admin, member) = (stack.api(), stack.api().member("writer").await);
    for (what, api, load) in [
        ("a key each, compare-and-set", &admin, Load::OwnKeys),
        ("one key, `add`", &admin, Load::OneKeyAdd),
        ("a key each, as a member", &member, Load::OwnKeys),
    ] {
        for (pace, period) in [("once a second", Some(Duration::from_secs(1))), ("with no pause", None)] {
            let figures = write(&stack, api, load, WRITERS, period).await;
            column.put(format!("{WRITERS} state writers, {what}, {pace}: p50, p99, rate"), "p99 50 ms", figures);
        }
    }
    let measure = format!("{SWAPPERS} writers of one key, who read and compare-and-set until it succeeds");
    column.put(measure, "", write(&stack, &admin, Load::OneKeySwap, SWAPPERS, None).await);
}

/// A write is timed from when it is due until its commit is answered.
async fn write(stack: &Stack, api: &Api, load: Load, writers: usize, period: Option<Duration>) -> String {
    let name = format!("{load:?}-{}", period.is_some());
    let mut clients = Vec::new();
    for _ in 0..writers {
        clients.push(Client::connect(stack, api.token().expect("a credential")).await);
    }
    let (began, each) = (Instant::now(), if matches!(load, Load::OneKeySwap) { 1 } else { WRITES_EACH });
    let tasks = clients.into_iter().enumerate().map(|(number, mut client)| {
        let key = if matches!(load, Load::OwnKeys) { format!("{name}-{number}") } else { name.clone() };
        tokio::spawn(async move {
            let mut times = Vec::new();
            for written in 0..each {
                let turn = f64::from(written) + number as f64 / writers as f64;
                let due = period.map_or_else(Instant::now, |period| began + period.mul_f64(turn));
                if period.is_some() {
                    tokio::time::sleep_until(due.into()).await;
                }
                client.count_up(load, &key, written).await;
                times.push(due.elapsed());
            }
            times
        })
    });
    let times: Vec<_> = join_all(tasks).await.into_iter().flat_map(|it| it.expect("a writer")).collect();
    let rate = times.len() as f64 / began.elapsed().as_secs_f64();

    let select = serde_json::json!({"select": [{"scope": "user", "prefix": name}]});
    let snapshot = api.post("/api/langgraph/state/snapshot", select).await;
    let counted: u64 = snapshot["entries"].as_array().into_iter().flatten().filter_map(|it| it["value"].as_u64()).sum();
    assert_eq!(counted, times.len() as u64, "an update was lost");
    format!("{}, {rate:.0}/s", spread(&times, [50, 99]))
}

struct Client {
    socket: TcpStream,
    headers: String,
}

impl Client {
    async fn connect(stack: &Stack, token: &str) -> Self {
        let url = stack.runtime(0).url();
        let host = url.trim_start_matches("http://");
        let socket = TcpStream::connect(host).await.expect("a connection");
        let headers = format!("host: {host}\r\nauthorization: Bearer {token}\r\ncontent-type: application/json");
        Self { socket, headers }
    }

    /// Adds one to the key.
    async fn count_up(&mut self, load: Load, key: &str, written: u32) {
        let swap = |seen: u64| format!(r#"{{"value": {}, "expected_version": {seen}}}"#, seen + 1);
        loop {
            let body = match load {
                Load::OwnKeys => swap(written.into()),
                Load::OneKeyAdd => r#"{"op": "add", "value": 1}"#.into(),
                Load::OneKeySwap => {
                    let seen: Value = serde_json::from_slice(&self.send("GET", key, "").await.1).expect("JSON");
                    swap(seen["version"].as_u64().unwrap_or_default())
                }
            };
            match (self.send("PUT", key, &body).await, load) {
                ((200, _), _) => return,
                ((409, _), Load::OneKeySwap) => {}
                ((status, answer), _) => panic!("{status}: {}", String::from_utf8_lossy(&answer)),
            }
        }
    }

    async fn send(&mut self, method: &str, key: &str, body: &str) -> (u16, Vec<u8>) {
        let (headers, length) = (&self.headers, body.len());
        let request = format!(
            "{method} /api/langgraph/state/user/{key} HTTP/1.1\r\n{headers}\r\ncontent-length: {length}\r\n\r\n{body}"
        );
        self.socket.write_all(request.as_bytes()).await.expect("an open connection");
        let mut heard = Vec::with_capacity(1024);
        loop {
            assert_ne!(self.socket.read_buf(&mut heard).await.expect("an answer"), 0, "the server hung up");
            if let Some(answer) = whole_answer(&heard) {
                return answer;
            }
        }
    }
}

/// Its status and body, once all of it has come.
fn whole_answer(heard: &[u8]) -> Option<(u16, Vec<u8>)> {
    let (head, body) = str::from_utf8(heard).ok()?.split_once("\r\n\r\n")?;
    let length = head.lines().rev().find_map(|line| line.strip_prefix("content-length: ")?.parse::<usize>().ok());
    (body.len() >= length.expect("a length")).then(|| (head[9..12].parse().expect("a status"), body.into()))
}
