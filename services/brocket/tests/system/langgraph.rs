//! The parts of the LangGraph Server API that no other test needs on its way.

use std::sync::Arc;
use std::sync::Mutex;

use axum::Router;
use axum::routing::post;
use brocket_testkit::{Api, Method, Step, answer, ask, eventually};
use serde_json::{Value, json};

use crate::client::{at, carry_on, each, shape, status_of, with};
use crate::errand::contents;
use crate::held::{HeldCommand, HeldReply};
use crate::{both_shapes, setup};

const THREADS: &str = "/api/langgraph/threads";

async fn gone(api: &Api, path: &str) {
    eventually(path, || async { (api.call(Method::GET, path, Value::Null).await.0 == 404).then_some(()) }).await;
}

#[tokio::test]
async fn threads_are_found_by_metadata_values_and_status_with_the_fields_asked_for() {
    for setup in both_shapes() {
        let stack = setup.start().await;
        let api = stack.api();
        for (id, team) in
            [("a", json!({"name": "x", "size": 1})), ("b", json!({"name": "y"})), ("c", json!({"name": "x"}))]
        {
            api.post(THREADS, json!({"thread_id": id, "metadata": {"team": team}})).await;
        }
        api.wait("a", ask("Hello there")).await;
        let search = async |body| api.post(&format!("{THREADS}/search"), body).await;
        for (filter, found) in [
            (json!({}), json!(["c", "b", "a"])),
            (json!({"metadata": {"team": {"name": "x"}}, "offset": 1}), json!(["a"])),
            (json!({"metadata": {"graph_id": "lead_agent"}}), json!(["a"])),
            (json!({"values": {"title": "Hello there"}}), json!(["a"])),
            (json!({"ids": ["b", "z"], "status": "idle"}), json!(["b"])),
            (json!({"sort_by": "updated_at", "limit": 2}), json!(["a", "c"])),
            (json!({"sort_by": "status", "sort_order": "asc"}), json!(["a", "b", "c"])),
        ] {
            assert_eq!(each(&search(filter.clone()).await, "thread_id"), found, "{filter}");
        }
        let slim = json!({"ids": ["a"], "select": ["title"], "extract": {"last": "values.messages[-1].type"}});
        assert_eq!(search(slim).await, json!([{"title": "Hello there", "extracted": {"last": "ai"}}]));
        assert_eq!(api.post(&format!("{THREADS}/count"), json!({"metadata": {"team": {"name": "x"}}})).await, 2);
        for wrong in [json!({"select": ["nope"]}), json!({"limit": 0}), json!({"limit": 1001})] {
            assert_eq!(status_of(&api, Method::POST, &format!("{THREADS}/search"), wrong).await, 422);
        }
        let patch = api.request(Method::PATCH, &at("b", "")).header("prefer", "return=minimal");
        assert_eq!(answer(patch.json(&json!({"metadata": {"k": "\0"}}))).await.0, 204);
        assert_eq!(api.get(&at("b", "")).await["metadata"], json!({"team": {"name": "y"}, "k": "\0"}));
    }
}

#[tokio::test]
async fn history_pages_by_any_spelling_of_before_and_filters_by_metadata() {
    let stack = setup().start().await;
    let api = stack.api();
    let thread = api.thread().await;
    api.wait(&thread, ask("one")).await;
    api.wait(&thread, ask("two")).await;
    let history = async |body| api.post(&at(&thread, "/history"), body).await;
    let all = history(json!({})).await;
    let steps = json!(all.as_array().unwrap().iter().map(|state| &state["metadata"]["step"]).collect::<Vec<_>>());
    assert_eq!(steps, json!([3, 2, 1, 0, -1]));
    assert_eq!(each(&all, "next"), json!([[], ["model"], [], ["model"], []]));
    for before in
        [all[1]["checkpoint_id"].clone(), all[1]["checkpoint"].clone(), json!({"configurable": all[1]["checkpoint"]})]
    {
        assert_eq!(history(json!({"before": before, "limit": 2})).await, json!([all[2], all[3]]));
    }
    let replies = history(json!({"metadata": {"source": "loop"}, "select": ["checkpoint_id"]})).await;
    assert_eq!(
        replies,
        json!([{"checkpoint_id": all[0]["checkpoint_id"]}, {"checkpoint_id": all[2]["checkpoint_id"]}])
    );
}

