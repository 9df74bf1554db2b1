//! A call from its request to its reply. It runs once for its key, goes on if the caller hangs up, and waits its turn.

use std::collections::HashMap;
use std::sync::Arc;

use brocket_protocol::id::{EntryId, ThreadId};
use brocket_protocol::program::ProgramErrorKind::{
    Crashed, InvalidOutput, OutOfMemory, TimedOut, Unavailable, Unknown,
};
use brocket_protocol::program::{CallRecord, CallReply, CallRequest, ProgramError, ProgramOutcome};
use brocket_protocol::shared_state::{StateScope, StateSelection};
use brocket_protocol::time::Timestamp;
use brocket_service::{ApiError, request_id};
use futures_util::future::join_all;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::attempt::{self, ATTEMPTS, Call, Success};
use super::outputs::Ending;
use super::scratch::UNKNOWN;
use super::version::Version;
use super::{Agent, fault, find, meter};
use crate::error::Error;
use crate::storage::holding;
use crate::{Shared, blocking};

type Key = (ThreadId, EntryId);

#[derive(Default)]
pub(super) struct InFlight(Mutex<HashMap<Key, Flight>>);

#[derive(Clone)]
struct Flight {
    reply: watch::Receiver<Option<CallReply>>,
    cancel: CancellationToken,
}

impl Flight {
    async fn end(mut self) {
        self.cancel.cancel();
        self.reply.wait_for(Option::is_some).await.ok();
    }
}

/// Counts a call among its agent's.
struct Active<'a>(&'a Agent);

impl Drop for Active<'_> {
    fn drop(&mut self) {
        self.0.state.lock().active -= 1;
    }
}

pub(crate) async fn call(shared: &Arc<Shared>, key: Key, request: CallRequest) -> Result<CallReply, Error> {
    let start = || {
        let ((sender, reply), cancel) = (watch::channel(None), CancellationToken::new());
        let (shared, key, flight) = (shared.clone(), key.clone(), Flight { reply, cancel: cancel.clone() });
        request_id::spawn(async move {
            let work = Box::pin(perform(&shared, &key, request, cancel));
            // A sandbox goes on without this manager, and the next one collects its outcome.
            let reply = shared.stopping.run_until_cancelled(work).await.flatten();
            shared.programs.calls.0.lock().remove(&key);
            sender.send_replace(reply);
        });
        flight
    };
    let mut reply = shared.programs.calls.0.lock().entry(key.clone()).or_insert_with(start).reply.clone();
    let reply = reply.wait_for(Option::is_some).await.ok().and_then(|reply| reply.clone());
    let reply =
        reply.ok_or_else(|| Error::Refused(ApiError::unavailable("The sandbox manager is stopping. Try again.")))?;
    if matches!(&reply, CallReply::Ended { outcome, .. } if !outcome.files.is_empty()) {
        holding::save(shared, &key.0).await?;
    }
    Ok(reply)
}

/// Returns when nothing of the call runs any more.
pub(crate) async fn cancel(shared: &Arc<Shared>, key: Key) {
    let flight = shared.programs.calls.0.lock().get(&key).cloned();
    match flight {
        Some(flight) => flight.end().await,
        // An earlier manager may have started it. Its folders stay, or a repeat would take it for a new call.
        None => {
            for scratch in attempt::scratches(shared, &key.0, key.1, ATTEMPTS) {
                if let Err(error) = scratch.stop(shared).await {
                    tracing::warn!(%error, "cannot stop a program's sandbox");
                }
            }
        }
    }
}

/// A call that ended after its thread's deletion would make the thread's folder again, for the next owner of that id.
pub(crate) async fn end_for_deletion(shared: &Shared, thread: &ThreadId) {
    let flights: Vec<_> = {
        let all = shared.programs.calls.0.lock();
        all.iter().filter(|(key, _)| key.0 == *thread).map(|(_, flight)| flight.clone()).collect()
    };
    join_all(flights.into_iter().map(Flight::end)).await;
}

