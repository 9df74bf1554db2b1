//! The sandbox manager's API, which only the other services call. `T` is `/internal/threads/{thread_id}`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::egress::EgressPolicy;
use crate::id::{SnapshotId, ThreadId, UserId};

pub const WORKSPACE: &str = "/mnt/user-data/workspace";
pub const UPLOADS: &str = "/mnt/user-data/uploads";
pub const OUTPUTS: &str = "/mnt/user-data/outputs";

/// `PUT T/jobs/{key}` starts this job, or attaches to it if the key is known, and answers with one
/// [`JobEvent`] a line. `DELETE T/jobs/{key}` ends it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JobRequest {
    pub operation: Operation,
    /// The bytes of `Output` text that the caller already has.
    #[serde(default)]
    pub offset: u64,
    /// The key may have been sent before. The job then starts only if it certainly never did.
    #[serde(default)]
    pub repeat: bool,
    /// The run's network policy. It holds for the whole sandbox, until a job brings another.
    #[serde(default)]
    pub egress: Option<EgressPolicy>,
    /// The thread's owner, whose custom skills its sandbox shows.
    #[serde(default)]
    pub user: Option<UserId>,
}

/// Each variant has the name and the arguments of the tool that asks for it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Bash {
        command: String,
    },
    Ls {
        path: String,
    },
    Glob {
        pattern: String,
        path: String,
    },
    Grep {
        pattern: String,
        path: String,
        glob: Option<String>,
        literal: bool,
        case_sensitive: bool,
    },
    ReadFile {
        path: String,
        start_line: Option<u64>,
        end_line: Option<u64>,
    },
    WriteFile {
        path: String,
        content: String,
        append: bool,
    },
    StrReplace {
        path: String,
        old_str: String,
        new_str: String,
        replace_all: bool,
    },
    /// Succeeds when every path is a regular file.
    CheckFiles {
        paths: Vec<String>,
    },
    /// The guest's `Program`. Only the manager itself asks for it.
    #[serde(skip_deserializing)]
    Program(serde_json::Value),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobEvent {
    /// Every sandbox is in use, and this many threads are before this one in the queue.
    Waiting { ahead: u32 },
    /// More of what a command printed, for people to watch.
    Output(String),
    /// Always last. A stream that ends without it was cut: attach again.
    Done(JobOutcome),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JobOutcome {
    pub ok: bool,
    /// The result as the model reads it, bounded in size.
    pub text: String,
}

/// `POST T/snapshots` records the thread's files and answers with [`Snapshot`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SnapshotRequest {
    /// What to report changes against. `None` stands for no files.
    pub since: Option<SnapshotId>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// `None` while the thread has no files.
    pub id: Option<SnapshotId>,
    /// The changed files in `uploads` and `outputs`. Those in `workspace` are left out.
    pub changes: Vec<FileChange>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FileChange {
    /// As the sandbox sees it, such as `/mnt/user-data/outputs/chart.png`.
    pub path: String,
    pub kind: ChangeKind,
    /// In bytes; 0 for a removed file.
    pub size: u64,
    /// Of an uploaded document.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversion: Option<crate::files::Conversion>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Added,
    Modified,
    Removed,
}

/// `POST T/restore` ends the thread's sandbox and makes `workspace` and `outputs` what they were in
/// the snapshot. Uploads that the snapshot has are put back, and later ones stay. It can be repeated.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RestoreRequest {
    /// `None` stands for no files.
    pub snapshot: Option<SnapshotId>,
}

/// `POST T/fork` gives a new thread the files of one snapshot, and a claim on every snapshot of `source`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ForkRequest {
    pub source: ThreadId,
    pub snapshot: Option<SnapshotId>,
}
