//! Tells the audit log how a person has answered, before the run acts on it.

use axum::http::Method;
use brocket_agent::State;
use brocket_agent::host::Halt;
use brocket_protocol::account::{AuditKind, AuditNote};
use brocket_protocol::run::{CreateRun, RunError};
use brocket_protocol::values::{ActionRequest, Decision};
use brocket_store::runtime::RunRow;

use super::journal::Writer;

/// It names the tool and not its arguments, since admins read the log and cannot read the thread.
pub(super) async fn record(writer: &Writer, run: &RunRow, request: &CreateRun, state: &State) -> Result<(), Halt> {
    // A sub-agent gets the answers that its lead got.
    let Some(interrupt) = state.interrupt().filter(|_| request.delegation.is_none()) else { return Ok(()) };
    let note = |(place, (asked, (_, decision))): (usize, (&ActionRequest, (String, Decision)))| {
        let verb = match decision {
            Decision::Approve => "Approved",
            Decision::Edit { .. } => "Edited and approved",
            Decision::Reject { .. } => "Rejected",
            Decision::Respond { .. } => "Answered",
        };
        let detail = format!("{verb} {:.100} in the thread {}", asked.name, run.thread);
        AuditNote { id: format!("{}-{place}", run.id), user: run.owner, kind: AuditKind::Approval, detail }
    };
    let answers = interrupt.value.action_requests.iter().zip(brocket_agent::answers(request, state));
    let notes: Vec<_> = answers.enumerate().map(note).collect();
    if notes.is_empty() {
        return Ok(());
    }
    let stored = writer.ask::<_, ()>(&writer.app.gateway, (Method::POST, "/internal/audit"), Some(&notes)).await?;
    Ok(stored.map_err(|refusal| RunError::new("SetupError", refusal.detail))?)
}
