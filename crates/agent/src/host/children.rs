//! The runs of sub-agents. Each is an ordinary run in a hidden thread, so it survives what any run does.

use std::sync::Arc;

use async_trait::async_trait;
use brocket_protocol::run::CreateRun;
use brocket_protocol::task::{Child, TaskName};
use tokio_util::sync::CancellationToken;

use super::{Halt, Outcome};
use crate::State;

pub struct ChildRun {
    pub task: TaskName,
    pub child: Child,
    /// Used only if the run does not exist yet.
    pub request: CreateRun,
    /// An earlier worker may have started it.
    pub repeat: bool,
    pub cancel: CancellationToken,
}

/// The child's thread around its run.
pub struct ChildEnd {
    pub before: Arc<State>,
    pub after: Arc<State>,
    pub outcome: Outcome,
}

#[async_trait]
pub trait Children: Send + Sync {
    /// Starts the run or finds it again, tells listeners of its replies, and waits for its end.
    async fn run(&self, run: ChildRun) -> Result<ChildEnd, Halt>;
}
