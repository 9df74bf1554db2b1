//! `brocket backup` and `brocket restore`, from and to both databases.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use brocket_testkit::{Api, Method, Model, Setup, Stack, Step, ask, eventually};
use serde_json::{Value, json};

use crate::cli_run::brocket;
use crate::errand::contents;
use crate::held::HeldCommand;
use crate::{both_shapes, setup};

const OUTSIDE: &str = "what no backup may hold";

/// With the secret in the data folder, where a restore can put the backup's.
async fn empty(setup: Setup) -> Stack {
    setup.env("BROCKET_SECRET", "").prepare().await
}

async fn back_up(stack: &Stack) -> PathBuf {
    let saved = brocket(stack, &["backup", "saved.tar.gz"]).await;
    assert!(saved.code == 0 && !saved.stderr.contains("warning"), "{saved:?}");
    stack.folder().join("saved.tar.gz")
}

async fn restore(stack: &Stack, backup: &Path) {
    let restored = brocket(stack, &["restore", backup.to_str().unwrap()]).await;
    assert_eq!(restored.code, 0, "{restored:?}");
    stack.start().await;
}

/// Runs a command in the thread, and returns its result.
async fn bash(stack: &Stack, thread: &str, command: &str) -> String {
    let values = stack.api().wait(thread, ask(&stack.model.script([Step::bash(command), Step::say("Done.")]))).await;
    contents(&values, "tool").pop().unwrap().into()
}

async fn answers(api: &Api, thread: &str) -> Vec<Value> {
    let mut answers = vec![api.get("/api/langgraph/store/items?namespace=a&key=k").await];
    answers.push(api.post(&format!("/api/langgraph/threads/{thread}/history"), json!({"limit": 100})).await);
    for part in ["", "/runs"] {
        answers.push(api.get(&format!("/api/langgraph/threads/{thread}{part}")).await);
    }
    answers
}

