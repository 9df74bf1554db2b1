//! The assistants that users save, with their earlier versions.

use brocket_protocol::assistant::Assistant;
use brocket_protocol::id::UserId;

use super::{Result, Store};
use crate::db::{Json, Row, Statement, Write, sql};

const VERSIONS_KEPT: i64 = 100;

#[derive(Debug, Clone, PartialEq)]
pub struct AssistantRow {
    pub assistant: Assistant,
    /// The highest that it has had, which need not be the one in use.
    pub last_version: u32,
    owner: UserId,
    revision: i64,
}

fn definition(row: &Row) -> Result<Assistant> {
    Ok(row.get::<Json<_>>("definition")?.0)
}

fn keep_version(owner: UserId, assistant: &Assistant) -> Statement {
    let insert =
        sql!("INSERT INTO assistant_versions (owner_id, assistant_id, version, definition) VALUES ($1, $2, $3, $4)");
    insert.bind(owner).bind(&assistant.assistant_id).bind(assistant.version).bind(Json(assistant))
}

impl Store {
    /// Fails with `Duplicate` if the owner has its id, and with `Unmet` if they have `most` already.
    pub async fn create_assistant(&self, owner: UserId, assistant: &Assistant, most: u32) -> Result<()> {
        let insert = sql!(
            "INSERT INTO assistants (owner_id, assistant_id, definition, last_version, revision)
             SELECT $1, $2, $3, 1, 0 WHERE (SELECT COUNT(*) FROM assistants WHERE owner_id = $1) < $4 RETURNING revision"
        );
        let insert = insert.bind(owner).bind(&assistant.assistant_id).bind(Json(assistant)).bind(most);
        self.0.write(Write::new().must(insert).then(keep_version(owner, assistant))).await.map(drop)
    }

    pub async fn assistant(&self, owner: UserId, id: &str) -> Result<Option<AssistantRow>> {
        let select = sql!("SELECT * FROM assistants WHERE owner_id = $1 AND assistant_id = $2");
        self.one(select.bind(owner).bind(id), |row| {
            let (last_version, revision) = (row.get("last_version")?, row.get("revision")?);
            Ok(AssistantRow { assistant: definition(row)?, last_version, owner, revision })
        })
        .await
    }

    pub async fn assistants(&self, owner: UserId) -> Result<Vec<Assistant>> {
        self.all(sql!("SELECT definition FROM assistants WHERE owner_id = $1").bind(owner), definition).await
    }

    /// Puts a new or an earlier version to use. Fails with `Unmet` if the assistant has changed since `old` was read.
    pub async fn replace_assistant(&self, old: &AssistantRow, new: &Assistant) -> Result<()> {
        let update = sql!(
            "UPDATE assistants SET definition = $4, last_version = $5, revision = revision + 1
             WHERE owner_id = $1 AND assistant_id = $2 AND revision = $3 RETURNING revision"
        );
        let update = update.bind(old.owner).bind(&new.assistant_id).bind(old.revision).bind(Json(new));
        let mut write = Write::new().must(update.bind(old.last_version.max(new.version)));
        if new.version > old.last_version {
            let trim =
                sql!("DELETE FROM assistant_versions WHERE owner_id = $1 AND assistant_id = $2 AND version <= $3");
            let trim = trim.bind(old.owner).bind(&new.assistant_id).bind(i64::from(new.version) - VERSIONS_KEPT);
            write = write.then(keep_version(old.owner, new)).then(trim);
        }
        self.0.write(write).await.map(drop)
    }

    /// Newest first.
    pub async fn assistant_versions(&self, owner: UserId, id: &str) -> Result<Vec<Assistant>> {
        let select = sql!(
            "SELECT definition FROM assistant_versions WHERE owner_id = $1 AND assistant_id = $2 ORDER BY version DESC"
        );
        self.all(select.bind(owner).bind(id), definition).await
    }

    pub async fn delete_assistant(&self, owner: UserId, id: &str) -> Result<()> {
        let delete = sql!("DELETE FROM assistants WHERE owner_id = $1 AND assistant_id = $2");
        self.0.write(delete.bind(owner).bind(id)).await.map(drop)
    }
}
