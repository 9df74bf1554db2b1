//! Shared state, on both databases.

use std::cell::Cell;
use std::collections::BTreeMap;

use brocket_testkit::{Api, Method, ask, eventually, within};
use futures_util::future::join_all;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};

use crate::client::{at, each, status_of, with};
use crate::{both_shapes, setup};

const STATE: &str = "/api/langgraph/state";
const ITEMS: &str = "/api/langgraph/store/items";

async fn call(api: &Api, method: Method, path: &str, body: Value) -> (u16, Value) {
    api.call(method, &format!("{STATE}/{path}"), body).await
}

async fn get(api: &Api, path: &str) -> Value {
    api.get(&format!("{STATE}/{path}")).await
}

async fn post(api: &Api, path: &str, body: Value) -> Value {
    api.post(&format!("{STATE}/{path}"), body).await
}

async fn put(api: &Api, path: &str, body: Value) -> Value {
    let (status, entry) = call(api, Method::PUT, path, body).await;
    assert_eq!(status, 200, "{path}: {entry}");
    entry
}

async fn status(api: &Api, path: &str) -> u16 {
    status_of(api, Method::GET, &format!("{STATE}/{path}"), Value::Null).await
}

async fn refuses(api: &Api, (method, path): (Method, &str), body: Value, (wanted, words): (u16, &str)) {
    let (status, answer) = call(api, method, path, body).await;
    assert!(status == wanted && answer["detail"].as_str().unwrap().contains(words), "{path}: {status} {answer:.300}");
}

fn write(key: &str, more: Value) -> Value {
    with(json!({"scope": "user", "key": key}), more)
}

#[tokio::test]
async fn a_key_has_versions_a_schema_and_a_twin_in_the_store() {
    for shape in both_shapes() {
        let stack = shape.start().await;
        let api = &stack.api();
        let key = "user/a%2Fb%20%E4%B8%AD";
        assert_eq!(status(api, key).await, 404);
        let first = put(api, key, json!({"value": "one\0", "expected_version": 0})).await;
        assert_eq!((&first["key"], &first["version"]), (&json!("a/b 中"), &json!(1)));
        assert_eq!(get(api, key).await, first);
        refuses(api, (Method::PUT, key), json!({"value": 0, "expected_version": 0}), (409, "exists already")).await;
        put(api, key, json!({"value": null, "expected_version": 1})).await;
        refuses(api, (Method::PUT, key), json!({"value": 0, "expected_version": 1}), (409, "has version 2")).await;
        assert_eq!(get(api, &format!("{key}?version=1")).await, first);
        assert_eq!(status(api, &format!("{key}?version=3")).await, 404);
        refuses(api, (Method::DELETE, &format!("{key}?expected_version=1")), Value::Null, (409, "version 2")).await;
        assert_eq!(call(api, Method::DELETE, key, Value::Null).await.0, 204);
        assert_eq!(status(api, key).await, 404);
        // A writer that still holds version 1 must not take the new key for the old one.
        assert_eq!(put(api, key, json!({"value": 4, "expected_version": 0})).await["version"], 4);
        let versions = get(api, &format!("{key}/versions")).await["entries"].take();
        assert_eq!(each(&versions, "value"), json!([4, null, null, "one\0"]));
        assert_eq!(each(&versions, "deleted"), json!([false, true, false, false]));

        let add = |value: Value| json!({"op": "add", "value": value});
        put(api, "user/n", add(json!(i64::MAX))).await;
        assert_eq!(put(api, "user/n", add(json!(-1))).await["value"], i64::MAX - 1);
        refuses(api, (Method::PUT, "user/n"), add(json!(u64::MAX)), (409, "too large")).await;
        refuses(api, (Method::PUT, "user/n"), json!({"op": "append", "value": 1}), (409, "no list")).await;
        assert_eq!(put(api, key, add(json!(0.5))).await["value"], 4.5);

        let schema = json!({"properties": {"stock": {"minimum": 0}}});
        put(api, "user/shop", json!({"value": {"stock": 1}, "schema": schema})).await;
        refuses(api, (Method::PUT, "user/shop"), json!({"value": {"stock": -1}}), (422, "`stock`")).await;
        let item =
            |stock: i32| json!({"namespace": ["shared_state", "user"], "key": "shop", "value": {"stock": stock}});
        assert_eq!(status_of(api, Method::PUT, ITEMS, item(-1)).await, 422);
        assert_eq!(status_of(api, Method::PUT, ITEMS, item(7)).await, 204);
        let shop = get(api, "user/shop").await;
        assert_eq!([&shop["value"], &shop["version"], &shop["schema"]], [&json!({"stock": 7}), &json!(2), &schema]);
        let as_items = [(json!([1]), json!({"value": [1]})), (json!({"value": 1}), json!({"value": {"value": 1}}))];
        for (value, item) in as_items.into_iter().chain([(json!({"a": 1}), json!({"a": 1}))]) {
            put(api, "user/twin", json!({"value": value})).await;
            assert_eq!(get(api, "user/twin").await["value"], value);
            assert_eq!(api.get(&format!("{ITEMS}?namespace=shared_state.user&key=twin")).await["value"], item);
        }
        api.call(Method::DELETE, ITEMS, json!({"namespace": ["shared_state", "user"], "key": "twin"})).await;
        assert_eq!(get(api, "user/twin?version=4").await["deleted"], true);
    }
}

