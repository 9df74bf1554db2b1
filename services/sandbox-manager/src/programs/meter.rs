//! The program agents' metrics.

use brocket_protocol::program::CallRecord;
use metrics::{counter, histogram};

use super::Agent;

/// It takes the agent, because a name that a caller made up must not become a label.
pub(super) fn ended(agent: &Agent, call: &CallRecord) {
    let kind = call.error.as_ref().and_then(|error| serde_json::to_value(error.kind).ok());
    let status = kind.as_ref().and_then(|kind| kind.as_str()).unwrap_or("success").to_owned();
    counter!("brocket_program_calls_total", "program" => agent.name.clone(), "status" => status).increment(1);
    // One that was refused, cancelled or lost has no time.
    if call.duration_ms > 0.0 {
        histogram!("brocket_program_call_seconds", "program" => agent.name.clone()).record(call.duration_ms / 1000.0);
    }
}
