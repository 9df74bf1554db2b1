//! The tool policy: asks a person about calls, and answers those that must not run.
//!
//! All of it happens before a call is journalled as started, so no recovery can run a refused one.

use async_trait::async_trait;
use brocket_protocol::journal::Event;
use brocket_protocol::message::ToolCall;
use brocket_protocol::policy::Verdict;
use brocket_protocol::values::{ActionRequest, ApprovalRequest, Decision, Interrupt, ReviewConfig};
use uuid::Uuid;

use super::{MIDDLEWARE, Middleware};
use crate::host::Halt;
use crate::tools::Answer;
use crate::{Action, Run, policy, step};

const DENIED: &str = "The tool policy does not allow this call, so it was not run. Do not try to get the same effect \
                      another way: tell the user what you needed.";
const REJECTED: &str = "The user rejected this call, so it was not run.";

pub(super) struct Approvals;

#[async_trait]
impl Middleware for Approvals {
    async fn before_run(&self, run: &mut Run) -> Result<(), Halt> {
        let asked = run.options.tool_policy.take().or_else(|| run.opens_turn.then(Default::default));
        if let Some(policy) = asked.filter(|policy| *policy != *run.state().policy) {
            run.stage(Event::Policy(policy.into()));
        }
        Ok(())
    }

    async fn before_action(&self, run: &mut Run, action: Action) -> Result<(), Halt> {
        if action != Action::RunTools {
            return Ok(());
        }
        let (server, round) = (&run.equipment()?.tool_policy, &run.state().round);
        let (mut questions, mut answers) = (Vec::new(), Vec::new());
        for call in run.state().open_calls().valid.into_iter().filter(|call| !round.started.contains_key(&call.id)) {
            let verdict = policy::verdict(server, call).max(policy::verdict(&run.state().policy, call));
            let forbidden = MIDDLEWARE.iter().find_map(|layer| layer.forbids(run, call));
            let answer = match (round.decisions.get(&call.id), verdict) {
                (Some(Decision::Respond { message }), _) => Answer::success(message),
                (Some(Decision::Reject { message }), _) => Answer::error(match message.as_deref().map(str::trim) {
                    None | Some("") => REJECTED.to_owned(),
                    Some(message) => format!("{REJECTED} They said: {message}"),
                }),
                // An edited call is judged again, as edited.
                (_, Verdict::Deny) => Answer::error(DENIED),
                _ if let Some(cause) = forbidden => Answer::error(cause),
                (None, verdict) if verdict == Verdict::Ask || round.asked.contains(&call.id) => {
                    questions.push(call);
                    continue;
                }
                _ => continue,
            };
            answers.push((call.id.clone(), call.name.clone(), answer));
        }
        if !questions.is_empty() {
            run.stage(Event::Paused { interrupt: Some(interrupt(&questions)) });
            return Ok(());
        }
        for (id, name, answer) in answers {
            step::answer(run, &id, &name, answer);
        }
        Ok(())
    }
}

fn interrupt(calls: &[&ToolCall]) -> Interrupt {
    let request = |call: &&ToolCall| ActionRequest {
        name: call.name.clone(),
        args: call.args.clone(),
        description: format!("The agent wants to use {}.", call.name),
        tool_call_id: call.id.clone(),
        task_id: None,
    };
    let config = |call: &&ToolCall| ReviewConfig {
        action_name: call.name.clone(),
        allowed_decisions: ["approve", "edit", "reject"].map(String::from).into(),
    };
    let value = ApprovalRequest {
        action_requests: calls.iter().map(request).collect(),
        review_configs: calls.iter().map(config).collect(),
    };
    Interrupt { id: Uuid::new_v4().simple().to_string(), value }
}
