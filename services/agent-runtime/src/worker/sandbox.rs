//! A run's calls to the sandbox manager, carried across that service's restarts.

use std::time::Duration;

use async_trait::async_trait;
use axum::body::Body;
use axum::http::Method;
use brocket_agent::host::{Halt, Job, JobNews, SANDBOX_REFUSED, Sandbox};
use brocket_protocol::egress::EgressMode;
use brocket_protocol::id::SnapshotId;
use brocket_protocol::sandbox::{JobEvent, JobOutcome, JobRequest, RestoreRequest, Snapshot, SnapshotRequest};
use brocket_service::{CallError, Service};
use futures_util::{StreamExt, TryStreamExt};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;
use tokio_util::sync::CancellationToken;

use super::journal::Writer;
use super::patience::{Absence, unless_given_up};
use crate::fault;
use crate::threads::files_route;

/// How long a cancel waits for the manager. A job that it cannot reach ends at its own time limit.
const KILL_LIMIT: Duration = Duration::from_secs(10);
/// Linux takes no longer path.
const LONGEST_PATH: usize = 4096;

pub(super) struct Remote(pub Writer);

impl Remote {
    /// A route of the manager, for the thread whose files the run works on.
    pub(super) fn route(&self, rest: &str) -> String {
        files_route(self.thread(), rest)
    }

    pub(super) fn thread(&self) -> &brocket_protocol::id::ThreadId {
        &self.0.files
    }

    /// For calls that can be repeated.
    async fn call<B: Serialize + Sync, R: DeserializeOwned>(
        &self,
        (method, route): (Method, &str),
        body: Option<&B>,
        cancel: &CancellationToken,
    ) -> Result<R, Halt> {
        let mut absence = Absence::default();
        loop {
            self.0.confirm().await?;
            let error = match unless_given_up(cancel, self.0.app.sandboxes.call(method.clone(), route, body)).await? {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            absence.bear(error, SANDBOX_REFUSED, cancel).await?;
        }
    }

    async fn kill(&self, route: &str) -> bool {
        let never = CancellationToken::new();
        let kill = self.call::<(), IgnoredAny>((Method::DELETE, route), None, &never);
        matches!(tokio::time::timeout(KILL_LIMIT, kill).await, Ok(Ok(_)))
    }

    /// `None` if it is too large.
    async fn download(&self, route: &str, max_bytes: usize) -> Result<Option<Vec<u8>>, CallError> {
        let mut chunks = self.0.app.sandboxes.open::<()>(Method::GET, route, None).await?.into_data_stream();
        let cut =
            |cause: axum::Error| CallError::Unreachable { service: Service::SandboxManager, cause: cause.to_string() };
        let mut file = Vec::new();
        while let Some(chunk) = chunks.try_next().await.map_err(cut)? {
            if file.len() + chunk.len() > max_bytes {
                return Ok(None);
            }
            file.extend_from_slice(&chunk);
        }
        Ok(Some(file))
    }

    /// Reads a job's stream to its outcome. `None` if the stream is cut first.
    async fn watch(
        &self,
        (route, body): (&str, Body),
        offset: &mut u64,
        on_news: &(dyn Fn(JobNews) + Sync),
    ) -> Result<Option<JobOutcome>, Halt> {
        let bytes = StreamReader::new(body.into_data_stream().map_err(std::io::Error::other));
        let (mut lines, mut killed) = (FramedRead::new(bytes, LinesCodec::new()), false);
        loop {
            tokio::select! {
                // The stream goes on after the kill, and ends with what the command had printed.
                () = self.0.hold.cancel.cancelled(), if !killed => {
                    killed = self.kill(route).await;
                    if !killed {
                        return Err(Halt::Cancelled);
                    }
                }
                line = lines.next() => match line.and_then(|line| serde_json::from_str(&line.ok()?).ok()) {
                    None => return Ok(None),
                    Some(JobEvent::Done(outcome)) => return Ok(Some(outcome)),
                    Some(JobEvent::Waiting { ahead }) => on_news(JobNews::Waiting { ahead }),
                    Some(JobEvent::Output(text)) => {
                        on_news(JobNews::Output { offset: std::mem::replace(offset, *offset + text.len() as u64), text });
                    }
                },
            }
        }
    }
}

#[async_trait]
impl Sandbox for Remote {
    async fn run(&self, job: Job<'_>) -> Result<JobOutcome, Halt> {
        let (route, cancel) = (self.route(&format!("/jobs/{}", job.key)), &self.0.hold.cancel);
        let egress = (job.egress.mode != EgressMode::Public).then(|| job.egress.clone());
        let user = Some(self.0.hold.lease.owner);
        let mut request = JobRequest { operation: job.operation, offset: 0, repeat: job.repeat, egress, user };
        let mut absence = Absence::default();
        while !cancel.is_cancelled() {
            self.0.confirm().await?;
            let opened = unless_given_up(cancel, self.0.app.sandboxes.open(Method::PUT, &route, Some(&request))).await;
            request.repeat = true;
            let Ok(opened) = opened else { break };
            let error = match opened {
                Ok(body) => match self.watch((&route, body), &mut request.offset, job.on_news).await? {
                    Some(outcome) => {
                        fault::point("tool-done");
                        return Ok(outcome);
                    }
                    None => {
                        absence = Absence::default();
                        CallError::Unreachable { service: Service::SandboxManager, cause: "it hung up".into() }
                    }
                },
                // The model can do something about a job that is too large or malformed.
                Err(CallError::Refused(refusal)) if refusal.status.is_client_error() => {
                    return Ok(JobOutcome { ok: false, text: refusal.detail });
                }
                Err(error) => error,
            };
            match absence.bear(error, SANDBOX_REFUSED, cancel).await {
                Ok(()) | Err(Halt::Cancelled) => {}
                Err(halt) => return Err(halt),
            }
        }
        if request.repeat {
            self.kill(&route).await;
        }
        Err(Halt::Cancelled)
    }

    async fn read(&self, path: &str, max_bytes: usize) -> Result<Result<Vec<u8>, String>, Halt> {
        let names = path.split('/').map(|name| utf8_percent_encode(name, NON_ALPHANUMERIC).to_string());
        let route = self.route(&format!("/files{}", names.collect::<Vec<_>>().join("/")));
        if path.len() > LONGEST_PATH {
            return Ok(Err("The path is too long.".into()));
        }
        let (cancel, mut absence) = (&self.0.hold.cancel, Absence::default());
        loop {
            match unless_given_up(cancel, self.download(&route, max_bytes)).await? {
                Ok(Some(file)) => return Ok(Ok(file)),
                Ok(None) => return Ok(Err(format!("It has more than {} MiB.", max_bytes >> 20))),
                Err(CallError::Refused(refusal)) if refusal.status.is_client_error() => return Ok(Err(refusal.detail)),
                Err(error) => absence.bear(error, SANDBOX_REFUSED, cancel).await?,
            }
        }
    }

    async fn snapshot(&self, since: Option<&SnapshotId>) -> Result<Snapshot, Halt> {
        let request = SnapshotRequest { since: since.cloned() };
        self.call((Method::POST, &self.route("/snapshots")), Some(&request), &self.0.hold.cancel).await
    }

    async fn restore(&self, snapshot: Option<&SnapshotId>) -> Result<(), Halt> {
        let request = RestoreRequest { snapshot: snapshot.cloned() };
        let route = self.route("/restore");
        self.call::<_, IgnoredAny>((Method::POST, &route), Some(&request), &self.0.hold.cancel).await.map(drop)
    }
}
