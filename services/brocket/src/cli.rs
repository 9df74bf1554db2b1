//! The commands and their options. Variables are read elsewhere, since clap refuses an empty one.

use std::path::{Path, PathBuf};

use brocket_protocol::id::ThreadId;
use clap::{Args, Parser, Subcommand};

use crate::agent::args::AgentCommand;
use crate::workflow::args::WorkflowCommand;

/// A self-hosted agent: give it a task and files, and it runs code in a sandbox and hands files back.
#[derive(Parser)]
#[command(name = "brocket", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run everything in one process: the web app and the three services (port 2026)
    Serve(ServerArgs),
    /// Do a task in the terminal, with or without a running server
    Run(Box<RunArgs>),
    /// Call, list and upload program agents
    #[command(subcommand)]
    Agent(Box<AgentCommand>),
    /// Check, generate, save and run workflows
    #[command(subcommand)]
    Workflow(Box<WorkflowCommand>),
    /// Look after the index of memories
    #[command(subcommand)]
    Memory(MemoryCommand),
    /// Install the sandbox's Python packages, or with Docker, its image
    Setup(Places),
    /// Say what is missing, and how to get it
    Doctor(DoctorArgs),
    /// Print a one-time link that signs the admin in
    Link(Places),
    /// Give a user a new password, and end their sessions
    ResetPassword(ResetArgs),
    /// Save the database, the threads' files and the secret in one file, while the server runs or not
    Backup(ArchiveArgs),
    /// Put a backup into an empty data folder and database, of either kind
    Restore(ArchiveArgs),
    /// Print the API's OpenAPI document
    Openapi,
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Run only the gateway: accounts, models, uploads and artifacts (port 8001)
    Gateway(ServerArgs),
    /// Run only the agent runtime: threads and runs (port 2024)
    AgentRuntime(ServerArgs),
    /// Run only the sandbox manager: sandboxes and thread files (port 8002)
    SandboxManager(ServerArgs),
    /// Convert one document for the sandbox manager that started this process
    #[command(hide = true)]
    ConvertDocument,
}

#[derive(Subcommand)]
pub enum MemoryCommand {
    /// Make every memory's vector again from the database, with or without a running server
    Reindex(Places),
}

#[derive(Clone, Args)]
pub struct Places {
    /// Where threads and files are kept [env: BROCKET_DATA_DIR] [default: ~/.local/share/brocket]
    #[arg(long, value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    /// The settings file [env: BROCKET_CONFIG] [default: ./config.yaml (not for `run`, `agent` or `workflow`), else config.yaml in the data folder]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(Args)]
pub struct ServerArgs {
    /// The address to listen on; 0.0.0.0 lets other machines in
    #[arg(long, default_value = "127.0.0.1")]
    pub host: String,
    /// The port to listen on; 0 picks a free one
    #[arg(long)]
    pub port: Option<u16>,
    #[command(flatten)]
    pub places: Places,
}

#[derive(Args)]
pub struct ArchiveArgs {
    /// The backup, a .tar.gz file; `-` is standard output or input
    file: PathBuf,
    #[command(flatten)]
    pub places: Places,
}

impl ArchiveArgs {
    pub fn path(&self) -> Option<&Path> {
        Some(self.file.as_path()).filter(|path| *path != Path::new("-"))
    }
}

#[derive(Args)]
pub struct ResetArgs {
    /// The user's address; `admin` for the first admin
    pub email: String,
    /// Read the password from standard input, instead of making one up and printing it
    #[arg(long)]
    pub stdin: bool,
    #[command(flatten)]
    pub places: Places,
}

#[derive(Args)]
pub struct DoctorArgs {
    /// Also send each model one short request
    #[arg(long)]
    pub test_models: bool,
    #[command(flatten)]
    pub places: Places,
}

#[derive(Args)]
pub struct RunArgs {
    /// What to do; `-` reads it from standard input
    #[arg(required_unless_present = "thread")]
    pub task: Option<String>,
    #[command(flatten)]
    pub options: RunOptions,
}

#[derive(Args)]
pub struct RunOptions {
    /// A file to upload; repeat it for more
    #[arg(short, long = "file", value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Where to save the results; nothing there is overwritten
    #[arg(short, long, default_value = "outputs", value_name = "DIR")]
    pub out: PathBuf,
    /// A configured model's name [default: the default model]
    #[arg(short, long)]
    pub model: Option<String>,
    /// Carry on in this thread; with no task, pick it up where it stopped
    #[arg(short, long, value_name = "ID")]
    pub thread: Option<ThreadId>,
    /// Approve every tool call and workflow step that asks
    #[arg(short, long)]
    pub yes: bool,
    #[command(flatten)]
    pub server: WhichServer,
}

#[derive(Args)]
pub struct WhichServer {
    /// Use the server at this address, instead of the data folder [env: BROCKET_URL]
    #[arg(long)]
    pub url: Option<String>,
    /// The credential for --url [env: BROCKET_ADMIN_TOKEN]
    #[arg(long)]
    pub token: Option<String>,
    #[command(flatten)]
    pub places: Places,
}
