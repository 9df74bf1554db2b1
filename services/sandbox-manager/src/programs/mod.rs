//! Program agents: their folders in `DATA_DIR/agents`, the versions that were loaded from those, and calls.
//!
//! ```text
//! sandbox/grants/NAME                 hosts, and sealed secrets
//! sandbox/programs/good/NAME          the hash of the last version that loaded
//! sandbox/programs/code/HASH/         a version's files, which never change
//! sandbox/programs/packages/HASH/     what pip or npm installed for it
//! sandbox/programs/caches/NAME/USER/  kept from call to call
//! sandbox/threads/ID/calls/KEY        how one of the thread's calls ended
//! ```

mod answer;
mod attempt;
mod breaker;
pub(crate) mod call;
pub(crate) mod changes;
mod examples;
mod grants;
mod inputs;
mod install;
pub(crate) mod load;
mod manifest;
mod meter;
mod outputs;
mod scratch;
mod strings;
pub(crate) mod sweep;
mod version;
mod wasm;

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use brocket_protocol::id::UserId;
use brocket_protocol::program::{CallRecord, Program, ProgramError, ProgramErrorKind, ProgramOffer, ProgramStatus};
use brocket_service::{ApiError, Secret};
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::{OnceCell, Semaphore, watch};
use tokio::time::Instant;

use self::breaker::Breaker;
use self::grants::Grants;
use self::version::Version;
use crate::disk::Disk;
use crate::error::Error;
use crate::{Settings, Shared};

const CALLS_KEPT: usize = 100;
const QUICK_LOAD: Duration = Duration::from_secs(5);

pub(crate) struct Programs {
    secret: Secret,
    agents: Mutex<BTreeMap<String, Arc<Agent>>>,
    /// Held while the folders are looked at or changed.
    folders: tokio::sync::Mutex<()>,
    scanned: OnceCell<()>,
    /// Every version that something may still run.
    versions: Mutex<Vec<Weak<Version>>>,
    calls: call::InFlight,
    sandbox_turns: Semaphore,
    wasm_turns: Semaphore,
}

struct Agent {
    name: String,
    builtin: bool,
    state: Mutex<State>,
    /// How many loads have begun and not ended. They take `loading` in turn.
    loads: watch::Sender<u32>,
    loading: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    version: Option<Arc<Version>>,
    problem: Option<String>,
    /// Of the folder, when it was last looked at.
    stamp: Option<u64>,
    /// When the latest load began.
    load_began: Option<Instant>,
    grants: Arc<Grants>,
    /// For `max_concurrent`.
    turns: Option<Arc<Semaphore>>,
    breaker: Breaker,
    active: u32,
    calls: VecDeque<CallRecord>,
}

impl Programs {
    pub fn new(settings: &Settings, secret: Secret) -> Self {
        // Half of the seats stay for the threads' own sandboxes.
        let sandboxes = settings.max_program_calls.min(settings.seats().div_ceil(2));
        Self {
            secret,
            agents: Mutex::default(),
            folders: tokio::sync::Mutex::default(),
            scanned: OnceCell::new(),
            versions: Mutex::default(),
            calls: call::InFlight::default(),
            sandbox_turns: Semaphore::new(sandboxes),
            wasm_turns: Semaphore::new(settings.max_program_calls),
        }
    }

    fn all(&self) -> Vec<Arc<Agent>> {
        self.agents.lock().values().cloned().collect()
    }

    fn known(&self, name: &str) -> Option<Arc<Agent>> {
        self.agents.lock().get(name).cloned()
    }
}

impl Agent {
    fn new(name: &str, builtin: bool, state: State) -> Arc<Self> {
        let (loads, loading) = Default::default();
        Arc::new(Self { name: name.to_owned(), builtin, state: Mutex::new(state), loads, loading })
    }

    async fn loaded(&self) {
        self.loads.subscribe().wait_for(|loads| *loads == 0).await.ok();
    }

    /// A long installation holds nobody up once it is under way.
    async fn loaded_if_quick(&self) {
        let deadline = self.state.lock().load_began.map(|began| began + QUICK_LOAD);
        if let Some(deadline) = deadline.filter(|deadline| *deadline > Instant::now()) {
            tokio::time::timeout_at(deadline, self.loaded()).await.ok();
        }
    }

    fn describe(&self) -> Program {
        let is_loading = *self.loads.borrow() > 0;
        let state = self.state.lock();
        let paused_until = state.breaker.paused_until();
        Program {
            name: self.name.clone(),
            builtin: self.builtin,
            status: match (&state.version, paused_until) {
                _ if is_loading => ProgramStatus::Loading,
                (None, _) => ProgramStatus::Broken,
                (_, Some(_)) => ProgramStatus::Degraded,
                (_, None) => ProgramStatus::Ready,
            },
            manifest: state.version.as_ref().map(|version| version.manifest.clone()),
            problem: state.problem.clone(),
            paused_until,
            active_calls: state.active,
            grants: Some(state.grants.shown()),
        }
    }
}