#[tokio::test]
async fn state_can_be_seeded_and_written_but_not_under_a_run() {
    let stack = setup().start().await;
    let api = stack.api();
    let write = async |thread: &str, values| {
        status_of(&api, Method::POST, &at(thread, "/state"), json!({"values": values})).await
    };
    assert_eq!(write(&api.thread().await, json!({})).await, 400);
    let messages =
        json!([{"role": "user", "content": "seed", "id": "1"}, {"role": "assistant", "content": "Hi", "id": "2"}]);
    let updates = json!([{"values": {"messages": messages, "mood": "calm"}, "as_node": "__input__"}]);
    api.post(
        THREADS,
        json!({"thread_id": "t", "metadata": {"graph_id": "agent"}, "supersteps": [{"updates": updates}]}),
    )
    .await;
    assert_eq!(write("t", json!({"messages": {"type": "remove", "id": "3"}})).await, 422);
    assert_eq!(write("t", json!({"messages": {"type": "remove", "id": "2"}})).await, 200);
    let values = api.wait("t", carry_on(json!({}))).await;
    assert_eq!((shape(&values), &values["mood"]), (vec!["seed", "ai"], &json!("calm")));
    let held = HeldReply::start(&stack).await;
    assert_eq!(write(&held.thread, json!({"title": "No"})).await, 409);
    assert_eq!(status_of(&api, Method::DELETE, &format!("/api/langgraph{}", held.events.run), Value::Null).await, 409);
    assert_eq!(status_of(&api, Method::DELETE, &at(&held.thread, ""), Value::Null).await, 204);
    assert_eq!(held.events.all().await.last().unwrap().name, "end");
}

#[tokio::test]
async fn a_bad_option_fails_the_request_and_a_bad_role_only_the_run() {
    let stack = setup().start().await;
    let api = stack.api();
    let thread = api.thread().await;
    for (more, status) in [
        (json!({"context": {"a": 1}, "config": {"configurable": {"a": 1}}}), 400),
        (json!({"context": {"tool_policy": {"default": "maybe"}}}), 422),
        (json!({"assistant_id": "nobody"}), 422),
        (json!({"after_seconds": -1}), 422),
        (json!({"webhook": "not a URL"}), 422),
        (json!({"checkpoint_id": "00000001-0000-8000-8000-000000000000"}), 404),
    ] {
        assert_eq!(
            status_of(&api, Method::POST, &at(&thread, "/runs"), with(ask("x"), more.clone())).await,
            status,
            "{more}"
        );
    }
    assert_eq!(api.get(&at(&thread, "/runs")).await, json!([]));
    let failed = api.wait(&thread, carry_on(json!({"input": {"messages": [["wizard", "x"]]}}))).await;
    assert!(failed["__error__"]["message"].as_str().unwrap().contains("\"wizard\" is not a role"));
    let failed = api.wait(&thread, with(ask("kept"), json!({"context": {"model_name": "nothing"}}))).await;
    assert!(failed["__error__"]["message"].as_str().unwrap().contains("nothing"), "{failed}");
    assert_eq!(shape(&api.wait(&thread, carry_on(json!({}))).await), ["kept", "ai"]);
}

