//! What commands, sandboxes and snapshots cost in the manager: `cargo run -p brocket-sandbox-manager --example cost`.
//! CPU time is that of this process and of everything in its sandboxes.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use axum::body::to_bytes;
use axum::http::Method;
use brocket_protocol::id::{EntryId, SnapshotId, ThreadId, UserId};
use brocket_protocol::sandbox::{ForkRequest, JobRequest, Operation, RestoreRequest, Snapshot, SnapshotRequest};
use brocket_sandbox_manager::{Manager, Parts, Settings};
use brocket_service::{Client, Secret, Service};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const USER: UserId = UserId(uuid::Uuid::nil());

struct Bench {
    manager: Manager,
    client: Client,
}

#[tokio::main]
async fn main() -> Result {
    let dir = tempfile::tempdir()?;
    let bench = Bench::start(dir.path()).await?;
    println!("{:<58} {:>9} {:>9}", "", "wall ms", "CPU ms");
    steps(&bench).await?;
    skills(&bench, dir.path()).await?;
    for (shape, folders) in [("in 200 folders", 200), ("in one folder", 1)] {
        println!("20,000 files of 1 kB {shape}");
        large_workspace(&bench, dir.path(), folders).await?;
    }
    Ok(())
}

async fn steps(bench: &Bench) -> Result {
    let thread = ThreadId::random();
    let bare = async |_| {
        let mut bash = Command::new("/bin/bash");
        bash.args(["-c", "echo hi"]).env_clear().env("LANG", "C.UTF-8").stdin(Stdio::null()).output()?;
        Ok(())
    };
    bench.measure("bare bash -c 'echo hi'", 1000, bare).await?;
    bench
        .measure("snapshot of a thread without files", 5000, async |_| bench.snapshot(&thread).await.map(drop))
        .await?;
    bench.bash(&thread, "true").await?;
    bench.measure("the command as a job", 1000, async |_| bench.bash(&thread, "echo hi").await).await?;
    bench.measure("the job and a snapshot", 1000, async |_| bench.step(&thread, "echo hi").await).await?;
    let run = async |_| {
        let thread = ThreadId::random();
        bench.snapshot(&thread).await?;
        for _ in 0..3 {
            bench.step(&thread, "echo hi").await?;
        }
        Ok(())
    };
    bench.measure("a new sandbox, 3 jobs and 4 snapshots", 100, run).await
}

async fn skills(bench: &Bench, data_dir: &Path) -> Result {
    let start = async |_| bench.bash(&ThreadId::random(), "true").await;
    bench.measure("a new sandbox and one job", 200, start).await?;
    for number in 0..200 {
        let place = if number % 2 == 0 { "public".to_owned() } else { format!("custom/{USER}") };
        let folder = data_dir.join(format!("skills/{place}/skill-{number}"));
        fs::create_dir_all(folder.join("scripts"))?;
        fs::write(folder.join("SKILL.md"), format!("---\nname: skill-{number}\n---\n{}", "Words. ".repeat(700)))?;
        (0..4).try_for_each(|script| fs::write(folder.join(format!("scripts/{script}.py")), "pass\n".repeat(500)))?;
    }
    // Jobs look at the folders at most once a second.
    tokio::time::sleep(Duration::from_secs(1)).await;
    bench.measure("  the first after 200 skills of 5 files are added", 1, start).await?;
    bench.measure("  later ones", 200, start).await?;
    tokio::time::sleep(Duration::from_secs(1)).await;
    bench.measure("  one that looks for changes to them", 1, start).await?;
    Ok(fs::remove_dir_all(data_dir.join("skills"))?)
}

