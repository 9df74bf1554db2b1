//! Folders, uploads, edits and installs.

use std::fs;
use std::process::Command;

use axum::http::Method;
use brocket_protocol::program::ProgramErrorKind::{NotFound, Unavailable};
use brocket_protocol::program::{Program, ProgramOffer, ProgramStatus};
use brocket_sandbox_manager::Settings;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;

use super::{SCRIPTED, assert_fails, code, manifest, result};
use crate::packages::MAKE_WHEELS;
use crate::rig::{Rig, eventually, settings};

fn saying(number: u32) -> String {
    format!("#!/bin/sh\necho '{{\"result\": {{\"n\": {number}, \"more\": 0}}}}'\n")
}

async fn settled(rig: &Rig) -> Program {
    loop {
        match rig.probe(Method::GET, "", None).await {
            program if program.status != ProgramStatus::Loading => return program,
            _ => tokio::time::sleep(std::time::Duration::from_millis(10)).await,
        }
    }
}

#[tokio::test]
async fn an_edit_on_disk_reloads_and_a_broken_one_leaves_the_last_good_version_also_after_a_restart() {
    let rig = Rig::with(Settings { collect_after_seconds: 0, ..settings() }).await;
    let folder = rig.dir.path().join("agents/probe");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("agent.yaml"), manifest("exec", "run", "health_check: {expect: {more: 0}}")).unwrap();
    fs::write(folder.join("run"), saying(1)).unwrap();
    assert_eq!(result(rig.call(code("")).await)["n"], 1);

    let good = || fs::read_to_string(rig.dir.path().join("sandbox/programs/good/probe")).unwrap();
    let first = good();
    fs::write(folder.join("run"), saying(22)).unwrap();
    eventually("the edit has loaded with nobody asking", || good() != first).await;
    assert_eq!((settled(&rig).await.problem, &result(rig.call(code("")).await)["n"]), (None, &json!(22)));
    let first = rig.dir.path().join("sandbox/programs/code").join(first);
    eventually("the first version is removed", || !first.exists()).await;

    let mut rig = rig;
    for (file, text, cause) in [("run", "#!/bin/sh\nexit 9", "exit code 9"), ("agent.yaml", "name: [", "agent.yaml")] {
        fs::write(folder.join(file), text).unwrap();
        for _ in 0..2 {
            let program = settled(&rig).await;
            assert!(program.status == ProgramStatus::Ready && program.problem.unwrap().contains(cause), "{cause}");
            assert_eq!(result(rig.call(code("")).await)["n"], 22);
            rig = rig.restart().await;
        }
    }
    rig.client.call::<(), ()>(Method::DELETE, "/internal/programs/probe", None).await.unwrap();
    assert_fails(&rig.call(code("")).await, (NotFound, 0), "probe");
    assert!(!folder.exists());
}

#[tokio::test]
async fn a_workflow_is_offered_a_program_whose_load_had_already_begun() {
    let rig = Rig::new().await;
    let folder = rig.dir.path().join("agents/probe");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("main.wat"), r#"(module (func (export "_start")))"#).unwrap();
    fs::write(folder.join("agent.yaml"), manifest("wasm", "main.wat", "")).unwrap();
    rig.probe(Method::GET, "", None).await;
    let offers = rig.client.call::<(), Vec<ProgramOffer>>(Method::GET, "/internal/program-offers?afresh=true", None);
    assert!(offers.await.unwrap().iter().any(|offer| offer.name == "probe"));
}

#[tokio::test]
async fn a_call_in_flight_keeps_its_files_through_an_edit() {
    let rig = Rig::with(Settings { collect_after_seconds: 0, ..settings() }).await;
    rig.add_scripted("").await;
    let edit = async {
        eventually("the program has started", || rig.counted() == 1).await;
        rig.add_probe("exec", ("run", &saying(2)), "").await;
        assert_eq!(result(rig.call(code("")).await)["n"], 2);
        fs::write(rig.in_cache("go"), "").unwrap();
    };
    let (outcome, ()) = tokio::join!(rig.call(code("count(); wait(); result = open('main.py').read()")), edit);
    assert_eq!(result(outcome), SCRIPTED);
}

