//! Users, their passwords, and the count of passwords tried.

use std::time::Duration;

use brocket_protocol::account::{Account, UserRole};
use brocket_protocol::id::UserId;

use super::{GatewayStore, TokenHash};
use crate::StoreError;
use crate::db::{Row, Statement, Write, sql};

/// An account, with the hash of its password.
pub struct StoredUser {
    pub account: Account,
    pub password_hash: Option<String>,
}

pub struct NewUser {
    pub email: String,
    pub password_hash: String,
    pub role: UserRole,
}

#[derive(Default)]
pub struct UserChange {
    pub role: Option<UserRole>,
    pub disabled: Option<bool>,
    pub password_hash: Option<String>,
    /// The session that a new password leaves alive.
    pub spared: Option<TokenHash>,
}

pub(super) fn read(row: &Row) -> Result<Account, StoreError> {
    let email: String = row.get("login")?;
    Ok(Account {
        id: row.get("owner_id")?,
        first_admin: email == "admin",
        email,
        role: UserRole::of(row.get("admin")?),
        disabled: row.get("disabled")?,
        has_password: row.maybe::<String>("password_hash")?.is_some(),
        created_at: row.get("created_at")?,
        signed_in_at: row.maybe("signed_in_at")?,
    })
}

pub(super) fn insert(user: &NewUser) -> Statement {
    let insert = sql!("INSERT INTO users (owner_id, login, admin, password_hash, created_at)"
        "VALUES ($1, $2, $3, $4," now ") RETURNING *");
    insert.bind(UserId::random()).bind(&user.email).bind(user.role.is_admin()).bind(&user.password_hash)
}

impl GatewayStore {
    /// Oldest first.
    pub async fn users(&self) -> Result<Vec<Account>, StoreError> {
        let select = sql!("SELECT * FROM users WHERE deleted_at IS NULL ORDER BY created_at, login");
        self.db.rows(select).await?.iter().map(read).collect()
    }

    pub async fn user(&self, id: UserId) -> Result<Option<StoredUser>, StoreError> {
        self.one_user(sql!("SELECT * FROM users WHERE owner_id = $1 AND deleted_at IS NULL").bind(id)).await
    }

    pub async fn user_by_email(&self, email: &str) -> Result<Option<StoredUser>, StoreError> {
        self.one_user(sql!("SELECT * FROM users WHERE login = $1 AND deleted_at IS NULL").bind(email)).await
    }

    async fn one_user(&self, select: Statement) -> Result<Option<StoredUser>, StoreError> {
        let stored = |row| Ok(StoredUser { account: read(row)?, password_hash: row.maybe("password_hash")? });
        let rows = self.db.rows(select).await?;
        rows.first().map(stored).transpose()
    }

    /// Fails with [`StoreError::Duplicate`] if the address is taken.
    pub async fn add_user(&self, user: &NewUser) -> Result<Account, StoreError> {
        read(&self.db.write(Write::new().must(insert(user))).await?[0][0])
    }

    /// Fails with [`StoreError::Unmet`] if there is no such user.
    pub async fn change_user(&self, id: UserId, change: &UserChange) -> Result<Account, StoreError> {
        let update = sql!(
            "UPDATE users SET admin = COALESCE($2, admin), disabled = COALESCE($3, disabled),
                              password_hash = COALESCE($4, password_hash)
             WHERE owner_id = $1 AND deleted_at IS NULL RETURNING *"
        );
        let update = update.bind(id).bind(change.role.map(UserRole::is_admin)).bind(change.disabled);
        let mut write = Write::new().must(update.bind(&change.password_hash));
        if change.disabled == Some(true) || change.password_hash.is_some() {
            write = write.then(super::accounts::end_sessions(id, change.spared));
        }
        // Or an admin could let themselves back in.
        if change.disabled == Some(true) || change.role == Some(UserRole::Member) {
            write = write.then(super::invitations::withdraw_all(id));
        }
        read(&self.db.write(write).await?[0][0])
    }

    /// Shuts the user out and frees their address. What they own is still to be removed.
    pub async fn close_user(&self, id: UserId) -> Result<(), StoreError> {
        let close = sql!("UPDATE users SET login = owner_id, password_hash = NULL, disabled = 1, deleted_at =" now
            "WHERE owner_id = $1 AND deleted_at IS NULL");
        let write =
            Write::new().then(close.bind(id)).then(sql!("DELETE FROM credentials WHERE owner_id = $1").bind(id));
        self.db.write(write.then(super::invitations::withdraw_all(id))).await.map(drop)
    }

    /// Those who were closed at least `age` ago.
    pub async fn closed_users(&self, age: Duration) -> Result<Vec<UserId>, StoreError> {
        let select = sql!("SELECT owner_id FROM users WHERE deleted_at + $1 <=" now);
        self.db.rows(select.bind(age)).await?.iter().map(|row| row.get("owner_id")).collect()
    }

    pub async fn remove_closed_user(&self, id: UserId) -> Result<(), StoreError> {
        self.db.write(sql!("DELETE FROM users WHERE owner_id = $1 AND deleted_at IS NOT NULL").bind(id)).await.map(drop)
    }

    /// Counts a password that is about to be tried. Past `most` in one `window`, it says how long to wait.
    pub async fn count_attempt(
        &self,
        login: TokenHash,
        most: u32,
        window: Duration,
    ) -> Result<Option<Duration>, StoreError> {
        let wait = |row: &Row| Ok(Duration::from_micros(row.get::<i64>("rest")?.try_into().unwrap_or_default()));
        // Anyone may try, and a refused attempt must not take the writer's time.
        let spent = sql!("SELECT ends_at -" now "AS rest FROM sign_in_attempts"
            "WHERE login_hash = $1 AND attempts >= $2 AND ends_at >" now);
        if let Some(row) = self.db.rows(spent.bind(&login.0[..]).bind(most)).await?.first() {
            return wait(row).map(Some);
        }
        let count = sql!("INSERT INTO sign_in_attempts (login_hash, attempts, ends_at) VALUES ($1, 1," now "+ $2)"
            "ON CONFLICT (login_hash) DO UPDATE SET attempts = sign_in_attempts.attempts + 1"
            "RETURNING attempts, ends_at -" now "AS rest");
        let write = Write::new().then(sql!("DELETE FROM sign_in_attempts WHERE ends_at <=" now));
        let written = self.db.write(write.must(count.bind(&login.0[..]).bind(window))).await?;
        (written[1][0].get::<u32>("attempts")? > most).then(|| wait(&written[1][0])).transpose()
    }

    pub async fn clear_attempts(&self, login: TokenHash) -> Result<(), StoreError> {
        self.db.write(sql!("DELETE FROM sign_in_attempts WHERE login_hash = $1").bind(&login.0[..])).await.map(drop)
    }
}
