//! Holds each user to their monthly budget and their storage. The queue holds them to their number of runs.

use std::time::Duration;

use async_trait::async_trait;
use axum::http::{Method, StatusCode};
use brocket_protocol::id::{ThreadId, UserId};
use brocket_protocol::ledger::{Month, UsageSum};
use brocket_protocol::limits::{LimitTable, StorageUse, UserLimits};
use brocket_protocol::run::CreateRun;
use brocket_protocol::time::Timestamp;
use brocket_service::{ApiError, CallError, LimitSource};
use brocket_store::StoreError;
use brocket_store::runtime::Store;

use crate::error::{Error, Result};
use crate::{App, assistants, runs};

const THREADS_A_MEASUREMENT: usize = 2000;

pub(crate) struct Stored(pub Store);

#[async_trait]
impl LimitSource for Stored {
    async fn limits(&self) -> std::result::Result<LimitTable, ApiError> {
        self.0.limits().await.map_err(unavailable)
    }

    async fn count_request(&self, user: UserId, per_minute: u32) -> std::result::Result<Option<Duration>, ApiError> {
        self.0.count_request(user, per_minute).await.map_err(unavailable)
    }
}

fn unavailable(cause: StoreError) -> ApiError {
    ApiError::unavailable(cause.to_string())
}

/// Refuses new work before anything of it is stored. An answer to a pause is let in: it may need no model.
pub(crate) async fn admit(app: &App, owner: UserId, request: &CreateRun) -> Result<()> {
    let opens_turn = brocket_agent::opens_turn(request);
    let is_workflow = request.input.is_some() && assistants::is_workflow(&request.assistant_id);
    if (opens_turn && !is_workflow) || runs::compacts(request).is_some() {
        check_budget(app, owner).await?;
    }
    if opens_turn || is_workflow { check_storage(app, owner).await } else { Ok(()) }
}

/// For a run that cannot start at once. Requests that arrive together can pass the limit by their number.
pub(crate) async fn check_waiting(app: &App, owner: UserId) -> Result<()> {
    let most = app.settings.max_waiting_runs;
    if app.store.count_waiting_runs(owner).await? < most {
        return Ok(());
    }
    let detail = format!("You have {most} runs waiting, which is the most. Try again later, or cancel some.");
    Err(CallError::Refused(ApiError::new(StatusCode::TOO_MANY_REQUESTS, detail)).into())
}

/// Refuses a user who has no room left.
pub(crate) async fn check_storage(app: &App, owner: UserId) -> Result<()> {
    lack_of_room(app, owner).await.map_or(Ok(()), |refusal| Err(refusal.into()))
}

pub(crate) async fn lack_of_room(app: &App, owner: UserId) -> Option<CallError> {
    app.limiter.of(owner).await.storage_bytes?;
    // The gateway adds what it keeps itself.
    match app.gateway.call::<(), ()>(Method::POST, &format!("/internal/users/{owner}/storage-check"), None).await {
        Err(CallError::Refused(refusal)) if refusal.status == StatusCode::INSUFFICIENT_STORAGE => {
            return Some(CallError::Refused(refusal));
        }
        Err(error) => tracing::warn!(%error, "cannot measure a user's storage, so the write is let in"),
        Ok(()) => {}
    }
    None
}

pub(crate) async fn check_budget(app: &App, owner: UserId) -> Result<()> {
    let Some(detail) = spent_budget(app, owner).await? else { return Ok(()) };
    let left = Month::current().end().micros() - Timestamp::now().micros();
    Err(Error::OverBudget { detail, renews_in: Duration::from_micros(left.unsigned_abs()) })
}

/// Why the user may call no model now, if so. It reads nothing for a user without a budget.
pub(crate) async fn spent_budget(app: &App, owner: UserId) -> std::result::Result<Option<String>, StoreError> {
    let (limits, month) = (app.limiter.of(owner).await, Month::current());
    if !limits.has_budget() {
        return Ok(None);
    }
    Ok(reached(&limits, &app.store.used_in(owner, month).await?).map(|budget| {
        let renewal = month.end().utc().date_naive();
        format!("Your monthly budget of {budget} is spent. It renews on {renewal} (UTC); an admin can raise it.")
    }))
}

fn reached(limits: &UserLimits, used: &UsageSum) -> Option<String> {
    let tokens = limits.monthly_tokens.filter(|most| used.tokens() >= *most).map(|most| format!("{most} tokens"));
    let currency = used.cost.keys().next().map_or("in cost", String::as_str);
    let cost = limits.monthly_cost.filter(|most| used.cost.values().sum::<f64>() >= *most);
    tokens.or(cost.map(|most| format!("{most} {currency}")))
}

/// Without a user, it sets the defaults. Without limits, the user goes back to those.
pub(crate) async fn set(app: &App, user: Option<UserId>, limits: Option<UserLimits>) -> Result<()> {
    app.store.set_limits(user, limits.as_ref()).await?;
    app.limiter.forget().await;
    app.hub.queue_changed();
    Ok(())
}

/// What the user's journals, files and items take.
pub(crate) async fn storage(app: &App, owner: UserId) -> Result<StorageUse> {
    let (threads, sizes): (Vec<ThreadId>, Vec<u64>) = app.store.thread_sizes(owner).await?.into_iter().unzip();
    let items = app.store.item_bytes(owner).await?;
    let mut used = StorageUse { conversations: sizes.iter().sum(), items, ..StorageUse::default() };
    for some in threads.chunks(THREADS_A_MEASUREMENT) {
        for manager in app.sandboxes.each() {
            let bytes: u64 = manager.call(Method::POST, "/internal/sizes", Some(&some)).await?;
            used.files = used.files.saturating_add(bytes);
        }
    }
    Ok(used)
}
