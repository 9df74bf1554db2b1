//! Asks the model again after a failure that may pass.

use std::time::Duration;

use async_trait::async_trait;
use brocket_llm::Reply;
use brocket_protocol::run::CustomEvent;

use super::{Middleware, NextModel};
use crate::host::Halt;
use crate::step::ModelFailure;
use crate::{Progress, Run};

const DEFAULT_RETRIES: u32 = 3;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub(super) struct Retry;

#[async_trait]
impl Middleware for Retry {
    async fn around_model(&self, run: &mut Run, next: NextModel) -> Result<Reply, ModelFailure> {
        let max_attempts = run.settings()?.model.max_retries.unwrap_or(DEFAULT_RETRIES).saturating_add(1);
        for attempt in 1..max_attempts {
            let (asked, reason) = match next.call(run).await {
                Err(ModelFailure::Provider(error)) if error.is_transient() => (error.retry_after(), error.to_string()),
                Err(empty @ ModelFailure::Empty) => (None, empty.to_string()),
                settled => return settled,
            };
            let wait = asked.unwrap_or(FIRST_WAIT * 2_u32.saturating_pow(attempt - 1)).min(LONGEST_WAIT);
            let event = CustomEvent::LlmRetry { attempt, max_attempts, wait_ms: wait.as_millis() as u64, reason };
            run.options.journal.announce(Progress::Custom(event));
            run.options.cancel.run_until_cancelled(tokio::time::sleep(wait)).await.ok_or(Halt::Cancelled)?;
        }
        next.call(run).await
    }
}
