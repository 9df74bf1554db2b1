//! The sandbox manager. It owns sandboxes, the jobs that run in them, and each thread's files with
//! their snapshots. Only the other services call it.
//!
//! It knows no run or database, and a user only by id: whoever calls has already checked whose the thread is.

mod disk;
mod doctor;
mod egress;
mod error;
mod fetch;
mod files;
mod housekeeping;
mod jobs;
mod lifecycle;
mod programs;
mod python;
mod routes;
mod sandbox;
mod settings;
mod skills;
mod snapshots;
mod storage;
mod terminal;
mod threads;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::Router;
use brocket_documents::Converter;
use brocket_service::{Secret, Service, require_service};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use self::disk::Disk;
pub use self::doctor::{Check, Health, doctor};
pub use self::egress::{EgressSettings, Upstream, rules as egress_rules};
use self::error::Error;
pub use self::python::{InstallError, Installed, install_python};
pub use self::sandbox::docker::install_image;
pub use self::settings::{Backend, Settings};

pub struct Parts {
    pub settings: Settings,
    /// The manager keeps to its own folders in it, and is the only manager there.
    pub data_dir: PathBuf,
    pub secret: Secret,
    /// The arguments with which this program runs `brocket_documents::serve_one`.
    pub converter_arguments: &'static [&'static str],
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("{0}")]
    Setting(String),
    #[error("Cannot keep thread files in {}: {source}. Check --data-dir.", path.display())]
    DataFolder { path: PathBuf, source: io::Error },
    #[error("{0}")]
    Storage(String),
}

#[derive(Clone)]
pub struct Manager {
    shared: Arc<Shared>,
    router: Router,
}

/// Downloads nothing, and waits for no engine. A machine that cannot confine commands fails those, not this.
pub async fn start(parts: Parts) -> Result<Manager, StartError> {
    let shared = Shared::open(parts.settings, &parts.data_dir, parts.converter_arguments, parts.secret.clone())?;
    sandbox::meter::start();
    storage::join(&shared).await.map_err(|cause| StartError::Storage(cause.to_string()))?;
    egress::adopt(&shared).await;
    sandbox::docker::take_over(&shared)
        .await
        .map_err(|source| StartError::DataFolder { path: parts.data_dir, source })?;
    tokio::spawn(housekeeping::run(shared.clone()));
    let router = require_service(routes::router(shared.clone()), &parts.secret, Service::SandboxManager);
    Ok(Manager { shared, router })
}

impl Manager {
    /// Every route needs a service token.
    pub fn router(&self) -> Router {
        self.router.clone()
    }

    /// Fails with the cause while the Docker backend's engine does not answer.
    pub async fn ready(&self) -> Result<(), String> {
        sandbox::docker::ready(&self.shared).await
    }

    /// How many containers are ready for a thread.
    pub fn warm_sandboxes(&self) -> usize {
        sandbox::docker::warm_count(&self.shared)
    }

    /// Ends the sandboxes that this manager started, for a process that will have no successor.
    pub async fn end_sandboxes(&self) {
        sandbox::stop_all(&self.shared).await;
    }

    /// Cuts the job streams. Sandboxes and their commands go on, for the next manager to adopt.
    pub async fn shutdown(&self) {
        self.shared.stopping.cancel();
        sandbox::docker::close(&self.shared).await;
    }
}

struct Shared {
    settings: Settings,
    disk: Arc<Disk>,
    threads: threads::Threads,
    sandboxes: sandbox::Sandboxes,
    snapshots: snapshots::Store,
    storage: Option<storage::Storage>,
    egress: egress::Egress,
    fetched: fetch::Kept,
    sizes: files::sizes::Sizes,
    converter: Converter,
    programs: programs::Programs,
    skills: skills::Skills,
    terminals: terminal::Terminals,
    deletions: Notify,
    stopping: CancellationToken,
}

impl Shared {
    fn open(
        mut settings: Settings,
        data_dir: &Path,
        converter_arguments: &'static [&'static str],
        secret: Secret,
    ) -> Result<Arc<Self>, StartError> {
        settings.backend = if settings.uses_docker() { Backend::Docker } else { Backend::Process };
        settings.check().map_err(StartError::Setting)?;
        let unusable = |source| StartError::DataFolder { path: data_dir.to_owned(), source };
        let owner = rustix::process::geteuid().is_root().then_some(settings.host_uid);
        let disk = Arc::new(Disk::open(data_dir, owner).map_err(unusable)?);
        let snapshots = snapshots::Store::open(disk.clone(), settings.max_snapshot_file_mb << 20).map_err(unusable)?;
        let skills = skills::Skills::open(&disk, &settings.skill_folders).map_err(unusable)?;
        let egress = egress::Egress::open(&disk, &settings.egress).map_err(unusable)?;
        let storage = settings.storage_url.as_ref().map(|url| storage::Storage::open(&disk, url)).transpose()?;
        let converter = Converter::new(converter_arguments, settings.conversion_limits());
        let (threads, sandboxes, terminals, deletions, stopping) = Default::default();
        Ok(Arc::new(Self {
            programs: programs::Programs::new(&settings, secret),
            settings,
            disk,
            threads,
            sandboxes,
            snapshots,
            storage,
            egress,
            fetched: Default::default(),
            sizes: Default::default(),
            converter,
            skills,
            terminals,
            deletions,
            stopping,
        }))
    }
}

/// Runs work that waits on the disk. It is finished even if the request is dropped.
async fn blocking<T: Send + 'static>(
    shared: &Arc<Shared>,
    work: impl FnOnce(&Arc<Shared>) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let shared = shared.clone();
    let attempt = move || {
        let result = work(&shared);
        if matches!(result, Err(Error::DiskFull)) {
            // What was stored of a snapshot that did not fit would keep the disk full.
            shared.deletions.notify_one();
        }
        result
    };
    tokio::task::spawn_blocking(attempt).await.map_err(io::Error::from)?
}
