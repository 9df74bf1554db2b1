//! The one binary: the command line, the settings, and the wiring of the three services.
//!
//! It is the only crate that knows all three, and the only one that reads config.yaml. It holds no
//! rule of the product: `brocket run` is a client of the same HTTP API as the web app.

mod agent;
mod api;
mod backup;
mod cli;
mod config;
mod data_dir;
mod doctor;
mod encoding;
mod link;
mod logging;
mod password;
mod reindex;
mod run;
mod server;
mod setup;
mod signals;
mod telemetry;
mod terminal;
mod workflow;

use std::process::ExitCode;

use anyhow::{Context, Result};
use brocket_service::Service;
use clap::{CommandFactory, Parser};

use crate::cli::{Cli, Command};
use crate::terminal::{note, say};

/// A fifth of a busy server's time went to the C library's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let command = Cli::parse().command;
    // Before any thread starts, so that its confinement holds for the whole process.
    if matches!(command, Command::ConvertDocument) {
        return brocket_documents::serve_one();
    }
    let outcome = tokio::runtime::Runtime::new().context("Cannot start threads").and_then(|runtime| {
        let outcome = runtime.block_on(perform(command));
        // A thread that waits for a line of input would hold up an ordinary shutdown.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| {
        note!("error: {error:#}");
        ExitCode::FAILURE
    })
}

async fn perform(command: Command) -> Result<ExitCode> {
    match command {
        Command::Serve(args) => server::run(None, args).await?,
        Command::Gateway(args) => server::run(Some(Service::Gateway), args).await?,
        Command::AgentRuntime(args) => server::run(Some(Service::AgentRuntime), args).await?,
        Command::SandboxManager(args) => server::run(Some(Service::SandboxManager), args).await?,
        Command::Setup(places) => setup::run(&places).await?,
        Command::Link(places) => link::run(&places).await?,
        Command::ResetPassword(args) => password::run(&args).await?,
        Command::Memory(cli::MemoryCommand::Reindex(places)) => reindex::run(&places).await?,
        Command::Backup(args) => backup::save::run(&args).await?,
        Command::Restore(args) => backup::restore::run(&args).await?,
        Command::Openapi => say!("{:#}", brocket_gateway::openapi(brocket_agent_runtime::openapi())),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "brocket", &mut script);
            say!("{}", String::from_utf8_lossy(&script).trim_end());
        }
        Command::ConvertDocument => {}
        Command::Doctor(args) => return Ok(doctor::run(&args).await),
        Command::Agent(command) => return agent::perform(*command).await,
        Command::Workflow(command) => return workflow::perform(*command).await,
        Command::Run(args) => return run::run(*args).await,
    }
    Ok(ExitCode::SUCCESS)
}
