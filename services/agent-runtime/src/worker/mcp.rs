//! A run's MCP tools, which it reaches through the gateway.

use std::sync::Arc;

use async_trait::async_trait;
use axum::http::Method;
use brocket_agent::host::{Halt, Mcp};
use brocket_protocol::mcp::{McpCall, McpCatalog, McpOffer, McpRefusal, McpResult};
use brocket_service::CallError;
use parking_lot::Mutex;
use serde::de::IgnoredAny;

use super::journal::Writer;
use super::sandbox::Remote;

/// Adds the catalog that the offer names. It is fetched only when it has changed.
pub(super) async fn complete(writer: &Writer, offer: &mut McpOffer) -> Result<(), Halt> {
    static LATEST: Mutex<Option<Arc<McpCatalog>>> = Mutex::new(None);
    let Some(digest) = &offer.digest else { return Ok(()) };
    offer.catalog = LATEST.lock().clone().filter(|known| known.digest == *digest);
    if offer.catalog.is_none() {
        offer.catalog =
            writer.ask::<(), _>(&writer.app.gateway, (Method::GET, "/internal/mcp/catalog"), None).await?.ok();
        LATEST.lock().clone_from(&offer.catalog);
    }
    Ok(())
}

#[async_trait]
impl Mcp for Remote {
    async fn call(&self, call: &McpCall) -> Result<McpResult, Halt> {
        let gateway = &self.0.app.gateway;
        // The call cannot be tried again, so a gateway that is away is waited for with one that can.
        self.0.ask::<(), IgnoredAny>(gateway, (Method::GET, "/internal/mcp/ready"), None).await?.ok();
        self.0.confirm().await?;
        let calling = gateway.call_unhurried(Method::POST, "/internal/mcp/call", Some(call));
        Ok(match self.0.hold.cancel.run_until_cancelled(calling).await.ok_or(Halt::Cancelled)? {
            Ok(result) => result,
            Err(CallError::Refused(refusal)) if refusal.status.is_client_error() => McpResult::error(refusal.detail),
            Err(_) => McpResult::unknown("Brocket's gateway went away during the call"),
        })
    }

    async fn report(&self, refusal: &McpRefusal) {
        let McpRefusal { alias, model, cause } = refusal;
        tracing::warn!(tool = alias, model, cause, "a provider refuses an MCP tool");
        let telling = self.0.app.gateway.call::<_, IgnoredAny>(Method::POST, "/internal/mcp/refusal", Some(refusal));
        self.0.hold.cancel.run_until_cancelled(telling).await;
    }
}
