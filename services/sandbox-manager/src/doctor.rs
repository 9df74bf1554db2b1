//! `brocket doctor`'s part: it starts a real sandbox and tries what a task will need.

use std::path::Path;
use std::sync::Arc;

use brocket_protocol::id::{EntryId, ThreadId};
use brocket_protocol::sandbox::{JobEvent, JobRequest, Operation};
use futures_util::StreamExt;

use crate::sandbox::{docker, process, programs};
use crate::{Settings, Shared, jobs, lifecycle, python};

const IN_THE_IMAGE: &str = "Add what is missing to the image, or use the default one, which `brocket setup` builds.";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Health {
    Ok,
    /// Brocket works, and some tasks will not.
    Warning,
    Failed,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Check {
    pub name: &'static str,
    pub health: Health,
    /// What was found, or what is wrong and the remedy.
    pub detail: String,
}

/// It can run beside a server that has the same data folder.
pub async fn doctor(settings: &Settings, data_dir: &Path) -> Vec<Check> {
    let shared = match Shared::open(settings.clone(), data_dir, &[], brocket_service::Secret::new(b"unused")) {
        Ok(shared) => shared,
        Err(error) => return vec![Check { name: "Sandbox", health: Health::Failed, detail: error.to_string() }],
    };
    let id = ThreadId::random();
    let mut checks = vec![confinement(&shared, &id).await];
    if checks[0].health != Health::Failed {
        checks.extend([python(&shared, &id).await, node(&shared, &id).await]);
    }
    if let Some(storage) = &shared.storage {
        let (health, detail) = match storage.check().await {
            Ok(()) => (Health::Ok, "It can be written, and honours conditional writes.".to_owned()),
            Err(error) => (Health::Failed, error.to_string()),
        };
        checks.push(Check { name: "Storage", health, detail });
    }
    if let Err(error) = lifecycle::delete(&shared, id).await {
        let detail = format!("The trial sandbox's files cannot be removed: {error}");
        checks.push(Check { name: "Sandbox files", health: Health::Failed, detail });
    }
    checks
}

async fn confinement(shared: &Arc<Shared>, id: &ThreadId) -> Check {
    let (health, detail) = match probe(shared, id, ": > trial").await {
        Err(cause) => (Health::Failed, cause),
        Ok(_) if shared.settings.uses_docker() => container(shared).await,
        Ok(_) => bubblewrap(&shared.settings),
    };
    Check { name: "Sandbox", health, detail }
}

fn bubblewrap(settings: &Settings) -> (Health, String) {
    let program = programs::find(&settings.bubblewrap).unwrap_or_default();
    let version = programs::output_of(&program, &["--version"]).unwrap_or_default();
    if process::can_size_tmpfs(&program) {
        (Health::Ok, format!("Commands run confined, by {version}."))
    } else {
        (Health::Warning, format!("Commands run confined, but {version} cannot limit /tmp. Install a newer one."))
    }
}

async fn container(shared: &Shared) -> (Health, String) {
    let engine = match docker::engine(shared).await {
        Ok(engine) => engine,
        Err(error) => return (Health::Failed, error.to_string()),
    };
    let (info, image) = (&engine.info, shared.settings.image());
    let version = info.server_version.as_deref().unwrap_or_default();
    let found = format!("Commands run confined, by Docker {version} in the image {image}.");
    let limits = [("memory", info.memory_limit), ("CPU", info.cpu_cfs_quota), ("processes", info.pids_limit)];
    let lacking: Vec<_> = limits.into_iter().filter(|(_, kept)| *kept == Some(false)).map(|(name, _)| name).collect();
    if lacking.is_empty() {
        return (Health::Ok, found);
    }
    let lacking = lacking.join(" or ");
    (Health::Warning, format!("{found} The engine cannot limit {lacking}: enable those cgroup controllers."))
}

async fn python(shared: &Arc<Shared>, id: &ThreadId) -> Check {
    let (install, complete) = if shared.settings.uses_docker() {
        (IN_THE_IMAGE, IN_THE_IMAGE)
    } else {
        ("Install Python, then run `brocket setup`.", "Run `brocket setup`.")
    };
    let trial = format!("set -o pipefail; python3 -c '{}' 2>&1 | tail -n 1", python::import_all());
    let (health, detail) = match probe(shared, id, "python3 --version").await {
        Err(_) => (Health::Warning, format!("Sandboxes have no python3. {install}")),
        Ok(version) => match probe(shared, id, &trial).await {
            Ok(_) => (Health::Ok, format!("{version} with {}.", python::packages().join(", "))),
            Err(cause) => {
                let cause = cause.lines().next().unwrap_or_default();
                (Health::Warning, format!("{version} lacks some of the usual packages ({cause}). {complete}"))
            }
        },
    };
    Check { name: "Python in the sandbox", health, detail }
}

async fn node(shared: &Arc<Shared>, id: &ThreadId) -> Check {
    let remedy =
        if shared.settings.uses_docker() { IN_THE_IMAGE } else { "Install it, and put it on the server's PATH." };
    let (health, detail) = match probe(shared, id, "node -p process.version").await {
        Ok(version) => (Health::Ok, format!("Node {version}.")),
        Err(_) => (Health::Warning, format!("Node does not run in sandboxes. {remedy}")),
    };
    Check { name: "Node in the sandbox", health, detail }
}

async fn probe(shared: &Arc<Shared>, id: &ThreadId, command: &str) -> Result<String, String> {
    let job = JobRequest {
        operation: Operation::Bash { command: command.to_owned() },
        offset: 0,
        repeat: false,
        egress: None,
        user: None,
    };
    let events = jobs::run(shared, id.clone(), EntryId::at(0), job).await.map_err(|error| error.to_string())?;
    match events.collect::<Vec<_>>().await.pop() {
        Some(JobEvent::Done(outcome)) if outcome.ok => Ok(outcome.text.trim().to_owned()),
        Some(JobEvent::Done(outcome)) => Err(outcome.text),
        _ => Err("The sandbox gave no answer.".to_owned()),
    }
}
