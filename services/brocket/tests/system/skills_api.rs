//! Managing skills: the routes, the folders and backups.

use std::fs;
use std::path::PathBuf;

use brocket_testkit::{Api, Method, Stack, Step, answer, ask};
use serde_json::{Value, json};

use crate::cli_run::brocket;
use crate::client::status_of;
use crate::errand::contents;
use crate::{both_shapes, setup};

pub fn skill(name: &str, fields: &str) -> String {
    format!("---\nname: {name}\n{fields}\n---\nThe instructions of {name}.\n")
}

pub fn put_public(stack: &Stack, folder: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let folder = stack.data_dir().join("skills/public").join(folder);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("SKILL.md"), content).unwrap();
    folder
}

pub async fn save(api: &Api, name: &str, fields: &str) -> Value {
    let body = json!({"content": skill(name, fields)});
    let (status, saved) = api.call(Method::PUT, &format!("/api/skills/custom/{name}"), body).await;
    assert_eq!(status, 200, "{saved}");
    saved
}

pub async fn switch(api: &Api, name: &str, enabled: bool) {
    let (status, skill) = api.call(Method::PUT, &format!("/api/skills/{name}"), json!({"enabled": enabled})).await;
    assert_eq!((status, &skill["enabled"]), (200, &json!(enabled)), "{skill}");
}

async fn listed(api: &Api, name: &str) -> Value {
    let skills = api.get("/api/skills").await["skills"].take();
    skills.as_array().unwrap().iter().find(|skill| skill["name"] == name).cloned().unwrap_or_default()
}

async fn upload(api: &Api, query: &str, zip: Vec<u8>) -> (u16, Value) {
    answer(api.request(Method::POST, &format!("/api/skills/custom{query}")).body(zip)).await
}

async fn bash(stack: &Stack, thread: &str, command: &str) -> String {
    let values = stack.api().wait(thread, ask(&stack.model.script([Step::bash(command)]))).await;
    contents(&values, "tool").pop().unwrap().into()
}

#[tokio::test]
async fn a_skill_is_made_by_the_agent_installed_edited_exported_and_deleted() {
    for shape in both_shapes() {
        let stack = shape.start().await;
        let (api, own) = (stack.api(), "/api/skills/custom/greet");
        let thread = api.thread().await;
        let make = format!(
            "mkdir greet; echo '{}' > greet/SKILL.md; echo 'echo hello' > greet/run; chmod +x greet/run; \
             python3 -m zipfile -c ../outputs/greet.skill greet",
            skill("greet", "description: Greets.\nlicense: MIT")
        );
        bash(&stack, &thread, &make).await;
        let from = |thread: &str, path: &str| json!({"thread_id": thread, "path": format!("/mnt/user-data/{path}")});
        let installed = api.post("/api/skills/install", from(&thread, "outputs/greet.skill")).await;
        assert_eq!(
            installed,
            json!({"success": true, "skill_name": "greet", "message": "The skill greet is installed."})
        );
        let mine = api.get("/api/skills/custom").await["skills"].take();
        let fields = ["name", "description", "license", "category", "enabled", "editable"].map(|key| &mine[0][key]);
        assert_eq!((json!(fields), &mine[1]), (json!(["greet", "Greets.", "MIT", "custom", true, true]), &Value::Null));
        assert_eq!(bash(&stack, &thread, "/mnt/skills/custom/greet/run").await, "hello\n");

        let refused = [
            (from(&thread, "outputs/greet.skill"), 409),
            (from(&thread, "workspace/greet/run"), 400),
            (from(&thread, "outputs/none.skill"), 404),
            (from(&thread, "../../secret"), 400),
            (from("no-such-thread", "outputs/greet.skill"), 404),
        ];
        for (body, status) in refused {
            assert_eq!(status_of(&api, Method::POST, "/api/skills/install", body.clone()).await, status, "{body}");
        }
        for content in ["No front matter".to_owned(), skill("another", "")] {
            assert_eq!(status_of(&api, Method::PUT, own, json!({"content": content})).await, 400);
        }
        assert_eq!(save(&api, "greet", "description: Changed.").await["files"], json!(["SKILL.md", "run"]));
        assert_eq!(api.get(own).await["content"], skill("greet", "description: Changed."));
        switch(&api, "greet", false).await;
        assert_eq!(api.get("/api/skills/greet").await["enabled"], false);

        let exported = api.request(Method::GET, "/api/skills/greet/export").send().await.unwrap();
        assert!(exported.headers()["content-disposition"].to_str().unwrap().contains("greet.skill"));
        let zip = exported.bytes().await.unwrap().to_vec();
        assert_eq!(api.call(Method::DELETE, own, Value::Null).await, (200, json!({"success": true})));
        assert_eq!(bash(&stack, &thread, "find /mnt/skills/custom").await, "/mnt/skills/custom\n");
        for (method, path) in
            [(Method::GET, own), (Method::DELETE, "/api/skills/custom/research"), (Method::GET, "/api/skills/..%2Fa")]
        {
            assert_eq!(status_of(&api, method, path, Value::Null).await, 404, "{path}");
        }
        for (query, status) in [("", 200), ("", 409), ("?replace=true", 200)] {
            assert_eq!(upload(&api, query, zip.clone()).await.0, status);
        }
        assert_eq!(upload(&api, "", vec![0; (16 << 20) + 1]).await.0, 413);
        assert_eq!(bash(&stack, &thread, "/mnt/skills/custom/greet/run").await, "hello\n");
    }
}