#[tokio::test]
async fn a_bad_upload_is_refused_with_its_cause_and_changes_nothing() {
    let rig = Rig::new().await;
    rig.add_probe("exec", ("run", &saying(1)), "").await;
    let with = |more: &str| manifest("exec", "run", more);
    let cases = [
        (with("").replace("probe", "coder"), "built-in agent"),
        (with("").replace("probe", "text-stats"), "built-in agent"),
        (with("").replace("probe", "../up"), "`name` must be"),
        (with("").replace("description", "descripton"), "descripton"),
        (manifest("ruby", "run", ""), "ruby"),
        (manifest("exec", "../run", ""), "no such file"),
        (manifest("wasm", "run", ""), "run cannot be run"),
        (with("limits: {timeout_seconds: .nan}"), "agent.yaml"),
        (with("limits: {memory_mb: 99999999}"), "`limits.memory_mb` is 99999999"),
        (with("max_concurrent: 0"), "`max_concurrent`"),
        (with("input_schema: {type: text}"), "`input_schema`"),
        (with(&format!("input_schema: {}{}", "[".repeat(200), "]".repeat(200))), "agent.yaml"),
        (with("health_check: {expect: {n: 3}}"), r#"It expects {"n":3}"#),
    ];
    for (manifest, cause) in cases {
        let refusal = rig.upload_program(&[("agent.yaml", manifest.as_bytes()), ("run", saying(2).as_bytes())]).await;
        assert!(refusal.as_ref().is_err_and(|said| said.contains(cause)), "{refusal:?} for {manifest}");
    }
    assert!(rig.upload_program(&[("run", b"")]).await.unwrap_err().contains("no agent.yaml"));
    assert!(rig.upload_zip(b"name: probe".into()).await.unwrap_err().contains("not a zip"));
    assert_eq!((settled(&rig).await.problem, &result(rig.call(code("")).await)["n"]), (None, &json!(1)));
    assert_eq!(fs::read_to_string(rig.dir.path().join("agents/probe/run")).unwrap(), saying(1));
}

#[tokio::test]
async fn a_damaged_manifest_is_loaded_or_refused_and_never_fails_the_server() {
    let (rig, mut runner) = (Rig::new().await, TestRunner::deterministic());
    let sound =
        manifest("exec", "run", "limits: {timeout_seconds: 1e1}\ninput_schema: &a {type: object}\noutput_schema: *a");
    let marks = prop::sample::select(b"\0\n\t :-[]{}&*!|>'\"#.e9\xff".to_vec());
    let damage = prop::collection::vec((0..sound.len(), marks), 1..4);
    for _ in 0..60 {
        let mut text = sound.clone().into_bytes();
        damage.new_tree(&mut runner).unwrap().current().into_iter().for_each(|(at, mark)| text[at] = mark);
        let loaded = rig.upload_program(&[("agent.yaml", &text), ("run", b"")]).await;
        assert!(
            loaded.as_ref().map_or_else(|said| said.contains("agent.yaml"), |it| it.problem.is_none()),
            "{loaded:?}"
        );
    }
}

#[tokio::test]
async fn a_folder_from_windows_or_finder_loads_like_any_other() {
    let rig = Rig::new().await;
    let text =
        format!("\u{feff}{}", manifest("exec", ".\\bin\\run", "").replace("A test's", "Zählt").replace('\n', "\r\n"));
    let script = format!("\u{feff}{}", saying(1).replace('\n', "\r\n"));
    for yaml in [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let files = [("agent.yaml", &yaml[..]), ("bin/run", script.as_bytes()), ("__MACOSX/._agent.yaml", b"\0")];
        assert_eq!(rig.upload_program(&files).await.unwrap().manifest.unwrap().description, "Zählt.");
        assert_eq!(result(rig.call(code("")).await)["n"], 1);
    }
}

#[tokio::test]
async fn a_first_version_that_lacks_its_secret_loads_once_that_is_granted() {
    let rig = Rig::new().await;
    let program = rig.add_scripted("health_check: {params: {code: \"os.environ['TOKEN']\"}}").await;
    assert!(program.status == ProgramStatus::Broken && program.problem.unwrap().contains("KeyError"));
    assert_fails(&rig.call(code("")).await, (Unavailable, 0), "health check failed");
    for secrets in
        [json!({"PATH": "long enough"}), json!({"A=B": "long enough"}), json!({"A": "1"}), json!({"A": null})]
    {
        let body = json!({"secrets": secrets});
        let refused = rig.client.call::<_, Program>(Method::PUT, "/internal/programs/probe/grants", Some(&body)).await;
        assert!(refused.unwrap_err().to_string().contains("The secret"), "{secrets}");
    }
    let program = rig.probe(Method::PUT, "/grants", Some(json!({"secrets": {"TOKEN": "enough"}}))).await;
    assert_eq!((program.status, program.problem), (ProgramStatus::Ready, None));
}

#[tokio::test]
async fn requirements_are_installed_once_a_version() {
    let (rig, made) = (Rig::new().await, tempfile::tempdir().unwrap());
    assert!(
        Command::new("python3").args(["-c", MAKE_WHEELS, "2", "sample"]).current_dir(&made).status().unwrap().success()
    );
    let wheel = fs::read(made.path().join("sample-2-py3-none-any.whl")).unwrap();
    let upload = async |more: &str, requirements: &str| {
        let manifest = manifest("python", "main.py", more);
        rig.upload_program(&[
            ("agent.yaml", manifest.as_bytes()),
            ("main.py", SCRIPTED.as_bytes()),
            ("requirements.txt", requirements.as_bytes()),
            ("vendor/sample-2-py3-none-any.whl", &wheel),
        ])
        .await
    };
    let mut seen = Vec::new();
    for more in ["", "max_concurrent: 1"] {
        assert_eq!(upload(more, "--no-index\n--find-links vendor\nsample").await.unwrap().problem, None);
        let look = "import sample; result = [sample.origin, os.stat(sample.__file__).st_ctime_ns]";
        seen.push(result(rig.call(code(look)).await));
    }
    assert!(seen[0][0] == "stand-in 2" && seen[0] == seen[1], "{seen:?}");
    let refusal = upload("", "--no-index\nabsent-package").await.unwrap_err();
    assert!(
        refusal.contains("requirements.txt could not be installed") && refusal.contains("absent-package"),
        "{refusal}"
    );
    assert_eq!(rig.scratches(), 0);
}

#[tokio::test]
async fn a_modules_dependencies_are_installed_where_it_can_import_them() {
    let (rig, manifest) = (Rig::new().await, manifest("node", "src/main.js", ""));
    let program = rig
        .upload_program(&[
            ("agent.yaml", manifest.as_bytes()),
            ("package.json", br#"{"type": "module", "dependencies": {"sample": "file:vendor/sample"}}"#),
            ("vendor/sample/package.json", br#"{"name": "sample", "version": "1.0.0"}"#),
            ("vendor/sample/index.js", b"module.exports = 42"),
            ("src/main.js", b"import result from 'sample'; console.log(JSON.stringify({result}))"),
        ])
        .await;
    assert_eq!(program.unwrap().problem, None);
    assert_eq!(result(rig.call(code("")).await), 42);
}

#[tokio::test]
async fn a_manifest_and_its_texts_are_bounded() {
    fn plain() -> String {
        manifest("exec", "run", "")
    }
    let rig = Rig::new().await;
    type Case = (usize, &'static str, fn(usize) -> String);
    let cases: [Case; 4] = [
        (48, "1 to 48", |n| plain().replace("probe", &"a".repeat(n))),
        (64, "from 1 to 64", |n| plain().replace("1.10", &"v".repeat(n))),
        (1024, "from 1 to 1024", |n| plain().replace("A test's.", &"é".repeat(n))),
        (256 << 10, "more than 256 KiB", |n| plain() + &"#".repeat(n - plain().len())),
    ];
    let upload = async |manifest: String| {
        rig.upload_program(&[("agent.yaml", manifest.as_bytes()), ("run", saying(1).as_bytes())]).await
    };
    for (most, cause, manifest) in cases {
        upload(manifest(most)).await.unwrap();
        let said = upload(manifest(most + 1)).await.unwrap_err();
        assert!(said.contains(cause), "{said}");
    }
}