/// `None` if the manager stops first.
async fn perform(
    shared: &Arc<Shared>,
    key: &Key,
    request: CallRequest,
    cancel: CancellationToken,
) -> Option<CallReply> {
    let (refused, agent) = (attempt::new_record(key.1, &request), shared.programs.known(&request.program));
    let (outcome, writes) = match admit(shared, key, request, cancel).await {
        Ok(Admitted::Known(ending)) => {
            let attempts = ending.outcome.call.attempts;
            let ending = settle(shared, &key.0, *ending, false).await;
            attempt::clear_away(shared, &key.0, key.1, attempts).await;
            ending
        }
        Ok(Admitted::NeedsState(keys)) => return Some(CallReply::NeedsState(keys)),
        Ok(Admitted::Due { agent, call, is_resumed }) => run(shared, &agent, call, is_resumed).await?,
        Err(error) => {
            let ending = failure(refused, error);
            if let Some(agent) = agent {
                meter::ended(&agent, &ending.outcome.call);
            }
            ending
        }
    }
    .into_reply();
    Some(CallReply::Ended { outcome: Box::new(outcome), writes })
}

enum Admitted {
    Known(Box<Ending>),
    NeedsState(Vec<StateSelection>),
    Due { agent: Arc<Agent>, call: Arc<Call>, is_resumed: bool },
}

async fn admit(
    shared: &Arc<Shared>,
    key: &Key,
    request: CallRequest,
    cancel: CancellationToken,
) -> Result<Admitted, ProgramError> {
    let ((thread, key), mut begun_with) = (key.clone(), None);
    if request.repeat {
        let id = thread.clone();
        let (ending, version) = blocking(shared, move |shared| {
            let mark = attempt::scratch(shared, &id, key, 1).mark(&shared.disk);
            Ok((Ending::recall(&shared.disk, &id, key)?, mark.and_then(|mark| Version::stored(shared, &mark.version))))
        })
        .await?;
        if let Some(ending) = ending {
            return Ok(Admitted::Known(Box::new(ending)));
        }
        begun_with = version;
    }
    let (agent, is_resumed) = (find(shared, &request.program).await?, begun_with.is_some());
    if !is_resumed && agent.state.lock().version.is_none() {
        cancel.run_until_cancelled(agent.loaded()).await.ok_or_else(attempt::cancelled)?;
    }
    let (version, grants) = {
        let state = agent.state.lock();
        let problem = state.problem.as_deref().unwrap_or_default();
        let broken = || fault(Unavailable, format!("`{}` has no version that loads. {problem}", agent.name));
        (begun_with.or_else(|| state.version.clone()).ok_or_else(broken)?, state.grants.clone())
    };
    let call = Call { thread, key, request, version, grants, cancel };
    if !is_resumed {
        check_pause(&agent)?;
        call.check_input()?;
    }
    let CallRequest { threadless, run_id, ref state, .. } = call.request;
    if call.version.manifest.state.is_some() && state.is_none() {
        let whole = |scope| StateSelection { scope, keys: None, prefix: None };
        let all = || [StateScope::Run, StateScope::Thread, StateScope::User].map(whole).into();
        let mut keys = call.version.manifest.state_keys.clone().unwrap_or_else(all);
        keys.retain(|keys| match keys.scope {
            StateScope::Run => run_id.is_some(),
            StateScope::Thread => !threadless,
            StateScope::User => true,
        });
        return Ok(Admitted::NeedsState(keys));
    }
    // A module has no effects but its ending, so it can run again.
    if shared.storage.is_some() && !threadless && !call.version.is_wasm() {
        // Finding that the thread has moved ends its calls, and waits for this one.
        let may_begin = call.cancel.run_until_cancelled(holding::may_begin(shared, &call.thread, key)).await;
        if !may_begin.ok_or_else(attempt::cancelled)?? {
            return Err(fault(Unknown, UNKNOWN));
        }
    }
    Ok(Admitted::Due { agent, call: Arc::new(call), is_resumed })
}

fn check_pause(agent: &Agent) -> Result<(), ProgramError> {
    let Some(until) = agent.state.lock().breaker.paused_until() else { return Ok(()) };
    let until = until.utc().format("%H:%M:%S UTC");
    let message =
        format!("`{}` is degraded: it failed three times in five minutes, and is paused until {until}.", agent.name);
    Err(fault(Unavailable, message))
}

