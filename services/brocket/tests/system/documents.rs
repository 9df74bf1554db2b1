//! Uploaded documents, from the API to the model.

use brocket_testkit::{Method, Step, ask};
use serde_json::{Value, json};

use crate::cli_run::brocket;
use crate::errand::contents;
use crate::{both_shapes, setup};

const UPLOADS: &str = "/mnt/user-data/uploads";
const SCANNED: &str = "Its pages are pictures, as in a scan. Reading them takes OCR.";

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../crates/documents/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[tokio::test]
async fn the_client_and_the_model_learn_of_a_twin_or_why_there_is_none() {
    for shape in both_shapes() {
        let stack = shape.start().await;
        let api = stack.api();
        let (thread, twin) = (api.thread().await, format!("{UPLOADS}/sales.xlsx.converted.md"));
        let at = |rest: &str| format!("/api/threads/{thread}/{rest}");
        for name in ["sales.xlsx", "scan.pdf"] {
            api.upload(&thread, name, fixture(name)).await;
        }
        let facts = |files: &Value| {
            let facts = |it: &Value| json!([it["filename"], it["markdown_virtual_path"], it["conversion_error"]]);
            files.as_array().unwrap().iter().map(facts).collect::<Vec<_>>()
        };
        let (listed, expected) = (
            api.get(&at("uploads/list")).await,
            [json!(["sales.xlsx", twin, null]), json!(["scan.pdf", null, SCANNED])],
        );
        assert_eq!(facts(&listed["files"]), expected);
        assert_eq!(listed["files"][0]["markdown_file"], "sales.xlsx.converted.md");

        let script = [Step::tool("read_file", json!({"path": twin})), Step::say("Done.")];
        let values = api.wait(&thread, ask(&stack.model.script(script))).await;
        assert_eq!(facts(&values["uploaded_files"]), expected);
        assert!(contents(&values, "tool")[0].contains("| 2024-03-01 | 08:30:00 | 00123 | $1,234.50 |"));
        let heard = stack.model.requests()[0]["messages"].to_string();
        assert!(
            heard.contains(&format!(r#"bytes). Read it as Markdown in \"{twin}\"."#)) && heard.contains(SCANNED),
            "{heard}"
        );
        assert_eq!(heard.matches("The user attached").count(), 2);

        assert_eq!(api.call(Method::DELETE, &at("uploads/sales.xlsx"), Value::Null).await.0, 200);
        assert_eq!(api.call(Method::GET, &at(&format!("artifacts{twin}")), Value::Null).await.0, 404);
        let snapshot = values["snapshot"].as_str().unwrap();
        let preview = api.get(&at(&format!("documents/preview?path={UPLOADS}/sales.xlsx&snapshot={snapshot}"))).await;
        assert_eq!(preview["sheets"][1]["rows"][1], json!({"number": 2, "cells": ["CHF", "1.08"]}));

        let zip = api.request(Method::GET, &at(&format!("folders/zip?path={UPLOADS}"))).send().await.unwrap();
        assert!(
            zip.headers()["content-disposition"].to_str().unwrap().starts_with("attachment; filename=\"uploads.zip\"")
        );
        assert!(zip.bytes().await.unwrap().windows(16).any(|name| name == b"uploads/scan.pdf"));
    }
}

#[tokio::test]
async fn the_command_line_warns_of_a_document_without_text() {
    let stack = setup().prepare().await;
    std::fs::write(stack.folder().join("scan.pdf"), fixture("scan.pdf")).unwrap();
    let ran = brocket(&stack, &["run", "-f", "scan.pdf", &stack.model.script([Step::say("Done.")])]).await;
    assert!(ran.code == 0 && ran.stderr.contains(SCANNED), "{ran:?}");
}