#[tokio::test]
async fn a_stopped_command_has_a_result_and_so_has_the_call_that_waited_behind_it() {
    let stack = setup().start().await;
    let api = stack.api();
    let calls = Step::bash("echo begun; sleep 600").call("bash", json!({"command": "touch ../outputs/never"}));
    let thread = api.thread().await;
    let mut events = api.stream(&thread, ask(&stack.model.script([calls]))).await;
    events.until(|event| event.data["type"] == "tool_output").await;
    api.post(&format!("/api/langgraph{}/cancel?wait=1", events.run), Value::Null).await;
    let state = api.get(&at(&thread, "/state")).await;
    let results = contents(&state["values"], "tool");
    assert!(results[0].starts_with("begun\n") && results[1].contains("stopped"), "{results:?}");
    assert_eq!(
        [&state["next"], &api.get(&at(&thread, "")).await["status"]],
        [&json!(["model"]), &json!("interrupted")]
    );
    assert_eq!(api.file(&thread, "outputs/never").await, None);
}

#[tokio::test]
async fn queued_runs_keep_their_order_and_one_can_be_withdrawn() {
    for setup in both_shapes() {
        let stack = setup.start().await;
        let (api, held) = (stack.api(), HeldCommand::start(&stack).await);
        let head = json!({"checkpoint": api.get(&at(&held.thread, "/state")).await["checkpoint"]});
        let mut queued = Vec::new();
        for name in ["one", "two", "three"] {
            queued.push(format!("/api/langgraph{}", api.begin(&held.thread, with(ask(name), head.clone())).await));
        }
        api.post(&format!("{}/cancel?action=rollback", queued[1]), Value::Null).await;
        let pending = api.get(&at(&held.thread, "/runs?status=pending&select=status")).await;
        assert_eq!(pending, json!([{"status": "pending"}, {"status": "pending"}]));
        api.upload(&held.thread, "go", "now").await;
        assert_eq!(shape(&api.get(&format!("{}/join", queued[2])).await)[4..], ["one", "ai", "three", "ai"]);
        assert!(api.get(&format!("{}/join", queued[1])).await["__error__"].is_object());
    }
}

#[tokio::test]
async fn every_mode_replays_as_it_streamed_and_from_any_id() {
    let stack = setup().start().await;
    let api = stack.api();
    let modes =
        ["values", "updates", "messages-tuple", "messages", "custom", "checkpoints", "tasks", "debug", "events"];
    let prompt = stack
        .model
        .script([Step::new().reasoning("Hm.").call("bash", json!({"command": "echo hi"})), Step::say("A").text("B")]);
    let live = api.stream(&api.thread().await, with(ask(&prompt), json!({"stream_mode": modes}))).await;
    let (run, live) = (live.run.clone(), live.all().await);
    let mut names: Vec<_> = live.iter().map(|event| event.name.as_str()).collect();
    names.sort_unstable();
    names.dedup();
    let due = "checkpoints custom debug end events messages messages/complete messages/metadata messages/partial metadata \
               tasks updates values";
    assert_eq!(names.join(" "), due);
    assert_eq!(live.iter().rfind(|event| event.name == "messages/partial").unwrap().data[0]["content"], "AB");
    for (index, event) in live[..live.len() - 1].iter().enumerate() {
        assert_eq!(api.join(&run, event.id.as_ref().unwrap()).await.all().await, live[index + 1..]);
    }
    for query in ["stream_mode=custom&stream_mode=", "stream_mode=[%22custom%22]"] {
        let request = api.request(Method::GET, &format!("/api/langgraph{run}/stream?{query}"));
        let text = answer(request.header("last-event-id", "-1")).await.1;
        let names: Vec<_> = text.as_str().unwrap().lines().filter_map(|line| line.strip_prefix("event: ")).collect();
        assert_eq!(names, ["metadata", "custom", "end"]);
    }
}

#[tokio::test]
async fn each_request_to_the_model_extends_the_last() {
    let stack = setup().start().await;
    let api = stack.api();
    let thread = api.thread().await;
    for name in ["a.txt", "b.txt"] {
        api.upload(&thread, name, "x").await;
        let reads = Step::tool("ls", json!({"path": "../uploads"}))
            .call("read_file", json!({"path": format!("../uploads/{name}")}));
        api.wait(&thread, ask(&stack.model.script([reads, Step::tool("unknown", json!({}))]))).await;
    }
    let requests = stack.model.requests();
    assert_eq!(requests.len(), 6);
    for pair in requests.windows(2) {
        assert!(pair[1]["messages"].as_array().unwrap().starts_with(pair[0]["messages"].as_array().unwrap()));
        assert_eq!(pair[0]["tools"], pair[1]["tools"]);
    }
    assert!(requests[3]["messages"].to_string().contains("/mnt/user-data/uploads/b.txt"));
    assert!(!api.values(&thread).await["messages"].to_string().contains("<uploads>"));
}

