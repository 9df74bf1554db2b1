//! What clients do to threads.

mod conversation;
pub(crate) mod feedback;
mod fork;
mod history;
mod outline;
mod search;
pub(crate) mod sharing;

use std::sync::Arc;
use std::time::Duration;

use axum::http::Method;
use brocket_agent::{Draft, State, input};
use brocket_protocol::Object;
use brocket_protocol::id::{EntryId, ThreadId, UserId};
use brocket_protocol::journal::Event;
use brocket_protocol::recall::remembers;
use brocket_protocol::run::CancelAction;
use brocket_protocol::thread::{CreateThread, IfExists, PatchThread, ThreadStatus, Ttl, UpdateState};
use brocket_store::StoreError;
use brocket_store::runtime::{Arrangement, NewThread, Seed, ThreadRow};
pub(crate) use conversation::{compact, suggest};
pub(crate) use fork::{branch, copy};
pub(crate) use history::history;
pub(crate) use outline::outline;
pub(crate) use search::{count, search};
use serde::de::IgnoredAny;

use crate::error::{Error, Result};
use crate::{App, query, runs};

const MAX_METADATA_BYTES: usize = 256 << 10;
const MAX_SUPERSTEP_UPDATES: usize = 1000;
/// How long a deletion waits for the thread's runs to stop.
const STOP_LIMIT: Duration = Duration::from_secs(30);

pub(crate) async fn find(app: &App, owner: UserId, id: &ThreadId) -> Result<ThreadRow> {
    app.store.thread(owner, id).await?.ok_or_else(|| Error::NoThread(id.clone()))
}

/// The sandbox manager's route for a thread's files.
pub(crate) fn files_route(id: &ThreadId, rest: &str) -> String {
    format!("/internal/threads/{id}{rest}")
}

pub(crate) async fn create(app: &App, owner: UserId, create: CreateThread) -> Result<ThreadRow> {
    crate::limits::check_storage(app, owner).await?;
    let updates: Vec<_> = create.supersteps.into_iter().flatten().flat_map(|step| step.updates).collect();
    if updates.len() > MAX_SUPERSTEP_UPDATES {
        return Err(Error::Invalid(format!("`supersteps` can hold at most {MAX_SUPERSTEP_UPDATES} updates.")));
    }
    let mut draft = Draft::new(State::default(), 0, None);
    let mut messages = 0;
    for update in &updates {
        write(&mut draft, update, false)?;
        messages += draft.state().step_writes().0.len();
        if messages > input::MAX_MESSAGES {
            return Err(Error::Invalid(format!("`supersteps` can write at most {} messages.", input::MAX_MESSAGES)));
        }
    }
    let thread = NewThread {
        id: create.thread_id.unwrap_or_else(ThreadId::random),
        owner,
        metadata: bounded(create.metadata.unwrap_or_default())?,
        hidden: false,
        ttl: lifetime(create.ttl)?,
        seed: seed(draft).0,
    };
    match app.store.create_thread(&thread).await {
        Err(StoreError::Duplicate) => {
            let existing = app.store.thread(owner, &thread.id).await?;
            let existing = existing.filter(|_| create.if_exists == Some(IfExists::DoNothing));
            existing.ok_or_else(|| Error::Conflict(format!("The thread id {} is taken.", thread.id)))
        }
        created => Ok(created?),
    }
}

pub(crate) async fn patch(app: &App, owner: UserId, id: &ThreadId, patch: PatchThread) -> Result<ThreadRow> {
    let ttl = lifetime(patch.ttl)?;
    let title = patch.title.as_deref().map(title).transpose()?;
    let arrangement = Arrangement { title, pinned: patch.pinned, archived: patch.archived };
    if arrangement != Arrangement::default() {
        let thread = find(app, owner, id).await?;
        // Checked here as well, so that a refused request changes nothing.
        bounded(thread.metadata.into_iter().chain(patch.metadata.clone().unwrap_or_default()).collect())?;
        app.store.arrange_thread(id, &arrangement).await?;
        if patch.metadata.is_none() && ttl.is_none() {
            return find(app, owner, id).await;
        }
    }
    loop {
        let thread = find(app, owner, id).await?;
        let mut metadata = thread.metadata.clone();
        metadata.extend(patch.metadata.clone().unwrap_or_default());
        let opts_out = remembers(&thread.metadata) && !remembers(&metadata);
        if app.store.replace_metadata(&thread, &bounded(metadata)?, ttl).await? {
            if opts_out {
                crate::memory_feed::catch_up(app, owner, Some(id)).await;
            }
            return find(app, owner, id).await;
        }
    }
}

