//! What a run tells its listeners, whichever stream modes they ask for. It is stored for replay, so
//! the next version must be able to read what this one writes.

use std::sync::Arc;

use brocket_protocol::id::{EntryId, ThreadId};
use brocket_protocol::message::{Delta, Message, Usage};
use brocket_protocol::run::CustomEvent;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::State;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    Started {
        attempt: u32,
    },
    Delta {
        reply: Uuid,
        step: i64,
        delta: Delta,
    },
    ReplyEnded {
        reply: Uuid,
        step: i64,
        usage: Option<Usage>,
    },
    /// The pieces of this reply are void.
    ReplyWithdrawn {
        reply: Uuid,
        step: i64,
    },
    ToolResult {
        message: Arc<Message>,
        step: i64,
    },
    Custom(CustomEvent),
    /// Of a sub-agent, for a run that asks for `stream_subgraphs`.
    Child {
        task: String,
        thread: ThreadId,
        progress: Box<Progress>,
    },
    /// A checkpoint, or where a run without input starts from.
    State {
        entry: EntryId,
        /// Saves a listener that keeps up from reading the journal.
        #[serde(skip)]
        state: Option<Arc<State>>,
    },
}

impl Progress {
    /// The run's own, or a sub-agent's.
    pub fn is_state(&self) -> bool {
        match self {
            Self::Child { progress, .. } => progress.is_state(),
            other => matches!(other, Self::State { .. }),
        }
    }
}