#[tokio::test]
async fn a_batch_applies_whole_and_once_and_keys_go_with_their_run_or_thread() {
    for shape in both_shapes() {
        let stack = shape.start().await;
        let api = &stack.api();
        let (thread, other) = (api.thread().await, api.thread().await);
        let path = api.begin(&thread, ask("Hello")).await;
        api.follow(&path, Vec::new()).await;
        let run = path.rsplit('/').next().unwrap();
        let ids = json!({"thread_id": thread, "run_id": run});
        let log = |scope: &str| json!({"scope": scope, "key": "log", "op": "append", "value": scope});
        let writes = json!([log("run"), log("thread"), log("user"), log("user"), write("100%_", json!({"value": 1}))]);
        let batch = with(ids.clone(), json!({"writes": writes, "idempotency_key": "call-1"}));
        let answers = join_all((0..3).map(|_| post(api, "batch", batch.clone()))).await;
        assert_eq!(each(&answers[0]["entries"], "version"), json!([1, 1, 1, 2, 1]));
        assert_eq!([&answers[1], &answers[2], &post(api, "batch", batch).await], [&answers[0]; 3]);

        let stale = json!([log("thread"), write("log", json!({"op": "check", "expected_version": 1}))]);
        refuses(api, (Method::POST, "batch"), with(ids.clone(), json!({"writes": stale})), (409, "`log`")).await;
        let select =
            json!([{"scope": "run"}, {"scope": "thread", "keys": ["log", "x"]}, {"scope": "user", "prefix": "l"}]);
        let snapshot = post(api, "snapshot", with(ids, json!({"select": select}))).await;
        assert_eq!(each(&snapshot["entries"], "value"), json!([["run"], ["thread"], ["user", "user"]]));
        assert_eq!(snapshot["cursor"], 5);
        assert_eq!(status(api, &format!("thread/log?thread_id={other}")).await, 404);
        let changed = async |query: &str| each(&get(api, &format!("changes?{query}")).await["entries"], "scope");
        assert_eq!(changed("after=1&limit=2").await, json!(["thread", "user"]));
        assert_eq!(changed(&format!("after=0&thread_id={thread}")).await, json!(["thread"]));
        assert_eq!(changed("after=0&prefix=100%25").await, json!(["user"]));
        assert_eq!(changed("after=0&prefix=%25").await, json!([]));

        assert_eq!(api.call(Method::DELETE, &at(&thread, &format!("/runs/{run}")), Value::Null).await.0, 204);
        assert_eq!(changed("after=0&prefix=log").await, json!(["thread", "user", "user"]));
        refuses(api, (Method::PUT, &format!("run/log?run_id={run}")), json!({"value": 1}), (404, "no run")).await;
        assert_eq!(api.call(Method::DELETE, &at(&thread, ""), Value::Null).await.0, 204);
        assert_eq!(changed("after=0&prefix=log").await, json!(["user", "user"]));
        let namespaces = api.post("/api/langgraph/store/namespaces", json!({})).await;
        assert_eq!(namespaces["namespaces"], json!([["shared_state", "user"]]));
        let gone = format!("thread/log?thread_id={thread}");
        refuses(api, (Method::GET, &gone), Value::Null, (404, "no thread")).await;
        refuses(api, (Method::PUT, &gone), json!({"value": 1}), (404, "no thread")).await;
    }
}

