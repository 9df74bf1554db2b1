//! Taking, comparing, restoring and forking snapshots.

use std::os::unix::fs::MetadataExt;

use axum::http::StatusCode;
use brocket_protocol::files::Changes;
use brocket_protocol::id::SnapshotId;
use brocket_protocol::sandbox::{ChangeKind, FileChange, ForkRequest, RestoreRequest, Snapshot, SnapshotRequest};
use brocket_sandbox_manager::Settings;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::rig::{PROCESSES, Rig, Thread, settings};

/// Everything that a snapshot promises to keep, as the sandbox sees it.
const CONTENT: &str = "cd /mnt/user-data; { find workspace outputs -type d; find workspace outputs ! -type d \
    -printf '%p %y %m %l\\n'; find workspace outputs -type f -exec md5sum {} +; } | LC_ALL=C sort | md5sum";
/// Enough files that the manager watches the folders instead of reading them, and the workspace name by name.
const MANY: &str = "for i in {1..300}; do echo $i > $i; done";

pub async fn restore(thread: &Thread, snapshot: Option<&SnapshotId>) {
    let answer = thread.post("/restore", &RestoreRequest { snapshot: snapshot.cloned() }).await;
    assert_eq!(answer.status, StatusCode::NO_CONTENT, "{}", answer.text());
}

pub async fn fork(rig: &Rig, source: &Thread, snapshot: &SnapshotId) -> Thread {
    let (thread, request) = (rig.thread(), ForkRequest { source: source.id.clone(), snapshot: Some(snapshot.clone()) });
    let answer = thread.post("/fork", &request).await;
    assert_eq!(answer.status, StatusCode::NO_CONTENT, "{}", answer.text());
    thread
}

fn object(rig: &Rig, content: &str) -> std::path::PathBuf {
    let hash = blake3::hash(content.as_bytes()).to_hex();
    rig.dir.path().join("sandbox/objects").join(&hash[..2]).join(hash.as_str())
}

fn change(path: &str, kind: ChangeKind, size: u64) -> FileChange {
    FileChange { path: format!("/mnt/user-data/{path}"), kind, size, conversion: None }
}

#[tokio::test]
async fn a_thread_without_files_has_no_snapshot_and_no_folder() {
    let thread = Rig::new().await.thread();
    assert_eq!(thread.snapshot_since(None).await, Snapshot::default());
    restore(&thread, None).await;
    assert_eq!(thread.get("/changes").await.json::<Changes>(), Changes::default());
    assert!(!thread.folder.exists());
    thread.sh("true").await;
    assert_eq!(thread.snapshot_since(None).await, Snapshot::default());
}

#[tokio::test]
async fn a_snapshot_reports_what_changed_in_outputs_and_uploads() {
    let thread = Rig::new().await.thread();
    thread.upload("in.csv", "1,2").await;
    thread.sh("echo w > work; cd ../outputs; mkdir sub; echo a > a; echo b > sub/b; ln -s a link").await;
    let first = thread.snapshot_since(None).await;
    let added = [("outputs/a", 2), ("outputs/sub/b", 2), ("uploads/in.csv", 3)];
    assert_eq!(first.changes, added.map(|(path, size)| change(path, ChangeKind::Added, size)));
    assert_eq!(thread.snapshot_since(first.id.as_ref()).await, Snapshot { id: first.id.clone(), changes: Vec::new() });
    assert_eq!(thread.snapshot_since(Some(&"0".repeat(64).parse().unwrap())).await, first);

    thread.sh("cd ../outputs; echo longer > a; rm -r sub").await;
    let changes = [change("outputs/a", ChangeKind::Modified, 7), change("outputs/sub/b", ChangeKind::Removed, 0)];
    assert_eq!(thread.snapshot_since(first.id.as_ref()).await.changes, changes);
}

