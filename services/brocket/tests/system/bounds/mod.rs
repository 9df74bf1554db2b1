//! The limits of docs/limits.md that no other test goes past. One server takes many of them in turn.

mod accounts;
mod cli;
mod files;
mod kept;
mod memory;
mod page;
mod peers;
mod settings;
mod state;
mod threads;
mod tools;

use brocket_testkit::{Api, Method};
use serde_json::{Value, json};

/// A status, and words of its `detail`.
type Refusal = (u16, &'static str);

#[track_caller]
fn assert_refused((status, body): (u16, Value), (expected, cause): Refusal) {
    let names_it = body["detail"].as_str().is_some_and(|detail| detail.contains(cause));
    assert!(status == expected && names_it, "{status} {:.300} instead of {expected} with {cause}", body.to_string());
}

#[track_caller]
fn assert_taken((status, body): (u16, Value), (_, cause): Refusal) {
    assert!((200..300).contains(&status), "{status} {:.300} within the limit of {cause}", body.to_string());
}

/// A request of the size `most` passes, and one of the next size does not.
async fn takes(most: usize, refusal: Refusal, send: impl AsyncFn(usize) -> (u16, Value)) {
    assert_taken(send(most).await, refusal);
    assert_refused(send(most + 1).await, refusal);
}

/// So many numbered things can be added, and then no more.
async fn fills(room: usize, refusal: Refusal, add: impl AsyncFn(usize) -> (u16, Value)) {
    for number in 0..room {
        assert_taken(add(number).await, refusal);
    }
    assert_refused(add(room).await, refusal);
}

/// For limits on a JSON body.
struct Route(Api, Method, String);

impl Route {
    fn post(api: &Api, path: &str) -> Self {
        Self(api.clone(), Method::POST, path.into())
    }

    fn put(api: &Api, path: &str) -> Self {
        Self(api.clone(), Method::PUT, path.into())
    }

    async fn send(&self, body: Value) -> (u16, Value) {
        self.0.call(self.1.clone(), &self.2, body).await
    }

    async fn takes(&self, most: usize, refusal: Refusal, body: impl Fn(usize) -> Value) {
        assert_taken(self.send(body(most)).await, refusal);
        self.refuses(refusal, body(most + 1)).await;
    }

    async fn refuses(&self, refusal: Refusal, body: Value) {
        assert_refused(self.send(body).await, refusal);
    }
}

/// For a `limit` at the end of the query.
async fn pages_up_to(api: &Api, path: &str, most: usize, cause: &'static str) {
    takes(most, (422, cause), async |n| api.call(Method::GET, &format!("{path}{n}"), Value::Null).await).await;
}

fn bytes(count: usize) -> String {
    "x".repeat(count)
}

/// Of two bytes each, so that a limit on characters is seen to count them.
fn characters(count: usize) -> String {
    "é".repeat(count)
}

fn numbered(count: usize) -> impl Iterator<Item = String> {
    (0..count).map(|number| format!("n{number}"))
}

fn nested(depth: usize) -> Value {
    (0..depth).fold(json!(1), |inner, _| json!([inner]))
}
