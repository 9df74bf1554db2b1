//! Every described route, asked for by the owner of what it names and by another member. `gateway_access` asks as
//! nobody. A new route with an id fails here until [`belongings`] has something of that kind.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use brocket_testkit::{Api, Method, Stack, Step, ask, eventually};
use serde_json::{Value, json};

use crate::both_shapes;
use crate::client::{at, with};

/// In everything of the owner's.
const MARK: &str = "marmalade";
const SKILL: &str = "---\nname: marmalade\ndescription: Makes it.\n---\nBoil.";
const OUTPUT: &str = "/mnt/user-data/outputs";
/// A method or `*`, and how the path starts.
const FOR_ADMINS: &[&str] = &[
    "* /api/audit",
    "* /api/auth/links",
    "* /api/feedback",
    "* /api/invitations",
    "* /api/limits",
    "* /api/local-model",
    "* /api/mcp",
    "* /api/memory/index",
    "* /api/model-test",
    "* /api/network",
    "* /api/programs/{name}/grants",
    "* /api/programs/{name}/reload",
    "* /api/search",
    "* /api/usage/team",
    "* /api/users",
    "DELETE /api/models",
    "DELETE /api/programs",
    "PATCH /api/memory/documents",
    "POST /api/models",
    "POST /api/programs$",
    "PUT /api/model",
    "PUT /api/tool-policy",
];
/// The same name is each user's own, or the server's.
const NOT_OWNED: &[&str] = &[
    "* /api/models/",
    "* /api/programs/",
    "DELETE /api/langgraph/state/",
    "GET /api/langgraph/state/{scope}/{key}/versions",
    "PUT /api/langgraph/state/",
    "PUT /api/memory/profile/",
    "PUT /api/skills/custom/",
    "PUT /api/workflows/",
];
/// They end the session that the walk needs. `accounts` tries them.
const SIGNS_OUT: &[&str] = &["POST /api/auth/logout", "DELETE /api/account/sessions"];

fn is_among(list: &[&str], method: &Method, path: &str) -> bool {
    let fits =
        |(verb, start): (&str, &str)| ["*", method.as_str()].contains(&verb) && format!("{path}$").starts_with(start);
    list.iter().filter_map(|entry| entry.split_once(' ')).any(fits)
}

/// One of everything that a user can own, by the name of its parameter.
pub async fn belongings(stack: &Stack, api: &Api) -> BTreeMap<&'static str, String> {
    let text = |value: &Value| value.as_str().unwrap_or_else(|| panic!("{value} is no id")).to_owned();
    let put = async |path: &str, body| assert!(api.call(Method::PUT, path, body).await.0 < 300, "{path}");
    let fact = api.post("/api/memory/facts", json!({"content": MARK, "pinned": true})).await;
    let thread = api.thread().await;
    api.upload(&thread, "marmalade.txt", MARK).await;
    api.upload(&thread, "deck.pptx", crate::documents::fixture("deck.pptx")).await;
    let script = stack.model.script([Step::bash(format!("echo {MARK} > {OUTPUT}/jar.txt")), Step::say(MARK)]);
    let values = api.wait(&thread, ask(&format!("{MARK} {script}"))).await;
    let run = text(&api.get(&at(&thread, "/runs")).await[0]["run_id"]);
    let steps = api.get(&at(&thread, &format!("/runs/{run}/timeline"))).await["steps"].take();
    put(&format!("/api/threads/{thread}/share"), Value::Null).await;
    put(&format!("/api/threads/{thread}/runs/{run}/feedback"), json!({"rating": 1, "comment": MARK})).await;
    api.post("/api/agents", json!({"name": MARK, "description": MARK, "soul": MARK})).await;
    put("/api/skills/custom/marmalade", json!({"content": SKILL})).await;
    put("/api/workflows/marmalade", body_for("/api/workflows/{name}", "")).await;
    put("/api/langgraph/state/user/marmalade", json!({"value": MARK})).await;
    put("/api/langgraph/store/items", json!({"namespace": [MARK], "key": MARK, "value": {"a": MARK}})).await;
    let cron = api.post("/api/langgraph/runs/crons", with(ask(MARK), json!({"schedule": "0 0 1 1 *"}))).await;
    let assistant = api.post("/api/langgraph/assistants", json!({"graph_id": "agent", "name": MARK})).await;
    let episode =
        eventually("an episode", || async { api.get("/api/memory/episodes").await["episodes"].get(0).cloned() });
    BTreeMap::from([
        ("assistant_id", text(&assistant["assistant_id"])),
        ("checkpoint_id", text(&api.get(&at(&thread, "/state")).await["checkpoint"]["checkpoint_id"])),
        ("cron_id", text(&cron["cron_id"])),
        ("document_id", text(&api.add_document("marmalade.txt", MARK, false).await.1["document_id"])),
        ("episode_id", text(&episode.await["id"])),
        ("fact_id", text(&fact["facts"][0]["id"])),
        ("key_id", text(&api.post("/api/account/keys", json!({"name": MARK})).await["id"])),
        ("message_id", text(&values["messages"].as_array().unwrap().last().unwrap()["id"])),
        ("recall_id", text(&values["recalled"][0]["recall_id"])),
        ("run_id", run),
        ("step_id", text(&steps.as_array().unwrap().iter().find(|step| step["kind"] == "model").unwrap()["id"])),
        ("thread_id", thread),
    ])
}

