//! How much of the evidence memory finds, and how fast it searches a large one. All of it goes through the HTTP API.
//!
//! `BROCKET_BENCH_LOCOMO` names LoCoMo's conversations, one user a line.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use brocket_testkit::Api;
use serde_json::{Value, json};
use sqlx::{Connection, SqliteConnection};

use crate::meter::{peak_bytes, resident_bytes};
use crate::server::Shape;
use crate::table::{Column, mib, spread, time};

const SEARCHES: usize = 500;
const MESSAGES: usize = 100_000;

fn users() -> Result<Vec<Value>> {
    let path = std::env::var("BROCKET_BENCH_LOCOMO").context("BROCKET_BENCH_LOCOMO must name the conversations")?;
    let text = std::fs::read_to_string(&path).with_context(|| format!("Cannot read {path}"))?;
    text.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
}

fn list<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value[key].as_array().expect("a list")
}

/// Until every memory is indexed, and the models are loaded.
pub async fn ready(api: &Api) {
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

pub async fn recall(shape: Shape, reranks: bool, column: Column<'_>) -> Result<()> {
    let (users, (setup, _database)) = (users()?, shape.setup(1));
    let stack = setup.local_embeddings().env("BROCKET_RERANK", if reranks { "local" } else { "" }).start().await;
    let (mut total, mut times) = (0.0, Vec::new());
    for (number, user) in users.iter().enumerate() {
        let api = stack.api().member(&format!("user{number}")).await;
        for conversation in list(user, "conversations") {
            api.post("/api/memory/episodes", conversation.clone()).await;
        }
        ready(&api).await;
        for question in list(user, "questions") {
            let (found, evidence) = (search(&api, question, &mut times).await, list(question, "evidence"));
            let hits = evidence.iter().filter(|id| list(&found, "results").iter().any(|hit| hit["message_id"] == **id));
            total += hits.count() as f64 / evidence.len() as f64;
        }
    }
    let how = if reranks { " with the cross-encoder" } else { "" };
    let figures = format!("{:.3}, {}", total / times.len() as f64, spread(&times, [50]));
    column.put(format!("Recall@10 of {} questions{how}, and a search's p50", times.len()), "", figures);
    Ok(())
}

/// The same conversations over and over, under new ids. Only the first round is embedded: the others get copies of
/// its vectors, which saves twenty minutes and changes nothing for a search.
pub async fn search_many(column: Column<'_>) -> Result<()> {
    let (users, stack) = (users()?, Shape::One.setup(1).0.local_embeddings().start().await);
    let (api, round) = (stack.api(), users.iter().flat_map(|user| list(user, "conversations")));
    let (distinct, mut sent) = (round.clone().map(|it| list(it, "messages").len()).sum::<usize>().min(MESSAGES), 0);
    api.post("/api/memory/facts", json!({"content": "This loads the model."})).await;
    ready(&api).await;
    let mut began = Instant::now();
    for (number, conversation) in round.cycle().enumerate() {
        let messages: Vec<_> = list(conversation, "messages").iter().take(MESSAGES - sent).collect();
        sent += messages.len();
        api.post("/api/memory/episodes", json!({"conversation_id": number.to_string(), "messages": messages})).await;
        if sent == distinct {
            ready(&api).await;
            let (rate, peak) =
                (sent as f64 / began.elapsed().as_secs_f64(), peak_bytes(stack.gateway().pid().as_slice()));
            column.put("Messages embedded a second, and peak memory", "", format!("{rate:.0}, {}", mib(peak)));
            began = Instant::now();
        }
        if sent == MESSAGES {
            break;
        }
    }
    let rate = (MESSAGES - distinct) as f64 / began.elapsed().as_secs_f64();
    column.put("Messages imported a second", "", format!("{rate:.0}"));
    stack.stop().await;
    let url = format!("sqlite://{}", stack.data_dir().join("brocket.db").display());
    let mut database = SqliteConnection::connect(&url).await?;
    let copy = "UPDATE passages SET vector = done.vector, space = done.space
                FROM (SELECT text, speaker, vector, space FROM passages WHERE space <> '' GROUP BY 1, 2) AS done
                WHERE passages.space = '' AND passages.text = done.text AND passages.speaker = done.speaker";
    sqlx::query(copy).execute(&mut database).await?;
    database.close().await?;

    stack.start().await;
    assert_eq!(api.get("/api/memory/status").await["pending"], 0);
    let (questions, mut times) = (users.iter().flat_map(|user| list(user, "questions")), Vec::new());
    for question in questions.take(SEARCHES + 1) {
        search(&api, question, &mut times).await;
    }
    column.put(format!("A search of {MESSAGES} messages: p50, p95"), "p95 50 ms", spread(&times[1..], [50, 95]));
    column.put("The first after a start, which builds the index and loads the model", "", time(times[0]));
    column.put("Memory with all of them loaded", "", mib(resident_bytes(stack.gateway().pid().as_slice())));
    Ok(())
}
