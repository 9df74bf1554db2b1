//! How long a write to shared state takes while many clients of one user write at once.
//!
//! `BROCKET_BENCH_WRITERS` sets their number. Each has a connection of its own, and the client is little more
//! than a socket, because it shares the machine with the server.

use std::time::{Duration, Instant};

use brocket_testkit::{Setup, Stack};
use futures_util::future::join_all;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

const WRITES_EACH: u32 = 10;
/// Every success fails the other writers' tries, so the work grows with the square of their number.
const MOST_SWAPPERS: usize = 100;

#[derive(Debug, Clone, Copy)]
enum Load {
    OwnKeys,
    OneKeyAdd,
    OneKeySwap,
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let writers = std::env::var("BROCKET_BENCH_WRITERS").map_or(1000, |text| text.parse().expect("a number"));
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum.map(|most| most.min(1 << 16)), ..limit }).ok();
    let setup = || Setup::new(env!("CARGO_BIN_EXE_brocket"));
    println!("From when a write is due until its commit is answered, in ms: median, p99, most");
    for (name, shape) in [("SQLite, all in one", setup()), ("Postgres, three services", setup().services(1))] {
        let stack = shape.start().await;
        println!("{name}");
        for (what, load) in [("a key each, compare-and-set", Load::OwnKeys), ("one key, add", Load::OneKeyAdd)] {
            measure(&stack, &format!("{what}, with no pause"), load, writers, None).await;
            measure(&stack, &format!("{what}, once a second"), load, writers, Some(Duration::from_secs(1))).await;
        }
        let what = "one key, read and compare-and-set until it succeeds";
        measure(&stack, what, Load::OneKeySwap, writers.min(MOST_SWAPPERS), None).await;
    }
}

async fn measure(stack: &Stack, what: &str, load: Load, writers: usize, period: Option<Duration>) {
    let name = format!("{load:?}-{}", period.is_some());
    let mut clients = Vec::new();
    for _ in 0..writers {
        clients.push(Client::connect(stack).await);
    }
    let (began, each) = (Instant::now(), if matches!(load, Load::OneKeySwap) { 1 } else { WRITES_EACH });
    let tasks = clients.into_iter().enumerate().map(|(number, mut client)| {
        let key = if matches!(load, Load::OwnKeys) { format!("{name}-{number}") } else { name.clone() };
        tokio::spawn(async move {
            let (mut times, mut tries) = (Vec::new(), 0);
            for written in 0..each {
                let turn = f64::from(written) + number as f64 / writers as f64;
                let due = period.map_or_else(Instant::now, |period| began + period.mul_f64(turn));
                if period.is_some() {
                    tokio::time::sleep_until(due.into()).await;
                }
                tries += client.count_up(load, &key, written).await;
                times.push(due.elapsed());
            }
            (times, tries)
        })
    });
    let (times, tries): (Vec<_>, Vec<u32>) = join_all(tasks).await.into_iter().map(|it| it.expect("a writer")).unzip();
    let (mut times, seconds) = (times.concat(), began.elapsed().as_secs_f64());
    times.sort();

    let select = serde_json::json!({"select": [{"scope": "user", "prefix": name}]});
    let snapshot = stack.api().post("/api/langgraph/state/snapshot", select).await;
    let counted: u64 = snapshot["entries"].as_array().into_iter().flatten().filter_map(|it| it["value"].as_u64()).sum();
    assert_eq!(counted, times.len() as u64, "an update was lost");
    let [median, p99, most] =
        [50, 99, 100].map(|share| times[(times.len() * share).div_ceil(100) - 1].as_secs_f64() * 1e3);
    let (rate, tries) = (times.len() as f64 / seconds, f64::from(tries.iter().sum::<u32>()) / times.len() as f64);
    println!(
        "  {writers} writers, {what}: {median:.1}, {p99:.1}, {most:.1}; {rate:.0} a second, {tries:.1} tries each"
    );
}

struct Client {
    socket: BufReader<TcpStream>,
    headers: String,
}

impl Client {
    async fn connect(stack: &Stack) -> Self {
        let url = stack.runtime(0).url();
        let host = url.trim_start_matches("http://");
        let socket = TcpStream::connect(host).await.expect("a connection");
        let headers =
            format!("host: {host}\r\nauthorization: Bearer {}\r\ncontent-type: application/json", stack.token());
        Self { socket: BufReader::new(socket), headers }
    }

    /// Adds one to the key, and returns how many tries that took.
    async fn count_up(&mut self, load: Load, key: &str, written: u32) -> u32 {
        let swap = |seen: u64| format!(r#"{{"value": {}, "expected_version": {seen}}}"#, seen + 1);
        let mut tries = 1;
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
                ((200, _), _) => return tries,
                ((409, _), Load::OneKeySwap) => tries += 1,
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
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(self.socket.read_line(&mut head).await.expect("an answer"), 0, "the server hung up");
        }
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut answer = vec![0; length.expect("a length")];
        self.socket.read_exact(&mut answer).await.expect("a whole answer");
        (head[9..12].parse().expect("a status"), answer)
    }
}
