//! The Docker backend beside the `docker` command, on one engine and image, in alternating rounds:
//! `DOCKER_HOST=... cargo run --release -p brocket-sandbox-manager --example docker -- IMAGE`.
//! The manager's figures include its HTTP route on a loopback port.

use std::error::Error;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use axum::body::to_bytes;
use axum::http::Method;
use brocket_protocol::egress::EgressMode;
use brocket_protocol::id::{EntryId, ThreadId};
use brocket_protocol::sandbox::{JobRequest, Operation};
use brocket_sandbox_manager::{Backend, Health, Manager, Parts, Settings, doctor};
use brocket_service::{Client, Secret, Service, serve};
use tokio_util::sync::CancellationToken;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 20;
const LATER_COMMANDS: usize = 5;
const COMMAND: [&str; 3] = ["bash", "-c", "echo hi"];
/// The sandbox's own limits, so that `docker run` sets up no network either.
const LIMITS: &str = "--network=none --read-only --tmpfs=/tmp --cap-drop=ALL --security-opt=no-new-privileges \
                      --user=60626 --memory=2g --cpus=1 --pids-limit=256";
/// After each round, for the engine to finish removing containers.
const SETTLING: Duration = Duration::from_millis(500);

#[tokio::main]
async fn main() -> Result {
    let docker_host = std::env::var("DOCKER_HOST").map_err(|_| "Name the engine in DOCKER_HOST.")?;
    let (dir, secret, image) = (tempfile::tempdir()?, Secret::new(b"benchmark"), std::env::args().nth(1));
    let mut settings = Settings { backend: Backend::Docker, docker_host, image, ..Settings::default() };
    settings.egress.mode = EgressMode::None;
    if let Some(failed) = doctor(&settings, dir.path()).await.into_iter().find(|it| it.health == Health::Failed) {
        return Err(failed.detail.into());
    }
    let parts = Parts {
        settings: settings.clone(),
        data_dir: dir.path().into(),
        secret: secret.clone(),
        converter_arguments: &[],
    };
    let (manager, listener) = (brocket_sandbox_manager::start(parts).await?, serve::bind("127.0.0.1", 0).await?);
    let client =
        Client::http(Service::SandboxManager, &secret, &format!("http://{}", listener.local_addr()?).parse()?)?;
    tokio::spawn(serve::serve(listener, manager.router(), CancellationToken::new(), Duration::ZERO));

    let run: Vec<_> = ["run"].into_iter().chain(LIMITS.split_whitespace()).collect();
    let resident = docker(&[&run[..], &["--rm", "--detach", settings.image(), "sleep", "3600"]].concat())?;
    let compared = compare(&manager, &client, &settings, &run, &resident).await;
    docker(&["rm", "--force", &resident])?;
    manager.end_sandboxes().await;
    compared
}

async fn compare(manager: &Manager, client: &Client, settings: &Settings, run: &[&str], resident: &str) -> Result {
    let [mut first, mut later, mut runs, mut execs] = [const { Vec::new() }; 4];
    let until_warm = async || {
        while manager.warm_sandboxes() < settings.warm {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        tokio::time::sleep(SETTLING).await;
    };
    for _ in 0..ROUNDS {
        let thread = ThreadId::random();
        until_warm().await;
        first.push(time(async || job(client, &thread).await).await?);
        until_warm().await;
        for _ in 0..LATER_COMMANDS {
            later.push(time(async || job(client, &thread).await).await?);
        }
        // In a row of their own, because whatever directly follows one of them is slowed.
        for _ in 0..LATER_COMMANDS {
            execs.push(time(async || docker(&[&["exec", resident], &COMMAND[..]].concat()).map(drop)).await?);
        }
        // Its removal is not counted.
        let name = format!("brocket-benchmark-{thread}");
        runs.push(
            time(async || docker(&[run, &["--name", &name, settings.image()], &COMMAND].concat()).map(drop)).await?,
        );
        docker(&["rm", &name])?;
        client.call::<(), ()>(Method::DELETE, &format!("/internal/threads/{thread}"), None).await?;
    }
    println!("{:<28} {:>18} {:>18} {:>7}", "median (90th) in ms", "Brocket", "docker", "times");
    report("first command / docker run", first, runs);
    report("later command / docker exec", later, execs);
    Ok(())
}

async fn time(work: impl AsyncFnOnce() -> Result) -> Result<f64> {
    let started = Instant::now();
    work().await.map(|()| started.elapsed().as_secs_f64() * 1000.0)
}

fn report(name: &str, ours: Vec<f64>, theirs: Vec<f64>) {
    let [ours, theirs] = [ours, theirs].map(|mut times| {
        times.sort_by(f64::total_cmp);
        (times[times.len() / 2], times[times.len() * 9 / 10])
    });
    let shown = |(median, high): (f64, f64)| format!("{median:.1} ({high:.1})");
    println!("{name:<28} {:>18} {:>18} {:>7.1}", shown(ours), shown(theirs), theirs.0 / ours.0);
}

async fn job(client: &Client, thread: &ThreadId) -> Result {
    let operation = Operation::Bash { command: COMMAND[2].to_owned() };
    let job = JobRequest { operation, offset: 0, repeat: false, egress: None, user: None };
    let path = format!("/internal/threads/{thread}/jobs/{}", EntryId::at(0));
    let events = to_bytes(client.open(Method::PUT, &path, Some(&job)).await?, usize::MAX).await?;
    let events = String::from_utf8_lossy(&events);
    if events.contains(r#"{"done":{"ok":true,"text":"hi\n"}"#) { Ok(()) } else { Err(events.into()) }
}

fn docker(arguments: &[&str]) -> Result<String> {
    let output = Command::new("docker").args(arguments).stdin(Stdio::null()).output()?;
    let [out, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).trim().to_owned());
    if output.status.success() { Ok(out) } else { Err(errors.into()) }
}
