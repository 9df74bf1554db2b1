//! What shared state lets go of.

use std::time::Duration;

use brocket_protocol::id::UserId;
use brocket_protocol::time::Timestamp;

use super::Address;
use crate::db::{Write, sql};
use crate::runtime::{Result, Store};

impl Store {
    /// Keys whose time has passed. A round removes them, so that the feed tells of it.
    pub async fn expired_state(&self, limit: u32) -> Result<Vec<(UserId, Address)>> {
        let select =
            sql!("SELECT owner_id, namespace, key FROM items WHERE expires_at <= $1 AND version IS NOT NULL LIMIT $2");
        self.all(select.bind(Timestamp::now()).bind(limit), |row| Ok((row.get("owner_id")?, Address::read(row)?))).await
    }

    /// Takes changes of this age out of the feed, and removes them but for the last `versions` of each living key.
    pub async fn forget_state_changes(&self, age: Duration, versions: u32) -> Result<()> {
        let due = sql!(
            "SELECT owner_id, forgotten, COALESCE((
               SELECT revision - 1 FROM item_versions v
               WHERE v.owner_id = c.owner_id AND v.revision > c.forgotten AND v.updated_at > $1 - $2
               ORDER BY v.revision LIMIT 1
             ), revision) AS aged FROM item_clocks c WHERE revision > forgotten"
        );
        let read = |row: &crate::db::Row| -> Result<(UserId, i64, i64)> {
            Ok((row.get("owner_id")?, row.get("forgotten")?, row.get("aged")?))
        };
        let clocks = self.all(due.bind(Timestamp::now()).bind(age), read).await?;
        for (owner, forgotten, aged) in clocks.into_iter().filter(|(_, forgotten, aged)| aged > forgotten) {
            let advance = sql!("UPDATE item_clocks SET forgotten = $2 WHERE owner_id = $1 AND forgotten < $2");
            let remove = sql!(
                "DELETE FROM item_versions WHERE owner_id = $1 AND revision IN (
                   SELECT v.revision FROM (
                     SELECT DISTINCT namespace, key FROM item_versions
                     WHERE owner_id = $1 AND revision > $3 AND revision <= $2
                   ) k
                   CROSS JOIN item_versions v
                   LEFT JOIN items i ON i.owner_id = $1 AND i.namespace = k.namespace AND i.key = k.key
                   WHERE v.owner_id = $1 AND v.namespace = k.namespace AND v.key = k.key AND v.revision + 0 <= $2
                     AND (i.version IS NULL OR v.version <= i.version - $4)
                 )"
            );
            let remove = remove.bind(owner).bind(aged).bind(forgotten).bind(versions);
            self.0.write(Write::new().then(advance.bind(owner).bind(aged)).then(remove)).await?;
        }
        Ok(())
    }

    pub async fn expire_state_receipts(&self, age: Duration) -> Result<()> {
        let delete = sql!("DELETE FROM item_receipts WHERE created_at <= $1 - $2");
        self.0.write(delete.bind(Timestamp::now()).bind(age)).await.map(drop)
    }
}
