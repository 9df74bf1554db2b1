//! Finds threads by their titles, which the runtime has, and by what was said in them, which memory has.

use axum::http::Method;
use brocket_memory::Filter;
use brocket_protocol::conversation_search::{FoundConversation, SearchConversations};
use brocket_protocol::id::{ThreadId, UserId};
use brocket_protocol::memory::passage::{MemoryTier, Passage, Scope, SourceKind};
use brocket_protocol::thread::{SearchThreads, ThreadOrder};
use brocket_service::ApiError;

use crate::memory::filter;
use crate::state::App;

const QUERY_CHARS: usize = 500;
const MOST_THREADS: u32 = 100;
/// One long thread can hold many of the best messages.
const MESSAGES: usize = 200;
const SNIPPET_CHARS: usize = 110;

/// Threads with a matching title come first, newest first. The others follow by their best message.
pub(crate) async fn find(
    app: &App,
    user: UserId,
    search: SearchConversations,
) -> Result<Vec<FoundConversation>, ApiError> {
    let (query, limit) = (search.query.replace(char::is_control, " "), search.limit.unwrap_or(20));
    if query.trim().is_empty() || query.chars().count() > QUERY_CHARS {
        return Err(ApiError::unprocessable(format!("`query` must have 1 to {QUERY_CHARS} characters.")));
    }
    if !(1..=MOST_THREADS).contains(&limit) {
        return Err(ApiError::unprocessable(format!("`limit` must be between 1 and {MOST_THREADS}.")));
    }
    let titled = SearchThreads { title: Some(query.clone()), limit: Some(limit), ..SearchThreads::default() };
    let (mut found, best) = tokio::try_join!(threads(app, user, titled), best_messages(app, user, &query))?;

    let ids: Vec<_> = best.iter().map(|(thread, _)| thread.clone()).collect();
    if !ids.is_empty() {
        // This also drops a thread that has been deleted, and that memory has yet to forget.
        let named = SearchThreads { limit: Some(ids.len() as u32), ids: Some(ids.clone()), ..SearchThreads::default() };
        let mut others = threads(app, user, named).await?;
        others.retain(|other| found.iter().all(|titled| titled.thread_id != other.thread_id));
        others.sort_by_key(|other| ids.iter().position(|id| *id == other.thread_id));
        found.extend(others);
    }
    found.truncate(limit as usize);
    for thread in &mut found {
        if let Some((_, message)) = best.iter().find(|(id, _)| *id == thread.thread_id) {
            let line = message.text.split_whitespace().collect::<Vec<_>>().join(" ");
            thread.snippet = Some(brocket_memory::excerpt(&line, &query, SNIPPET_CHARS));
            thread.message_id.clone_from(&message.message_id);
        }
    }
    Ok(found)
}

async fn threads(app: &App, user: UserId, search: SearchThreads) -> Result<Vec<FoundConversation>, ApiError> {
    let select = ["thread_id", "title", "updated_at", "archived"].map(str::to_owned).to_vec();
    let search = SearchThreads { select: Some(select), sort_by: Some(ThreadOrder::UpdatedAt), ..search };
    Ok(app.runtime.call(Method::POST, &format!("/internal/runtime/users/{user}/thread-search"), Some(&search)).await?)
}

/// One for each thread, the best first.
async fn best_messages(app: &App, user: UserId, query: &str) -> Result<Vec<(ThreadId, Passage)>, ApiError> {
    let filter = Filter { tiers: &[MemoryTier::Episode], relevant_only: true, ..filter(Scope::All, MESSAGES) };
    let hits = app.memory.search(user, query, filter).await?.results;
    let mut best: Vec<(ThreadId, Passage)> = Vec::new();
    for hit in hits.into_iter().filter(|hit| hit.passage.source.kind == SourceKind::Thread) {
        if let Ok(thread) = hit.passage.source.id.parse::<ThreadId>()
            && best.iter().all(|(listed, _)| *listed != thread)
        {
            best.push((thread, hit.passage));
        }
    }
    Ok(best)
}
