//! MCP servers that are child processes: how they live, fail, come back and end.

use std::fs;
use std::time::{Duration, Instant};

use brocket_testkit::{Method, MockMcp, Stack, Step, ask, eventually};
use serde_json::{Value, json};

use crate::client::{each, with};
use crate::errand::contents;
use crate::mcp::{SHORT_LEASE, results};
use crate::{both_shapes, setup};

const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/system/mcp_server.py");
const UNKNOWN: &str = "The outcome is unknown";

fn counter(stack: &Stack) -> Value {
    json!({"command": "python3", "args": [SERVER, stack.folder().join("ledger")], "env": {"KEY": "hush-hush"}})
}

fn ledger(stack: &Stack) -> Vec<String> {
    fs::read_to_string(stack.folder().join("ledger")).unwrap_or_default().lines().map(Into::into).collect()
}

/// The ledger without its process ids.
fn history(stack: &Stack) -> String {
    ledger(stack).iter().map(|line| line.split(' ').next().unwrap()).collect::<Vec<_>>().join(" ")
}

async fn history_ends_with(stack: &Stack, end: &str) {
    eventually(end, || async { history(stack).ends_with(end).then_some(()) }).await;
}

async fn use_counter(stack: &Stack, tools: &[&str]) -> Vec<String> {
    let names: Vec<_> = tools.iter().map(|tool| format!("mcp__c__{tool}")).collect();
    results(stack, &Vec::from_iter(names.iter().map(|name| (name.as_str(), json!({}))))).await
}

async fn helpers_have_ended(stack: &Stack) {
    for pid in ledger(stack).iter().filter_map(|line| line.strip_prefix("started ")) {
        let is_gone =
            || async { fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty().then_some(()) };
        eventually("the server's own child to end", is_gone).await;
    }
}

#[tokio::test]
async fn state_lasts_between_calls_and_after_an_exit_the_server_is_back_with_nothing_replayed() {
    for shape in both_shapes() {
        let stack = shape.start().await;
        let api = stack.api();
        api.add_mcp_server("c", counter(&stack)).await;
        assert_eq!(use_counter(&stack, &["count"]).await, ["1"]);
        // A save that changes nothing leaves it running.
        api.call(Method::PUT, "/api/mcp/config", api.get("/api/mcp/config").await).await;
        let told = use_counter(&stack, &["count", "die", "count"]).await;
        assert!(told[0] == "2" && told[1].starts_with(UNKNOWN) && told[2] == "1", "{told:?}");
        assert_eq!(history(&stack), "started count count die started count");

        let error = api.mcp_status("c", |_| true).await["last_error"].take();
        assert_eq!(error, "Its process ended (exit status: 1). It printed:\nThe counter broke, using ***.");
        assert!(!stack.gateway().log().contains("hush"));
        api.post("/api/mcp/servers/c/reconnect", Value::Null).await;
        api.mcp_status("c", |status| status["state"] == "connected").await;
        assert_eq!(use_counter(&stack, &["count"]).await, ["1"]);
        api.call(Method::PATCH, "/api/mcp/config", json!({"server_name": "c", "enabled": false})).await;
        helpers_have_ended(&stack).await;
    }
}

#[tokio::test]
async fn a_server_that_never_answers_is_reported_and_the_others_work_meanwhile() {
    let (stack, mock) = (setup().start().await, MockMcp::start([json!({"name": "t"})]).await);
    let api = stack.api();
    let silent = |seconds| json!({"command": "sh", "args": ["-c", "echo Stuck >&2; sleep 900"], "session_init_timeout": seconds});
    let servers = json!({"brief": silent(1), "endless": silent(900), "absent": {"command": "no-such-program"}, "s": {"url": mock.url()}});
    assert_eq!(api.call(Method::PUT, "/api/mcp/config", json!({"mcp_servers": servers})).await.0, 200);
    api.mcp_status("s", |status| status["state"] == "connected").await;
    assert_eq!(results(&stack, &[("mcp__s__t", json!({}))]).await, ["t {}"]);

    let error = async |name| api.mcp_status(name, |status| status["state"] == "failed").await["last_error"].take();
    assert_eq!(error("brief").await, "It did not answer `initialize` within 1s. It printed:\nStuck");
    assert_eq!(error("absent").await, "There is no program `no-such-program` where the gateway runs.");
    assert_eq!(api.mcp_status("endless", |_| true).await["state"], "connecting");
}

