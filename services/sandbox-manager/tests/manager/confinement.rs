//! Each promise of both backends, observed from inside a sandbox.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use brocket_sandbox_manager::{Backend, Health, Settings, doctor};

use crate::engine;
use crate::rig::{DataDir, Rig, eventually, settings, wait_for};

#[tokio::test]
async fn a_sandbox_has_its_own_namespaces_and_only_a_loopback_interface() {
    let rig = Rig::new().await;
    let thread = rig.thread();
    for name in ["mnt", "pid", "net", "ipc", "uts"] {
        let ours = std::fs::read_link(format!("/proc/self/ns/{name}")).unwrap();
        assert_ne!(thread.sh(&format!("readlink /proc/self/ns/{name}")).await.trim(), ours.to_str().unwrap());
    }
    assert_eq!(thread.sh("tail -n +2 /proc/net/route; grep -o ' lo:' /proc/net/dev").await, " lo:\n");
    let to_our_manager = thread.bash(&format!(": > /dev/tcp/127.0.0.1/{}", rig.url.port().unwrap())).await;
    assert!(to_our_manager.text.contains("Connection refused"), "{to_our_manager:?}");
}

#[tokio::test]
async fn only_the_threads_folders_and_scratch_space_can_be_written() {
    let thread = Rig::new().await.thread();
    assert_eq!(thread.sh("ls /mnt/skills").await, "custom\npublic\n");
    let places = "/ /usr /etc /var/tmp /opt/brocket /dev /dev/shm /tmp /mnt/cache /mnt/skills{,/*} /mnt/user-data{,/*}";
    assert_eq!(
        thread.sh(&format!("for d in {places}; do touch $d/x 2>/dev/null && echo $d; done")).await,
        "/dev/shm\n/tmp\n/mnt/cache\n/mnt/user-data/logs\n/mnt/user-data/outputs\n/mnt/user-data/workspace\n"
    );
}

#[tokio::test]
async fn a_command_inherits_no_variable_and_no_open_file() {
    let thread = Rig::new().await.thread();
    let names = "HOME LANG MPLBACKEND NODE_PATH NPM_CONFIG_CACHE NPM_CONFIG_PREFIX OMP_NUM_THREADS PATH \
                 PIP_BREAK_SYSTEM_PACKAGES PIP_CACHE_DIR PIP_DISABLE_PIP_VERSION_CHECK PWD PYTHONUNBUFFERED \
                 PYTHONUSERBASE SHELL SHLVL TERM USER _\n";
    // Those of the proxy are the guest's, and the others an engine's or the default image's.
    let given = "grep -viE '_proxy$|^(HOSTNAME|GPG_KEY|PYTHON_VERSION|PYTHON_SHA256|MATPLOTLIBRC)$'";
    assert_eq!(thread.sh(&format!("echo $(env | cut -d= -f1 | {given} | LC_ALL=C sort)")).await, names);
    // The fourth is the folder that is being listed.
    assert_eq!(thread.sh("echo $(ls /proc/self/fd)").await, "0 1 2 3\n");
    assert!(thread.bash("ls /proc/1/fd").await.text.contains("Permission denied"));
}

#[tokio::test]
async fn the_data_folder_the_home_and_other_threads_are_invisible() {
    let rig = Rig::new().await;
    let (thread, other) = (rig.thread(), rig.thread());
    other.sh("touch private /tmp/private /dev/shm/private /mnt/cache/private").await;
    let home = std::env::home_dir().unwrap();
    let paths = format!("{} {}/{{*,.[!.]*}}", rig.dir.path().display(), home.display());
    let look = format!("ls -d {paths} 2>/dev/null; find /mnt /tmp /dev/shm -type f ! -path '/mnt/skills/public/*'");
    assert_eq!(thread.sh(&look).await, "(no output)");
}

#[tokio::test]
async fn a_command_is_not_root_on_the_host_and_has_no_capability() {
    let thread = Rig::new().await.thread();
    let facts = thread.sh("touch made; id -un; grep -E '^(CapEff|NoNewPrivs|Seccomp):' /proc/self/status").await;
    assert_eq!(facts, "agent\nCapEff:\t0000000000000000\nNoNewPrivs:\t1\nSeccomp:\t2\n");
    let made = thread.host_path("workspace/made").metadata().unwrap();
    assert!(made.uid() != 0 && made.gid() != 0);
    let status = std::fs::read_to_string(thread.guest_on_host().unwrap().join("status")).unwrap();
    let ids = status.lines().filter(|line| ["Uid:", "Gid:", "Groups:"].iter().any(|label| line.starts_with(label)));
    assert!(ids.flat_map(str::split_whitespace).all(|id| id != "0"), "{status}");
}

