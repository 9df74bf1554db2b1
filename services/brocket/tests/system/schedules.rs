//! Crons, saved assistants and the batch routes.

use std::collections::BTreeSet;

use brocket_testkit::{Api, Gate, Method, Step, ask, eventually};
use serde_json::{Value, json};

use crate::client::{at, each, status_of, with};
use crate::{both_shapes, setup};

const CRONS: &str = "/api/langgraph/runs/crons";

async fn create(api: &Api, text: &str, settings: Value) -> String {
    format!("{CRONS}/{}", api.post(CRONS, with(ask(text), settings)).await["cron_id"].as_str().unwrap())
}

/// The oldest first.
async fn firings_when(api: &Api, cron: &str, what: &str, holds: impl Fn(&[Value]) -> bool) -> Vec<Value> {
    eventually(what, || async {
        let all = api.get(&format!("{cron}/firings?limit=100")).await;
        Some(all.as_array().unwrap().iter().rev().cloned().collect::<Vec<_>>()).filter(|all| holds(all))
    })
    .await
}

fn count(firings: &[Value], status: &str) -> usize {
    firings.iter().filter(|firing| firing["status"] == status).count()
}

#[tokio::test]
async fn a_time_of_day_is_kept_through_both_changes_of_the_clocks_and_mistakes_are_named() {
    let stack = setup().start().await;
    let api = stack.api();
    for (after, expected) in [
        ("2027-03-27T00:00:00Z", ["2027-03-27T01:30", "2027-03-28T01:00", "2027-03-29T00:30"]),
        ("2027-10-30T00:00:00Z", ["2027-10-30T00:30", "2027-10-31T00:30", "2027-11-01T01:30"]),
    ] {
        let body = json!({"schedule": "30 2 * * *", "timezone": "Europe/Berlin", "after": after});
        let times = api.post(&format!("{CRONS}/preview"), body).await;
        assert_eq!([0, 1, 2].map(|nth| &times[nth].as_str().unwrap()[..16]), expected);
    }
    let far = json!({"schedule": "@daily", "timezone": "Pacific/Kiritimati", "after": "+262142-12-31T23:59:59Z"});
    assert_eq!(status_of(&api, Method::POST, &format!("{CRONS}/preview"), far).await, 422);
    let off = create(&api, "Hello", json!({"schedule": "@daily", "enabled": false})).await;
    assert_eq!(status_of(&api, Method::PATCH, &off, json!({"assistant_id": "nobody"})).await, 422);
    for (settings, cause) in [
        (json!({"schedule": "daily"}), "`schedule`"),
        (json!({"schedule": "0 0 30 2 *"}), "never comes"),
        (json!({"schedule": "@daily", "timezone": "Mars"}), "time zone"),
        (json!({"schedule": "@daily", "end_time": "2001-01-01T00:00:00Z"}), "`end_time`"),
        (json!({"schedule": "@daily", "input": null}), "`input`"),
    ] {
        let (status, refusal) = api.call(Method::POST, CRONS, with(ask("Hello"), settings)).await;
        assert!(status == 422 && refusal["detail"].as_str().unwrap().contains(cause), "{refusal}");
    }
}

#[tokio::test]
async fn each_time_fires_once_across_replicas() {
    let stack = setup().services(2).start().await;
    let api = stack.api();
    let settings = json!({"schedule": "* * * * * *", "on_run_completed": "keep", "multitask_strategy": "enqueue"});
    let cron = create(&api, "Tick", settings).await;
    firings_when(&api, &cron, "four firings", |all| all.len() >= 4).await;
    assert_eq!(api.call(Method::PATCH, &cron, json!({"enabled": false})).await.1["next_run_date"], Value::Null);
    let firings = firings_when(&api, &cron, "all to end", |all| count(all, "success") == all.len()).await;
    let times: BTreeSet<_> = firings.iter().map(|firing| firing["due_at"].to_string()).collect();
    let asked = stack.model.requests().iter().filter(|request| request["tools"].is_array()).count();
    assert_eq!([times.len(), asked], [firings.len(); 2]);
    assert_eq!(api.post("/api/langgraph/threads/count", json!({})).await, firings.len());
    assert_eq!(firings[0]["result"], "Done.");
}

