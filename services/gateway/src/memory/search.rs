//! One search: the indexes, the query's meaning, the ranking, and the texts from SQL.

use std::collections::HashMap;

use brocket_memory::{Closeness, Filter, NEAREST, Question, rank};
use brocket_protocol::id::{PassageId, UserId};
use brocket_protocol::memory::passage::{EVERYONE, MemoryTier, Scope};
use brocket_protocol::memory::search::{MemoryHit, MemoryResults, SearchMemory};
use brocket_protocol::time::Timestamp;
use brocket_service::ApiError;

use super::Memory;
use crate::state::store_failure;

const QUERY_CHARS: usize = 10_000;
const MOST_RESULTS: u32 = 200;
/// How many of the best the cross-encoder reads, and what its logit adds to a score.
const RERANKED: usize = 24;
const RERANK_WEIGHT: f32 = 0.3;
const RERANKED_CHARS: usize = 1000;

/// Every tier of a scope.
pub(crate) fn filter(scope: Scope<'_>, limit: usize) -> Filter<'_> {
    Filter { scope, tiers: &MemoryTier::ALL, except_thread: None, relevant_only: false, with_pinned: false, limit }
}

impl Memory {
    /// A search as the API takes it. What it returns counts as accessed.
    pub async fn search_as_asked(&self, user: UserId, asked: &SearchMemory) -> Result<MemoryResults, ApiError> {
        let limit = asked.limit.unwrap_or(10);
        if asked.query.trim().is_empty() || asked.query.chars().count() > QUERY_CHARS {
            return Err(ApiError::unprocessable(format!("`query` must have 1 to {QUERY_CHARS} characters.")));
        }
        if !(1..=MOST_RESULTS).contains(&limit) {
            return Err(ApiError::unprocessable(format!("`limit` must be between 1 and {MOST_RESULTS}.")));
        }
        let agent = super::scope(asked.agent_name.as_deref());
        let scope = if asked.all_agents == Some(true) { Scope::All } else { Scope::of(agent.as_deref()) };
        let tiers = asked.tiers.as_deref().unwrap_or(&MemoryTier::ALL);
        let found = self.search(user, &asked.query, Filter { tiers, ..filter(scope, limit as usize) }).await?;
        self.touch(&found.results);
        Ok(found)
    }

    pub async fn search(&self, user: UserId, query: &str, filter: Filter<'_>) -> Result<MemoryResults, ApiError> {
        let space = if self.meaning.searches_in_qdrant() { None } else { self.meaning.space().await };
        let indexes =
            tokio::try_join!(self.indexes.current(user, space.clone()), self.indexes.current(EVERYONE, space));
        let (own, published) = indexes.map_err(store_failure)?;
        let question = {
            let own = own.read().await;
            if own.is_empty() && published.read().await.is_empty() {
                return Ok(MemoryResults::default());
            }
            Question::new(query, Timestamp::now(), |term| own.has_speaker(term))
        };
        let (closeness, mut degraded) = match self.closeness(user, &question.topic).await {
            Ok(closeness) => (closeness, None),
            Err(cause) => (Closeness::Unknown, Some(format!("Only words were matched. {cause}"))),
        };

        let Filter { relevant_only, with_pinned, .. } = filter;
        let limit = if self.meaning.reranks() { filter.limit.max(RERANKED) } else { filter.limit };
        let (tiers, except) = (filter.tiers.to_vec(), filter.except_thread.map(str::to_owned));
        let (everyone, agent) = match filter.scope {
            Scope::Agent(name) => (false, Some(name.to_owned())),
            scope => (scope == Scope::All, None),
        };
        let (own, published) = (own.read_owned().await, published.read_owned().await);
        let ranking = tokio::task::spawn_blocking(move || {
            let scope = if everyone { Scope::All } else { Scope::of(agent.as_deref()) };
            let filter =
                Filter { scope, tiers: &tiers, except_thread: except.as_deref(), relevant_only, with_pinned, limit };
            rank(&[&own, &published], &question, &closeness, filter)
        });
        let ranked = ranking.await.map_err(ApiError::internal)?;

        let ids: Vec<_> = ranked.iter().map(|it| it.id).collect();
        let passages = self.store.passages(user, &ids).await.map_err(store_failure)?;
        let mut passages: HashMap<_, _> = passages.into_iter().map(|passage| (passage.id, passage)).collect();
        let hits = ranked.iter().filter_map(|it| {
            Some(MemoryHit { passage: passages.remove(&it.id)?, score: it.score, relevant: it.relevant })
        });
        let mut results: Vec<_> = hits.collect();
        if self.meaning.reranks() {
            let start = results.iter().take_while(|hit| with_pinned && hit.passage.pinned).count();
            let end = results.len().min(start + RERANKED);
            if let Err(cause) = self.rerank(query, &mut results[start..end]).await {
                degraded.get_or_insert(format!("The cross-encoder was left out. {cause}"));
            }
        }
        results.truncate(filter.limit);
        Ok(MemoryResults { results, degraded })
    }

    async fn closeness(&self, user: UserId, topic: &str) -> Result<Closeness, String> {
        let Some(query) = self.meaning.query(topic).await? else { return Ok(Closeness::Unknown) };
        let unrelated = query.unrelated;
        if !self.meaning.searches_in_qdrant() {
            return Ok(Closeness::Scan { vector: query.packed, unrelated });
        }
        // Some of them may be another agent's.
        let nearest = self.meaning.nearest(&[user, EVERYONE], &query, 2 * NEAREST).await?;
        Ok(Closeness::Given {
            cosines: nearest.into_iter().map(|(id, cosine)| (PassageId(id), cosine)).collect(),
            unrelated,
        })
    }

    async fn rerank(&self, query: &str, hits: &mut [MemoryHit]) -> Result<(), String> {
        let text = |MemoryHit { passage, .. }: &MemoryHit| {
            let text = brocket_memory::excerpt(&passage.text, query, RERANKED_CHARS);
            passage.speaker.as_ref().map_or_else(|| text.clone(), |speaker| format!("{speaker}: {text}"))
        };
        let logits = self.meaning.rerank(query, hits.iter().map(text).collect()).await?;
        // From the least, so that none falls behind those that were not read.
        let least = logits.iter().copied().fold(f32::INFINITY, f32::min);
        hits.iter_mut().zip(logits).for_each(|(hit, logit)| hit.score += RERANK_WEIGHT * (logit - least));
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(())
    }
}
