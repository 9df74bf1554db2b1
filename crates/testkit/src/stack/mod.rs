//! The real `brocket` binary, run as one process or as three services.

mod process;
mod sandboxes;
mod setup;

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use self::process::Process;
pub use self::setup::Setup;
use crate::scratch::Scratch;
use crate::{Api, Model};

/// Dropping it ends its processes and their sandboxes, and after a failure shows their logs.
pub struct Stack {
    pub model: Model,
    /// One process, or the gateway, the manager, the runtimes and then any more managers.
    processes: Vec<Process>,
    token: String,
    setup: Setup,
    folder: Scratch,
}

impl Stack {
    /// The admin's client. It reaches the first runtime, as the gateway does.
    pub fn api(&self) -> Api {
        self.replica(0)
    }

    /// The admin's client, reaching this runtime.
    pub fn replica(&self, number: usize) -> Api {
        Api::new(&self.gateway().url(), &self.runtime(number).url(), Some(&self.token))
    }

    /// The admin's bearer token.
    pub fn token(&self) -> &str {
        &self.token
    }

    /// All in one, this and the next two are the same process.
    pub fn gateway(&self) -> &Process {
        &self.processes[0]
    }

    pub fn manager(&self) -> &Process {
        self.processes.get(1).unwrap_or(self.gateway())
    }

    pub fn runtime(&self, number: usize) -> &Process {
        &self.processes[if self.processes.len() == 1 { number } else { 2 + number }]
    }

    pub fn processes(&self) -> &[Process] {
        &self.processes
    }

    /// A folder for the test's own files, and the working directory of every command.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn data_dir(&self) -> PathBuf {
        self.folder().join("data")
    }

    /// The data folder as the running manager sees it, which differs on a small disk.
    pub fn live_data_dir(&self) -> Option<PathBuf> {
        Some(format!("/proc/{}/root{}", self.manager().pid()?, self.data_dir().display()).into())
    }

    /// The binary, with the stack's environment and no arguments yet.
    pub fn command(&self) -> Command {
        self.setup.command(self.folder())
    }

    /// Starts every process that is not running.
    pub async fn start(&self) {
        let stopped: Vec<_> = self.processes.iter().filter(|process| process.pid().is_none()).collect();
        stopped.iter().for_each(|process| process.spawn(None));
        for process in stopped {
            process.answering().await;
        }
    }

    /// Ends every process with SIGTERM, which each must take well.
    pub async fn stop(&self) {
        for process in self.processes.iter().rev() {
            let status = process.terminate().await;
            assert!(status.success(), "A server ended with {status} on SIGTERM.");
        }
    }

    /// Ends every sandbox with whatever runs in it, and returns how many there were.
    pub fn kill_sandboxes(&self) -> usize {
        sandboxes::end(&self.live_data_dir().unwrap_or_else(|| self.data_dir()))
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // A small disk is out of reach once its process has gone, unless a handle keeps it.
        let data = File::open(self.live_data_dir().unwrap_or_else(|| self.data_dir()));
        self.processes.iter().for_each(Process::kill);
        match &data {
            Ok(data) => sandboxes::end(format!("/proc/self/fd/{}", data.as_raw_fd()).as_ref()),
            Err(_) => self.kill_sandboxes(),
        };
        if std::thread::panicking() {
            self.processes.iter().for_each(Process::show_log);
        }
    }
}
