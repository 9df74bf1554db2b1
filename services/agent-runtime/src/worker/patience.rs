//! Waiting out the restart of the database or of another service.

use std::time::{Duration, Instant};

use axum::http::StatusCode;
use brocket_agent::host::Halt;
use brocket_protocol::run::RunError;
use brocket_service::CallError;
use brocket_store::StoreError;
use tokio_util::sync::CancellationToken;

const PAUSE: Duration = Duration::from_millis(250);
/// How long another service may be away before the run fails.
const SERVICE_LIMIT: Duration = Duration::from_secs(120);
/// The kind of error, whichever disk it is.
pub(super) const DISK_FULL: &str = "DiskFull";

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

pub(super) fn store_failure(cause: &StoreError) -> Halt {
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
