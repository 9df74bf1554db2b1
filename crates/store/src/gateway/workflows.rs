//! Each user's saved workflows.

use brocket_protocol::id::UserId;
use brocket_protocol::time::Timestamp;
use serde_json::Value;

use super::GatewayStore;
use crate::StoreError;
use crate::db::{Json, Row, sql};

#[derive(Debug, Clone, PartialEq)]
pub struct StoredWorkflow {
    pub name: String,
    pub text: String,
    pub definition: Value,
    pub updated_at: Timestamp,
}

impl GatewayStore {
    pub async fn workflows(&self, owner: UserId) -> Result<Vec<StoredWorkflow>, StoreError> {
        let select = sql!("SELECT name, written, definition, updated_at FROM workflows WHERE owner_id = $1");
        self.db.rows(select.bind(owner)).await?.iter().map(read).collect()
    }

    /// Nothing when there is one of that name and it may not be replaced.
    pub async fn save_workflow(
        &self,
        owner: UserId,
        (name, text, definition): (&str, &str, &Value),
        replace: bool,
    ) -> Result<Option<StoredWorkflow>, StoreError> {
        let upsert = sql!("INSERT INTO workflows (owner_id, name, written, definition, updated_at)"
            "VALUES ($1, $2, $3, $4," now ") ON CONFLICT (owner_id, name) DO UPDATE"
            "SET written = $3, definition = $4, updated_at = excluded.updated_at WHERE $5 = 1"
            "RETURNING name, written, definition, updated_at");
        let upsert = upsert.bind(owner).bind(name).bind(Json(text)).bind(Json(definition)).bind(replace);
        self.db.write(upsert).await?[0].first().map(read).transpose()
    }

    /// False when there was none.
    pub async fn delete_workflow(&self, owner: UserId, name: &str) -> Result<bool, StoreError> {
        let delete = sql!("DELETE FROM workflows WHERE owner_id = $1 AND name = $2 RETURNING name");
        Ok(!self.db.write(delete.bind(owner).bind(name)).await?[0].is_empty())
    }
}

fn read(row: &Row) -> Result<StoredWorkflow, StoreError> {
    let (Json(text), Json(definition)) = (row.get("written")?, row.get("definition")?);
    Ok(StoredWorkflow { name: row.get("name")?, text, definition, updated_at: row.get("updated_at")? })
}
