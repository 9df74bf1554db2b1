//! A thread's state as clients see it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Object;
use crate::id::SnapshotId;
use crate::message::Message;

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
    /// Keys that a client wrote.
    #[serde(flatten)]
    #[schema(ignore)]
    pub other: BTreeMap<String, Arc<serde_json::Value>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UploadedFile {
    pub filename: String,
    pub size: u64,
    pub path: String,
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
    pub name: String,
    #[schema(value_type = HashMap<String, Value>)]
    pub args: Object,
    pub description: String,
    pub tool_call_id: String,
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