/// One that gets past the check of its form.
fn body_for(path: &str, message: &str) -> Value {
    let step = json!({"id": "a", "agent": "general-purpose", "input": "Stir."});
    match path.rsplit('/').next().unwrap() {
        "runs" | "stream" | "wait" => with(ask("Hello"), json!({"multitask_strategy": "enqueue"})),
        "crons" => with(ask("Hello"), json!({"schedule": "0 0 1 1 *"})),
        "steer" => json!({"messages": [{"type": "human", "content": "Hello"}]}),
        "branches" => json!({"message_id": message}),
        "feedback" => json!({"rating": 1}),
        "latest" => json!({"version": 1}),
        "checkpoint" => json!({"checkpoint": {}}),
        "state" => json!({"values": {"title": "Hello"}}),
        "{key}" => json!({"value": 1}),
        "{section}" => json!({"summary": "Hello"}),
        "search" if !path.contains("langgraph") => json!({"query": MARK, "all_agents": true}),
        "search" if path.contains("store") => json!({"namespace_prefix": []}),
        "snapshot" => json!({"select": [{"scope": "user"}]}),
        "{name}" if path.contains("workflows") => json!({"definition": {"steps": [step]}}),
        "{name}" if path.contains("skills/custom") => json!({"content": SKILL}),
        "{name}" if path.contains("skills") => json!({"enabled": true}),
        _ => json!({}),
    }
}

async fn try_route(api: &Api, method: &Method, path: &str, ids: &BTreeMap<&str, String>) -> (u16, String) {
    let part = |part: &str| match part.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
        None => part.to_owned(),
        Some("name" | "key") => MARK.into(),
        Some("filename") => "marmalade.txt".into(),
        Some("path") => format!("{}/jar.txt", &OUTPUT[1..]),
        Some("scope") => "user".into(),
        Some("section") => "topOfMind".into(),
        Some("user_id" | "invitation_id") => ids["cron_id"].clone(),
        Some(name) => ids.get(name).unwrap_or_else(|| panic!("The owner has no {name} for {path}.")).clone(),
    };
    let query = match path.rsplit('/').next().unwrap() {
        "folders" | "zip" => format!("?path={OUTPUT}"),
        "preview" => "?path=/mnt/user-data/uploads/deck.pptx".into(),
        "items" => format!("?namespace={MARK}&key={MARK}"),
        "episodes" => format!("?conversation_id={}", ids["thread_id"]),
        _ => String::new(),
    };
    let mut request = api.request(method.clone(), &(path.split('/').map(part).collect::<Vec<_>>().join("/") + &query));
    if ![Method::GET, Method::DELETE].contains(method) {
        request = request.json(&body_for(path, &ids["message_id"]));
    }
    let response = request.send().await.unwrap();
    let status = response.status().as_u16();
    // A feed of changes never ends.
    (status, if path.ends_with("/state/changes") { String::new() } else { response.text().await.unwrap() })
}