#[tokio::test]
async fn threads_files_snapshots_and_keys_come_back_on_either_database() {
    for source in both_shapes() {
        let source = source.start().await;
        let (api, outside) = (source.api(), source.folder().join("outside"));
        fs::write(&outside, OUTSIDE).unwrap();
        let put = async |path: &str, body| assert!(api.call(Method::PUT, path, body).await.0 < 300, "{path}");
        put("/api/models/saved", json!({"model": "m", "base_url": source.model.url(), "api_key": Model::KEY})).await;
        put("/api/langgraph/store/items", json!({"namespace": ["a"], "key": "k", "value": {"n": "中\0'"}})).await;
        let thread = api.thread().await;
        api.upload(&thread, "销量.csv", "1,2\n").await;
        api.upload(&thread, "a.html", "<p>twin\n").await;
        bash(&source, &thread, "echo old > ../outputs/a.txt").await;
        let old = api.values(&thread).await["snapshot"].as_str().unwrap().to_owned();
        let (file, folder) = (outside.display(), source.folder().display());
        let plant = format!(
            "echo new > ../outputs/a.txt; ln -s {file} file; ln -s {folder} folder; mkfifo pipe; mkdir empty; \
             echo 'echo ran' > run.sh; chmod 750 run.sh"
        );
        bash(&source, &thread, &plant).await;

        let backup = back_up(&source).await;
        assert_eq!(backup.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        let held = Command::new("tar").arg("-xzOf").arg(&backup).output().unwrap();
        assert!(held.status.success() && !String::from_utf8_lossy(&held.stdout).contains(OUTSIDE));

        for target in both_shapes() {
            let target = empty(target).await;
            restore(&target, &backup).await;
            let copy = target.api();
            assert_eq!(answers(&copy, &thread).await, answers(&api, &thread).await);
            assert_eq!(copy.text(&thread, &format!("outputs/a.txt?snapshot={old}")).await, "old\n");
            let look = "cat ../outputs/a.txt ../uploads/*; readlink file folder; ./run.sh; rmdir empty; echo >> run.sh";
            assert_eq!(bash(&target, &thread, look).await, format!("new\n<p>twin\ntwin\n1,2\n{file}\n{folder}\nran\n"));
            // The scripted model refuses any other key.
            let mut body = ask(&source.model.script([Step::say("The key is right.")]));
            body["context"] = json!({"model_name": "saved"});
            assert_eq!(contents(&copy.wait(&copy.thread().await, body).await, "ai"), ["The key is right."]);
        }
    }
}

#[tokio::test]
async fn a_backup_in_mid_run_disturbs_nothing_and_that_run_comes_back_stopped() {
    for (source, target) in both_shapes().into_iter().zip(both_shapes()) {
        let (source, target) = (source.start().await, empty(target).await);
        let command = HeldCommand::start(&source).await;
        let (thread, run) = (command.thread.clone(), format!("/api/langgraph{}", command.events.run));
        let churn = "timeout 120 sh -c 'while :; do seq 99999 > big; : > big; mkdir d; echo > d/f; rm -r d; done' &";
        bash(&source, &source.api().thread().await, churn).await;
        let (runs, next) = (format!("/api/langgraph/threads/{thread}/runs"), source.model.script([Step::say("Next.")]));
        let queued = source.api().post(&runs, ask(&next)).await;
        let queued = format!("{runs}/{}", queued["run_id"].as_str().unwrap());
        let backup = back_up(&source).await;
        assert!(source.api().call(Method::POST, &format!("{queued}/cancel"), json!({})).await.0 < 300);
        command.finish(&source.api()).await;
        source.kill_sandboxes();

        restore(&target, &backup).await;
        let api = target.api();
        eventually("the run's end", || async { (api.get(&run).await["status"] == "interrupted").then_some(()) }).await;
        assert_eq!(api.get(&queued).await["status"], "interrupted");
        assert_eq!(target.model.requests().len(), 0);
        assert_eq!(bash(&target, &thread, "cat ../outputs/ledger").await, "ran\n");
    }
}

#[tokio::test]
async fn nothing_is_overwritten_and_a_refused_restore_changes_nothing() {
    for (source, target) in both_shapes().into_iter().zip(both_shapes()) {
        let (source, target) = (source.start().await, empty(target).await);
        let thread = source.api().thread().await;
        source.api().upload(&thread, "a.txt", "kept").await;
        brocket(&target, &["backup", "none.tar.gz"]).await.assert_refused("No server has kept its data");
        let backup = back_up(&source).await;
        let (name, whole) = (backup.to_str().unwrap(), fs::read(&backup).unwrap());
        brocket(&source, &["backup", name]).await.assert_refused("exists already");
        brocket(&source, &["restore", name]).await.assert_refused("A server is using");
        if source.processes().len() > 1 {
            let elsewhere = ["restore", name, "--data-dir", "elsewhere"];
            brocket(&source, &elsewhere).await.assert_refused("a Brocket service is connected");
        }
        source.stop().await;
        brocket(&source, &["restore", name]).await.assert_refused("holds threads' files already");
        fs::rename(source.data_dir().join("sandbox"), source.folder().join("moved")).unwrap();
        brocket(&source, &["restore", name]).await.assert_refused("holds threads already");

        // A server that has only been started has an admin and a secret, but nobody's work.
        target.start().await;
        target.stop().await;
        let secret = fs::read(target.data_dir().join("secret")).unwrap();
        for (content, cause) in [(&whole[..whole.len() - 5], "damaged or cut short"), (b"a,b\n", "not a file that")] {
            fs::write(target.folder().join("bad"), content).unwrap();
            brocket(&target, &["restore", "bad"]).await.assert_refused(cause);
        }
        let other =
            target.command().env("BROCKET_SECRET", "some other server's secret").args(["restore", name]).output();
        assert!(String::from_utf8_lossy(&other.unwrap().stderr).contains("BROCKET_SECRET is not the secret"));
        assert_eq!(fs::read(target.data_dir().join("secret")).unwrap(), secret);
        assert!(!target.data_dir().join("restoring").exists());
        restore(&target, &backup).await;
        assert_eq!(target.api().text(&thread, "uploads/a.txt").await, "kept");
        assert_eq!(fs::read(target.data_dir().join("secret.before-restore")).unwrap(), secret);
    }
}

#[tokio::test]
async fn a_backup_whose_secret_opens_no_model_key_is_refused() {
    let source = setup().env("BROCKET_SECRET", "the secret that the server has").start().await;
    let model = json!({"model": "m", "base_url": source.model.url(), "api_key": Model::KEY});
    assert!(source.api().call(Method::PUT, "/api/models/saved", model).await.0 < 300);
    fs::write(source.data_dir().join("secret"), "a secret that nothing uses").unwrap();
    let refused = source.command().env_remove("BROCKET_SECRET").args(["backup", "saved.tar.gz"]).output().unwrap();
    let said = String::from_utf8_lossy(&refused.stderr);
    assert!(!refused.status.success() && said.contains("the server's BROCKET_SECRET"), "{said}");
    assert!(!source.folder().join("saved.tar.gz").exists());
    back_up(&source).await;
}

/// The database of an earlier version is saved as it is, and brought up to date when it is restored.
#[tokio::test]
async fn what_an_earlier_version_stored_goes_through_a_pipe_into_postgres() {
    let source = setup().env("BROCKET_SECRET", crate::stored::SECRET).prepare().await;
    let target = empty(setup().services(1)).await;
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/0.1.0-sqlite.tar.gz");
    assert!(Command::new("tar").args(["-xzf", stored]).current_dir(source.folder()).status().unwrap().success());
    let mut backup = source.command().args(["backup", "-"]).stdout(std::process::Stdio::piped()).spawn().unwrap();
    let restored = target.command().args(["restore", "-"]).stdin(backup.stdout.take().unwrap()).output().unwrap();
    assert!(backup.wait().unwrap().success() && restored.status.success(), "{restored:?}");
    tokio::join!(source.start(), target.start());
    let threads = async |stack: &Stack| stack.api().post("/api/langgraph/threads/search", json!({})).await;
    assert_ne!(threads(&target).await, json!([]));
    assert_eq!(threads(&target).await, threads(&source).await);
    assert_eq!(target.api().get("/api/models/saved").await, source.api().get("/api/models/saved").await);
}