#[tokio::test]
async fn a_firing_survives_a_crash_missed_times_fire_once_and_runs_do_not_pile_up() {
    for setup in both_shapes() {
        let (stack, gate) = (setup.start().await, Gate::new());
        let (api, runtime) = (stack.api(), stack.runtime(0));
        runtime.kill();
        runtime.start_with_fault("fired:1").await;
        let script = stack.model.script([Step::new().wait(&gate).text("Tock.")]);
        let cron = create(&api, &script, json!({"schedule": "* * * * * *"})).await;
        runtime.exited().await;
        // Two of its times pass with no server.
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
        runtime.start().await;
        gate.reached().await;
        let firings =
            firings_when(&api, &cron, "a skip", |all| count(all, "skipped") > 0 && count(all, "running") == 1).await;
        assert_eq!((&firings[0]["status"], &firings[1]["status"]), (&json!("running"), &json!("skipped")));
        assert!(firings[1]["missed"].as_u64() >= Some(1), "{firings:?}");
        assert_eq!(status_of(&api, Method::POST, &format!("{cron}/firings"), Value::Null).await, 409);
        api.call(Method::PATCH, &cron, json!({"enabled": false})).await;
        gate.open();
        firings_when(&api, &cron, "the answer", |all| all[0]["result"] == "Tock.").await;
        assert_eq!(api.post(&format!("{CRONS}/count"), json!({"enabled": false})).await, 1);
        assert!(status_of(&api, Method::DELETE, &cron, Value::Null).await < 300);
        assert_eq!(api.post(&format!("{CRONS}/search"), json!({})).await, json!([]));
    }
}

#[tokio::test]
async fn a_saved_assistant_has_versions_and_runs_start_stop_and_go_in_batches() {
    for setup in both_shapes() {
        let (stack, gate) = (setup.start().await, Gate::new());
        let api = stack.api();
        api.post("/api/agents", json!({"name": "pirate", "description": "Talks so", "soul": "Be Captain Barnacle."}))
            .await;
        let saved = json!({"graph_id": "agent", "name": "Salt", "context": {"agent_name": "pirate"}});
        let id = api.post("/api/langgraph/assistants", saved).await["assistant_id"].take();
        let path = format!("/api/langgraph/assistants/{}", id.as_str().unwrap());
        assert_eq!(api.call(Method::PATCH, &path, json!({"context": {}})).await.1["version"], 2);
        assert_eq!(each(&api.post(&format!("{path}/versions"), json!({})).await, "version"), json!([2, 1]));
        api.post(&format!("{path}/latest"), json!({"version": 1})).await;
        assert_eq!(api.post("/api/langgraph/assistants/count", json!({"name": "salt"})).await, 1);
        assert!(api.get(&format!("{path}/graph")).await["nodes"].is_array());

        let held = stack.model.script([Step::new().wait(&gate).text("Never.")]);
        let run = with(ask(&held), json!({"assistant_id": id, "on_completion": "keep"}));
        let wrong = json!([run, {"assistant_id": "nobody"}]);
        assert_eq!(status_of(&api, Method::POST, "/api/langgraph/runs/batch", wrong).await, 422);
        let runs = api.post("/api/langgraph/runs/batch", json!([run, run])).await;
        assert_eq!(each(&runs, "assistant_id"), json!([id, id]));
        gate.reached().await;
        assert!(stack.model.requests()[0].to_string().contains("Captain Barnacle"));
        api.post("/api/langgraph/runs/cancel", json!({"status": "all"})).await;
        for run in runs.as_array().unwrap() {
            let path = at(run["thread_id"].as_str().unwrap(), &format!("/runs/{}", run["run_id"].as_str().unwrap()));
            eventually("a cancel", || async { (api.get(&path).await["status"] == "interrupted").then_some(()) }).await;
        }
        let pruned = api.post("/api/langgraph/threads/prune", json!({"thread_ids": each(&runs, "thread_id")})).await;
        assert_eq!(
            (pruned, api.post("/api/langgraph/threads/count", json!({})).await),
            (json!({"pruned_count": 2}), json!(0))
        );
        assert!(status_of(&api, Method::DELETE, &path, Value::Null).await < 300);
        assert_eq!(status_of(&api, Method::GET, &path, Value::Null).await, 404);
    }
}
