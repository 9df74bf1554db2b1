//! The gateway's tables: accounts, the models added on the page, and the server's settings.

mod accounts;
mod agents;
mod mcp;
mod models;
mod settings;
mod workflows;

pub use accounts::{FirstAdmin, TokenHash};
pub use mcp::{McpChange, SavedMcpServer};
pub use models::SavedModel;
pub use workflows::StoredWorkflow;

use crate::Db;

#[derive(Clone)]
pub struct GatewayStore {
    db: Db,
}

impl GatewayStore {
    pub fn new(db: Db) -> Self {
        Self { db }
    }
}
