//! Runs a version for one call, and once more if it crashes.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use brocket_guest::program::{Program, Report, STDERR_BYTES, Stop};
use brocket_protocol::Object;
use brocket_protocol::id::{EntryId, ThreadId};
use brocket_protocol::program::{CallRecord, CallRequest, ProgramError, ProgramErrorKind, ProgramRuntime};
use brocket_protocol::sandbox::{OUTPUTS, UPLOADS};
use brocket_protocol::shared_state::{StateEntry, StateScope, StateWrite};
use brocket_protocol::time::Timestamp;
use cap_std::ambient_authority;
use cap_std::fs::{Dir, MetadataExt};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::grants::Grants;
use super::scratch::{CACHES, CODE_MOUNT, Mark, Scratch};
use super::version::Version;
use super::{answer, fault, inputs, install, outputs, part, place, strings, wasm};
use crate::disk::make_dir;
use crate::error::Error;
use crate::files::permissions::{give_all, open_to_change};
use crate::files::remove::remove;
use crate::sandbox::mounts::{self, Bind, CACHE};
use crate::{Shared, blocking, egress};

pub(super) const ATTEMPTS: u32 = 2;
/// Quoted once more, it must fit a frame of the guest's.
const MAX_REQUEST_BYTES: usize = 8 << 20;

pub(super) struct Call {
    pub thread: ThreadId,
    pub key: EntryId,
    pub request: CallRequest,
    pub version: Arc<Version>,
    pub grants: Arc<Grants>,
    pub cancel: CancellationToken,
}

/// What an attempt leaves.
#[derive(Default)]
pub(super) struct Ran {
    pub report: Report,
    /// Such as the connections that were refused.
    pub remarks: String,
    pub inputs: BTreeMap<String, String>,
    /// From the manager's folder. `None` if it had none.
    pub outputs: Option<PathBuf>,
}

pub(super) struct Success {
    pub result: Value,
    pub writes: Vec<StateWrite>,
    pub files: Vec<String>,
    pub inputs: BTreeMap<String, String>,
    pub outputs: PathBuf,
}

pub(super) fn scratch(shared: &Shared, thread: &ThreadId, key: EntryId, attempt: u32) -> Scratch {
    Scratch::named(shared, &format!("call {thread} {key} {attempt}"))
}

pub(super) fn cancelled() -> ProgramError {
    fault(ProgramErrorKind::Cancelled, "The call was cancelled.")
}

pub(super) fn new_record(key: EntryId, request: &CallRequest) -> CallRecord {
    CallRecord {
        request_id: key,
        user_id: request.user_id,
        version: None,
        started_at: Timestamp::now(),
        error: None,
        attempts: 0,
        exit_code: None,
        signal: None,
        duration_ms: 0.0,
        peak_memory_bytes: 0,
        stderr: String::new(),
    }
}

impl Call {
    pub fn record(&self) -> CallRecord {
        CallRecord { version: Some(self.version.manifest.version.clone()), ..new_record(self.key, &self.request) }
    }

    pub fn timeout(&self) -> Duration {
        let asked = self.request.timeout_seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        asked.map_or(self.version.timeout(), |asked| asked.min(self.version.timeout()))
    }

    pub fn check_input(&self) -> Result<(), ProgramError> {
        let Some(schema) = &self.version.schemas()?.input else { return Ok(()) };
        schema.check(&self.request.params).map_err(|mismatch| {
            let message = format!("The input does not fit the input_schema of `{}`: {mismatch}.", self.request.program);
            fault(ProgramErrorKind::InvalidInput, message)
        })
    }

    pub async fn run(self: &Arc<Self>, shared: &Arc<Shared>, record: &mut CallRecord) -> Result<Success, ProgramError> {
        let ready = self.version.ready(shared).await;
        let module = ready.map_err(|cause| fault(ProgramErrorKind::Unavailable, cause.to_string()))?;
        loop {
            record.attempts += 1;
            let mut ran = match module {
                Some(module) => wasm::run(shared, self, module, record.attempts).await?,
                None => self.in_sandbox(shared, record.attempts).await?,
            };
            self.log(&mut ran.report, record);
            if ran.report.stopped == Some(Stop::Disk) {
                self.empty_cache(shared).await?;
            }
            match answer::read(shared, self, &ran.report) {
                Ok(answer::Answer { result, writes }) => {
                    let files = self.gather(shared, ran.outputs.clone()).await?;
                    let (inputs, outputs) = (ran.inputs, ran.outputs.unwrap_or_default());
                    return Ok(Success { result, writes, files, inputs, outputs });
                }
                Err(error) if error.kind == ProgramErrorKind::Crashed && record.attempts < ATTEMPTS => {}
                Err(mut error) => {
                    error.message = format!("{}\n{}", error.message, ran.remarks).trim_end().to_owned();
                    self.grants.mask(&mut error.message);
                    return Err(error);
                }
            }
        }
    }

