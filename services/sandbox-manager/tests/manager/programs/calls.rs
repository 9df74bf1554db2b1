//! Calls in sandboxes: what a program sees, how it can fail, and that it runs once.

use std::fs;

use axum::http::Method;
use brocket_protocol::egress::{EgressMode, EgressPolicy};
use brocket_protocol::program::ProgramErrorKind::*;
use brocket_protocol::program::{CallRequest, ProgramStatus};
use brocket_sandbox_manager::{EgressSettings, Settings};
use brocket_service::CallError;
use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{USER, assert_fails, code, request, result};
use crate::outside::Site;
use crate::rig::{Rig, eventually, key, settings};

#[tokio::test]
async fn a_program_sees_only_the_files_that_it_is_given_and_cannot_change_them() {
    let rig = Rig::new().await;
    rig.add_scripted("").await;
    let thread = rig.thread();
    let given = thread.upload("a.txt", "uploaded").await.path;
    thread.upload("private.txt", "not given").await;
    fs::write(thread.host_path("outputs/a.txt"), "made").unwrap();
    let look = r#"
writable = lambda path: os.access(path, os.W_OK)
result = {"files": {path: open(path).read() for path in context["files"]}, "named": open(params["named"]).read(),
    "seen": sorted(name for _, _, names in os.walk("/mnt/user-data") for name in names),
    "writable": [writable(context[name]) for name in ["input_dir", "output_dir", "cache_dir"]] + [writable(".")],
    "ids": [request["id"], context["request_id"], context["trace_id"], context["user_id"], context["thread_id"]]}"#;
    let params = json!({"code": look, "named": "/mnt/user-data/outputs/a.txt", "absent": "/mnt/user-data/uploads/b"});
    let outcome = rig.call_in(&thread, CallRequest { files: vec![given.clone()], ..request("probe", params) }).await;
    let (id, call) = (outcome.call.request_id, outcome.call.clone());
    let expected = json!({
        "files": {given: "uploaded", "/mnt/user-data/outputs/a.txt": "made"},
        "named": "made",
        "seen": ["a.txt", "a_1.txt"],
        "writable": [false, true, true, false],
        "ids": [id, id, "trace", USER, thread.id],
    });
    assert_eq!(result(outcome), expected);
    assert_eq!((call.exit_code, call.attempts, call.version.as_deref()), (Some(0), 1, Some("1.10")));
    assert!(call.peak_memory_bytes > 1 << 20 && call.duration_ms > 0.0, "{call:?}");

    for path in ["/mnt/user-data/uploads/b", "/mnt/user-data/uploads/../../b"] {
        let outcome = rig.call_in(&thread, CallRequest { files: vec![path.into()], ..code("") }).await;
        assert_fails(&outcome, (InvalidInput, 1), path);
    }
    assert_eq!(rig.scratches(), 0);
}

#[tokio::test]
async fn output_files_replace_no_others_and_a_failed_call_leaves_none() {
    let rig = Rig::new().await;
    rig.add_scripted("").await;
    let thread = rig.thread();
    let write = r#"
os.chdir(context["output_dir"]); os.mkdir("site"); os.symlink("site", "link"); number = str(count())
for name in ["a.txt", "site/b.txt"]:
    with open(name, "w") as file:
        file.write(number)
result = [os.path.abspath("site/b.txt")]"#;
    for (number, names) in [("1", ["a.txt", "site/b.txt"]), ("2", ["a_1.txt", "site_1/b.txt"])] {
        let outcome = rig.call_in(&thread, code(write)).await;
        let paths = names.map(|name| format!("/mnt/user-data/outputs/{name}"));
        assert_eq!((&outcome.files, &outcome.result), (&paths.to_vec(), &json!([paths[1]])), "{outcome:?}");
        assert!(names.iter().all(|name| fs::read_to_string(thread.host_path("outputs").join(name)).unwrap() == number));
    }
    let refusal = format!("{write}\nprint(json.dumps({{'error': {{'code': 1, 'message': 'No.'}}}})); exit(2)");
    assert_fails(&rig.call_in(&thread, code(&refusal)).await, (Program, 1), "`probe` failed: No.");
    assert_eq!(thread.sh("cd ../outputs; echo more >> a_1.txt; ls").await, "a.txt\na_1.txt\nsite\nsite_1\n");
}

