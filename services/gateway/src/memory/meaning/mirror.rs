//! Keeping Qdrant's collection equal to the vectors in SQL, and searching it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use brocket_protocol::id::UserId;
use brocket_qdrant::{Collection, Point, Settings};
use brocket_store::gateway::GatewayStore;
use uuid::Uuid;

use super::Query;
use super::indexer::cause;
use super::trouble::Trouble;

const BATCH: u32 = 256;
const SEARCH_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Mirror {
    store: GatewayStore,
    collection: Result<Collection, String>,
    /// SQL has been told that the collection is missing.
    known_missing: AtomicBool,
    pub searches: Trouble,
}

impl Mirror {
    pub fn new(store: GatewayStore, settings: &Settings) -> Self {
        let collection = Collection::new(settings).map_err(cause);
        Self { store, collection, known_missing: AtomicBool::new(false), searches: Trouble::default() }
    }

    pub async fn nearest(&self, owners: &[UserId], query: &Query, limit: usize) -> Result<Vec<(Uuid, f32)>, String> {
        self.searches.while_fresh()?;
        let (collection, owners) = (self.collection.as_ref()?, owners.iter().map(|owner| owner.0).collect::<Vec<_>>());
        let search = async {
            match collection.nearest(&owners, &query.space, query.vector.clone(), limit as u64).await {
                Err(_) if collection.dimensions().await? != Some(query.vector.len() as u64) => Ok(None),
                outcome => outcome.map(Some),
            }
        };
        let outcome = tokio::time::timeout(SEARCH_TIMEOUT, search).await;
        let late = |_| format!("Qdrant did not answer within {SEARCH_TIMEOUT:?}.");
        self.searches
            .watch(outcome.map_err(late).and_then(|found| found.map_err(cause)))?
            .ok_or_else(|| "Qdrant's collection is still to be filled.".into())
    }

    /// Sends one batch, and says whether there was any.
    pub async fn step(&self, space: Option<&str>) -> Result<bool, String> {
        let collection = self.collection.as_ref()?;
        let dimensions = collection.dimensions().await.map_err(cause)?;
        if dimensions.is_none() && !self.known_missing.load(Ordering::Relaxed) {
            self.store.unmirror_all().await.map_err(cause)?;
        }
        self.known_missing.store(dimensions.is_none(), Ordering::Relaxed);
        let behind = self.store.unmirrored(space, BATCH).await.map_err(cause)?;
        if behind.is_empty() {
            return Ok(false);
        }
        let (mut gone, mut points) = (Vec::new(), Vec::new());
        for passage in &behind {
            let (id, vector) = (passage.id.0, brocket_embed::unpack(&passage.vector));
            if vector.is_empty() {
                gone.push(id);
            } else {
                points.push(Point { id, owner: passage.owner.0, space: passage.space.clone(), vector });
            }
        }
        if dimensions.is_some() && !gone.is_empty() {
            collection.remove(&gone).await.map_err(cause)?;
        }
        if let Some(needed) = points.first().map(|point| point.vector.len() as u64) {
            if points.iter().any(|point| point.vector.len() as u64 != needed) {
                return Err(
                    "The embedding model's vectors have changed in length. Run `brocket memory reindex`.".into()
                );
            }
            if dimensions != Some(needed) {
                // Before, in case this process dies; and after, for what another replica sent meanwhile.
                self.store.unmirror_all().await.map_err(cause)?;
                collection.create(needed).await.map_err(cause)?;
                self.store.unmirror_all().await.map_err(cause)?;
                self.known_missing.store(false, Ordering::Relaxed);
            }
            collection.put(points).await.map_err(cause)?;
        }
        self.store.mark_mirrored(&behind).await.map_err(cause)?;
        Ok(true)
    }

    pub async fn clear(&self) -> Result<(), String> {
        self.collection.as_ref()?.delete().await.map_err(cause)
    }
}
