//! Who a credential stands for, and how one is got.

pub(crate) mod audit;
mod email;
pub(crate) mod erase;
pub(crate) mod export;
mod invitations;
mod keys;
mod lookups;
mod passwords;
mod sessions;
mod users;
mod zip_stream;

use std::time::Duration;

use async_trait::async_trait;
use brocket_protocol::id::UserId;
use brocket_service::{ApiError, Authenticator, Secret, User, random_token};
use brocket_store::StoreError;
use brocket_store::gateway::{FirstAdmin, GatewayStore, TokenHash};
pub(crate) use passwords::Denied;
pub(crate) use sessions::SESSION_LIFETIME;
pub use users::reset_password;

use crate::state::store_failure;

const LINK_LIFETIME: Duration = Duration::from_hours(24);

pub struct Accounts {
    pub(crate) store: GatewayStore,
    admin: FirstAdmin,
    /// These compare in constant time.
    admin_tokens: Vec<blake3::Hash>,
    signer: sessions::Signer,
    lookups: lookups::Lookups<Result<User, ApiError>>,
}

impl Accounts {
    pub async fn open(store: GatewayStore, admin_tokens: &[String], secret: &Secret) -> Result<Self, StoreError> {
        let admin = store.first_admin().await?;
        let tokens = admin_tokens.iter().map(|token| token.trim()).filter(|token| !token.is_empty());
        let admin_tokens = tokens.map(|token| blake3::hash(token.as_bytes())).collect();
        Ok(Self { store, admin, admin_tokens, signer: sessions::Signer::new(secret), lookups: lookups::Lookups::new() })
    }

    /// As it was when the accounts were opened.
    pub fn first_admin(&self) -> FirstAdmin {
        self.admin
    }

    pub async fn link(&self, user: UserId) -> Result<String, StoreError> {
        sign_in_link(&self.store, user).await
    }

    fn is_admin_token(&self, token: &str) -> bool {
        self.admin_tokens.contains(&blake3::hash(token.as_bytes()))
    }

    async fn look_up(&self, credential: &str) -> Result<User, ApiError> {
        let refusal = || {
            ApiError::unauthorized(
                "The credential is wrong, revoked or expired. Sign in with a password or the link that `brocket \
                 link` prints, or send an API key or the server's BROCKET_ADMIN_TOKEN.",
            )
        };
        if self.signer.refuses(credential) {
            return Err(refusal());
        }
        let me = self.store.session_user(hash(credential)).await.map_err(store_failure)?.ok_or_else(refusal)?;
        Ok(User { id: me.id, admin: me.admin })
    }
}

/// The path and query of a link that signs `user` in, once.
pub async fn sign_in_link(store: &GatewayStore, user: UserId) -> Result<String, StoreError> {
    let token = random_token();
    store.add_link(user, hash(&token), LINK_LIFETIME).await?;
    Ok(format!("/api/auth/link?token={token}"))
}

#[async_trait]
impl Authenticator for Accounts {
    async fn user(&self, credential: &str) -> Result<User, ApiError> {
        if self.is_admin_token(credential) {
            return Ok(User { id: self.admin.id, admin: true });
        }
        self.lookups.share(hash(credential).0, self.look_up(credential)).await
    }
}

/// Tokens are random and long, so a fast hash is enough.
fn hash(token: &str) -> TokenHash {
    TokenHash(blake3::hash(token.as_bytes()).into())
}