#[tokio::test]
async fn what_has_a_lifetime_goes_when_it_is_over() {
    for setup in both_shapes() {
        let stack = setup.config("runtime: {event_retention_seconds: 0}").start().await;
        let api = stack.api();
        api.post(THREADS, json!({"thread_id": "brief", "ttl": {"ttl": 0.001, "strategy": "delete"}})).await;
        let stateless = api.post("/api/langgraph/runs", ask("x")).await;
        let kept = api.post("/api/langgraph/runs", with(ask("x"), json!({"on_completion": "keep"}))).await;
        gone(&api, &at("brief", "")).await;
        assert_eq!(
            each(&api.post(&format!("{THREADS}/search"), json!({})).await, "thread_id"),
            json!([kept["thread_id"]])
        );
        gone(&api, &at(stateless["thread_id"].as_str().unwrap(), "")).await;
        let run = format!("/threads/{}/runs/{}", kept["thread_id"].as_str().unwrap(), kept["run_id"].as_str().unwrap());
        let replay = || async { Some(api.join(&run, "-1").await.all().await).filter(|events| events.len() == 3) };
        assert_eq!(shape(&eventually("the events to expire", replay).await[1].data), ["x", "ai"]);
    }
}

#[tokio::test]
async fn a_webhook_gets_the_ended_run_even_if_the_server_died_first() {
    let (listener, posted) = (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(Mutex::new(None)));
    let (url, keep) = (format!("http://{}/hook", listener.local_addr().unwrap()), posted.clone());
    let hook = post(async move |axum::Json(body): axum::Json<Value>| *keep.lock().unwrap() = Some(body));
    tokio::spawn(axum::serve(listener, Router::new().route("/hook", hook)).into_future());
    for setup in both_shapes() {
        let stack = setup.config("runtime: {webhook_allow_hosts: [127.0.0.1]}").start().await;
        stack.runtime(0).kill();
        stack.runtime(0).start_with_fault("ended").await;
        let api = stack.api();
        let run = api.begin(&api.thread().await, with(ask("x"), json!({"webhook": url, "after_seconds": 1}))).await;
        stack.runtime(0).exited().await;
        stack.start().await;
        let body = eventually("the webhook", || async { posted.lock().unwrap().take() }).await;
        assert!(run.ends_with(body["run_id"].as_str().unwrap()));
        assert_eq!((&body["status"], shape(&body["values"])), (&json!("success"), vec!["x", "ai"]));
    }
}

#[tokio::test]
async fn the_store_keeps_namespaces_apart_and_filters_values() {
    for setup in both_shapes() {
        let stack = setup.start().await;
        let (api, items) = (stack.api(), "/api/langgraph/store/items");
        for (namespace, key, n, ttl) in
            [("a b", "k1", 1, None), ("a b c", "k2", 2, None), ("a bc", "k3", 3, None), ("a b", "old", 4, Some(0))]
        {
            let value = json!({"n": n, "note": format!("Note\0 {key}")});
            let item =
                json!({"namespace": namespace.split(' ').collect::<Vec<_>>(), "key": key, "value": value, "ttl": ttl});
            assert_eq!(status_of(&api, Method::PUT, items, item).await, 204);
        }
        for (search, keys) in [
            (json!({"namespace_prefix": ["a", "b"]}), json!(["k2", "k1"])),
            (json!({"filter": {"n": {"$gte": 2}}, "limit": 1, "offset": 1}), json!(["k2"])),
            (json!({"namespace_prefix": [], "query": "K3 note"}), json!(["k3"])),
        ] {
            assert_eq!(each(&api.post(&format!("{items}/search"), search).await["items"], "key"), keys);
        }
        assert_eq!(api.get(&format!("{items}?namespace=a.b&key=k1")).await["value"]["note"], "Note\0 k1");
        assert_eq!(api.get(&format!("{items}?namespace=a.b&key=old")).await, Value::Null);
        let list = async |body| api.post("/api/langgraph/store/namespaces", body).await["namespaces"].take();
        assert_eq!(list(json!({"max_depth": 2})).await, json!([["a", "b"], ["a", "bc"]]));
        assert_eq!(list(json!({"suffix": ["*", "c"]})).await, json!([["a", "b", "c"]]));
        assert_eq!(
            status_of(&api, Method::PUT, items, json!({"namespace": ["a.b"], "key": "k", "value": {}})).await,
            422
        );
    }
}

