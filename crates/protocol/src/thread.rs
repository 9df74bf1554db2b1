//! Threads, their states and their history, as the LangGraph Server API has them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::Object;
use crate::id::{EntryId, RunId, ThreadId};
use crate::run::{Command, RunError};
use crate::time::Timestamp;
use crate::values::{Interrupt, Values};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Thread {
    pub thread_id: ThreadId,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub state_updated_at: Timestamp,
    #[schema(value_type = HashMap<String, Value>)]
    pub metadata: Object,
    #[schema(value_type = HashMap<String, Value>)]
    pub config: Object,
    pub status: ThreadStatus,
    /// The same as `values.title`, for lists that leave `values` out.
    pub title: Option<String>,
    #[serde(default)]
    #[schema(required)]
    pub pinned: bool,
    #[serde(default)]
    #[schema(required)]
    pub archived: bool,
    pub values: Option<Values>,
    /// By task id.
    pub interrupts: BTreeMap<String, Vec<Interrupt>>,
    /// Why the last run failed.
    pub error: Option<RunError>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ThreadStatus {
    Idle,
    Busy,
    Interrupted,
    Error,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct CreateThread {
    pub thread_id: Option<ThreadId>,
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub metadata: Option<Object>,
    pub if_exists: Option<IfExists>,
    /// The thread is deleted once it has gone unchanged for this long.
    pub ttl: Option<Ttl>,
    /// State updates to start from.
    pub supersteps: Option<Vec<Superstep>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum IfExists {
    Raise,
    DoNothing,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Ttl {
    /// In minutes.
    pub ttl: f64,
    pub strategy: Option<TtlStrategy>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum TtlStrategy {
    Delete,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Superstep {
    pub updates: Vec<UpdateState>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct PatchThread {
    /// Merged into the thread's, key by key.
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub metadata: Option<Object>,
    pub ttl: Option<Ttl>,
    /// At most 500 characters. No run, edit or return to a checkpoint changes it afterwards.
    pub title: Option<String>,
    pub pinned: Option<bool>,
    pub archived: Option<bool>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct SearchThreads {
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub metadata: Option<Object>,
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub values: Option<Object>,
    pub ids: Option<Vec<ThreadId>>,
    pub status: Option<ThreadStatus>,
    /// Words that the title must all contain, in any case.
    pub title: Option<String>,
    pub pinned: Option<bool>,
    pub archived: Option<bool>,
    /// 10 by default, 1,000 at most.
    pub limit: Option<u32>,
    pub offset: Option<u32>,
    pub sort_by: Option<ThreadOrder>,
    pub sort_order: Option<SortOrder>,
    /// The fields to return. Leaving out `values` and `interrupts` makes a search cheap.
    pub select: Option<Vec<String>>,
    /// Names for paths such as `values.messages[-1].content`, returned under `extracted`.
    pub extract: Option<BTreeMap<String, String>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ThreadOrder {
    ThreadId,
    Status,
    #[default]
    CreatedAt,
    UpdatedAt,
    StateUpdatedAt,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SortOrder {
    Asc,
    #[default]
    Desc,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Checkpoint {
    pub thread_id: ThreadId,
    pub checkpoint_ns: String,
    pub checkpoint_id: EntryId,
}

/// A checkpoint as clients name one: its id, an object with `checkpoint_id`, or that object under
/// `configurable`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "a checkpoint id (a UUID), or an object with one as `checkpoint_id`")]
pub enum CheckpointRef {
    Id(EntryId),
    Object {
        checkpoint_id: Option<EntryId>,
        #[schema(no_recursion)]
        configurable: Option<Box<CheckpointRef>>,
    },
}

impl CheckpointRef {
    pub fn id(&self) -> Option<EntryId> {
        match self {
            Self::Id(id) => Some(*id),
            Self::Object { checkpoint_id, configurable } => checkpoint_id.or_else(|| configurable.as_ref()?.id()),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct ThreadState {
    /// An empty object before the first run.
    #[serde(serialize_with = "or_empty_object")]
    #[schema(value_type = Values)]
    pub values: Option<Values>,
    pub next: Vec<Node>,
    pub tasks: Vec<Task>,
    pub interrupts: Vec<Interrupt>,
    pub metadata: StateMetadata,
    pub created_at: Option<Timestamp>,
    pub checkpoint: Option<Checkpoint>,
    pub parent_checkpoint: Option<Checkpoint>,
    pub checkpoint_id: Option<EntryId>,
    pub parent_checkpoint_id: Option<EntryId>,
}

fn or_empty_object<S: serde::Serializer>(values: &Option<Values>, serializer: S) -> Result<S::Ok, S::Error> {
    match values {
        Some(values) => values.serialize(serializer),
        None => Object::new().serialize(serializer),
    }
}

/// The agent's two kinds of step, which clients know as the nodes of a graph.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Node {
    Model,
    Tools,
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct Task {
    pub id: String,
    pub name: Node,
    pub path: Vec<Value>,
    pub error: Option<String>,
    pub interrupts: Vec<Interrupt>,
    pub checkpoint: Option<Checkpoint>,
    pub state: Option<Value>,
    pub result: Option<Value>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StateMetadata {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<RunId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Input,
    Loop,
    Update,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct HistoryRequest {
    /// 10 by default, 1,000 at most.
    pub limit: Option<u32>,
    /// Only checkpoints older than this one.
    pub before: Option<CheckpointRef>,
    /// Only this checkpoint.
    pub checkpoint: Option<CheckpointRef>,
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub metadata: Option<Object>,
    pub select: Option<Vec<String>>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct StateRequest {
    pub checkpoint: Option<CheckpointRef>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct UpdateState {
    /// Like a run's `input`.
    pub values: Option<Value>,
    /// Its `update` stands for `values`.
    pub command: Option<Command>,
    /// Accepted and not needed: the messages decide which step is next.
    pub as_node: Option<String>,
    pub checkpoint: Option<CheckpointRef>,
    pub checkpoint_id: Option<EntryId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UpdatedState {
    pub checkpoint: Checkpoint,
    pub checkpoint_id: EntryId,
}

/// Where each message of one branch sits in the thread's tree: what edit, regenerate and a branch
/// switcher need, without the whole state of every checkpoint.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Outline {
    pub messages: Vec<MessagePlace>,
    /// Like a message's, for a fork that no message follows yet: a regeneration that was stopped or failed.
    pub branches: Vec<EntryId>,
    pub branch: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MessagePlace {
    pub message_id: String,
    /// The run that wrote it, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run_id: Option<RunId>,
    /// Start a run here with input to edit the message, or with none to make it again.
    pub parent_checkpoint_id: EntryId,
    /// Where the thread forks at this message: the newest checkpoint of each branch, oldest branch
    /// first. Otherwise empty.
    pub branches: Vec<EntryId>,
    /// Which of `branches` this message is on.
    pub branch: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct CreateBranch {
    /// The new thread ends with this message, and has the files of that moment.
    pub message_id: String,
    pub title: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Branch {
    pub thread_id: ThreadId,
    pub parent_thread_id: ThreadId,
    pub parent_checkpoint_id: EntryId,
}
