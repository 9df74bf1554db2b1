//! What is remembered of each user. SQL holds it, and every index here can be rebuilt from that.

pub(crate) mod episodes;
pub(crate) mod facts;
pub(crate) mod feed;
pub(crate) mod for_runs;
mod indexes;
pub(crate) mod meaning;
mod search;
pub(crate) mod tidying;

use std::sync::Arc;

use brocket_protocol::id::UserId;
use brocket_protocol::memory::passage::SourceKind;
use brocket_protocol::memory::search::{MemoryHit, MemoryStatus};
use brocket_service::ApiError;
use brocket_store::StoreError;
use brocket_store::gateway::{GatewayStore, PassageChange};

use self::indexes::Indexes;
use self::meaning::Meaning;
pub(crate) use self::search::filter;
use crate::agents::NAMES_OF_THE_LEAD;
use crate::state::{App, store_failure};

pub(crate) struct Memory {
    pub store: GatewayStore,
    pub meaning: Arc<Meaning>,
    indexes: Indexes,
}

impl Memory {
    pub fn new(store: GatewayStore, meaning: Arc<Meaning>) -> Self {
        Self { indexes: Indexes::new(store.clone()), store, meaning }
    }

    /// Makes all of the changes or none, and counts the passages that they changed.
    pub async fn change(&self, owner: UserId, changes: &[PassageChange]) -> Result<usize, StoreError> {
        let changed = self.store.change_passages(owner, changes).await?;
        self.meaning.wake();
        Ok(changed)
    }

    /// Counts an access to each, without making the caller wait for a commit.
    pub fn touch(&self, hits: &[MemoryHit]) {
        let (store, ids) = (self.store.clone(), hits.iter().map(|hit| hit.passage.id).collect::<Vec<_>>());
        if !ids.is_empty() {
            tokio::spawn(async move {
                if let Err(cause) = store.touch_passages(&ids).await {
                    tracing::warn!(%cause, "accesses to memories were not counted");
                }
            });
        }
    }
}

/// The custom agent that a name stands for. The lead's names stand for none.
pub(crate) fn scope(agent: Option<&str>) -> Option<String> {
    agent
        .map(|name| name.trim().to_lowercase())
        .filter(|name| !name.is_empty() && !NAMES_OF_THE_LEAD.contains(&name.as_str()))
}

/// Each stage is counted before the one that it feeds, so that nothing slips between two counts.
pub(crate) async fn status(app: &App, user: UserId) -> Result<MemoryStatus, ApiError> {
    let on_their_way = feed::waiting(app, user).await;
    let extraction = app.facts.status(user).await?;
    let mut meaning = app.memory.meaning.status_of(Some(user)).await.map_err(store_failure)?;
    meaning.pending += on_their_way;
    Ok(MemoryStatus {
        meaning,
        extraction,
        counts: app.memory.store.passage_counts(user).await.map_err(store_failure)?,
    })
}

/// So that a later agent of that name starts afresh.
pub(crate) async fn forget_agent(app: &App, user: UserId, name: &str) -> Result<(), ApiError> {
    let Some(name) = scope(Some(name)) else { return Ok(()) };
    app.facts.forget_agent(user, &name).await?;
    app.memory.change(user, &[PassageChange::ForgetScope(name)]).await.map(drop).map_err(store_failure)
}

pub(crate) async fn forget_all(app: &App, user: UserId) -> Result<(), ApiError> {
    feed::discard(app, user).await?;
    app.facts.clear(user).await?;
    crate::knowledge::clear(app, user).await?;
    let episodes = [SourceKind::Thread, SourceKind::Conversation].map(PassageChange::ForgetKind);
    app.memory.change(user, &episodes).await.map_err(store_failure)?;
    app.memory.indexes.drop_of(user);
    Ok(())
}
