//! The server's side: starts a process for each file, and waits for its answer.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::process::{Child, Command};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::child::{INPUT_MIB, Request, Wanted};
use crate::markdown::OUTPUT_BYTES;
use crate::{Markdown, Preview, Source, Why};

/// Still this program after an upgrade has replaced its file.
const THIS_PROGRAM: &str = "/proc/self/exe";
/// JSON's escapes can double the text.
const REPLY_BYTES: u64 = 3 * OUTPUT_BYTES as u64;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// For one file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    pub seconds: u64,
    pub memory_mb: u64,
}

pub struct Converter {
    arguments: &'static [&'static str],
    limits: Limits,
    places: OnceLock<Semaphore>,
}

impl Converter {
    /// With `arguments`, the running program must call [`crate::serve_one`].
    pub fn new(arguments: &'static [&'static str], limits: Limits) -> Self {
        Self { arguments, limits, places: OnceLock::new() }
    }

    /// Dropping the future ends the process.
    pub async fn convert(&self, content: impl AsyncRead + Unpin, source: Source) -> Result<Markdown, Why> {
        self.ask(content, source, Wanted::Markdown).await
    }

    pub async fn preview(&self, content: impl AsyncRead + Unpin, source: Source) -> Result<Preview, Why> {
        self.ask(content, source, Wanted::Preview).await
    }

    async fn ask<T: DeserializeOwned + Send + 'static>(
        &self,
        content: impl AsyncRead + Unpin,
        source: Source,
        wanted: Wanted,
    ) -> Result<T, Why> {
        let cores = || std::thread::available_parallelism().map_or(2, usize::from);
        let places = self.places.get_or_init(|| Semaphore::new(cores().clamp(2, 4)));
        let _place = timeout(LONGEST_WAIT, places.acquire()).await.map_err(|_| Why::Busy)?;
        let unavailable = |error: io::Error| Why::Unavailable(error.to_string());
        let (mut child, socket) = self.start().map_err(unavailable)?;
        let request = Request { source, wanted, limits: self.limits };
        let work = async {
            let reply = exchange(socket, &request, content).await.map_err(unavailable)?;
            let parsed = tokio::task::spawn_blocking(move || serde_json::from_slice::<Result<T, Why>>(&reply));
            match parsed.await {
                Ok(Ok(answer)) => answer,
                _ => Err(self.cause_of_death(&mut child).await.map_err(unavailable)?),
            }
        };
        let outcome = timeout(Duration::from_secs(self.limits.seconds), work).await;
        // It has given its memory back before the next one starts.
        let _ = child.kill().await;
        outcome.unwrap_or(Err(Why::TooSlow(self.limits.seconds)))
    }

    /// Both directions use the socket that is its standard input, so nothing that a library prints can mix in.
    fn start(&self) -> io::Result<(Child, UnixStream)> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let mut command = Command::new(THIS_PROGRAM);
        command.arg0("brocket").args(self.arguments).env_clear().current_dir("/");
        // Else the allocator's first gigabyte, though untouched, would count against the limit on memory.
        command.env("MIMALLOC_ARENA_EAGER_COMMIT", "0");
        // Out of the terminal's group, so that Ctrl-C does not make a sound file seem damaged.
        command.process_group(0).kill_on_drop(true);
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::piped());
        Ok((command.spawn()?, UnixStream::from_std(ours)?))
    }

    async fn cause_of_death(&self, child: &mut Child) -> io::Result<Why> {
        let mut said = Vec::new();
        if let Some(errors) = child.stderr.take() {
            errors.take(4096).read_to_end(&mut said).await?;
        }
        let (said, status): (_, ExitStatus) = (String::from_utf8_lossy(&said), child.wait().await?);
        Ok(match status.signal() {
            _ if said.contains("memory allocation of") => Why::TooMuchMemory(self.limits.memory_mb),
            _ if said.contains("overflowed its stack") => Why::TooDeep,
            Some(libc::SIGABRT | libc::SIGSEGV) => Why::Damaged,
            _ => Why::Unavailable(format!("it ended with {status}")),
        })
    }
}

async fn exchange(mut socket: UnixStream, request: &Request, content: impl AsyncRead + Unpin) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(request)?;
    line.push(b'\n');
    let content = content.take((INPUT_MIB << 20) + 1);
    let mut all = BufReader::with_capacity(256 << 10, line.as_slice().chain(content));
    // A process that has stopped reading has answered or died, and either says more than this would.
    let has_left =
        |error: &io::Error| matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset);
    match tokio::io::copy_buf(&mut all, &mut socket).await {
        Err(error) if !has_left(&error) => return Err(error),
        _ => drop(socket.shutdown().await),
    }
    let mut reply = Vec::new();
    match socket.take(REPLY_BYTES).read_to_end(&mut reply).await {
        Err(error) if !has_left(&error) => Err(error),
        _ => Ok(reply),
    }
}
