//! The `runtime` section of `config.yaml`.

use std::num::NonZeroU32;
use std::time::Duration;

use brocket_protocol::mode::Budget;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// How often one run may call the model.
    pub max_model_calls: NonZeroU32,
    /// What one request may use before a person is asked. A run can only ask for less.
    pub budget: Budget,
    pub subagents: brocket_agent::TeamLimits,
    /// How many runs one process works on at once. The others wait in the queue.
    pub max_concurrent_runs: NonZeroU32,
    /// How many of one user's runs may wait.
    pub max_waiting_runs: u32,
    /// How long after its worker's last sign of life a run is taken over.
    pub lease_seconds: NonZeroU32,
    /// How long after a run's end its stream can be replayed.
    pub event_retention_seconds: u32,
    /// How long a change of shared state stays in its feed.
    pub state_feed_seconds: u32,
    /// Hosts that a webhook may name although they are not public.
    pub webhook_allow_hosts: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        let positive = |number| NonZeroU32::new(number).expect("it is not zero");
        Self {
            max_model_calls: positive(1000),
            budget: Budget::default(),
            subagents: Default::default(),
            max_concurrent_runs: positive(2000),
            max_waiting_runs: 5000,
            lease_seconds: positive(3),
            event_retention_seconds: 600,
            state_feed_seconds: 3600,
            webhook_allow_hosts: Vec::new(),
        }
    }
}

impl Settings {
    pub(crate) fn lease(&self) -> Duration {
        Duration::from_secs(self.lease_seconds.get().into())
    }

    pub(crate) fn state_feed(&self) -> Duration {
        Duration::from_secs(self.state_feed_seconds.into())
    }

    pub(crate) fn event_retention(&self) -> Duration {
        Duration::from_secs(self.event_retention_seconds.into())
    }
}