impl State {
    fn serve(&mut self, version: Arc<Version>) {
        // Calls of the old version and the new one count together.
        let most = version.manifest.max_concurrent;
        if self.version.as_ref().is_none_or(|old| old.manifest.max_concurrent != most) {
            self.turns = most.map(|most| Arc::new(Semaphore::new(most as usize)));
        }
        (self.version, self.problem, self.breaker) = (Some(version), None, Breaker::default());
    }

    fn note(&mut self, call: CallRecord) {
        self.calls.truncate(CALLS_KEPT - 1);
        self.calls.push_front(call);
    }
}

pub(crate) async fn list(shared: &Arc<Shared>) -> Result<Vec<Program>, Error> {
    load::scan(shared).await?;
    Ok(shared.programs.all().iter().map(|agent| agent.describe()).collect())
}

pub(crate) async fn describe(shared: &Arc<Shared>, name: &str) -> Result<Program, Error> {
    load::scan(shared).await?;
    Ok(find(shared, name).await?.describe())
}

/// Those that have a version to call. `afresh` is for a workflow, which is often run right after an edit.
pub(crate) async fn offers(shared: &Arc<Shared>, afresh: bool) -> Result<Vec<ProgramOffer>, Error> {
    if afresh {
        load::scan(shared).await?;
        join_all(shared.programs.all().iter().map(|agent| agent.loaded_if_quick())).await;
    } else {
        load::scan_once(shared).await?;
    }
    let offer = |agent: &Arc<Agent>| {
        let version = agent.state.lock().version.clone()?;
        Some(ProgramOffer {
            name: agent.name.clone(),
            description: version.manifest.description.clone(),
            input_schema: version.manifest.input_schema.clone().map(Arc::new),
            output_schema: version.manifest.output_schema.clone().map(Arc::new),
            builtin: agent.builtin,
        })
    };
    Ok(shared.programs.all().iter().filter_map(offer).collect())
}

/// With no user, everybody's.
pub(crate) async fn calls(shared: &Arc<Shared>, name: &str, user: Option<UserId>) -> Result<Vec<CallRecord>, Error> {
    let agent = find(shared, name).await?;
    let state = agent.state.lock();
    Ok(state.calls.iter().filter(|call| user.is_none_or(|user| call.user_id == user)).cloned().collect())
}

async fn find(shared: &Arc<Shared>, name: &str) -> Result<Arc<Agent>, Error> {
    if let Some(agent) = shared.programs.known(name) {
        return Ok(agent);
    }
    // Its folder may be a moment old.
    load::scan(shared).await?;
    let missing = || Error::Refused(ApiError::not_found(format!("There is no program agent `{name:.100}`.")));
    shared.programs.known(name).ok_or_else(missing)
}

/// Whether a thread's folder is that of one call's sandbox.
pub(crate) fn is_scratch(name: &str) -> bool {
    name.strip_prefix(scratch::PREFIX).is_some_and(|hash| hash.len() == 32)
}

/// From the manager's folder.
fn place(part: &str, name: &str) -> PathBuf {
    ["programs", part, name].iter().collect()
}

fn part(disk: &Disk, name: &str) -> std::io::Result<cap_std::fs::Dir> {
    crate::disk::make_dir(&crate::disk::part(&disk.root, "programs")?, name)
}

fn fault(kind: ProgramErrorKind, message: impl Into<String>) -> ProgramError {
    ProgramError { kind, message: message.into() }
}

impl From<Error> for ProgramError {
    fn from(error: Error) -> Self {
        let kind = match &error {
            Error::Refused(refusal) if refusal.status == axum::http::StatusCode::NOT_FOUND => {
                ProgramErrorKind::NotFound
            }
            Error::NoSuchFile(_) | Error::OutsideFolders(_) | Error::Forbidden(_) => ProgramErrorKind::InvalidInput,
            Error::Refused(_) => ProgramErrorKind::InvalidInput,
            Error::Io(cause) => {
                tracing::error!(%cause, "a call to a program agent failed");
                return fault(ProgramErrorKind::Unavailable, format!("The server failed: {cause}."));
            }
            _ => ProgramErrorKind::Unavailable,
        };
        fault(kind, error.to_string())
    }
}

fn invalid(detail: impl Into<String>) -> Error {
    Error::Refused(ApiError::unprocessable(detail))
}
