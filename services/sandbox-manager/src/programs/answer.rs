//! What the end of a program means: its result, or which way it failed.

use brocket_guest::program::{HANDSHAKE, MAX_ANSWER_BYTES, Report, Stop};
use brocket_protocol::depth;
use brocket_protocol::program::ProgramErrorKind::{Crashed, InvalidOutput, OutOfMemory, TimedOut};
use brocket_protocol::program::{ProgramError, ProgramErrorKind, StateAccess};
use brocket_protocol::shared_state::{StateSelection, StateWrite};
use serde_json::Value;

use super::attempt::Call;
use super::{fault, strings};
use crate::Shared;

/// A result becomes another call's input, inside a request that may nest 64 deep.
const DEEPEST: usize = 48;
const QUOTED_BYTES: usize = 1000;
/// How runtimes say that one allocation was refused, which no watch of their memory sees.
const REFUSED_ALLOCATION: [&str; 6] = [
    "MemoryError",
    "heap out of memory",
    "Array buffer allocation failed",
    "std::bad_alloc",
    "memory allocation of",
    "Cannot allocate memory",
];

pub(super) struct Answer {
    pub result: Value,
    pub writes: Vec<StateWrite>,
}

pub(super) fn read(shared: &Shared, call: &Call, report: &Report) -> Result<Answer, ProgramError> {
    let name = &call.request.program;
    let failed = |kind, what: String| fault(kind, format!("`{name}` {what}."));
    let crashed = |what: String| match end_of(&report.stderr) {
        "" => failed(Crashed, what),
        said => fault(Crashed, format!("`{name}` {what}. Its last words on stderr:\n{said}")),
    };
    let out_of_memory =
        || failed(OutOfMemory, format!("ran out of memory: it may use {} MB", call.version.memory_mb(shared)));
    if let Some(stop) = &report.stopped {
        let cpu_seconds = call.version.manifest.limits.cpu_seconds.unwrap_or_default();
        return Err(match stop {
            Stop::Time => failed(TimedOut, format!("timed out after {} s", call.timeout().as_secs_f64())),
            Stop::Cpu => failed(TimedOut, format!("timed out: it used up its {cpu_seconds} s of CPU")),
            Stop::NotReady => failed(TimedOut, format!("timed out: it was not ready in {} s", HANDSHAKE.as_secs())),
            Stop::Memory => out_of_memory(),
            Stop::Disk => {
                failed(InvalidOutput, format!("wrote more than the {} MB that it may", shared.settings.disk_mb))
            }
            Stop::Fault(cause) => crashed(format!("crashed: {cause}")),
        });
    }
    let line = report.answer.as_deref().map(|line| line.trim_start_matches('\u{feff}'));
    let mut reply = line.and_then(|line| serde_json::from_str(line).ok()).unwrap_or(Value::Null);
    if !call.grants.secrets.is_empty() {
        strings::edit(&mut reply, &mut |text| call.grants.mask(text));
    }
    if let Some(error) = reply.get("error").filter(|error| !error.is_null()) {
        let said =
            error.as_str().or_else(|| error["message"].as_str()).map_or_else(|| error.to_string(), str::to_owned);
        return Err(fault(ProgramErrorKind::Program, format!("`{name}` failed: {said:.4000}")));
    }
    if report.exit_code != Some(0) {
        if REFUSED_ALLOCATION.iter().any(|words| report.stderr.contains(words)) {
            return Err(out_of_memory());
        }
        return Err(crashed(match (report.exit_code, report.signal) {
            (Some(code), _) => format!("crashed with exit code {code}"),
            (None, signal) => format!("crashed with signal {}", signal.unwrap_or_default()),
        }));
    }
    let Some(result) = reply.get_mut("result").map(Value::take) else {
        let mut quoted = line.unwrap_or_default().to_owned();
        call.grants.mask(&mut quoted);
        let found = match line {
            None => format!("has more than {} MiB, so put the data in a file", MAX_ANSWER_BYTES >> 20),
            Some("") => "is missing".to_owned(),
            Some(_) => format!("is: {quoted:.200}"),
        };
        let what = format!(
            r#"must end its output with one line of JSON, {{"result": …}} or {{"error": …}}. That line {found}"#
        );
        return Err(failed(InvalidOutput, what));
    };
    if depth(&result).max(depth(&reply)) > DEEPEST {
        return Err(failed(InvalidOutput, format!("gave a result that nests more than {DEEPEST} deep")));
    }
    if let Some(Err(mismatch)) = call.version.schemas()?.output.as_ref().map(|schema| schema.check(&result)) {
        return Err(failed(InvalidOutput, format!("gave a result that does not fit its output_schema: {mismatch}")));
    }
    let writes = writes(call, reply["writes"].take()).map_err(|what| failed(InvalidOutput, what))?;
    Ok(Answer { result, writes })
}

fn writes(call: &Call, writes: Value) -> Result<Vec<StateWrite>, String> {
    let writes: Option<Vec<StateWrite>> = serde_json::from_value(writes)
        .map_err(|cause| format!("gave `writes` that cannot be read: {:.300}", cause.to_string()))?;
    let (writes, manifest) = (writes.unwrap_or_default(), &call.version.manifest);
    let covers = |StateSelection { scope, keys, prefix }: &StateSelection, write: &StateWrite| {
        *scope == write.scope
            && keys.as_ref().is_none_or(|keys| keys.contains(&write.key))
            && prefix.as_ref().is_none_or(|prefix| write.key.starts_with(prefix))
    };
    for write in &writes {
        if manifest.state != Some(StateAccess::ReadWrite) {
            return Err("wrote to the shared state, and does not declare `state: read-write`".into());
        } else if manifest.state_keys.as_ref().is_some_and(|keys| !keys.iter().any(|keys| covers(keys, write))) {
            return Err(format!("wrote the key {:.200?}, which its `state_keys` leave out", write.key));
        }
    }
    Ok(writes)
}

/// Enough of stderr to quote in an error.
pub(super) fn end_of(stderr: &str) -> &str {
    stderr[stderr.ceil_char_boundary(stderr.len().saturating_sub(QUOTED_BYTES))..].trim()
}
