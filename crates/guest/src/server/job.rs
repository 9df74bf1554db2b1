//! One operation, from its start to its outcome. Each is a process, so file operations have the
//! same limits as commands, and none can block the guest.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::fs::MemfdFlags;
use rustix::process::{Pid, WaitStatus};

use super::output::Output;
use super::{limits, processes, proxy};
use crate::text;
use crate::wire::{Config, Limit, Operation, Outcome};

/// The kernel takes no argument of more than 128 KiB.
const ARGUMENT_BYTES: usize = 100_000;
/// How long output is awaited after the shell has gone, from `> >(tee log)` for one.
const STRAGGLERS: Duration = Duration::from_millis(50);
/// How long killed processes get to disappear.
const DYING: Duration = Duration::from_secs(2);
/// A program's supervisor keeps its time. This is for one that the program has stopped.
const SUPERVISING: Duration = Duration::from_secs(15);

pub(super) struct Job {
    pub key: String,
    pub output: Output,
    /// Open until the last process that could print has gone, which may be long after the outcome.
    pub pipe: Option<PipeReader>,
    pub collected: bool,
    /// False for a command that started over the disk quota.
    pub may_write: bool,
    state: State,
    is_command: bool,
    killed: Option<Vec<Pid>>,
    notes: Vec<String>,
    limit: Option<Limit>,
}

enum State {
    Running { leader: Pid, mark: u64, deadline: Option<Instant> },
    Draining { status: WaitStatus, until: Instant },
    Done { outcome: Outcome, at: Instant },
}

