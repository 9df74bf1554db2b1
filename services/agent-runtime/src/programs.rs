//! Calls to program agents, with the shared state read before and written after. The sandbox manager runs them.

use std::sync::Arc;

use axum::http::Method;
use brocket_protocol::id::{EntryId, ThreadId, UserId};
use brocket_protocol::program::{CallProgram, CallReply, CallRequest, ProgramError, ProgramErrorKind, ProgramOutcome};
use brocket_protocol::shared_state::{ReadState, StateBatch};
use brocket_protocol::thread::CreateThread;
use brocket_service::{ApiError, CallError, request_id, trace};
use brocket_store::StoreError;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::threads::{self, files_route};
use crate::{App, shared_state};

pub(crate) fn route(thread: &ThreadId, key: EntryId) -> String {
    files_route(thread, &format!("/calls/{key}"))
}

/// That of the exported trace, or else the id that this request or run has in the logs.
pub(crate) fn trace_id() -> String {
    let traced = trace::current().and_then(|parent| Some(parent.split('-').nth(1)?.to_owned()));
    traced.or_else(|| Some(request_id::current()?.to_str().ok()?.to_owned())).unwrap_or_default()
}

/// After an error it can be repeated, with `repeat` set: the program runs once, and its writes apply once.
pub(crate) async fn exchange(
    app: &Arc<App>,
    (thread, key): (&ThreadId, EntryId),
    request: &mut CallRequest,
) -> Result<ProgramOutcome> {
    let (thread_id, run_id) = ((!request.threadless).then(|| thread.clone()), request.run_id);
    let (mut outcome, writes) = loop {
        match app.sandboxes.call_unhurried(Method::PUT, &route(thread, key), Some(&*request)).await? {
            CallReply::Ended { outcome, writes } => break (*outcome, writes),
            CallReply::NeedsState(select) => {
                let read = ReadState { thread_id: thread_id.clone(), run_id, select };
                request.state = Some(shared_state::snapshot(app, request.user_id, read).await?.entries);
            }
        }
    };
    if !writes.is_empty() {
        let idempotency_key = (!request.threadless).then(|| format!("program {thread} {key}"));
        let batch = StateBatch { thread_id: thread_id.clone(), run_id, writes, idempotency_key };
        match shared_state::apply(app, request.user_id, batch).await {
            Ok(_) => {}
            Err(away @ Error::Store(StoreError::Unavailable(_))) => return Err(away),
            Err(cause) => {
                let message =
                    format!("None of the writes of `{}` to the shared state applied. {cause}", request.program);
                outcome.call.error = Some(ProgramError { kind: ProgramErrorKind::State, message });
                outcome.result = Value::Null;
            }
        }
    }
    Ok(ProgramOutcome { thread_id, ..outcome })
}

/// A call with no run. One that was refused before the program started is an error.
pub(crate) async fn call_alone(
    app: Arc<App>,
    user: UserId,
    program: String,
    call: CallProgram,
) -> Result<ProgramOutcome> {
    let CallProgram { input, thread_id, files, timeout_seconds, request_id } = call;
    if timeout_seconds.is_some_and(|seconds| seconds <= 0.0) {
        return Err(Error::Invalid("`timeout_seconds` must be above 0.".into()));
    }
    match &thread_id {
        Some(id) => drop(threads::find(&app, user, id).await?),
        None if files.is_empty() && request_id.is_none() => {}
        None => return Err(Error::Invalid("`files` and `request_id` need a `thread_id`.".into())),
    }
    let mut request = CallRequest {
        program,
        params: input,
        results: Default::default(),
        files,
        timeout_seconds,
        egress: None,
        repeat: request_id.is_some(),
        threadless: thread_id.is_none(),
        user_id: user,
        run_id: None,
        trace_id: trace_id(),
        state: None,
    };
    let thread = thread_id.unwrap_or_else(ThreadId::random);
    let key = request_id.unwrap_or_else(|| EntryId(uuid::Uuid::now_v7()));
    let mut outcome = exchange(&app, (&thread, key), &mut request).await?;
    if request.threadless && !outcome.files.is_empty() {
        let metadata = Some([("program".to_owned(), request.program.into())].into_iter().collect());
        threads::create(&app, user, CreateThread { thread_id: Some(thread.clone()), metadata, ..Default::default() })
            .await?;
        outcome.thread_id = Some(thread);
    }
    let refusal = match &outcome.call.error {
        Some(ProgramError { kind: ProgramErrorKind::NotFound, message }) => ApiError::not_found(message),
        Some(ProgramError { kind: ProgramErrorKind::InvalidInput, message }) => ApiError::unprocessable(message),
        Some(ProgramError { kind: ProgramErrorKind::Unavailable, message }) => ApiError::conflict(message),
        _ => return Ok(outcome),
    };
    Err(CallError::Refused(refusal).into())
}
