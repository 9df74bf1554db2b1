//! What only the Docker backend has: limits that the kernel keeps, warm containers, and an engine.

use std::collections::HashMap;
use std::os::unix::fs::{MetadataExt, chown, symlink};
use std::os::unix::process::CommandExt;

use bollard::models::ContainerCreateBody;
use bollard::query_parameters::CreateContainerOptions;
use brocket_protocol::sandbox::{ChangeKind, JobEvent};
use brocket_sandbox_manager::{Health, Settings, doctor, install_image};

use crate::engine::{self, OwnEngine, containers};
use crate::hosts::{ORDINARY_USER, must_pass, server_under};
use crate::rig::{DataDir, Rig, Thread, bash, key, outcome, wait_for};

fn settings() -> Settings {
    engine::on_docker(crate::rig::settings())
}

fn cold() -> Settings {
    Settings { warm: 0, ..settings() }
}

fn container_of(rig: &Rig, thread: &Thread) -> String {
    let mut slots = std::fs::read_dir(rig.dir.path().join("sandbox/slots")).unwrap().flatten();
    let slot =
        slots.find(|it| it.path().join("thread").read_link().is_ok_and(|id| id.as_os_str() == thread.id.as_str()));
    format!("brocket-sandbox-{}", slot.unwrap().file_name().display())
}

