//! Waiting out the restart of the database or of another service.

use std::time::{Duration, Instant};

use axum::http::{Method, StatusCode};
use brocket_agent::host::{DISK_FULL, Halt};
use brocket_protocol::run::RunError;
use brocket_service::{ApiError, CallError, Client};
use brocket_store::StoreError;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use super::journal::Writer;
use crate::error::Error;

const PAUSE: Duration = Duration::from_millis(250);
/// How long another service may be away before the run fails.
const SERVICE_LIMIT: Duration = Duration::from_secs(120);
/// How long a cancelled run still waits for an answer, so that an ordinary stop records its files.
const CANCEL_GRACE: Duration = Duration::from_secs(5);

/// Tries for as long as the database is away: without it the run could not even fail.
pub(super) async fn with_database<T, F>(mut attempt: impl FnMut() -> F) -> Result<T, Halt>
where
    F: Future<Output = Result<T, StoreError>>,
{
    loop {
        match attempt().await {
            Err(StoreError::Unavailable(_)) => tokio::time::sleep(PAUSE).await,
            result => return result.map_err(|cause| store_failure(&cause)),
        }
    }
}

/// Like [`with_database`], for what clients can ask for too.
pub(super) async fn patiently<T, F>(mut attempt: impl FnMut() -> F) -> Result<T, Halt>
where
    F: Future<Output = Result<T, Error>>,
{
    let loaded = with_database(|| {
        let attempt = attempt();
        async {
            match attempt.await {
                Err(Error::Store(cause)) => Err(cause),
                other => Ok(other),
            }
        }
    });
    loaded.await?.map_err(|cause| RunError::new("InvalidInput", cause).into())
}

impl Writer {
    /// For a call that can be repeated. What the service refuses for good is the inner error.
    pub(super) async fn ask<B: Serialize + Sync, R: DeserializeOwned>(
        &self,
        service: &Client,
        (method, route): (Method, &str),
        body: Option<&B>,
    ) -> Result<Result<R, ApiError>, Halt> {
        let (cancel, mut absence) = (&self.hold.cancel, Absence::default());
        loop {
            match unless_given_up(cancel, service.call(method.clone(), route, body)).await? {
                Ok(reply) => return Ok(Ok(reply)),
                Err(CallError::Refused(refusal)) if refusal.status != StatusCode::SERVICE_UNAVAILABLE => {
                    return Ok(Err(refusal));
                }
                Err(error) => absence.bear(error, "ServiceUnreachable", cancel).await?,
            }
        }
    }
}

/// A service that hangs must not keep a run from stopping.
pub(super) async fn unless_given_up<T>(cancel: &CancellationToken, call: impl Future<Output = T>) -> Result<T, Halt> {
    tokio::select! {
        answer = call => Ok(answer),
        () = async { cancel.cancelled().await; tokio::time::sleep(CANCEL_GRACE).await } => Err(Halt::Cancelled),
    }
}

fn store_failure(cause: &StoreError) -> Halt {
    let kind = if *cause == StoreError::Full { DISK_FULL } else { "StorageError" };
    RunError::new(kind, format!("The run cannot go on, because {cause}.")).into()
}

/// The time that a service has been away.
#[derive(Default)]
pub(super) struct Absence(Option<Instant>);

impl Absence {
    /// Returns when the call is worth another try. `kind` names the error if it is not.
    pub(super) async fn bear(&mut self, error: CallError, kind: &str, cancel: &CancellationToken) -> Result<(), Halt> {
        let (passing, kind) = match &error {
            CallError::Unreachable { .. } => (true, "ServiceUnreachable"),
            CallError::Refused(refusal) if refusal.status == StatusCode::INSUFFICIENT_STORAGE => (false, DISK_FULL),
            CallError::Refused(refusal) => (refusal.status == StatusCode::SERVICE_UNAVAILABLE, kind),
        };
        if passing && self.0.is_none() {
            tracing::warn!(%error, "waiting for a service");
        }
        if !passing || self.0.get_or_insert_with(Instant::now).elapsed() > SERVICE_LIMIT {
            return Err(RunError::new(kind, error).into());
        }
        cancel.run_until_cancelled(tokio::time::sleep(PAUSE)).await.ok_or(Halt::Cancelled)
    }
}