#[tokio::test]
async fn a_failing_server_cannot_cut_its_pauses_short_or_quote_a_key_from_the_environment() {
    let stack = setup().env("COUNTER_KEY", "hush-hush").start().await;
    let (api, start) = (stack.api(), Instant::now());
    let args = json!([SERVER, stack.folder().join("ledger"), "restless", "$COUNTER_KEY"]);
    api.call(Method::PUT, "/api/mcp/servers/c", json!({"command": "python3", "args": args})).await;
    eventually("its fourth start", || async { (ledger(&stack).len() >= 4).then_some(()) }).await;
    assert!(start.elapsed() >= Duration::from_millis(500 + 1000 + 2000));
    let said = format!("{}{}", api.mcp_status("c", |_| true).await["last_error"], stack.gateway().log());
    assert!(!said.contains("hush") && said.contains("Bad arguments: ['***']"), "{said}");
}

#[tokio::test]
async fn a_call_in_flight_is_never_replayed_whichever_process_is_killed() {
    let stack = setup().services(1).config(SHORT_LEASE).start().await;
    let api = stack.api();
    api.add_mcp_server("c", counter(&stack)).await;
    for (process, calls) in [(stack.runtime(0), 1), (stack.gateway(), 2)] {
        let prompt = stack.model.script([Step::tool("mcp__c__hang", json!({})), Step::say("Done.")]);
        let thread = api.thread().await;
        let run = api.begin(&thread, ask(&prompt)).await;
        history_ends_with(&stack, "hang").await;
        process.kill();
        match calls {
            1 => history_ends_with(&stack, "cancelled").await,
            _ => helpers_have_ended(&stack).await,
        }
        stack.start().await;
        api.follow(&run, Vec::new()).await;
        let values = api.values(&thread).await;
        assert!(contents(&values, "tool")[0].starts_with(UNKNOWN), "{values}");
        assert_eq!((contents(&values, "ai")[1], history(&stack).matches("hang").count()), ("Done.", calls));
    }
}

#[tokio::test]
async fn a_call_ends_at_its_limits_of_size_and_time_or_with_its_run_and_the_connection_lasts() {
    let stack = setup().start().await;
    let api = stack.api();
    api.add_mcp_server("c", counter(&stack)).await;
    assert_eq!(use_counter(&stack, &["count", "huge"]).await, ["1", "The answer is larger than 16 MiB."]);
    let run = api.begin(&api.thread().await, ask(&stack.model.script([Step::tool("mcp__c__hang", json!({}))]))).await;
    history_ends_with(&stack, "hang").await;
    api.post(&format!("/api/langgraph{run}/cancel?wait=1"), Value::Null).await;
    history_ends_with(&stack, "cancelled").await;
    assert_eq!(use_counter(&stack, &["count"]).await, ["2"]);

    api.add_mcp_server("c", with(counter(&stack), json!({"tool_call_timeout": 0.5}))).await;
    let told = use_counter(&stack, &["hang"]).await.remove(0);
    assert!(told.starts_with(UNKNOWN) && told.contains("within 500ms"), "{told}");
    history_ends_with(&stack, "started hang cancelled").await;
}

#[tokio::test]
async fn a_tool_that_a_server_announces_is_offered_and_a_server_without_initialize_works() {
    let stack = setup().start().await;
    let api = stack.api();
    api.add_mcp_server("c", counter(&stack)).await;
    use_counter(&stack, &["count", "grow"]).await;
    api.mcp_status("c", |status| each(&status["tools"], "name")[3] == "grown").await;
    assert_eq!(use_counter(&stack, &["grown"]).await, ["1"]);

    let mut modern = counter(&stack);
    modern["args"].as_array_mut().unwrap().push("modern".into());
    api.add_mcp_server("c", modern).await;
    assert_eq!(use_counter(&stack, &["count", "count"]).await, ["1", "2"]);
}
