//! A point in a reply where the model waits for the test.

use tokio::sync::watch;

use crate::within;

#[derive(Clone, Default)]
pub struct Gate(watch::Sender<State>);

#[derive(Default)]
struct State {
    arrivals: usize,
    open: bool,
}

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    /// Waits until a reply has come this far.
    pub async fn reached(&self) {
        self.reached_times(1).await;
    }

    /// Waits until `times` replies have come this far, counting those that were given up.
    pub async fn reached_times(&self, times: usize) {
        let mut state = self.0.subscribe();
        within("the model to reach a gate", state.wait_for(|state| state.arrivals >= times)).await.ok();
    }

    /// Lets the waiting replies pass, and all later ones.
    pub fn open(&self) {
        self.0.send_modify(|state| state.open = true);
    }

    pub(super) async fn pass(&self) {
        self.0.send_modify(|state| state.arrivals += 1);
        self.0.subscribe().wait_for(|state| state.open).await.ok();
    }
}
