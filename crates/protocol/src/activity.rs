//! What a user's runs are doing, and where each one's time and tokens went.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::id::{EntryId, RunId, ThreadId};
use crate::model::Api;
use crate::run::{RunError, RunStatus};
use crate::time::Timestamp;
use crate::usage::TokenUsage;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Activity {
    /// The server's time, to measure the others by.
    pub now: Timestamp,
    pub runs: Vec<RunActivity>,
    /// More runs are active or waiting than are listed.
    pub more: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RunActivity {
    pub run_id: RunId,
    pub thread_id: ThreadId,
    pub title: Option<String>,
    pub state: RunPhase,
    /// What it asks, or why it failed.
    pub detail: Option<String>,
    /// A schedule started it.
    pub scheduled: bool,
    /// Its sub-agents that are running or queued.
    pub subagents: u32,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunPhase {
    Queued,
    Running,
    /// It has been cancelled, and has yet to end.
    Stopping,
    /// It is paused for a decision.
    Approval,
    /// It ended with a question.
    Question,
    Done,
    Failed,
    Cancelled,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Timeline {
    pub run_id: RunId,
    pub status: RunStatus,
    pub error: Option<RunError>,
    pub created_at: Timestamp,
    /// When it ended, or now.
    pub until: Timestamp,
    /// The sum over its steps.
    pub usage: TokenUsage,
    pub steps: Vec<TimelineStep>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TimelineStep {
    pub id: EntryId,
    pub kind: TimelineKind,
    /// The model, the tool or the agent.
    pub name: String,
    /// The start of what was said or asked for.
    pub summary: String,
    pub started_at: Timestamp,
    /// Null while it is under way, and if its run ended first.
    pub ended_at: Option<Timestamp>,
    pub failed: bool,
    pub usage: Option<TokenUsage>,
    /// A sub-agent's run, which has a timeline of its own.
    pub child_thread_id: Option<ThreadId>,
    pub child_run_id: Option<RunId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum TimelineKind {
    /// The wait for a worker, and the run's input.
    Start,
    Model,
    /// A model call whose reply is no message: a title, a summary, or a reply that was thrown away.
    Aside,
    Tool,
    Task,
    Pause,
}

/// A past request to a model, rebuilt from the journal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ModelRequest {
    pub model: String,
    pub api: Api,
    /// The model has since been removed or pointed elsewhere, so only the conversation and the tools are as they were.
    pub model_changed: bool,
    pub body: Value,
}
