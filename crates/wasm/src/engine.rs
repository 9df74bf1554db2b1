//! The one engine, which the first module brings into being, and the clock that interrupts its instances.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::{Config, Linker};

use crate::{Host, Unusable};

pub(crate) const TICK: Duration = Duration::from_millis(10);

static RUNNING: AtomicUsize = AtomicUsize::new(0);

pub(crate) struct Engine {
    pub linker: Linker<Host>,
    clock: Thread,
}

/// The clock runs while there is one of these.
pub(crate) struct Ticking;

pub(crate) fn get() -> Result<&'static Engine, Unusable> {
    static ENGINE: OnceLock<Result<Engine, String>> = OnceLock::new();
    let engine = ENGINE.get_or_init(|| start().map_err(|cause| format!("wasmtime does not start here: {cause:#}")));
    engine.as_ref().map_err(|cause| Unusable(cause.clone()))
}

fn start() -> wasmtime::Result<Engine> {
    let engine = wasmtime::Engine::new(Config::new().epoch_interruption(true))?;
    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p1::add_to_linker_async(&mut linker, |host: &mut Host| &mut host.wasi)?;
    let keep_time = move || {
        loop {
            thread::sleep(TICK);
            engine.increment_epoch();
            if RUNNING.load(Ordering::SeqCst) == 0 {
                thread::park();
            }
        }
    };
    let clock = thread::Builder::new().name("wasm-clock".into()).spawn(keep_time)?;
    Ok(Engine { linker, clock: clock.thread().clone() })
}

impl Engine {
    pub fn tick(&self) -> Ticking {
        RUNNING.fetch_add(1, Ordering::SeqCst);
        self.clock.unpark();
        Ticking
    }
}

impl Drop for Ticking {
    fn drop(&mut self) {
        RUNNING.fetch_sub(1, Ordering::SeqCst);
    }
}
