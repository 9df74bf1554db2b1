//! The key-value store that clients share between threads.

use std::time::Duration;

use brocket_protocol::id::UserId;
use brocket_protocol::item::{Item, Namespace};
use brocket_protocol::time::Timestamp;

use super::{Result, Store};
use crate::db::{Json, Row, sql};

/// Rows of owner `$1` that have not expired at `$2`.
macro_rules! alive {
    () => {
        "owner_id = $1 AND (expires_at IS NULL OR expires_at > $2)"
    };
}

/// Each label is followed by a dot, so the namespaces under a prefix are a range.
fn joined(namespace: &Namespace) -> String {
    namespace.labels().iter().flat_map(|label| [label, "."]).collect()
}

/// `/` is the character after the dot.
fn range(prefix: &Namespace) -> (String, Option<String>) {
    let start = joined(prefix);
    let end = start.strip_suffix('.').map(|stem| format!("{stem}/"));
    (start, end)
}

fn namespace(row: &Row) -> Result<Vec<String>> {
    Ok(row.get::<String>("namespace")?.split_terminator('.').map(str::to_owned).collect())
}

fn read(row: &Row) -> Result<Item> {
    Ok(Item {
        namespace: namespace(row)?,
        key: row.get("key")?,
        value: row.get::<Json<_>>("value")?.0,
        created_at: row.get("created_at")?,
        updated_at: row.get("updated_at")?,
    })
}

impl Store {
    pub async fn put_item(
        &self,
        owner: UserId,
        (namespace, key): (&Namespace, &str),
        value: &brocket_protocol::Object,
        ttl: Option<Duration>,
    ) -> Result<()> {
        let put = sql!(
            "INSERT INTO items (owner_id, namespace, key, value, expires_at, created_at, updated_at)
             VALUES ($1, $3, $4, $5, $2 + $6, $2, $2)
             ON CONFLICT (owner_id, namespace, key) DO UPDATE SET value = $5, expires_at = $2 + $6, updated_at = $2"
        );
        let put = put.bind(owner).bind(Timestamp::now()).bind(joined(namespace)).bind(key);
        self.0.write(put.bind(Json(value)).bind(ttl)).await.map(drop)
    }

    pub async fn item(&self, owner: UserId, namespace: &Namespace, key: &str) -> Result<Option<Item>> {
        let select = sql!("SELECT * FROM items WHERE" [alive] "AND namespace = $3 AND key = $4");
        self.one(select.bind(owner).bind(Timestamp::now()).bind(joined(namespace)).bind(key), read).await
    }

    pub async fn delete_item(&self, owner: UserId, namespace: &Namespace, key: &str) -> Result<()> {
        let delete = sql!("DELETE FROM items WHERE owner_id = $1 AND namespace = $2 AND key = $3");
        self.0.write(delete.bind(owner).bind(joined(namespace)).bind(key)).await.map(drop)
    }

    /// The items under a prefix, the last changed first.
    pub async fn items(&self, owner: UserId, prefix: &Namespace, (limit, offset): (u32, u32)) -> Result<Vec<Item>> {
        let (start, end) = range(prefix);
        let select = sql!(
            "SELECT * FROM items WHERE" [alive] "AND namespace >= $3 AND ($4 IS NULL OR namespace < $4)
             ORDER BY updated_at DESC, namespace, key LIMIT $5 OFFSET $6"
        );
        self.all(select.bind(owner).bind(Timestamp::now()).bind(start).bind(end).bind(limit).bind(offset), read).await
    }

    pub async fn namespaces(&self, owner: UserId) -> Result<Vec<Vec<String>>> {
        let select = sql!("SELECT DISTINCT namespace FROM items WHERE"[alive]);
        self.all(select.bind(owner).bind(Timestamp::now()), namespace).await
    }

    /// Without shared state's earlier versions, which a user cannot delete.
    pub async fn item_bytes(&self, owner: UserId) -> Result<u64> {
        let sum = sql!(
            "SELECT CAST(COALESCE(SUM(OCTET_LENGTH(namespace) + OCTET_LENGTH(key) + OCTET_LENGTH(value)
                                      + COALESCE(OCTET_LENGTH(value_schema), 0)), 0) AS BIGINT) AS bytes
             FROM items WHERE"[alive]
        );
        Ok(self.0.rows(sum.bind(owner).bind(Timestamp::now())).await?[0].get::<i64>("bytes")?.unsigned_abs())
    }

    /// Leaves out shared state, whose feed must tell of each removal.
    pub async fn expire_items(&self) -> Result<()> {
        let delete = sql!("DELETE FROM items WHERE expires_at <= $1 AND version IS NULL");
        self.0.write(delete.bind(Timestamp::now())).await.map(drop)
    }
}
