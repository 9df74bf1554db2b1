//! Users' limits and usage. The runtime keeps both, since its queue and its commits depend on them.

mod ledger;
pub(crate) mod report;
pub(crate) mod storage;

use std::sync::Arc;

use axum::http::Method;
use brocket_protocol::id::UserId;
use brocket_protocol::ledger::{Month, UsageSum};
use brocket_protocol::limits::{LimitTable, UserLimits, UserStanding};
use brocket_service::{ApiError, Client, LimitSource, Limiter};
use brocket_store::gateway::GatewayStore;

pub(crate) use self::ledger::Ledger;
use crate::state::{App, store_failure};

pub(crate) struct Limits {
    pub ledger: Ledger,
    pub limiter: Arc<Limiter>,
    store: GatewayStore,
}

impl Limits {
    pub fn new(store: GatewayStore, runtime: Client) -> Self {
        let ledger = Ledger::new(runtime);
        Self { limiter: Limiter::new(ledger.clone()), ledger, store }
    }

    pub async fn table(&self) -> Result<LimitTable, ApiError> {
        self.ledger.limits().await
    }

    /// Asks nothing for a user without a budget.
    pub async fn check_budget(&self, user: UserId) -> Result<(), ApiError> {
        if self.limiter.of(user).await.has_budget() { self.ledger.check_budget(user).await } else { Ok(()) }
    }

    pub async fn require_user(&self, id: UserId) -> Result<(), ApiError> {
        let exists = self.store.users().await.map_err(store_failure)?.iter().any(|user| user.id == id);
        exists.then_some(()).ok_or_else(|| ApiError::not_found(format!("There is no user {id}.")))
    }
}

/// Without a user, it sets the defaults. Without limits, the user goes back to those.
pub(crate) async fn set(app: &App, user: Option<UserId>, limits: Option<UserLimits>) -> Result<(), ApiError> {
    limits.as_ref().map_or(Ok(()), UserLimits::check).map_err(ApiError::unprocessable)?;
    let path = match user {
        Some(user) => app.limits.require_user(user).await.map(|()| format!("/internal/runtime/users/{user}/limits"))?,
        None => "/internal/runtime/limits".into(),
    };
    let method = if limits.is_some() { Method::PUT } else { Method::DELETE };
    app.runtime.call::<_, ()>(method, &path, limits.as_ref()).await?;
    app.limits.limiter.forget().await;
    Ok(())
}

pub(crate) async fn standing(app: &App, user: UserId) -> Result<UserStanding, ApiError> {
    let month = Month::current();
    let (table, lines, storage) =
        tokio::try_join!(app.limits.table(), app.limits.ledger.lines(Some(user), month), storage::measure(app, user))?;
    let mut used = UsageSum::default();
    lines.iter().for_each(|line| used.add(&line.sum));
    Ok(UserStanding {
        limits: table.of(user),
        own_limits: table.users.contains_key(&user),
        tokens: used.tokens(),
        cost: used.cost.values().fold(0.0, |sum, amount| sum + amount),
        renews_at: month.end(),
        storage,
    })
}
