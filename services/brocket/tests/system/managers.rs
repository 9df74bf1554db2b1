//! Several sandbox managers, on a real S3 server.

use brocket_testkit::{Api, Method, S3, Screen, Stack, Step, ask, eventually};
use serde_json::{Value, json};

use crate::cli_run::brocket;
use crate::client::{at, with};
use crate::errand::contents;
use crate::programs::add_scripted;
use crate::{setup, skills_api};

/// The second manager's place among a stack's processes.
const SECOND: usize = 3;

/// The managers that have the thread on their disks.
fn holders(stack: &Stack, thread: &str) -> Vec<usize> {
    let folders = ["sandbox/threads", "manager-3/sandbox/threads"];
    (0..2).filter(|number| stack.data_dir().join(folders[*number]).join(thread).exists()).collect()
}

async fn bash(stack: &Stack, thread: &str, command: &str) -> String {
    let values = stack.api().wait(thread, ask(&stack.model.script([Step::bash(command)]))).await;
    contents(&values, "tool").pop().unwrap_or_else(|| panic!("{values}")).to_owned()
}

/// A new thread with an upload, which has landed on this manager.
async fn thread_on(stack: &Stack, manager: usize) -> String {
    for _ in 0..60 {
        let thread = stack.api().thread().await;
        assert_eq!(stack.api().upload(&thread, "in.txt", "given\n").await.0, 200);
        match holders(stack, &thread)[..] {
            [holder] if holder == manager => return thread,
            [_] => {}
            _ => panic!("{thread} is on both disks, or on none."),
        }
    }
    panic!("No thread goes to manager {manager}.")
}

async fn put(api: &Api, path: &str, body: Value) {
    let (status, reply) = api.call(Method::PUT, path, body).await;
    assert_eq!(status, 200, "{reply}");
}