#[tokio::test]
async fn a_member_reaches_what_is_theirs_and_nothing_of_anothers_or_of_the_admins() {
    for setup in both_shapes() {
        let stack = setup.config("memory: {extraction_enabled: false}").start().await;
        let (owner, other) = (stack.api().member("owner").await, stack.api().member("other").await);
        let ids = belongings(&stack, &owner).await;
        let (document, mut routes, mut faults) = (owner.get("/api/openapi.json").await, Vec::new(), Vec::new());
        for (path, item) in document["paths"].as_object().unwrap() {
            for (method, _) in item.as_object().unwrap().iter().filter(|(_, it)| it.get("security").is_none()) {
                routes.push((method.to_uppercase().parse::<Method>().unwrap(), path.as_str()));
            }
        }
        routes.retain(|(method, path)| !is_among(SIGNS_OUT, method, path));
        // What is read comes first, and what is deleted goes from the inside out.
        routes.sort_by_key(|(method, path)| {
            (
                *method != Method::GET,
                *method == Method::DELETE,
                !path.contains('{'),
                Reverse(path.replace("/langgraph", "").len()),
            )
        });

        // Those that would give the other member something of that name come last.
        let mut for_other = routes.clone();
        for_other.sort_by_key(|(method, path)| *method == Method::PUT && is_among(NOT_OWNED, method, path));
        for (method, path) in &for_other {
            let (status, body) = try_route(&other, method, path, &ids).await;
            let is_right = if is_among(FOR_ADMINS, method, path) {
                status == 403
            } else if path.contains('{') && !is_among(NOT_OWNED, method, path) {
                status == 404
            } else {
                let leaks = (*method != Method::PUT || !path.contains('{'))
                    && status < 400
                    && ids.values().map(String::as_str).chain([MARK]).any(|it| body.contains(it));
                !leaks && status != 403 && status < 500
            };
            faults.extend((!is_right).then(|| format!("another member: {method} {path}: {status} {body:.200}")));
        }
        for (method, path) in routes.iter().filter(|(method, path)| !is_among(FOR_ADMINS, method, path)) {
            let mut ids = ids.clone();
            // Two routes delete a thread.
            if *method == Method::DELETE && path.ends_with("/threads/{thread_id}") {
                ids.insert("thread_id", owner.thread().await);
            }
            let (status, body) = try_route(&owner, method, path, &ids).await;
            // LangGraph's answer for a run that cannot be cancelled any more.
            let status = if body.contains("has ended already") { 409 } else { status };
            let is_theirs = path.contains('{') && !is_among(NOT_OWNED, method, path);
            let is_wrong = matches!(status, 401 | 403 | 500..)
                || (is_theirs && status == 404)
                || body.contains(brocket_testkit::Model::KEY);
            faults.extend(is_wrong.then(|| format!("the owner: {method} {path}: {status} {body:.200}")));
        }
        for (method, path) in routes.iter().filter(|(method, _)| *method == Method::GET) {
            let (status, body) = try_route(&stack.api(), method, path, &ids).await;
            let is_wrong = status == 403 || body.contains(brocket_testkit::Model::KEY);
            faults.extend(is_wrong.then(|| format!("the admin: {method} {path}: {status} {body:.200}")));
        }
        assert!(faults.is_empty(), "{}", faults.join("\n"));
        assert!(stack.processes().iter().all(|process| !process.log().contains(brocket_testkit::Model::KEY)));
    }
}
