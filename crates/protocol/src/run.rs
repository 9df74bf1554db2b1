//! Runs, as the LangGraph Server API has them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::Object;
use crate::id::{EntryId, RunId, ThreadId};
use crate::message::Message;
use crate::task::{Delegation, Subtask};
use crate::thread::{CheckpointRef, Node};
use crate::time::Timestamp;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Run {
    pub run_id: RunId,
    pub thread_id: ThreadId,
    pub assistant_id: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub status: RunStatus,
    #[schema(value_type = HashMap<String, Value>)]
    pub metadata: Object,
    pub multitask_strategy: MultitaskStrategy,
    /// The request that made the run.
    pub kwargs: CreateRun,
    pub error: Option<RunError>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    Pending,
    Running,
    Success,
    Error,
    Timeout,
    Interrupted,
}

impl RunStatus {
    pub fn is_active(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }
}

/// Why a run failed: the data of the `error` event.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{message}")]
pub struct RunError {
    /// The kind, such as `ModelError`.
    pub error: String,
    pub message: String,
}

impl RunError {
    pub fn new(kind: &str, message: impl ToString) -> Self {
        Self { error: kind.to_owned(), message: message.to_string() }
    }
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CreateRun {
    /// `lead_agent`, its alias `agent`, `workflow`, or the UUID of one.
    pub assistant_id: String,
    /// `{"messages": …}`. With neither this nor `command`, the run carries on from the state. A
    /// workflow takes `{"workflow": …, "inputs": {…}}`, with its definition or the name of a saved one.
    pub input: Option<Value>,
    pub command: Option<Command>,
    pub config: Option<RunConfig>,
    /// Options: `model_name`, `agent_name`, `thinking_enabled`, `reasoning_effort`, `is_plan_mode`,
    /// `subagent_enabled` and `max_concurrent_subagents`; and `budget`, `tool_policy` and `egress`, which can only
    /// tighten the server's.
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub context: Option<Object>,
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub metadata: Option<Object>,
    pub checkpoint: Option<CheckpointRef>,
    pub checkpoint_id: Option<EntryId>,
    pub stream_mode: Option<StreamModes>,
    /// Adds the events of sub-agents, under names such as `messages|tools:TASK_ID`.
    pub stream_subgraphs: Option<bool>,
    pub multitask_strategy: Option<MultitaskStrategy>,
    pub on_disconnect: Option<OnDisconnect>,
    pub if_not_exists: Option<IfNotExists>,
    pub interrupt_before: Option<Nodes>,
    pub interrupt_after: Option<Nodes>,
    pub after_seconds: Option<f64>,
    /// Gets the finished run by POST.
    pub webhook: Option<String>,
    /// What becomes of a stateless run's thread.
    pub on_completion: Option<OnCompletion>,
    /// The trace that the run is part of. The server sets it, so that any replica can carry the trace on.
    #[schema(ignore)]
    pub traceparent: Option<String>,
    #[schema(ignore)]
    pub delegation: Option<Delegation>,
    /// The saved assistant that the client named. The server sets it, and puts its graph in `assistant_id`.
    #[schema(ignore)]
    pub saved_assistant: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Command {
    /// `{"decisions": […]}`, by itself or under the interrupt's id.
    pub resume: Option<Value>,
    /// Like `input`.
    pub update: Option<Value>,
    /// Only `__end__`, which dismisses a pause.
    pub goto: Option<Value>,
    /// Makes a run that only compacts the context: always if `true`, and if `false` only when that is due.
    pub compact: Option<bool>,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RunConfig {
    /// The older place for `context`.
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub configurable: Option<Object>,
    /// The most steps that the run may take, model calls and tool steps together.
    pub recursion_limit: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "\"*\", or a list of `model` and `tools`")]
pub enum Nodes {
    All(EveryNode),
    One(Node),
    Some(Vec<Node>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum EveryNode {
    #[serde(rename = "*")]
    Star,
}

impl Nodes {
    pub fn contains(&self, node: Node) -> bool {
        match self {
            Self::All(_) => true,
            Self::One(one) => *one == node,
            Self::Some(nodes) => nodes.contains(&node),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(
    untagged,
    expecting = "values, updates, messages-tuple, messages, custom, checkpoints, tasks, debug or events, or a list of them"
)]
pub enum StreamModes {
    One(StreamMode),
    Many(Vec<StreamMode>),
}

impl StreamModes {
    pub fn as_slice(&self) -> &[StreamMode] {
        match self {
            Self::One(mode) => std::slice::from_ref(mode),
            Self::Many(modes) => modes,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StreamMode {
    Values,
    Updates,
    MessagesTuple,
    Messages,
    Custom,
    Checkpoints,
    Tasks,
    Debug,
    Events,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum MultitaskStrategy {
    Reject,
    #[default]
    Enqueue,
    Interrupt,
    Rollback,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnDisconnect {
    Cancel,
    Continue,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum IfNotExists {
    Create,
    Reject,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnCompletion {
    Delete,
    Keep,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum CancelAction {
    /// Keeps what the run has done.
    #[default]
    Interrupt,
    /// Removes the run, its input and its changes to files.
    Rollback,
}

/// Messages for a run that is under way. It reads them before its next model call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Steer {
    /// As in a run's `input`.
    pub messages: Value,
}

/// The data of a `custom` event.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum CustomEvent {
    /// More of what a command has printed. `offset` counts bytes; at 0 the output starts over.
    ToolOutput {
        tool_call_id: String,
        offset: u64,
        text: String,
    },
    /// The call waits for a sandbox, behind this many other threads. Its output or result ends the wait.
    SandboxWaiting {
        tool_call_id: String,
        ahead: u32,
    },
    LlmRetry {
        attempt: u32,
        max_attempts: u32,
        wait_ms: u64,
        reason: String,
    },
    /// A model is unavailable, and the next of its fallbacks is asked.
    LlmFallback {
        from: String,
        to: String,
        reason: String,
    },
    /// Older steps are being summarised. `context_compacted` or the end of the run follows.
    ContextCompacting,
    ContextCompacted {
        tokens_before: u32,
        tokens_after: u32,
    },
    /// A call's graph, before any of it starts.
    TasksPlanned {
        tool_call_id: String,
        tasks: Vec<Arc<Subtask>>,
    },
    /// It is sent again when a paused task goes on.
    TaskStarted {
        task_id: String,
        description: String,
        task: Arc<Subtask>,
    },
    /// A sub-agent's model has replied.
    TaskRunning {
        task_id: String,
        tool_call_id: String,
        message: Arc<Message>,
    },
    TaskPaused {
        task_id: String,
        task: Arc<Subtask>,
    },
    TaskCompleted {
        task_id: String,
        result: Value,
        usage: Option<TaskUsage>,
        task: Arc<Subtask>,
    },
    TaskFailed(TaskTrouble),
    TaskCancelled(TaskTrouble),
    TaskTimedOut(TaskTrouble),
    TaskSkipped(TaskTrouble),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TaskTrouble {
    pub task_id: String,
    pub error: String,
    pub task: Arc<Subtask>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TaskUsage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub total_tokens: u64,
}
