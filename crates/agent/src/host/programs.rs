//! Calls to program agents.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use brocket_protocol::egress::EgressPolicy;
use brocket_protocol::id::EntryId;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::Halt;

pub struct ProgramCall {
    /// The call runs once under this key.
    pub key: EntryId,
    /// An earlier worker may have sent it.
    pub repeat: bool,
    pub program: String,
    pub params: Value,
    /// In `run_tasks`, the outputs of the tasks that it depends on, by their ids.
    pub results: brocket_protocol::Object,
    /// The thread's files that it may read, by their sandbox paths.
    pub files: Vec<String>,
    /// It can only shorten the program's own time limit.
    pub timeout: Option<Duration>,
    pub egress: Arc<EgressPolicy>,
    /// Ends the program.
    pub cancel: CancellationToken,
}

pub enum ProgramEnd {
    /// With the sandbox paths of the files that it made, which are in the thread's outputs.
    Done {
        result: Value,
        files: Vec<String>,
    },
    Failed(String),
    TimedOut(String),
}

#[async_trait]
pub trait Programs: Send + Sync {
    async fn call(&self, call: ProgramCall) -> Result<ProgramEnd, Halt>;
}
