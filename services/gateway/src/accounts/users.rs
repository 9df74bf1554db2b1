//! Adding and changing users.

use brocket_protocol::account::{Account, AuditKind, ChangePassword, ChangeUser, CreateUser, UserRole};
use brocket_protocol::id::UserId;
use brocket_service::ApiError;
use brocket_store::StoreError;
use brocket_store::gateway::{GatewayStore, NewUser, StoredUser, UserChange};

use super::{Accounts, Denied, audit, email, hash, passwords};
use crate::state::store_failure;

fn missing(id: UserId) -> ApiError {
    ApiError::not_found(format!("There is no user {id}."))
}

pub(super) fn taken(email: &str) -> ApiError {
    ApiError::conflict(format!("There is a user with the address {email} already."))
}

impl Accounts {
    pub(crate) async fn find(&self, id: UserId) -> Result<StoredUser, ApiError> {
        self.store.user(id).await.map_err(store_failure)?.ok_or_else(|| missing(id))
    }

    /// Schedules and queued runs need no credential, so they are stopped here.
    pub(crate) async fn refuse_disabled(&self, id: UserId) -> Result<(), ApiError> {
        if id == self.admin.id {
            return Ok(());
        }
        match self.store.user(id).await.map_err(store_failure)? {
            Some(user) if !user.account.disabled => Ok(()),
            _ => Err(ApiError::forbidden("The account of this run is disabled or deleted.")),
        }
    }

    pub(crate) async fn add_user(&self, by: UserId, new: CreateUser) -> Result<Account, ApiError> {
        let (email, role) = (email::checked(&new.email)?, new.role.unwrap_or_default());
        let new = NewUser { email, role, password_hash: passwords::hashed(&new.password).await? };
        let added = self.store.add_user(&new).await.map_err(|error| match error {
            StoreError::Duplicate => taken(&new.email),
            other => store_failure(other),
        })?;
        audit::record(&self.store, by, AuditKind::Account, format!("Added {} as {}", added.email, role.name())).await;
        Ok(added)
    }

    pub(crate) async fn change_user(&self, by: UserId, id: UserId, change: ChangeUser) -> Result<Account, ApiError> {
        let shuts_out = change.role == Some(UserRole::Member) || change.disabled == Some(true);
        if shuts_out && id == self.admin.id {
            return Err(ApiError::conflict("The first admin stays an enabled admin, so that there is always one."));
        }
        if change.disabled == Some(true) && id == by {
            return Err(ApiError::conflict("You cannot disable your own account. Ask another admin."));
        }
        apply(&self.store, by, id, change, None).await
    }

    /// Ends every session but `session`.
    pub(crate) async fn change_password(
        &self,
        id: UserId,
        change: ChangePassword,
        session: Option<&str>,
    ) -> Result<(), Denied> {
        self.confirm(&self.find(id).await?, change.current_password).await?;
        let change = ChangeUser { password: Some(change.new_password), ..ChangeUser::default() };
        apply(&self.store, id, id, change, session).await?;
        Ok(())
    }

    /// Asks for the password again, if there is one: a session left open must not be enough.
    pub(super) async fn confirm(&self, user: &StoredUser, password: Option<String>) -> Result<(), Denied> {
        let (stored, password) = (user.password_hash.clone(), password.unwrap_or_default());
        if stored.is_some() && !passwords::check(&self.store, &user.account.email, password, stored).await? {
            audit::record(&self.store, user.account.id, AuditKind::FailedSignIn, "Wrong current password").await;
            return Err(ApiError::forbidden("The current password is wrong.").into());
        }
        Ok(())
    }
}

/// For the command line, which acts as the first admin. False if nobody has the address.
pub async fn reset_password(store: &GatewayStore, email: &str, password: String) -> Result<bool, ApiError> {
    let admin = store.first_admin().await.map_err(store_failure)?;
    let Some(user) = store.user_by_email(&email::folded(email)).await.map_err(store_failure)? else { return Ok(false) };
    let change = ChangeUser { password: Some(password), ..ChangeUser::default() };
    apply(store, admin.id, user.account.id, change, None).await.map(|_| true)
}

async fn apply(
    store: &GatewayStore,
    by: UserId,
    id: UserId,
    ChangeUser { role, disabled, password }: ChangeUser,
    spared: Option<&str>,
) -> Result<Account, ApiError> {
    let password_hash = match &password {
        Some(password) => Some(passwords::hashed(password).await?),
        None => None,
    };
    let change = UserChange { role, disabled, password_hash, spared: spared.map(hash) };
    let account = store.change_user(id, &change).await.map_err(|error| match error {
        StoreError::Unmet(_) => missing(id),
        other => store_failure(other),
    })?;
    let email = &account.email;
    let done = [
        role.map(|role| format!("Gave {email} the role {}", role.name())),
        disabled.map(|disabled| format!("{} {email}", if disabled { "Disabled" } else { "Enabled" })),
        password.is_some().then(|| format!("Set the password of {email}")),
    ];
    for detail in done.into_iter().flatten() {
        audit::record(store, by, AuditKind::Account, detail).await;
    }
    if password.is_some() {
        store.clear_attempts(hash(email)).await.map_err(store_failure)?;
    }
    Ok(account)
}
