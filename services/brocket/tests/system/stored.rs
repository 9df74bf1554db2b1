//! What a version stored opens, whole, in every later one.
//!
//! Each archive in `tests/stored` holds a data folder, a dump of Postgres where that was the database,
//! and the answers that the version gave. Never change one. `BROCKET_KEEP_STORED=NAME` adds this version's.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use brocket_testkit::{Api, Database, Method, Model, PASSWORD, Postgres, Stack, Step, answer, ask, eventually};
use serde_json::{Value, json};

use crate::client::{at, carry_on, with};
use crate::errand::contents;
use crate::{setup, skills_api};

pub const SECRET: &str = "this secret protects nothing but a test's model key";
const THREAD: &str = "sales";
const MEMBER: &str = "member";
const LIMITS: &str = "/api/limits";
/// What is made again when it is missing, or is no file.
const LEFT_OUT: [&str; 8] = ["kits", "socket", "stderr", "stamps", "*.reserve", "*.lock", "*-shm", "server.json"];

fn archives() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored")
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

async fn prepare(postgres: Option<&Database>) -> Stack {
    let setup = setup().env("BROCKET_SECRET", SECRET).config("runtime: {event_retention_seconds: 4000000000}");
    match postgres {
        Some(database) => setup.env("BROCKET_DATABASE_URL", database.url()).prepare().await,
        None => setup.prepare().await,
    }
}

/// Stores a conversation with its files and settings, and returns the requests that read it back.
async fn fill(stack: &Stack) -> Vec<(String, Value)> {
    let api = stack.api();
    let put = async |path: &str, body| assert!(api.call(Method::PUT, path, body).await.0 < 300, "{path}");
    put("/api/models/saved", json!({"model": "m", "base_url": "https://model.invalid/v1", "api_key": Model::KEY}))
        .await;
    put("/api/tool-policy", json!({"commands": [{"pattern": "tac *", "verdict": "ask"}]})).await;
    put("/api/langgraph/store/items", json!({"namespace": ["a", "b"], "key": "k", "value": {"n": "中\0"}})).await;
    api.post("/api/langgraph/threads", json!({"thread_id": THREAD, "metadata": {"team": "north"}})).await;
    api.upload(THREAD, "sales.csv", "month,total\n1,10\n").await;

    let turn = |command: &str| {
        let present = Step::tool("present_files", json!({"filepaths": ["/mnt/user-data/outputs/report"]}));
        let work = Step::new().reasoning("Hm.").call("bash", json!({"command": command}));
        ask(&stack.model.script([work.after_faults(1, Step::say("Cut").cut()), present]))
    };
    let first = api.begin(THREAD, turn("cp ../uploads/sales.csv ../outputs/report")).await;
    api.get(&format!("/api/langgraph{first}/join")).await;
    let fork = json!({"checkpoint": api.get(&at(THREAD, "/state")).await["checkpoint"]});
    let old = api.wait(THREAD, turn("echo old >> ../outputs/report")).await;
    api.wait(THREAD, with(turn("echo new >> ../outputs/report"), fork)).await;
    api.post(&at(THREAD, "/state"), json!({"values": {"title": "Sales", "mood": "calm"}})).await;
    for ending in [json!({"goto": "__end__"}), json!({"resume": {"decisions": [{"type": "reject"}]}})] {
        api.wait(THREAD, turn("tac ../outputs/report")).await;
        api.wait(THREAD, carry_on(json!({"command": ending}))).await;
    }
    api.wait(THREAD, turn("tac ../outputs/report")).await;

    let files = format!("/api/threads/{THREAD}");
    let snapshot = old["snapshot"].as_str().unwrap();
    let gets = [
        "/api/models/saved".into(),
        "/api/tool-policy".into(),
        "/api/langgraph/store/items?namespace=a.b&key=k".into(),
        at(THREAD, ""),
        at(THREAD, "/outline"),
        at(THREAD, "/runs?limit=100"),
        format!("{files}/uploads/list"),
        format!("{files}/changes?after={snapshot}"),
        format!("{files}/artifacts/mnt/user-data/outputs/report"),
        format!("{files}/artifacts/mnt/user-data/outputs/report?snapshot={snapshot}"),
        format!("/api/langgraph{first}/stream"),
    ];
    gets.into_iter().map(|path| (path, Value::Null)).chain([(at(THREAD, "/history"), json!({"limit": 100}))]).collect()
}

