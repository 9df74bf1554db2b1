//! The runtime's ledger, for the model calls that the gateway makes itself.

use std::time::Duration;

use async_trait::async_trait;
use axum::http::Method;
use brocket_protocol::id::UserId;
use brocket_protocol::ledger::{LedgerLine, ModelCall, Month, Purpose};
use brocket_protocol::limits::LimitTable;
use brocket_protocol::message::AiMessage;
use brocket_protocol::model::ModelConfig;
use brocket_service::{ApiError, Client, LimitSource};

#[derive(Clone)]
pub(crate) struct Ledger(Client);

impl Ledger {
    pub fn new(runtime: Client) -> Self {
        Self(runtime)
    }

    /// Refuses with 429 once the month's budget is spent.
    pub async fn check_budget(&self, user: UserId) -> Result<(), ApiError> {
        Ok(self.0.call(Method::GET, &format!("/internal/runtime/users/{user}/budget"), None::<&()>).await?)
    }

    /// A reply that has been paid for is worth more than its record, so a failure is only logged.
    pub async fn record(&self, user: UserId, purpose: Purpose, model: &ModelConfig, reply: &AiMessage) {
        let (path, call) =
            (format!("/internal/runtime/users/{user}/model-calls"), ModelCall::of(purpose, model, reply));
        if let Err(error) = self.0.call::<_, ()>(Method::POST, &path, Some(&call)).await {
            tracing::warn!(%error, "a model call is missing from the usage ledger");
        }
    }

    /// One user's, or everybody's.
    pub(super) async fn lines(&self, user: Option<UserId>, month: Month) -> Result<Vec<LedgerLine>, ApiError> {
        let of_user = user.map(|user| format!("&user={user}")).unwrap_or_default();
        Ok(self.0.call(Method::GET, &format!("/internal/runtime/ledger?month={month}{of_user}"), None::<&()>).await?)
    }
}

#[async_trait]
impl LimitSource for Ledger {
    async fn limits(&self) -> Result<LimitTable, ApiError> {
        Ok(self.0.call(Method::GET, "/internal/runtime/limits", None::<&()>).await?)
    }

    async fn count_request(&self, user: UserId, per_minute: u32) -> Result<Option<Duration>, ApiError> {
        Ok(self.0.call(Method::POST, &format!("/internal/runtime/users/{user}/requests"), Some(&per_minute)).await?)
    }
}
