//! The options of `brocket agent`.

use std::path::PathBuf;

use brocket_protocol::id::ThreadId;
use clap::{Args, Subcommand};

use crate::cli::WhichServer;

#[derive(Subcommand)]
pub enum AgentCommand {
    /// Call a program agent, with no model, and print its result
    Run(CallArgs),
    /// List the program agents
    List(WhichServer),
    /// Add or replace a program agent
    Upload(UploadArgs),
}

#[derive(Args)]
pub struct CallArgs {
    pub name: String,
    /// JSON, @FILE with JSON, `-` for standard input, or NAME=VALUE; repeat it for more fields
    #[arg(short, long = "input", value_name = "INPUT")]
    pub inputs: Vec<String>,
    /// A file for the program; repeat it for more
    #[arg(short, long = "file", value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Where to save its files; nothing there is overwritten
    #[arg(short, long, default_value = "outputs", value_name = "DIR")]
    pub out: PathBuf,
    /// Use this thread's files and shared state [default: a thread that is deleted afterwards]
    #[arg(short, long, value_name = "ID")]
    pub thread: Option<ThreadId>,
    #[command(flatten)]
    pub server: WhichServer,
}

#[derive(Args)]
pub struct UploadArgs {
    /// The folder with agent.yaml, or a zip of it
    pub path: PathBuf,
    #[command(flatten)]
    pub server: WhichServer,
}
