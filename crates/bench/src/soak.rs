//! A long mixed load with kills, model faults and stalled listeners. No run may be lost, and what the server holds
//! must level off.
//!
//! A kill resets a process's memory and would hide a leak. So every process is killed in the first quarter only. After
//! that, the kills go on for the second runtime of the services, which is left out of the figures.

use std::cell::Cell;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use brocket_testkit::{Api, Method, Screen, eventually};
use futures_util::future::try_join_all;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::meter::{self, Family};
use crate::script::{Fault, Job, Step};
use crate::server::{Server, Shape};
use crate::table::{Column, Table, mb, mib, percentile};

const USERS: u64 = 8;
const CONFIG: &str = "runtime: {event_retention_seconds: 30}\nsandbox: {collect_after_seconds: 10}";
const SAMPLES: u32 = 240;
/// How far the last quarter's median may lie above the third's.
const GROWTH: f64 = 1.05;

#[derive(Default)]
struct Tally {
    runs: Cell<u32>,
    kills: Cell<u32>,
    faults: Cell<u32>,
    stalls: Cell<u32>,
}

fn count(counter: &Cell<u32>) {
    counter.update(|count| count + 1);
}

pub async fn run(length: Duration, table: &Table) -> Result<()> {
    let soaked = Shape::BOTH.map(|shape| soak(shape, length, table.column(shape.name())));
    futures_util::future::join_all(soaked).await.into_iter().collect()
}

async fn soak(shape: Shape, length: Duration, column: Column<'_>) -> Result<()> {
    let server = Server::prepare(shape.setup(2), CONFIG).await?;
    server.stack()?.start().await;
    let (api, tally, began) = (server.stack()?.api(), Tally::default(), Instant::now());
    let users = try_join_all((0..USERS).map(|seed| work(&api, seed, began + length, &tally)));
    let (_, (), samples) = tokio::try_join!(users, kill(&server, began, length, &tally), sample(&server, length))?;

    let Tally { runs, kills, faults, stalls } = tally;
    let counts = [runs, kills, faults, stalls].map(|count| count.get().to_string());
    column.put("Runs, all whole; kills; model faults; stalled listeners", "", counts.join("; "));
    let plain = |number: u64| number.to_string();
    let figures = [("Memory", mib as fn(_) -> _), ("Descriptors", plain), ("Processes", plain), ("Disk", mb)];
    let mut growing = Vec::new();
    for (place, (name, show)) in figures.into_iter().enumerate() {
        let quarters = samples.chunks(SAMPLES as usize / 4).map(|part| percentile(part.iter().map(|it| it[place]), 50));
        let quarters: Vec<_> = quarters.collect();
        let shown: Vec<_> = quarters.iter().copied().map(show).collect();
        column.put(format!("{name}: the median of each quarter"), "Level", shown.join(", "));
        // A handful of sandboxes come and go, so small counts get some slack.
        growing.extend((quarters[3] as f64 > quarters[2] as f64 * GROWTH + USERS as f64).then_some(name));
    }
    ensure!(growing.is_empty(), "{}: {growing:?} did not level off", shape.name());
    Ok(())
}

async fn sample(server: &Server, length: Duration) -> Result<Vec<[u64; 4]>> {
    let (mut samples, mut ticks) = (Vec::new(), tokio::time::interval(length / SAMPLES));
    for _ in 0..SAMPLES {
        ticks.tick().await;
        let pids: Vec<_> = server.stack()?.processes().iter().take(3).filter_map(|process| process.pid()).collect();
        let (processes, disk) = (Family::of(&pids).len() as u64, server.stored_bytes().await?.unwrap_or_default());
        samples.push([meter::resident_bytes(&pids), meter::descriptors(&pids), processes, disk]);
    }
    Ok(samples)
}

async fn kill(server: &Server, began: Instant, length: Duration, tally: &Tally) -> Result<()> {
    let (processes, mut random) = (server.stack()?.processes(), fastrand::Rng::with_seed(0));
    while began.elapsed() < length {
        sleep(Duration::from_millis(random.u64(5_000..20_000))).await;
        let is_early = began.elapsed() < length / 4;
        if let Some(process) = if is_early { random.choice(processes) } else { processes.get(3) } {
            process.kill();
            process.start().await;
            count(&tally.kills);
        }
    }
    Ok(())
}