    fn log(&self, report: &mut Report, record: &mut CallRecord) {
        if report.stderr.len() >= STDERR_BYTES {
            self.grants.mask_end(&mut report.stderr);
        } else {
            self.grants.mask(&mut report.stderr);
        }
        let Report { exit_code, signal, peak_memory_bytes, ref stderr, .. } = *report;
        (record.exit_code, record.signal, record.peak_memory_bytes) = (exit_code, signal, peak_memory_bytes);
        (record.duration_ms, record.stderr) = (report.duration.as_micros() as f64 / 1000.0, stderr.clone());
        // A module can be called thousands of times a second.
        if !self.version.is_wasm() || exit_code != Some(0) || !stderr.is_empty() {
            tracing::info!(
                program = self.request.program,
                request_id = %self.key,
                attempt = record.attempts,
                exit_code,
                signal,
                duration_ms = record.duration_ms,
                peak_memory_bytes,
                ?stderr,
                "a program agent ended"
            );
        }
    }

    async fn gather(&self, shared: &Arc<Shared>, folder: Option<PathBuf>) -> Result<Vec<String>, ProgramError> {
        let Some(folder) = folder else { return Ok(Vec::new()) };
        blocking(shared, move |shared| Ok(outputs::gather(&shared.disk, &folder)?)).await?.ok_or_else(|| {
            let (name, most, deepest) = (&self.request.program, outputs::MOST_ENTRIES, outputs::DEEPEST);
            let message =
                format!("`{name}` made more than {most} files and folders, or nested them over {deepest} deep.");
            fault(ProgramErrorKind::InvalidOutput, message)
        })
    }

    async fn in_sandbox(self: &Arc<Self>, shared: &Arc<Shared>, attempt: u32) -> Result<Ran, ProgramError> {
        let scratch = scratch(shared, &self.thread, self.key, attempt);
        let (call, folder) = (self.clone(), scratch.clone());
        let inputs = blocking(shared, move |shared| call.prepare(shared, &folder)).await?;
        let manifest = &self.version.manifest;
        let interpreter = match manifest.runtime {
            ProgramRuntime::Python => Some("python3".to_owned()),
            ProgramRuntime::Node => Some("node".to_owned()),
            ProgramRuntime::Exec | ProgramRuntime::Wasm => None,
        };
        let mut variables = self.variables();
        // Node's `fetch` ignores the proxy without it.
        variables.push(("NODE_USE_ENV_PROXY".to_owned(), "1".to_owned()));
        if self.version.packages.is_some() && manifest.runtime == ProgramRuntime::Python {
            variables.push(("PYTHONPATH".to_owned(), install::target(&self.version)));
        }
        let program = Program {
            command: interpreter.into_iter().chain([format!("{CODE_MOUNT}/{}", manifest.entry)]).collect(),
            directory: CODE_MOUNT.to_owned(),
            variables,
            request: self.request_line(&inputs, attempt)?,
            handshake: manifest.ready_handshake,
            timeout: self.timeout(),
            memory_mb: self.version.memory_mb(shared),
            cpu_seconds: manifest.limits.cpu_seconds,
            open_files: self.version.open_files(),
        };
        let ran = scratch.run(shared, &program, (self.key, self.request.repeat), self.request.egress.clone());
        let (report, remarks) = self.cancel.run_until_cancelled(ran).await.ok_or_else(cancelled)??;
        let outputs = Some(Path::new("threads").join(scratch.0.as_str()).join("files/outputs"));
        Ok(Ran { report, remarks, inputs, outputs })
    }

    fn prepare(&self, shared: &Shared, scratch: &Scratch) -> Result<BTreeMap<String, String>, Error> {
        let (disk, version) = (&shared.disk, &self.version);
        if let Some(mark) = scratch.mark(disk) {
            return Ok(mark.inputs);
        }
        let folders = disk.make_thread(&scratch.0)?;
        // A manager that died may have copied some already.
        let files = folders.open_dir(crate::disk::FILES)?;
        remove(&files, "uploads".as_ref(), &disk.trash)?;
        let inputs = inputs::copy(shared, self, &make_dir(&files, "uploads")?)?;
        let mut binds = vec![
            Bind { source: version.code(), target: CODE_MOUNT.to_owned(), writable: false },
            Bind { source: self.cache(shared)?, target: CACHE.to_owned(), writable: true },
        ];
        let packages = version.packages.as_ref().map(|key| place(install::PACKAGES, key));
        binds.extend(packages.map(|source| Bind { source, target: install::target(version), writable: false }));
        mounts::add(&folders, &binds)?;
        egress::policies::confine(shared, &scratch.0, &self.thread, &self.grants.network())?;
        let mark = Mark { version: version.hash.clone(), packages: version.packages.clone(), inputs };
        scratch.set_mark(disk, &mark)?;
        Ok(mark.inputs)
    }