#[tokio::test]
async fn an_edit_that_keeps_the_size_and_the_time_is_seen_also_across_a_restart() {
    let rig = Rig::new().await;
    let thread = rig.thread();
    thread.sh("echo 1 > a; touch -d 2020-01-01 a; sleep 0.05").await;
    let first = thread.snapshot().await;
    let thread = rig.restart().await.same(&thread.id);
    assert_eq!(thread.snapshot().await, first);
    thread.sh("echo 2 > a; touch -d 2020-01-01 a").await;
    let second = thread.snapshot().await;
    assert_eq!(thread.get(&format!("/files/mnt/user-data/workspace/a?snapshot={first}")).await.text(), "1\n");
    assert_eq!(thread.get(&format!("/files/mnt/user-data/workspace/a?snapshot={second}")).await.text(), "2\n");
}

#[tokio::test]
async fn one_changed_file_among_many_stores_little() {
    let rig = Rig::new().await;
    let thread = rig.thread();
    thread.sh("for i in {1..3000}; do echo same > file$i; done").await;
    let (first, before) = (thread.snapshot().await, rig.objects().iter().sum::<u64>());
    thread.sh("echo other > file1500").await;
    let (second, after) = (thread.snapshot().await, rig.objects().iter().sum::<u64>());
    assert!((after - before) * 4 < before, "{before} bytes grew to {after}");
    assert_eq!(thread.get(&format!("/changes?before={first}&after={second}")).await.json::<Changes>().total, 1);
    let all: Changes = thread.get(&format!("/changes?after={second}")).await.json();
    assert_eq!((all.total, all.files.len()), (3000, 200));
}

#[tokio::test]
async fn changes_come_with_unified_diffs_outputs_first() {
    let thread = Rig::new().await.thread();
    thread.sh("seq 3 > edited; echo x > gone; echo m > mode").await;
    let before = thread.snapshot().await;
    let edits = r"sed -i s/2/two/ edited; rm gone; chmod +x mode; printf 'a\0\1' > binary; seq 99999 > large";
    thread.sh(&format!(r"{edits}; printf '\xef\xbb\xbfnew\n' > ../outputs/z")).await;
    let changes: Changes =
        thread.get(&format!("/changes?before={before}&after={}", thread.snapshot().await)).await.json();
    let shorten = |text: &str| text.replace("/mnt/user-data/", "");
    let found: Vec<_> =
        changes.files.iter().map(|it| (shorten(&it.path), it.kind, it.diff.as_deref().map(shorten))).collect();
    let expected = [
        ("outputs/z", ChangeKind::Added, Some("--- /dev/null\n+++ outputs/z\n@@ -0,0 +1 @@\n+new\n")),
        ("workspace/binary", ChangeKind::Added, None),
        (
            "workspace/edited",
            ChangeKind::Modified,
            Some("--- workspace/edited\n+++ workspace/edited\n@@ -1,3 +1,3 @@\n 1\n-2\n+two\n 3\n"),
        ),
        ("workspace/gone", ChangeKind::Removed, Some("--- workspace/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n")),
        ("workspace/large", ChangeKind::Added, None),
    ];
    assert_eq!(found, expected.map(|(path, kind, diff)| (path.to_owned(), kind, diff.map(str::to_owned))));
}

#[tokio::test]
async fn changes_are_bounded_in_depth_in_files_and_in_diffs() {
    let thread = Rig::new().await.thread();
    let deepest = "d/".repeat(99);
    thread.sh(&format!("cd ../outputs; mkdir -p {deepest}d; touch {deepest}kept {deepest}d/lost")).await;
    let Snapshot { id, changes } = thread.snapshot_since(None).await;
    assert_eq!(changes, [change(&format!("outputs/{deepest}kept"), ChangeKind::Added, 0)]);

    // The ninth diff passes 2 MiB.
    thread.sh("for i in {10..19}; do printf '%0250000d\\n' $i > ../outputs/$i; done; touch {1..191}").await;
    let path = format!("/changes?before={}&after={}", id.unwrap(), thread.snapshot().await);
    let Changes { files, total } = thread.get(&path).await.json();
    assert_eq!((files.len(), total, files.iter().filter(|file| file.diff.is_some()).count()), (200, 201, 9));
}

