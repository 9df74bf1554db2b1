//! `brocket agent`: calling, listing and uploading program agents.

pub mod args;
mod call;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use brocket_protocol::program::{INSTALLED_FOLDERS, MAX_PROGRAM_BYTES, PROGRAM_MANIFEST, Program, ProgramList};
use brocket_skills::archive;
use brocket_skills::files::Inventory;
use reqwest::Method;

use self::args::AgentCommand;
use crate::api::Api;
use crate::cli::WhichServer;
use crate::logging;
use crate::run::connection::Connection;
use crate::terminal::{note, say};

pub async fn perform(command: AgentCommand) -> Result<ExitCode> {
    logging::start("error")?;
    match command {
        AgentCommand::Run(args) => return call::run(&args).await,
        AgentCommand::List(server) => with(&server, list).await?,
        AgentCommand::Upload(args) => {
            let zip = pack(&args.path).with_context(|| format!("Cannot upload {}", args.path.display()))?;
            with(&args.server, async |api| upload(api, zip).await).await?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn with(server: &WhichServer, work: impl AsyncFnOnce(&Api) -> Result<()>) -> Result<()> {
    let connection = Connection::open(server).await?;
    let done = work(&connection.api).await;
    connection.close().await;
    done
}

async fn list(api: &Api) -> Result<()> {
    let ProgramList { programs } = api.get("/api/programs").await?;
    let width = programs.iter().map(|program| program.name.len()).max().unwrap_or_default();
    let word = |it: serde_json::Value| it.as_str().unwrap_or_default().to_owned();
    for Program { name, status, manifest, problem, .. } in programs {
        let (runtime, description) = manifest.map(|it| (it.runtime, it.description)).unzip();
        let (runtime, status) = (word(serde_json::to_value(runtime)?), word(serde_json::to_value(status)?));
        say!("{name:width$}  {runtime:6}  {status:8}  {}", description.unwrap_or_default().replace('\n', " "));
        if let Some(problem) = problem {
            note!("warning: the folder of {name} did not load. {problem}");
        }
    }
    Ok(())
}

fn pack(path: &Path) -> Result<Vec<u8>> {
    let facts = path.metadata()?;
    if facts.is_file() {
        ensure!(facts.len() <= MAX_PROGRAM_BYTES as u64, "it has more than {} MiB", MAX_PROGRAM_BYTES >> 20);
        return Ok(std::fs::read(path)?);
    }
    ensure!(path.join(PROGRAM_MANIFEST).is_file(), "it has no {PROGRAM_MANIFEST}");
    let inventory = Inventory::without(path, &INSTALLED_FOLDERS)?;
    for link in &inventory.links {
        note!("warning: {link} is a link, and is left out.");
    }
    Ok(archive::pack("program", &inventory.read(path)?)?)
}

async fn upload(api: &Api, zip: Vec<u8>) -> Result<()> {
    match api.json(api.request(Method::POST, "/api/programs").body(zip)).await? {
        Program { name, manifest: Some(manifest), .. } => note!("Version {} of {name} is ready.", manifest.version),
        Program { name, problem, .. } => bail!("{name} was saved, and did not load. {}", problem.unwrap_or_default()),
    }
    Ok(())
}
