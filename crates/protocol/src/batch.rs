//! Requests that act on many runs or threads.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::id::{RunId, ThreadId};

/// Either `thread_id` with `run_ids`, or `status`.
#[derive(Debug, Clone, Deserialize, ToSchema)]
pub struct CancelRuns {
    pub thread_id: Option<ThreadId>,
    pub run_ids: Option<Vec<RunId>>,
    pub status: Option<ActiveStatus>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ActiveStatus {
    Pending,
    Running,
    All,
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
pub struct PruneThreads {
    pub thread_ids: Vec<ThreadId>,
    pub strategy: Option<PruneStrategy>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PruneStrategy {
    Delete,
    /// Refused: a checkpoint is no copy, so dropping old ones frees nothing.
    KeepLatest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Pruned {
    pub pruned_count: u32,
}
