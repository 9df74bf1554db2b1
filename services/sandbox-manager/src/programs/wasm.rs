//! One attempt of a `wasm` program. It needs no sandbox, and no folders unless its module can open a file.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io};

use brocket_guest::program::{Report, STDERR_BYTES, STDOUT_BYTES, Stop, last_line};
use brocket_protocol::program::ProgramError;
use brocket_protocol::sandbox::{OUTPUTS, UPLOADS};
use brocket_wasm::{End, Folder, Module};
use tokio::runtime::Handle;

use super::attempt::{Call, Ran, cancelled, scratch};
use super::inputs;
use super::scratch::CODE_MOUNT;
use crate::disk::make_dir;
use crate::error::Error;
use crate::files::remove::remove;
use crate::sandbox::mounts::CACHE;
use crate::{Shared, blocking};

const DISK_CHECKS: Duration = Duration::from_millis(200);
/// As for a sandbox's quota.
const LEAST_ENTRY_BYTES: u64 = 4096;

pub(super) async fn run(
    shared: &Arc<Shared>,
    call: &Arc<Call>,
    module: &Module,
    attempt: u32,
) -> Result<Ran, ProgramError> {
    let (call, module) = (call.clone(), module.clone());
    blocking(shared, move |shared| {
        let (mut ran, mut folders) = (Ran::default(), Vec::new());
        if module.uses_files() {
            folders = prepare(shared, &call, attempt, &mut ran)?;
        }
        Ok(execute(shared, &call, &module, (attempt, folders), ran))
    })
    .await?
}

fn prepare(shared: &Shared, call: &Call, attempt: u32, ran: &mut Ran) -> Result<Vec<Folder>, Error> {
    let (disk, id) = (&shared.disk, scratch(shared, &call.thread, call.key, attempt).0);
    // Nothing of an attempt that a crash cut short has left this folder, so it simply runs again.
    remove(&disk.threads, id.as_str().as_ref(), &disk.trash)?;
    let own = make_dir(&disk.threads, id.as_str())?;
    own.create(super::scratch::MARK)?;
    own.create_dir("outputs")?;
    ran.inputs = inputs::copy(shared, call, &make_dir(&own, "uploads")?)?;
    let own = Path::new("threads").join(id.as_str());
    ran.outputs = Some(own.join("outputs"));
    let folders = [
        (own.join("uploads"), UPLOADS, false),
        (own.join("outputs"), OUTPUTS, true),
        (call.cache(shared)?, CACHE, true),
        (call.version.code(), CODE_MOUNT, false),
    ];
    Ok(folders.map(|(source, target, writable)| Folder { source: disk.root.join(source), target, writable }).into())
}

fn execute(
    shared: &Shared,
    call: &Call,
    module: &Module,
    (attempt, folders): (u32, Vec<Folder>),
    ran: Ran,
) -> Result<Ran, ProgramError> {
    let written: Vec<_> = folders.iter().filter(|folder| folder.writable).map(|folder| folder.source.clone()).collect();
    let is_full = || is_over(&written, shared.settings.disk_mb << 20);
    let over_quota = async {
        loop {
            tokio::time::sleep(DISK_CHECKS).await;
            if is_full() {
                break;
            }
        }
    };
    // Unlike a sandbox, an instance cannot outlive its manager.
    let stop =
        async { shared.stopping.run_until_cancelled(call.cancel.run_until_cancelled(over_quota)).await.flatten() };
    let limits = brocket_wasm::Call {
        stdin: call.request_line(&ran.inputs, attempt)?.into_bytes(),
        variables: call.variables(),
        folders,
        timeout: call.timeout(),
        cpu: call.version.manifest.limits.cpu_seconds.map(Duration::from_secs),
        memory_bytes: (call.version.memory_mb(shared) << 20) as usize,
        open_files: call.version.open_files() as usize,
        kept_bytes: (STDOUT_BYTES, STDERR_BYTES),
    };
    let started = Instant::now();
    let ended = module.run(&Handle::current(), limits, stop);
    let duration = started.elapsed();
    let (exit_code, stopped) = match ended.end {
        End::Stopped(None) => return Err(cancelled()),
        End::Stopped(Some(())) => (None, Some(Stop::Disk)),
        // Calls that each end before the first check would fill the cache without limit.
        _ if is_full() => (None, Some(Stop::Disk)),
        End::Exited(code) => (Some(code), None),
        End::Trapped(cause) => (None, Some(Stop::Fault(cause))),
        End::TimedOut => (None, Some(Stop::Time)),
        End::OutOfCpu => (None, Some(Stop::Cpu)),
        End::OutOfMemory => (None, Some(Stop::Memory)),
    };
    let report = Report {
        exit_code,
        signal: None,
        stopped,
        duration,
        peak_memory_bytes: ended.peak_memory_bytes as u64,
        answer: last_line(&ended.stdout),
        stderr: String::from_utf8_lossy(&ended.stderr).into_owned(),
    };
    Ok(Ran { report, ..ran })
}

/// A folder that lies too deep to be read counts as over.
fn is_over(folders: &[PathBuf], mut room: u64) -> bool {
    let mut folders = folders.to_vec();
    while let Some(folder) = folders.pop() {
        let entries = match fs::read_dir(folder) {
            Ok(entries) => entries,
            Err(error) if error.kind() == io::ErrorKind::InvalidFilename => return true,
            Err(_) => continue,
        };
        for (entry, found) in entries.flatten().filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))) {
            let Some(left) = room.checked_sub(found.len().max(LEAST_ENTRY_BYTES)) else { return true };
            room = left;
            folders.extend(found.is_dir().then_some(entry));
        }
    }
    false
}
