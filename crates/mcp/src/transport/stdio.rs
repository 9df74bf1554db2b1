//! A server that is a child process.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use brocket_protocol::mcp::McpServer;
use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::config::Redactor;

/// All that a server gets unasked. `npx` and `uvx` need the first to find their runtime, and the second for a cache.
const INHERITED: [&str; 2] = ["PATH", "HOME"];
/// Leads the server's process group, and ends it when a pipe closes whose other end only Brocket holds. The kernel
/// sees to that however Brocket ends. A server that asks the terminal for a password must not stop it.
const WATCHER: &str = "trap '' TERM TTIN TTOU; read -r _; kill -TERM 0; sleep 2; kill -KILL 0";
const ENDING_LIMIT: Duration = Duration::from_secs(3);
const KEPT_BYTES: usize = 16 << 10;
const SHOWN_CHARS: usize = 1500;

/// Dropping it ends the process, and all that it has started.
pub(crate) struct Process {
    child: Child,
    watcher: Child,
    stderr: Arc<Mutex<VecDeque<u8>>>,
    reading: JoinHandle<()>,
}

impl Process {
    pub(crate) fn start(server: &McpServer) -> Result<(Self, (ChildStdout, ChildStdin)), String> {
        let program = server.command.as_deref().unwrap_or_default();
        if server.cwd.as_ref().is_some_and(|folder| !std::path::Path::new(folder).is_dir()) {
            return Err("`cwd` is no folder where the gateway runs".into());
        }
        let refusal = |cause: std::io::Error| match cause.kind() {
            ErrorKind::NotFound => format!("There is no program `{program:.200}` where the gateway runs"),
            _ => format!("`{program:.200}` cannot be started: {cause}"),
        };
        let mut watcher = bare("/bin/sh");
        watcher.args(["-c", WATCHER]).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        let watcher = watcher.spawn().map_err(|cause| format!("/bin/sh cannot be started: {cause}"))?;
        let group = watcher.id().expect("it has not been waited for").cast_signed();
        let mut command = bare(program);
        command.args(&server.args).envs(&server.env).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(group);
        if let Some(folder) = &server.cwd {
            command.current_dir(folder);
        }
        let mut child = command.spawn().map_err(refusal)?;
        let pipes = child.stdout.take().zip(child.stdin.take()).zip(child.stderr.take());
        let (pipes, mut pipe) = pipes.expect("all three are piped");
        let stderr = Arc::<Mutex<VecDeque<u8>>>::default();
        let kept = stderr.clone();
        let reading = tokio::spawn(async move {
            let mut piece = Vec::with_capacity(4096);
            while matches!(pipe.read_buf(&mut piece).await, Ok(1..)) {
                let mut kept = kept.lock();
                let surplus = (kept.len() + piece.len()).saturating_sub(KEPT_BYTES);
                kept.extend(piece.drain(..));
                kept.drain(..surplus);
            }
        });
        Ok((Self { child, watcher, stderr, reading }, pipes))
    }

    pub(crate) async fn exited(&mut self) {
        self.child.wait().await.ok();
    }

    /// Ends it, and adds to `cause` how it ended and what it printed last.
    pub(crate) async fn explain(mut self, cause: &str, redactor: &Redactor) -> String {
        // Its pipes close a moment before its status can be had.
        let mut said = match timeout(Duration::from_millis(250), self.child.wait()).await {
            Ok(Ok(status)) => format!("Its process ended ({status})."),
            _ => format!("{cause}."),
        };
        drop(self.watcher.stdin.take());
        timeout(ENDING_LIMIT, async { tokio::join!(self.child.wait(), &mut self.reading) }).await.ok();
        let printed = redactor.clean(&String::from_utf8_lossy(self.stderr.lock().make_contiguous()));
        let printed: Vec<_> = printed.trim().chars().filter(|c| !c.is_control() || *c == '\n').collect();
        if !printed.is_empty() {
            said.push_str(" It printed:\n");
            said.extend(&printed[printed.len().saturating_sub(SHOWN_CHARS)..]);
        }
        said
    }
}

fn bare(program: &str) -> Command {
    let mut command = Command::new(program);
    let inherited = INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    command.env_clear().envs(inherited).stdin(Stdio::piped());
    command
}