#[tokio::test]
async fn a_restore_ends_the_sandbox_and_brings_back_files_that_can_be_changed() {
    let thread = Rig::new().await.thread();
    let odd = r"echo odd > $'caf\xe9\n'; head -c 1M /dev/urandom > big";
    thread.sh(&format!("mkdir -p d/e empty; echo 1 > d/e/f; echo 2 > x; chmod 755 x; ln -s /nowhere l; {odd}")).await;
    let (snapshot, content) = (thread.snapshot().await, thread.sh(CONTENT).await);
    thread.sh("rm -r ./*; echo file > d; mkdir -p x/in l; chmod 0 d x/in x; touch ../outputs/new; sleep 600 &").await;
    for _ in 0..2 {
        restore(&thread, Some(&snapshot)).await;
        assert_eq!(thread.sh(CONTENT).await, content);
        assert_eq!(thread.snapshot().await, snapshot);
    }
    assert_eq!(thread.sh(PROCESSES).await, "brocket-guest\nbash\n");
    thread.sh("echo more >> d/e/f && touch empty/new").await;
    restore(&thread, None).await;
    assert_eq!(thread.snapshot_since(None).await.id, None);
}

#[tokio::test]
async fn a_restore_puts_uploads_back_and_loses_no_later_one() {
    let thread = Rig::new().await.thread();
    thread.upload("a.txt", "old a").await;
    thread.upload("a.txt", "old b").await;
    let snapshot = thread.snapshot().await;
    thread.delete("/uploads/a.txt").await;
    thread.delete("/uploads/a_1.txt").await;
    thread.upload("a.txt", "new a").await;
    thread.upload("later.txt", "later").await;
    for _ in 0..2 {
        restore(&thread, Some(&snapshot)).await;
        let expected = "a.txt:old a\na_1.txt:old b\na_2.txt:new a\nlater.txt:later\n";
        assert_eq!(thread.sh("cd ../uploads; grep '' *").await, expected);
    }
}

#[tokio::test]
async fn a_fork_starts_from_that_turns_files_and_the_source_keeps_its_own() {
    let rig = Rig::new().await;
    let source = rig.thread();
    source.upload("in", "upload\n").await;
    source.sh("echo one > f").await;
    let first = source.snapshot().await;
    source.sh("echo two > f").await;
    let second = source.snapshot().await;
    let branch = fork(&rig, &source, &first).await;
    assert_eq!(branch.sh("echo branch >> f; cat f ../uploads/in").await, "one\nbranch\nupload\n");
    assert_eq!(source.sh("cat f").await, "two\n");
    restore(&branch, Some(&second)).await;
    assert_eq!(branch.sh("cat f").await, "two\n");
}

#[tokio::test]
async fn another_threads_snapshot_cannot_be_used() {
    let rig = Rig::new().await;
    let (owner, stranger) = (rig.thread(), rig.thread());
    owner.upload("a", "private").await;
    let snapshot = Some(owner.snapshot().await);
    let id = snapshot.as_ref().unwrap();
    let answers = [
        stranger.get(&format!("/files/mnt/user-data/uploads/a?snapshot={id}")).await,
        stranger.get(&format!("/changes?after={id}")).await,
        stranger.post("/restore", &RestoreRequest { snapshot: snapshot.clone() }).await,
        stranger.post("/fork", &ForkRequest { source: rig.thread().id, snapshot: snapshot.clone() }).await,
    ];
    assert!(answers.iter().all(|it| it.status == 404 && it.text().contains("has no snapshot")));
}

