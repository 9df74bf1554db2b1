//! Personal API keys.

use std::time::Duration;

use brocket_protocol::account::{AuditKind, CreatePersonalKey, NewPersonalKey};
use brocket_protocol::id::UserId;
use brocket_service::{ApiError, random_token};
use brocket_store::StoreError;
use uuid::Uuid;

use super::{Accounts, audit, hash};
use crate::state::store_failure;

const MOST_KEYS: u32 = 50;
const MOST_NAME_CHARS: usize = 100;
const MOST_DAYS: u32 = 3650;

impl Accounts {
    pub(crate) async fn add_key(&self, user: UserId, new: CreatePersonalKey) -> Result<NewPersonalKey, ApiError> {
        let name = new.name.trim();
        if !(1..=MOST_NAME_CHARS).contains(&name.chars().count()) || name.contains(char::is_control) {
            return Err(ApiError::unprocessable(format!(
                "`name` must be one line of 1 to {MOST_NAME_CHARS} characters."
            )));
        }
        if new.expires_in_days.is_some_and(|days| !(1..=MOST_DAYS).contains(&days)) {
            return Err(ApiError::unprocessable(format!("`expires_in_days` must be 1 to {MOST_DAYS}, or left out.")));
        }
        let lifetime = new.expires_in_days.map(|days| Duration::from_hours(24) * days);
        // The prefix lets a secret scanner recognise one.
        let (id, key) = (Uuid::now_v7().to_string(), format!("brk_{}", random_token()));
        let about = self.store.add_personal_key(user, (&id, name, hash(&key)), lifetime, MOST_KEYS).await;
        let about = about.map_err(|error| match error {
            StoreError::Unmet(_) => {
                ApiError::conflict(format!("A user has at most {MOST_KEYS} keys. Revoke one first."))
            }
            other => store_failure(other),
        })?;
        audit::record(&self.store, user, AuditKind::Account, format!("Made the API key “{name}”")).await;
        Ok(NewPersonalKey { key, about })
    }

    pub(crate) async fn revoke_key(&self, user: UserId, id: &str) -> Result<(), ApiError> {
        let revoked = self.store.revoke_personal_key(user, id).await.map_err(store_failure)?;
        let name = revoked.ok_or_else(|| ApiError::not_found("There is no such key."))?.name;
        audit::record(&self.store, user, AuditKind::Account, format!("Revoked the API key “{name}”")).await;
        Ok(())
    }
}
