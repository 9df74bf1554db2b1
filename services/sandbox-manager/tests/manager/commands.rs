//! What a command's result looks like, and what ends it.

use axum::http::StatusCode;
use brocket_protocol::sandbox::Operation;
use brocket_sandbox_manager::Settings;

use crate::rig::{PROCESSES, Rig, bash, key, outcome, settings, wait_for};

#[tokio::test]
async fn a_result_holds_the_output_and_a_failing_exit_code() {
    let thread = Rig::new().await.thread();
    assert_eq!(thread.bash("echo a; echo b >&2; pwd").await, outcome(true, "a\nb\n/mnt/user-data/workspace\n"));
    assert_eq!(thread.bash("printf oops; exit 3").await, outcome(false, "oops\n[Exit code 3]"));
    assert_eq!(thread.bash("true").await, outcome(true, "(no output)"));
    assert_eq!(thread.bash("kill -9 $$").await, outcome(false, "[Killed by signal 9]"));
    assert_eq!(thread.bash("yes | head -n 1").await, outcome(true, "y\n"));
    assert!(thread.bash("--version").await.text.contains("--version: command not found"));
    assert!(thread.bash("echo \0").await.text.contains("NUL character"));
    assert!(thread.sh(r"printf 'caf\xe9'").await.starts_with("caf\u{FFFD}\n[Bytes that are not UTF-8"));
}

#[tokio::test]
async fn output_arrives_while_the_command_runs_and_characters_stay_whole() {
    let thread = Rig::new().await.thread();
    let command = format!(r"printf 'one \xe4\xb8'; {}; printf '\xad'", wait_for("go"));
    let mut job = thread.open(key(), bash(&command), 0, false).await;
    job.until_printed("one ").await;
    thread.release("go");
    assert_eq!(job.finish().await, outcome(true, "one 中"));
    assert_eq!(job.output, "one 中");
}

#[tokio::test]
async fn a_background_child_and_a_read_of_stdin_both_return() {
    let thread = Rig::new().await.thread();
    assert_eq!(thread.bash("sleep 600 & echo ok").await, outcome(true, "ok\n"));
    assert_eq!(thread.bash("read x").await, outcome(false, "[Exit code 1]"));
    assert_eq!(thread.sh(PROCESSES).await.lines().count(), 3, "the guest, the background child and this shell");
}

#[tokio::test]
async fn a_background_child_can_go_on_printing() {
    let thread = Rig::new().await.thread();
    assert_eq!(thread.sh(&format!("({}; seq 200000 && touch done) & echo ok", wait_for("go"))).await, "ok\n");
    assert_eq!(thread.sh(&format!("touch go; {}; echo fine", wait_for("done"))).await, "fine\n");
}

#[tokio::test]
async fn a_timeout_ends_the_grandchildren_and_returns_the_output_so_far() {
    let thread = Rig::with(Settings { command_timeout_seconds: 3, ..settings() }).await.thread();
    let command =
        "echo begun; (sleep 600 &); bash -c 'sleep 600; :' & (setsid sleep 600 &); timeout 600 sleep 600; echo no";
    let result = thread.bash(command).await;
    assert!(!result.ok && result.text.starts_with("begun\n[Stopped at the time limit of 3 s"), "{result:?}");
    assert_eq!(thread.sh(PROCESSES).await, "brocket-guest\nbash\n");
}

#[tokio::test]
async fn a_cancel_ends_its_own_job_and_no_other_process() {
    let (thread, key) = (Rig::new().await.thread(), key());
    thread.sh("tail -f /dev/null >/dev/null & until [ $(cat /proc/$!/comm) = tail ]; do :; done").await;
    let mut job = thread.open(key, bash("sleep 600 & echo begun; sleep 600"), 0, false).await;
    job.until_printed("begun\n").await;
    assert_eq!(thread.delete(&format!("/jobs/{key}")).await, StatusCode::NO_CONTENT);
    assert_eq!(thread.sh(PROCESSES).await, "brocket-guest\ntail\nbash\n");
    assert_eq!(job.finish().await, outcome(false, "begun\n[Cancelled before it finished.]"));
}

