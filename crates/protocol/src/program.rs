//! Program agents: programs that take JSON and files, and give JSON and files.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::Object;
use crate::egress::{EgressPolicy, HostRule, host_list};
use crate::id::{EntryId, RunId, ThreadId, UserId};
use crate::shared_state::{StateEntry, StateSelection, StateWrite};
use crate::time::Timestamp;

pub const PROGRAM_MANIFEST: &str = "agent.yaml";
/// What an author's own installs leave in the folder. They are no part of the program.
pub const INSTALLED_FOLDERS: [&str; 3] = ["node_modules", ".venv", "venv"];
/// Of an upload, and of a program's files together.
pub const MAX_PROGRAM_BYTES: usize = 64 << 20;

/// A program agent as a run knows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ProgramOffer {
    pub name: String,
    pub description: String,
    pub input_schema: Option<Arc<Value>>,
    pub output_schema: Option<Arc<Value>>,
    /// It is one of the examples that ship with Brocket.
    #[serde(default)]
    pub builtin: bool,
}

/// `agent.yaml`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProgramManifest {
    pub name: String,
    pub version: String,
    pub description: String,
    pub runtime: ProgramRuntime,
    /// A file in the program's folder.
    pub entry: String,
    pub input_schema: Option<Value>,
    pub output_schema: Option<Value>,
    #[serde(default)]
    pub limits: ProgramLimits,
    pub max_concurrent: Option<u32>,
    /// A call that must pass before this version is used.
    pub health_check: Option<HealthCheck>,
    /// The program prints `{"ready": true}` before it is sent its request.
    #[serde(default)]
    pub ready_handshake: bool,
    pub state: Option<StateAccess>,
    /// The shared state that it sees and may write. By default, all of every scope.
    pub state_keys: Option<Vec<StateSelection>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProgramRuntime {
    Python,
    Node,
    Exec,
    Wasm,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProgramLimits {
    pub timeout_seconds: Option<f64>,
    pub memory_mb: Option<u64>,
    pub cpu_seconds: Option<u64>,
    pub open_files: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct HealthCheck {
    #[serde(default = "no_params", alias = "input")]
    pub params: Value,
    /// What the result must be. Of an object, only the fields that are given count.
    pub expect: Option<Value>,
}

fn no_params() -> Value {
    Value::Object(Object::new())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StateAccess {
    #[serde(alias = "read_only")]
    ReadOnly,
    #[serde(alias = "read_write")]
    ReadWrite,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ProgramList {
    pub programs: Vec<Program>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Program {
    pub name: String,
    /// It ships with Brocket, and cannot be replaced, deleted or granted anything.
    pub builtin: bool,
    pub status: ProgramStatus,
    /// Of the version that calls get. Null until one has loaded.
    pub manifest: Option<ProgramManifest>,
    /// Why the folder's latest content did not load. An earlier version may still be in use.
    pub problem: Option<String>,
    pub paused_until: Option<Timestamp>,
    /// Calls that run or wait for their turn.
    pub active_calls: u32,
    /// Null for anyone but an admin.
    pub grants: Option<ProgramGrants>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProgramStatus {
    Ready,
    /// A version is being installed or checked. Calls get the one before, or else wait.
    Loading,
    /// It is paused after repeated failures.
    Degraded,
    /// No version has loaded.
    Broken,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ProgramGrants {
    #[schema(value_type = Vec<String>)]
    pub hosts: Vec<HostRule>,
    /// Their names. No value is ever sent back.
    pub secrets: Vec<String>,
}

/// Replaces a program's grants.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SetGrants {
    /// Such as `api.example.com` or `*.example.com:443`.
    #[serde(default, deserialize_with = "host_list")]
    #[schema(value_type = Vec<String>)]
    pub hosts: Vec<HostRule>,
    /// Environment variables. Null keeps the saved value, and a name that is left out is removed.
    #[serde(default)]
    pub secrets: BTreeMap<String, Option<String>>,
}

/// A call with no model and no run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CallProgram {
    #[serde(default = "no_params", alias = "params")]
    pub input: Value,
    /// The thread that `files` are from, and that gets the output files. Without it, output files get a new thread.
    pub thread_id: Option<ThreadId>,
    /// Such as `/mnt/user-data/uploads/sales.csv`.
    #[serde(default)]
    pub files: Vec<String>,
    /// It can only shorten the program's own limit.
    pub timeout_seconds: Option<f64>,
    /// With `thread_id`: a second call with this UUID runs nothing, and gets the first one's outcome.
    #[schema(value_type = Option<String>, format = Uuid)]
    pub request_id: Option<EntryId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ProgramOutcome {
    /// Null if `call.error` is not.
    pub result: Value,
    /// The paths of the output files, in the thread's outputs.
    pub files: Vec<String>,
    pub thread_id: Option<ThreadId>,
    pub call: CallRecord,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CallRecord {
    #[schema(value_type = String, format = Uuid)]
    pub request_id: EntryId,
    pub user_id: UserId,
    pub version: Option<String>,
    pub started_at: Timestamp,
    pub error: Option<ProgramError>,
    /// 2 after a crash, and 0 for a call that was refused. The rest is about the last attempt.
    pub attempts: u32,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    /// From the program's start to its end, without any wait for a turn.
    pub duration_ms: f64,
    pub peak_memory_bytes: u64,
    /// Its end, with secrets masked.
    pub stderr: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CallRecords {
    /// The latest first.
    pub calls: Vec<CallRecord>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ProgramError {
    pub kind: ProgramErrorKind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProgramErrorKind {
    NotFound,
    /// It is broken or paused, or has no sandbox.
    Unavailable,
    InvalidInput,
    /// The program itself answered with `error`.
    Program,
    InvalidOutput,
    Crashed,
    TimedOut,
    OutOfMemory,
    /// Its writes to the shared state were refused.
    State,
    Cancelled,
    /// Its sandbox ended first, so nobody knows how far it got.
    Unknown,
}

/// `PUT /internal/threads/{id}/calls/{key}` at the sandbox manager, which answers with [`CallReply`] when the call
/// has ended. `DELETE` cancels it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CallRequest {
    pub program: String,
    pub params: Value,
    pub results: Object,
    pub files: Vec<String>,
    pub timeout_seconds: Option<f64>,
    pub egress: Option<EgressPolicy>,
    /// The key may have been sent before.
    pub repeat: bool,
    /// There is no such thread yet, and the key will not be sent again.
    pub threadless: bool,
    pub user_id: UserId,
    pub run_id: Option<RunId>,
    pub trace_id: String,
    /// Left out until [`CallReply::NeedsState`] has asked for it.
    pub state: Option<Vec<StateEntry>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallReply {
    /// Nothing has run. Send the request again with these keys.
    NeedsState(Vec<StateSelection>),
    /// `writes` are for the caller to apply.
    Ended { outcome: Box<ProgramOutcome>, writes: Vec<StateWrite> },
}
