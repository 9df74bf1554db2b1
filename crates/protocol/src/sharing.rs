//! A thread outside the app: as a file, or behind a link that anyone can open.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::feedback::Feedback;
use crate::id::ThreadId;
use crate::time::Timestamp;
use crate::values::Values;

/// A thread's current branch, whole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ThreadExport {
    pub thread_id: ThreadId,
    pub title: Option<String>,
    pub created_at: Timestamp,
    pub exported_at: Timestamp,
    pub values: Values,
    pub feedback: Vec<Feedback>,
}

/// What was said in a thread. It has no reasoning, no arguments or results of tools, and no file's content.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Dialogue {
    pub title: Option<String>,
    /// When the thread read like this.
    pub at: Timestamp,
    pub remarks: Vec<Remark>,
}

/// A person's message, or all that the agent said until the next one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Remark {
    pub by: RemarkBy,
    pub text: String,
    /// The names of the files that were attached or handed back.
    pub files: Vec<String>,
    /// The names of the tools that were called, each once.
    pub tools: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum RemarkBy {
    User,
    Agent,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Share {
    pub thread_id: ThreadId,
    pub title: Option<String>,
    /// The page is `/shared#` and this.
    pub token: String,
    /// The link shows the thread as it was then.
    pub shared_at: Timestamp,
    /// Whether the thread has changed since.
    pub outdated: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ShareState {
    /// Null while the thread has no link.
    pub share: Option<Share>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct OpenShare {
    pub token: String,
}
