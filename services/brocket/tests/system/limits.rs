//! Each user's budget, runs, rate and storage, and the fairness of the queue.

use brocket_testkit::{Api, Gate, Method, Step, ask, eventually};
use serde_json::{Value, json};

use crate::both_shapes;
use crate::client::{at, status_of};

async fn limit(admin: &Api, user: &Api, limits: Value) {
    let path = format!("/api/users/{}/limits", user.user_id().await);
    assert_eq!(status_of(admin, Method::PUT, &path, limits).await, 200);
}

async fn status(api: &Api, run: &str) -> Value {
    api.get(&format!("/api/langgraph{run}")).await["status"].take()
}

#[tokio::test]
async fn a_spent_budget_ends_the_run_refuses_the_next_and_outlives_the_thread() {
    for setup in both_shapes() {
        let stack = setup.start().await;
        let (admin, ann) = (stack.api(), stack.api().member("=ann").await);
        assert_eq!(status_of(&admin, Method::PUT, "/api/limits", json!({"concurrent_runs": 0})).await, 422);
        limit(&admin, &ann, json!({"monthly_tokens": 1})).await;
        let (thread, script) = (ann.thread().await, stack.model.script([Step::bash("true"), Step::say("Never.")]));
        let ended = ann.wait(&thread, ask(&script)).await;
        assert!(ended["__error__"]["message"].as_str().unwrap().contains("monthly budget of 1 tokens"), "{ended}");
        ann.call(Method::DELETE, &at(&thread, ""), Value::Null).await;
        let refused = ann.request(Method::POST, "/api/langgraph/runs/wait").json(&ask("More")).send().await.unwrap();
        assert!(refused.status() == 429 && refused.headers().contains_key("retry-after"));
        admin.wait(&admin.thread().await, ask("Hello")).await;

        let (own, team) = (ann.get("/api/usage").await, admin.get("/api/usage/team").await);
        assert_eq!(own["by_purpose"]["agent"]["calls"], 1);
        assert_eq!((&team["by_purpose"]["agent"]["calls"], team["users"].as_array().unwrap().len()), (&json!(2), 2));
        assert!(admin.get("/api/usage/team?format=csv").await.as_str().unwrap().contains(r#","'=ann@example.com","#));
        limit(&admin, &ann, json!({})).await;
        assert_eq!(ann.wait(&ann.thread().await, ask("More")).await["messages"][1]["content"], "Done.");
    }
}

#[tokio::test]
async fn runs_past_a_users_limit_wait_and_a_full_server_takes_turns_between_users() {
    for setup in both_shapes() {
        let stack = setup.config("runtime: {max_concurrent_runs: 2}").start().await;
        let (admin, ann, bo) = (stack.api(), stack.api().member("ann").await, stack.api().member("bo").await);
        let begin = async |api: &Api| {
            let gate = Gate::new();
            let script = stack.model.script([Step::new().wait(&gate).text("Done.")]);
            (api.begin(&api.thread().await, ask(&script)).await, gate)
        };
        limit(&admin, &ann, json!({"concurrent_runs": 1})).await;
        let (first, second) = (begin(&ann).await, begin(&ann).await);
        first.1.reached().await;
        bo.wait(&bo.thread().await, ask("There is room for me.")).await;
        assert_eq!(status(&ann, &second.0).await, "pending");

        limit(&admin, &ann, json!({})).await;
        second.1.reached().await;
        let (third, theirs) = (begin(&ann).await, begin(&bo).await);
        first.1.open();
        theirs.1.reached().await;
        assert_eq!(status(&ann, &third.0).await, "pending", "it is older, but its user has a run at work");
        let states = crate::client::each(&ann.get("/api/langgraph/activity").await["runs"], "state");
        assert_eq!(states, json!(["running", "queued", "done"]));
        theirs.1.open();
        third.1.reached().await;
    }
}

#[tokio::test]
async fn requests_and_storage_past_a_users_limits_are_refused_and_bind_nobody_else() {
    for setup in both_shapes() {
        let stack = setup.start().await;
        let (admin, ann) = (stack.api(), stack.api().member("ann").await);
        let thread = ann.thread().await;
        limit(&admin, &ann, json!({"storage_bytes": 100_000})).await;
        assert_eq!(ann.upload(&thread, "a.bin", vec![1; 60_000]).await.0, 200);
        assert_eq!(ann.upload(&thread, "b.bin", vec![1; 60_000]).await.0, 507);
        assert_eq!(ann.add_document("b.txt", "b ".repeat(30_000), false).await.0, 507);
        assert_eq!(ann.get("/api/usage/limits").await["storage"]["files"], 60_000);
        ann.wait(&thread, ask(&stack.model.script([Step::bash("head -c 60000 /dev/zero > c.bin")]))).await;
        assert_eq!(status_of(&ann, Method::POST, &at(&thread, "/runs"), ask("More")).await, 507);
        for (route, body) in [("/copy", json!({})), ("/state", json!({"values": {"notes": "More"}}))] {
            assert_eq!(status_of(&ann, Method::POST, &at(&thread, route), body).await, 507);
        }
        ann.call(Method::DELETE, &at(&thread, ""), Value::Null).await;
        assert_eq!(ann.upload(&ann.thread().await, "b.bin", vec![1; 60_000]).await.0, 200);

        admin.call(Method::PUT, "/api/limits", json!({"requests_per_minute": 2})).await;
        let bo = admin.member("bo").await;
        let refusal = eventually("the rate to bind", || async {
            Some(bo.request(Method::GET, "/api/auth/me").send().await.unwrap()).filter(|it| it.status() == 429)
        });
        assert!(refusal.await.headers().contains_key("retry-after"));
        assert_eq!(
            status_of(&bo, Method::POST, "/api/langgraph/threads", json!({})).await,
            429,
            "the services share one count"
        );
        assert_eq!(status_of(&bo, Method::POST, "/api/langgraph/runs/cancel", json!({"status": "all"})).await, 404);
        assert_eq!(status_of(&bo, Method::POST, "/api/auth/logout", Value::Null).await, 204);
        for api in [&admin, &ann].repeat(5) {
            api.get("/api/auth/me").await;
        }
    }
}

#[tokio::test]
async fn items_shared_state_and_imported_history_count_as_storage_and_can_be_deleted_when_it_is_full() {
    const ITEMS: &str = "/api/langgraph/store/items";
    const BATCH: &str = "/api/langgraph/state/batch";
    const KEY: &str = "/api/langgraph/state/user/notes";
    for setup in both_shapes() {
        let stack = setup.start().await;
        let (admin, ann) = (stack.api(), stack.api().member("ann").await);
        limit(&admin, &ann, json!({"storage_bytes": 10_000})).await;
        let (text, used) = ("é ".repeat(1500), async || ann.get("/api/usage/limits").await["storage"].take());
        let history = |id: &str| json!({"conversation_id": id, "messages": [{"id": "1", "content": text}]});
        let item = json!({"namespace": ["a"], "key": "b", "value": {"c": text}});
        let batch = json!({"idempotency_key": "once", "writes": [{"scope": "user", "key": "notes", "value": text}]});

        ann.post("/api/memory/episodes", history("first")).await;
        assert_eq!(status_of(&ann, Method::PUT, ITEMS, item.clone()).await, 204);
        ann.post("/api/memory/episodes", history("first")).await;
        assert_eq!(used().await, json!({"files": 0, "conversations": 4500, "documents": 0, "items": 4511}));
        let answer = ann.post(BATCH, batch.clone()).await;
        assert_eq!(status_of(&ann, Method::POST, "/api/memory/episodes", history("second")).await, 507);
        let check = json!([{"scope": "user", "key": "notes", "op": "check", "expected_version": 1}]);
        assert_eq!(status_of(&ann, Method::POST, BATCH, json!({"writes": check})).await, 200);
        assert_eq!(
            status_of(&ann, Method::POST, BATCH, json!({"writes": check, "idempotency_key": "kept"})).await,
            507
        );
        assert_eq!(status_of(&ann, Method::PUT, KEY, json!({"value": 1})).await, 507);
        assert_eq!(status_of(&ann, Method::PUT, ITEMS, item.clone()).await, 507);
        assert_eq!(ann.post(BATCH, batch).await, answer, "what was committed is not refused when it is sent again");
        assert_eq!(status_of(&admin, Method::PUT, KEY, json!({"value": text})).await, 200);

        assert_eq!(status_of(&ann, Method::DELETE, KEY, Value::Null).await, 204);
        assert_eq!(status_of(&ann, Method::PUT, KEY, json!({"value": 1})).await, 200);
        ann.call(Method::DELETE, "/api/memory", Value::Null).await;
        assert_eq!(used().await["conversations"], 0);
    }
}

#[tokio::test]
async fn a_reply_that_is_stopped_and_rolled_back_is_still_counted() {
    let (stack, gate) = (crate::setup().start().await, Gate::new());
    let api = stack.api();
    let thread = api.thread().await;
    let run = api.begin(&thread, ask(&stack.model.script([Step::say("Paid for").wait(&gate).text("Never.")]))).await;
    api.join(&run, "-1").await.until(|event| event.name == "messages" && event.data[0]["content"] == "Paid for").await;
    api.post(&format!("/api/langgraph{run}/cancel?wait=true&action=rollback"), json!({})).await;
    let total = api.get("/api/usage").await["total"].take();
    assert!(
        total["input_tokens"].as_u64() > Some(1000) && total["output_tokens"] == 2 && total["estimated"] == true,
        "{total}"
    );
}
