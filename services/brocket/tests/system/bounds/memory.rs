//! Facts, episodes and documents.

use std::process::Command;

use brocket_testkit::{ask, eventually};
use serde_json::{Value, json};

use super::{Route, assert_refused, bytes, characters, fills, numbered, pages_up_to, takes};
use crate::setup;

/// Converting as many real files would take minutes.
const COPY_THE_DOCUMENT: &str = "
import sqlite3, sys, uuid
with sqlite3.connect(sys.argv[1], timeout=120, isolation_level='IMMEDIATE') as db:
    db.execute('CREATE TEMP TABLE copy AS SELECT * FROM documents')
    for number in range(998):
        db.execute('UPDATE copy SET document_id = ?, hash = ?', [str(uuid.uuid4()), str(number)])
        db.execute('INSERT INTO documents SELECT * FROM copy')
";

#[tokio::test]
async fn facts_episodes_and_queries_are_bounded() {
    let config = "memory: {max_facts: 3, injection_enabled: false, extraction_enabled: false}";
    let stack = setup().config(config).start().await;
    let api = stack.api();
    api.wait(&api.thread().await, ask(&characters(16_001))).await;
    let remembered = eventually("the message to be remembered", || async {
        let listed = api.get("/api/memory/episodes").await;
        let mut texts = listed["episodes"].as_array()?.iter().filter_map(|episode| episode["text"].as_str());
        texts.find(|text| text.starts_with('é')).map(|text| text.chars().count())
    });
    assert_eq!(remembered.await, 16_000);

    let facts = Route::post(&api, "/api/memory/facts");
    facts.takes(4000, (422, "1 to 4000 characters"), |n| json!({"content": characters(n)})).await;
    facts.takes(100, (422, "1 to 100 characters"), |n| json!({"content": "Sails", "category": characters(n)})).await;
    fills(1, (409, "3 facts at most"), async |n| facts.send(json!({"content": format!("Owns boat {n}")})).await).await;
    let section = Route::put(&api, "/api/memory/profile/topOfMind");
    section.takes(8000, (422, "1 to 8000 characters"), |n| json!({"summary": characters(n)})).await;
    let import = Route::post(&api, "/api/memory/import");
    import.refuses((413, "3 facts at most"), json!({"facts": vec![json!({"content": "a"}); 4]})).await;
    import.refuses((413, "over 384 KiB"), json!({"facts": [{"content": bytes(384 << 10)}]})).await;

    let episodes = Route::post(&api, "/api/memory/episodes");
    let log = |messages: Value| json!({"conversation_id": "log", "messages": messages});
    episodes.takes(200, (422, "1 to 200 characters"), |n| log(json!([{"id": characters(n), "content": "a"}]))).await;
    let long = |n| log(json!([{"id": "a", "content": characters(n)}]));
    episodes.takes(100_000, (422, "over 100000 characters"), long).await;
    let many = numbered(10_001).map(|id| json!({"id": id, "content": "a"})).collect();
    episodes.refuses((413, "10000 messages"), log(many)).await;
    pages_up_to(&api, "/api/memory/episodes?limit=", 200, "between 1 and 200").await;

    let search = Route::post(&api, "/api/memory/search");
    search.takes(10_000, (422, "1 to 10000 characters"), |n| json!({"query": characters(n)})).await;
    search.takes(200, (422, "between 1 and 200"), |n| json!({"query": "boat", "limit": n})).await;
}

#[tokio::test]
async fn documents_are_bounded_in_size_and_number() {
    let stack = setup().start().await;
    let api = stack.api();
    // Each slide is a passage.
    let slides: String = (1..=10_001).map(|number| format!("## Slide {number}\na\n")).collect();
    for (text, cause) in [
        (bytes((25 << 20) + 1), "25 MiB"),
        ((bytes(1023) + "\n").repeat(4097), "4 MiB of text"),
        (slides, "10000 passages"),
    ] {
        assert_refused(api.add_document("a.txt", text, false).await, (413, cause));
    }
    let named = async |n: usize| api.add_document(&(bytes(n - 4) + ".txt"), "Puffins", false).await;
    takes(200, (422, "1 to 200 characters"), named).await;

    let database = stack.data_dir().join("brocket.db");
    assert!(Command::new("python3").args(["-c", COPY_THE_DOCUMENT]).arg(database).status().unwrap().success());
    fills(1, (409, "1000 documents"), async |n| api.add_document("a.txt", format!("Tern {n}"), false).await).await;
}
