//! `brocket workflow`: checking, generating, saving and running workflows.

pub mod args;
mod inputs;
pub mod job;
mod source;

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use brocket_protocol::workflow::{GeneratedWorkflow, WorkflowFile, WorkflowList, WorkflowVerdict};
use reqwest::Method;
use serde_json::json;

use self::args::{GenerateArgs, WorkflowCommand};
use self::job::WorkflowJob;
use crate::api::Api;
use crate::cli::WhichServer;
use crate::logging;
use crate::run::connection::Connection;
use crate::run::{self, Job};
use crate::signals::Signals;
use crate::terminal::{note, printable, say, spinner};

pub async fn perform(command: WorkflowCommand) -> Result<ExitCode> {
    match command {
        WorkflowCommand::Run { workflow, inputs, options } => {
            run::perform(&options, Some(Job::Workflow(WorkflowJob::read(&workflow, &inputs)?))).await
        }
        WorkflowCommand::Validate { file, server } => validate(&file, &server).await.map(|()| ExitCode::SUCCESS),
        WorkflowCommand::Generate(args) => {
            if let Some(taken) = args.out.as_deref().filter(|path| path.exists()) {
                bail!("{} is there already. Give --out another name.", taken.display());
            }
            with_server(&args.server, async |api| generate(api, &args).await).await
        }
        WorkflowCommand::Save { name, file, server } => {
            let (text, _) = source::read(&file)?;
            with_server(&server, async |api| save(api, &name, &text).await).await
        }
        WorkflowCommand::List(server) => with_server(&server, list).await,
        WorkflowCommand::Show { name, server } => {
            with_server(&server, async |api| {
                show(&api.get::<WorkflowFile>(&source::path_of(&name)).await?.text);
                Ok(())
            })
            .await
        }
        WorkflowCommand::Schema => {
            say!("{:#}", brocket_workflow::json_schema());
            Ok(ExitCode::SUCCESS)
        }
    }
}

async fn with_server(server: &WhichServer, work: impl AsyncFnOnce(&Api) -> Result<()>) -> Result<ExitCode> {
    logging::start("error")?;
    let connection = Connection::open(server).await?;
    let mut signals = Signals::catch()?;
    let outcome = signals.race(work(&connection.api)).await;
    signals.race(connection.close()).await;
    Ok(outcome.transpose()?.map_or(ExitCode::from(130), |()| ExitCode::SUCCESS))
}

/// Only a server knows which agents there are.
async fn validate(file: &Path, server: &WhichServer) -> Result<()> {
    let (text, workflow) = source::read(file)?;
    match Connection::running(server).await? {
        Some(connection) => {
            let verdict: WorkflowVerdict =
                connection.api.post("/api/workflow-validate", &json!({"text": text})).await?;
            ensure!(verdict.valid, source::refusal(file.display(), &verdict.faults));
        }
        None => note!("No server is running, so the names of the agents were not checked."),
    }
    say!("{} is valid.", file.display());
    for step in workflow.steps() {
        let after =
            if step.depends_on.is_empty() { String::new() } else { format!(", after {}", step.depends_on.join(", ")) };
        say!("{}", printable(&format!("  {} ({}){after}", step.id, step.agent)));
    }
    Ok(())
}

async fn generate(api: &Api, args: &GenerateArgs) -> Result<()> {
    let waiting = spinner("Writing the workflow");
    let wish = json!({"description": args.description, "model_name": args.model});
    let generated = api.post::<GeneratedWorkflow>("/api/workflow-generate", &wish).await;
    waiting.finish_and_clear();
    let GeneratedWorkflow { text, faults, attempts } = generated?;
    // Even one that is not valid is handed over, as it may be a line away from it.
    let write = |path| std::fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
    match &args.out {
        Some(path) => {
            write(path).inspect_err(|_| show(&text)).with_context(|| format!("Cannot write {}", path.display()))?;
            note!("Wrote {}", path.display());
        }
        None => show(&text),
    }
    if !faults.is_empty() {
        bail!(source::refusal(format!("After {attempts} attempts the model's workflow"), &faults));
    }
    note!("The workflow is valid.");
    Ok(())
}

async fn save(api: &Api, name: &str, text: &str) -> Result<()> {
    api.send(api.request(Method::PUT, &source::path_of(name)).json(&json!({"text": text}))).await?;
    note!("Saved. Run it with: brocket workflow run {name}");
    Ok(())
}

async fn list(api: &Api) -> Result<()> {
    let WorkflowList { workflows, templates } = api.get("/api/workflows").await?;
    let all = [workflows, templates].concat();
    let width = all.iter().map(|info| info.name.len()).max().unwrap_or_default();
    for info in all {
        let (kind, about) = (if info.builtin { "template" } else { "saved" }, info.description.lines().next());
        say!("{:width$}  {kind:8}  {}", info.name, printable(about.unwrap_or_default()));
    }
    Ok(())
}

fn show(text: &str) {
    let text = text.strip_suffix('\n').unwrap_or(text);
    say!("{}", if std::io::stdout().is_terminal() { printable(&text.replace("\r\n", "\n")) } else { text.into() });
}
