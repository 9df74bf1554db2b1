//! The gateway's tables: accounts, the models added on the page, and the server's settings.

mod accounts;
mod agents;
mod audit;
mod documents;
mod extractions;
mod facts;
mod invitations;
mod mcp;
mod models;
mod passages;
mod personal_keys;
mod settings;
mod users;
mod vectors;
mod workflows;

pub use accounts::{FirstAdmin, TokenHash};
pub use audit::AuditFilter;
pub use documents::DocumentRow;
pub use extractions::Extraction;
pub use facts::{FactsWrite, FactsWritten, StoredFacts};
pub use mcp::{McpChange, SavedMcpServer};
pub use models::SavedModel;
pub use passages::{ChangedPassage, EpisodeFilter, NewPassage, PassageChange, PassageCursor, Unembedded, passage_id};
pub use users::{NewUser, StoredUser, UserChange};
pub use vectors::Unmirrored;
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

    pub fn belongings(&self, owner: brocket_protocol::id::UserId) -> crate::dump::Belongings {
        crate::dump::Belongings::new(self.db.clone(), owner)
    }
}
