//! Lets messages that were sent during the run into the conversation.

use async_trait::async_trait;

use super::Middleware;
use crate::host::Halt;
use crate::{Action, Run};

pub(super) struct Steering;

#[async_trait]
impl Middleware for Steering {
    async fn before_action(&self, run: &mut Run, action: Action) -> Result<(), Halt> {
        match action {
            // The calls that the model has made get their results first.
            Action::RunTools => return Ok(()),
            // The model call would commit anyway, and the commit tells whether anything waits.
            Action::CallModel => run.commit().await?,
            Action::Pause | Action::Finish => {}
        }
        if run.read_inbox().await? {
            run.close_step();
        }
        Ok(())
    }

    /// A run that is stopped or fails keeps the messages for the next one.
    async fn after_run(&self, run: &mut Run) -> Result<(), Halt> {
        run.read_inbox().await.map(drop)
    }
}
