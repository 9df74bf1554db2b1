//! What a call to a program agent costs, through the public API of one process.
//!
//! `BROCKET_BENCH_CALLS` is the number of WASM calls in a row, and of Python calls at once.

use std::collections::HashMap;
use std::fs;
use std::time::{Duration, Instant};

use brocket_testkit::{Setup, Stack};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};
use tokio::task::JoinSet;

const MANIFEST: &str = "{name: double, version: 1, description: Doubles n., runtime: python, entry: main.py}";
const DOUBLE: &str = "import json\nprint(json.dumps({'result': 2 * json.loads(input())['params']['n']}))";

#[tokio::main]
async fn main() {
    let calls = std::env::var("BROCKET_BENCH_CALLS").map_or(1000, |count| count.parse().expect("a number"));
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum.map(|most| most.min(1 << 16)), ..limit }).ok();
    let stack = Setup::new(env!("CARGO_BIN_EXE_brocket")).start().await;
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().expect("a client");
    let (url, token) = (stack.gateway().url(), stack.token().to_owned());
    let call = |name: &str, input: Value| {
        let request = http.post(format!("{url}/api/programs/{name}/calls")).bearer_auth(&token);
        let request = request.json(&json!({"input": input}));
        async move {
            let started = Instant::now();
            let outcome: Value = request.send().await.expect("a reply").json().await.expect("JSON");
            (started.elapsed().as_secs_f64() * 1000.0, outcome)
        }
    };

    let text = || json!({"text": "One sentence. And then another. ".repeat(30)});
    println!("WASM, the first call, which compiles: {:.1} ms", call("text-stats", text()).await.0);
    let (mut whole, mut inner) = (Vec::new(), Vec::new());
    for _ in 0..calls {
        let (time, outcome) = call("text-stats", text()).await;
        assert_eq!(outcome["result"]["sentences"], 60, "{outcome}");
        whole.push(time);
        inner.extend(outcome["call"]["duration_ms"].as_f64());
    }
    println!("WASM, {calls} calls in a row, over HTTP: {}", spread(whole));
    println!("WASM, the instance alone: {}", spread(inner));

    let folder = stack.data_dir().join("agents/double");
    fs::create_dir_all(&folder).expect("a folder");
    fs::write(folder.join("main.py"), DOUBLE)
        .and_then(|()| fs::write(folder.join("agent.yaml"), MANIFEST))
        .expect("files");
    stack.api().post("/api/programs/double/reload", Value::Null).await;
    call("double", json!({"n": 0})).await;
    println!("Python, one call alone: {:.1} ms", call("double", json!({"n": 0})).await.0);
    let (before, started) = (memory(&stack), Instant::now());
    let numbered = |n: usize| {
        let call = call("double", json!({"n": n}));
        async move { (n, call.await) }
    };
    let mut all = std::pin::pin!((0..calls).map(numbered).collect::<JoinSet<_>>().join_all());
    let mut peak = before;
    let ended = loop {
        match tokio::time::timeout(Duration::from_millis(250), &mut all).await {
            Ok(ended) => break ended,
            Err(_) => peak = peak.max(memory(&stack)),
        }
    };
    let seconds = started.elapsed().as_secs_f64();
    let failed: Vec<_> = ended.iter().filter(|(n, (_, outcome))| outcome["result"] != 2 * n).collect();
    println!(
        "Python, {calls} calls at once: {} failed, {seconds:.1} s in all, {:.0} a second",
        failed.len(),
        calls as f64 / seconds
    );
    println!("Python, with the wait for a turn: {}", spread(ended.iter().map(|(_, (time, _))| *time).collect()));
    let running = ended.iter().filter_map(|(_, (_, outcome))| outcome["call"]["duration_ms"].as_f64());
    println!("Python, the program alone: {}", spread(running.collect()));
    println!("The server and its sandboxes (PSS): {} MB before, {} MB at the peak", before >> 10, peak >> 10);
    assert!(failed.is_empty(), "{:?}", failed[0]);
}

fn spread(mut times: Vec<f64>) -> String {
    times.sort_by(f64::total_cmp);
    let [median, p95] = [50, 95].map(|percent| times[times.len() * percent / 100]);
    format!("mean {:.2}, median {median:.2}, p95 {p95:.2} ms", times.iter().sum::<f64>() / times.len() as f64)
}

/// In KiB, of the server and all that descend from it.
fn memory(stack: &Stack) -> u64 {
    let field = |pid: u64, file: &str, label: &str| -> Option<u64> {
        let text = fs::read_to_string(format!("/proc/{pid}/{file}")).ok()?;
        text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
    };
    let pids =
        fs::read_dir("/proc").into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let parents: HashMap<u64, u64> = pids.filter_map(|pid| Some((pid, field(pid, "status", "PPid:")?))).collect();
    let server = u64::from(stack.gateway().pid().expect("a running server"));
    let is_ours = |pid: &u64| {
        std::iter::successors(Some(*pid), |pid| parents.get(pid).copied()).take(16).any(|pid| pid == server)
    };
    parents.keys().copied().filter(is_ours).filter_map(|pid| field(pid, "smaps_rollup", "Pss:")).sum()
}
