//! Ends a run whose user has spent their month's budget. Unlike a turn's budget, that is not theirs to renew.

use async_trait::async_trait;

use super::Middleware;
use crate::host::Halt;
use crate::{Action, Run};

pub(super) struct MonthlyBudget;

#[async_trait]
impl Middleware for MonthlyBudget {
    /// Only before a model call: the tool calls that a reply asked for are already paid for.
    async fn before_action(&self, run: &mut Run, action: Action) -> Result<(), Halt> {
        if action == Action::CallModel { run.options.journal.may_spend().await } else { Ok(()) }
    }
}