#[tokio::test]
async fn a_file_too_large_to_keep_is_reported_and_left_alone() {
    let rig = Rig::with(Settings { max_snapshot_file_mb: 1, ..settings() }).await;
    let thread = rig.thread();
    thread.sh("cd ../outputs; mkdir d; truncate -s 100G d/huge").await;
    let snapshot = thread.snapshot_since(None).await;
    assert_eq!(snapshot.changes, [change("outputs/d/huge", ChangeKind::Added, 100 << 30)]);
    assert!(rig.objects().iter().sum::<u64>() < 1000);
    for wanted in [snapshot.id.as_ref(), None] {
        thread.sh("cd ../outputs/d; echo x >> huge; touch small").await;
        restore(&thread, wanted).await;
        assert_eq!(thread.sh("cd ../outputs/d; ls; tail -c 2 huge").await, "huge\nx\n");
    }
}

#[tokio::test]
async fn lost_content_does_not_stop_later_snapshots() {
    let rig = Rig::new().await;
    let thread = rig.thread();
    thread.sh("echo a > ../outputs/a").await;
    let first = thread.snapshot().await;
    let object = rig.dir.path().join("sandbox/objects").join(&first.as_str()[..2]).join(first.as_str());
    std::fs::write(object, "").unwrap();
    thread.sh("echo b > ../outputs/b").await;
    assert_eq!(thread.snapshot_since(Some(&first)).await.changes.len(), 2);
    let refused = thread.post("/restore", &RestoreRequest { snapshot: Some(first) }).await;
    assert!(refused.status == 404 && refused.text().contains("missing or damaged"));
    assert_eq!(thread.sh("cat ../outputs/*").await, "a\nb\n");
}

#[tokio::test]
async fn a_write_through_a_hard_link_changes_every_name() {
    let thread = Rig::new().await.thread();
    thread.sh(&format!("{MANY}; mkdir a b; echo 1 > a/f; ln a/f b/f")).await;
    thread.snapshot().await;
    thread.snapshot().await;
    thread.sh("echo 2 >> b/f").await;
    let path = format!("/files/mnt/user-data/workspace/a/f?snapshot={}", thread.snapshot().await);
    assert_eq!(thread.get(&path).await.text(), "1\n2\n");
}

#[tokio::test]
async fn after_any_edits_each_snapshot_restores_to_what_was_there() {
    let path = || proptest::collection::vec("[abc]", 1..4).prop_map(|names| names.join("/"));
    let edit = (0..9, path(), path(), any::<u8>()).prop_map(|(kind, a, b, text)| match kind {
        0 | 1 => format!("mkdir -p $(dirname {a}); echo {text} > {a}"),
        2 => format!("echo {text} >> {a}"),
        3 => format!("rm -rf {a}"),
        4 => format!("mv -T {a} {b}"),
        5 => format!("ln -sfT /nowhere/{b} {a}"),
        6 => format!("test -f {a} && chmod 755 {a}"),
        7 => format!("mv -T {a} ../outputs/moved"),
        _ => format!("rm -rf {a}; mkdir -p {a}"),
    });
    let turns = proptest::collection::vec(proptest::collection::vec(edit, 1..5), 30);
    let rig = Rig::new().await;
    let (thread, mut history) = (rig.thread(), Vec::new());
    thread.sh(MANY).await;
    for edits in turns.new_tree(&mut TestRunner::deterministic()).unwrap().current() {
        let content = thread.sh(&format!("{{ {}; }} 2>/dev/null; {CONTENT}", edits.join("; "))).await;
        history.push((thread.snapshot().await, content, edits));
    }
    let branch = fork(&rig, &thread, &history[0].0).await;
    for turn in 0..history.len() {
        let (snapshot, content, edits) = &history[turn * 7 % history.len()];
        restore(&branch, Some(snapshot)).await;
        assert_eq!(&branch.sh(CONTENT).await, content, "after {edits:?}");
    }
}

