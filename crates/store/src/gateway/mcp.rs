//! The MCP servers that were saved or switched through the API.

use brocket_protocol::id::UserId;
use brocket_protocol::mcp::McpServer;

use super::GatewayStore;
use crate::StoreError;
use crate::db::{Json, Row, Write, sql};

#[derive(Debug, Clone, PartialEq)]
pub struct SavedMcpServer {
    pub name: String,
    pub enabled: Option<bool>,
    /// With their secrets masked, and whole but encrypted by the caller.
    pub settings: Option<(McpServer, String)>,
    pub revision: i64,
}

pub enum McpChange {
    Save { enabled: bool, masked: Box<McpServer>, sealed: String },
    Switch(bool),
    Reconnect,
    Delete,
}

impl GatewayStore {
    pub async fn mcp_servers(&self) -> Result<Vec<SavedMcpServer>, StoreError> {
        let select = sql!("SELECT name, enabled, masked, sealed, revision FROM mcp_servers ORDER BY name");
        self.db.rows(select).await?.iter().map(read).collect()
    }

    /// Makes all the changes or none.
    pub async fn change_mcp_servers(&self, owner: UserId, changes: &[(String, McpChange)]) -> Result<(), StoreError> {
        let statement = |(name, change): &(String, McpChange)| {
            let (enabled, masked, sealed) = match change {
                McpChange::Delete => return sql!("DELETE FROM mcp_servers WHERE name = $1").bind(name),
                McpChange::Save { enabled, masked, sealed } => (Some(*enabled), Some(Json(masked)), Some(sealed)),
                McpChange::Switch(enabled) => (Some(*enabled), None, None),
                McpChange::Reconnect => (None, None, None),
            };
            let upsert = sql!("INSERT INTO mcp_servers (name, owner_id, enabled, masked, sealed, revision)"
                "VALUES ($1, $2, $3, $4, $5," now ") ON CONFLICT (name) DO UPDATE SET owner_id = $2,"
                "enabled = COALESCE($3, mcp_servers.enabled), masked = COALESCE($4, mcp_servers.masked),"
                "sealed = COALESCE($5, mcp_servers.sealed), revision = mcp_servers.revision + 1");
            upsert.bind(name).bind(owner).bind(enabled).bind(masked).bind(sealed)
        };
        self.db.write(changes.iter().map(statement).fold(Write::new(), Write::then)).await.map(drop)
    }
}

fn read(row: &Row) -> Result<SavedMcpServer, StoreError> {
    Ok(SavedMcpServer {
        name: row.get("name")?,
        enabled: row.maybe("enabled")?,
        settings: row.maybe("masked")?.map(|Json(masked)| masked).zip(row.maybe("sealed")?),
        revision: row.get("revision")?,
    })
}
