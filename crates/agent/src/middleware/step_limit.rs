//! Ends a run that goes on for too long.

use async_trait::async_trait;

use super::Middleware;
use crate::host::Halt;
use crate::run::failure;
use crate::{Action, Run};

pub(super) struct StepLimit;

#[async_trait]
impl Middleware for StepLimit {
    async fn before_action(&self, run: &mut Run, action: Action) -> Result<(), Halt> {
        let Some(progress) = run.state().run.as_ref().filter(|_| action.node().is_some()) else { return Ok(()) };
        let reached = if action == Action::CallModel && progress.model_calls >= run.options.max_model_calls {
            format!("{} model calls (`runtime.max_model_calls`)", progress.model_calls)
        } else if run.options.max_steps.is_some_and(|limit| progress.steps >= limit) {
            format!("{} steps (`recursion_limit`)", progress.steps)
        } else {
            return Ok(());
        };
        // LangGraph's name for it, which clients test for.
        let message = format!("The run reached its step limit of {reached}. Send another message to carry on.");
        Err(failure("GraphRecursionError", message))
    }
}
