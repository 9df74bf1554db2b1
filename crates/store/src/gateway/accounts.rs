//! Users, and the links and sessions that stand for them.

use std::time::Duration;

use brocket_protocol::gateway::Me;
use brocket_protocol::id::UserId;
use brocket_protocol::time::Timestamp;

use super::GatewayStore;
use crate::StoreError;
use crate::db::{Statement, Write, sql};

/// All that is stored of a token, so that a copy of the database signs nobody in.
#[derive(Debug, Clone, Copy)]
pub struct TokenHash(pub [u8; 32]);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FirstAdmin {
    pub id: UserId,
    /// Whether this call made the account.
    pub created: bool,
    pub has_signed_in: bool,
}

impl GatewayStore {
    /// The account that a new server starts with. It is made if it is missing.
    pub async fn first_admin(&self) -> Result<FirstAdmin, StoreError> {
        let candidate = UserId::random();
        let insert = sql!("INSERT INTO users (owner_id, login, admin, created_at) VALUES ($1, 'admin', 1," now ")"
            "ON CONFLICT (login) DO NOTHING");
        let select = sql!("SELECT owner_id, signed_in_at FROM users WHERE login = 'admin'");
        let written = self.db.write(Write::new().then(insert.bind(candidate)).must(select)).await?;
        let row = &written[1][0];
        let id = row.get("owner_id")?;
        Ok(FirstAdmin {
            id,
            created: id == candidate,
            has_signed_in: row.maybe::<Timestamp>("signed_in_at")?.is_some(),
        })
    }

    pub async fn add_link(&self, owner: UserId, link: TokenHash, lifetime: Duration) -> Result<(), StoreError> {
        self.db.write(add_credential("link", owner, link, lifetime)).await.map(drop)
    }

    pub async fn add_session(&self, owner: UserId, session: TokenHash, lifetime: Duration) -> Result<(), StoreError> {
        self.db.write(add_credential("session", owner, session, lifetime).then(note_sign_in(session))).await.map(drop)
    }

    /// Turns a link into a session, once. False when the link is unknown, used or expired.
    pub async fn redeem_link(
        &self,
        link: TokenHash,
        session: TokenHash,
        lifetime: Duration,
    ) -> Result<bool, StoreError> {
        let unused = sql!("SELECT 1 FROM credentials WHERE token_hash = $1 AND kind = 'link'");
        // Anyone may try a link, and a wrong guess must not take the writer's time.
        if self.db.rows(unused.bind(&link.0[..])).await?.is_empty() {
            return Ok(false);
        }
        let redeem = sql!("UPDATE credentials SET token_hash = $2, kind = 'session', expires_at =" now "+ $3"
            "WHERE token_hash = $1 AND kind = 'link' AND expires_at >" now "RETURNING owner_id");
        let redeem = redeem.bind(&link.0[..]).bind(&session.0[..]).bind(lifetime);
        match self.db.write(Write::new().must(redeem).then(note_sign_in(session))).await {
            Err(StoreError::Unmet(_)) => Ok(false),
            other => other.map(|_| true),
        }
    }

    pub async fn session_user(&self, session: TokenHash) -> Result<Option<Me>, StoreError> {
        let select = sql!("SELECT owner_id, admin FROM credentials JOIN users USING (owner_id)"
            "WHERE token_hash = $1 AND kind = 'session' AND expires_at >" now);
        let rows = self.db.rows(select.bind(&session.0[..])).await?;
        rows.first().map(|row| Ok(Me { id: row.get("owner_id")?, admin: row.get("admin")? })).transpose()
    }

    pub async fn end_session(&self, session: TokenHash) -> Result<(), StoreError> {
        self.db.write(sql!("DELETE FROM credentials WHERE token_hash = $1").bind(&session.0[..])).await.map(drop)
    }
}

/// Also clears out the expired ones, so the table needs no sweeper.
fn add_credential(kind: &str, owner: UserId, token: TokenHash, lifetime: Duration) -> Write {
    let insert = sql!("INSERT INTO credentials (token_hash, owner_id, kind, created_at, expires_at)"
        "VALUES ($1, $2, $3," now "," now "+ $4)");
    Write::new()
        .then(sql!("DELETE FROM credentials WHERE expires_at <" now))
        .then(insert.bind(&token.0[..]).bind(owner).bind(kind).bind(lifetime))
}

fn note_sign_in(session: TokenHash) -> Statement {
    sql!("UPDATE users SET signed_in_at =" now "WHERE owner_id = (SELECT owner_id FROM credentials WHERE token_hash = $1)")
        .bind(&session.0[..])
}
