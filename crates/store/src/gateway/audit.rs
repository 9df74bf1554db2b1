//! The audit log. Entries are added and expire, and are never changed.

use std::time::Duration;

use brocket_protocol::account::{AuditEntry, AuditKind, AuditNote};
use brocket_protocol::id::UserId;
use brocket_protocol::time::Timestamp;

use super::GatewayStore;
use crate::StoreError;
use crate::db::{Name, Row, Write, sql};

#[derive(Debug, Default)]
pub struct AuditFilter {
    pub kind: Option<AuditKind>,
    pub user: Option<UserId>,
    /// The id of the last entry that was seen.
    pub before: Option<String>,
}

fn read(row: &Row) -> Result<AuditEntry, StoreError> {
    Ok(AuditEntry {
        id: row.get("entry_id")?,
        at: row.get("created_at")?,
        user_id: row.get("owner_id")?,
        email: row.get("email")?,
        kind: row.get::<Name<_>>("kind")?.0,
        detail: row.get("detail")?,
    })
}

impl GatewayStore {
    /// Also drops what is older than `retention`, so the table needs no sweeper.
    pub async fn add_audit(&self, notes: &[AuditNote], retention: Duration) -> Result<(), StoreError> {
        let expire = sql!("DELETE FROM audit_log WHERE created_at <" now "- $1").bind(retention);
        let write = notes.iter().fold(Write::new().then(expire), |write, note| {
            let insert = sql!(
                "INSERT INTO audit_log (entry_id, owner_id, email, kind, detail, created_at)
                 SELECT $1, owner_id, login, $3, $4, $5 FROM users WHERE owner_id = $2 ON CONFLICT DO NOTHING"
            );
            let insert = insert.bind(&note.id).bind(note.user).bind(Name(note.kind));
            write.then(insert.bind(&note.detail).bind(Timestamp::now()))
        });
        self.db.write(write).await.map(drop)
    }

    /// Newest first.
    pub async fn audit_entries(&self, filter: &AuditFilter, limit: u32) -> Result<Vec<AuditEntry>, StoreError> {
        let mut select = sql!("SELECT * FROM audit_log WHERE 1 = 1");
        if let Some(kind) = filter.kind {
            select = select.push("AND kind = ").push_arg(Name(kind));
        }
        if let Some(user) = filter.user {
            select = select.push("AND owner_id = ").push_arg(user);
        }
        if let Some(before) = &filter.before {
            let seen = "AND (created_at, entry_id) < (SELECT created_at, entry_id FROM audit_log WHERE entry_id = ";
            select = select.push(seen).push_arg(before).push(") ");
        }
        let select = select.push("ORDER BY created_at DESC, entry_id DESC LIMIT ").push_arg(limit);
        self.db.rows(select).await?.iter().map(read).collect()
    }
}