async fn until_containers(rig: &Rig, holds: impl Fn(&[String]) -> bool) {
    let settled = async {
        while !holds(&containers(rig.dir.path()).await) {
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(crate::rig::PATIENCE, settled).await.expect("the containers never were as expected");
}

/// Prints a value of the container's control group, by its names in cgroup v2 and v1.
fn cgroup(v2: &str, v1: &str) -> String {
    format!("(cd /sys/fs/cgroup; echo $(cat {v2} 2>/dev/null || cat {v1}));")
}

#[tokio::test]
#[ignore = "needs Docker"]
async fn the_default_limits_are_seen_from_inside() {
    let thread = Rig::with(settings()).await.thread();
    let limits = [
        cgroup("memory.max", "memory/memory.limit_in_bytes"),
        cgroup("cpu.max", "cpu/cpu.cfs_quota_us cpu/cpu.cfs_period_us"),
        cgroup("pids.max", "pids/pids.max"),
    ];
    assert_eq!(thread.sh(&limits.concat()).await, "2147483648\n100000 100000\n256\n");
    assert_eq!(thread.sh("echo $(df -m --output=size /tmp /dev/shm | tail -n 2)").await, "100 100\n");
    assert_eq!(thread.sh("awk '$2 == \"/\" { print substr($4, 1, 3) }' /proc/mounts").await, "ro,\n");
    assert_eq!(thread.sh("grep ^Cap /proc/self/status | cut -f2 | sort -u").await, "0000000000000000\n");
    assert_eq!(thread.sh("ls /sys/class/net; find /run /var/run/ -type s").await, "lo\n");
    // The engine's filter, and the guest's.
    assert_eq!(thread.sh("grep Seccomp_filters /proc/self/status").await, "Seccomp_filters:\t2\n");
}

#[tokio::test]
#[ignore = "needs Docker"]
async fn a_busy_sandbox_is_held_to_its_share_of_the_cpu() {
    let thread = Rig::with(Settings { cpus: 0.05, ..cold() }).await.thread();
    assert_eq!(thread.sh(&cgroup("cpu.max", "cpu/cpu.cfs_quota_us cpu/cpu.cfs_period_us")).await, "5000 100000\n");
    let throttled = "grep -qs '^nr_throttled [1-9]' /sys/fs/cgroup/cpu.stat /sys/fs/cgroup/cpu/cpu.stat";
    thread.sh(&format!("until {throttled}; do :; done")).await;
}

#[tokio::test]
#[ignore = "needs Docker"]
async fn memory_that_no_process_has_mapped_counts_too() {
    let thread = Rig::with(Settings { memory_mb: 128, ..cold() }).await.thread();
    let in_a_file = "import os\nfile = os.memfd_create('hog')\nwhile True: os.write(file, bytes(1 << 20))";
    let in_segments = "from ctypes import *\nc = CDLL(None)\nc.shmat.restype = c_void_p\nkept = []\nwhile True:\n \
                       kept.append(c.shmat(c.shmget(0, 1 << 22, 0o600), 0, 0)); memset(kept[-1], 1, 1 << 22)";
    for hog in [in_a_file, in_segments] {
        let result = thread.bash(&format!("python3 -c \"{hog}\"")).await;
        let told = "[The sandbox went over its 128 MB of memory, so its largest process was killed.]";
        assert!(!result.ok && result.text.starts_with(told), "{result:?}");
        thread.sh("dd if=/dev/zero of=/dev/null bs=64M count=1").await;
    }
}

#[tokio::test]
#[ignore = "needs Docker"]
async fn running_out_of_processes_is_named_and_spares_other_threads() {
    let rig = Rig::with(Settings { max_processes: 16, ..cold() }).await;
    let (thread, other) = (rig.thread(), rig.thread());
    other.sh("for i in {1..10}; do sleep 600 & done").await;
    let forks = "import os, time\ncount = 0\ntry:\n while os.fork(): count += 1\n time.sleep(600)\nexcept OSError: print(count)";
    let result = thread.bash(&format!("exec python3 -c '{forks}'")).await;
    assert_eq!(result.text, "14\n[The sandbox reached its limit of 16 processes and threads.]");
    assert_eq!(other.sh("echo alive | cat").await, "alive\n");
    assert_eq!(thread.sh("echo alive").await, "alive\n");
}

#[tokio::test]
#[ignore = "needs Docker"]
async fn a_warm_container_takes_over_a_threads_files_and_its_uploads_stay_read_only() {
    let rig = Rig::with(settings()).await;
    let thread = rig.thread();
    thread.upload("data.csv", "a,b\n").await;
    thread
        .sh("mkdir -p deep/er; echo kept | tee deep/er/file ../outputs/report /mnt/cache/wheel; chmod 555 deep")
        .await;
    let before = thread.snapshot().await;
    thread.lose_sandbox();
    rig.until_warm().await;
    let warm = containers(rig.dir.path()).await;

    let all = "cat ../uploads/data.csv deep/er/file ../outputs/report /mnt/cache/wheel; stat -c %a deep";
    assert_eq!(thread.sh(all).await, "a,b\nkept\nkept\nkept\n555\n");
    assert!(warm.contains(&container_of(&rig, &thread)));
    for attempt in ["chmod 666 ../uploads/*", "rm ../uploads/*", "touch ../uploads/new", "touch /mnt/skills/custom/new"]
    {
        assert!(thread.bash(attempt).await.text.contains("Read-only file system"), "{attempt}");
    }
    assert!(!thread.bash("echo x >> ../uploads/data.csv || mv ../uploads ../other").await.ok);
    assert_eq!(thread.snapshot().await, before);
    thread.upload("later.txt", "later\n").await;
    thread.sh("cp ../uploads/later.txt ../outputs").await;
    let changes = thread.snapshot_since(Some(&before)).await.changes;
    assert_eq!(changes.iter().map(|change| change.kind).collect::<Vec<_>>(), [ChangeKind::Added; 2]);
}

#[tokio::test]
#[ignore = "needs Docker"]
async fn a_container_serves_one_thread_and_is_then_removed() {
    let rig = Rig::with(Settings { max_sandboxes: Some(1), ..settings() }).await;
    let (first, second) = (rig.thread(), rig.thread());
    first.sh("touch private /tmp/private /dev/shm/private /mnt/cache/private; sleep 600 &").await;
    let used = container_of(&rig, &first);
    rig.until_warm().await;
    let files = "find /mnt /tmp /dev/shm -type f ! -path '/mnt/skills/public/*'";
    assert_eq!(second.sh(&format!("{files}; cat /proc/[0-9]*/comm | grep -c sleep || :")).await, "0\n");
    assert_ne!(container_of(&rig, &second), used);
    until_containers(&rig, |names| !names.contains(&used)).await;
    assert_eq!(first.sh("ls . /mnt/cache /tmp | grep -c private").await, "2\n");
    rig.manager.end_sandboxes().await;
    until_containers(&rig, <[_]>::is_empty).await;
}

#[tokio::test]
#[ignore = "needs Docker"]
async fn a_thread_with_too_many_entries_to_move_gets_a_container_of_its_own() {
    let rig = Rig::with(settings()).await;
    let thread = rig.thread();
    thread.sh("touch {1..1500}").await;
    thread.lose_sandbox();
    rig.until_warm().await;
    let warm = containers(rig.dir.path()).await;
    assert_eq!(thread.sh("ls | wc -l").await, "1500\n");
    assert!(!warm.contains(&container_of(&rig, &thread)));
}

#[tokio::test]
#[ignore = "needs Docker"]
async fn large_files_do_not_move_and_so_do_not_look_changed() {
    for (max_snapshot_file_mb, sizes) in [(1, "2M"), (1024, "30M 31M")] {
        let rig = Rig::with(Settings { max_snapshot_file_mb, ..settings() }).await;
        let thread = rig.thread();
        thread.sh(&format!("for size in {sizes}; do truncate -s $size $size; done")).await;
        let before = thread.snapshot().await;
        thread.lose_sandbox();
        rig.until_warm().await;
        let warm = containers(rig.dir.path()).await;
        thread.sh("true").await;
        assert!(!warm.contains(&container_of(&rig, &thread)), "{sizes}");
        assert_eq!(thread.snapshot().await, before);
    }
}

#[tokio::test]
#[ignore = "needs Docker"]
async fn no_file_moves_while_a_backup_reads_the_thread() {
    let thread = Rig::with(settings()).await.thread();
    thread.upload("data", "kept").await;
    let (backup, inode) = (std::fs::File::open(&thread.folder).unwrap(), || thread.host_path("uploads").metadata());
    backup.lock_shared().unwrap();
    let before = inode().unwrap().ino();
    assert_eq!(thread.sh("cat ../uploads/data").await, "kept");
    assert_eq!(inode().unwrap().ino(), before);
}

#[test]
#[ignore = "needs Docker"]
fn a_server_that_is_not_root_works() {
    let home = DataDir::new();
    let mut server = server_under(home.path());
    if rustix::process::geteuid().is_root() {
        // The socket's group is how an engine lets a user in.
        let socket = engine::host().strip_prefix("unix://").map(|path| std::fs::metadata(path).unwrap().gid());
        chown(home.path(), Some(ORDINARY_USER), None).unwrap();
        server.uid(ORDINARY_USER).gid(socket.unwrap_or(ORDINARY_USER));
    }
    must_pass(&mut server, &["docker::a_warm_container_takes", "confinement::only_the", "files::deleting"]);
}

#[tokio::test]
#[ignore = "needs Docker"]
async fn a_command_cannot_reach_or_replace_the_guests_socket() {
    let thread = Rig::with(settings()).await.thread();
    assert_eq!(thread.sh("ls -A /run/brocket").await, "(no output)");
    assert!(!thread.bash("ln -s elsewhere /run/brocket/socket").await.ok);
}

#[tokio::test]
#[ignore = "needs Docker"]
async fn files_that_a_crash_left_on_the_move_are_put_back() {
    let rig = Rig::with(cold()).await;
    let thread = rig.thread();
    thread.sh("echo 1 > moved; mkdir left; echo 2 > left/behind; echo 3 > ../outputs/all").await;
    let before = thread.snapshot().await;
    thread.lose_sandbox();
    rig.shutdown().await;
    std::fs::create_dir_all(thread.folder.join("moving/0")).unwrap();
    std::fs::rename(thread.host_path("workspace/left"), thread.folder.join("moving/0/left")).unwrap();
    std::fs::rename(thread.host_path("outputs"), thread.folder.join("moving/1")).unwrap();
    let slot = rig.dir.path().join("sandbox/slots/cut-short");
    std::fs::create_dir(&slot).unwrap();
    symlink(thread.id.as_str(), slot.join("thread")).unwrap();

    let thread = rig.restart().await.same(&thread.id);
    assert_eq!(thread.snapshot().await, before);
    assert_eq!(thread.sh("cat moved left/behind ../outputs/all").await, "1\n2\n3\n");
    assert!(!slot.exists());
}

#[tokio::test]
#[ignore = "needs Docker"]
async fn a_restarted_manager_counts_what_it_adopts_and_removes_only_its_own_orphans() {
    let (ours, theirs) = (Rig::with(Settings { max_sandboxes: Some(1), ..cold() }).await, Rig::with(settings()).await);
    let thread = ours.thread();
    let mut job = thread.open(key(), bash(&format!("echo a; {}", wait_for("go"))), 0, false).await;
    job.until_printed("a\n").await;
    let (adopted, their_warm) = (container_of(&ours, &thread), containers(theirs.dir.path()).await);
    let orphan = CreateContainerOptions { name: Some(format!("brocket-sandbox-{}", thread.id)), ..Default::default() };
    let labels = Some(HashMap::from([engine::label(ours.dir.path())]));
    let body =
        ContainerCreateBody { image: cold().image, cmd: Some(vec!["true".into()]), labels, ..Default::default() };
    engine::client().create_container(Some(orphan), body).await.unwrap();

    let ours = ours.restart().await;
    until_containers(&ours, |names| names == [adopted.clone()]).await;
    assert_eq!(containers(theirs.dir.path()).await, their_warm);
    let mut next = ours.thread().open(key(), bash("echo next"), 0, false).await;
    assert_eq!(next.next().await, Some(JobEvent::Waiting { ahead: 0 }));
    assert!(engine::remove(&adopted).await);
    assert_eq!(next.finish().await, outcome(true, "next\n"));
}

#[tokio::test]
#[ignore = "needs Docker"]
async fn a_removed_container_is_reported_and_the_next_command_works() {
    let (rig, key, command) = (Rig::with(cold()).await, key(), bash("echo ran | tee -a count; sleep 600"));
    let thread = rig.thread();
    let mut job = thread.open(key, command.clone(), 0, false).await;
    job.until_printed("ran\n").await;
    thread.sh("until [ -s count ]; do :; done").await;
    let first = container_of(&rig, &thread);
    assert!(engine::remove(&first).await);
    let lost = job.finish().await;
    let told = "ran\n[The sandbox was lost in mid-call: its container was removed or killed.";
    assert!(!lost.ok && lost.text.starts_with(told), "{lost:?}");
    assert_eq!(thread.open(key, command, 4, true).await.finish().await, lost);
    assert_eq!(thread.sh("cat count").await, "ran\n");

    assert!(engine::remove(&containers(rig.dir.path()).await[0]).await);
    let next = thread.sh("cat count").await;
    assert!(next.starts_with("ran\n[This ran in a new sandbox. The last one was lost: its container was"), "{next}");
    assert_eq!(thread.sh("cat count").await, "ran\n");
}

#[tokio::test]
#[ignore = "needs Docker"]
async fn a_paused_container_is_removed_by_a_restore_and_its_seat_is_free() {
    let rig = Rig::with(Settings { max_sandboxes: Some(1), ..cold() }).await;
    let thread = rig.thread();
    thread.sh("touch file").await;
    let paused = container_of(&rig, &thread);
    engine::client().pause_container(&paused).await.unwrap();
    crate::snapshots::restore(&thread, None).await;
    assert!(!thread.host_path("workspace/file").exists());
    until_containers(&rig, |names| !names.contains(&paused)).await;
    assert_eq!(rig.thread().sh("echo next").await, "next\n");
}

#[tokio::test]
#[ignore = "needs Docker"]
async fn a_removed_warm_container_is_replaced() {
    let rig = Rig::with(settings()).await;
    let gone = containers(rig.dir.path()).await.remove(0);
    assert!(engine::remove(&gone).await);
    assert_eq!(rig.thread().sh("echo fine").await, "fine\n");
    rig.until_warm().await;
    rig.shutdown().await;
    until_containers(&rig, |names| names.len() == 1).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs Docker"]
async fn a_restarted_engine_is_reported_and_the_next_command_works_in_an_image_with_only_bash() {
    let mut own = OwnEngine::new().await;
    own.import_bash("only-bash");
    let rig = Rig::with(Settings { docker_host: own.host(), image: Some("only-bash".into()), ..settings() }).await;
    let thread = rig.thread();
    let mut job = thread.open(key(), bash("echo kept > file; echo begun; read <> <(:)"), 0, false).await;
    job.until_printed("begun\n").await;
    own.stop();
    let lost = job.finish().await;
    assert!(!lost.ok && lost.text.contains("lost in mid-call: the Docker engine stopped or restarted."), "{lost:?}");
    assert_eq!(rig.manager.ready().await, Err("The Docker engine does not answer.".to_owned()));

    own.start().await;
    assert_eq!(thread.sh("echo $(< file)").await, "kept\n");
    rig.until_warm().await;
    assert_eq!(rig.manager.ready().await, Ok(()));
    rig.shutdown().await;
}

#[tokio::test]
#[ignore = "needs Docker"]
async fn what_keeps_a_container_from_starting_is_named_with_its_remedy() {
    let cases = [
        (Settings { image: Some("brocket-test-absent".into()), ..cold() }, "`brocket setup` pulls it"),
        (Settings { runtime: Some("absent".into()), ..cold() }, "change sandbox.runtime"),
        (Settings { engine_data_dir: Some("/nonexistent".into()), ..cold() }, "set sandbox.engine_data_dir"),
    ];
    for (settings, remedy) in cases {
        let rig = Rig::with(settings.clone()).await;
        let result = rig.thread().bash("true").await;
        assert!(!result.ok && result.text.starts_with("Nothing was run") && result.text.contains(remedy), "{result:?}");
        let checks = doctor(&settings, rig.dir.path()).await;
        assert!(checks[0].health == Health::Failed && checks[0].detail.contains(remedy), "{checks:?}");
        assert_eq!(std::fs::read_dir(rig.dir.path().join("sandbox/slots")).unwrap().count(), 0);
    }
}

#[tokio::test]
#[ignore = "needs Docker"]
async fn setup_leaves_an_image_that_is_there_and_says_why_a_build_failed() {
    assert!(!install_image(&cold(), |line| panic!("nothing to report, but: {line}")).await.unwrap());
    let own = OwnEngine::new().await;
    own.import_bash("only-bash");
    let settings = Settings { docker_host: own.host(), image: None, base_image: Some("only-bash".into()), ..cold() };
    let missing = doctor(&settings, DataDir::new().path()).await.remove(0).detail;
    assert!(missing.contains("no image brocket-sandbox:latest. `brocket setup` builds it."), "{missing}");
    let mut lines = Vec::new();
    let failure = install_image(&settings, |line| lines.push(line.to_owned())).await.unwrap_err().to_string();
    assert!(failure.starts_with("Building the image failed") && failure.contains("/bin/sh"), "{failure}");
    assert!(lines.last().unwrap().contains("RUN apt-get update"), "{lines:?}");
}

#[tokio::test]
async fn without_an_engine_the_server_starts_and_a_command_gets_the_remedy() {
    let dir = DataDir::new();
    let docker_host = format!("unix://{}/no-engine", dir.path().display());
    let (backend, image) = (Default::default(), Some("any".to_owned()));
    let rig = Rig::open(dir, Settings { backend, docker_host, image, warm: 0, ..crate::rig::settings() }).await;
    let thread = rig.thread();
    let result = thread.bash("touch ran").await;
    assert!(!result.ok && result.text.contains("does not answer") && result.text.contains("DOCKER_HOST"), "{result:?}");
    assert!(rig.manager.ready().await.is_err());
    assert!(!thread.host_path("workspace/ran").exists());
}

#[test]
fn auto_is_bubblewrap_unless_an_image_is_named_or_only_an_engine_is_there() {
    let (host, absent) = (|| "unix:///nonexistent".to_owned(), || "/nonexistent".into());
    let cases = [
        (Settings::default(), false),
        (Settings { docker_host: host(), ..Settings::default() }, false),
        (Settings { bubblewrap: absent(), ..Settings::default() }, false),
        (Settings { docker_host: host(), bubblewrap: absent(), ..Settings::default() }, true),
        (Settings { image: Some("any".into()), ..Settings::default() }, true),
    ];
    for (settings, uses_docker) in cases {
        assert_eq!(settings.uses_docker(), uses_docker, "{settings:?}");
    }
}

#[tokio::test]
async fn files_that_a_backup_has_on_the_move_are_put_back_on_either_backend() {
    let rig = Rig::new().await;
    let thread = rig.thread();
    thread.upload("data", "kept").await;
    std::fs::create_dir(thread.folder.join("moving")).unwrap();
    std::fs::rename(thread.host_path("uploads"), thread.folder.join("moving/3")).unwrap();
    let thread = rig.restart().await.same(&thread.id);
    assert_eq!(thread.get("/files/mnt/user-data/uploads/data").await.text(), "kept");
}

#[tokio::test]
async fn a_move_that_failed_is_finished_before_a_snapshot() {
    let thread = Rig::new().await.thread();
    thread.upload("moved", "1").await;
    thread.upload("left", "2").await;
    let before = thread.snapshot().await;
    std::fs::create_dir_all(thread.folder.join("moving/3")).unwrap();
    std::fs::rename(thread.host_path("uploads/left"), thread.folder.join("moving/3/left")).unwrap();
    assert_eq!(thread.snapshot().await, before);
    assert_eq!(thread.get("/files/mnt/user-data/uploads/left").await.text(), "2");
}
