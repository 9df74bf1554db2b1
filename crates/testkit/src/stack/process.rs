//! One server process of a stack, which can be ended and started again on its port.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};

use crate::{Api, Method, Port, eventually};

const FAULT: &str = "BROCKET_FAULT";
const SHOWN_LINES: usize = 40;

pub struct Process {
    command: Mutex<Command>,
    child: Mutex<Option<Child>>,
    port: Port,
    /// Its `.log` takes the output, and its `.pid` tells the stack's keeper whom to end.
    stem: PathBuf,
}

impl Process {
    pub(super) fn new(mut command: Command, port: Port, stem: PathBuf) -> Self {
        let log = File::options().create(true).append(true).open(stem.with_extension("log")).expect("a log file");
        command.stdout(log.try_clone().expect("a second handle")).stderr(log);
        Self { command: Mutex::new(command), child: Mutex::new(None), port, stem }
    }

    pub fn url(&self) -> String {
        self.port.url()
    }

    pub fn pid(&self) -> Option<u32> {
        self.child.lock().as_ref().map(Child::id)
    }

    /// For its next start.
    pub fn set_env(&self, name: &str, value: &str) {
        self.command.lock().env(name, value);
    }

    /// What all its lives have printed.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.stem.with_extension("log")).unwrap_or_default()).into()
    }

    /// Returns once it answers.
    pub async fn start(&self) {
        self.spawn(None);
        self.answering().await;
    }

    /// Starts it so that it aborts at a fault point: `name`, or `name:n` for the n-th passing.
    pub async fn start_with_fault(&self, fault: &str) {
        self.spawn(Some(fault));
        self.answering().await;
    }

    /// `kill -9`.
    pub fn kill(&self) {
        if let Some(mut child) = self.child.lock().take() {
            child.kill().and_then(|()| child.wait()).expect("our own child can be killed");
            self.forget_pid();
        }
    }

    /// SIGTERM, and a wait for the exit.
    pub async fn terminate(&self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.exited().await
    }

    pub fn pause(&self) {
        self.signal(Signal::STOP);
    }

    pub fn resume(&self) {
        self.signal(Signal::CONT);
    }

    /// Waits for it to end by itself.
    pub async fn exited(&self) -> ExitStatus {
        eventually("a process to exit", || async { self.reap() }).await
    }

    /// How it ended, if it has since the last look.
    pub fn reap(&self) -> Option<ExitStatus> {
        let mut child = self.child.lock();
        let status = child.as_mut()?.try_wait().expect("our own child can be waited for")?;
        *child = None;
        self.forget_pid();
        Some(status)
    }

    /// Starts it without waiting for an answer.
    pub fn spawn(&self, fault: Option<&str>) {
        let (mut command, mut child) = (self.command.lock(), self.child.lock());
        assert!(child.is_none(), "The process is running already.");
        match fault {
            Some(fault) => command.env(FAULT, fault),
            None => command.env_remove(FAULT),
        };
        let started = child.insert(command.spawn().expect("the server's program starts"));
        fs::write(self.stem.with_extension("pid"), started.id().to_string()).expect("the folder is writable");
    }

    pub async fn answering(&self) {
        let api = Api::new(&self.url(), &self.url(), None);
        let probe = || async {
            assert_eq!(self.reap(), None, "The server ended as it started.");
            api.request(Method::GET, "/health").send().await.ok()?.error_for_status().ok()
        };
        eventually("a server to start", probe).await;
    }

    pub(super) fn show_log(&self) {
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        let name = self.stem.file_name().unwrap_or_default().display();
        eprintln!("---- the log of {name} ends:\n{}", lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n"));
    }

    fn signal(&self, signal: Signal) {
        let child = self.child.lock();
        kill_process(Pid::from_child(child.as_ref().expect("the process is running")), signal).expect("a signal");
    }

    fn forget_pid(&self) {
        fs::remove_file(self.stem.with_extension("pid")).ok();
    }
}