    /// Each user has their own, so that nothing of one's files reaches another. From the manager's folder.
    pub fn cache(&self, shared: &Shared) -> io::Result<PathBuf> {
        let (name, user) = (&self.request.program, self.request.user_id.to_string());
        let caches = make_dir(&part(&shared.disk, CACHES)?, name)?;
        let found = caches.symlink_metadata(&user).or_else(|_| make_dir(&caches, &user)?.dir_metadata())?;
        open_to_change(&caches, user.as_ref())?;
        if let Some(owner) = shared.disk.owner.filter(|owner| *owner != found.uid()) {
            give_all(&caches, user.as_ref(), owner, 0)?;
        }
        Ok(place(CACHES, name).join(user))
    }

    /// A full one would stop every later call. The folder stays, since other calls may have it mounted.
    async fn empty_cache(self: &Arc<Self>, shared: &Arc<Shared>) -> Result<(), Error> {
        let call = self.clone();
        blocking(shared, move |shared| {
            let cache = Dir::open_ambient_dir(shared.disk.root.join(call.cache(shared)?), ambient_authority())?;
            Ok(cache.entries()?.try_for_each(|entry| remove(&cache, &entry?.file_name(), &shared.disk.trash))?)
        })
        .await
    }

    pub fn variables(&self) -> Vec<(String, String)> {
        let folders = [("BROCKET_INPUT_DIR", UPLOADS), ("BROCKET_OUTPUT_DIR", OUTPUTS), ("BROCKET_CACHE_DIR", CACHE)];
        let folders = folders.map(|(name, path)| (name.to_owned(), path.to_owned()));
        self.grants.secrets.clone().into_iter().chain(folders).collect()
    }

    pub fn request_line(&self, inputs: &BTreeMap<String, String>, attempt: u32) -> Result<String, ProgramError> {
        let request = &self.request;
        let mut seen = HashSet::new();
        let given = inputs::wanted(self).into_iter().filter_map(|(path, _)| inputs.get(path));
        let files: Vec<_> = given.filter(|path| seen.insert(*path)).collect();
        let (mut params, mut results) = (request.params.clone(), Value::Object(request.results.clone()));
        strings::translate(&mut params, inputs);
        strings::translate(&mut results, inputs);
        let mut line = json!({"jsonrpc": "2.0", "id": self.key, "method": "run", "params": null, "context": {
            "request_id": self.key,
            "trace_id": request.trace_id,
            "user_id": request.user_id,
            "thread_id": (!request.threadless).then_some(&self.thread),
            "run_id": request.run_id,
            "time": Timestamp::now(),
            "attempt": attempt,
            "files": files,
            "input_dir": UPLOADS,
            "output_dir": OUTPUTS,
            "cache_dir": CACHE,
        }});
        (line["params"], line["context"]["results"]) = (params, results);
        if let Some(state) = &request.state {
            line["context"]["state"] = by_scope(state, |entry| entry.value.clone());
            line["context"]["state_versions"] = by_scope(state, |entry| entry.version.into());
        }
        Some(line.to_string() + "\n").filter(|line| line.len() <= MAX_REQUEST_BYTES).ok_or_else(|| {
            let most = MAX_REQUEST_BYTES >> 20;
            let message = format!("The input and the shared state come to more than {most} MiB. Pass data in a file.");
            fault(ProgramErrorKind::InvalidInput, message)
        })
    }

    /// Removes the attempts' sandboxes and folders.
    pub async fn clear_away(&self, shared: &Arc<Shared>, record: &CallRecord) {
        if !self.version.is_wasm() || self.version.uses_files() {
            clear_away(shared, &self.thread, self.key, record.attempts).await;
        }
    }
}

/// Those of the first attempts that have a folder.
pub(super) fn scratches(shared: &Shared, thread: &ThreadId, key: EntryId, attempts: u32) -> Vec<Scratch> {
    let all = (1..=attempts).map(|attempt| scratch(shared, thread, key, attempt));
    all.filter(|scratch| shared.disk.threads.exists(scratch.0.as_str())).collect()
}

pub(super) async fn clear_away(shared: &Arc<Shared>, thread: &ThreadId, key: EntryId, attempts: u32) {
    for scratch in scratches(shared, thread, key, attempts) {
        scratch.remove(shared).await;
    }
}

fn by_scope(entries: &[StateEntry], pick: impl Fn(&StateEntry) -> Value) -> Value {
    let [run, thread, user] = [StateScope::Run, StateScope::Thread, StateScope::User].map(|scope| {
        let entries = entries.iter().filter(|entry| entry.scope == scope && !entry.deleted);
        entries.map(|entry| (entry.key.clone(), pick(entry))).collect::<Object>()
    });
    json!({"run": run, "thread": thread, "user": user})
}
