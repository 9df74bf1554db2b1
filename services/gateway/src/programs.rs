//! The program agents that runs are offered. The sandbox manager keeps them, and is asked at most once a second.

use std::time::{Duration, Instant};

use axum::http::Method;
use brocket_protocol::program::ProgramOffer;
use brocket_service::{ApiError, CallError, Client};
use parking_lot::Mutex;

/// For so long a run may miss a change that was made on disk, or through another gateway.
const FRESH: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Programs {
    /// With the time at which they were asked for. Runs that start together wait for one answer.
    known: tokio::sync::Mutex<Option<(Instant, Vec<ProgramOffer>)>>,
    changed: Mutex<Option<Instant>>,
}

impl Programs {
    pub async fn offers(&self, manager: &Client, afresh: bool) -> Result<Vec<ProgramOffer>, ApiError> {
        let since = if afresh { Some(Instant::now()) } else { *self.changed.lock() };
        let mut known = self.known.lock().await;
        if known.as_ref().is_none_or(|(asked, _)| Some(*asked) < since || (!afresh && asked.elapsed() > FRESH)) {
            let (asked, route) = (Instant::now(), format!("/internal/program-offers?afresh={afresh}"));
            match (manager.call(Method::GET, &route, None::<&()>).await, &mut *known) {
                (Ok(offers), known) => *known = Some((asked, offers)),
                // The last list serves while the manager is away.
                (Err(CallError::Unreachable { .. }), Some((asked, _))) => *asked = Instant::now(),
                (Err(error), _) => return Err(error.into()),
            }
        }
        Ok(known.iter().flat_map(|(_, offers)| offers).cloned().collect())
    }

    pub fn have_changed(&self) {
        *self.changed.lock() = Some(Instant::now());
    }
}