#[tokio::test]
async fn snapshots_succeed_while_a_command_churns_the_files() {
    let rig = Rig::new().await;
    let thread = rig.thread();
    let churn = "mkdir -p a/b; seq $RANDOM > a/b/f; mv a c; ln -s c a; rm -r c a; mkfifo a; rm a";
    thread.sh(&format!("{MANY}; (until [ -e stop ]; do {churn}; done; echo end > a) &")).await;
    for _ in 0..50 {
        thread.snapshot().await;
    }
    let content = thread.sh(&format!("touch stop; until grep -sqD skip end a; do sleep 0.02; done; {CONTENT}")).await;
    assert_eq!(fork(&rig, &thread, &thread.snapshot().await).await.sh(CONTENT).await, content);
}

#[tokio::test]
async fn more_changes_than_the_watches_can_report_are_all_found() {
    let thread = Rig::new().await.thread();
    thread.sh(MANY).await;
    thread.snapshot().await;
    // The first is more names than a watch keeps, and the second more events than the kernel queues.
    for flood in ["for i in {1..2500}; do : > $i; done", "for i in {1..10000}; do echo >> 1; echo >> 2; done"] {
        thread.sh("echo before > last").await;
        thread.snapshot().await;
        thread.sh(&format!("{flood}; echo after > last")).await;
        let path = format!("/files/mnt/user-data/workspace/last?snapshot={}", thread.snapshot().await);
        assert_eq!(thread.get(&path).await.text(), "after\n");
    }
}

#[tokio::test]
async fn a_file_that_cannot_be_stored_fails_the_snapshot_instead_of_being_left_out() {
    let rig = Rig::new().await;
    let thread = rig.thread();
    thread.upload("a", "content").await;
    let obstacle = rig.dir.path().join("sandbox/objects").join(&blake3::hash(b"content").to_hex()[..2]);
    std::fs::write(&obstacle, "").unwrap();
    assert_eq!(thread.post("/snapshots", &SnapshotRequest::default()).await.status, 500);
    std::fs::remove_file(obstacle).unwrap();
    assert_eq!(thread.snapshot_since(None).await.changes, [change("uploads/a", ChangeKind::Added, 7)]);
}

#[tokio::test]
async fn a_flood_of_changes_does_not_hide_the_ones_that_matter() {
    let thread = Rig::new().await.thread();
    thread.sh("cd ../outputs; touch frame{1..1100}").await;
    let before = thread.snapshot().await;
    thread.upload("in", "1").await;
    let flood = "rm frame*; mkdir -p node_modules a/b/c z/y; touch node_modules/{1..1100} a/b/c/{1..1100}";
    thread.sh(&format!("cd ../outputs; {flood} video z/y/notes")).await;
    let changes = thread.snapshot_since(Some(&before)).await.changes;
    let added: Vec<_> = changes.iter().filter(|it| it.kind == ChangeKind::Added).cloned().collect();
    assert_eq!(added[..2], ["outputs/video", "outputs/z/y/notes"].map(|path| change(path, ChangeKind::Added, 0)));
    assert_eq!((changes.len(), added.last()), (2001, Some(&change("uploads/in", ChangeKind::Added, 1))));
}

#[tokio::test]
async fn every_reported_file_can_be_downloaded() {
    let thread = Rig::new().await.thread();
    let legacy = r"mkdir $'\xd0'; echo 1 > $'\xd0/caf\xe8'; echo 2 > $'\xd0/caf\xe9'; echo 3 > $'\xd0/z%E9'";
    let too_long = "name=$(printf 'd%.0s' {1..250}); for i in {1..17}; do mkdir $name; cd $name; done; : > f";
    thread.sh(&format!("cd ../outputs; {legacy}; {too_long}")).await;
    let Snapshot { id, changes } = thread.snapshot_since(None).await;
    let names = ["caf%E8", "caf%E9", "z%E9"];
    assert_eq!(changes, names.map(|name| change(&format!("outputs/%D0/{name}"), ChangeKind::Added, 2)));
    for query in [String::new(), format!("?snapshot={}", id.unwrap())] {
        for (file, content) in changes.iter().zip(["1\n", "2\n", "3\n"]) {
            assert_eq!(thread.get(&format!("/files{}{query}", file.path.replace('%', "%25"))).await.text(), content);
        }
    }
}

