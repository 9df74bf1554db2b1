//! Who a credential stands for, and how one is got.

use std::time::Duration;

use async_trait::async_trait;
use brocket_protocol::id::UserId;
use brocket_service::{ApiError, Authenticator, User, random_token};
use brocket_store::StoreError;
use brocket_store::gateway::{FirstAdmin, GatewayStore, TokenHash};

use crate::state::store_failure;

const LINK_LIFETIME: Duration = Duration::from_hours(24);
pub(crate) const SESSION_LIFETIME: Duration = Duration::from_hours(30 * 24);

pub struct Accounts {
    store: GatewayStore,
    admin: FirstAdmin,
    /// These compare in constant time.
    admin_tokens: Vec<blake3::Hash>,
}

impl Accounts {
    pub async fn open(store: GatewayStore, admin_tokens: &[String]) -> Result<Self, StoreError> {
        let admin = store.first_admin().await?;
        let tokens = admin_tokens.iter().map(|token| token.trim()).filter(|token| !token.is_empty());
        Ok(Self { store, admin, admin_tokens: tokens.map(|token| blake3::hash(token.as_bytes())).collect() })
    }

    /// As it was when the accounts were opened.
    pub fn first_admin(&self) -> FirstAdmin {
        self.admin
    }

    /// The path and query of a link that signs `user` in, once.
    pub async fn link(&self, user: UserId) -> Result<String, StoreError> {
        let token = random_token();
        self.store.add_link(user, hash(&token), LINK_LIFETIME).await?;
        Ok(format!("/api/auth/link?token={token}"))
    }

    /// A new session for the token of a link, which is then used up.
    pub(crate) async fn redeem(&self, link: &str) -> Result<Option<String>, ApiError> {
        let session = random_token();
        let redeemed = self.store.redeem_link(hash(link), hash(&session), SESSION_LIFETIME).await;
        Ok(redeemed.map_err(store_failure)?.then_some(session))
    }

    /// A new session for an admin token or the token of a link.
    pub(crate) async fn sign_in(&self, token: &str) -> Result<String, ApiError> {
        if !self.is_admin_token(token) {
            return self.redeem(token).await?.ok_or_else(|| {
                ApiError::unauthorized("That token is wrong, used or expired. `brocket link` prints a new link.")
            });
        }
        let session = random_token();
        self.store.add_session(self.admin.id, hash(&session), SESSION_LIFETIME).await.map_err(store_failure)?;
        Ok(session)
    }

    pub(crate) async fn sign_out(&self, session: &str) -> Result<(), ApiError> {
        self.store.end_session(hash(session)).await.map_err(store_failure)
    }

    fn is_admin_token(&self, token: &str) -> bool {
        self.admin_tokens.contains(&blake3::hash(token.as_bytes()))
    }
}

#[async_trait]
impl Authenticator for Accounts {
    async fn user(&self, credential: &str) -> Result<User, ApiError> {
        if self.is_admin_token(credential) {
            return Ok(User { id: self.admin.id, admin: true });
        }
        let me = self.store.session_user(hash(credential)).await.map_err(store_failure)?.ok_or_else(|| {
            ApiError::unauthorized(
                "The credential is wrong or has expired. Sign in with the link that `brocket link` prints, or send \
                 the server's BROCKET_ADMIN_TOKEN.",
            )
        })?;
        Ok(User { id: me.id, admin: me.admin })
    }
}

/// Tokens are random and long, so a fast hash is enough.
fn hash(token: &str) -> TokenHash {
    TokenHash(blake3::hash(token.as_bytes()).into())
}