#[tokio::test]
async fn a_key_expires_into_the_feed_and_the_past_is_bounded() {
    for shape in both_shapes() {
        let stack = shape.config("runtime: {event_retention_seconds: 1}").start().await;
        let api = &stack.api();
        put(api, "user/lasting", json!({"value": 1, "ttl_seconds": 3600})).await;
        assert!(put(api, "user/lasting", json!({"op": "add", "value": 1})).await["expires_at"].is_string());
        assert!(put(api, "user/lasting", json!({"value": 1})).await["expires_at"].is_null());
        put(api, "user/brief", json!({"value": 1, "ttl_seconds": 0})).await;
        assert_eq!(status(api, "user/brief").await, 404);
        let expiry = get(api, "changes?after=4&wait=60").await["entries"].take();
        assert_eq!([each(&expiry, "key"), each(&expiry, "deleted")], [json!(["brief"]), json!([true])]);
    }
    for shape in both_shapes() {
        let stack = shape.config("runtime: {event_retention_seconds: 1, state_feed_seconds: 0}").start().await;
        let api = &stack.api();
        let mut writes = vec![write("n", json!({"op": "add", "value": 1})); 30];
        writes.extend([write("secret", json!({"value": "s"})), write("secret", json!({"op": "delete"}))]);
        post(api, "batch", json!({"writes": writes})).await;
        eventually("the feed to let go", || async { (status(api, "changes?after=0").await == 410).then_some(()) })
            .await;
        let kept = each(&get(api, "user/n/versions?limit=100").await["entries"], "value");
        assert_eq!(kept, (11..=30).rev().collect::<Value>());
        assert_eq!(get(api, "user/secret/versions").await["entries"], json!([]));
        assert_eq!(get(api, "changes?after=32").await, json!({"entries": [], "cursor": 32}));
        assert_eq!(status(api, "changes?after=33").await, 410);
    }
}

