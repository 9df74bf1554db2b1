//! Asks a person whether a run should go on. It has the shape of an approval, so every client can answer it.

use brocket_protocol::Object;
use brocket_protocol::journal::Event;
use brocket_protocol::values::{ActionRequest, ApprovalRequest, Decision, Interrupt, ReviewConfig};
use uuid::Uuid;

use crate::Run;

/// Says whether the person has agreed. If not, it has staged the pause or the end of the turn.
pub(super) fn may_go_on(run: &mut Run, name: &str, description: String, args: Object) -> bool {
    match run.state().round.decisions.get(name) {
        None => {
            let request =
                ActionRequest { name: name.into(), args, description, tool_call_id: name.into(), task_id: None };
            let allowed_decisions = vec!["approve".into(), "reject".into()];
            let config = ReviewConfig { action_name: name.into(), allowed_decisions };
            let value = ApprovalRequest { action_requests: vec![request], review_configs: vec![config] };
            run.stage(Event::Paused { interrupt: Some(Interrupt { id: Uuid::new_v4().simple().to_string(), value }) });
            false
        }
        Some(Decision::Approve) => true,
        Some(_) => {
            run.stage(Event::Dismissed);
            false
        }
    }
}
