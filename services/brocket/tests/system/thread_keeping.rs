//! Naming, finding, exporting, sharing and rating threads, and looking into their runs.

use brocket_testkit::{Method, Step, ask, eventually};
use serde_json::{Value, json};

use crate::both_shapes;
use crate::client::{at, each, status_of};

#[tokio::test]
async fn a_thread_keeps_its_name_is_found_by_its_words_and_is_shared_as_it_was_until_that_is_revoked() {
    for setup in both_shapes() {
        let stack = setup.start().await;
        let (api, nobody) = (stack.api(), stack.api().with_token(None));
        let (thread, other) = (api.thread().await, api.thread().await);
        let route = |rest: &str| format!("/api/threads/{thread}/{rest}");
        let script = stack.model.script([Step::bash("echo hidden"), Step::say("Puffins nest in burrows.")]);
        api.wait(&thread, ask(&script)).await;
        let patch = async |thread: &str, change| status_of(&api, Method::PATCH, &at(thread, ""), change).await;
        assert_eq!(
            [
                patch(&thread, json!({"title": "Ö *birds*\n", "pinned": true})).await,
                patch(&thread, json!({"title": " "})).await
            ],
            [200, 422]
        );
        patch(&other, json!({"archived": true})).await;
        let token = api.call(Method::PUT, &route("share"), Value::Null).await.1["token"].take();
        api.wait(&thread, ask("And later?")).await;

        let listed =
            api.post("/api/langgraph/threads/search", json!({"archived": false, "select": ["title", "pinned"]})).await;
        assert_eq!(listed, json!([{"title": "Ö *birds*", "pinned": true}]));
        let find = async |query| api.post("/api/conversations/search", json!({"query": query})).await;
        assert_eq!(each(&find("ö").await, "thread_id"), json!([thread]));
        let found = eventually("the answer to be found", || async { find("burrow").await.get(0).cloned() }).await;
        assert_eq!(found["snippet"], "Puffins nest in burrows.");

        let markdown = api.get(&route("export")).await;
        assert!(markdown.as_str().unwrap().starts_with("# Ö \\*birds\\*\n\n## User\n"), "{markdown}");
        assert_eq!(
            api.get(&route("export?format=json")).await["values"]["messages"],
            api.values(&thread).await["messages"]
        );
        let shared = nobody.post("/api/shares/open", json!({"token": token})).await;
        assert_eq!(each(&shared["remarks"], "text"), json!([script, "Puffins nest in burrows."]));
        assert!(!shared.to_string().contains("hidden") && api.get(&route("share")).await["share"]["outdated"] == true);
        api.call(Method::DELETE, &route("share"), Value::Null).await;
        assert_eq!(status_of(&nobody, Method::POST, "/api/shares/open", json!({"token": token})).await, 404);

        let feedback =
            route(&format!("runs/{}/feedback", api.get(&at(&thread, "/runs")).await[0]["run_id"].as_str().unwrap()));
        for (rating, status) in [(1, 200), (-1, 200), (5, 400)] {
            assert_eq!(
                status_of(&api, Method::POST, &feedback, json!({"rating": rating, "comment": "Terse"})).await,
                status
            );
        }
        let report = api.get("/api/feedback").await;
        assert_eq!(
            json!([report["positive"], report["negative"], report["feedback"][0]["comment"]]),
            json!([0, 1, "Terse"])
        );
    }
}

#[tokio::test]
async fn a_timeline_has_each_step_with_the_very_request_that_the_model_got() {
    for setup in both_shapes() {
        let stack = setup.config("memory: {extraction_enabled: false}").start().await;
        let (api, mut rebuilt) = (stack.api(), Vec::new());
        api.post("/api/memory/facts", json!({"content": "Keeps bees.", "pinned": true})).await;
        let (thread, mut runs) = (api.thread().await, Vec::new());
        for _ in 0..2 {
            let steps = [Step::new().reasoning("Hm.").call("bash", json!({"command": "echo 中"})), Step::say("Done.")];
            api.wait(&thread, ask(&stack.model.script(steps))).await;
            runs.push(api.get(&at(&thread, "/runs")).await[0]["run_id"].as_str().unwrap().to_owned());
        }
        api.call(Method::DELETE, "/api/memory", Value::Null).await;
        stack.runtime(0).kill();
        stack.start().await;
        for run in runs {
            let path = at(&thread, &format!("/runs/{run}/timeline"));
            let mut steps = api.get(&path).await["steps"].as_array().unwrap().clone();
            steps.retain(|step| step["kind"] != "aside");
            assert_eq!(each(&json!(steps), "kind"), json!(["start", "model", "tool", "model"]));
            assert!(steps[1]["usage"]["input_tokens"].as_u64() > Some(0) && steps[2]["summary"] == "echo 中");
            for step in [&steps[1], &steps[3]] {
                rebuilt.push(api.get(&format!("{path}/{}/request", step["id"].as_str().unwrap())).await["body"].take());
            }
        }
        assert_eq!(
            rebuilt,
            stack.model.requests().into_iter().filter(|request| request["tools"].is_array()).collect::<Vec<_>>()
        );
    }
}
