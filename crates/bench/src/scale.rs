//! Whether time and memory grow faster than the job, from the usual size to ten times that.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use brocket_testkit::{Method, answer};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::Body;
use reqwest::multipart::{Form, Part};
use serde_json::json;

use crate::meter::peak_bytes;
use crate::runs::{Grown, grow};
use crate::script::Job;
use crate::server::{Server, Shape};
use crate::table::{Column, mb, mib, spread, time};

pub async fn measure(shape: Shape, column: Column<'_>) -> Result<()> {
    for turns in [200, 2000] {
        let server = Server::start(shape).await?;
        // The first sandbox puts the guest on the disk.
        server.client.run(&Job::new(1, 1, 0), None, || ()).await?;
        let Grown { stored, cpu, last_turn } = grow(&server, turns).await?;
        let figures = [time(cpu), time(last_turn), mb(stored.unwrap_or_default()), mib(peak_bytes(&server.pids()))];
        column.put(format!("{turns} turns: CPU, the last turn, stored, peak memory"), "", figures.join(", "));
    }
    for count in [10_000, 100_000] {
        let measure = format!("{count} threads: creating them, a page, a filtered page, a run, peak memory");
        column.put(measure, "", threads(&Server::start(shape).await?, count).await?);
    }
    for megabytes in [100, 1000] {
        let server = Server::prepare(shape.setup(1), "uploads: {max_file_size: 1000000000}").await?;
        let measure = format!("A file of {megabytes} MB: upload, the next run, download, peak memory");
        column.put(measure, "", file(&server, megabytes).await?);
    }
    Ok(())
}

async fn timed<T>(work: impl Future<Output = Result<T>>) -> Result<Duration> {
    let began = Instant::now();
    work.await.map(|_| began.elapsed())
}

async fn median(work: impl AsyncFn() -> Result<()>) -> Result<String> {
    let times: Vec<_> = stream::iter(0..15).then(|_| timed(work())).try_collect().await?;
    Ok(spread(&times, [50]))
}

async fn threads(server: &Server, count: usize) -> Result<String> {
    let (http, stack) = (reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?, server.stack()?);
    let url = format!("{}/api/langgraph/threads", stack.runtime(0).url());
    let create = async |number: usize| {
        let request = http.post(&url).bearer_auth(stack.token()).json(&json!({"metadata": {"number": number}}));
        request.send().await?.error_for_status()?.bytes().await?;
        anyhow::Ok(())
    };
    let creating = timed(stream::iter(0..count).map(create).buffer_unordered(32).try_collect::<()>()).await?;
    let search = async |query, wanted: usize| {
        let found = server.client.post("/threads/search", &query).await?;
        ensure!(found.as_array().map(Vec::len) == Some(wanted), "wrong threads: {found:.200}");
        Ok(())
    };
    let page = median(async || search(json!({"limit": 50, "sort_by": "updated_at"}), 50).await).await?;
    let filtered = median(async || search(json!({"metadata": {"number": 7}}), 1).await).await?;
    let run = median(async || server.client.run(&Job::new(1, 50, 0), None, || ()).await.map(drop)).await?;
    Ok([time(creating), page, filtered, run, mib(peak_bytes(&server.pids()))].join(", "))
}

/// The run's snapshot stores it, and its command reads it.
async fn file(server: &Server, megabytes: usize) -> Result<String> {
    server.stack()?.start().await;
    let (api, thread, size) = (server.stack()?.api(), server.client.thread().await?, megabytes * 1_000_000);
    let piece: Bytes = std::iter::repeat_with(|| fastrand::u8(..)).take(1_000_000).collect();
    let body = Body::wrap_stream(stream::repeat(piece).take(megabytes).map(std::io::Result::Ok));
    let form = Form::new().part("files", Part::stream(body).file_name("large.bin"));
    let upload = timed(async {
        let (status, body) =
            answer(api.request(Method::POST, &format!("/api/threads/{thread}/uploads")).multipart(form)).await;
        ensure!(status == 200, "the upload was refused: {body}");
        Ok(())
    });
    let upload = upload.await?;
    let mut job = Job::new(1, 1, 0);
    (job.steps[0].args["command"], job.outputs[0]) = ("cat ../uploads/large.bin | wc -c".into(), size.to_string());
    let run = server.client.run(&job, Some(&thread), || ()).await?.whole;
    let download = timed(async {
        let path = format!("/api/threads/{thread}/artifacts/mnt/user-data/uploads/large.bin");
        let pieces = api.request(Method::GET, &path).send().await?.error_for_status()?.bytes_stream();
        let received = pieces.try_fold(0, async |sum, piece| Ok(sum + piece.len())).await?;
        ensure!(received == size, "{received} bytes came back");
        Ok(())
    });
    Ok([time(upload), time(run), time(download.await?), mib(peak_bytes(&server.pids()))].join(", "))
}
