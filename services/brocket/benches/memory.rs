//! How much of the evidence memory finds, and how fast it searches a large one. All of it goes through the HTTP API.
//!
//! `BROCKET_BENCH_LOCOMO` names LoCoMo's conversations, one user a line. `BROCKET_BENCH_MESSAGES` is the size of the
//! large memory. Arguments pick from `sqlite`, `postgres`, `rerank-sqlite`, `rerank-postgres` and `large`.

use std::time::{Duration, Instant};

use brocket_testkit::{Api, Setup, Stack};
use serde_json::{Value, json};
use sqlx::{Connection, SqliteConnection};

const SEARCHES: usize = 500;

#[tokio::main]
async fn main() {
    let usual = || format!("{}/../../../shared/data/locomo-five.jsonl", env!("CARGO_MANIFEST_DIR"));
    let path = std::env::var("BROCKET_BENCH_LOCOMO").unwrap_or_else(|_| usual());
    let text =
        std::fs::read_to_string(&path).unwrap_or_else(|cause| panic!("{path}: {cause}. Set BROCKET_BENCH_LOCOMO."));
    let users: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).expect("a line of JSON")).collect();
    let picked: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let is_picked = |name: &str| picked.is_empty() || picked.iter().any(|word| word == name);
    let setup = || Setup::new(env!("CARGO_BIN_EXE_brocket")).local_embeddings();
    let reranking = || setup().env("BROCKET_RERANK", "local");
    for (name, setup) in [
        ("sqlite", setup()),
        ("postgres", setup().services(1)),
        ("rerank-sqlite", reranking()),
        ("rerank-postgres", reranking().services(1)),
    ] {
        if is_picked(name) {
            recall(name, &setup.start().await, &users).await;
        }
    }
    if is_picked("large") {
        let messages = std::env::var("BROCKET_BENCH_MESSAGES").map_or(100_000, |text| text.parse().expect("a number"));
        large(&setup().start().await, &users, messages).await;
    }
}

fn list<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value[key].as_array().expect("a list")
}

/// Until every memory is indexed, and the models are loaded.
async fn ready(api: &Api) {
    while api.get("/api/memory/status").await["pending"] != 0
        || api.post("/api/memory/search", json!({"query": "ready"})).await["degraded"].is_string()
    {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

async fn search(api: &Api, question: &Value, times: &mut Vec<Duration>) -> Value {
    let began = Instant::now();
    let found = api.post("/api/memory/search", json!({"query": question["query"], "limit": 10})).await;
    times.push(began.elapsed());
    assert!(found["degraded"].is_null(), "{}", found["degraded"]);
    found
}

fn spread(mut times: Vec<Duration>) -> String {
    times.sort();
    let [p50, p95] = [50, 95].map(|share| times[(times.len() * share).div_ceil(100) - 1]);
    format!("p50 {p50:.1?}, p95 {p95:.1?}")
}

async fn recall(name: &str, stack: &Stack, users: &[Value]) {
    let (mut total, mut times, mut each) = (0.0, Vec::new(), Vec::new());
    for (number, user) in users.iter().enumerate() {
        let (api, mut sum) = (stack.api().member(&format!("user{number}")).await, 0.0);
        for conversation in list(user, "conversations") {
            api.post("/api/memory/episodes", conversation.clone()).await;
        }
        ready(&api).await;
        for question in list(user, "questions") {
            let (found, evidence) = (search(&api, question, &mut times).await, list(question, "evidence"));
            let hits = evidence.iter().filter(|id| list(&found, "results").iter().any(|hit| hit["message_id"] == **id));
            sum += hits.count() as f64 / evidence.len() as f64;
        }
        each.push(sum / list(user, "questions").len() as f64);
        total += sum;
    }
    let questions = times.len();
    println!(
        "{name}: recall@10 {:.3} over {questions} questions, by user {each:.3?}; {}",
        total / questions as f64,
        spread(times)
    );
}

/// The same conversations over and over, under new ids. Only the first round is embedded: the others get copies of
/// its vectors, which saves twenty minutes and changes nothing for a search.
async fn large(stack: &Stack, users: &[Value], size: usize) {
    let (api, round) = (stack.api(), users.iter().flat_map(|user| list(user, "conversations")));
    let (distinct, mut sent) = (round.clone().map(|it| list(it, "messages").len()).sum::<usize>().min(size), 0);
    api.post("/api/memory/facts", json!({"content": "This loads the model."})).await;
    ready(&api).await;
    let mut began = Instant::now();
    for (number, conversation) in round.cycle().enumerate() {
        let messages: Vec<_> = list(conversation, "messages").iter().take(size - sent).collect();
        sent += messages.len();
        api.post("/api/memory/episodes", json!({"conversation_id": number.to_string(), "messages": messages})).await;
        if sent == distinct {
            ready(&api).await;
            let (rate, peak) = (sent as f64 / began.elapsed().as_secs_f64(), memory(stack, "VmHWM"));
            println!("large: {sent} messages embedded at {rate:.0} a second; peak {peak} MiB");
            began = Instant::now();
        }
        if sent == size {
            break;
        }
    }
    println!(
        "large: {size} messages, imported at {:.0} a second",
        (size - distinct) as f64 / began.elapsed().as_secs_f64()
    );
    stack.stop().await;
    let url = format!("sqlite://{}", stack.data_dir().join("brocket.db").display());
    let mut database = SqliteConnection::connect(&url).await.expect("the server's database");
    let copy = "UPDATE passages SET vector = done.vector, space = done.space
                FROM (SELECT text, speaker, vector, space FROM passages WHERE space <> '' GROUP BY 1, 2) AS done
                WHERE passages.space = '' AND passages.text = done.text AND passages.speaker = done.speaker";
    sqlx::query(copy).execute(&mut database).await.expect("the copy");
    database.close().await.expect("a clean close");

    stack.start().await;
    assert_eq!(api.get("/api/memory/status").await["pending"], 0);
    let (questions, mut times) = (users.iter().flat_map(|user| list(user, "questions")), Vec::new());
    for question in questions.take(SEARCHES + 1) {
        search(&api, question, &mut times).await;
    }
    let (first, resident) = (times.remove(0), memory(stack, "VmRSS"));
    println!("large: the first search after a start {first:.1?}, then {}; {resident} MiB", spread(times));
}

fn memory(stack: &Stack, figure: &str) -> u64 {
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", stack.gateway().pid().expect("it runs"))).expect("Linux");
    let line = status.lines().find(|line| line.starts_with(figure)).expect("the figure");
    line.split_whitespace().nth(1).and_then(|kib| kib.parse::<u64>().ok()).expect("a number") / 1024
}
