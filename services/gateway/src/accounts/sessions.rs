//! Sessions. Each is a JWT whose hash is stored, and counts only while that row does: so it can be revoked, and a
//! change of role applies to it at once.

use std::time::Duration;

use brocket_protocol::account::{AuditKind, Login, SignedIn};
use brocket_protocol::id::UserId;
use brocket_service::{ApiError, Secret, random_token};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation, get_current_timestamp};
use serde::{Deserialize, Serialize};

use super::{Accounts, Denied, audit, email, hash, passwords};
use crate::state::store_failure;

pub(crate) const SESSION_LIFETIME: Duration = Duration::from_hours(30 * 24);

#[derive(Serialize, Deserialize)]
struct Claims {
    sub: UserId,
    jti: String,
    iat: u64,
    exp: u64,
}

pub(super) struct Signer {
    signing: EncodingKey,
    checking: DecodingKey,
    validation: Validation,
}

impl Signer {
    pub fn new(secret: &Secret) -> Self {
        let key = secret.derive("session tokens");
        Self {
            signing: EncodingKey::from_secret(&key).expect("the key has 32 bytes"),
            checking: DecodingKey::from_secret(&key).expect("the key has 32 bytes"),
            validation: Validation::new(Algorithm::HS256),
        }
    }

    fn sign(&self, user: UserId) -> String {
        let now = get_current_timestamp();
        let claims = Claims { sub: user, jti: random_token(), iat: now, exp: now + SESSION_LIFETIME.as_secs() };
        jsonwebtoken::encode(&Header::default(), &claims, &self.signing).expect("HS256 signs any claims")
    }

    /// Keys, and the sessions that earlier versions began, are no JWTs and have no dot.
    pub fn refuses(&self, credential: &str) -> bool {
        credential.contains('.')
            && jsonwebtoken::decode::<Claims>(credential, &self.checking, &self.validation).is_err()
    }
}

impl Accounts {
    pub(crate) async fn log_in(&self, login: Login) -> Result<SignedIn, Denied> {
        let email = email::folded(&login.email);
        let found = self.store.user_by_email(&email).await.map_err(store_failure)?;
        let stored = found.as_ref().and_then(|user| user.password_hash.clone());
        let is_right = passwords::check(&self.store, &email, login.password, stored.clone()).await?;
        let wrong = || Denied::from(ApiError::unauthorized("The email address or the password is wrong."));
        let user = found.ok_or_else(wrong)?.account;
        let Some(stored) = stored.filter(|_| is_right) else {
            audit::record(&self.store, user.id, AuditKind::FailedSignIn, "Wrong password").await;
            return Err(wrong());
        };
        if user.disabled {
            audit::record(&self.store, user.id, AuditKind::FailedSignIn, "The account is disabled").await;
            return Err(ApiError::forbidden("This account is disabled. Ask an admin to enable it.").into());
        }
        let token = self.signer.sign(user.id);
        let added = self.store.add_password_session((user.id, &stored), hash(&token), SESSION_LIFETIME).await;
        added.map_err(store_failure)?.then_some(()).ok_or_else(wrong)?;
        audit::record(&self.store, user.id, AuditKind::SignIn, "With a password").await;
        Ok(SignedIn { token, expires_in: SESSION_LIFETIME.as_secs(), user })
    }

    /// A new session for the token of a link, which is then used up.
    pub(crate) async fn redeem(&self, link: &str) -> Result<Option<String>, ApiError> {
        let Some(user) = self.store.link_owner(hash(link)).await.map_err(store_failure)? else { return Ok(None) };
        let session = self.signer.sign(user);
        if !self.store.redeem_link(hash(link), hash(&session), SESSION_LIFETIME).await.map_err(store_failure)? {
            return Ok(None);
        }
        audit::record(&self.store, user, AuditKind::SignIn, "With a link").await;
        Ok(Some(session))
    }

    /// A new session for an admin token or the token of a link.
    pub(crate) async fn sign_in(&self, token: &str) -> Result<String, ApiError> {
        if !self.is_admin_token(token) {
            return self.redeem(token).await?.ok_or_else(|| {
                ApiError::unauthorized("That token is wrong, used or expired. `brocket link` prints a new link.")
            });
        }
        self.begin_session(self.admin.id, "With the admin token").await
    }

    pub(super) async fn begin_session(&self, user: UserId, how: &str) -> Result<String, ApiError> {
        let session = self.signer.sign(user);
        self.store.add_session(user, hash(&session), SESSION_LIFETIME).await.map_err(store_failure)?;
        audit::record(&self.store, user, AuditKind::SignIn, how).await;
        Ok(session)
    }

    pub(crate) async fn sign_out(&self, session: &str) -> Result<(), ApiError> {
        self.store.end_session(hash(session)).await.map_err(store_failure)
    }

    pub(crate) async fn sign_out_everywhere(&self, user: UserId) -> Result<(), ApiError> {
        self.store.end_all_sessions(user).await.map_err(store_failure)?;
        audit::record(&self.store, user, AuditKind::Account, "Signed out everywhere").await;
        Ok(())
    }
}
