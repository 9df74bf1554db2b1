//! Memory as runs meet it: what a request is given, what the tools ask, and the turns that are fed back.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Object;
use crate::id::{EntryId, ThreadId, UserId};
use crate::time::Timestamp;

/// False for a thread that has opted out, with `memory: false` in its metadata.
pub fn remembers(metadata: &Object) -> bool {
    metadata.get("memory").is_none_or(|wish| *wish != false && *wish != "false")
}

/// A memory that the model was given.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Recollection {
    #[schema(value_type = String)]
    pub text: Arc<str>,
    pub origin: RecallOrigin,
}

/// Where a memory came from.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "tier", rename_all = "snake_case")]
pub enum RecallOrigin {
    Episode {
        /// A thread's id, or that of an imported conversation.
        conversation_id: String,
        imported: bool,
        message_id: String,
        speaker: String,
        at: Timestamp,
    },
    Fact {
        fact_id: String,
    },
    Profile,
    Document {
        document_id: String,
        name: String,
        page: Option<u32>,
    },
}

impl RecallOrigin {
    pub fn tier(&self) -> &'static str {
        match self {
            Self::Episode { .. } => "episode",
            Self::Fact { .. } => "fact",
            Self::Profile => "profile",
            Self::Document { .. } => "document",
        }
    }
}

/// What was recalled for a person's message, as the journal has it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Recall {
    pub message_id: String,
    pub memories: Vec<Hashed>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hashed {
    pub hash: String,
    /// Stored apart, once for its hash. The store fills it in.
    #[serde(skip)]
    pub text: Arc<str>,
    pub origin: RecallOrigin,
}

/// Says that something was recalled for a message. The texts are not in a thread's state.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RecallMark {
    /// The person's message.
    pub message_id: String,
    pub recall_id: EntryId,
    pub count: usize,
}

/// Whose memory a run uses.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Asker {
    pub user: UserId,
    /// A custom agent's name.
    pub agent: Option<String>,
    pub thread: ThreadId,
}

/// `POST /internal/memory/recall`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RecallRequest {
    pub asker: Asker,
    pub query: String,
    pub tokens: u32,
}

/// `POST /internal/memory/search`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lookup {
    pub asker: Asker,
    pub query: String,
    pub limit: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    pub memories: Vec<Recollection>,
    /// Why only words were matched.
    pub notice: Option<String>,
}

/// `POST /internal/memory/facts`, which answers with the fact's id.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FactRequest {
    pub asker: Asker,
    pub change: FactChange,
    /// What the person has written. It is given once the model has read text from elsewhere, and must then
    /// bear the change out.
    pub witness: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FactChange {
    Add { content: String, category: Option<String> },
    Update { fact_id: String, content: String },
    Delete { fact_id: String },
}

/// One thread's part of `POST /internal/memory/feed`. It can be sent again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ThreadNews {
    pub user: UserId,
    pub thread: ThreadId,
    /// All that memory has of the thread goes, before `records` are added.
    pub forget: bool,
    /// The model that answered last.
    pub model: Option<String>,
    pub records: Vec<Record>,
}

/// A message, or how a task ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub id: String,
    /// `user`, `assistant` or `task`.
    pub speaker: String,
    pub text: String,
    pub at: Timestamp,
    /// The agent that the turn was addressed to.
    pub agent: Option<String>,
    /// The person has just said it, so facts may be drawn from it.
    pub learn: bool,
}