#[tokio::test]
async fn a_restore_sets_aside_what_is_too_large_to_keep_and_brings_it_back() {
    let thread = Rig::with(Settings { max_snapshot_file_mb: 1, ..settings() }).await.thread();
    thread.sh("echo 1 > db; echo 2 > d").await;
    let small = thread.snapshot().await;
    thread.sh("rm d; mkdir d; touch d/small; truncate -s 2M db d/big").await;
    let large = thread.snapshot().await;
    let sizes = "find . -type f -printf '%P %s\\n' | LC_ALL=C sort";
    for _ in 0..2 {
        restore(&thread, Some(&small)).await;
        assert_eq!(thread.sh(sizes).await, "d 2\nd.too-large-1/big 2097152\ndb 2\ndb.too-large-1 2097152\n");
    }
    restore(&thread, Some(&large)).await;
    assert_eq!(thread.sh(sizes).await, "d.too-large-1/big 2097152\nd/small 0\ndb 2097152\n");
}

#[tokio::test]
async fn a_restore_leaves_no_pipe_and_no_locked_folder_of_a_later_turn() {
    let thread = Rig::new().await.thread();
    thread.sh("mkdir -p d/e; echo 1 > d/e/f").await;
    let snapshot = thread.snapshot().await;
    thread.sh("mkfifo pipe d/e/pipe; chmod 0 d/e d").await;
    restore(&thread, Some(&snapshot)).await;
    assert_eq!(thread.sh("find .; touch d/e/new").await, ".\n./d\n./d/e\n./d/e/f\n");
}

#[tokio::test]
async fn a_sparse_file_stays_sparse_in_the_store_and_in_a_fork() {
    let rig = Rig::new().await;
    let thread = rig.thread();
    let content =
        thread.sh(&format!("echo a > f; truncate -s 9999999 f; seq 9999 >> f; truncate -s 20M f; {CONTENT}")).await;
    let branch = fork(&rig, &thread, &thread.snapshot().await).await;
    assert_eq!(branch.sh(CONTENT).await, content);
    let stored = object(&rig, &std::fs::read_to_string(thread.host_path("workspace/f")).unwrap());
    for copy in [stored, branch.host_path("workspace/f")] {
        assert!(copy.metadata().unwrap().blocks() * 512 < 5 << 20, "{copy:?}");
    }
}

#[tokio::test]
async fn lost_content_fails_a_restore_which_still_brings_back_the_rest() {
    let rig = Rig::new().await;
    let thread = rig.thread();
    thread.sh("for name in a b c; do echo old $name > $name; done").await;
    let snapshot = thread.snapshot().await;
    thread.sh("for name in a b c; do echo new $name > $name; done").await;
    std::fs::write(object(&rig, "old b\n"), "").unwrap();
    let refusal = thread.post("/restore", &RestoreRequest { snapshot: Some(snapshot) }).await.text();
    assert!(refusal.contains("/mnt/user-data/workspace/b is missing or damaged"), "{refusal}");
    assert_eq!(thread.sh("cat a b c").await, "old a\nnew b\nold c\n");
}

#[tokio::test]
async fn content_that_a_power_cut_lost_is_stored_again_from_the_file() {
    let rig = Rig::new().await;
    let thread = rig.thread();
    thread.sh("echo kept > a; sleep 0.05").await;
    thread.snapshot().await;
    std::fs::write(object(&rig, "kept\n"), "").unwrap();
    let rig = rig.restart().await;
    let thread = rig.same(&thread.id);
    assert_eq!(fork(&rig, &thread, &thread.snapshot().await).await.sh("cat a").await, "kept\n");
}
