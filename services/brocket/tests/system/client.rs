//! Short ways to say what the tests of the LangGraph API all say.

use brocket_testkit::{Api, Method};
use serde_json::{Value, json};

/// A path under a thread, as the client needs it.
pub fn at(thread: &str, rest: &str) -> String {
    format!("/api/langgraph/threads/{thread}{rest}")
}

/// A run's body with more fields.
pub fn with(mut body: Value, more: Value) -> Value {
    body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    body
}

/// The body of a run with no input.
pub fn carry_on(more: Value) -> Value {
    with(json!({"assistant_id": "lead_agent"}), more)
}

/// Each message's type, and a person's first word in its place.
pub fn shape(values: &Value) -> Vec<&str> {
    let messages = values["messages"].as_array().unwrap_or_else(|| panic!("no messages in {values}"));
    let word = |message: &'_ Value| if message["type"] == "human" { "content" } else { "type" };
    messages.iter().map(|message| message[word(message)].as_str().unwrap().split(' ').next().unwrap()).collect()
}

/// One field of each item of a list.
pub fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap_or_else(|| panic!("{list} is no list")).iter().map(|item| item[field].clone()).collect()
}

pub async fn status_of(api: &Api, method: Method, path: &str, body: Value) -> u16 {
    let (status, reply) = api.call(method, path, body).await;
    assert!(status < 400 || reply["detail"].is_string(), "{path} answered {status} with no cause: {reply}");
    status
}
