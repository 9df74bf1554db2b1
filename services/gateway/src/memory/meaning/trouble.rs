//! The last failure of something that search depends on, so that each search need not wait to meet it again.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

const FRESH: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Trouble(Mutex<Option<(Instant, String)>>);

impl Trouble {
    /// Until something succeeds.
    pub fn cause(&self) -> Option<String> {
        self.0.lock().as_ref().map(|(_, cause)| cause.clone())
    }

    pub fn while_fresh(&self) -> Result<(), String> {
        match &*self.0.lock() {
            Some((since, cause)) if since.elapsed() < FRESH => Err(cause.clone()),
            _ => Ok(()),
        }
    }

    pub fn watch<T>(&self, outcome: Result<T, String>) -> Result<T, String> {
        *self.0.lock() = outcome.as_ref().err().map(|cause| (Instant::now(), cause.clone()));
        outcome
    }
}