/// On one line.
fn title(text: &str) -> Result<String> {
    let words = text.split(|it: char| it.is_whitespace() || it.is_control()).filter(|word| !word.is_empty());
    let line = words.take(input::MAX_TITLE_CHARS).collect::<Vec<_>>().join(" ");
    if line.is_empty() || line.chars().count() > input::MAX_TITLE_CHARS {
        return Err(Error::Invalid(format!("`title` must have 1 to {} characters.", input::MAX_TITLE_CHARS)));
    }
    Ok(line)
}

async fn rename(app: &App, id: &ThreadId, title: Option<String>) -> Result<()> {
    Ok(app.store.arrange_thread(id, &Arrangement { title, ..Arrangement::default() }).await?)
}

/// Returns the new checkpoint.
pub(crate) async fn update_state(app: &App, thread: &ThreadRow, update: &UpdateState) -> Result<EntryId> {
    crate::limits::check_storage(app, thread.owner).await?;
    if !thread.metadata.contains_key("graph_id") {
        return Err(Error::BadRequest("The thread has no `graph_id` yet. Start a run, or set one in its metadata."));
    }
    if thread.status == ThreadStatus::Busy {
        return Err(Error::Busy);
    }
    let head = app.states.of(thread).await?;
    let checkpoint = runs::named_checkpoint(update.checkpoint.as_ref(), update.checkpoint_id);
    let earlier = checkpoint.filter(|id| head.mark().is_none_or(|mark| mark.id != *id));
    let start = match earlier {
        Some(checkpoint) => app.states.at_checkpoint(&thread.id, checkpoint).await?,
        None => head,
    };
    let mut draft = Draft::new(Arc::unwrap_or_clone(start), thread.last_position, None);
    let checkpoint = write(&mut draft, update, earlier.is_some())?;
    let (seed, state) = seed(draft);
    app.store.extend_thread(thread, &seed).await?;
    // DeerFlow's clients rename a thread this way, and the later name must win.
    if thread.renamed && state.step_writes().1.iter().any(|key| key == "title") {
        rename(app, &thread.id, seed.title).await?;
    }
    app.states.keep(&thread.id, Arc::new(state));
    Ok(checkpoint)
}

/// Stops the thread's runs, then removes its sub-agents' threads and its files, then the thread: a crash leaves no file without an owner.
pub(crate) async fn delete(app: &App, thread: &ThreadRow) -> Result<()> {
    let attempts = async {
        loop {
            stop_runs(app, &thread.id).await?;
            for child in app.store.own_child_threads(&thread.id).await? {
                stop_runs(app, &child).await?;
                match app.store.delete_thread(&child).await {
                    Ok(()) | Err(StoreError::Unmet(0)) => app.states.forget(&child),
                    Err(other) => return Err(other.into()),
                }
            }
            app.sandboxes.call::<(), IgnoredAny>(Method::DELETE, &files_route(&thread.id, ""), None).await?;
            match app.store.delete_thread(&thread.id).await {
                Ok(()) | Err(StoreError::Unmet(0)) => return Ok(()),
                Err(StoreError::Unmet(_)) => {}
                Err(other) => return Err(other.into()),
            }
        }
    };
    let deleted = tokio::time::timeout(STOP_LIMIT, attempts).await.unwrap_or(Err(Error::Busy));
    app.states.forget(&thread.id);
    if deleted.is_ok() && !thread.hidden {
        crate::memory_feed::catch_up(app, thread.owner, Some(&thread.id)).await;
    }
    deleted
}

async fn stop_runs(app: &App, thread: &ThreadId) -> Result<()> {
    for run in runs::cancel(app, thread, None, CancelAction::Interrupt).await? {
        runs::ended(app, run).await?;
    }
    Ok(())
}

fn write(draft: &mut Draft, update: &UpdateState, rewind: bool) -> Result<EntryId> {
    let values = update.values.as_ref().or(update.command.as_ref().and_then(|command| command.update.as_ref()));
    let update = input::update(values, draft.state()).map_err(Error::Invalid)?;
    draft.open(rewind);
    let id = draft.push(Event::Written(update.unwrap_or_default()));
    draft.close_step();
    Ok(id)
}

pub(crate) fn seed(draft: Draft) -> (Seed, State) {
    let (state, entries) = draft.into_parts();
    (Seed { path: None, entries, title: state.other_values().title.clone(), paused: state.is_paused() }, state)
}

fn lifetime(ttl: Option<Ttl>) -> Result<Option<Duration>> {
    ttl.map(|ttl| query::span("ttl", ttl.ttl, Duration::from_secs(60))).transpose()
}

fn bounded(metadata: Object) -> Result<Object> {
    if query::to_bytes(&metadata).len() > MAX_METADATA_BYTES {
        return Err(Error::Invalid(format!("A thread's `metadata` has at most {} KiB.", MAX_METADATA_BYTES >> 10)));
    }
    Ok(metadata)
}