/// One user, who works in a thread for some turns and then deletes it.
async fn work(api: &Api, seed: u64, end: Instant, tally: &Tally) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(seed);
    while Instant::now() < end {
        let (thread, mut lines) = (uuid::Uuid::new_v4().to_string(), 0);
        let path = format!("/api/langgraph/threads/{thread}");
        insist(api, Method::POST, "/api/langgraph/threads", json!({"thread_id": thread, "if_exists": "do_nothing"}))
            .await?;
        for turn in 0..random.usize(1..6) {
            let job = invent(&mut random, &mut lines, tally);
            // Every other run waits a moment in the queue, where either runtime may take it.
            let run = begin(api, &path, turn, &job, random.bool()).await?;
            let stalled =
                (random.u8(..4) == 0).then(|| api.request(Method::GET, &format!("/api/langgraph{run}/stream")));
            let stalled = match stalled.inspect(|_| count(&tally.stalls)) {
                Some(request) => request.header("last-event-id", "-1").send().await.ok(),
                None => None,
            };
            let screen = Screen::of(&api.follow(&run, Vec::new()).await);
            job.check(&screen.text(), &screen.results).with_context(|| format!("{run} was not heard whole"))?;
            let status = insist(api, Method::GET, &format!("/api/langgraph{run}"), Value::Null).await?["status"].take();
            ensure!(status == "success", "{run} ended as {status}");
            count(&tally.runs);
            sleep(Duration::from_millis(random.u64(..3000))).await;
            drop(stalled);
        }
        insist(api, Method::DELETE, &path, Value::Null).await?;
    }
    Ok(())
}

/// Each command adds a line to a file and counts them, so one that ran twice or never shows.
fn invent(random: &mut fastrand::Rng, lines: &mut u32, tally: &Tally) -> Job {
    // A long reply overfills the socket of a listener that does not read.
    let mut job =
        if random.u8(..12) == 0 { Job::new(0, 8000, 0) } else { Job::new(0, random.u32(1..200), random.u32(..8)) };
    for place in 0..random.usize(..4) {
        *lines += 1;
        let write = format!("head -c {} /dev/urandom > ../outputs/{place}.bin", random.u32(..50_000));
        job.steps.insert(place, Step::bash(&format!("echo >> log; {write}; sleep 0.1; echo lines=$(wc -l < log).")));
        job.outputs.push(format!("lines={lines}."));
    }
    let (status, cut_after) = match random.u8(..12) {
        0 => (Some(429), None),
        1 => (Some(500), None),
        2 => (None, Some(1)),
        _ => return job,
    };
    let place = random.usize(..job.steps.len());
    job.steps[place].fault = Some(Fault { times: 1, status, cut_after });
    count(&tally.faults);
    job
}

/// Starts the run once, although a request that gets no answer may have been carried out.
async fn begin(api: &Api, thread: &str, earlier: usize, job: &Job, is_queued: bool) -> Result<String> {
    let (runs, mut body) = (format!("{thread}/runs"), job.request("agent"));
    body["after_seconds"] = if is_queued { 0.2 } else { 0.0 }.into();
    loop {
        let listed = insist(api, Method::GET, &runs, Value::Null).await?;
        if let Some(id) = listed[0]["run_id"].as_str().filter(|_| listed.get(earlier).is_some()) {
            return Ok(format!("{}/{id}", runs.trim_start_matches("/api/langgraph")));
        }
        if let Ok(reply) = api.request(Method::POST, &runs).json(&body).send().await {
            ensure!(!reply.status().is_client_error(), "a run was refused: {}", reply.text().await?);
        }
    }
}

/// Repeats a request until a server is there to answer it. What a repeated deletion does not find is gone.
async fn insist(api: &Api, method: Method, path: &str, body: Value) -> Result<Value> {
    let attempt = || async {
        let request = api.request(method.clone(), path);
        let reply = if body.is_null() { request } else { request.json(&body) }.send().await.ok()?;
        let status = Some(reply.status()).filter(|status| *status != 503)?;
        Some((status, reply.text().await.ok()?))
    };
    let (status, text) = eventually("an answer", attempt).await;
    ensure!(status.is_success() || (status == 404 && method == Method::DELETE), "{method} {path}: {status} {text}");
    Ok(serde_json::from_str(&text).unwrap_or_default())
}
