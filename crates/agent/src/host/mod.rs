//! What the agent needs from the service that runs it.

mod children;
mod mcp;
mod memory;
mod programs;
mod skills;
mod web;

use async_trait::async_trait;
use brocket_protocol::egress::EgressPolicy;
use brocket_protocol::id::{EntryId, SnapshotId};
use brocket_protocol::journal::{Entry, Update};
use brocket_protocol::ledger::ModelCall;
use brocket_protocol::run::RunError;
use brocket_protocol::sandbox::{JobOutcome, Operation, Snapshot};

pub use self::children::{ChildEnd, ChildRun, Children};
pub use self::mcp::Mcp;
pub use self::memory::Memory;
pub use self::programs::{ProgramCall, ProgramEnd, Programs};
pub use self::skills::Skills;
pub use self::web::Web;
use crate::{Progress, State};

/// The kind of error for a full disk, whichever disk it is.
pub const DISK_FULL: &str = "DiskFull";
/// The kind of error for what the sandbox refuses, and would refuse again.
pub const SANDBOX_REFUSED: &str = "SandboxError";

/// Why a run stops before it is done.
#[derive(Debug, Clone, PartialEq)]
pub enum Halt {
    Cancelled,
    Failed(RunError),
    /// The run is no longer this worker's, so nothing more may be done for it.
    Lost,
}

impl From<RunError> for Halt {
    fn from(error: RunError) -> Self {
        Self::Failed(error)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    /// Finished or paused.
    Done,
    Cancelled,
    Failed(RunError),
}

impl Outcome {
    /// A run that is lost has none.
    pub(crate) fn of(result: Result<(), Halt>) -> Result<Self, Halt> {
        match result {
            Ok(()) => Ok(Self::Done),
            Err(Halt::Cancelled) => Ok(Self::Cancelled),
            Err(Halt::Failed(error)) => Ok(Self::Failed(error)),
            Err(Halt::Lost) => Err(Halt::Lost),
        }
    }
}

/// What is stored together or not at all.
pub struct Commit<'a> {
    pub entries: &'a [Entry],
    /// After the entries.
    pub state: &'a State,
    /// Hashes, with the texts that they name.
    pub texts: &'a [(&'a str, &'a [u8])],
    /// Listeners see it once it is stored.
    pub progress: &'a [Progress],
    /// The entries hold the inbox's messages up to this position.
    pub inbox_read: Option<i64>,
    /// Ends the run.
    pub outcome: Option<&'a Outcome>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Committed {
    Yes {
        inbox_waiting: bool,
    },
    /// Nothing was stored, because a run cannot end with messages in its inbox.
    InboxFirst,
}

#[async_trait]
pub trait Journal: Send + Sync {
    async fn commit(&self, commit: Commit<'_>) -> Result<Committed, Halt>;
    /// The steering messages after a position, oldest first.
    async fn inbox(&self, after: i64) -> Result<Vec<(i64, Update)>, Halt>;
    /// Fails once what has been committed, by any run, has spent the user's budget for the month.
    async fn may_spend(&self) -> Result<(), Halt>;
    /// Counts a call that was cut off against the user. A rollback does not take it back.
    async fn charge(&self, call: ModelCall);
    /// Tells listeners at once, and never waits for them.
    fn announce(&self, progress: Progress);
}

pub struct Job<'a> {
    /// The job runs once under this key.
    pub key: EntryId,
    /// An earlier worker may have sent it.
    pub repeat: bool,
    pub operation: Operation,
    pub egress: &'a EgressPolicy,
    pub on_news: &'a (dyn Fn(JobNews) + Sync),
}

/// What people are shown of a job before its outcome.
pub enum JobNews {
    Waiting { ahead: u32 },
    Output { offset: u64, text: String },
}

/// A thread's sandbox and files.
#[async_trait]
pub trait Sandbox: Send + Sync {
    /// Cancelling the run ends the job.
    async fn run(&self, job: Job<'_>) -> Result<JobOutcome, Halt>;
    /// A file in the thread's folders, or why it cannot be had.
    async fn read(&self, path: &str, max_bytes: usize) -> Result<Result<Vec<u8>, String>, Halt>;
    async fn snapshot(&self, since: Option<&SnapshotId>) -> Result<Snapshot, Halt>;
    async fn restore(&self, snapshot: Option<&SnapshotId>) -> Result<(), Halt>;
}
