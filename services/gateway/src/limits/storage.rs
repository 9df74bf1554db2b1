//! Holds a user to their storage.

use axum::http::{Method, StatusCode};
use brocket_protocol::id::UserId;
use brocket_protocol::limits::StorageUse;
use brocket_service::ApiError;

use crate::state::{App, store_failure};

/// Of a user who has a limit.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    used: u64,
    limit: u64,
}

impl Room {
    /// It measures nothing for a user without a limit.
    pub async fn of(app: &App, user: UserId) -> Result<Option<Self>, ApiError> {
        let Some(limit) = app.limits.limiter.of(user).await.storage_bytes else { return Ok(None) };
        Ok(Some(Self { used: measure(app, user).await?.total(), limit }))
    }

    pub fn fits(self, more: u64) -> Result<(), ApiError> {
        if self.used.saturating_add(more) <= self.limit {
            return Ok(());
        }
        let (used, limit) = (in_words(self.used), in_words(self.limit));
        Err(ApiError::new(
            StatusCode::INSUFFICIENT_STORAGE,
            format!(
                "There is no room for this: you are using {used} of storage, and your limit is {limit}. Delete \
                 threads, uploads, documents, imported history or stored items, or ask an admin for more."
            ),
        ))
    }
}

/// Refuses with 507 unless the user is within their limit with this many bytes more.
pub(crate) async fn check(app: &App, user: UserId, more: u64) -> Result<(), ApiError> {
    Room::of(app, user).await?.map_or(Ok(()), |room| room.fits(more))
}

pub(super) async fn measure(app: &App, user: UserId) -> Result<StorageUse, ApiError> {
    let path = format!("/internal/runtime/users/{user}/storage");
    let mut used: StorageUse = app.runtime.call(Method::GET, &path, None::<&()>).await?;
    used.documents = app.limits.store.document_bytes(user).await.map_err(store_failure)?;
    used.conversations += app.limits.store.imported_bytes(user).await.map_err(store_failure)?;
    Ok(used)
}

pub(crate) fn in_words(bytes: u64) -> String {
    match [(30, "GiB"), (20, "MiB"), (10, "KiB")].into_iter().find(|(shift, _)| bytes >> shift > 0) {
        Some((shift, unit)) => format!("{} {unit}", (bytes as f64 / (1_u64 << shift) as f64 * 10.0).round() / 10.0),
        None => format!("{bytes} bytes"),
    }
}