/// The same for what is not a conversation. Nothing here changes with time, or lists what a later version may ship.
async fn fill_workspace(api: &Api) -> Vec<(String, Value)> {
    let put = async |path: &str, body| assert!(api.call(Method::PUT, path, body).await.0 < 300, "{path}");
    let id = |made: Value, field: &str| made[field].as_str().unwrap().to_owned();
    let limits = format!("/api/users/{}/limits", api.member(MEMBER).await.user_id().await);
    put(&limits, json!({"concurrent_runs": 3})).await;
    api.post("/api/account/keys", json!({"name": "nightly"})).await;
    api.post("/api/agents", json!({"name": "clerk", "description": "Files things", "soul": "Be brief."})).await;
    skills_api::save(api, "greet", "description: Greets.").await;
    let step = json!({"id": "a", "agent": "general-purpose", "input": "Count."});
    put("/api/workflows/count", json!({"definition": {"steps": [step]}})).await;
    for value in [json!("中"), json!({"n": 2})] {
        put("/api/langgraph/state/user/note", json!({"value": value})).await;
    }
    api.post("/api/memory/facts", json!({"content": "Keeps bees.", "pinned": true})).await;
    let document = id(api.add_document("bees.txt", "Bees swarm in May.", false).await.1, "document_id");
    let text = format!("/api/memory/documents/{document}/text");
    let is_read = || async { (api.call(Method::GET, &text, Value::Null).await.0 == 200).then_some(()) };
    eventually("the document's text", is_read).await;
    let cron = with(ask("Report."), json!({"schedule": "0 9 * * 1", "timezone": "Europe/Paris", "enabled": false}));
    let cron = id(api.post("/api/langgraph/runs/crons", cron).await, "cron_id");
    let assistant = api.post("/api/langgraph/assistants", json!({"graph_id": "agent", "name": "sales"})).await;
    let run = id(api.get(&at(THREAD, "/runs")).await[0].take(), "run_id");
    put(&format!("/api/threads/{THREAD}/runs/{run}/feedback"), json!({"rating": 1, "comment": "Right."})).await;
    put(&format!("/api/threads/{THREAD}/share"), Value::Null).await;
    let gets = [
        LIMITS.into(),
        "/api/account/keys".into(),
        "/api/agents/clerk".into(),
        "/api/skills/custom/greet".into(),
        "/api/workflows/count".into(),
        "/api/langgraph/state/user/note".into(),
        "/api/langgraph/state/user/note/versions".into(),
        "/api/memory".into(),
        text,
        format!("/api/langgraph/runs/crons/{cron}"),
        format!("/api/langgraph/assistants/{}", id(assistant, "assistant_id")),
        format!("/api/threads/{THREAD}/feedback"),
        format!("/api/threads/{THREAD}/share"),
    ];
    gets.into_iter().map(|path| (path, Value::Null)).collect()
}

async fn read(api: &Api, path: &str, body: &Value) -> Value {
    if let Some(run) = path.strip_prefix("/api/langgraph").and_then(|path| path.strip_suffix("/stream")) {
        return api
            .follow(run, Vec::new())
            .await
            .iter()
            .map(|event| json!([event.id, event.name, event.data]))
            .collect();
    }
    let request =
        if body.is_null() { api.request(Method::GET, path) } else { api.request(Method::POST, path).json(body) };
    let (status, reply) = answer(request).await;
    assert_eq!(status, 200, "{path}: {reply}");
    reply
}

