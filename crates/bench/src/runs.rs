//! What a run costs: its first token, a step, a whole run, many streams, and a long thread.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use brocket_testkit::eventually;
use clap::{Args, ValueEnum};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use tokio::net::TcpStream;

use crate::client::{Client, Times};
use crate::meter::{self, Family};
use crate::script::Job;
use crate::server::{Server, Shape};
use crate::table::{Column, mb, mib, percentile, spread, time};

const USUAL: Size = Size { runs: 200, streams: 1000 };
/// No run starts after this long in one measurement, which bounds a slow server's.
const MOST_TIME: Duration = Duration::from_mins(2);
const STEPS: u32 = 20;
const BARE_COMMANDS: u32 = 1000;
const STARTS: usize = 7;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Workload {
    Steps,
    Throughput,
    Ttft,
    Streams,
    Grow,
    Start,
}

#[derive(Clone, Copy, Args)]
pub struct Size {
    /// Runs in one measurement; `steps` makes a fifth as many
    #[arg(long, default_value_t = USUAL.runs)]
    runs: usize,
    /// Streams at once
    #[arg(long, default_value_t = USUAL.streams)]
    streams: usize,
}

/// Commands, tokens, and the milliseconds between those.
type Kind = (u32, u32, u32);

/// Each workload gets a new server.
pub async fn measure(shape: Shape, workloads: &[Workload], column: Column<'_>) -> Result<()> {
    for workload in workloads {
        match workload {
            Workload::Start => start(shape, column).await?,
            Workload::Grow => {
                put_on(&Server::start(shape).await?, *workload, USUAL, column).await?;
                at_rest(shape, column).await?;
            }
            _ => put_on(&Server::start(shape).await?, *workload, USUAL, column).await?,
        }
    }
    Ok(())
}

pub async fn put_on(
    server: &Server,
    workload: Workload,
    Size { runs, streams }: Size,
    column: Column<'_>,
) -> Result<()> {
    let client = &server.client;
    batch(client, vec![None; 2], 1, (1, 5, 0)).await?;
    match workload {
        Workload::Steps => steps(server, runs.div_ceil(5), column).await?,
        Workload::Throughput => {
            let (cpu, runs, took) = cost(server, runs, 10, (3, 200, 0)).await?;
            let rate = runs.len() as f64 / took.as_secs_f64();
            column.put("CPU a run of 3 steps and 200 tokens, with its sandbox's start and end", "45 ms", time(cpu));
            column.put("Such runs a second, 10 at once", "", format!("{rate:.1}"));
        }
        Workload::Ttft => column.put("First token: p50, p99", "p50 10 ms", first_token(client, runs).await?),
        Workload::Streams => {
            let (threads, before) = (threads(client, streams).await?, server.cpu().await);
            let runs = batch(client, threads, streams, (0, 200, 50)).await?;
            let (first, whole): (Vec<_>, Vec<_>) = runs.iter().map(|run| (run.first_token, run.whole)).unzip();
            let measure = format!("{streams} streams of 10 s at once: first token p50, p99");
            column.put(measure, "p99 1 s", spread(&first, [50, 99]));
            column.put("Their runs: p50, p99", "p50 12 s", spread(&whole, [50, 99]));
            column.put("Their peak memory", "250 MiB", mib(meter::peak_bytes(&server.pids())));
            column.put("Their CPU, each", "", time((server.cpu().await - before) / streams as u32));
        }
        Workload::Grow => {
            let Grown { stored, last_turn, .. } = grow(server, 200).await?;
            stored
                .into_iter()
                .for_each(|bytes| column.put("Stored for 200 turns, with their streams for replay", "2 MB", mb(bytes)));
            column.put("The time of the last of them", "", time(last_turn));
        }
        Workload::Start => {}
    }
    Ok(())
}

/// One run for each of `threads`, where `None` stands for a new one. Any that is wrong is an error.
async fn batch(client: &Client, threads: Vec<Option<String>>, at_once: usize, kind: Kind) -> Result<Vec<Times>> {
    let began = Instant::now();
    let runs = stream::iter(threads.into_iter().take_while(|_| began.elapsed() < MOST_TIME)).map(|thread| {
        let client = client.clone();
        tokio::spawn(async move { client.run(&Job::new(kind.0, kind.1, kind.2), thread.as_deref(), || ()).await })
    });
    runs.buffer_unordered(at_once).map(|ended| ended?).try_collect().await
}

async fn threads(client: &Client, count: usize) -> Result<Vec<Option<String>>> {
    stream::iter(0..count).then(|_| client.thread()).map_ok(Some).try_collect().await
}

/// The CPU of one run, and the times of all.
async fn cost(server: &Server, count: usize, at_once: usize, kind: Kind) -> Result<(Duration, Vec<Times>, Duration)> {
    let (before, began) = (server.cpu().await, Instant::now());
    let runs = batch(&server.client, vec![None; count], at_once, kind).await?;
    let took = began.elapsed();
    Ok(((server.cpu().await - before) / runs.len() as u32, runs, took))
}

async fn first_token(client: &Client, count: usize) -> Result<String> {
    let runs = batch(client, threads(client, count).await?, 1, (0, 1, 0)).await?;
    Ok(spread(&runs.iter().map(|run| run.first_token).collect::<Vec<_>>(), [50, 99]))
}

