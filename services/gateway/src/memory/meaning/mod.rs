//! Search by meaning: the embedding model, the optional cross-encoder, and Qdrant. An error is a sentence for people,
//! and means that search goes on by words.

mod catalog;
mod embedders;
mod indexer;
mod local;
mod mirror;
mod settings;
mod trouble;
mod unrelated;

use std::sync::Arc;

use brocket_embed::CrossEncoder;
use brocket_protocol::id::UserId;
use brocket_protocol::memory::meaning::{MeaningStatus, VectorPlace};
use brocket_store::StoreError;
use brocket_store::gateway::GatewayStore;
use tokio::sync::Notify;
use uuid::Uuid;

use self::embedders::{Embedders, Failure};
use self::local::{Local, Pace};
use self::mirror::Mirror;
pub use self::settings::MeaningSettings;
use self::trouble::Trouble;
use crate::Models;

/// Within what the smallest endpoints take, at 512 tokens.
const LONGEST_QUERY: usize = 1200;

pub struct Meaning {
    store: GatewayStore,
    embedders: Embedders,
    reranker: Option<Arc<Local<CrossEncoder>>>,
    mirror: Option<Mirror>,
    work: Notify,
    indexing: Trouble,
    queries: Trouble,
    unrelated: unrelated::Unrelated,
}

pub(crate) struct Query {
    pub space: Arc<str>,
    pub vector: Vec<f32>,
    pub packed: Vec<u8>,
    /// The cosine that it would have with a text on another matter.
    pub unrelated: f32,
}

impl Meaning {
    /// It indexes nothing until asked.
    pub fn new(store: GatewayStore, models: Arc<Models>, settings: &MeaningSettings) -> Self {
        Self {
            embedders: Embedders::new(settings, models),
            reranker: settings.rerank.then(|| Local::new(&catalog::CROSS_ENCODER, settings, CrossEncoder::load)),
            mirror: settings.qdrant.as_ref().map(|qdrant| Mirror::new(store.clone(), qdrant)),
            store,
            work: Notify::new(),
            indexing: Trouble::default(),
            queries: Trouble::default(),
            unrelated: Default::default(),
        }
    }

    pub(crate) fn start(store: GatewayStore, models: Arc<Models>, settings: &MeaningSettings) -> Arc<Self> {
        let meaning = Arc::new(Self::new(store, models, settings));
        // With embeddings off, what is forgotten must still leave Qdrant.
        if !meaning.embedders.are_off() || meaning.mirror.is_some() {
            tokio::spawn(indexer::keep_up(meaning.clone()));
        }
        meaning
    }

    /// Only the vectors in this space count. `None` while there is no embedding model.
    pub(crate) async fn space(&self) -> Option<Arc<str>> {
        Some(self.embedders.current().await.ok()??.space)
    }

    /// `None` while embeddings are off.
    pub(crate) async fn query(&self, text: &str) -> Result<Option<Query>, String> {
        let Some(embedder) = self.embedders.current().await? else { return Ok(None) };
        if !embedder.is_local() {
            self.queries.while_fresh()?;
        }
        let text = &text[..text.floor_char_boundary(LONGEST_QUERY)];
        let vector = match embedder.embed(vec![text.into()], Pace::Now).await {
            // One user's text must not turn everyone's search off.
            Err(Failure::Refused(cause)) => return Err(cause),
            outcome => self.queries.watch(outcome.map_err(String::from))?.concat(),
        };
        let unrelated = self.queries.watch(self.unrelated.cosine(&embedder).await.map_err(String::from))?;
        Ok(Some(Query { space: embedder.space, packed: brocket_embed::pack(&vector), vector, unrelated }))
    }

    pub(crate) fn searches_in_qdrant(&self) -> bool {
        self.mirror.is_some()
    }

    /// Qdrant's best, with their cosines. It may name passages that have just been forgotten.
    pub(crate) async fn nearest(
        &self,
        owners: &[UserId],
        query: &Query,
        limit: usize,
    ) -> Result<Vec<(Uuid, f32)>, String> {
        match &self.mirror {
            Some(mirror) => mirror.nearest(owners, query, limit).await,
            None => Ok(Vec::new()),
        }
    }

    pub(crate) fn reranks(&self) -> bool {
        self.reranker.is_some()
    }

    /// A logit for each text.
    pub(crate) async fn rerank(&self, query: &str, texts: Vec<String>) -> Result<Vec<f32>, String> {
        let (reranker, query) = (self.reranker.as_ref().ok_or("The cross-encoder is off.")?, query.to_owned());
        reranker.run(Pace::Now, move |model| model.score(&query, &texts)).await
    }

    /// Says that passages have changed.
    pub(crate) fn wake(&self) {
        self.work.notify_one();
    }

    /// With no owner, it counts everyone's.
    pub async fn status_of(&self, owner: Option<UserId>) -> Result<MeaningStatus, StoreError> {
        let (embedder, unchosen) = match self.embedders.current().await {
            Ok(embedder) => (embedder, None),
            Err(cause) => (None, Some(cause)),
        };
        // While the model that was named is missing, every passage waits.
        let space = embedder.as_ref().map(|embedder| &*embedder.space).or(unchosen.as_ref().map(|_| "?"));
        let pending = self.store.unindexed(owner, space, self.mirror.is_some()).await?;
        let searching =
            || self.queries.while_fresh().and(self.mirror.as_ref().map_or(Ok(()), |m| m.searches.while_fresh()));
        let problem = unchosen.or_else(|| self.indexing.cause()).or_else(|| searching().err());
        if pending > 0 {
            self.wake();
        }
        Ok(MeaningStatus {
            pending,
            embeddings: embedder.map(|embedder| embedder.name.to_string()),
            vectors: if self.mirror.is_some() { VectorPlace::Qdrant } else { VectorPlace::Process },
            reranker: self.reranks(),
            problem,
        })
    }

    /// Throws away every vector, in SQL and in Qdrant, to be made again from the texts.
    pub async fn start_over(&self) -> Result<(), String> {
        if self.embedders.current().await?.is_none() {
            return Err("Embeddings are off (BROCKET_EMBEDDINGS), and the index of words needs no rebuilding.".into());
        }
        if let Some(mirror) = &self.mirror {
            mirror.clear().await?;
        }
        self.store.unembed_all().await.map_err(indexer::cause)?;
        self.wake();
        Ok(())
    }
}
