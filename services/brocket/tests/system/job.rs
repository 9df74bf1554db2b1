//! The main job: a task and files go in, code runs in a sandbox, files come out.

use brocket_testkit::{Method, Screen, Setup, Step, ask};
use serde_json::{Value, json};

use crate::errand::contents;
use crate::{both_shapes, setup};

/// As a spreadsheet saves it.
const SALES: &str = "\u{feff}region,amount\r\nNorth,10\r\nSüd,32\r\nNorth,5\r\n";
const SUMMARISE: &str = r#"python3 - <<'END'
import collections, csv
totals = collections.Counter()
for row in csv.DictReader(open("/mnt/user-data/uploads/sales.csv", encoding="utf-8-sig")):
    totals[row["region"]] += int(row["amount"])
with open("/mnt/user-data/outputs/summary.md", "w", encoding="utf-8") as summary:
    summary.writelines(f"- {region}: {total}\n" for region, total in totals.items())
open("/mnt/user-data/outputs/chart.bin", "wb").write(bytes(range(256)))
print(totals.total())
END"#;

async fn does_the_whole_job(setup: Setup) {
    let stack = setup.start().await;
    let api = stack.api();
    let thread = api.thread().await;
    let (status, upload) = api.upload(&thread, "sales.csv", SALES).await;
    assert_eq!(status, 200, "{upload}");
    assert_eq!(upload["files"][0]["virtual_path"], "/mnt/user-data/uploads/sales.csv");
    let report = |request: &Value| {
        let mut results = request["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "tool");
        Step::say("The total is ").text(results.next().unwrap()["content"].as_str().unwrap().trim())
    };
    // The model forgets to present the chart.
    let prompt = stack.model.script([
        Step::bash(SUMMARISE),
        Step::tool("present_files", json!({"filepaths": ["/mnt/user-data/outputs/summary.md"]})),
        Step::from_request(report),
    ]);

    let events = api.stream(&thread, ask(&prompt)).await.all().await;

    assert_eq!(events.last().unwrap().name, "end", "{events:#?}");
    let screen = Screen::of(&events);
    assert_eq!((screen.outputs(), screen.text()), (vec!["47\n"], "The total is 47".into()));
    let first_request = &stack.model.requests()[0];
    assert!(first_request["messages"].to_string().contains("/mnt/user-data/uploads/sales.csv"), "{first_request}");
    let values = api.values(&thread).await;
    assert_eq!(contents(&values, "ai").last(), Some(&"The total is 47"));
    let mut artifacts: Vec<String> = serde_json::from_value(values["artifacts"].clone()).unwrap();
    artifacts.sort();
    assert_eq!(artifacts, ["/mnt/user-data/outputs/chart.bin", "/mnt/user-data/outputs/summary.md"]);
    assert_eq!(api.text(&thread, "outputs/summary.md").await, "- North: 15\n- Süd: 32\n");
    assert_eq!(api.file(&thread, "outputs/chart.bin").await, Some((0..=255).collect()));
    assert_eq!(api.text(&thread, "uploads/sales.csv").await, SALES);
}

#[tokio::test]
async fn one_process_on_sqlite_does_the_whole_job() {
    does_the_whole_job(setup()).await;
}

#[tokio::test]
async fn three_processes_on_postgres_do_the_whole_job() {
    does_the_whole_job(setup().services(1)).await;
}

#[tokio::test]
async fn a_restart_loses_no_thread_and_no_file() {
    for shape in both_shapes() {
        let stack = shape.start().await;
        let api = stack.api();
        let thread = api.thread().await;
        api.upload(&thread, "in.txt", "given\n").await;
        let write = Step::new().reasoning("Copy it.").call("bash", json!({"command": "cp ../uploads/in.txt draft"}));
        api.wait(&thread, ask(&stack.model.script([write, Step::bash("cp draft ../outputs/out.txt")]))).await;
        let look = async || {
            let history = api.post(&format!("/api/langgraph/threads/{thread}/history"), json!({"limit": 100})).await;
            let uploads = api.get(&format!("/api/threads/{thread}/uploads/list")).await;
            let threads = api.post("/api/langgraph/threads/search", json!({})).await;
            (threads, history, uploads, api.text(&thread, "outputs/out.txt").await)
        };
        let (before, last_request) = (look().await, stack.model.requests().pop().unwrap());
        assert_eq!(before.3, "given\n");

        stack.stop().await;
        stack.start().await;
        assert_eq!(look().await, before);
        stack.processes().iter().for_each(|process| process.kill());
        assert_eq!(stack.kill_sandboxes(), 1);
        stack.start().await;
        assert_eq!(look().await, before);

        let values = api.wait(&thread, ask(&stack.model.script([Step::bash("cat draft")]))).await;
        assert_eq!(contents(&values, "tool").last(), Some(&"given\n"));
        // The model gets the conversation exactly as before, with its own reasoning.
        let (old, new) = (last_request["messages"].as_array().unwrap(), stack.model.requests().pop().unwrap());
        assert_eq!(new["messages"].as_array().unwrap()[..old.len()], old[..]);
        assert_eq!(new["messages"][2]["reasoning_content"], "Copy it.");
    }
}

#[tokio::test]
async fn deleting_a_thread_removes_its_files() {
    for shape in both_shapes() {
        let stack = shape.start().await;
        let api = stack.api();
        for route in ["/api/threads", "/api/langgraph/threads"] {
            let thread = api.thread().await;
            api.upload(&thread, "in.txt", "given").await;
            api.wait(&thread, ask(&stack.model.script([Step::bash("echo made > ../outputs/out.txt")]))).await;
            assert_eq!(api.text(&thread, "outputs/out.txt").await, "made\n");

            let (status, body) = api.call(Method::DELETE, &format!("{route}/{thread}"), Value::Null).await;
            assert!(status == 200 || status == 204, "{status} {body}");

            api.post("/api/langgraph/threads", json!({"thread_id": thread})).await;
            assert_eq!(api.file(&thread, "uploads/in.txt").await, None);
            assert_eq!(api.file(&thread, "outputs/out.txt").await, None);
            assert_eq!(stack.kill_sandboxes(), 0);
        }
    }
}
