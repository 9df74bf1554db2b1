//! Content goes when the last thread that could use it does, and never before.

use brocket_sandbox_manager::Settings;
use futures_util::future::join_all;

use crate::rig::{Rig, eventually, settings};
use crate::snapshots::{fork, restore};

fn eager() -> Settings {
    Settings { collect_after_seconds: 0, ..settings() }
}

#[tokio::test]
async fn content_lasts_until_its_last_thread_is_deleted() {
    let rig = Rig::with(eager()).await;
    let (source, other) = (rig.thread(), rig.thread());
    source.sh("echo old > f").await;
    let old = source.snapshot().await;
    source.sh("echo new > f").await;
    let branch = fork(&rig, &source, &source.snapshot().await).await;
    other.upload("marker", vec![7; 12_345]).await;
    other.snapshot().await;

    source.delete("").await;
    other.delete("").await;
    eventually("the other thread's content goes", || !rig.objects().contains(&12_345)).await;
    restore(&branch, Some(&old)).await;
    assert_eq!(branch.sh("cat f").await, "old\n");
    branch.delete("").await;
    eventually("all content goes", || rig.objects().is_empty()).await;
}

#[tokio::test]
async fn a_start_collects_what_a_crash_left() {
    let rig = Rig::with(Settings { collect_after_seconds: 3600, ..settings() }).await;
    let thread = rig.thread();
    thread.upload("a", "content").await;
    thread.snapshot().await;
    thread.delete("").await;
    let draft = rig.dir.path().join("sandbox/drafts/abandoned");
    std::fs::File::create(&draft).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    rig.shutdown().await;
    assert!(!rig.objects().is_empty());
    let rig = Rig::open(rig.dir, eager()).await;
    eventually("the leftovers go", || rig.objects().is_empty() && !draft.exists()).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_snapshot_keeps_content_that_a_running_collection_found_unreferenced() {
    let rig = Rig::with(eager()).await;
    let worker = async |number: u32| {
        let content = format!("content {}", number % 2);
        for _ in 0..40 {
            let thread = rig.thread();
            std::fs::create_dir_all(thread.host_path("workspace")).unwrap();
            std::fs::write(thread.host_path("workspace/f"), &content).unwrap();
            let path = format!("/files/mnt/user-data/workspace/f?snapshot={}", thread.snapshot().await);
            for _ in 0..3 {
                assert_eq!(thread.get(&path).await.text(), content);
            }
            thread.delete("").await;
        }
    };
    join_all((0..3).map(worker)).await;
    eventually("all content goes", || rig.objects().is_empty()).await;
}