#[tokio::test]
#[ignore = "needs SeaweedFS: make test-storage"]
async fn when_a_manager_dies_its_threads_go_on_from_their_last_snapshots_and_no_command_runs_twice() {
    let s3 = S3::start().await;
    let stack = s3.serve(setup().services(1).managers(2), "a").start().await;
    let api = stack.api();
    let (thread, stays) = (thread_on(&stack, 0).await, thread_on(&stack, 1).await);
    let (idle, doomed) = (thread_on(&stack, 0).await, thread_on(&stack, 0).await);
    put(&api, &format!("/api/threads/{thread}/network"), json!({"mode": "none"})).await;
    bash(&stack, &thread, "echo one > ../outputs/log").await;
    let first = api.get(&at(&thread, "/state")).await;
    // More names than one listing holds, a link, a mode, and a file that goes in several parts.
    let make = "echo two >> ../outputs/log; mkdir -p a/b; seq 600 | (cd a; xargs touch); ln -s a/1 link; \
                echo 'echo ran' > a/b/go; chmod +x a/b/go; head -c 20000000 /dev/urandom > big; md5sum < big";
    let sum = bash(&stack, &thread, make).await;
    let steps = [
        Step::bash("echo three >> ../outputs/log; echo begun; sleep 600"),
        Step::bash("md5sum < big; ls a | wc -l; readlink link; a/b/go; cat ../uploads/in.txt ../outputs/log"),
    ];
    let mut events = api.stream(&thread, ask(&stack.model.script(steps))).await;
    events.until(|event| event.data["text"] == "begun\n").await;

    stack.manager().kill();

    assert_eq!(bash(&stack, &stays, "cat ../uploads/in.txt").await, "given\n");
    let events = events.all().await;
    let results = Screen::of(&events).results;
    assert_eq!(events.last().unwrap().name, "end", "{events:#?}");
    assert!(results[0].contains("is unknown") && results[0].contains("moved to another server"), "{results:?}");
    assert!(results[1].starts_with(&format!("{sum}601\na/1\nran\ngiven\none\ntwo\n")), "{results:?}");
    assert!(!results[1].contains("three"), "{results:?}");
    let uploaded = || async {
        let path = format!("/api/threads/{idle}/artifacts/mnt/user-data/uploads/in.txt");
        Some(api.call(Method::GET, &path, Value::Null).await).filter(|(status, _)| *status != 503)
    };
    assert_eq!(eventually("the gateway to give the manager up", uploaded).await, (200, json!("given\n")));
    assert_eq!(api.get(&format!("/api/threads/{thread}/network")).await["thread"]["mode"], "none");

    // Its history came along.
    let snapshot = first["values"]["snapshot"].as_str().unwrap();
    assert_eq!(api.text(&thread, &format!("outputs/log?snapshot={snapshot}")).await, "one\n");
    let foreign = format!("/api/threads/{stays}/artifacts/mnt/user-data/outputs/log?snapshot={snapshot}");
    assert_eq!(api.call(Method::GET, &foreign, Value::Null).await.0, 404);
    // Nor does a file that reads as a listing of another thread's folders pass for a snapshot.
    let root = blake3::Hash::from_hex(snapshot).unwrap();
    let listing = [&[3, 0, 0][..], &[0; 8], root.as_bytes(), &[0, 7], b"outputs"].concat();
    let forged =
        format!("/api/threads/{stays}/artifacts/mnt/user-data/outputs/outputs/log?snapshot={}", blake3::hash(&listing));
    assert_eq!(api.upload(&stays, "listing", listing).await.0, 200);
    assert_eq!(api.call(Method::GET, &forged, Value::Null).await.0, 404);
    let again = ask(&stack.model.script([Step::bash("echo other >> ../outputs/log; ls; cat ../outputs/log")]));
    let values = api.wait(&thread, with(again, json!({"checkpoint": first["checkpoint"]}))).await;
    assert_eq!(contents(&values, "tool").last(), Some(&"one\nother\n"));
    assert!(!s3.list(&format!("a/threads/{doomed}/objects")).await.is_empty());
    assert_eq!(api.call(Method::DELETE, &at(&doomed, ""), Value::Null).await.0, 204);

    // It comes back with old copies, which must neither be served nor stored again.
    stack.manager().start().await;
    eventually("old copies to go", || async {
        (holders(&stack, &thread) == [1] && holders(&stack, &doomed).is_empty()).then_some(())
    })
    .await;
    eventually("new threads to go there again", || async {
        let new = api.thread().await;
        api.upload(&new, "in.txt", "given").await;
        (holders(&stack, &new) == [0]).then_some(())
    })
    .await;
    assert_eq!(api.upload(&thread, "more.txt", "more\n").await.0, 200);
    assert_eq!(bash(&stack, &thread, "cat ../outputs/log ../uploads/more.txt").await, "one\nother\nmore\n");
    assert_eq!(s3.list(&format!("a/threads/{doomed}/objects")).await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs SeaweedFS: make test-storage"]
async fn managers_share_skills_programs_the_network_policy_and_forks_and_one_that_restarts_keeps_its_commands() {
    let s3 = S3::start().await;
    let stack = s3.serve(setup().services(1).managers(2), "a").start().await;
    let api = stack.api();
    let threads = [thread_on(&stack, 0).await, thread_on(&stack, 1).await];
    skills_api::save(&api, "greet", "description: Greets.").await;
    add_scripted(&api, "").await;
    put(&api, "/api/programs/probe/grants", json!({"secrets": {"TOKEN": "a-secret-value"}})).await;
    put(&api, "/api/network", json!({"mode": "allowlist", "hosts": ["example.org"]})).await;
    for thread in &threads {
        assert_eq!(
            bash(&stack, thread, "tail -n 1 /mnt/skills/custom/greet/SKILL.md").await,
            "The instructions of greet.\n"
        );
        let code = "reply['result'] = len(os.environ['TOKEN'])";
        let called = api.post("/api/programs/probe/calls", json!({"input": {"code": code}, "thread_id": thread})).await;
        assert_eq!(called["result"], 14, "{called}");
        assert_eq!(api.get(&format!("/api/threads/{thread}/network")).await["server"]["hosts"], json!(["example.org"]));
    }
    api.call(Method::DELETE, "/api/skills/custom/greet", Value::Null).await;
    for thread in &threads {
        assert_eq!(bash(&stack, thread, "ls /mnt/skills/custom | wc -l").await, "0\n");
    }

    put(&api, &format!("/api/threads/{}/network", threads[0]), json!({"mode": "none"})).await;
    bash(&stack, &threads[0], "echo earlier > ../outputs/a").await;
    let earlier = api.values(&threads[0]).await["snapshot"].take();
    bash(&stack, &threads[0], "echo made > ../outputs/a").await;
    let on_the_other = || async {
        let copy = api.post(&at(&threads[0], "/copy"), json!({})).await["thread_id"].as_str().unwrap().to_owned();
        (holders(&stack, &copy) == [1]).then_some(copy)
    };
    let copy = eventually("a copy on the other manager", on_the_other).await;
    let beside_it = || async {
        let copy = api.post(&at(&threads[0], "/copy"), json!({})).await["thread_id"].as_str().unwrap().to_owned();
        (holders(&stack, &copy) == [0]).then_some(copy)
    };
    let near = eventually("a copy on the same manager", beside_it).await;
    assert_eq!(api.text(&near, "outputs/a").await, "made\n");
    api.call(Method::DELETE, &at(&threads[0], ""), Value::Null).await;
    assert!(!s3.list("a/records").await.contains(&threads[0]));
    for copy in [&copy, &near] {
        assert_eq!(api.get(&format!("/api/threads/{copy}/network")).await["thread"]["mode"], "none");
        assert_eq!(api.text(copy, &format!("outputs/a?snapshot={}", earlier.as_str().unwrap())).await, "earlier\n");
    }

    let wait = Step::bash("echo begun; until [ -e ../uploads/go ]; do sleep 0.01; done; cat ../outputs/a");
    let mut events = api.stream(&copy, ask(&stack.model.script([wait]))).await;
    events.until(|event| event.data["text"] == "begun\n").await;
    stack.processes()[SECOND].kill();
    stack.processes()[SECOND].start().await;
    eventually("an upload", || async { (api.upload(&copy, "go", "now").await.0 == 200).then_some(()) }).await;
    assert_eq!(Screen::of(&events.all().await).results, ["begun\nmade\n"]);
}

#[tokio::test]
#[ignore = "needs SeaweedFS: make test-storage"]
async fn threads_and_skills_from_before_there_was_storage_go_into_it_and_outlast_the_disk() {
    let (s3, stack) = tokio::join!(S3::start(), setup().services(1).start());
    let (api, manager) = (stack.api(), stack.manager());
    let thread = thread_on(&stack, 0).await;
    skills_api::save(&api, "greet", "description: Greets.").await;
    bash(&stack, &thread, "echo one > ../outputs/log").await;
    let first = api.values(&thread).await["snapshot"].take();
    bash(&stack, &thread, "echo two >> ../outputs/log").await;

    manager.kill();
    s3.variables("a").iter().for_each(|(name, value)| manager.set_env(name, value));
    manager.start().await;
    eventually("the move into storage", || async {
        manager.log().contains("is in the storage threads=1").then_some(())
    })
    .await;
    manager.kill();
    stack.kill_sandboxes();
    ["sandbox", "skills"].iter().for_each(|folder| std::fs::remove_dir_all(stack.data_dir().join(folder)).unwrap());
    // As from an old backup.
    let old = stack.data_dir().join("skills/custom").join(api.user_id().await).join("greet");
    std::fs::create_dir_all(&old).and_then(|()| std::fs::write(old.join("SKILL.md"), "outdated")).unwrap();
    manager.start().await;

    assert_eq!(api.get("/api/skills/greet").await["description"], "Greets.");
    assert_eq!(api.text(&thread, &format!("outputs/log?snapshot={}", first.as_str().unwrap())).await, "one\n");
    let seen = bash(&stack, &thread, "cat ../uploads/in.txt ../outputs/log; ls /mnt/skills/custom").await;
    assert!(seen.starts_with("given\none\ntwo\ngreet\n"), "{seen}");

    for (name, value, cause) in [
        ("AWS_SECRET_ACCESS_KEY", "wrong", "SignatureDoesNotMatch"),
        ("BROCKET_STORAGE_URL", "https://brocket", "must look like s3://BUCKET"),
    ] {
        let wrong = s3.serve(setup(), "b").env(name, value).prepare().await;
        brocket(&wrong, &["serve", "--port", "0"]).await.assert_refused(cause);
    }
}

#[tokio::test]
async fn two_managers_without_storage_are_refused_with_the_remedy() {
    let stack = setup().services(1).managers(2).start().await;
    let (status, refusal) = stack.api().upload(&stack.api().thread().await, "in.txt", "given").await;
    assert!(status == 503 && refusal["detail"].as_str().unwrap().contains("BROCKET_STORAGE_URL"), "{status} {refusal}");
}
