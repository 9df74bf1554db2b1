//! The protocol on the guest's socket. A frame is a 4-byte big-endian length and that much JSON.
//!
//! The guest opens each connection with [`Reply::Hello`], and the manager sends one request. A
//! sandbox can outlive an upgrade, so `Hello` and `Stop` never change.

use std::io;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 2;
pub const MAX_FRAME_BYTES: usize = 32 << 20;
/// Connections from one sandbox to its proxy. Further ones wait.
pub const MAX_TUNNELS: usize = 64;

/// What the guest is started with, as its one argument.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Config {
    /// Tells this sandbox from the thread's earlier ones.
    pub instance: String,
    pub timeout_seconds: u64,
    pub idle_seconds: u64,
    pub grace_seconds: u64,
    pub memory_mb: u64,
    pub max_processes: u64,
    /// Where output that is too long for a result is kept.
    pub log_dir: String,
    pub disk_mb: u64,
    /// What counts towards `disk_mb`. All lie on one file system.
    pub quota_folders: Vec<String>,
    /// In a container, the socket to make. Under bubblewrap it is standard input.
    pub socket: Option<String>,
}

/// `O` is [`Operation`], or a type that serialises the same way.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request<O = Operation> {
    /// Follows the job from `offset`. A new key starts `operation`, or without one is [`Reply::Unknown`].
    Run { key: String, operation: Option<O>, offset: u64 },
    /// Follows [`Reply::Done`] once the outcome is safe outside the sandbox.
    Collected,
    /// Kills the job, and answers when its processes are gone.
    Cancel { key: String },
    /// Ends the sandbox. The connection closes when nothing else in it runs.
    Stop,
    /// Like `Stop`, unless the sandbox is in use.
    Retire,
    /// Asks for a [`Reply::Caller`] whenever a command connects to its proxy. It does not count as use.
    Proxy,
    /// From here on, the connection carries the bare bytes of the caller that has waited longest.
    Answer,
    /// Starts a shell, which lasts as long as the connection.
    Terminal(Size),
    /// After `Terminal`: what was typed.
    Input(Vec<u8>),
    /// After `Terminal`.
    Resize(Size),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Hello {
        version: u32,
        instance: String,
    },
    Output(String),
    Done(Outcome),
    /// The guest has no output or outcome for the key, and has started nothing.
    Unknown,
    /// A connection to the proxy waits for a [`Request::Answer`].
    Caller,
    /// What a terminal printed.
    Screen(Vec<u8>),
    /// Why a terminal has ended.
    Closed(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    pub ok: bool,
    pub text: String,
    /// The first limit that the job ran into.
    #[serde(default)]
    pub limit: Option<Limit>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Time,
    Memory,
    Processes,
    Disk,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Bash {
        command: String,
    },
    /// Its outcome's first line is a [`Report`](crate::program::Report).
    Program(crate::program::Program),
    #[serde(untagged)]
    File(FileOperation),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileOperation {
    Ls { path: String },
    Glob { pattern: String, path: String },
    Grep(Search),
    ReadFile { path: String, start_line: Option<u64>, end_line: Option<u64> },
    WriteFile { path: String, content: String, append: bool },
    StrReplace { path: String, old_str: String, new_str: String, replace_all: bool },
    CheckFiles { paths: Vec<String> },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Search {
    pub pattern: String,
    pub path: String,
    pub glob: Option<String>,
    pub literal: bool,
    pub case_sensitive: bool,
}

/// Appends one frame to `buffer`.
pub fn encode(message: &impl Serialize, buffer: &mut Vec<u8>) {
    let start = buffer.len();
    buffer.extend([0; 4]);
    serde_json::to_writer(&mut *buffer, message).expect("a message has only text keys");
    let length = u32::try_from(buffer.len() - start - 4).unwrap_or(u32::MAX);
    buffer[start..start + 4].copy_from_slice(&length.to_be_bytes());
}

/// Takes one frame from the front of `buffer`, if a whole one is there.
pub fn decode<T: DeserializeOwned>(buffer: &mut Vec<u8>) -> io::Result<Option<T>> {
    let Some((length, rest)) = buffer.split_first_chunk() else { return Ok(None) };
    let length = u32::from_be_bytes(*length) as usize;
    if length > MAX_FRAME_BYTES {
        return Err(io::Error::new(io::ErrorKind::InvalidData, format!("a frame of {length} bytes is too large")));
    }
    let Some(json) = rest.get(..length) else { return Ok(None) };
    let message = serde_json::from_slice(json)?;
    buffer.drain(..4 + length);
    Ok(Some(message))
}
