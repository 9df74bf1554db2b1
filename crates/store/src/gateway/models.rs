//! The models that were added on the page.

use brocket_protocol::id::UserId;

use super::GatewayStore;
use crate::StoreError;
use crate::db::{Row, sql};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SavedModel {
    pub name: String,
    pub model: String,
    pub base_url: String,
    pub display_name: Option<String>,
    /// Encrypted by the caller.
    pub sealed_key: Option<String>,
}

impl GatewayStore {
    /// Oldest first.
    pub async fn models(&self) -> Result<Vec<SavedModel>, StoreError> {
        let select =
            sql!("SELECT name, model, base_url, display_name, sealed_key FROM models ORDER BY created_at, name");
        self.db.rows(select).await?.iter().map(read).collect()
    }

    /// A model that is replaced keeps its place in the order.
    pub async fn save_model(&self, owner: UserId, saved: &SavedModel) -> Result<(), StoreError> {
        let upsert = sql!("INSERT INTO models (name, owner_id, model, base_url, display_name, sealed_key, created_at)"
            "VALUES ($1, $2, $3, $4, $5, $6," now ")"
            "ON CONFLICT (name) DO UPDATE SET owner_id = $2, model = $3, base_url = $4, display_name = $5, sealed_key = $6");
        let SavedModel { name, model, base_url, display_name, sealed_key } = saved;
        let upsert = upsert.bind(name).bind(owner).bind(model).bind(base_url).bind(display_name).bind(sealed_key);
        self.db.write(upsert).await.map(drop)
    }

    /// False when there was none.
    pub async fn delete_model(&self, name: &str) -> Result<bool, StoreError> {
        let written = self.db.write(sql!("DELETE FROM models WHERE name = $1 RETURNING name").bind(name)).await?;
        Ok(!written[0].is_empty())
    }
}

fn read(row: &Row) -> Result<SavedModel, StoreError> {
    Ok(SavedModel {
        name: row.get("name")?,
        model: row.get("model")?,
        base_url: row.get("base_url")?,
        display_name: row.maybe("display_name")?,
        sealed_key: row.maybe("sealed_key")?,
    })
}
