//! How many runs can be open at once in 1 GB, each with a listener and a reply under way.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use rustix::process::{Resource, getrlimit};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use crate::meter::{self, Family};
use crate::script::Job;
use crate::server::{Server, Shape};
use crate::table::{Column, mib};

const BUDGET: u64 = 1_000_000_000;
const AT_A_TIME: u32 = 250;
/// Each run takes two of loopback's ports, one towards the server and one towards the model.
const MOST: u32 = 20_000;
const SANDBOXES: u32 = 100;

pub async fn measure(column: Column<'_>) -> Result<()> {
    // Here and in the server, a run has two sockets open.
    let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(u64::from(MOST) * 3) as u32;
    let most = MOST.min((files / 2).saturating_sub(2 * AT_A_TIME));
    let config = format!("runtime: {{max_concurrent_runs: {MOST}}}\nserver: {{max_connections: {files}}}");
    let server = Server::prepare(Shape::One.setup(1), &config).await?;
    server.stack()?.start().await;
    let (mut runs, mut fitted) = (JoinSet::new(), (0, 0));
    while fitted.0 < most {
        open(&server, &mut runs, AT_A_TIME, 0).await?;
        match meter::peak_bytes(&server.pids()) {
            bytes @ ..=BUDGET => fitted = (fitted.0 + AT_A_TIME, bytes),
            _ => break,
        }
    }
    finish(&server, runs).await?;
    let limit = if fitted.0 >= most { ", and no more could be tried" } else { "" };
    column.put("Open runs in 1 GB", "", format!("{} in {}{limit}", fitted.0, mib(fitted.1)));

    let (server, mut runs) = (Server::start(Shape::One).await?, JoinSet::new());
    open(&server, &mut runs, SANDBOXES, 1).await?;
    let pids = server.pids();
    let sandboxes = Family::of(&pids).proportional_bytes() - Family::alone(pids[0]).proportional_bytes();
    let each = sandboxes / u64::from(SANDBOXES) / 1000;
    column.put("More for each that has an idle sandbox, without the kernel's share", "", format!("{each} kB"));
    finish(&server, runs).await
}

/// Returns when each of the new runs has sent its first token.
async fn open(server: &Server, runs: &mut JoinSet<Result<()>>, count: u32, commands: u32) -> Result<()> {
    let speaking = Arc::new(Semaphore::new(0));
    for _ in 0..count {
        let (client, speaking, mut job) = (server.client.clone(), speaking.clone(), Job::new(commands, 2, 0));
        job.steps[commands as usize].hold = true;
        runs.spawn(async move { client.run(&job, None, || speaking.add_permits(1)).await.map(drop) });
    }
    tokio::select! {
        all = speaking.acquire_many(count) => drop(all?),
        Some(ended) = runs.join_next() => bail!("a run ended early: {:?}", ended?),
    }
    // For the work that follows a first token, such as the title.
    tokio::time::sleep(Duration::from_millis(200)).await;
    Ok(())
}

async fn finish(server: &Server, runs: JoinSet<Result<()>>) -> Result<()> {
    server.release_replies();
    runs.join_all().await.into_iter().collect()
}
