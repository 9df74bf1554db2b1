//! Each user's limits as this process last saw them, and their rate of requests.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use axum::extract::MatchedPath;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use brocket_protocol::id::UserId;
use brocket_protocol::limits::{LimitTable, UserLimits};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use crate::{ApiError, User};

/// How long a change may take to reach this process.
const FRESH: Duration = Duration::from_secs(2);
/// How long a request waits for a source that neither answers nor refuses.
const PATIENCE: Duration = Duration::from_secs(1);

/// Where the limits and the counts are kept, for all replicas.
#[async_trait]
pub trait LimitSource: Send + Sync {
    async fn limits(&self) -> Result<LimitTable, ApiError>;
    /// Counts a request, or says how long it is until there is room for one.
    async fn count_request(&self, user: UserId, per_minute: u32) -> Result<Option<Duration>, ApiError>;
}

pub struct Limiter {
    source: Box<dyn LimitSource>,
    known: Mutex<(LimitTable, Option<Instant>)>,
    /// Held while the source is asked. It is handed on in turn, so only those who need the answer queue for it.
    asking: tokio::sync::Mutex<()>,
    /// Who has to wait until when, at which rate. A flood is refused from here, and costs the source nothing.
    waiting: Mutex<HashMap<UserId, (Instant, u32)>>,
}

impl Limiter {
    pub fn new(source: impl LimitSource + 'static) -> Arc<Self> {
        Arc::new(Self {
            source: Box::new(source),
            known: Mutex::default(),
            asking: Default::default(),
            waiting: Mutex::default(),
        })
    }

    /// While the source is away, the last ones that it gave.
    pub async fn of(&self, user: UserId) -> UserLimits {
        if let Some(limits) = self.fresh(user) {
            return limits;
        }
        let _turn = self.asking.lock().await;
        if let Some(limits) = self.fresh(user) {
            return limits;
        }
        let answer = timeout(PATIENCE, self.source.limits()).await;
        let mut known = self.known.lock();
        if let Ok(Ok(table)) = answer {
            known.0 = table;
        }
        known.1 = Some(Instant::now());
        known.0.of(user)
    }

    fn fresh(&self, user: UserId) -> Option<UserLimits> {
        let known = self.known.lock();
        known.1.filter(|asked| asked.elapsed() < FRESH).map(|_| known.0.of(user))
    }

    /// Call it after a change.
    pub async fn forget(&self) {
        let _turn = self.asking.lock().await;
        self.known.lock().1 = None;
    }

    /// Admins are let through, so that no setting can keep them from changing it. So is whoever stops work or signs out.
    pub(crate) async fn refusal(&self, user: &User, request: &Parts) -> Option<Response> {
        let route = request.extensions.get::<MatchedPath>().map_or("", MatchedPath::as_str);
        if user.admin || ["/cancel", "/auth/logout", "/account/sessions"].iter().any(|end| route.ends_with(end)) {
            return None;
        }
        let (wait, rate) = self.wait_of(user.id).await?;
        let seconds = wait.as_millis().div_ceil(1000).max(1).to_string();
        let detail = format!("You have reached your limit of {rate} requests a minute. Try again in {seconds} s.");
        Some(([(header::RETRY_AFTER, seconds)], ApiError::new(StatusCode::TOO_MANY_REQUESTS, detail)).into_response())
    }

    /// How long the user has to wait, and at which rate. Nobody waits because the source is away.
    async fn wait_of(&self, user: UserId) -> Option<(Duration, u32)> {
        let rate = self.of(user).await.requests_per_minute?;
        let (noted, now) = (self.waiting.lock().get(&user).copied(), Instant::now());
        if let Some((until, _)) = noted.filter(|(until, then)| *until > now && *then == rate) {
            return Some((until - now, rate));
        }
        let wait = timeout(PATIENCE, self.source.count_request(user, rate)).await.ok()?.ok()??;
        self.waiting.lock().insert(user, (now + wait, rate));
        Some((wait, rate))
    }
}
