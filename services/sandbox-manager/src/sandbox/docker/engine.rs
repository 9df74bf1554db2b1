//! The connection to Docker, and what is learnt of the engine once.

use std::path::{Path, PathBuf};
use std::time::Duration;

use bollard::Docker;
use bollard::errors::Error as Failure;
use bollard::models::SystemInfo;

use crate::Settings;
use crate::disk::Disk;
use crate::error::Error;
use crate::sandbox::unconfined;

const PING: Duration = Duration::from_secs(3);

pub(crate) struct Engine {
    pub docker: Docker,
    pub info: SystemInfo,
    /// The manager's folder, by the path that the engine has for it.
    pub root: PathBuf,
}

pub(super) async fn connect(settings: &Settings) -> Result<Docker, Error> {
    let docker = Docker::connect_with_host(&settings.docker_host).map_err(|error| explain(settings, &error))?;
    docker.negotiate_version().await.map_err(|error| explain(settings, &error))
}

impl Engine {
    pub(super) async fn open(settings: &Settings, disk: &Disk) -> Result<Self, Error> {
        let docker = connect(settings).await?;
        let info = docker.info().await.map_err(|error| explain(settings, &error))?;
        let root = match &settings.engine_data_dir {
            Some(data_dir) => data_dir.join("sandbox"),
            None => outside_our_container(&docker, &disk.root).await.map_err(|error| explain(settings, &error))?,
        };
        let engine = Self { docker, info, root };
        if engine.has("rootless") {
            // There the server's user is root in a container, and no other user could write the thread's files.
            let remedy = "Use an engine that runs as root, or BROCKET_SANDBOX=process.";
            return Err(unconfined("the Docker engine is rootless", remedy));
        }
        Ok(engine)
    }

    /// Whether the engine lists this among its security options.
    pub fn has(&self, name: &str) -> bool {
        let mut options = self.info.security_options.iter().flatten();
        options.any(|option| option.split(',').next().and_then(|it| it.strip_prefix("name=")) == Some(name))
    }

    pub async fn answers(&self) -> bool {
        matches!(tokio::time::timeout(PING, self.docker.ping()).await, Ok(Ok(_)))
    }
}

/// A manager in a container starts its sandboxes beside it, so their mounts need the paths of the engine's host.
async fn outside_our_container(docker: &Docker, path: &Path) -> Result<PathBuf, Failure> {
    let mounts = std::fs::read_to_string("/proc/self/mountinfo").unwrap_or_default();
    // The engine mounts `/etc/hostname` from a folder that is named after the container.
    let source = mounts.lines().find_map(|line| line.split_once("/hostname /etc/hostname "));
    let names = source.into_iter().flat_map(|(source, _)| source.rsplit('/'));
    let Some(id) = names.into_iter().find(|it| it.len() == 64 && it.bytes().all(|byte| byte.is_ascii_hexdigit()))
    else {
        return Ok(path.to_owned());
    };
    let mounts = match docker.inspect_container(id, None).await {
        // The engine is in the container with us.
        Err(error) if is_missing(&error) => Vec::new(),
        other => other?.mounts.unwrap_or_default(),
    };
    let mapped = mounts.iter().filter_map(|mount| {
        let rest = path.strip_prefix(mount.destination.as_ref()?).ok()?;
        Some((rest.components().count(), Path::new(mount.source.as_ref()?).join(rest)))
    });
    Ok(mapped.min().map_or_else(|| path.to_owned(), |(_, outside)| outside))
}

pub(super) fn is_missing(error: &Failure) -> bool {
    matches!(error, Failure::DockerResponseServerError { status_code: 404, .. })
}

/// The cause and the remedy.
pub(super) fn explain(settings: &Settings, error: &Failure) -> Error {
    let Failure::DockerResponseServerError { message, .. } = error else {
        let cause = brocket_service::root_cause(error);
        return unconfined(
            &format!("the Docker engine at {} does not answer ({cause})", settings.docker_host),
            "Start it and let the server's user use its socket, or set DOCKER_HOST.",
        );
    };
    let said = message.to_lowercase();
    let remedy = if said.contains("bind source path does not exist") {
        "The engine must be on the machine that has the data folder. If it knows that folder by another path, set \
         sandbox.engine_data_dir."
    } else if said.contains("unknown runtime") || said.contains("invalid runtime name") {
        "Register the runtime with the engine, or change sandbox.runtime."
    } else {
        "`brocket doctor` checks what a sandbox needs."
    };
    unconfined(&format!("Docker refused the sandbox ({})", message.trim().trim_end_matches('.')), remedy)
}
