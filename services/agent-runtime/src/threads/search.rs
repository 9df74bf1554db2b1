//! Finding and counting threads.

use std::sync::Arc;

use brocket_agent::State;
use brocket_protocol::id::UserId;
use brocket_protocol::thread::{SearchThreads, Thread};
use brocket_store::runtime::{ThreadFilter, ThreadRow};
use serde_json::json;

use crate::error::{Error, Result};
use crate::query::{self, MAX_PAGE, Selection};
use crate::{App, views};

const MAX_EXTRACTS: usize = 10;

/// Each thread is written out only as the reply is sent.
pub(crate) async fn search(
    app: &App,
    owner: UserId,
    search: SearchThreads,
) -> Result<impl Iterator<Item = Vec<u8>> + use<>> {
    let (limit, offset) = query::page(search.limit, 10, search.offset)?;
    let (selection, paths) = (Selection::of::<Thread>(search.select.clone())?, search.extract.clone());
    if paths.as_ref().is_some_and(|paths| paths.len() > MAX_EXTRACTS) {
        return Err(Error::Invalid(format!("`extract` can name at most {MAX_EXTRACTS} paths.")));
    }
    let mut rows = Vec::new();
    if is_plain(&search) {
        rows = app.store.search_threads(owner, &filter(&search)?, order(&search), (limit, offset)).await?;
    } else {
        let mut seen = 0;
        scan(app, owner, &search, |row| {
            seen += 1;
            rows.extend((seen > offset).then_some(row));
            rows.len() < limit as usize
        })
        .await?;
    }
    let needs_state = paths.is_some() || selection.has("values") || selection.has("interrupts");
    let mut found = Vec::new();
    for row in rows {
        let state = if needs_state { state_of(app, &row).await? } else { None };
        found.push((row, state));
    }
    Ok(found.into_iter().map(move |(row, state)| {
        let thread = views::thread(row, state.as_deref());
        let Some(paths) = &paths else { return selection.bytes(&thread) };
        let (whole, mut chosen) = (json!(thread), selection.value(&thread));
        chosen["extracted"] = paths.iter().map(|(name, path)| (name, query::extract(&whole, path))).collect();
        query::to_bytes(&chosen)
    }))
}

pub(crate) async fn count(app: &App, owner: UserId, search: SearchThreads) -> Result<u32> {
    if is_plain(&search) {
        return Ok(app.store.count_threads(owner, &filter(&search)?).await?);
    }
    let mut count = 0;
    scan(app, owner, &search, |_| {
        count += 1;
        true
    })
    .await?;
    Ok(count)
}

/// Whether the database can decide alone.
fn is_plain(search: &SearchThreads) -> bool {
    search.title.is_none() && [&search.metadata, &search.values].into_iter().flatten().all(|wanted| wanted.is_empty())
}

fn order(search: &SearchThreads) -> (brocket_protocol::thread::ThreadOrder, brocket_protocol::thread::SortOrder) {
    (search.sort_by.unwrap_or_default(), search.sort_order.unwrap_or_default())
}

fn filter(search: &SearchThreads) -> Result<ThreadFilter> {
    let ids = search.ids.clone().filter(|ids| !ids.is_empty());
    if ids.as_ref().is_some_and(|ids| ids.len() > MAX_PAGE as usize) {
        return Err(Error::Invalid(format!("`ids` can name at most {MAX_PAGE} threads.")));
    }
    let metadata = search.metadata.clone().unwrap_or_default();
    Ok(ThreadFilter { ids, status: search.status, pinned: search.pinned, archived: search.archived, metadata })
}

/// Passes each match to `take`, in order, until it returns false.
async fn scan(app: &App, owner: UserId, search: &SearchThreads, mut take: impl FnMut(ThreadRow) -> bool) -> Result<()> {
    let (filter, values) = (filter(search)?, search.values.as_ref().filter(|wanted| !wanted.is_empty()));
    // SQLite's LIKE knows the cases of ASCII alone.
    let words = search.title.as_deref().map(super::title).transpose()?.map(|words| words.to_lowercase());
    let has_words = |row: &ThreadRow| {
        words.as_ref().is_none_or(|words| {
            let title = row.title.as_deref().unwrap_or_default().to_lowercase();
            words.split(' ').all(|word| title.contains(word))
        })
    };
    let mut size = 128;
    let mut rows = app.store.search_threads(owner, &filter, order(search), (size, 0)).await?;
    loop {
        let last = rows.get(size as usize - 1).cloned();
        for row in rows.into_iter().filter(|row| has_words(row) && query::has_all(&row.metadata, &filter.metadata)) {
            if let Some(wanted) = values {
                let values = json!(state_of(app, &row).await?.map(|state| state.values()));
                if !values.as_object().is_some_and(|values| query::has_all(values, wanted)) {
                    continue;
                }
            }
            if !take(row) {
                return Ok(());
            }
        }
        let Some(last) = last else { return Ok(()) };
        // An order that has no index is sorted anew for each page, so the pages grow.
        size = (size * 2).min(16_384);
        rows = app.store.threads_after(&last, &filter, order(search), size).await?;
    }
}

/// `None` for a thread that was deleted or rolled back since its row was read.
async fn state_of(app: &App, row: &ThreadRow) -> Result<Option<Arc<State>>> {
    match app.states.of(row).await {
        Err(Error::Store(brocket_store::StoreError::Unmet(_))) => Ok(None),
        other => other.map(Some),
    }
}
