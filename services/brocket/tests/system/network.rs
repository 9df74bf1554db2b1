//! Network policies and terminals through the public API. The only host that commands name is the scripted model's.

use brocket_testkit::{Api, Method, Stack, Step, ask, within};
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, Message};

use crate::client::{carry_on, with};
use crate::errand::contents;
use crate::{both_shapes, setup};

fn own_host(stack: &Stack) -> &str {
    stack.model.url().split('/').nth(2).unwrap()
}

/// A run that opens a tunnel.
fn knocking(stack: &Stack) -> Value {
    let command = format!("curl -sp --noproxy '' -o /dev/null -w '%{{http_connect}}' {}; true", own_host(stack));
    ask(&stack.model.script([Step::bash(command)]))
}

/// What the model learns from it.
async fn knock(stack: &Stack, thread: &str, extra: Value) -> String {
    let values = stack.api().wait(thread, with(knocking(stack), extra)).await;
    contents(&values, "tool").last().unwrap().to_string()
}

async fn put(api: &Api, path: &str, body: Value) -> (u16, Value) {
    api.call(Method::PUT, path, body).await
}

#[tokio::test]
async fn an_admin_opens_a_host_with_no_restart_and_a_thread_or_a_run_closes_it() {
    for shape in both_shapes() {
        let stack = shape.env("BROCKET_LOG", "brocket=info").start().await;
        let (api, host) = (stack.api(), own_host(&stack));
        let thread = api.thread().await;
        let refused = |whose| format!("403\n[Network: {host} was refused: the {whose} policy allows no connections.]");
        assert_eq!(knock(&stack, &thread, json!({})).await, refused("server's"));
        assert!(stack.manager().log().contains(&format!("connection to {host} was refused")));

        let policy = json!({"mode": "allowlist", "hosts": [], "internal_hosts": [host]});
        assert_eq!(
            put(&api, "/api/network", policy.clone()).await.1,
            json!({"policy": policy, "saved": true, "upstream": null})
        );
        assert_eq!(knock(&stack, &thread, json!({})).await, "200");
        assert_eq!(knock(&stack, &thread, json!({"context": {"egress": {"mode": "none"}}})).await, refused("run's"));

        let of_thread = format!("/api/threads/{thread}/network");
        let (_, network) = put(&api, &of_thread, json!({"mode": "none"})).await;
        assert_eq!(
            [&network["server"], &network["refusals"][0]["target"]],
            [&json!({"mode": "allowlist", "hosts": []}), &json!(host)]
        );
        assert_eq!(
            knock(&stack, &thread, json!({"context": {"egress": {"mode": "public"}}})).await,
            refused("thread's")
        );
        assert_eq!(api.call(Method::DELETE, "/api/network", Value::Null).await.1["policy"]["mode"], "none");
    }
}

#[tokio::test]
async fn a_runs_policy_lasts_through_an_approval_and_ends_with_its_turn() {
    let stack = setup().start().await;
    let api = stack.api();
    let thread = api.thread().await;
    put(&api, "/api/network", json!({"mode": "allowlist", "internal_hosts": [own_host(&stack)]})).await;
    let context = json!({"context": {"egress": {"mode": "none"}, "tool_policy": {"default": "ask"}}});
    assert!(api.wait(&thread, with(knocking(&stack), context)).await["__interrupt__"].is_array());
    let values =
        api.wait(&thread, carry_on(json!({"command": {"resume": {"decisions": [{"type": "approve"}]}}}))).await;
    assert!(contents(&values, "tool")[0].ends_with("the run's policy allows no connections.]"), "{values}");
    assert_eq!(knock(&stack, &thread, json!({})).await, "200");
}

#[tokio::test]
async fn a_policy_that_is_wrong_or_would_widen_is_refused_with_its_cause() {
    let config = "sandbox: {egress: {mode: allowlist, hosts: [Packages.test]}}";
    let stack = setup().config(config).env("BROCKET_EGRESS", "").start().await;
    let api = stack.api();
    let thread = api.thread().await;
    let of_thread = format!("/api/threads/{thread}/network");
    assert_eq!(api.get(&of_thread).await["server"], json!({"mode": "allowlist", "hosts": ["packages.test"]}));
    let wrong = [
        (json!({}), "mode"),
        (json!({"mode": "all"}), "`allowlist`"),
        (json!({"mode": "allowlist", "hosts": ["https://a.test/"]}), "`https://a.test/` is not a host"),
        (json!({"mode": "public", "internal_hosts": ["a.test"]}), "internal_hosts"),
    ];
    for (policy, cause) in wrong {
        let run = with(ask("hello"), json!({"context": {"egress": policy}}));
        let of_run = api.call(Method::POST, &format!("/api/langgraph/threads/{thread}/runs"), run).await;
        for (status, refusal) in [put(&api, &of_thread, policy).await, of_run] {
            assert!(status == 422 && refusal["detail"].as_str().unwrap().contains(cause), "{status} {refusal}");
        }
    }
    assert_eq!(put(&api, "/api/threads/other/network", json!({"mode": "none"})).await.0, 404);

    for (name, value) in [("BROCKET_EGRESS", "open"), ("BROCKET_EGRESS_PROXY", "socks5://me:hunter2@proxy.test")] {
        let said =
            String::from_utf8(stack.command().env(name, value).args(["serve", "--port", "0"]).output().unwrap().stderr)
                .unwrap();
        assert!(said.contains(name) && !said.contains("hunter2"), "{said}");
    }
}