#[tokio::test]
async fn the_filter_refuses_new_namespaces_and_the_guest_cannot_be_killed() {
    let thread = Rig::new().await.thread();
    assert!(thread.bash("unshare --user true").await.text.contains("Operation not permitted"));
    assert!(thread.bash("prlimit --pid 1 --nproc=1").await.text.contains("Operation not permitted"));
    thread.sh("ulimit -n 100; touch /tmp/same; kill -9 1; kill -STOP 1").await;
    assert_eq!(thread.sh("ls /tmp").await, "same\n");
}

#[tokio::test]
async fn tmp_is_a_tmpfs_of_limited_size() {
    let thread = Rig::with(Settings { tmp_mb: 2, ..settings() }).await.thread();
    assert_eq!(thread.sh("stat -f -c %T /tmp").await, "tmpfs\n");
    for folder in ["/tmp", "/dev/shm"] {
        assert!(thread.bash(&format!("head -c 3M /dev/zero > {folder}/big")).await.text.contains("No space left"));
    }
}

#[tokio::test]
async fn node_runs_under_the_memory_limit() {
    let thread = Rig::with(Settings { memory_mb: 512, ..settings() }).await.thread();
    assert_eq!(thread.sh("node -p 'new WebAssembly.Memory({initial: 1}).buffer.byteLength'").await, "65536\n");
}

#[tokio::test]
async fn memory_is_limited_for_one_process_and_for_all_together() {
    let thread = Rig::with(Settings { memory_mb: 128, ..settings() }).await.thread();
    assert!(thread.bash("dd if=/dev/zero of=/dev/null bs=200M count=1").await.text.contains("memory exhausted"));
    let hold = "dd if=/dev/zero bs=80M count=1 of=pipe &";
    let both = thread.bash(&format!("mkfifo pipe; exec 3<> pipe; {hold} {hold} wait -n")).await;
    let victim = if engine::is_docker() { "its largest process" } else { "`dd`" };
    assert!(
        both.text.contains(&format!("[The sandbox went over its 128 MB of memory, so {victim} was killed.]")),
        "{both:?}"
    );
    assert_eq!(thread.sh("echo alive").await, "alive\n");
}

#[tokio::test]
async fn processes_are_limited_and_a_sandbox_full_of_them_recovers() {
    let thread = Rig::with(Settings { max_processes: 12, ..settings() }).await.thread();
    // xargs goes on starting children until the limit refuses one.
    thread.sh(&format!("seq 100 > numbers; ({}; exec xargs -a numbers -P 100 -n 1 sleep 600) &", wait_for("go"))).await;
    thread.release("go");
    let guest = thread.guest_on_host().unwrap();
    let count = || std::fs::read_dir("/proc").unwrap().flatten().filter(|it| is_in_sandbox(&it.path(), &guest)).count();
    eventually("the limit is reached", || count() == 12).await;
    let next = thread.sh("echo alive").await;
    assert_eq!(next, "alive\n[Background processes had reached the limit of 12, so they were ended first.]");
}

fn is_in_sandbox(process: &Path, guest: &Path) -> bool {
    let mounts = |process: &Path| std::fs::read(process.join("mountinfo")).ok();
    mounts(process) == mounts(guest)
}

#[tokio::test]
async fn the_doctor_tries_a_real_sandbox_and_leaves_nothing_behind() {
    let dir = DataDir::new();
    let checks = doctor(&settings(), dir.path()).await;
    let names: Vec<_> = checks.iter().map(|check| check.name).collect();
    assert_eq!(names, ["Sandbox", "Python in the sandbox", "Node in the sandbox"]);
    assert_eq!((checks[0].health, checks[2].health), (Health::Ok, Health::Ok), "{checks:?}");
    assert_eq!(std::fs::read_dir(dir.path().join("sandbox/threads")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_setting_that_cannot_work_is_named() {
    let docker = Settings { backend: Backend::Docker, docker_host: "unix:///nonexistent".into(), ..settings() };
    let cases = [
        (Settings { host_uid: 0, ..settings() }, "host_uid is 0."),
        (Settings { max_sandboxes: Some(0), ..settings() }, "max_sandboxes is 0."),
        (Settings { disk_mb: 0, ..settings() }, "disk_mb is 0."),
        (Settings { cpus: f64::NAN, ..docker.clone() }, "cpus is NaN."),
        (Settings { image: Some("../containers/x?".into()), ..docker.clone() }, "image (BROCKET_SANDBOX_IMAGE)"),
        (Settings { engine_data_dir: Some("data".into()), ..docker.clone() }, "engine_data_dir must"),
        (Settings { docker_host: "/nonexistent".into(), ..docker }, "docker_host (DOCKER_HOST)"),
    ];
    for (settings, named) in cases {
        let checks = doctor(&settings, DataDir::new().path()).await;
        assert!(checks[0].detail.starts_with(&format!("The setting sandbox.{named}")), "{checks:?}");
    }
}
