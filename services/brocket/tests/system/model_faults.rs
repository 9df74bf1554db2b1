//! What a person sees when the model fails or never finishes. The thread always works afterwards.

use brocket_testkit::{Api, Model, Port, Screen, Step, ask};
use serde_json::{Value, json};

use crate::errand::contents;
use crate::setup;

/// The message of a run that must fail, which the stream, the run and the thread all give.
async fn failure(api: &Api, thread: &str, body: Value) -> String {
    let events = api.stream(thread, body).await;
    let run = events.run.clone();
    let last = events.all().await.pop().unwrap();
    assert_eq!(last.name, "error", "{last:?}");
    for path in [run, format!("/threads/{thread}")] {
        let stored = api.get(&format!("/api/langgraph{path}")).await;
        assert_eq!([&stored["status"], &stored["error"]], [&json!("error"), &last.data], "{path}");
    }
    last.data["message"].as_str().unwrap().into()
}

async fn assert_works(api: &Api, thread: &str, model: &Model) {
    let values = api.wait(thread, ask(&model.script([Step::say("Working again.")]))).await;
    assert_eq!(contents(&values, "ai").last(), Some(&"Working again."), "{values}");
}

#[tokio::test]
async fn a_wrong_key_or_url_fails_the_run_with_a_message_that_says_which() {
    let (model, closed) = (Model::start().await, Port::reserve());
    let cases = [
        ("key", model.url().to_owned(), "sk-mistaken", "refused the API key"),
        ("path", model.url().replace("/v1", ""), Model::KEY, "is not a model endpoint"),
        ("port", closed.url(), Model::KEY, "Could not connect to the model"),
    ];
    let entries = cases.iter().map(|(name, url, key, _)| {
        json!({"name": name, "model": "scripted", "base_url": url, "api_key": key, "max_retries": 1})
    });
    let stack = setup().config(format!("models: {}", entries.collect::<Value>())).start().await;
    let api = stack.api();
    let thread = api.thread().await;
    let asking = |name: &str, text: &str| {
        let mut body = ask(text);
        body["context"] = json!({"model_name": name});
        body
    };
    for (name, _, key, cause) in cases {
        let message = failure(&api, &thread, asking(name, "Hello.")).await;
        assert!(message.contains(cause) && !message.contains(key), "{message}");
        assert!(!stack.gateway().log().contains(key));
    }
    assert_eq!(model.requests().len(), 1, "A wrong key is not worth a second try.");
    assert_eq!(contents(&api.wait(&thread, asking("scripted", "Hello.")).await, "ai"), ["Done."]);
}

#[tokio::test]
async fn a_transient_failure_is_retried_and_no_text_is_doubled() {
    let stack = setup().start().await;
    let api = stack.api();
    let half = "data: {\"choices\":[{\"delta\":{\"content\":\"One \"}}]}\n\n";
    let faults = [
        Step::say("One ").cut(),
        Step::raw([half, "data: {\"error\":{\"message\":\"overloaded\",\"code\":503}}\n\n"]),
        Step::refuse(429, "Slow down.").header("retry-after", "0"),
    ];
    for fault in faults {
        let thread = api.thread().await;
        let prompt = stack.model.script([Step::say("One ").text("two.").after_faults(1, fault)]);
        let events = api.stream(&thread, ask(&prompt)).await.all().await;
        assert_eq!(events.iter().filter(|event| event.data["type"] == "llm_retry").count(), 1);
        assert_eq!(Screen::of(&events).text(), "One two.");
        assert_eq!(contents(&api.values(&thread).await, "ai"), ["One two."]);
    }
}

#[tokio::test]
async fn an_empty_answer_after_a_tool_result_is_retried_and_then_a_visible_failure() {
    let stack = setup().start().await;
    let api = stack.api();
    let thread = api.thread().await;
    let prompt = stack.model.script([Step::bash("true"), Step::say("At last.").after_faults(1, Step::new())]);
    assert_eq!(contents(&api.wait(&thread, ask(&prompt)).await, "ai").last(), Some(&"At last."));

    stack.model.otherwise(Step::new());
    let message = failure(&api, &thread, ask(&stack.model.script([Step::bash("true")]))).await;
    assert!(message.contains("empty"), "{message}");
    assert_works(&api, &thread, &stack.model).await;
}

#[tokio::test]
async fn a_call_that_was_cut_off_never_runs_and_the_model_is_told_why() {
    let stack = setup().start().await;
    let api = stack.api();
    let thread = api.thread().await;
    let function = json!({"name": "bash", "arguments": "{\"command\": \"touch ../outputs/ran"});
    let choice = json!({"delta": {"tool_calls": [{"id": "a", "function": function}]}, "finish_reason": "length"});
    let prompt = stack.model.script([Step::raw([format!("data: {}\n\n", json!({"choices": [choice]}))])]);

    assert_eq!(contents(&api.wait(&thread, ask(&prompt)).await, "ai").last(), Some(&"Done."));

    assert_eq!(api.file(&thread, "outputs/ran").await, None);
    let result = stack.model.requests()[1]["messages"][3].take();
    assert!(result["tool_call_id"] == "a" && result["content"].to_string().contains("cut off"), "{result}");
}

#[tokio::test]
async fn a_model_that_never_finishes_is_stopped_at_the_step_limit() {
    let stack = setup().config("runtime: {max_model_calls: 3}").start().await;
    let api = stack.api();
    let thread = api.thread().await;
    stack.model.otherwise(Step::bash("true"));

    let message = failure(&api, &thread, ask("Go on for ever.")).await;
    assert!(message.contains('3') && message.contains("max_model_calls"), "{message}");
    assert_eq!(stack.model.requests().len(), 3);

    let mut body = ask("And again.");
    body["config"] = json!({"recursion_limit": 2});
    let message = failure(&api, &thread, body).await;
    assert!(message.contains("recursion_limit"), "{message}");
    assert_eq!(stack.model.requests().len(), 4);
    assert_works(&api, &thread, &stack.model).await;
}