#[tokio::test]
async fn a_cancel_that_comes_first_keeps_the_job_from_starting() {
    let (thread, key) = (Rig::new().await.thread(), key());
    assert_eq!(thread.delete(&format!("/jobs/{key}")).await, StatusCode::NO_CONTENT);
    let result = thread.open(key, bash("touch ran"), 0, false).await.finish().await;
    assert_eq!(result, outcome(false, "[Cancelled before it started.]"));
    assert!(!thread.folder.exists());
}

#[tokio::test]
async fn fifty_megabytes_give_the_head_the_tail_and_a_file_in_flat_memory() {
    let (thread, key) = (Rig::new().await.thread(), key());
    let mut job = thread.open(key, bash("echo first; yes | head -c 50000000; echo last"), 0, false).await;
    let text = job.finish().await.text;
    assert!(text.starts_with("first\ny\n") && text.ends_with("y\nlast\n") && text.len() < 31_000);
    let log = format!("/mnt/user-data/logs/{key}.log");
    assert!(text.contains(&format!("[... 49970011 bytes left out. All 50000011 bytes are in {log} ...]")));
    assert!(job.output.len() < 1_100_000 && job.output.ends_with("more than is shown live.]\n"));
    thread.sh(&format!("cmp {log} <(echo first; yes | head -c 50000000; echo last)")).await;
    let peak: u64 = thread.sh("grep VmHWM /proc/1/status | tr -dc 0-9").await.parse().unwrap();
    assert!(peak < 16_000, "the guest grew to {peak} kB");
    assert_eq!(thread.snapshot_since(None).await.id, None);
}

#[tokio::test]
async fn a_log_ends_at_its_limit_and_the_result_says_so() {
    let (thread, key) = (Rig::new().await.thread(), key());
    let text = thread.open(key, bash("yes | head -c 268435457"), 0, false).await.finish().await.text;
    assert!(text.contains("The first 256") && text.contains("of 268435457 bytes are in"));
    assert_eq!(thread.sh(&format!("stat -c %s /mnt/user-data/logs/{key}.log")).await, "268435456\n");
}

#[tokio::test]
async fn long_output_is_cut_between_characters() {
    let thread = Rig::new().await.thread();
    for pad in ["", "a", "ab"] {
        let text = thread.sh(&format!("printf '{pad}'; printf '中%.0s' {{1..40000}}; printf '{pad}'")).await;
        assert!(text.contains("bytes left out") && !text.contains('\u{FFFD}'));
        assert!(text.matches('中').count() >= 9_998);
    }
}

#[tokio::test]
async fn a_command_longer_than_the_kernel_takes_as_an_argument_runs() {
    let thread = Rig::new().await.thread();
    let command = format!("wc -c <<'END'\n{}\nEND\nread x || echo no input", "x".repeat(500_000));
    assert_eq!(thread.sh(&command).await, "500001\nno input\n");
}

#[tokio::test]
async fn every_file_operation_works_in_the_sandbox() {
    let thread = Rig::new().await.thread();
    let (path, here) = (|| "/mnt/user-data/outputs/a/b.txt".to_owned(), || "../outputs".to_owned());
    let steps = [
        (Operation::WriteFile { path: path(), content: "one\ntwo\n".into(), append: false }, "Wrote 8 bytes to /mnt"),
        (
            Operation::StrReplace { path: path(), old_str: "two".into(), new_str: "2".into(), replace_all: false },
            "Replaced 1",
        ),
        (Operation::ReadFile { path: path(), start_line: Some(2), end_line: None }, "2\n"),
        (Operation::Ls { path: here() }, "a/b.txt (6 B)\n"),
        (Operation::Glob { pattern: "*.txt".into(), path: here() }, "a/b.txt\n"),
        (
            Operation::Grep { pattern: "ONE".into(), path: path(), glob: None, literal: true, case_sensitive: false },
            "b.txt:1: one\n",
        ),
        (Operation::CheckFiles { paths: vec![path()] }, "Found 1 file."),
    ];
    for (operation, expected) in steps {
        let mut job = thread.open(key(), operation, 0, false).await;
        let result = job.finish().await;
        assert!(result.ok && result.text.contains(expected) && job.output.is_empty(), "{result:?}");
    }
    let refused =
        thread.run(Operation::WriteFile { path: "/usr/x".into(), content: String::new(), append: false }).await;
    assert!(!refused.ok && refused.text.starts_with("Cannot write /usr/x: that place is read-only."), "{refused:?}");
}
