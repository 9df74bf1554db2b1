//! Invitations, each good for one new user.

use std::time::Duration;

use brocket_protocol::account::{Account, Invitation, UserRole};
use brocket_protocol::id::UserId;

use super::{GatewayStore, NewUser, TokenHash, users};
use crate::StoreError;
use crate::db::{Row, Statement, Write, sql};

fn read(row: &Row) -> Result<Invitation, StoreError> {
    let (id, role) = (row.get("invitation_id")?, UserRole::of(row.get("admin")?));
    Ok(Invitation { id, email: row.maybe("email")?, role, expires_at: row.get("expires_at")? })
}

pub(super) fn withdraw_all(admin: UserId) -> Statement {
    sql!("DELETE FROM invitations WHERE owner_id = $1").bind(admin)
}

impl GatewayStore {
    pub async fn add_invitation(
        &self,
        by: UserId,
        (id, token): (&str, TokenHash),
        (email, role): (Option<&str>, UserRole),
        lifetime: Duration,
    ) -> Result<Invitation, StoreError> {
        let insert = sql!("INSERT INTO invitations (invitation_id, token_hash, owner_id, email, admin, expires_at)"
            "VALUES ($1, $2, $3, $4, $5," now "+ $6) RETURNING *");
        let insert = insert.bind(id).bind(&token.0[..]).bind(by).bind(email).bind(role.is_admin()).bind(lifetime);
        let write = Write::new().must(insert).then(sql!("DELETE FROM invitations WHERE expires_at <" now));
        read(&self.db.write(write).await?[0][0])
    }

    /// Those that can still be accepted, oldest first.
    pub async fn invitations(&self) -> Result<Vec<Invitation>, StoreError> {
        let select = sql!("SELECT * FROM invitations WHERE expires_at >" now "ORDER BY expires_at, invitation_id");
        self.db.rows(select).await?.iter().map(read).collect()
    }

    pub async fn invitation(&self, token: TokenHash) -> Result<Option<Invitation>, StoreError> {
        let select = sql!("SELECT * FROM invitations WHERE token_hash = $1 AND expires_at >" now);
        self.db.rows(select.bind(&token.0[..])).await?.first().map(read).transpose()
    }

    pub async fn withdraw_invitation(&self, id: &str) -> Result<Option<Invitation>, StoreError> {
        let delete = sql!("DELETE FROM invitations WHERE invitation_id = $1 RETURNING *").bind(id);
        self.db.write(delete).await?[0].first().map(read).transpose()
    }

    /// Fails with [`StoreError::Unmet`] if it has been used, and with [`StoreError::Duplicate`], leaving it unused,
    /// if the address is taken.
    pub async fn accept_invitation(&self, id: &str, user: &NewUser) -> Result<Account, StoreError> {
        let used = sql!("DELETE FROM invitations WHERE invitation_id = $1 RETURNING invitation_id").bind(id);
        users::read(&self.db.write(Write::new().must(used).must(users::insert(user))).await?[1][0])
    }
}
