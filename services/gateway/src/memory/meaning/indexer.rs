//! Gives each passage its vector, in the background. What is left to do is read from SQL, so a crash loses only the
//! batch in hand.

use std::sync::Arc;
use std::time::Duration;

use brocket_store::gateway::Unembedded;

use super::Meaning;
use super::embedders::{Embedder, Failure};
use super::local::Pace;

const BATCH: u32 = 64;
/// Finds what another process left undone, and a collection that has vanished.
const POLL: Duration = Duration::from_secs(10);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(30);
const SHORTEST_TRY: usize = 200;

pub(super) fn cause(error: impl std::fmt::Display) -> String {
    format!("{error}.")
}

pub(super) async fn keep_up(meaning: Arc<Meaning>) {
    let mut retry = FIRST_RETRY;
    loop {
        match meaning.index_some().await {
            Ok(more) => {
                retry = FIRST_RETRY;
                if !more {
                    drop(tokio::time::timeout(POLL, meaning.work.notified()).await);
                }
            }
            Err(cause) => {
                if retry == FIRST_RETRY {
                    tracing::warn!(cause, "memories are found by their words only until this is mended");
                }
                tokio::time::sleep(retry).await;
                retry = LAST_RETRY.min(retry * 2);
            }
        }
    }
}

impl Meaning {
    /// Does one batch, and says whether there may be more. Embedding and mirroring each go on while the other fails.
    pub async fn index_some(&self) -> Result<bool, String> {
        let embedder = self.embedders.current().await;
        let space = embedder.iter().flatten().next().map(|embedder| embedder.space.clone());
        let embedded = match embedder {
            Ok(Some(embedder)) => self.embed_some(&embedder).await,
            other => other.map(|_| false),
        };
        let mirrored = match &self.mirror {
            Some(mirror) => mirror.step(space.as_deref()).await,
            None => Ok(false),
        };
        let progressed = embedded == Ok(true) || mirrored == Ok(true);
        let outcome = self.indexing.watch(embedded.and(mirrored));
        if progressed { Ok(true) } else { outcome }
    }

    async fn embed_some(&self, embedder: &Embedder) -> Result<bool, String> {
        let passages = self.store.unembedded(&embedder.space, BATCH).await.map_err(cause)?;
        if passages.is_empty() {
            return Ok(false);
        }
        let vectors = vectors_of(embedder, &passages).await?;
        let packed: Vec<_> =
            passages.into_iter().zip(vectors.iter().map(|vector| brocket_embed::pack(vector))).collect();
        self.store.set_vectors(&embedder.space, &packed).await.map_err(cause)?;
        Ok(true)
    }
}

/// One text that an endpoint refuses must not hold up the rest. It is tried shorter, and at last gets no vector.
async fn vectors_of(embedder: &Embedder, passages: &[Unembedded]) -> Result<Vec<Vec<f32>>, Failure> {
    match embedder.embed(passages.iter().map(|passage| passage.text.clone()).collect(), Pace::Idle).await {
        Err(Failure::Refused(_)) => {}
        outcome => return outcome,
    }
    // If this is refused too, the texts are not to blame.
    embedder.embed(vec!["test".into()], Pace::Idle).await?;
    let mut vectors = Vec::new();
    for passage in passages {
        let mut text = passage.text.as_str();
        vectors.push(loop {
            match embedder.embed(vec![text.into()], Pace::Idle).await {
                Ok(vectors) => break vectors.concat(),
                Err(Failure::Refused(_)) if text.len() > SHORTEST_TRY => {
                    text = &text[..text.floor_char_boundary(text.len() / 2)];
                }
                Err(Failure::Refused(cause)) => {
                    tracing::warn!(passage = %passage.id, cause, "a memory will be found by its words only");
                    break Vec::new();
                }
                Err(down) => return Err(down),
            }
        });
    }
    Ok(vectors)
}