#[tokio::test]
async fn metadata_with_any_number_can_be_changed_and_a_state_has_bounds() {
    let stack = setup().start().await;
    let api = stack.api();
    let number = 4.353_842_019_698_959_4e-9;
    let seed = json!([{"updates": [{"command": {"update": {"__error__": 1, "mood": "calm"}}}]}]);
    api.post(THREADS, json!({"thread_id": "t", "metadata": {"f": number}, "supersteps": seed})).await;
    let values = api.wait("t", ask("x")).await;
    assert_eq!((values.get("__error__"), &values["mood"]), (None, &json!("calm")));
    let metadata = api.call(Method::PATCH, &at("t", ""), json!({"metadata": {"k": 1}})).await.1["metadata"].take();
    assert_eq!(
        [&metadata["f"], &metadata["graph_id"], &metadata["k"]],
        [&json!(number), &json!("lead_agent"), &json!(1)]
    );

    let keys: Value = (0..100).map(|key| (key.to_string(), 1)).collect();
    assert_eq!(status_of(&api, Method::POST, &at("t", "/state"), json!({"values": keys})).await, 422);
    let many = json!({"updates": [{"values": {"messages": vec!["x"; 6000]}}]});
    assert_eq!(status_of(&api, Method::POST, THREADS, json!({"supersteps": [many, many]})).await, 422);
}

#[tokio::test]
async fn a_run_can_be_stopped_before_it_starts_and_while_the_sandbox_manager_hangs() {
    let stack = setup().services(1).start().await;
    let (api, thread) = (stack.api(), stack.api().thread().await);
    stack.manager().pause();
    let (first, second) = (api.begin(&thread, ask("one")).await, api.stream(&thread, ask("two")).await);
    for run in [&second.run, &first] {
        api.post(&format!("/api/langgraph{run}/cancel?wait=1"), Value::Null).await;
    }
    let names: Vec<_> = second.all().await.into_iter().map(|event| event.name).collect();
    assert_eq!(names, ["metadata", "end"]);
    assert_eq!(shape(&api.values(&thread).await), ["one"]);
}

#[tokio::test]
async fn the_agent_is_listed_under_both_its_names_and_a_run_keeps_the_one_that_it_used() {
    let stack = setup().start().await;
    let (api, search) = (stack.api(), "/api/langgraph/assistants/search");
    let all = api.post(search, json!({})).await;
    assert_eq!(each(&all, "graph_id"), json!(["lead_agent", "agent", "workflow"]));
    let page = api.request(Method::POST, search).json(&json!({"limit": 1})).send().await.unwrap();
    assert_eq!(page.headers()["x-pagination-next"], "1");
    let thread = api.thread().await;
    let run = api.post(&at(&thread, "/runs"), with(ask("x"), json!({"assistant_id": "agent"}))).await;
    assert_eq!(run["assistant_id"], all[1]["assistant_id"]);
    assert_eq!(
        api.get(&at(&thread, "")).await["metadata"],
        json!({"graph_id": "agent", "assistant_id": run["assistant_id"]})
    );
}