impl Job {
    pub fn start(key: &str, operation: &Operation, config: &Config, may_write: bool) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        let (mut command, mark) = (command(operation)?, processes::new_mark());
        command.stdout(writer.try_clone()?).stderr(writer).process_group(0);
        let mut spawn = || processes::marked(mark, || command.spawn());
        let child = if may_write { spawn() } else { limits::without_writing(spawn) }?;
        let limit = match operation {
            Operation::Program(program) => program.timeout + SUPERVISING,
            _ => Duration::from_secs(config.timeout_seconds),
        };
        let deadline = Some(Instant::now() + limit);
        let mut job = Self::new(key, State::Running { leader: Pid::from_child(&child), mark, deadline });
        (job.pipe, job.may_write) = (Some(reader), may_write);
        if matches!(operation, Operation::Bash { .. }) {
            (job.is_command, job.output) = (true, Output::of_command(format!("{}/{key}.log", config.log_dir)));
        }
        Ok(job)
    }

    pub fn failed(key: &str, text: String) -> Self {
        Self::new(key, State::Done { outcome: Outcome { ok: false, text, limit: None }, at: Instant::now() })
    }

    fn new(key: &str, state: State) -> Self {
        let (key, output) = (key.to_owned(), Output::of_file_operation());
        let (pipe, collected, is_command, killed, notes, limit) = Default::default();
        Self { key, output, pipe, collected, may_write: true, state, is_command, killed, notes, limit }
    }

    pub fn outcome(&self) -> Option<(&Outcome, Instant)> {
        match &self.state {
            State::Done { outcome, at } => Some((outcome, *at)),
            _ => None,
        }
    }

    /// Whether nobody can still want anything of it.
    pub fn is_spent(&self, config: &Config) -> bool {
        self.collected || self.outcome().is_some_and(|(_, at)| at.elapsed().as_secs() >= config.grace_seconds)
    }

    /// When [`advance`](Self::advance) next has work, if nothing happens before.
    pub fn wake_at(&self) -> Option<Instant> {
        match self.state {
            State::Running { deadline, .. } => deadline,
            State::Draining { until, .. } => Some(until),
            State::Done { .. } => None,
        }
    }

    /// Adds a remark to the result.
    pub fn note(&mut self, remark: String) {
        if self.outcome().is_none() && self.notes.len() < 5 {
            self.notes.push(remark);
        }
    }

    pub fn met(&mut self, limit: Limit, remark: String) {
        self.limit.get_or_insert(limit);
        if !self.notes.contains(&remark) {
            self.note(remark);
        }
    }

    /// Takes one piece of output, and returns its length.
    pub fn read(&mut self, buffer: &mut [u8]) -> usize {
        match self.pipe.as_mut().map(|pipe| pipe.read(buffer)) {
            Some(Ok(length @ 1..)) => {
                // What background processes print later is dropped. Closing the pipe would kill them.
                if self.outcome().is_none() {
                    self.output.push(&buffer[..length]);
                }
                return length;
            }
            Some(Err(error)) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            _ => self.pipe = None,
        }
        0
    }

    pub fn kill(&mut self, reason: String) {
        if let State::Running { leader, mark, deadline: deadline @ Some(_) } = &mut self.state {
            *deadline = None;
            self.killed = Some(processes::kill_family(*leader, Some(*mark)));
            self.notes.push(reason);
        }
    }

    /// Says whether that was the job's first process.
    pub fn reaped(&mut self, id: Pid, status: WaitStatus) -> bool {
        let is_leader = matches!(self.state, State::Running { leader, .. } if leader == id);
        if is_leader {
            let patience = if self.killed.is_some() { DYING } else { STRAGGLERS };
            self.state = State::Draining { status, until: Instant::now() + patience };
        }
        is_leader
    }

    pub fn advance(&mut self, config: &Config, buffer: &mut [u8]) {
        let now = Instant::now();
        match self.state {
            State::Running { deadline: Some(deadline), .. } if deadline <= now => {
                self.limit.get_or_insert(Limit::Time);
                self.kill(format!(
                    "Stopped at the time limit of {} s, with everything it started. Split the work, or run it in \
                     the background with its output sent to a file.",
                    config.timeout_seconds
                ));
            }
            State::Draining { status, until } => {
                let settled = match &self.killed {
                    Some(killed) => killed.iter().all(|id| rustix::process::test_kill_process(*id).is_err()),
                    None => self.pipe.is_none(),
                };
                if settled || until <= now {
                    self.drain(buffer);
                    self.state = State::Done { outcome: self.conclude(status), at: now };
                }
            }
            _ => {}
        }
    }

    /// Reads only what is in the pipe now: a background process may never stop writing.
    fn drain(&mut self, buffer: &mut [u8]) {
        let mut waiting = self.pipe.as_ref().and_then(|pipe| rustix::io::ioctl_fionread(pipe).ok()).unwrap_or(0);
        while waiting > 0
            && let length @ 1.. = self.read(buffer)
        {
            waiting = waiting.saturating_sub(length as u64);
        }
    }

    fn conclude(&mut self, status: WaitStatus) -> Outcome {
        let mut text = self.output.finish();
        for remark in self.notes.drain(..) {
            text::note(&mut text, &remark);
        }
        match (status.exit_status(), status.terminating_signal()) {
            (Some(code @ 1..), _) if self.is_command => text::note(&mut text, &format!("Exit code {code}")),
            (_, Some(signal)) if self.killed.is_none() => text::note(&mut text, &format!("Killed by signal {signal}")),
            _ if text.is_empty() => text.push_str("(no output)"),
            _ => {}
        }
        Outcome { ok: status.exit_status() == Some(0) && self.killed.is_none(), text, limit: self.limit }
    }
}

fn command(operation: &Operation) -> io::Result<Command> {
    let mut command = Command::new(if matches!(operation, Operation::Bash { .. }) { "bash" } else { "/proc/self/exe" });
    command.envs(proxy::VARIABLES);
    match operation {
        Operation::Bash { command: script } if script.contains('\0') => {
            return Err(io::Error::other(
                "it holds a NUL character, which bash cannot take. Write it as \\0 in printf",
            ));
        }
        Operation::Bash { command: script } if script.len() <= ARGUMENT_BYTES => {
            command.args(["-c", "--", script]).stdin(Stdio::null())
        }
        Operation::Bash { command: script } => {
            command.args(["-c", r#"eval -- "$(cat)" </dev/null"#]).stdin(in_memory(script.as_bytes())?)
        }
        Operation::Program(program) => command.arg("program").stdin(in_memory(&serde_json::to_vec(program)?)?),
        Operation::File(operation) => command.arg("file").stdin(in_memory(&serde_json::to_vec(operation)?)?),
    };
    Ok(command)
}

fn in_memory(content: &[u8]) -> io::Result<File> {
    let mut file = File::from(rustix::fs::memfd_create("input", MemfdFlags::CLOEXEC)?);
    file.write_all(content)?;
    file.rewind().map(|()| file)
}
