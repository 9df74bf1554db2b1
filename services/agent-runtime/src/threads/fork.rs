//! New threads that start where another stands or stood, with its files.

use std::sync::Arc;

use axum::http::Method;
use brocket_agent::{Draft, State};
use brocket_protocol::id::{EntryId, SnapshotId, ThreadId};
use brocket_protocol::sandbox::{ForkRequest, Snapshot, SnapshotRequest};
use brocket_protocol::thread::{Branch, CreateBranch, ThreadStatus, UpdateState};
use brocket_store::runtime::{NewThread, Seed, ThreadRow};
use serde::de::IgnoredAny;
use serde_json::json;

use super::{files_route, find, outline, rename, seed, write};
use crate::error::{Error, Result};
use crate::{App, views};

pub(crate) async fn copy(app: &App, source: &ThreadRow) -> Result<ThreadRow> {
    crate::limits::check_storage(app, source.owner).await?;
    let head = app.states.of(source).await?;
    let end = head.mark().map(|mark| mark.id);
    let state = match end {
        Some(end) if !head.at_checkpoint() => app.states.at_checkpoint(&source.id, end).await?,
        _ => head.clone(),
    };
    let mut files = state.other_values().snapshot.clone();
    if source.status != ThreadStatus::Busy && !head.is_rewound() {
        // No run has seen what was uploaded since the last one.
        let (route, request) = (files_route(&source.id, "/snapshots"), SnapshotRequest { since: files });
        files = app.sandboxes.call::<_, Snapshot>(Method::POST, &route, Some(&request)).await?.id;
    }
    let copy = fork(app, source, end, draft_after(state), files).await?;
    if !source.renamed {
        return Ok(copy);
    }
    rename(app, &copy.id, source.title.clone()).await?;
    find(app, copy.owner, &copy.id).await
}

pub(crate) async fn branch(app: &App, source: &ThreadRow, branch: CreateBranch) -> Result<Branch> {
    crate::limits::check_storage(app, source.owner).await?;
    let end = outline::first_checkpoint(app, source, &branch.message_id).await?;
    let end = end.ok_or_else(|| Error::NotFound("The thread has no message with that `message_id`.".into()))?;
    let state = app.states.at_checkpoint(&source.id, end).await?;
    // One step can write several messages.
    let later = state.messages().skip_while(|message| message.id() != branch.message_id).skip(1);
    let later: Vec<_> = later.map(|message| views::removal(message.id())).collect();
    let (files, mut draft) = (state.other_values().snapshot.clone(), draft_after(state));
    if branch.title.is_some() || !later.is_empty() {
        let values = Some(json!({"title": branch.title, "messages": later}));
        write(&mut draft, &UpdateState { values, ..UpdateState::default() }, false)?;
    }
    let thread = fork(app, source, Some(end), draft, files).await?;
    Ok(Branch { thread_id: thread.id, parent_thread_id: source.id.clone(), parent_checkpoint_id: end })
}

fn draft_after(state: Arc<State>) -> Draft {
    let last_position = state.head().map_or(0, EntryId::position);
    Draft::new(Arc::unwrap_or_clone(state), last_position, None)
}

/// The files go first, so that the new thread is never seen without them.
async fn fork(
    app: &App,
    source: &ThreadRow,
    end: Option<EntryId>,
    draft: Draft,
    snapshot: Option<SnapshotId>,
) -> Result<ThreadRow> {
    let id = ThreadId::random();
    let request = ForkRequest { source: source.id.clone(), snapshot };
    let seed = Seed { path: end.map(|end| (source.id.clone(), end)), ..seed(draft).0 };
    let thread =
        NewThread { id, owner: source.owner, metadata: source.metadata.clone(), hidden: false, ttl: None, seed };
    let created = async {
        app.sandboxes.call::<_, IgnoredAny>(Method::POST, &files_route(&thread.id, "/fork"), Some(&request)).await?;
        Ok(app.store.create_thread(&thread).await?)
    };
    let created = created.await;
    if created.is_err() && app.store.thread(thread.owner, &thread.id).await.is_ok_and(|row| row.is_none()) {
        app.sandboxes.call::<(), IgnoredAny>(Method::DELETE, &files_route(&thread.id, ""), None).await.ok();
    }
    created
}
