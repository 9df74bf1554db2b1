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
    known: Mutex<Option<Known>>,
    /// Held during a request, so that runs that start together share its answer.
    asking: tokio::sync::Mutex<()>,
    changed: Mutex<Option<Instant>>,
}

struct Known {
    offers: Vec<ProgramOffer>,
    asked: Instant,
    /// When the manager was last asked to look at the folders first.
    asked_afresh: Option<Instant>,
}

impl Programs {
    pub async fn offers(&self, manager: &Client, afresh: bool) -> Result<Vec<ProgramOffer>, ApiError> {
        let (began, changed) = (Instant::now(), *self.changed.lock());
        let usable = |age: Duration| {
            let known = self.known.lock();
            let known = known.as_ref().filter(|known| match afresh {
                true => known.asked_afresh >= Some(began),
                false => Some(known.asked) >= changed && began.saturating_duration_since(known.asked) <= age,
            });
            known.map(|known| known.offers.clone())
        };
        // A workflow's request can wait seconds for a program to load, and other runs must not wait with it.
        let is_busy = self.asking.try_lock().is_err();
        if let Some(offers) = usable(if is_busy { Duration::MAX } else { FRESH }) {
            return Ok(offers);
        }
        let _in_turn = self.asking.lock().await;
        if let Some(offers) = usable(FRESH) {
            return Ok(offers);
        }
        let (asked, route) = (Instant::now(), format!("/internal/program-offers?afresh={afresh}"));
        let answer = manager.call::<(), Vec<ProgramOffer>>(Method::GET, &route, None).await;
        let mut known = self.known.lock();
        let (offers, asked) = match (answer, known.as_ref()) {
            (Ok(offers), _) => (offers, asked),
            // The last list serves while the manager is away.
            (Err(CallError::Unreachable { .. }), Some(last)) => (last.offers.clone(), Instant::now()),
            (Err(error), _) => return Err(error.into()),
        };
        let asked_afresh = afresh.then_some(asked).or(known.as_ref().and_then(|last| last.asked_afresh));
        *known = Some(Known { offers: offers.clone(), asked, asked_afresh });
        Ok(offers)
    }

    pub fn have_changed(&self) {
        *self.changed.lock() = Some(Instant::now());
    }
}