#[tokio::test]
async fn both_schemas_hold_and_the_error_names_the_field() {
    let rig = Rig::new().await;
    let schemas = "input_schema: {properties: {code: {type: string}}}\n\
                   output_schema: {properties: {rows: {items: {type: integer}}}}";
    rig.add_scripted(schemas).await;
    assert_fails(&rig.call(request("probe", json!({"code": 7}))).await, (InvalidInput, 0), "`code`: 7 is not");
    assert_fails(&rig.call(code("result = {'rows': [1, 'x']}")).await, (InvalidOutput, 1), "`rows[1]`");
    assert_fails(&rig.call_afresh(code("print('done'); exit()")).await, (InvalidOutput, 1), "That line is: done");
    assert_fails(&rig.call(code("result = 'x' * 5_000_000")).await, (InvalidOutput, 1), "more than 4 MiB");
    assert_eq!(result(rig.call(code("print('x' * 20_000_000); result = 1")).await), 1);
    assert_fails(&rig.call(request("absent", json!({}))).await, (NotFound, 0), "absent");
}

#[tokio::test]
async fn each_limit_ends_a_program_with_its_own_error_and_no_retry() {
    let rig = Rig::new().await;
    rig.add_scripted("limits: {memory_mb: 64, cpu_seconds: 1, open_files: 16, timeout_seconds: 100}").await;
    let hungry = ["x = b'x' * (100 << 20); wait()", "x = b'x' * (70 << 20)", "x = b'x' * (1 << 40)"];
    for python in hungry {
        assert_fails(&rig.call_afresh(code(python)).await, (OutOfMemory, 1), "ran out of memory: it may use 64 MB");
    }
    assert_fails(&rig.call(code("while True: pass")).await, (TimedOut, 1), "1 s of CPU");
    let files = "import resource; result = resource.getrlimit(resource.RLIMIT_NOFILE)";
    assert_eq!(result(rig.call(code(files)).await), json!([16, 16]));
    // A caller's own short limit is no fault of the program.
    for _ in 0..3 {
        let outcome = rig.call(CallRequest { timeout_seconds: Some(0.2), ..code("os.fork(); wait()") }).await;
        assert_fails(&outcome, (TimedOut, 1), "timed out after 0.2 s");
    }
    assert_eq!(rig.probe(Method::GET, "", None).await.status, ProgramStatus::Ready);
}

#[tokio::test]
async fn a_program_that_fills_the_disk_is_stopped_and_its_next_call_can_write() {
    let rig = Rig::with(Settings { disk_mb: 4, ..settings() }).await;
    rig.add_scripted("").await;
    let fill = "with open(context['cache_dir'] + '/big', 'wb') as file: file.write(b'x' * (16 << 20))\nwait()";
    assert_fails(&rig.call(code(fill)).await, (InvalidOutput, 1), "more than the 4 MB");
    assert_eq!(result(rig.call(code("result = count()")).await), 1);
    // As a call that was cancelled may leave it.
    fs::write(rig.in_cache("big"), vec![1; 16 << 20]).unwrap();
    assert_fails(&rig.call(code("count()")).await, (InvalidOutput, 1), "more than the 4 MB");
    assert_eq!(result(rig.call(code("result = count()")).await), 1);
}

#[tokio::test]
async fn a_crash_is_retried_once_and_three_failures_pause_the_program() {
    let rig = Rig::new().await;
    rig.add_scripted("").await;
    let flaky = rig.call(code("result = count(); assert context['attempt'] == 2")).await;
    assert_eq!((flaky.call.attempts, result(flaky)), (2, json!(2)));
    assert_fails(&rig.call(code("1 / 0")).await, (Crashed, 2), "ZeroDivisionError");
    let killed = rig.call(code("os.abort()")).await;
    assert_eq!((killed.call.signal, killed.call.exit_code), (Some(6), None));
    assert_eq!(rig.probe(Method::GET, "", None).await.status, ProgramStatus::Ready);
    assert_fails(&rig.call(code("exit(3)")).await, (Crashed, 2), "exit code 3");

    let paused = rig.probe(Method::GET, "", None).await;
    assert!(paused.status == ProgramStatus::Degraded && paused.paused_until.is_some(), "{paused:?}");
    assert_fails(&rig.call_afresh(code("count()")).await, (Unavailable, 0), "paused until");
    assert_eq!(result(rig.call(code("result = count()")).await), 3);
}

