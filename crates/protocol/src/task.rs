//! Work that a run hands to sub-agents and program agents: how clients see it, and how the journal has it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::id::{EntryId, RunId, ThreadId};
use crate::mode::Budget;
use crate::time::Timestamp;
use crate::usage::TokenUsage;
use crate::values::{ApprovalRequest, Decision};

/// A node in the graph of one tool call.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Subtask {
    /// Unique within its call. It is the step's id, with a suffix for an item, a round or another try.
    /// For a call that is one task, it is the call's id.
    pub task_id: String,
    pub tool_call_id: String,
    pub step: String,
    pub agent: String,
    pub description: String,
    /// The ids of steps.
    pub depends_on: Vec<String>,
    pub status: TaskStatus,
    /// A model sub-agent's transcript. The thread routes read it, and searches leave it out.
    pub thread_id: Option<ThreadId>,
    /// The latest run in that thread.
    pub run_id: Option<RunId>,
    /// Where the transcript stood when the task last stopped. A follow-up goes on from there.
    pub checkpoint_id: Option<EntryId>,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    /// The start of its output, as text. The call's result has all of it.
    pub result: Option<String>,
    /// Why it did not complete.
    pub error: Option<String>,
    pub files: Vec<String>,
    pub usage: Option<TokenUsage>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    Waiting,
    Running,
    /// It waits for a person's decision.
    Paused,
    Completed,
    Failed,
    TimedOut,
    Cancelled,
    Skipped,
}

impl TaskStatus {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Waiting | Self::Running | Self::Paused)
    }
}

/// What a call was understood to ask for, so that nothing edited later can change it.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Graph {
    pub call_id: String,
    /// A saved workflow as it then was.
    pub definition: Option<Value>,
    pub uploads: Vec<String>,
    pub steps: Vec<GraphStep>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GraphStep {
    pub id: String,
    pub agent: String,
    pub description: String,
    pub depends_on: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TaskName {
    pub call_id: String,
    pub id: String,
    pub step: String,
    pub agent: String,
}

/// A task works from a start to a stop. One that stops to ask starts again with the answer.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TaskStart {
    pub task: TaskName,
    /// A model sub-agent's.
    pub child: Option<Child>,
}

/// A run of a sub-agent, in a hidden thread.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Child {
    pub thread: ThreadId,
    pub run: RunId,
    /// The checkpoint that it goes on from.
    pub from: Option<EntryId>,
    /// The answers to what it asked there.
    pub decisions: Option<Vec<Decision>>,
    /// Its share of the parent's.
    pub budget: Budget,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TaskStop {
    pub task: TaskName,
    pub outcome: TaskOutcome,
    pub checkpoint: Option<EntryId>,
    /// Since it last started.
    pub spent: Option<TaskSpending>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskOutcome {
    Completed {
        output: Value,
        files: Vec<String>,
    },
    Failed {
        cause: String,
        may_retry: bool,
    },
    TimedOut(String),
    Cancelled,
    Skipped(String),
    Asks(ApprovalRequest),
    /// It has used its share of the parent's budget.
    WantsBudget,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TaskSpending {
    pub model: String,
    pub usage: TokenUsage,
    pub model_calls: u32,
}

/// What makes a run a sub-agent's. Only the server sets it.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Delegation {
    /// The thread whose sandbox and files it works with.
    pub root: ThreadId,
    /// A child of the lead has 1.
    pub depth: u32,
    /// The parent's, for an agent that has none of its own.
    pub model: Option<String>,
    pub output_schema: Option<Arc<Value>>,
}