#[tokio::test]
async fn a_thousand_writers_lose_no_update_and_the_feed_misses_none() {
    const WRITERS: usize = 1000;
    const SWAPPERS: usize = 10;
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum.map(|most| most.min(1 << 16)), ..limit }).ok();
    for (shape, replicas) in [(setup(), 1), (setup().services(2), 2)] {
        let stack = shape.start().await;
        let apis: Vec<_> = (0..replicas).map(|number| stack.replica(number)).collect();
        let api = |number: usize| &apis[number % replicas];
        let moves = (0..WRITERS).map(|number| {
            let add = |key: &str, value: i32| write(key, json!({"op": "add", "value": value}));
            post(api(number), "batch", json!({"writes": [add("from", -1), add("to", 1)]}))
        });
        put(api(0), "user/swapped", json!({"value": 0})).await;
        let swaps = (0..SWAPPERS).map(async |number| {
            loop {
                let seen = get(api(number), "user/swapped").await;
                let next = json!({"value": seen["value"].as_i64().unwrap() + 1, "expected_version": seen["version"]});
                match call(api(number), Method::PUT, "user/swapped", next).await {
                    (200, _) => break,
                    (status, answer) => assert_eq!(status, 409, "{answer}"),
                }
            }
        });
        let follow = async {
            let (mut seen, mut cursor) = (BTreeMap::<String, Vec<i64>>::new(), json!(0));
            while seen.values().flatten().count() < 2 * WRITERS + SWAPPERS + 1 {
                let mut page = get(api(1), &format!("changes?after={cursor}&wait=60")).await;
                for entry in page["entries"].as_array().unwrap() {
                    seen.entry(entry["key"].as_str().unwrap().into())
                        .or_default()
                        .push(entry["value"].as_i64().unwrap());
                }
                cursor = page["cursor"].take();
                let both =
                    post(api(0), "snapshot", json!({"select": [{"scope": "user", "keys": ["from", "to"]}]})).await;
                let sum: i64 = both["entries"].as_array().unwrap().iter().map(|it| it["value"].as_i64().unwrap()).sum();
                assert_eq!(sum, 0, "a snapshot shows half of a batch");
            }
            seen
        };
        let (seen, ..) = within("the writers", async { tokio::join!(follow, join_all(moves), join_all(swaps)) }).await;
        assert_eq!(seen["to"], Vec::from_iter(1..=WRITERS as i64));
        assert_eq!(seen["swapped"], Vec::from_iter(0..=SWAPPERS as i64));
        assert_eq!(get(api(1), "user/from").await["value"], -(WRITERS as i64));
    }
}

/// Three of these batches fill a round, so each round is worked out while an earlier one is committed, or fails.
#[tokio::test]
async fn rounds_that_overlap_repeat_no_batch_and_lose_none_to_a_thread_that_is_deleted() {
    const BATCHES: usize = 30;
    for shape in both_shapes() {
        let stack = shape.start().await;
        let (api, thread) = (&stack.api(), stack.api().thread().await);
        let adds = |scope: &str| vec![json!({"scope": scope, "key": "n", "op": "add", "value": 1}); 100];
        let of_thread = json!({"thread_id": thread, "writes": adds("thread")});
        let writers = (0..BATCHES).map(async |number| {
            let batch = json!({"idempotency_key": number.to_string(), "writes": adds("user")});
            let doomed = call(api, Method::POST, "batch", of_thread.clone());
            let (first, (status, answer), again) =
                tokio::join!(post(api, "batch", batch.clone()), doomed, post(api, "batch", batch));
            assert!(matches!(status, 200 | 404), "{status} {answer}");
            assert_eq!(first, again);
            first["entries"][99]["value"].as_u64().unwrap() as usize
        });
        let delete = async {
            get(api, "changes?after=0&wait=60").await;
            assert_eq!(api.call(Method::DELETE, &at(&thread, ""), Value::Null).await.0, 204);
        };
        let (mut sums, ()) = tokio::join!(join_all(writers), delete);
        sums.sort();
        assert_eq!(sums, Vec::from_iter((1..=BATCHES).map(|count| count * 100)));
        assert_eq!(get(api, "user/n").await["value"], BATCHES * 100);
    }
}

#[tokio::test]
async fn a_replica_that_stops_in_a_write_holds_up_no_other_and_loses_nothing() {
    let stack = setup().services(2).start().await;
    let add = async |replica| put(&stack.replica(replica), "user/n", json!({"op": "add", "value": 1})).await;
    let resumed = Cell::new(false);
    let busy = join_all((0..8).map(async |_| {
        let (mut done, mut in_doubt) = (0, 0);
        while !resumed.get() {
            match call(&stack.replica(0), Method::PUT, "user/n", json!({"op": "add", "value": 1})).await {
                (200, _) => done += 1,
                (503, _) => in_doubt += 1,
                other => panic!("{other:?}"),
            }
        }
        (done, in_doubt)
    }));
    let interrupt = async {
        get(&stack.replica(1), "changes?after=0&wait=60").await;
        stack.runtime(0).pause();
        add(1).await;
        stack.runtime(0).resume();
        resumed.set(true);
    };
    let (counts, ()) = tokio::join!(busy, interrupt);
    let (done, in_doubt) = counts.iter().fold((1, 0), |sum, counts| (sum.0 + counts.0, sum.1 + counts.1));
    let before = add(0).await["value"].as_i64().unwrap() - 1;
    assert!((done..=done + in_doubt).contains(&before), "{before} after {done} writes and {in_doubt} in doubt");
}