#[tokio::test]
async fn with_a_handshake_the_request_waits_for_it() {
    let rig = Rig::new().await;
    // Bash's `read -t 0` says whether input is waiting.
    let polite = "#!/bin/bash\nread -t 0; early=$?\necho '{\"ready\": true}'\nread -r line\n\
                  echo \"{\\\"result\\\": [$early, ${#line}]}\"";
    rig.add_probe("exec", ("run", polite), "ready_handshake: true").await;
    let seen = result(rig.call(code("")).await);
    assert!(seen[0] == 1 && seen[1].as_u64() > Some(100), "{seen}");
    rig.add_scripted("ready_handshake: true").await;
    assert_fails(&rig.call(code("")).await, (TimedOut, 1), "not ready in 5 s");
}

#[tokio::test]
async fn a_program_reaches_only_its_granted_hosts_and_its_secrets_stay_masked() {
    let (site, other) = (Site::empty().await, Site::empty().await);
    let internal_hosts = [&site, &other].map(|site| site.address.parse().unwrap()).into();
    let egress = EgressSettings { mode: EgressMode::Allowlist, internal_hosts, ..settings().egress };
    let rig = Rig::with(Settings { egress, ..settings() }).await;
    rig.add_scripted("").await;
    let fetch = |site: &Site| {
        let open = format!("urllib.request.urlopen('http://{}/hello').read().decode()", site.address);
        code(&format!("import urllib.request\ntry: result = {open}\nexcept OSError: print('{{\"error\": 1}}'); exit()"))
    };
    let unlisted = "not on the program agent's allowlist";
    assert_fails(&rig.call(fetch(&site)).await, (Program, 1), unlisted);
    let secret = "s3cr3t\"value";
    rig.probe(Method::PUT, "/grants", Some(json!({"secrets": {"TOKEN": secret}}))).await;
    let kept = json!({"hosts": [site.address], "secrets": {"TOKEN": null}});
    assert_eq!(rig.probe(Method::PUT, "/grants", Some(kept)).await.grants.unwrap().secrets, ["TOKEN"]);
    assert!(!fs::read_to_string(rig.dir.path().join("sandbox/grants/probe")).unwrap().contains("s3cr3t"));

    let rig = rig.restart().await;
    assert_eq!(result(rig.call(fetch(&site)).await), "hello\n");
    assert_fails(&rig.call(fetch(&other)).await, (Program, 1), unlisted);
    let closed = Some(EgressPolicy { mode: EgressMode::None, hosts: Vec::new() });
    assert_fails(&rig.call(CallRequest { egress: closed, ..fetch(&site) }).await, (Program, 1), "run's policy");
    assert_eq!((site.seen().len(), other.seen().len()), (1, 0));

    let thread = rig.thread();
    let leak = "t = os.environ['TOKEN']; print(t, json.dumps(t), file=sys.stderr); result = {t: [len(t), 'a' + t]}";
    let outcome = rig.call_in(&thread, code(leak)).await;
    assert_eq!((outcome.call.stderr.as_str(), &outcome.result), ("*** \"***\"\n", &json!({"***": [12, "a***"]})));
    let cut = rig.call(code("sys.stderr.write(os.environ['TOKEN'] + '.' * (16384 - 10)); exit(1)")).await;
    assert!(cut.call.stderr.bytes().all(|byte| byte == b'.') && !cut.call.stderr.is_empty());
    assert_fails(&rig.call(code("raise Exception(os.environ['TOKEN'])")).await, (Crashed, 2), "Exception: ***");
    assert_eq!(thread.sh("echo \"[$TOKEN]\"; ls /mnt/agent 2>/dev/null; true").await, "[]\n");
}

