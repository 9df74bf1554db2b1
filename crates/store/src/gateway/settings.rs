//! Settings of the whole server.

use brocket_protocol::gateway::ModelRoles;
use brocket_protocol::id::UserId;
use brocket_protocol::policy::ToolPolicy;
use brocket_protocol::web::SaveSearch;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::GatewayStore;
use crate::StoreError;
use crate::db::{Json, sql};

impl GatewayStore {
    pub async fn tool_policy(&self) -> Result<Option<ToolPolicy>, StoreError> {
        self.setting("tool_policy").await
    }

    pub async fn save_tool_policy(&self, owner: UserId, policy: &ToolPolicy) -> Result<(), StoreError> {
        self.save_setting(owner, "tool_policy", policy).await
    }

    pub async fn model_roles(&self) -> Result<Option<ModelRoles>, StoreError> {
        self.setting("model_roles").await
    }

    pub async fn save_model_roles(&self, owner: UserId, roles: &ModelRoles) -> Result<(), StoreError> {
        self.save_setting(owner, "model_roles", roles).await
    }

    /// The gateway has sealed the key in it.
    pub async fn web_search(&self) -> Result<Option<SaveSearch>, StoreError> {
        self.setting("web_search").await.map(Option::flatten)
    }

    pub async fn save_web_search(&self, owner: UserId, search: Option<&SaveSearch>) -> Result<(), StoreError> {
        self.save_setting(owner, "web_search", &search).await
    }

    async fn setting<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, StoreError> {
        let rows = self.db.rows(sql!("SELECT value FROM settings WHERE name = $1").bind(name)).await?;
        rows.first().map(|row| row.get("value").map(|Json(value)| value)).transpose()
    }

    async fn save_setting(&self, owner: UserId, name: &str, value: &impl Serialize) -> Result<(), StoreError> {
        let upsert = sql!("INSERT INTO settings (name, owner_id, value, updated_at) VALUES ($1, $2, $3," now ")"
            "ON CONFLICT (name) DO UPDATE SET owner_id = $2, value = $3, updated_at = excluded.updated_at");
        self.db.write(upsert.bind(name).bind(owner).bind(Json(value))).await.map(drop)
    }
}