async fn write_archive(archive: &Path, postgres: Option<Database>) {
    let stack = prepare(postgres.as_ref()).await;
    stack.start().await;
    let mut answers = Vec::new();
    for (path, body) in [fill(&stack).await, fill_workspace(&stack.api()).await].concat() {
        answers.push(json!({"reply": read(&stack.api(), &path, &body).await, "path": path, "body": body}));
    }
    stack.stop().await;
    stack.kill_sandboxes();
    fs::write(stack.folder().join("answers.json"), json!(answers).to_string()).unwrap();
    let mut tar = Command::new("tar");
    tar.current_dir(stack.folder()).args(["--owner=0", "--group=0", "--numeric-owner", "-czf"]).arg(archive);
    tar.args(LEFT_OUT.map(|name| format!("--exclude={name}"))).args(["answers.json", "data"]);
    if let Some(database) = postgres {
        let dump = run(Postgres::program("pg_dump").args(["--no-owner", database.url()]));
        // Older versions of psql do not know these.
        let lines = dump.lines().filter(|line| !line.starts_with("\\restrict") && !line.starts_with("\\unrestrict"));
        fs::write(stack.folder().join("postgres.sql"), lines.collect::<Vec<_>>().join("\n")).unwrap();
        tar.arg("postgres.sql");
    }
    run(&mut tar);
}

/// A later version may add fields, and nothing else.
fn assert_kept(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            for (key, then) in then {
                let place = format!("{place}.{key}");
                assert_kept(now.get(key).unwrap_or_else(|| panic!("{place} is gone")), then, &place);
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_kept(now, then, place));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

async fn assert_opens(archive: &Path) {
    let postgres = run(Command::new("tar").arg("-tzf").arg(archive)).contains("postgres.sql").then(Database::postgres);
    let stack = prepare(postgres.as_ref()).await;
    run(Command::new("tar").current_dir(stack.folder()).arg("-xzf").arg(archive));
    if let Some(database) = &postgres {
        let load = ["--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file=postgres.sql", database.url()];
        run(Postgres::program("psql").current_dir(stack.folder()).args(load));
    }
    stack.start().await;
    let (api, answers) = (stack.api(), fs::read(stack.folder().join("answers.json")).unwrap());
    for then in serde_json::from_slice::<Vec<Value>>(&answers).unwrap() {
        let path = then["path"].as_str().unwrap();
        // An archive with this answer has the member too.
        if path == LIMITS {
            let login = json!({"email": format!("{MEMBER}@example.com"), "password": PASSWORD});
            api.with_token(None).post("/api/auth/login", login).await;
        }
        assert_kept(&read(&api, path, &then["body"]).await, &then["reply"], &format!("{}: {path}", archive.display()));
    }
    let approve = json!({"command": {"resume": {"decisions": [{"type": "approve"}]}}});
    api.wait(THREAD, carry_on(approve)).await;
    assert!(contents(&api.values(THREAD).await, "tool").contains(&"new\n1,10\nmonth,total\n"));
    let outline = api.get(&at(THREAD, "/outline")).await;
    let other = outline["messages"].as_array().unwrap().iter().find_map(|place| place["branches"].get(0)).unwrap();
    let look = ask(&stack.model.script([Step::bash("tail -n 1 ../outputs/report")]));
    let values = api.wait(THREAD, with(look, json!({"checkpoint_id": other}))).await;
    assert_eq!(contents(&values, "tool").last(), Some(&"old\n"));
}

#[tokio::test]
async fn what_this_version_stores_opens_in_another_folder() {
    let scratch = tempfile::tempdir().unwrap();
    for (kind, postgres) in [("sqlite", None), ("postgres", Some(Database::postgres()))] {
        let archive = match env::var("BROCKET_KEEP_STORED") {
            Ok(name) => archives().join(format!("{name}-{kind}.tar.gz")),
            Err(_) => scratch.path().join(kind),
        };
        assert!(!archive.exists(), "{} is kept as it is", archive.display());
        write_archive(&archive, postgres).await;
        assert_opens(&archive).await;
    }
}

#[tokio::test]
async fn what_earlier_versions_stored_opens_whole_and_can_be_carried_on() {
    let archives: Vec<_> = fs::read_dir(archives()).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(archives.len() >= 2);
    for archive in archives {
        assert_opens(&archive).await;
    }
}
