//! Deleting a user, with everything that they have in any service.
//!
//! The account is closed first, which is durable. A sweep comes back to it later: it finishes a deletion that was cut
//! short, and removes what requests and jobs that were under way have written since.

use std::sync::{Arc, Weak};
use std::time::Duration;

use axum::http::{Method, StatusCode};
use brocket_protocol::account::{Account, AuditKind, DeleteAccount};
use brocket_protocol::id::UserId;
use brocket_service::{ApiError, CallError, request_id};
use brocket_store::StoreError;

use super::{Denied, audit, email};
use crate::owned_thread::OwnedThread;
use crate::state::{App, Inner, store_failure};

/// Longer than a runtime trusts a credential that it cannot check.
const SETTLING: Duration = Duration::from_mins(3);
const SWEEP_PAUSE: Duration = Duration::from_mins(1);
const FIRST_SWEEP: Duration = Duration::from_secs(2);
/// A schedule can start a thread while the others are being deleted.
const MOST_PASSES: usize = 5;

/// The first admin's account has to stay, so it is only emptied.
pub(crate) async fn own(app: &App, id: UserId, asked: DeleteAccount) -> Result<(), Denied> {
    let user = app.accounts.find(id).await?;
    if email::folded(&asked.email) != user.account.email {
        let detail = format!("To confirm, `email` must be the account's own: {}.", user.account.email);
        return Err(ApiError::unprocessable(detail).into());
    }
    app.accounts.confirm(&user, asked.password).await?;
    Ok(to_the_end(app, id, user.account).await?)
}

pub(crate) async fn another(app: &App, by: UserId, id: UserId) -> Result<(), ApiError> {
    let account = app.accounts.find(id).await?.account;
    if account.first_admin {
        return Err(ApiError::conflict("The first admin cannot be deleted, so that there is always an admin."));
    }
    if id == by {
        return Err(ApiError::conflict("Delete your own account under Settings, Account, or at /api/account."));
    }
    to_the_end(app, by, account).await
}

/// It goes on if the caller hangs up.
async fn to_the_end(app: &App, by: UserId, account: Account) -> Result<(), ApiError> {
    let app = app.clone();
    let deleting = async move {
        let (store, Account { id, email, first_admin, .. }) = (&app.accounts.store, account);
        audit::record(store, by, AuditKind::Account, format!("Deleted everything of {email}")).await;
        if first_admin {
            return belongings(&app, id, true).await;
        }
        store.close_user(id).await.map_err(store_failure)?;
        belongings(&app, id, true).await.map_err(|cause| {
            ApiError::unavailable(format!("The account is closed, and the rest will be deleted by itself. {cause}"))
        })
    };
    request_id::spawn(deleting).await.map_err(ApiError::internal)?
}

/// Pauses the user's schedules, cancels their runs and revokes their share links.
pub(crate) async fn halt(app: &App, user: UserId) -> Result<(), ApiError> {
    Ok(app.runtime.call(Method::POST, &format!("/internal/runtime/users/{user}/halt"), None::<&()>).await?)
}

async fn belongings(app: &App, owner: UserId, keep_bookkeeping: bool) -> Result<(), ApiError> {
    let belongings = app.accounts.store.belongings(owner);
    for _ in 0..MOST_PASSES {
        halt(app, owner).await?;
        for id in belongings.threads().await.map_err(store_failure)? {
            let route = OwnedThread { id, owner }.at_runtime("");
            match app.runtime.call::<(), ()>(Method::DELETE, &route, None).await {
                // A sub-agent's thread goes with its lead's.
                Err(CallError::Refused(refusal)) if refusal.status == StatusCode::NOT_FOUND => {}
                other => other?,
            }
        }
        // First whichever answers, so that none being there is an error. Then each, for its own caches.
        for manager in [&app.sandboxes].into_iter().chain(app.sandboxes.each()) {
            manager.call::<(), ()>(Method::DELETE, &format!("/internal/users/{owner}"), None).await?;
        }
        crate::knowledge::erase(app, owner).await?;
        crate::memory::forget_all(app, owner).await?;
        match belongings.erase(keep_bookkeeping).await {
            Err(StoreError::Unmet(_)) => {}
            other => return other.map_err(store_failure),
        }
    }
    Err(ApiError::conflict("New threads keep being started for this account. Stop what starts them."))
}

/// Every replica does it, and none minds if another was first.
pub(crate) fn start_sweeping(app: &App) {
    let app: Weak<Inner> = Arc::downgrade(app);
    tokio::spawn(async move {
        tokio::time::sleep(FIRST_SWEEP).await;
        while let Some(app) = app.upgrade() {
            for user in app.accounts.store.closed_users(SETTLING).await.unwrap_or_default() {
                if let Err(error) = finish(&app, user).await {
                    tracing::warn!(%error, %user, "cannot finish deleting a user yet");
                }
            }
            drop(app);
            tokio::time::sleep(SWEEP_PAUSE).await;
        }
    });
}

async fn finish(app: &App, user: UserId) -> Result<(), ApiError> {
    belongings(app, user, false).await?;
    app.accounts.store.remove_closed_user(user).await.map_err(store_failure)
}