#[tokio::test]
async fn a_call_runs_once_across_a_restart_with_the_version_that_it_began_with() {
    let rig = Rig::new().await;
    rig.add_scripted("").await;
    let (thread, key) = (rig.thread(), key());
    let request = code("result = count(); wait(); open(context['output_dir'] + '/a', 'w').close()");
    let restart = async {
        eventually("the program has started", || rig.counted() == 1).await;
        rig.add_scripted("output_schema: {type: string}").await;
        rig.manager.shutdown().await;
    };
    assert!(tokio::join!(rig.try_call(&thread, key, &request), restart).0.is_err());
    fs::write(rig.in_cache("go"), "").unwrap();

    let (mut rig, request) = (rig, CallRequest { repeat: true, ..request });
    for _ in 0..2 {
        rig = rig.restart().await;
        for outcome in join_all([(); 2].map(|()| rig.try_call(&thread, key, &request))).await {
            let outcome = outcome.unwrap();
            assert_eq!((&outcome.result, outcome.files.join(" ").as_str()), (&json!(1), "/mnt/user-data/outputs/a"));
        }
    }
    assert_eq!((rig.counted(), rig.scratches()), (1, 0));
    assert_eq!(fs::read_dir(thread.host_path("outputs")).unwrap().count(), 1);
}

#[tokio::test]
async fn a_call_whose_sandbox_is_lost_says_so_and_does_not_run_again() {
    let rig = Rig::new().await;
    rig.add_scripted("").await;
    let lose = async {
        eventually("the program has started", || rig.counted() == 1).await;
        rig.manager.end_sandboxes().await;
    };
    assert_fails(&tokio::join!(rig.call(code("count(); wait()")), lose).0, (Unknown, 1), "unknown");
    assert_eq!(rig.counted(), 1);
}

#[tokio::test]
async fn a_call_that_is_cancelled_after_a_restart_does_not_run_again_for_its_repeat() {
    let rig = Rig::new().await;
    rig.add_scripted("").await;
    let (thread, key, request) = (rig.thread(), key(), code("count() > 1 or wait()"));
    let stop = async {
        eventually("the program has started", || rig.counted() == 1).await;
        rig.manager.shutdown().await;
    };
    assert!(tokio::join!(rig.try_call(&thread, key, &request), stop).0.is_err());
    let rig = rig.restart().await;
    rig.same(&thread.id).delete(&format!("/calls/{key}")).await;
    let outcome = rig.try_call(&thread, key, &CallRequest { repeat: true, ..request }).await.unwrap();
    assert_fails(&outcome, (Unknown, 1), "not run again");
    assert_eq!((rig.counted(), rig.scratches()), (1, 0));
}

#[tokio::test]
async fn deleting_a_thread_ends_its_calls_and_they_leave_nothing() {
    let rig = Rig::new().await;
    rig.add_scripted("").await;
    let thread = rig.thread();
    let delete = async {
        eventually("the program has started", || rig.counted() == 1).await;
        assert!(thread.delete("").await.is_success());
        fs::write(rig.in_cache("go"), "").unwrap();
    };
    let call = rig.call_in(&thread, code("count(); wait(); open(context['output_dir'] + '/a', 'w').close()"));
    assert_fails(&tokio::join!(call, delete).0, (Cancelled, 1), "cancelled");
    assert!(!thread.folder.exists() && rig.scratches() == 0);
}

