//! Delegation. `task`, `run_tasks`, `run_workflow` and a program agent's tool each ask for a graph of
//! work, and one scheduler performs them all.
//!
//! `board` reads a call, `moves` says what follows from the journal, and `schedule` does it. Each start
//! and stop of a task is an entry, so after a crash nothing that has ended runs again.

mod allowance;
mod board;
mod errand;
mod moves;
mod report;
mod schedule;
pub(crate) mod specs;
mod workflow_turn;

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

pub(crate) use self::errand::answer_as_json;
pub(crate) use self::moves::{Standstill, standstill};
pub(crate) use self::schedule::{run_calls, stage_written, wind_up};
pub(crate) use self::workflow_turn::workflow_failure;
pub use self::workflow_turn::workflow_input;
use crate::Run;

/// The `runtime.subagents` section of `config.yaml`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TeamLimits {
    /// With 1, the lead's sub-agents cannot delegate. With 0, nobody can.
    pub max_depth: u32,
    /// Sub-agents at once under one parent, unless the run names a number.
    pub concurrent: NonZeroU32,
    /// The most that a run can name.
    pub max_concurrent: NonZeroU32,
    /// For one sub-agent's task.
    pub timeout_seconds: NonZeroU32,
}

impl Default for TeamLimits {
    fn default() -> Self {
        let positive = |number| NonZeroU32::new(number).expect("it is not zero");
        Self { max_depth: 1, concurrent: positive(3), max_concurrent: positive(16), timeout_seconds: positive(1800) }
    }
}

impl Run {
    /// The lead has 0.
    pub(crate) fn depth(&self) -> u32 {
        self.options.delegation.as_ref().map_or(0, |delegation| delegation.depth)
    }

    pub(crate) fn may_have_children(&self) -> bool {
        self.depth() < self.options.team.max_depth
    }

    fn seats(&self) -> usize {
        let TeamLimits { concurrent, max_concurrent, .. } = self.options.team;
        let named = self.state().mode.max_concurrent_subagents;
        named.map_or(concurrent.get(), |named| named.clamp(1, max_concurrent.max(concurrent).get())) as usize
    }
}
