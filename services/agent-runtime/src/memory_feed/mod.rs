//! Tells the gateway's memory of the turns that have ended and the threads that are to be forgotten: at least
//! once, and off every run's path.

mod records;

use std::sync::Arc;
use std::time::Duration;

use axum::http::Method;
use brocket_protocol::id::{ThreadId, UserId};
use brocket_protocol::recall::{ThreadNews, remembers};
use brocket_store::runtime::Backlog;

use crate::App;
use crate::error::Result;

/// The wait before what a replica failed to send is tried again.
const LEASE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_secs(2);
/// After a delivery, so that a busy server sends many turns in the next.
const GATHER: Duration = Duration::from_millis(50);
const THREADS_A_DELIVERY: u32 = 32;
const BYTES_A_CALL: usize = 1 << 20;
/// How long a client waits for its thread to be forgotten. It happens later if not by then.
const CATCH_UP_LIMIT: Duration = Duration::from_secs(3);

pub(crate) async fn deliver_for_ever(app: Arc<App>) {
    loop {
        let woken = tokio::time::timeout(POLL, app.hub.local.memory.notified()).await.is_ok();
        let mut is_due = woken || app.store.has_due_backlogs().await.unwrap_or_default();
        while is_due {
            if let Err(error) = deliver(&app, None).await {
                tracing::warn!(%error, "cannot pass turns on to memory; they are kept for another try");
                break;
            }
            tokio::time::sleep(GATHER).await;
            is_due = app.store.has_due_backlogs().await.unwrap_or_default();
        }
    }
}

/// So that a search just after a deletion or an opt-out no longer finds the thread, or any of the user's.
pub(crate) async fn catch_up(app: &App, owner: UserId, thread: Option<&ThreadId>) {
    let sending = async {
        while app.store.count_backlogs(owner, thread).await? > 0 {
            if !deliver(app, thread).await? {
                tokio::time::sleep(GATHER).await;
            }
        }
        Result::Ok(())
    };
    if let Ok(Err(error)) = tokio::time::timeout(CATCH_UP_LIMIT, sending).await {
        tracing::warn!(%error, "memory will hear of the thread later");
    }
}

/// Says whether there was anything to claim.
async fn deliver(app: &App, thread: Option<&ThreadId>) -> Result<bool> {
    let backlogs = app.store.claim_backlogs(thread, LEASE, THREADS_A_DELIVERY).await?;
    let (mut batch, mut bytes) = (Vec::new(), 0);
    for backlog in &backlogs {
        match records::read(app, backlog).await {
            Ok(page) => {
                bytes += page.records.iter().map(|record| size_of_val(record) + record.text.len()).sum::<usize>();
                let (user, thread) = (backlog.owner, backlog.thread.clone());
                batch.push((
                    (backlog, page.reached),
                    ThreadNews { user, thread, forget: backlog.forget, model: page.model, records: page.records },
                ));
            }
            Err(error) => tracing::warn!(thread_id = %backlog.thread, %error, "cannot read a thread for memory"),
        }
        if bytes >= BYTES_A_CALL {
            send(app, std::mem::take(&mut batch)).await?;
            bytes = 0;
        }
    }
    send(app, batch).await?;
    Ok(!backlogs.is_empty())
}

async fn send(app: &App, batch: Vec<((&Backlog, u32), ThreadNews)>) -> Result<()> {
    if batch.is_empty() {
        return Ok(());
    }
    let (claims, news): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
    let taken: Vec<bool> = app.gateway.call(Method::POST, "/internal/memory/feed", Some(&news)).await?;
    let sent: Vec<_> = claims.into_iter().zip(taken).filter_map(|(claim, taken)| taken.then_some(claim)).collect();
    if sent.is_empty() {
        return Ok(());
    }
    for ((backlog, _), held) in sent.iter().zip(app.store.settle_backlogs(&sent).await?) {
        // The lease ran out, so another replica may have had the thread forgotten before these turns arrived.
        if !held && !app.store.thread(backlog.owner, &backlog.thread).await?.is_some_and(|it| remembers(&it.metadata)) {
            app.store.forget_again(backlog.owner, &backlog.thread).await?;
        }
    }
    Ok(())
}
