//! A page of a thread's checkpoints.

use std::sync::Arc;

use brocket_agent::State;
use brocket_protocol::id::{EntryId, ThreadId};
use brocket_protocol::thread::{CheckpointRef, HistoryRequest};
use serde_json::json;

use crate::error::Result;
use crate::{App, query, views};

const CHECKPOINTS_A_SCAN: u32 = 200;

/// Newest first, from every branch.
pub(crate) async fn history(app: &App, thread: &ThreadId, request: &HistoryRequest) -> Result<Vec<Arc<State>>> {
    let (limit, _) = query::page(request.limit, 10, None)?;
    if let Some(only) = request.checkpoint.as_ref().and_then(CheckpointRef::id) {
        return Ok(vec![app.states.at_checkpoint(thread, only).await?]);
    }
    let wanted = json!(request.metadata.clone().unwrap_or_default());
    let size =
        if request.metadata.as_ref().is_none_or(|wanted| wanted.is_empty()) { limit } else { CHECKPOINTS_A_SCAN };
    let mut before = request.before.as_ref().and_then(CheckpointRef::id).map_or(u32::MAX, EntryId::position);
    let mut found = Vec::new();
    while found.len() < limit as usize {
        let ids = app.store.checkpoints(thread, before, size).await?;
        // Oldest first, so that each state is the one before it and a few entries.
        let mut states: Vec<Arc<State>> = Vec::new();
        for id in ids.iter().rev() {
            let state = app.states.at_entry(thread, *id, states.last().map(Arc::as_ref)).await?;
            states.extend(state);
        }
        found.extend(states.into_iter().rev().filter(|state| query::contains(&json!(views::metadata(state)), &wanted)));
        match ids.last() {
            Some(oldest) if ids.len() == size as usize => before = oldest.position(),
            _ => break,
        }
    }
    found.truncate(limit as usize);
    Ok(found)
}