#[tokio::test]
async fn skills_put_on_disk_as_people_save_them_load_with_no_restart() {
    let stack = setup().config("skills: {folders: [collection]}").start().await;
    let api = stack.api();
    let shipped = api.get("/api/skills").await["skills"].take();
    let (missing, shipped): (Vec<_>, Vec<_>) =
        shipped.as_array().unwrap().iter().partition(|it| it["name"] == "collection");
    assert!(missing[0]["error"].as_str().unwrap().contains("cannot be read"));
    assert!(
        shipped.len() == 8 && shipped.iter().all(|it| it["enabled"] == true && it["warnings"] == json!([])),
        "{shipped:?}"
    );

    let clean = |name| skill(name, "description: Café crème, déjà prêt");
    put_public(&stack, "bom", format!("\u{feff}{}", clean("bom")));
    put_public(&stack, "crlf", clean("crlf").replace('\n', "\r\n"));
    put_public(
        &stack,
        "wide",
        format!("\u{feff}{}", clean("wide")).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    put_public(&stack, "latin", clean("latin").chars().map(|it| it as u8).collect::<Vec<_>>());
    put_public(&stack, "folded", skill("folded", "description: >-\n  Café crème,\n  déjà prêt"));
    put_public(&stack, "colon", skill("colon", "description: Collector: errors"));
    put_public(&stack, "bare", skill("bare", "tools: [pdf_reader, crystal_ball]\ndependencies: [bare]"));
    put_public(&stack, "broken", "No front matter");
    fs::create_dir_all(stack.folder().join("collection/more")).unwrap();
    fs::write(stack.folder().join("collection/more/SKILL.md"), clean("more")).unwrap();

    for name in ["bom", "crlf", "wide", "latin", "folded", "more"] {
        assert_eq!(listed(&api, name).await["description"], "Café crème, déjà prêt", "{name}");
    }
    assert_eq!(listed(&api, "colon").await["description"], "Collector: errors");
    let bare = listed(&api, "bare").await;
    let warnings = [
        "It has no `description`, so its first paragraph stands in.",
        "It names tools that this server does not have: crystal_ball.",
        "Its dependencies form a cycle: bare → bare.",
    ];
    assert_eq!([&bare["description"], &bare["warnings"]], [&json!("The instructions of bare."), &json!(warnings)]);
    let broken = listed(&api, "broken").await;
    assert!(broken["enabled"] == false && broken["error"].as_str().unwrap().contains("front matter"), "{broken}");
    assert_eq!(status_of(&api, Method::PUT, "/api/skills/broken", json!({"enabled": true})).await, 409);
}

#[tokio::test]
async fn a_backup_holds_the_installed_skills_and_which_are_enabled() {
    let source = setup().start().await;
    save(&source.api(), "mine", "description: Mine.").await;
    switch(&source.api(), "research", false).await;
    let linked = put_public(&source, "ours", skill("ours", "description: Ours."));
    std::os::unix::fs::symlink("SKILL.md", linked.join("README.md")).unwrap();
    assert_eq!(brocket(&source, &["backup", "saved.tar.gz"]).await.code, 0);

    let target = setup().prepare().await;
    let backup = source.folder().join("saved.tar.gz");
    let in_the_way = put_public(&target, "there", skill("there", ""));
    let refused = brocket(&target, &["restore", backup.to_str().unwrap()]).await;
    assert!(refused.code != 0 && refused.stderr.contains("overwrites nothing"), "{refused:?}");
    fs::remove_dir_all(in_the_way).unwrap();
    let restored = brocket(&target, &["restore", backup.to_str().unwrap()]).await;
    assert_eq!(restored.code, 0, "{restored:?}");
    target.start().await;
    assert_eq!(target.api().get("/api/skills").await, source.api().get("/api/skills").await);
}
