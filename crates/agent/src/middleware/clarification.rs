//! A reply that asks the user a question does nothing else: its other calls rest on a guess at the answer.

use async_trait::async_trait;
use brocket_protocol::message::ToolCall;
use brocket_protocol::policy::Verdict;

use super::Middleware;
use crate::host::Halt;
use crate::tools::{ASK_CLARIFICATION, Answer};
use crate::{Action, Run, policy, step};

const NOT_RUN: &str = "Not run, because the same reply asked the user a question. Call it again if the answer allows.";

pub(super) struct Clarification;

#[async_trait]
impl Middleware for Clarification {
    async fn before_action(&self, run: &mut Run, action: Action) -> Result<(), Halt> {
        if action != Action::RunTools {
            return Ok(());
        }
        let (open, started) = (run.state().open_calls().valid, &run.state().round.started);
        let policies = [&run.equipment()?.tool_policy, &*run.state().policy];
        let is_question = |call: &&&ToolCall| {
            call.name == ASK_CLARIFICATION
                && call.args.get("question").and_then(|text| text.as_str()).is_some_and(|text| !text.trim().is_empty())
                && policies.iter().all(|policy| policy::verdict(policy, call) != Verdict::Deny)
        };
        let Some(question) = open.iter().find(is_question) else { return Ok(()) };
        let others = open.iter().filter(|call| call.id != question.id && !started.contains_key(&call.id));
        for (id, name) in others.map(|call| (call.id.clone(), call.name.clone())).collect::<Vec<_>>() {
            step::answer(run, &id, &name, Answer::error(NOT_RUN));
        }
        Ok(())
    }
}
