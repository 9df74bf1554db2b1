//! WASI modules, written in the text format.

use std::fs;

use axum::http::Method;
use brocket_protocol::program::CallRequest;
use brocket_protocol::program::ProgramErrorKind::*;
use brocket_sandbox_manager::Settings;
use serde_json::json;

use super::{assert_fails, code, result};
use crate::rig::{Rig, eventually, key, settings};

/// `$open` takes a folder's descriptor and whether to write, opens `a` in it, and gives its descriptor or 0.
const FILES: &str = r#"
(import "wasi_snapshot_preview1" "path_open" (func $path_open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
(import "wasi_snapshot_preview1" "fd_read" (func $fd_read (param i32 i32 i32 i32) (result i32)))
(data (i32.const 90) "a")
(func $open (param $folder i32) (param $writes i32) (result i32)
  (select (i32.const 0) (block (result i32)
    (i32.store (i32.const 20) (call $path_open (local.get $folder) (i32.const 0) (i32.const 90) (i32.const 1)
      (local.get $writes) (select (i64.const 64) (i64.const 2) (local.get $writes)) (i64.const 0) (i32.const 0) (i32.const 16)))
    (i32.load (i32.const 16))) (i32.load (i32.const 20))))"#;

async fn add(rig: &Rig, more: &str, functions: &str, body: &str) {
    let module = format!(
        r#"(module
        (import "wasi_snapshot_preview1" "fd_write" (func $fd_write (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        {functions}
        (memory (export "memory") 1)
        (data (i32.const 100) "{{\"result\": 7}}\n")
        (func $write (param $to i32) (param $at i32) (param $length i32)
          (i32.store (i32.const 0) (local.get $at)) (i32.store (i32.const 4) (local.get $length))
          (drop (call $fd_write (local.get $to) (i32.const 0) (i32.const 1) (i32.const 8))))
        (func (export "_start") {body} (call $write (i32.const 1) (i32.const 100) (i32.const 14))))"#
    );
    assert_eq!(rig.add_probe("wasm", ("main.wat", &module), more).await.problem, None);
}

#[tokio::test]
async fn a_module_that_opens_no_file_leaves_nothing_on_the_disk() {
    let rig = Rig::new().await;
    add(&rig, "", "", "(call $write (i32.const 2) (i32.const 102) (i32.const 6))").await;
    let outcome = rig.call(code("")).await;
    let call = outcome.call.clone();
    assert_eq!(result(outcome), 7);
    assert_eq!((call.stderr.as_str(), call.exit_code, call.peak_memory_bytes), ("result", Some(0), 1 << 16));
    assert_eq!(fs::read_dir(rig.dir.path().join("sandbox/threads")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_module_is_held_to_its_limits() {
    let rig = Rig::with(Settings { disk_mb: 1, ..settings() }).await;
    let (spin, short) = ("(loop (br 0))", "limits: {timeout_seconds: 0.1}");
    let sleep = "(i32.store (i32.const 216) (i32.const 1)) (i64.store (i32.const 224) (i64.const 1000000000000))
                 (drop (call $poll (i32.const 200) (i32.const 300) (i32.const 1) (i32.const 8)))";
    let fill = "(local $file i32) (local.set $file (call $open (i32.const 4) (i32.const 1)))
                (loop (call $write (local.get $file) (i32.const 0) (i32.const 4096)) (br 0))";
    let hoard = "(loop (br_if 0 (call $open (i32.const 5) (i32.const 1))))";
    let cases = [
        (short, "", spin, (TimedOut, 1), "timed out after 0.1 s"),
        (short, "", sleep, (TimedOut, 1), "timed out after 0.1 s"),
        ("limits: {cpu_seconds: 1}", "", spin, (TimedOut, 1), "1 s of CPU"),
        ("", "", "(drop (memory.grow (i32.const 2048)))", (OutOfMemory, 1), "128 MB"),
        (
            "",
            "(table 1 funcref)",
            "(drop (table.grow (ref.null func) (i32.const 99999999)))",
            (OutOfMemory, 1),
            "128 MB",
        ),
        ("", "", "unreachable", (Crashed, 2), "unreachable"),
        ("", "(func $deep (call $deep))", "(call $deep)", (Crashed, 2), "stack"),
        ("", FILES, fill, (InvalidOutput, 1), "more than the 1 MB"),
        ("limits: {open_files: 30}", FILES, hoard, (Crashed, 2), "more files than it may"),
    ];
    for (limits, functions, body, end, words) in cases {
        add(&rig, limits, functions, body).await;
        assert_fails(&rig.call(code("")).await, end, words);
    }
    add(&rig, "", "", "(drop (memory.grow (i32.const 2047)))").await;
    assert_eq!(rig.call(code("")).await.call.peak_memory_bytes, 128 << 20);
    assert_eq!(rig.scratches(), 0);
}

#[tokio::test]
async fn a_module_has_the_same_folders_and_a_repeat_gets_the_same_files() {
    let rig = Rig::new().await;
    let copy = "(if (i32.or (call $open (i32.const 3) (i32.const 1)) (call $open (i32.const 6) (i32.const 1))) (then unreachable))
        (i32.store (i32.const 0) (i32.const 500)) (i32.store (i32.const 4) (i32.const 100))
        (drop (call $fd_read (call $open (i32.const 3) (i32.const 0)) (i32.const 0) (i32.const 1) (i32.const 12)))
        (call $write (call $open (i32.const 4) (i32.const 1)) (i32.const 500) (i32.load (i32.const 12)))
        (drop (call $open (i32.const 5) (i32.const 1)))";
    add(&rig, "", FILES, copy).await;
    let (thread, key) = (rig.thread(), key());
    let files = vec![thread.upload("a", "content").await.path];
    for repeat in [false, true] {
        let outcome =
            rig.try_call(&thread, key, &CallRequest { files: files.clone(), repeat, ..code("") }).await.unwrap();
        assert_eq!((outcome.files.join(" ").as_str(), result(outcome)), ("/mnt/user-data/outputs/a", json!(7)));
    }
    assert_eq!(fs::read_to_string(thread.host_path("outputs/a")).unwrap(), "content");
    assert!(rig.in_cache("a").exists());
}

#[tokio::test]
async fn a_cancel_ends_a_module_that_spins() {
    let rig = Rig::new().await;
    add(&rig, "limits: {timeout_seconds: 100}", FILES, "(drop (call $open (i32.const 5) (i32.const 1))) (loop (br 0))")
        .await;
    let (thread, key, request) = (rig.thread(), key(), code(""));
    let cancel = async {
        eventually("the module runs", || rig.in_cache("a").exists()).await;
        assert_eq!(rig.probe(Method::GET, "", None).await.active_calls, 1);
        thread.delete(&format!("/calls/{key}")).await;
    };
    assert_fails(&tokio::join!(rig.try_call(&thread, key, &request), cancel).0.unwrap(), (Cancelled, 1), "cancelled");
}

#[tokio::test]
async fn a_module_ends_with_its_manager() {
    let rig = Rig::new().await;
    add(&rig, "limits: {timeout_seconds: 100}", FILES, "(drop (call $open (i32.const 5) (i32.const 1))) (loop (br 0))")
        .await;
    let is_running = || {
        let (file, open) = (rig.in_cache("a").canonicalize().ok(), fs::read_dir("/proc/self/fd").unwrap());
        file.is_some() && open.flatten().any(|link| fs::read_link(link.path()).ok() == file)
    };
    let stop = async {
        eventually("the module runs", is_running).await;
        rig.manager.shutdown().await;
    };
    let (thread, request) = (rig.thread(), code(""));
    assert!(tokio::join!(rig.try_call(&thread, key(), &request), stop).0.is_err());
    eventually("the module has ended", || !is_running()).await;
}

#[tokio::test]
async fn a_quick_module_is_held_to_the_disk_quota_too() {
    let rig = Rig::with(Settings { disk_mb: 1, ..settings() }).await;
    add(&rig, "", FILES, "(drop (call $open (i32.const 5) (i32.const 1)))").await;
    assert_eq!(result(rig.call(code("")).await), 7);
    fs::write(rig.in_cache("big"), vec![0; 2 << 20]).unwrap();
    assert_fails(&rig.call(code("")).await, (InvalidOutput, 1), "more than the 1 MB");
    assert_eq!(result(rig.call(code("")).await), 7);
}
