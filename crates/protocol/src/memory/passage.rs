//! A passage is the unit that memory finds: a message, a fact, a section of the profile or a part of a document.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::id::{PassageId, RunId, ThreadId, UserId};
use crate::time::Timestamp;

/// Owns what an admin has published. No account has this id.
pub const EVERYONE: UserId = UserId(Uuid::max());

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MemoryTier {
    Episode,
    Fact,
    Profile,
    Document,
}

impl MemoryTier {
    pub const ALL: [Self; 4] = [Self::Episode, Self::Fact, Self::Profile, Self::Document];

    pub fn name(self) -> &'static str {
        match self {
            Self::Episode => "episode",
            Self::Fact => "fact",
            Self::Profile => "profile",
            Self::Document => "document",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SourceKind {
    /// A thread of this server.
    Thread,
    /// A conversation that was imported.
    Conversation,
    Fact,
    Profile,
    Document,
}

impl SourceKind {
    pub fn tier(self) -> MemoryTier {
        match self {
            Self::Thread | Self::Conversation => MemoryTier::Episode,
            Self::Fact => MemoryTier::Fact,
            Self::Profile => MemoryTier::Profile,
            Self::Document => MemoryTier::Document,
        }
    }
}

/// Where a memory came from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct MemorySource {
    pub kind: SourceKind,
    /// The id of the thread, conversation, fact or document, or the name of the profile's section.
    pub id: String,
    /// A document's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<u32>,
    /// The thread in which it was said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread_id: Option<ThreadId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run_id: Option<RunId>,
}

impl MemorySource {
    pub fn new(kind: SourceKind, id: impl Into<String>) -> Self {
        Self { kind, id: id.into(), title: None, page: None, thread_id: None, run_id: None }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Passage {
    pub id: PassageId,
    pub tier: MemoryTier,
    pub text: String,
    pub source: MemorySource,
    /// Only an episode has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speaker: Option<String>,
    /// The custom agent whose memory it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_name: Option<String>,
    pub at: Timestamp,
    pub pinned: bool,
    /// An admin published it to everyone.
    pub published: bool,
    /// How often it was recalled or returned by a search.
    pub access_count: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accessed_at: Option<Timestamp>,
}

/// Whose memories count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope<'a> {
    /// All of the user's, as when they look for themselves.
    All,
    /// What was learnt outside custom agents.
    Default,
    /// What this custom agent learnt, with the user's documents and profile.
    Agent(&'a str),
}

impl<'a> Scope<'a> {
    pub fn of(agent: Option<&'a str>) -> Self {
        agent.map_or(Self::Default, Self::Agent)
    }

    /// Whether it covers a passage of `tier` that belongs to `agent`.
    pub fn covers(self, tier: MemoryTier, agent: Option<&str>) -> bool {
        match (self, agent) {
            (Self::All, _) | (Self::Default, None) => true,
            (Self::Default, Some(_)) => false,
            (Self::Agent(name), Some(agent)) => name == agent,
            (Self::Agent(_), None) => matches!(tier, MemoryTier::Document | MemoryTier::Profile),
        }
    }
}
