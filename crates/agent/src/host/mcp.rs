//! Calls to MCP servers, whose connections the gateway holds.

use async_trait::async_trait;
use brocket_protocol::mcp::{McpCall, McpRefusal, McpResult};

use super::Halt;

#[async_trait]
pub trait Mcp: Send + Sync {
    /// The call is sent once at most. Cancelling the run tells the server to stop.
    async fn call(&self, call: &McpCall) -> Result<McpResult, Halt>;
    /// Lets admins see it beside the tool.
    async fn report(&self, refusal: &McpRefusal);
}
