//! Settings of the whole server.

use brocket_protocol::id::UserId;
use brocket_protocol::policy::ToolPolicy;

use super::GatewayStore;
use crate::StoreError;
use crate::db::{Json, sql};

impl GatewayStore {
    pub async fn tool_policy(&self) -> Result<Option<ToolPolicy>, StoreError> {
        let rows = self.db.rows(sql!("SELECT value FROM settings WHERE name = 'tool_policy'")).await?;
        rows.first().map(|row| row.get("value").map(|Json(policy)| policy)).transpose()
    }

    pub async fn save_tool_policy(&self, owner: UserId, policy: &ToolPolicy) -> Result<(), StoreError> {
        let upsert = sql!("INSERT INTO settings (name, owner_id, value, updated_at) VALUES ('tool_policy', $1, $2," now ")"
            "ON CONFLICT (name) DO UPDATE SET owner_id = $1, value = $2, updated_at = excluded.updated_at");
        self.db.write(upsert.bind(owner).bind(Json(policy))).await.map(drop)
    }
}
