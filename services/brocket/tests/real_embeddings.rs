//! The models that run in the gateway, downloaded from the hub as a user's server does it.

#![cfg(test)]

use brocket_testkit::{Setup, eventually};
use serde_json::{Value, json};

const SAID: [&str; 4] = [
    "I never eat meat or fish.",
    "My bicycle has a flat tyre.",
    "The invoice went out on Monday.",
    "Our puppy chews everything.",
];

#[tokio::test]
async fn the_default_model_finds_by_meaning_alone_and_knows_when_nothing_is_relevant() {
    let stack =
        Setup::new(env!("CARGO_BIN_EXE_brocket")).local_embeddings().env("BROCKET_RERANK", "local").start().await;
    let api = stack.api();
    assert!(!stack.data_dir().join("embeddings").exists(), "nothing is downloaded before it is needed");
    for text in SAID {
        api.post("/api/memory/facts", json!({"content": text})).await;
    }
    let relevant = async |query: &str| {
        let whole = || async {
            let indexed = api.get("/api/memory/status").await["pending"] == 0;
            Some(api.post("/api/memory/search", json!({"query": query})).await)
                .filter(|it| indexed && it["degraded"].is_null())
        };
        let found = eventually("both models", whole).await;
        let hits = found["results"].as_array().unwrap().iter().filter(|hit| hit["relevant"] == true);
        hits.map(|hit| hit["text"].clone()).collect::<Value>()
    };
    assert_eq!(relevant("vegetarian dinner").await[0], SAID[0]);
    assert_eq!(relevant("How do I fix a puncture on a bike?").await, json!([SAID[1]]));
    assert_eq!(relevant("dog training").await, json!([SAID[3]]));
    assert_eq!(relevant("Explain TLS handshakes").await, json!([]));
}
