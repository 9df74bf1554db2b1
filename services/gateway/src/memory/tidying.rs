//! Removes what forgetting leaves behind. Every replica does it, and none minds if another was first.

use std::sync::{Arc, Weak};

use brocket_store::StoreError;

use super::Memory;
use super::indexes::FORGOTTEN_ROWS_KEPT;
use crate::state::{App, Inner};

pub(crate) fn start(app: &App) {
    tokio::spawn(tidy_for_ever(Arc::downgrade(app)));
}

async fn tidy_for_ever(app: Weak<Inner>) {
    loop {
        tokio::time::sleep(FORGOTTEN_ROWS_KEPT / 10).await;
        let Some(app) = app.upgrade() else { return };
        if let Err(cause) = tidy(&app.memory).await {
            tracing::warn!(%cause, "cannot remove the rows of forgotten memories");
        }
    }
}

async fn tidy(memory: &Memory) -> Result<(), StoreError> {
    memory.indexes.refresh().await?;
    memory.store.purge_forgotten(FORGOTTEN_ROWS_KEPT, memory.meaning.searches_in_qdrant()).await
}
