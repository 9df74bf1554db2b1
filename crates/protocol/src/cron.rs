//! Schedules, which the LangGraph Server API calls crons, and their firings.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Object;
use crate::id::{CronId, RunId, ThreadId, UserId};
use crate::run::{CreateRun, OnCompletion};
use crate::thread::SortOrder;
use crate::time::Timestamp;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cron {
    pub cron_id: CronId,
    pub assistant_id: String,
    /// Without one, each firing gets a thread of its own.
    pub thread_id: Option<ThreadId>,
    pub user_id: UserId,
    pub schedule: String,
    pub timezone: Option<String>,
    pub end_time: Option<Timestamp>,
    pub enabled: bool,
    pub on_run_completed: Option<OnCompletion>,
    /// The run that each firing starts.
    pub payload: CreateRun,
    #[schema(value_type = HashMap<String, Value>)]
    pub metadata: Object,
    /// Null while it is switched off, and after its last time.
    pub next_run_date: Option<Timestamp>,
    pub last_firing: Option<Firing>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
pub struct CreateCron {
    /// Five fields, or six with the seconds first, or a word such as `@daily`.
    pub schedule: String,
    /// A name such as `Europe/Berlin`. UTC by default.
    pub timezone: Option<String>,
    pub end_time: Option<Timestamp>,
    pub enabled: Option<bool>,
    /// What becomes of a firing's own thread. It is deleted by default.
    pub on_run_completed: Option<OnCompletion>,
    #[serde(flatten)]
    pub run: CreateRun,
}

/// Any other field replaces that of the run, and null removes it.
#[derive(Debug, Clone, Deserialize, ToSchema)]
pub struct PatchCron {
    pub schedule: Option<String>,
    pub timezone: Option<String>,
    /// Null removes it.
    #[serde(default, with = "serde_with::rust::double_option")]
    #[schema(value_type = Option<Timestamp>)]
    pub end_time: Option<Option<Timestamp>>,
    pub enabled: Option<bool>,
    pub on_run_completed: Option<OnCompletion>,
    /// Merged into the cron's, key by key.
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub metadata: Option<Object>,
    #[serde(flatten)]
    #[schema(value_type = HashMap<String, Value>)]
    pub run: Object,
}

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
pub struct SearchCrons {
    pub assistant_id: Option<String>,
    pub thread_id: Option<ThreadId>,
    pub enabled: Option<bool>,
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub metadata: Option<Object>,
    /// 10 by default, 1,000 at most.
    pub limit: Option<u32>,
    pub offset: Option<u32>,
    pub sort_by: Option<CronOrder>,
    pub sort_order: Option<SortOrder>,
    pub select: Option<Vec<String>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CronOrder {
    CronId,
    AssistantId,
    ThreadId,
    #[default]
    CreatedAt,
    UpdatedAt,
    NextRunDate,
    EndTime,
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
pub struct PreviewCron {
    pub schedule: String,
    pub timezone: Option<String>,
    /// Now by default.
    pub after: Option<Timestamp>,
}

/// One time that a cron came due, or was started by hand.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Firing {
    pub cron_id: CronId,
    pub run_id: RunId,
    pub thread_id: ThreadId,
    /// Whether its run is still there to be opened. A skipped or refused firing never had one.
    pub has_run: bool,
    pub due_at: Timestamp,
    pub fired_at: Timestamp,
    /// How many later times passed while no server was up. This firing stands for them.
    pub missed: u32,
    pub status: FiringStatus,
    pub ended_at: Option<Timestamp>,
    /// The start of the answer or the question, or why there is none.
    pub result: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum FiringStatus {
    Starting,
    Running,
    Success,
    /// The run stopped for a person's approval or answer.
    Asked,
    Error,
    Cancelled,
    Skipped,
}
