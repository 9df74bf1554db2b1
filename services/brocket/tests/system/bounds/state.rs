//! Shared state and the store.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{Route, assert_refused, bytes, nested, numbered, pages_up_to, takes};
use crate::setup;

const STATE: &str = "/api/langgraph/state";

fn writes(prefix: &str, count: usize) -> Value {
    let write = |key: String| json!({"scope": "user", "key": format!("{prefix}{key}"), "value": 1});
    json!({"writes": Value::from_iter(numbered(count).map(write))})
}

#[tokio::test]
async fn keys_values_batches_and_snapshots_are_bounded() {
    let stack = setup().start().await;
    let api = stack.api();
    let key = |name: &str| Route::put(&api, &format!("{STATE}/user/{name}"));
    takes(500, (422, "1 to 500 bytes"), async |n| key(&bytes(n)).send(json!({"value": 1})).await).await;
    key("a").takes(256 << 10, (422, "more than 256 KiB"), |n| json!({"value": bytes(n - 2)})).await;
    // The body around the value is a level too.
    key("a").takes(63, (422, "more than 64 levels"), |n| json!({"value": nested(n)})).await;
    key("a").refuses((422, "too large or deep"), json!({"value": 1, "schema": {"title": bytes(256 << 10)}})).await;
    pages_up_to(&api, &format!("{STATE}/user/a/versions?limit="), 100, "between 1 and 100").await;
    pages_up_to(&api, &format!("{STATE}/changes?after=0&limit="), 1000, "between 1 and 1000").await;

    let store = Route::put(&api, "/api/langgraph/store/items");
    let item = |label: String, key: String| json!({"namespace": [label], "key": key, "value": {}});
    store.takes(1000, (422, "A key has at most 1000 bytes"), |n| item(bytes(1), bytes(n))).await;
    // A label counts one more than its bytes.
    store.takes(999, (422, "a namespace has at most 1,000 bytes"), |n| item(bytes(n), bytes(1))).await;

    let batch = Route::post(&api, &format!("{STATE}/batch"));
    batch.takes(100, (422, "at most 100 writes"), |n| writes("b/", n)).await;
    let once = |n| json!({"writes": [{"scope": "user", "key": "c", "value": 1}], "idempotency_key": bytes(n)});
    batch.takes(500, (422, "An idempotency key has 1 to 500 bytes"), once).await;

    let snapshot = Route::post(&api, &format!("{STATE}/snapshot"));
    let selections = |n| json!({"select": vec![json!({"scope": "user", "keys": ["c"]}); n]});
    snapshot.takes(100, (422, "at most 100 selections"), selections).await;
    let named = |n| json!({"select": [{"scope": "user", "keys": Value::from_iter(numbered(n))}]});
    snapshot.takes(1000, (422, "at most 1000 keys"), named).await;

    let written = join_all((0..100).map(|number| batch.send(writes(&format!("many/{number}/"), 100)))).await;
    assert!(written.iter().all(|(status, _)| *status == 200));
    let all = json!({"select": [{"scope": "user", "prefix": "many/"}]});
    assert_eq!(snapshot.send(all.clone()).await.1["entries"].as_array().unwrap().len(), 10_000);
    batch.send(writes("many/", 1)).await;
    assert_refused(snapshot.send(all).await, (422, "at most 10000 keys"));
}
