//! Takes in what the runtime says of threads: their turns, and that they are to be forgotten.

use std::collections::HashSet;

use axum::http::Method;
use brocket_memory::secrets::redact;
use brocket_protocol::id::UserId;
use brocket_protocol::memory::facts::Said;
use brocket_protocol::memory::passage::{MemorySource, SourceKind};
use brocket_protocol::recall::ThreadNews;
use brocket_service::ApiError;
use brocket_store::gateway::{NewPassage, PassageChange};
use futures_util::{StreamExt, stream};

use super::scope;
use crate::state::{App, store_failure};

const THREADS_AT_ONCE: usize = 4;

/// Says for each thread whether it was taken in. The runtime sends the others again.
pub(crate) async fn take(app: &App, news: Vec<ThreadNews>) -> Vec<bool> {
    let take = |news: ThreadNews| {
        let app = app.clone();
        async move {
            let taken = take_one(&app, &news).await;
            taken
                .inspect_err(|error| tracing::warn!(thread_id = %news.thread, %error, "memory cannot take a thread in"))
                .is_ok()
        }
    };
    stream::iter(news).map(take).buffered(THREADS_AT_ONCE).collect().await
}

async fn take_one(app: &App, news: &ThreadNews) -> Result<(), ApiError> {
    let ThreadNews { user, thread, forget, model, records } = news;
    let records = if app.facts.settings.enabled { records.as_slice() } else { &[] };
    // A turn can end after its agent was deleted.
    let agents: HashSet<String> = records.iter().filter_map(|record| scope(record.agent.as_deref())).collect();
    let gone = app.agents.unknown(*user, agents.clone()).await?;
    let records: Vec<_> = records
        .iter()
        .filter(|record| scope(record.agent.as_deref()).is_none_or(|name| !gone.contains(&name)))
        .collect();
    let mut changes = Vec::new();
    if *forget {
        app.facts.forget_thread(*user, thread).await?;
        changes.push(PassageChange::ForgetSource(SourceKind::Thread, thread.to_string()));
    }
    let source =
        MemorySource { thread_id: Some(thread.clone()), ..MemorySource::new(SourceKind::Thread, thread.as_str()) };
    for record in &records {
        changes.push(PassageChange::Put(NewPassage {
            source: source.clone(),
            item: record.id.clone(),
            scope: scope(record.agent.as_deref()),
            speaker: Some(record.speaker.clone()),
            text: redact(&record.text).into_owned(),
            at: Some(record.at),
            pinned: false,
        }));
    }
    if !changes.is_empty() {
        app.memory.change(*user, &changes).await.map_err(store_failure)?;
    }
    let said = records.iter().filter(|record| record.learn).map(|record| Said {
        thread_id: thread.clone(),
        message_id: record.id.clone(),
        agent: scope(record.agent.as_deref()),
        model: model.clone(),
        text: record.text.clone(),
        at: record.at,
    });
    app.facts.enqueue(*user, said.collect()).await?;
    // A deletion since the first look may have missed what was just written.
    for name in app.agents.unknown(*user, &agents - &gone).await? {
        super::forget_agent(app, *user, &name).await?;
    }
    Ok(())
}

fn at_runtime(user: UserId) -> String {
    format!("/internal/runtime/users/{user}/memory-feed")
}

/// The user's threads with turns that are still on their way. A runtime that is away has none to tell of.
pub(crate) async fn waiting(app: &App, user: UserId) -> u64 {
    app.runtime.call(Method::GET, &at_runtime(user), None::<&()>).await.unwrap_or_default()
}

/// So that turns from before a user cleared their memory do not arrive after it.
pub(crate) async fn discard(app: &App, user: UserId) -> Result<(), ApiError> {
    Ok(app.runtime.call(Method::DELETE, &at_runtime(user), None::<&()>).await?)
}
