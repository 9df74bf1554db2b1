//! A thread's state as clients see it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Object;
use crate::id::SnapshotId;
use crate::message::Message;
use crate::recall::RecallMark;
use crate::task::Subtask;
use crate::usage::{ContextUsage, TokenUsage};
use crate::web::WebSource;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Values {
    pub messages: Vec<Arc<Message>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The sandbox paths of the files to hand back.
    pub artifacts: Arc<Vec<String>>,
    pub uploaded_files: Vec<UploadedFile>,
    /// The thread's files at this point; absent while it has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<SnapshotId>,
    /// The turns in which the agent changed files.
    pub file_changes: Vec<Arc<TurnChange>>,
    /// The agent's plan.
    pub todos: Arc<Vec<Todo>>,
    /// The skills that the agent follows, oldest first. Absent while there are none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub active_skills: Vec<String>,
    /// The pages that searches listed and fetches read, the latest last. Absent while there are none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Arc<Vec<WebSource>>,
    /// The messages for which memories were recalled, oldest first. Absent while there are none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub recalled: Arc<Vec<RecallMark>>,
    /// Absent until a model has been called.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_usage: Option<TokenUsage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_usage: Option<ContextUsage>,
    /// What the model sees in place of the start of `messages`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compaction: Option<Compaction>,
    /// What the agent has delegated, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tasks: Arc<Vec<Arc<Subtask>>>,
    /// Of the latest workflow: the output of each step that completed, by its id.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub outputs: Option<Arc<Object>>,
    /// Keys that a client wrote.
    #[serde(flatten)]
    #[schema(ignore)]
    pub other: BTreeMap<String, Arc<serde_json::Value>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Todo {
    pub content: String,
    #[serde(default)]
    pub status: TodoStatus,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    #[default]
    Pending,
    InProgress,
    Completed,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Compaction {
    /// The last message that the summary stands for.
    pub through_message_id: String,
    #[schema(value_type = String)]
    pub summary: Arc<str>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UploadedFile {
    pub filename: String,
    pub size: u64,
    pub path: String,
    /// The document as Markdown, where the agent finds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub markdown_virtual_path: Option<String>,
    /// Why a document has no Markdown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversion_error: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TurnChange {
    /// The person's message that opened the turn.
    pub message_id: String,
    pub before: Option<SnapshotId>,
    pub after: Option<SnapshotId>,
}

/// A question that a paused thread waits on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Interrupt {
    pub id: String,
    pub value: ApprovalRequest,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ApprovalRequest {
    pub action_requests: Vec<ActionRequest>,
    pub review_configs: Vec<ReviewConfig>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ActionRequest {
    /// A tool, `workflow_step`, or one of the questions whether to go on: `budget_spent` and `loop_detected`.
    pub name: String,
    #[schema(value_type = HashMap<String, Value>)]
    pub args: Object,
    pub description: String,
    pub tool_call_id: String,
    /// The task that asks, if it is not the lead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task_id: Option<String>,
}

impl ActionRequest {
    pub const BUDGET_SPENT: &str = "budget_spent";
    pub const WORKFLOW_STEP: &str = "workflow_step";
    pub const LOOP_DETECTED: &str = "loop_detected";

    /// It asks whether the run should go on, and not about a call.
    pub fn is_about_the_run(&self) -> bool {
        self.tool_call_id == self.name && [Self::BUDGET_SPENT, Self::LOOP_DETECTED].contains(&&*self.name)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ReviewConfig {
    pub action_name: String,
    pub allowed_decisions: Vec<String>,
}

/// A person's answer to one [`ActionRequest`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Decision {
    Approve,
    Edit {
        edited_action: EditedAction,
    },
    Reject {
        message: Option<String>,
    },
    /// Answers in the tool's place.
    Respond {
        message: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct EditedAction {
    pub name: String,
    #[schema(value_type = HashMap<String, Value>)]
    pub args: Object,
}