type Socket = WebSocketStream<TcpStream>;

/// The error is the status of the refusal.
async fn open_terminal(stack: &Stack, thread: &str, headers: &[(&'static str, &str)]) -> Result<Socket, u16> {
    let address = stack.gateway().url().replace("http://", "");
    let mut request = format!("ws://{address}/api/threads/{thread}/terminal").into_client_request().unwrap();
    for (name, value) in headers {
        request.headers_mut().insert(*name, value.parse().unwrap());
    }
    match tokio_tungstenite::client_async(request, TcpStream::connect(address).await.unwrap()).await {
        Ok((socket, _)) => Ok(socket),
        Err(Error::Http(refusal)) => Err(refusal.status().as_u16()),
        Err(other) => panic!("{other}"),
    }
}

async fn sign_in(stack: &Stack) -> String {
    let request = stack.api().request(Method::POST, "/api/auth/session").json(&json!({"token": stack.token()}));
    request.send().await.unwrap().headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned()
}

async fn until(socket: &mut Socket, text: &str) {
    let mut seen = String::new();
    while !seen.contains(text) {
        let message = within(text, socket.next()).await.unwrap_or_else(|| panic!("no {text} in {seen}")).unwrap();
        seen.push_str(&String::from_utf8_lossy(&message.into_data()));
    }
}

#[tokio::test]
async fn a_terminal_opens_for_the_owner_only_from_our_own_page_and_its_files_reach_the_next_run() {
    for shape in both_shapes() {
        let stack = shape.start().await;
        let (api, origin) = (stack.api(), stack.gateway().url());
        let thread = api.thread().await;
        let cookie = ("cookie", &*sign_in(&stack).await);
        assert_eq!(open_terminal(&stack, &thread, &[]).await.err(), Some(401));
        assert_eq!(open_terminal(&stack, "other", &[cookie]).await.err(), Some(404));
        for elsewhere in ["http://elsewhere.test", "http://127.0.0.1:1", "null"] {
            assert_eq!(open_terminal(&stack, &thread, &[cookie, ("origin", elsewhere)]).await.err(), Some(403));
        }
        assert_eq!(api.call(Method::GET, &format!("/api/threads/{thread}/terminal"), Value::Null).await.0, 400);

        crate::skills_api::save(&api, "mine", "").await;
        let mut socket = open_terminal(&stack, &thread, &[cookie, ("origin", &origin)]).await.unwrap();
        socket.send(Message::binary("ls /mnt/skills/custom > ../outputs/note; echo done-$?\r")).await.unwrap();
        until(&mut socket, "done-0").await;
        let listing = api.get(&format!("/api/threads/{thread}/folders?path=/mnt/user-data/outputs")).await;
        assert_eq!(listing, json!({"entries": [{"name": "note", "kind": "file", "size": 5}], "truncated": false}));
        let values = api.wait(&thread, ask(&stack.model.script([Step::bash("cat ../outputs/note")]))).await;
        assert_eq!(contents(&values, "tool"), ["mine\n"]);
        // The file is an artifact, and is not counted as the turn's work.
        assert_eq!(
            [&values["artifacts"], &values["file_changes"]],
            [&json!(["/mnt/user-data/outputs/note"]), &json!([])]
        );

        api.call(Method::DELETE, &format!("/api/threads/{thread}"), Value::Null).await;
        until(&mut socket, r#"{"type":"end","reason":"The thread was deleted"#).await;
    }
}

#[tokio::test]
async fn a_terminal_says_when_the_manager_has_gone() {
    let stack = setup().services(1).start().await;
    let (thread, key) = (stack.api().thread().await, [("x-api-key", stack.token())]);
    let mut socket = open_terminal(&stack, &thread, &key).await.unwrap();
    until(&mut socket, r#"{"type":"ready"}"#).await;
    stack.manager().kill();
    until(&mut socket, "The connection to the sandbox manager was lost.").await;
    until(&mut open_terminal(&stack, &thread, &key).await.unwrap(), "sandbox-manager service cannot be reached").await;
}

#[tokio::test]
async fn signing_out_ends_a_terminal() {
    let stack = setup().start().await;
    let (thread, cookie) = (stack.api().thread().await, sign_in(&stack).await);
    let mut socket = open_terminal(&stack, &thread, &[("cookie", &cookie)]).await.unwrap();
    until(&mut socket, r#"{"type":"ready"}"#).await;
    stack
        .api()
        .with_token(None)
        .request(Method::POST, "/api/auth/logout")
        .header("cookie", cookie)
        .send()
        .await
        .unwrap();
    until(&mut socket, "You have been signed out.").await;
}
