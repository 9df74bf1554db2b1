//! A user takes everything of theirs along, or has it deleted.

use std::io::{Cursor, Read};

use brocket_testkit::{Gate, Method, PASSWORD, Step, ask, eventually};
use serde_json::{Value, json};

use crate::accounts::everything_kept;
use crate::both_shapes;
use crate::client::{status_of, with};
use crate::route_walk::belongings;

#[tokio::test]
async fn an_export_has_everything_of_the_users_and_a_deletion_leaves_nothing() {
    for setup in both_shapes() {
        let stack = setup
            .config("memory: {}\nsandbox: {idle_seconds: 20, grace_seconds: 120, collect_after_seconds: 1}")
            .start()
            .await;
        let (admin, ann) = (stack.api(), stack.api().member("ann").await);
        let kept = admin.thread().await;
        admin.wait(&kept, ask("Quince jelly")).await;
        let thread = belongings(&stack, &ann).await.remove("thread_id").unwrap();

        let zip = ann.request(Method::GET, "/api/account/export").send().await.unwrap().bytes().await.unwrap();
        let (mut zip, mut marked) = (zip::ZipArchive::new(Cursor::new(zip)).unwrap(), Vec::new());
        for nth in 0..zip.len() {
            let (mut file, mut bytes) = (zip.by_index(nth).unwrap(), Vec::new());
            file.read_to_end(&mut bytes).unwrap();
            let text = String::from_utf8_lossy(&bytes);
            assert!(!text.contains("Quince") && !text.contains("argon2"), "{text}");
            marked.extend(text.contains("marmalade").then(|| file.enclosed_name().unwrap().display().to_string()));
        }
        let tables = ["agents", "assistants", "crons", "documents", "entries", "facts", "feedback", "passages"];
        let files = [
            format!("threads/{thread}/thread.json"),
            format!("threads/{thread}/uploads.zip"),
            "skills/marmalade.skill".into(),
        ];
        for name in tables.map(|table| format!("tables/{table}.jsonl")).into_iter().chain(files) {
            assert!(marked.contains(&name), "{name} is not among {marked:?}");
        }

        let delete = async |email, password| {
            status_of(&ann, Method::DELETE, "/api/account", json!({"email": email, "password": password})).await
        };
        assert_eq!(
            [delete("bo@example.com", PASSWORD).await, delete("ann@example.com", "a wrong guess").await],
            [422, 403]
        );
        assert!(everything_kept(&stack).contains("marmalade"));
        assert!(delete("ann@example.com", PASSWORD).await < 300);
        assert_eq!(status_of(&ann, Method::GET, "/api/auth/me", Value::Null).await, 401);
        // The audit log outlives an account, and has the names of its skills and keys.
        let audited = ["PUT /api/skills/custom/marmalade", "Made the API key “marmalade”"];
        let is_gone =
            || !audited.iter().fold(everything_kept(&stack), |kept, line| kept.replace(line, "")).contains("marmalade");
        eventually("the snapshots' content to be collected", || async { is_gone().then_some(()) }).await;
        assert_eq!(admin.values(&kept).await["messages"][0]["content"], "Quince jelly");
        assert_eq!(admin.member("ann").await.post("/api/langgraph/threads/search", json!({})).await, json!([]));
    }
}

#[tokio::test]
async fn nothing_goes_on_in_the_name_of_a_user_who_is_disabled_or_deleted() {
    for setup in both_shapes() {
        let (stack, gate) = (setup.start().await, Gate::new());
        let (admin, ann) = (stack.api(), stack.api().member("ann").await);
        let (path, thread) = (format!("/api/users/{}", ann.user_id().await), ann.thread().await);
        let ticking = with(ask("Tick"), json!({"schedule": "* * * * * *", "on_run_completed": "keep"}));
        ann.post("/api/langgraph/runs/crons", ticking.clone()).await;
        let run = ann.begin(&thread, ask(&stack.model.script([Step::new().wait(&gate).text("Never.")]))).await;
        gate.reached().await;
        let token = ann.call(Method::PUT, &format!("/api/threads/{thread}/share"), Value::Null).await.1["token"].take();
        let key = ann.post("/api/account/keys", json!({"name": "a"})).await;
        let ann = ann.with_token(key["key"].as_str());
        for disabled in [true, false] {
            assert_eq!(status_of(&admin, Method::PATCH, &path, json!({"disabled": disabled})).await, 200);
        }
        ann.get(&format!("/api/langgraph{run}/join")).await;
        assert_eq!(ann.get(&format!("/api/langgraph{run}")).await["status"], "interrupted");
        assert_eq!(ann.post("/api/langgraph/runs/crons/count", json!({"enabled": true})).await, 0);
        assert_eq!(status_of(&admin, Method::POST, "/api/shares/open", json!({"token": token})).await, 404);

        for _ in 0..10 {
            ann.post("/api/langgraph/runs/crons", ticking.clone()).await;
        }
        let has_fired =
            || async { ann.post("/api/langgraph/threads/count", json!({})).await.as_u64().filter(|count| *count > 10) };
        eventually("the schedules to fire", has_fired).await;
        assert_eq!(status_of(&admin, Method::DELETE, &path, Value::Null).await, 200);
    }
}