#[tokio::test]
async fn calls_past_max_concurrent_wait_and_a_cancel_ends_one_that_runs_or_waits() {
    let rig = Rig::new().await;
    rig.add_scripted("max_concurrent: 2").await;
    let (thread, keys) = (rig.thread(), [(); 5].map(|()| key()));
    let request = code("count(); wait()");
    let cancel = async |at: usize| thread.delete(&format!("/calls/{}", keys[at])).await;
    let active = async |calls| {
        while rig.probe(Method::GET, "", None).await.active_calls != calls {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    };
    let call = async |at: usize| {
        if at >= 2 {
            eventually("the first two have started", || rig.counted() >= 2).await;
        }
        rig.try_call(&thread, keys[at], &request).await.unwrap().call
    };
    let direct = async {
        active(5).await;
        cancel(4).await;
        assert_eq!((rig.counted(), rig.scratches()), (2, 2));
        cancel(0).await;
        eventually("the next has started", || rig.counted() == 3).await;
        fs::write(rig.in_cache("go"), "").unwrap();
    };
    let (calls, ()) = tokio::join!(join_all((0..5).map(call)), direct);
    let ends: Vec<_> = calls.into_iter().map(|call| (call.error.map(|error| error.kind), call.attempts)).collect();
    assert_eq!(ends, [(Some(Cancelled), 1), (None, 1), (None, 1), (None, 1), (Some(Cancelled), 0)]);
    assert_eq!((rig.counted(), rig.scratches()), (4, 0));
}

#[tokio::test]
async fn calls_past_max_program_calls_wait() {
    let rig = Rig::with(Settings { max_program_calls: 2, ..settings() }).await;
    rig.add_scripted("limits: {timeout_seconds: 600}").await;
    let (thread, keys) = (rig.thread(), [(); 4].map(|()| key()));
    let request = code("count(); wait()");
    let call = async |at: usize| {
        if at >= 2 {
            eventually("the first two have started", || rig.counted() >= 2).await;
        }
        rig.try_call(&thread, keys[at], &request).await.unwrap().call
    };
    let direct = async {
        while rig.probe(Method::GET, "", None).await.active_calls != 4 {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
        thread.delete(&format!("/calls/{}", keys[3])).await;
        assert_eq!((rig.counted(), rig.scratches()), (2, 2));
        fs::write(rig.in_cache("go"), "").unwrap();
    };
    let (calls, ()) = tokio::join!(join_all((0..4).map(call)), direct);
    let ends: Vec<_> = calls.into_iter().map(|call| (call.error.map(|error| error.kind), call.attempts)).collect();
    assert_eq!(ends, [(None, 1), (None, 1), (None, 1), (Some(Cancelled), 0)]);
}

#[tokio::test]
async fn more_calls_than_the_pool_can_seat_or_queue_all_end_well() {
    let rig = Rig::with(Settings { max_sandboxes: Some(4), max_waiting: 0, ..settings() }).await;
    rig.add_probe("exec", ("run", "#!/bin/sh\necho '{\"result\": 1}'"), "").await;
    let outcomes = join_all((0..24).map(|_| rig.call(code("")))).await;
    assert!(outcomes.into_iter().all(|outcome| result(outcome) == 1));
}

#[tokio::test]
async fn a_call_is_bounded_in_its_input_its_files_and_their_nesting() {
    let rig = Rig::new().await;
    rig.add_scripted("").await;
    let large = request("probe", json!({"code": "", "data": "x".repeat(8 << 20)}));
    assert_fails(&rig.call_afresh(large).await, (InvalidInput, 1), "more than 8 MiB");
    let thread = rig.thread();
    thread.upload("a.txt", "a").await;
    let file = |number: u32| {
        fs::write(thread.host_path(&format!("outputs/{number}")), "").unwrap();
        format!("/mnt/user-data/outputs/{number}")
    };
    let many = CallRequest { files: (0..1001).map(file).collect(), ..code("") };
    assert_fails(&rig.call_in(&thread, many).await, (InvalidInput, 1), "at most 1000 files");

    for (most, python, cause) in [
        (48, "for _ in range(N): result = [result]", "nests more than 48 deep"),
        (1000, "for name in range(N): open(str(name), 'w').close()", "more than 1000 files"),
        (20, "os.makedirs('d/' * N); open('d/' * N + 'f', 'w').close()", "over 20 deep"),
    ] {
        let making = |n: u32| code(&format!("os.chdir(context['output_dir']); N = {n}\n{python}"));
        assert_eq!(rig.call_afresh(making(most)).await.call.error, None, "{cause}");
        assert_fails(&rig.call_afresh(making(most + 1)).await, (InvalidOutput, 1), cause);
    }
}

#[tokio::test]
async fn a_programs_secrets_are_bounded_in_number_and_size() {
    let rig = Rig::new().await;
    rig.add_scripted("").await;
    let grant = async |count: usize, name: usize, value: usize| {
        let secrets: Value = (0..count).map(|number| (format!("{number:K>name$}"), "x".repeat(value))).collect();
        let (route, grants) = ("/internal/programs/probe/grants", json!({"secrets": secrets}));
        let granted: Result<Value, _> = rig.client.call_unhurried(Method::PUT, route, Some(&grants)).await;
        match granted {
            Ok(_) => String::new(),
            Err(CallError::Refused(refusal)) if refusal.status == 422 => refusal.detail,
            Err(other) => panic!("{other}"),
        }
    };
    assert_eq!(grant(50, 100, 4096).await, "");
    assert!(grant(51, 5, 4).await.contains("at most 50 secrets"));
    assert!(grant(1, 101, 4).await.contains("needs the name"));
    for length in [3, 4097] {
        assert!(grant(1, 5, length).await.contains("4 to 4096 bytes"));
    }
}
