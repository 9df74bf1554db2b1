//! Links with which people make their own account.

use std::time::Duration;

use brocket_protocol::account::{AcceptInvitation, AuditKind, CreateInvitation, Invitation, NewInvitation, SignedIn};
use brocket_protocol::id::UserId;
use brocket_service::{ApiError, random_token};
use brocket_store::StoreError;
use brocket_store::gateway::NewUser;
use uuid::Uuid;

use super::users::taken;
use super::{Accounts, SESSION_LIFETIME, audit, email, hash, passwords};
use crate::state::store_failure;

const LIFETIME: Duration = Duration::from_hours(7 * 24);
const MOST_OPEN: usize = 500;

fn spent() -> ApiError {
    ApiError::not_found("This invitation is wrong, used, withdrawn or expired. Ask an admin for a new one.")
}

fn named(invitation: &Invitation) -> String {
    format!("{} as {}", invitation.email.as_deref().unwrap_or("anyone with the link"), invitation.role.name())
}

impl Accounts {
    pub(crate) async fn invite(&self, by: UserId, new: CreateInvitation) -> Result<NewInvitation, ApiError> {
        let email = new.email.as_deref().map(email::checked).transpose()?;
        if let Some(email) = &email
            && self.store.user_by_email(email).await.map_err(store_failure)?.is_some()
        {
            return Err(taken(email));
        }
        if self.store.invitations().await.map_err(store_failure)?.len() >= MOST_OPEN {
            return Err(ApiError::conflict(format!("{MOST_OPEN} invitations are open. Withdraw some first.")));
        }
        let (id, token) = (Uuid::now_v7().to_string(), random_token());
        let invited = (email.as_deref(), new.role.unwrap_or_default());
        let about = self.store.add_invitation(by, (&id, hash(&token)), invited, LIFETIME).await;
        let about = about.map_err(store_failure)?;
        audit::record(&self.store, by, AuditKind::Account, format!("Invited {}", named(&about))).await;
        // A browser sends no fragment, so the token is in no proxy's log.
        Ok(NewInvitation { path: format!("/#invite={token}"), token, about })
    }

    pub(crate) async fn withdraw(&self, by: UserId, id: &str) -> Result<(), ApiError> {
        let withdrawn = self.store.withdraw_invitation(id).await.map_err(store_failure)?;
        let withdrawn = withdrawn.ok_or_else(|| ApiError::not_found("There is no such invitation."))?;
        let detail = format!("Withdrew the invitation of {}", named(&withdrawn));
        audit::record(&self.store, by, AuditKind::Account, detail).await;
        Ok(())
    }

    pub(crate) async fn invitation(&self, token: &str) -> Result<Invitation, ApiError> {
        self.store.invitation(hash(token.trim())).await.map_err(store_failure)?.ok_or_else(spent)
    }

    pub(crate) async fn accept(&self, answer: AcceptInvitation) -> Result<SignedIn, ApiError> {
        let (invitation, email) = (self.invitation(&answer.token).await?, email::checked(&answer.email)?);
        if let Some(invited) = invitation.email.filter(|invited| *invited != email) {
            return Err(ApiError::forbidden(format!("This invitation is for {invited}.")));
        }
        let new = NewUser { email, role: invitation.role, password_hash: passwords::hashed(&answer.password).await? };
        let user = self.store.accept_invitation(&invitation.id, &new).await.map_err(|error| match error {
            StoreError::Unmet(_) => spent(),
            StoreError::Duplicate => taken(&new.email),
            other => store_failure(other),
        })?;
        let token = self.begin_session(user.id, &format!("With an invitation, as a new {}", user.role.name())).await?;
        Ok(SignedIn { token, expires_in: SESSION_LIFETIME.as_secs(), user })
    }
}
