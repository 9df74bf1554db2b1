//! The journal: an append-only tree of entries, which is all that Brocket stores of a conversation.
//!
//! Whatever a release wrote must open in every later one. Add variants and optional fields; for
//! any other change, raise [`FORMAT`] and go on reading the old one.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Object;
use crate::egress::EgressPolicy;
use crate::id::{EntryId, RunId, SnapshotId};
use crate::message::{Content, Message, Native, Usage};
use crate::mode::Mode;
use crate::policy::ToolPolicy;
use crate::recall::Recall;
use crate::sandbox::FileChange;
use crate::skill::SkillChange;
use crate::task::{Graph, TaskStart, TaskStop};
use crate::time::Timestamp;
use crate::usage::Cost;
use crate::values::{Decision, Interrupt, Todo};
use crate::web::WebSource;

/// The format of the [`Event`]s that this version writes.
pub const FORMAT: i64 = 1;

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub id: EntryId,
    /// The position of the entry that this one follows.
    pub parent: Option<u32>,
    pub run: Option<RunId>,
    pub at: Timestamp,
    /// It closes a step, so clients can see the state here and start from it.
    pub checkpoint: bool,
    pub event: Event,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// The empty first checkpoint, from which the first message can be edited.
    Origin,
    /// The thread went back to this entry's parent. Its files have yet to follow.
    Rewound,
    RunStarted,
    /// A run's input, or a change of state.
    Written(Update),
    /// The model that is asked from here on, and the hash of the stored prompt and tool list.
    Setup {
        model: String,
        briefing: String,
    },
    /// What this turn's run adds to the server's tool policy. Runs that carry the turn on keep it.
    Policy(Arc<ToolPolicy>),
    /// What this turn's run narrows the network to. Runs that carry the turn on keep it.
    Egress(Arc<EgressPolicy>),
    /// How this turn is worked. Runs that carry the turn on keep it.
    Mode(Arc<Mode>),
    /// Text for the model alone.
    Note {
        topic: String,
        text: Arc<str>,
    },
    Reply {
        message: Arc<Message>,
        native: Arc<Native>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        meter: Option<Meter>,
    },
    /// A reply may have been partly streamed, and will not be finished.
    Abandoned,
    /// This entry's id is the key under which the call runs once.
    ToolStarted {
        call_id: String,
    },
    ToolResult(Arc<Message>),
    /// Without an interrupt it is a breakpoint, which the next run passes.
    Paused {
        interrupt: Option<Interrupt>,
    },
    /// The answers to a pause, by call id.
    Decided(Vec<(String, Decision)>),
    /// A person ended the turn where it stood.
    Dismissed,
    /// The thread's files as they now are, with the changes that clients are shown.
    Files {
        snapshot: Option<SnapshotId>,
        changes: Vec<FileChange>,
    },
    /// Files that the model handed back.
    Presented(Vec<String>),
    /// The model's plan, in place of the one before.
    Planned(Arc<Vec<Todo>>),
    /// Pages that a search listed or a fetch read, here or in a sub-agent's thread.
    Sources(Vec<WebSource>),
    /// Skills were activated or ended. The instructions of each new one are a note for the model.
    Skills(SkillChange),
    /// The aliases of MCP tools that the model has found or called, and so is offered from here on.
    ToolsLoaded(Vec<String>),
    /// This model's provider refuses an MCP tool, so the model is no longer offered it.
    ToolRefused {
        model: String,
        alias: String,
    },
    /// A title that a model wrote.
    Titled(String),
    /// A picture for the model alone, as the content of a person's message. Its id is this entry's.
    Picture(Arc<Content>),
    /// From here on the model sees these texts in place of the messages and pictures with these ids.
    Shortened(Vec<(String, Arc<str>)>),
    Summarised(Arc<Summary>),
    /// The size of the context and of the window after a compaction, in tokens.
    Measured {
        tokens: u32,
        window: u32,
    },
    /// A provider refused a request as too long for a window that is smaller than the configured one.
    Overflowed(Overflow),
    /// A model call whose reply is no message of the thread.
    Spent {
        model: String,
        usage: Usage,
        estimated: bool,
        cost: Option<Cost>,
    },
    /// A person allowed the turn its budget once more.
    Renewed,
    /// The graph of work that a call asks for.
    Delegated(Arc<Graph>),
    /// This entry's id is the key under which a program runs once.
    TaskStarted(Arc<TaskStart>),
    TaskStopped(Arc<TaskStop>),
    /// What a workflow's steps gave, by their ids.
    Outputs(Arc<Object>),
    /// Memories for the model alone.
    Recalled(Arc<Recall>),
}

/// What was known of a request when it was made.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Meter {
    /// Brocket's own count of its tokens, which the provider's count corrects for the next.
    pub counted: u32,
    pub window: u32,
    pub cost: Option<Cost>,
}

/// Stands for the start of the conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The first message that it does not stand for. Without one, it stands for all so far.
    pub before: Option<String>,
    /// The messages before that one which the model goes on seeing, each with its text if that is clipped.
    pub kept: Vec<(String, Option<Arc<str>>)>,
    pub text: Arc<str>,
    /// What Brocket adds: the date, the plan and the files.
    pub recap: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Overflow {
    pub model: String,
    /// It holds while the model's window is set to this.
    pub configured: u32,
    pub window: u32,
    /// The provider named the window. A guess holds for one run only.
    pub named: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Update {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<MessageWrite>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artifacts: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub todos: Option<Vec<Todo>>,
    /// Keys that mean nothing to Brocket.
    #[serde(skip_serializing_if = "Object::is_empty")]
    pub other: Object,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MessageWrite {
    /// Replaces the message that has its id, or else is appended.
    Put(Arc<Message>),
    Remove(String),
    RemoveAll,
}

impl MessageWrite {
    pub fn id(&self) -> Option<&str> {
        match self {
            Self::Put(message) => Some(message.id()),
            Self::Remove(id) => Some(id),
            Self::RemoveAll => None,
        }
    }
}
