//! The model agents that users define.

use brocket_protocol::agent::Agent;
use brocket_protocol::id::UserId;

use super::GatewayStore;
use crate::StoreError;
use crate::db::{Json, sql};

impl GatewayStore {
    /// By name.
    pub async fn agents(&self, owner: UserId) -> Result<Vec<Agent>, StoreError> {
        let rows =
            self.db.rows(sql!("SELECT definition FROM agents WHERE owner_id = $1 ORDER BY name").bind(owner)).await?;
        rows.iter().map(|row| row.get("definition").map(|Json(agent)| agent)).collect()
    }

    /// Fails with [`StoreError::Duplicate`] if the name is taken.
    pub async fn add_agent(&self, owner: UserId, agent: &Agent) -> Result<(), StoreError> {
        let insert = sql!("INSERT INTO agents (owner_id, name, definition, updated_at) VALUES ($1, $2, $3," now ")");
        self.db.write(insert.bind(owner).bind(&agent.name).bind(Json(agent))).await.map(drop)
    }

    /// False when there was none.
    pub async fn replace_agent(&self, owner: UserId, agent: &Agent) -> Result<bool, StoreError> {
        let update = sql!("UPDATE agents SET definition = $3, updated_at =" now "WHERE owner_id = $1 AND name = $2 RETURNING name");
        Ok(!self.db.write(update.bind(owner).bind(&agent.name).bind(Json(agent))).await?[0].is_empty())
    }

    pub async fn delete_agent(&self, owner: UserId, name: &str) -> Result<(), StoreError> {
        self.db
            .write(sql!("DELETE FROM agents WHERE owner_id = $1 AND name = $2").bind(owner).bind(name))
            .await
            .map(drop)
    }
}
