//! The first admin, and the links and sessions that stand for a user.

use std::time::Duration;

use brocket_protocol::gateway::Me;
use brocket_protocol::id::UserId;
use brocket_protocol::time::Timestamp;

use super::GatewayStore;
use crate::StoreError;
use crate::db::{Statement, Write, sql};

/// A key's use is written down once an hour, so that a request costs no write.
const USE_NOTED_MICROS: i64 = 3_600_000_000;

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

    /// False if the password has been changed, or the user disabled, since it was checked.
    pub async fn add_password_session(
        &self,
        (owner, password_hash): (UserId, &str),
        session: TokenHash,
        lifetime: Duration,
    ) -> Result<bool, StoreError> {
        let current = sql!("UPDATE users SET signed_in_at =" now
            "WHERE owner_id = $1 AND password_hash = $2 AND disabled = 0 RETURNING owner_id");
        let write = add_credential("session", owner, session, lifetime).must(current.bind(owner).bind(password_hash));
        match self.db.write(write).await {
            Err(StoreError::Unmet(_)) => Ok(false),
            other => other.map(|_| true),
        }
    }

    /// Anyone may try a link, and this keeps a wrong guess from taking the writer's time.
    pub async fn link_owner(&self, link: TokenHash) -> Result<Option<UserId>, StoreError> {
        let select = sql!("SELECT owner_id FROM credentials WHERE token_hash = $1 AND kind = 'link'");
        self.db.rows(select.bind(&link.0[..])).await?.first().map(|row| row.get("owner_id")).transpose()
    }

    /// Turns a link into a session, once. False when the link is unknown, used or expired.
    pub async fn redeem_link(
        &self,
        link: TokenHash,
        session: TokenHash,
        lifetime: Duration,
    ) -> Result<bool, StoreError> {
        let redeem = sql!("UPDATE credentials SET token_hash = $2, kind = 'session', expires_at =" now "+ $3"
            "WHERE token_hash = $1 AND kind = 'link' AND expires_at >" now "RETURNING owner_id");
        let redeem = redeem.bind(&link.0[..]).bind(&session.0[..]).bind(lifetime);
        match self.db.write(Write::new().must(redeem).then(note_sign_in(session))).await {
            Err(StoreError::Unmet(_)) => Ok(false),
            other => other.map(|_| true),
        }
    }

    /// Whom a session or a personal key stands for.
    pub async fn session_user(&self, token: TokenHash) -> Result<Option<Me>, StoreError> {
        let select = sql!("SELECT owner_id, admin, kind, used_at FROM credentials JOIN users USING (owner_id)"
            "WHERE token_hash = $1 AND kind IN ('session', 'key') AND disabled = 0 AND expires_at >" now);
        let Some(row) = self.db.rows(select.bind(&token.0[..])).await?.pop() else { return Ok(None) };
        let me = Me { id: row.get("owner_id")?, admin: row.get("admin")? };
        let unnoted = Timestamp::now().micros() - row.maybe::<i64>("used_at")?.unwrap_or_default();
        if row.get::<String>("kind")? == "key" && unnoted > USE_NOTED_MICROS {
            let note = sql!("UPDATE credentials SET used_at = $2 WHERE token_hash = $1").bind(&token.0[..]);
            // A key must work on a full disk too.
            self.db.write(note.bind(Timestamp::now())).await.ok();
        }
        Ok(Some(me))
    }

    pub async fn end_session(&self, session: TokenHash) -> Result<(), StoreError> {
        let delete = sql!("DELETE FROM credentials WHERE token_hash = $1 AND kind = 'session'");
        self.db.write(delete.bind(&session.0[..])).await.map(drop)
    }

    pub async fn end_all_sessions(&self, owner: UserId) -> Result<(), StoreError> {
        self.db.write(end_sessions(owner, None)).await.map(drop)
    }
}

/// Unused links go too.
pub(super) fn end_sessions(owner: UserId, spared: Option<TokenHash>) -> Statement {
    let delete = sql!("DELETE FROM credentials WHERE owner_id = $1 AND kind <> 'key' AND token_hash <> $2");
    delete.bind(owner).bind(spared.map(|session| session.0.to_vec()).unwrap_or_default())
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
