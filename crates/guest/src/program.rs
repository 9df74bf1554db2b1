//! Runs one call of a program agent: gives it its request, holds it to its limits, and reports how it ended.

use std::io::{self, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Resource, Rlimit};
use serde::{Deserialize, Serialize};

use crate::server::processes;

pub const MAX_ANSWER_BYTES: usize = 4 << 20;
/// The end of standard output that is kept: the longest answer, and enough to tell that one was longer.
pub const STDOUT_BYTES: usize = MAX_ANSWER_BYTES + 4096;
pub const STDERR_BYTES: usize = 16 << 10;
pub const HANDSHAKE: Duration = Duration::from_secs(5);
const MEMORY_CHECKS: Duration = Duration::from_millis(50);
/// How long the pipes may stay open after the program has gone, held by a daemon that it started.
const STRAGGLERS: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    pub command: Vec<String>,
    pub directory: String,
    pub variables: Vec<(String, String)>,
    /// All of its standard input.
    pub request: String,
    /// The request waits until the program has printed `{"ready": true}`.
    pub handshake: bool,
    pub timeout: Duration,
    pub memory_mb: u64,
    pub cpu_seconds: Option<u64>,
    pub open_files: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub stopped: Option<Stop>,
    pub duration: Duration,
    pub peak_memory_bytes: u64,
    /// The last line of standard output that is not blank. `None` if it is too long.
    pub answer: Option<String>,
    /// Its end.
    pub stderr: String,
}

/// Why a program did not end by itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Time,
    Cpu,
    Memory,
    Disk,
    NotReady,
    /// It could not start, or it trapped.
    Fault(String),
}

enum News {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
    Exit(io::Result<std::process::ExitStatus>),
}

pub fn last_line(stdout: &[u8]) -> Option<String> {
    let line = stdout.trim_ascii_end().rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    (line.len() <= MAX_ANSWER_BYTES).then(|| String::from_utf8_lossy(line).into_owned())
}

pub fn supervise(program: Program) -> io::Result<Report> {
    let (started, mut report) = (Instant::now(), Report::default());
    let mut child = match spawn(&program) {
        Ok(child) => child,
        Err(error) => {
            let cause = format!("`{}` did not start: {error}", program.command.first().map_or("", String::as_str));
            return Ok(Report { stopped: Some(Stop::Fault(cause)), ..report });
        }
    };
    let (leader, (sender, news)) = (Pid::from_child(&child), mpsc::sync_channel(16));
    let mut unsent = child.stdin.take().map(|stdin| (stdin, program.request));
    relay(child.stdout.take(), News::Stdout, sender.clone())?;
    relay(child.stderr.take(), News::Stderr, sender.clone())?;
    thread::Builder::new().spawn(move || sender.send(News::Exit(child.wait())).ok())?;

    let (mut stdout, mut stderr, mut is_ready) = (Vec::new(), Vec::new(), !program.handshake);
    let (mut checked, mut ended) = (started, None::<Instant>);
    while ended.is_none_or(|at| at.elapsed() < STRAGGLERS) {
        if let Some((mut stdin, request)) = unsent.take_if(|_| is_ready) {
            // A program may answer without reading.
            thread::Builder::new().spawn(move || stdin.write_all(request.as_bytes()).ok())?;
        }
        match news.recv_timeout(MEMORY_CHECKS) {
            Ok(News::Stdout(bytes)) => {
                keep_end(&mut stdout, &bytes, STDOUT_BYTES);
                if !is_ready && says_ready(&stdout) {
                    is_ready = true;
                    stdout.clear();
                }
            }
            Ok(News::Stderr(bytes)) => keep_end(&mut stderr, &bytes, STDERR_BYTES),
            Ok(News::Exit(status)) => {
                let status = status?;
                (report.exit_code, report.signal, report.duration) =
                    (status.code(), status.signal(), started.elapsed());
                ended = Some(Instant::now());
                processes::kill_family(leader, None);
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        if ended.is_none() && report.stopped.is_none() && checked.elapsed() >= MEMORY_CHECKS {
            checked = Instant::now();
            report.stopped = match started.elapsed() {
                age if age > program.timeout => Some(Stop::Time),
                age if age > HANDSHAKE && !is_ready => Some(Stop::NotReady),
                _ => processes::largest_over(program.memory_mb << 20, Some(rustix::process::getpid()))
                    .map(|_| Stop::Memory),
            };
            if report.stopped.is_some() {
                processes::kill_family(leader, None);
            }
        }
    }
    report.peak_memory_bytes = peak_of_children();
    if report.stopped.is_none() && report.signal == Some(libc::SIGXCPU) {
        report.stopped = Some(Stop::Cpu);
    } else if report.stopped.is_none() && report.peak_memory_bytes > program.memory_mb << 20 {
        // It was over between two checks.
        report.stopped = Some(Stop::Memory);
    }
    let stderr = String::from_utf8_lossy(&stderr[stderr.len().saturating_sub(STDERR_BYTES)..]).into_owned();
    Ok(Report { answer: last_line(&stdout), stderr, ..report })
}

#[allow(unsafe_code)]
fn spawn(program: &Program) -> io::Result<Child> {
    let (name, arguments) = program.command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(name);
    command.args(arguments).current_dir(&program.directory).envs(program.variables.iter().cloned()).process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let files = program.open_files.min(rustix::process::getrlimit(Resource::Nofile).maximum.unwrap_or(u64::MAX));
    // The first limit sends SIGXCPU, which names the cause. The second ends a program that ignores it.
    let cpu = program.cpu_seconds.map(|seconds| Rlimit { current: Some(seconds), maximum: Some(seconds + 1) });
    let limit = move || {
        rustix::process::setrlimit(Resource::Nofile, Rlimit { current: Some(files), maximum: Some(files) })?;
        Ok(cpu.map_or(Ok(()), |cpu| rustix::process::setrlimit(Resource::Cpu, cpu))?)
    };
    // SAFETY: between fork and exec it only makes system calls, and allocates nothing.
    unsafe { command.pre_exec(limit) }.spawn()
}

fn relay(pipe: Option<impl Read + Send + 'static>, news: fn(Vec<u8>) -> News, to: SyncSender<News>) -> io::Result<()> {
    let mut pipe = pipe.ok_or(io::ErrorKind::BrokenPipe)?;
    let read = move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = pipe.read(&mut buffer)
            && to.send(news(buffer[..length].to_vec())).is_ok()
        {}
    };
    thread::Builder::new().spawn(read).map(drop)
}

/// Keeps from `least` to twice as many of the last bytes, so that few are moved.
fn keep_end(kept: &mut Vec<u8>, more: &[u8], least: usize) {
    kept.extend_from_slice(more);
    if kept.len() > 2 * least {
        kept.drain(..kept.len() - least);
    }
}

fn says_ready(stdout: &[u8]) -> bool {
    let lines = stdout.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n"));
    lines.filter_map(|line| serde_json::from_slice::<serde_json::Value>(line).ok()).any(|line| line["ready"] == true)
}

/// The most that was resident of any one process that has been waited for.
#[allow(unsafe_code)]
fn peak_of_children() -> u64 {
    // SAFETY: `rusage` is plain numbers, and the call writes only to it.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage);
        usage
    };
    u64::try_from(usage.ru_maxrss).unwrap_or(0) << 10
}
