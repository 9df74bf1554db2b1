//! A run's calls to program agents, carried across restarts of the sandbox manager and the database.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use axum::http::Method;
use brocket_agent::host::{Halt, ProgramCall, ProgramEnd, Programs, SANDBOX_REFUSED};
use brocket_protocol::egress::EgressMode;
use brocket_protocol::id::EntryId;
use brocket_protocol::program::{CallRequest, ProgramError, ProgramErrorKind, ProgramOutcome};
use brocket_service::{ApiError, CallError};
use brocket_store::StoreError;
use tokio_util::sync::CancellationToken;

use super::patience::{Absence, unless_given_up};
use super::sandbox::Remote;
use crate::error::Error;
use crate::programs;

const PAUSE: Duration = Duration::from_millis(100);
/// A manager that held a call for this long had come back.
const PRESENT: Duration = Duration::from_secs(15);

#[async_trait]
impl Programs for Remote {
    async fn call(&self, call: ProgramCall) -> Result<ProgramEnd, Halt> {
        let ProgramCall { key, repeat, program, params, results, files, timeout, egress, cancel } = call;
        let mut request = CallRequest {
            program,
            params,
            results,
            files,
            timeout_seconds: timeout.map(|timeout| timeout.as_secs_f64()),
            egress: (egress.mode != EgressMode::Public).then(|| (*egress).clone()),
            repeat,
            threadless: false,
            user_id: self.0.hold.lease.owner,
            run_id: Some(self.0.hold.lease.run),
            trace_id: programs::trace_id(),
            state: None,
        };
        let ended = tokio::select! {
            biased;
            ended = unless_given_up(&cancel, self.persist(key, &mut request, &cancel)) => ended??,
            never = self.end_on_cancel(key, &cancel) => never,
        };
        Ok(match ended.map(|outcome| (outcome.call.error, outcome.result, outcome.files)) {
            Ok((None, result, files)) => ProgramEnd::Done { result, files },
            Ok((Some(ProgramError { kind, message }), ..)) => match kind {
                ProgramErrorKind::TimedOut => ProgramEnd::TimedOut(message),
                ProgramErrorKind::Cancelled if cancel.is_cancelled() => return Err(Halt::Cancelled),
                _ => ProgramEnd::Failed(message),
            },
            Err(refusal) => ProgramEnd::Failed(refusal),
        })
    }
}

impl Remote {
    async fn persist(
        &self,
        key: EntryId,
        request: &mut CallRequest,
        cancel: &CancellationToken,
    ) -> Result<Result<ProgramOutcome, String>, Halt> {
        let mut absence = Absence::default();
        if cancel.is_cancelled() && !request.repeat {
            return Err(Halt::Cancelled);
        }
        loop {
            self.0.confirm().await?;
            let asked = Instant::now();
            let error = match programs::exchange(&self.0.app, (self.thread(), key), request).await {
                Ok(outcome) => return Ok(Ok(outcome)),
                Err(Error::Call(CallError::Refused(refusal))) if refusal.status.is_client_error() => {
                    return Ok(Err(refusal.detail));
                }
                Err(Error::Call(error)) => error,
                Err(away @ Error::Store(StoreError::Unavailable(_))) => {
                    absence = Absence::default();
                    CallError::Refused(ApiError::unavailable(away.to_string()))
                }
                Err(refusal) => return Ok(Err(refusal.to_string())),
            };
            request.repeat = true;
            if asked.elapsed() > PRESENT {
                absence = Absence::default();
            }
            absence.bear(error, SANDBOX_REFUSED, cancel).await?;
        }
    }

    /// It keeps asking, since a cancel can overtake the call that it is meant for.
    async fn end_on_cancel<T>(&self, key: EntryId, cancel: &CancellationToken) -> T {
        cancel.cancelled().await;
        let route = programs::route(self.thread(), key);
        loop {
            self.0.app.sandboxes.call::<(), ()>(Method::DELETE, &route, None).await.ok();
            tokio::time::sleep(PAUSE).await;
        }
    }
}
