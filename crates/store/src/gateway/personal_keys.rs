//! Personal API keys: credentials that have a name.

use std::time::Duration;

use brocket_protocol::account::PersonalKey;
use brocket_protocol::id::UserId;
use brocket_protocol::time::Timestamp;

use super::{GatewayStore, TokenHash};
use crate::StoreError;
use crate::db::{Row, Write, sql};

const NEVER: i64 = i64::MAX;

fn read(row: &Row) -> Result<PersonalKey, StoreError> {
    Ok(PersonalKey {
        id: row.get("key_id")?,
        name: row.get("name")?,
        created_at: row.get("created_at")?,
        expires_at: row.maybe::<Timestamp>("expires_at")?.filter(|end| end.micros() != NEVER),
        used_at: row.maybe("used_at")?,
    })
}

impl GatewayStore {
    /// Fails with [`StoreError::Unmet`] if the user has `most` keys already.
    pub async fn add_personal_key(
        &self,
        owner: UserId,
        (id, name, key): (&str, &str, TokenHash),
        lifetime: Option<Duration>,
        most: u32,
    ) -> Result<PersonalKey, StoreError> {
        // So that two requests cannot both take the last place.
        let lock = sql!("UPDATE users SET admin = admin WHERE owner_id = $1").bind(owner);
        let insert = sql!("INSERT INTO credentials (token_hash, owner_id, kind, key_id, name, created_at, expires_at)"
            "SELECT $1, $2, 'key', $3, $4," now ", COALESCE(" now "+ $5, $6)"
            "WHERE (SELECT COUNT(*) FROM credentials WHERE owner_id = $2 AND kind = 'key' AND expires_at >" now ") < $7"
            "RETURNING *");
        let insert = insert.bind(&key.0[..]).bind(owner).bind(id).bind(name).bind(lifetime).bind(NEVER).bind(most);
        read(&self.db.write(Write::new().then(lock).must(insert)).await?[1][0])
    }

    /// Oldest first.
    pub async fn personal_keys(&self, owner: UserId) -> Result<Vec<PersonalKey>, StoreError> {
        let select = sql!("SELECT * FROM credentials WHERE owner_id = $1 AND kind = 'key' AND expires_at >" now
            "ORDER BY created_at, key_id");
        self.db.rows(select.bind(owner)).await?.iter().map(read).collect()
    }

    pub async fn revoke_personal_key(&self, owner: UserId, id: &str) -> Result<Option<PersonalKey>, StoreError> {
        let delete = sql!("DELETE FROM credentials WHERE owner_id = $1 AND key_id = $2 RETURNING *");
        self.db.write(delete.bind(owner).bind(id)).await?[0].first().map(read).transpose()
    }
}