async fn run(shared: &Arc<Shared>, agent: &Agent, call: Arc<Call>, is_resumed: bool) -> Option<Ending> {
    let own_turns = {
        let mut state = agent.state.lock();
        state.active += 1;
        state.turns.clone()
    };
    let _active = Active(agent);
    let (programs, is_wasm) = (&shared.programs, call.version.is_wasm());
    let turns = async {
        let mut turns = Vec::new();
        // One that an earlier manager began has its sandbox already.
        let common = (!is_resumed).then_some(if is_wasm { &programs.wasm_turns } else { &programs.sandbox_turns });
        for semaphore in own_turns.as_deref().into_iter().chain(common) {
            turns.push(semaphore.acquire().await);
        }
        turns
    };
    let turns = call.cancel.run_until_cancelled(turns).await;
    let mut record = call.record();
    let ended = match if is_resumed { Ok(()) } else { check_pause(agent) } {
        _ if turns.is_none() => Err(attempt::cancelled()),
        Ok(()) => call.run(shared, &mut record).await,
        Err(paused) => Err(paused),
    };
    if shared.stopping.is_cancelled() {
        return None;
    }
    let mut ending = match ended {
        Ok(Success { result, writes, files, inputs, outputs }) => {
            let outcome = ProgramOutcome { result, files, thread_id: None, call: record };
            Ending { outcome, writes, inputs, outputs, renamed: Default::default() }
        }
        Err(error) => failure(record, error),
    };
    // A module that leaves nothing behind can just as well run again.
    let had_effects = (!is_wasm && ending.outcome.call.attempts > 0) || !ending.writes.is_empty();
    if !ending.outcome.files.is_empty() || (had_effects && !call.request.threadless) {
        ending = settle(shared, &call.thread, ending, true).await;
    }
    let record = &ending.outcome.call;
    note(agent, &call, record);
    if is_resumed {
        attempt::clear_away(shared, &call.thread, call.key, ATTEMPTS).await;
    } else {
        call.clear_away(shared, record).await;
    }
    Some(ending)
}

fn note(agent: &Agent, call: &Call, record: &CallRecord) {
    meter::ended(agent, record);
    let is_its_fault = match record.error.as_ref().map(|error| error.kind) {
        Some(Crashed | OutOfMemory | InvalidOutput) => true,
        // Otherwise any caller could pause it, by allowing it no time.
        Some(TimedOut) => call.timeout() == call.version.timeout(),
        _ => false,
    };
    let mut state = agent.state.lock();
    let is_in_use = state.version.as_ref().is_some_and(|version| version.hash == call.version.hash);
    if is_its_fault && is_in_use && state.breaker.failed(Timestamp::now()) {
        tracing::warn!(program = agent.name, "a program agent keeps failing, and is paused");
    }
    state.note(record.clone());
}

/// Keeps a new ending, and moves its files into the thread.
async fn settle(shared: &Arc<Shared>, thread: &ThreadId, mut ending: Ending, is_new: bool) -> Ending {
    let (record, has_files) = (ending.outcome.call.clone(), !ending.outcome.files.is_empty());
    let (in_order, thread) = (if has_files { Some(shared.threads.lock(thread).await) } else { None }, thread.clone());
    let settled = blocking(shared, move |shared| {
        if is_new {
            ending.keep(&shared.disk, &thread)?;
        }
        if in_order.is_some()
            && let Err(error) = ending.deliver(&shared.disk, &thread)
        {
            // A repeat must not name files that never arrived.
            ending = failure(ending.outcome.call, Error::from(error).into());
            ending.keep(&shared.disk, &thread)?;
        }
        drop(in_order);
        Ok(ending)
    });
    settled.await.unwrap_or_else(|error| failure(record, error.into()))
}

fn failure(record: CallRecord, error: ProgramError) -> Ending {
    let call = CallRecord { error: Some(error), ..record };
    let outcome = ProgramOutcome { result: Value::Null, files: Vec::new(), thread_id: None, call };
    let (writes, inputs, outputs, renamed) = Default::default();
    Ending { outcome, writes, inputs, outputs, renamed }
}