/// A run of 20 commands less a run of none, so a step has its share of the sandbox's start.
async fn steps(server: &Server, count: usize, column: Column<'_>) -> Result<()> {
    let ((idle, short, _), (busy, long, _)) =
        (cost(server, count, 1, (0, 1, 0)).await?, cost(server, count, 1, (STEPS, 1, 0)).await?);
    let median = |runs: &[Times]| percentile(runs.iter().map(|run| run.whole), 50);
    let (step, bare) = (busy.saturating_sub(idle) / STEPS, bare_bash()?);
    let ratio = format!("{}, {:.1} times {}", time(step), step.div_duration_f64(bare), time(bare));
    column.put("CPU a tool step, against a bare `bash -c`", "4 times", ratio);
    column.put("Time a tool step", "", time(median(&long).saturating_sub(median(&short)) / STEPS));
    Ok(())
}

/// The CPU of starting one and reading what it prints.
fn bare_bash() -> Result<Duration> {
    let own = || Family::alone(std::process::id()).cpu();
    let before = own();
    for _ in 0..BARE_COMMANDS {
        let mut bash = Command::new("/bin/bash");
        let output = bash.args(["-c", "echo $((1000+1))"]).env_clear().stdin(Stdio::null()).output()?;
        ensure!(output.stdout == b"1001\n", "bash cannot add");
    }
    Ok((own() - before) / BARE_COMMANDS)
}

pub struct Grown {
    pub stored: Option<u64>,
    pub cpu: Duration,
    /// The median of the last five.
    pub last_turn: Duration,
}

/// One thread, whose turns have a command and 50 tokens each. What is stored is read at once, with the server running.
pub async fn grow(server: &Server, turns: usize) -> Result<Grown> {
    let (thread, cpu, stored) = (server.client.thread().await?, server.cpu().await, server.stored_bytes().await?);
    let mut times = Vec::new();
    for _ in 0..turns {
        times.push(server.client.run(&Job::new(1, 50, 0), Some(&thread), || ()).await?.whole);
    }
    Ok(Grown {
        cpu: server.cpu().await - cpu,
        stored: server.stored_bytes().await?.zip(stored).map(|(after, before)| after.saturating_sub(before)),
        last_turn: percentile(times.into_iter().rev().take(5), 50),
    })
}

/// Streams are kept for ten minutes, so this server is told to drop them sooner.
async fn at_rest(shape: Shape, column: Column<'_>) -> Result<()> {
    let server = Server::prepare(shape.setup(1), "runtime: {event_retention_seconds: 1}").await?;
    server.stack()?.start().await;
    batch(&server.client, vec![None; 2], 1, (1, 5, 0)).await?;
    let before = server.stored_bytes().await?.unwrap_or_default();
    grow(&server, 200).await?;
    tokio::time::sleep(Duration::from_secs(3)).await;
    let stored = server.stored_bytes().await?.unwrap_or_default().saturating_sub(before);
    column.put("Stored for 200 turns, once those have expired", "2 MB", mb(stored));
    Ok(())
}

/// On an empty data folder and database, so with every migration.
async fn start(shape: Shape, column: Column<'_>) -> Result<()> {
    let (mut times, mut sizes) = (Vec::new(), Vec::new());
    for _ in 0..STARTS {
        let server = Server::prepare(shape.setup(1), "").await?;
        let (stack, began) = (server.stack()?, Instant::now());
        stack.processes().iter().for_each(|process| process.spawn(None));
        for process in stack.processes() {
            // A server takes connections before it answers, so the request that follows waits no longer than it must.
            while TcpStream::connect(process.url().trim_start_matches("http://")).await.is_err() {
                ensure!(process.reap().is_none(), "the server ended as it started: {}", process.log());
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            process.answering().await;
        }
        times.push(began.elapsed());
        tokio::time::sleep(Duration::from_secs(2)).await;
        sizes.push((meter::resident_bytes(&server.pids()), meter::private_bytes(&server.pids())));
    }
    column.put("Start to healthy", "0.3 s", spread(&times, [50]));
    let (resident, private) = percentile(sizes, 50);
    column.put(
        "Memory when idle; without the mapped pages of the program",
        "40 MiB",
        format!("{}; {}", mib(resident), mib(private)),
    );
    Ok(())
}

/// Each turn is embedded afterwards, and each question before its first token.
pub async fn with_embeddings(column: Column<'_>) -> Result<()> {
    let server = Server::prepare((Shape::One.setup(1).0.local_embeddings(), None), "").await?;
    let (stack, api) = (server.stack()?, server.stack()?.api());
    stack.start().await;
    api.post("/api/memory/facts", json!({"content": "This loads the model."})).await;
    crate::memory::ready(&api).await;
    column.put("With local embeddings: memory with the model loaded", "", mib(meter::resident_bytes(&server.pids())));
    let before = server.cpu().await;
    let runs = batch(&server.client, vec![None; 100], 10, (3, 200, 0)).await?.len() as u32;
    eventually("embeddings", || async { (api.get("/api/memory/status").await["pending"] == 0).then_some(()) }).await;
    column.put(
        "With local embeddings: CPU a run, until it is embedded",
        "",
        time((server.cpu().await - before) / runs),
    );
    column.put("With local embeddings: first token p50, p99", "", first_token(&server.client, USUAL.runs).await?);
    Ok(())
}
