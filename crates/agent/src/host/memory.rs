//! The memory of the run's user, as far as the run's agent shares it.

use async_trait::async_trait;
use brocket_protocol::recall::{FactChange, Findings, Recollection};

use super::Halt;

/// Every call can be repeated. An inner error is for the model.
#[async_trait]
pub trait Memory: Send + Sync {
    /// What bears on the text, best first. A memory that is away or slow gives nothing.
    async fn recall(&self, query: String, tokens: u32) -> Vec<Recollection>;

    async fn search(&self, query: String, limit: u32) -> Result<Result<Findings, String>, Halt>;

    /// Gives the fact's id. `witness` is as in [`brocket_protocol::recall::FactRequest`].
    async fn change(&self, change: FactChange, witness: Option<String>) -> Result<Result<String, String>, Halt>;
}