async fn large_workspace(bench: &Bench, data_dir: &Path, folders: u32) -> Result {
    let thread = ThreadId::random();
    let each = 20_000 / folders;
    let fill = format!("for f in {{1..{each}}}; do printf '%1000s' {folders}.$d.$f > $d/$f; done");
    bench.bash(&thread, &format!("for d in {{1..{folders}}}; do mkdir $d; {fill}; done")).await?;
    bench.measure("  first snapshot", 1, async |_| bench.snapshot(&thread).await.map(drop)).await?;
    let first = bench.snapshot(&thread).await?;
    bench.measure("  snapshot with no change", 1000, async |_| bench.snapshot(&thread).await.map(drop)).await?;
    let edit = async |round| bench.step(&thread, &format!("echo {round} > 1/1")).await;
    bench.measure("  a job that changes one file, and a snapshot", 50, edit).await?;
    let restore = RestoreRequest { snapshot: first.clone() };
    bench.measure("  restore of that file", 1, async |_| bench.post(&thread, "restore", &restore).await).await?;
    let fork = ForkRequest { source: thread.clone(), snapshot: first };
    bench.measure("  fork", 1, async |_| bench.post(&ThreadId::random(), "fork", &fork).await).await?;
    let restarted = Bench::start(data_dir).await?;
    restarted
        .measure("  first snapshot after a restart", 1, async |_| restarted.snapshot(&thread).await.map(drop))
        .await
}

impl Bench {
    async fn start(data_dir: &Path) -> Result<Self> {
        let secret = Secret::new(b"benchmark");
        let settings = Settings { collect_after_seconds: 3600, ..Settings::default() };
        let manager = brocket_sandbox_manager::start(Parts {
            settings,
            data_dir: data_dir.into(),
            secret: secret.clone(),
            converter_arguments: &[],
        })
        .await?;
        Ok(Self { client: Client::local(Service::SandboxManager, &secret, manager.router()), manager })
    }

    async fn measure(&self, name: &str, rounds: u32, work: impl AsyncFn(u32) -> Result) -> Result {
        let (cpu, started) = (self.cpu().await?, Instant::now());
        for round in 0..rounds {
            work(round).await?;
        }
        let [wall, cpu] = [started.elapsed(), self.cpu().await? - cpu].map(|it| (it / rounds).as_secs_f64() * 1000.0);
        println!("{name:<58} {wall:>9.2} {cpu:>9.2}");
        Ok(())
    }

    /// Ends the sandboxes, because the kernel adds a child's time only when it has been waited for.
    async fn cpu(&self) -> Result<Duration> {
        self.manager.end_sandboxes().await;
        tokio::time::sleep(Duration::from_millis(500)).await;
        let stat = fs::read_to_string("/proc/self/stat")?;
        let times = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(11).take(4);
        Ok(Duration::from_millis(10 * times.map(str::parse::<u64>).sum::<std::result::Result<u64, _>>()?))
    }

    async fn bash(&self, thread: &ThreadId, command: &str) -> Result {
        let job = JobRequest {
            operation: Operation::Bash { command: command.to_owned() },
            offset: 0,
            repeat: false,
            egress: None,
            user: Some(USER),
        };
        let path = format!("/internal/threads/{thread}/jobs/{}", EntryId::at(0));
        let events = to_bytes(self.client.open(Method::PUT, &path, Some(&job)).await?, usize::MAX).await?;
        let events = String::from_utf8_lossy(&events);
        if events.contains(r#"{"done":{"ok":true"#) { Ok(()) } else { Err(events.into()) }
    }

    async fn step(&self, thread: &ThreadId, command: &str) -> Result {
        self.bash(thread, command).await?;
        self.snapshot(thread).await.map(drop)
    }

    async fn snapshot(&self, thread: &ThreadId) -> Result<Option<SnapshotId>> {
        Ok(self.post::<Snapshot>(thread, "snapshots", &SnapshotRequest::default()).await?.id)
    }

    async fn post<R: serde::de::DeserializeOwned>(
        &self,
        thread: &ThreadId,
        route: &str,
        body: &(impl serde::Serialize + Sync),
    ) -> Result<R> {
        Ok(self.client.call(Method::POST, &format!("/internal/threads/{thread}/{route}"), Some(body)).await?)
    }
}
