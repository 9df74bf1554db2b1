//! Runs WASI preview 1 commands in wasmtime, within limits and with no network.
//!
//! It knows nothing of manifests, threads or JSON. Compiling and running both block, so neither belongs on an async
//! thread.

mod engine;
mod limits;
mod printed;

use std::path::PathBuf;
use std::time::Duration;

use tokio::runtime::Handle;
use wasmtime::{InstancePre, Store, UpdateDeadline};
use wasmtime_wasi::p1::WasiP1Ctx;
use wasmtime_wasi::p2::pipe::MemoryInputPipe;
use wasmtime_wasi::{FsPerms, I32Exit, ResourceTableError, WasiCtxBuilder, WasiView};

use self::limits::{Memory, Overrun};
use self::printed::Printed;

const START: &str = "_start";
/// The standard streams, and what a read or a write holds while it lasts.
const SPARE_RESOURCES: usize = 8;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unusable(String);

#[derive(Clone)]
pub struct Module {
    engine: &'static engine::Engine,
    linked: InstancePre<Host>,
    uses_files: bool,
}

pub struct Call {
    pub stdin: Vec<u8>,
    pub variables: Vec<(String, String)>,
    /// They get the descriptors from 3 on.
    pub folders: Vec<Folder>,
    pub timeout: Duration,
    pub cpu: Option<Duration>,
    pub memory_bytes: usize,
    pub open_files: usize,
    /// How much is kept of the end of standard output, and of standard error.
    pub kept_bytes: (usize, usize),
}

pub struct Folder {
    pub source: PathBuf,
    pub target: &'static str,
    pub writable: bool,
}

pub struct Ran<S> {
    pub end: End<S>,
    pub peak_memory_bytes: usize,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum End<S> {
    Exited(i32),
    Trapped(String),
    TimedOut,
    OutOfCpu,
    OutOfMemory,
    /// By the caller.
    Stopped(S),
}

struct Host {
    wasi: WasiP1Ctx,
    memory: Memory,
}

impl Module {
    /// From the binary format or the text format.
    pub fn compile(source: &[u8]) -> Result<Self, Unusable> {
        let engine = engine::get()?;
        let unusable = |cause: wasmtime::Error| Unusable(format!("{:.400}", format!("{cause:#}")));
        let module = wasmtime::Module::new(engine.linker.engine(), source).map_err(unusable)?;
        let start = module.get_export(START).and_then(|export| export.func().cloned());
        if start.is_none_or(|start| start.params().len() + start.results().len() > 0) {
            return Err(Unusable(format!("it exports no function `{START}`, so it is not a WASI command")));
        }
        let uses_files = module.imports().any(|it| it.name().starts_with("path_") || it.name() == "fd_readdir");
        Ok(Self { engine, linked: engine.linker.instantiate_pre(&module).map_err(unusable)?, uses_files })
    }

    /// A module that does not needs no folders.
    pub fn uses_files(&self) -> bool {
        self.uses_files
    }

    /// Runs a fresh instance until it ends or `stop` does.
    pub fn run<S>(&self, runtime: &Handle, call: Call, stop: impl Future<Output = S>) -> Ran<S> {
        let (stdout, stderr) = (Printed::new(call.kept_bytes.0), Printed::new(call.kept_bytes.1));
        let mut wasi = WasiCtxBuilder::new();
        wasi.stdin(MemoryInputPipe::new(call.stdin)).stdout(stdout.clone()).stderr(stderr.clone());
        wasi.arg("program").envs(&call.variables).allow_tcp(false).allow_udp(false);
        let opened = call.folders.iter().try_for_each(|folder| {
            let access = if folder.writable { FsPerms::ReadWrite } else { FsPerms::ReadOnly };
            wasi.preopened_dir(&folder.source, folder.target, access).map(drop)
        });
        let mut wasi = wasi.build_p1();
        // Each open file is one of this process's.
        wasi.ctx().table.set_max_capacity(call.open_files + SPARE_RESOURCES);
        let mut store = Store::new(self.engine.linker.engine(), Host { wasi, memory: Memory::new(call.memory_bytes) });
        store.limiter(|host| &mut host.memory);
        store.set_epoch_deadline(1);
        let mut cpu = call.cpu.unwrap_or(Duration::MAX);
        // Yielding lets the deadline and `stop` be seen, which also end a module that sleeps.
        store.epoch_deadline_callback(move |_| {
            cpu = cpu.checked_sub(engine::TICK).ok_or(Overrun::Cpu)?;
            Ok(UpdateDeadline::Yield(1))
        });

        let _ticking = self.engine.tick();
        let work = async {
            opened?;
            let instance = self.linked.instantiate_async(&mut store).await?;
            instance.get_typed_func::<(), ()>(&mut store, START)?.call_async(&mut store, ()).await
        };
        let end = runtime.block_on(async {
            tokio::select! {
                biased;
                ended = work => ended.map_or_else(|error| explain(&error), |()| End::Exited(0)),
                () = tokio::time::sleep(call.timeout) => End::TimedOut,
                why = stop => End::Stopped(why),
            }
        });
        Ran { end, peak_memory_bytes: store.data().memory.used(), stdout: stdout.take(), stderr: stderr.take() }
    }
}

fn explain<S>(error: &wasmtime::Error) -> End<S> {
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(I32Exit(code)), _) => End::Exited(*code),
        (_, Some(Overrun::Cpu)) => End::OutOfCpu,
        (_, Some(Overrun::Memory)) => End::OutOfMemory,
        _ if matches!(error.downcast_ref(), Some(ResourceTableError::Full)) => {
            End::Trapped("it opened more files than it may".to_owned())
        }
        _ => End::Trapped(error.root_cause().to_string()),
    }
}