#[tokio::test]
async fn what_is_wrong_or_too_large_is_refused_with_its_cause() {
    for shape in both_shapes() {
        let stack = shape.start().await;
        let api = &stack.api();
        let large = "x".repeat(250 << 10);
        for (body, words) in [
            (json!({}), "needs a `value`"),
            (json!({"value": 1, "version": 1}), "version"),
            (json!({"op": "add", "value": "1"}), "must be a number"),
            (json!({"op": "delete", "value": 1}), "takes no `value`"),
            (json!({"value": 1, "ttl_seconds": -1}), "`ttl_seconds`"),
            (json!({"value": 1, "expected_version": -1}), "negative"),
            (json!({"value": 1, "schema": {"type": "text"}}), "not a JSON Schema"),
            (json!({"value": [large, large]}), "256 KiB"),
        ] {
            refuses(api, (Method::PUT, "user/k"), body, (422, words)).await;
        }
        for (path, words) in [("thread/k", "`thread_id`"), ("user/a%00", "NUL"), ("changes?after=0&wait=61", "`wait`")]
        {
            refuses(api, (Method::GET, path), Value::Null, (422, words)).await;
        }
        let many = json!({"writes": vec![write("k", json!({"value": 1})); 101]});
        refuses(api, (Method::POST, "batch"), many, (422, "at most 100")).await;
        assert_eq!(get(api, "changes?after=0&wait=0.01").await, json!({"entries": [], "cursor": 0}));

        join_all((0..33).map(async |key| put(api, &format!("user/{key}"), json!({"value": large})).await)).await;
        refuses(api, (Method::POST, "snapshot"), json!({"select": [{"scope": "user"}]}), (422, "8 MiB")).await;
        assert_eq!(get(api, "changes?after=0").await["cursor"], 17, "a page ends past 4 MiB");
    }
}

#[tokio::test]
async fn another_users_keys_are_not_there() {
    let stack = setup().start().await;
    let api = &stack.api();
    let thread = api.thread().await;
    let theirs = format!("thread/k?thread_id={thread}");
    put(api, &theirs, json!({"value": "theirs"})).await;
    put(api, "user/k", json!({"value": "theirs"})).await;
    stack.stop().await;
    // There is no way to make a second account yet, so the rows are given away in the database.
    let give_away = "import sqlite3, sys, uuid\nowner = str(uuid.uuid4())\n\
        with sqlite3.connect(sys.argv[1]) as db:\n for table in ['threads', 'items', 'item_versions', 'item_clocks']: \
        db.execute(f'UPDATE {table} SET owner_id = ?', [owner])";
    let database = stack.data_dir().join("brocket.db");
    assert!(std::process::Command::new("python3").args(["-c", give_away]).arg(database).status().unwrap().success());
    stack.start().await;
    for path in [&theirs, &format!("{theirs}&version=1"), &format!("changes?after=0&thread_id={thread}")] {
        refuses(api, (Method::GET, path), Value::Null, (404, "no thread")).await;
    }
    refuses(api, (Method::PUT, &theirs), json!({"value": 1}), (404, "no thread")).await;
    assert_eq!([status(api, "user/k").await, status(api, "user/k?version=1").await], [404, 404]);
    assert_eq!(get(api, "changes?after=0").await["entries"], json!([]));
}
