//! One container, from its creation to the news of its end.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bollard::errors::Error as Failure;
use bollard::query_parameters::{AttachContainerOptions, CreateContainerOptions, RemoveContainerOptions};
use brocket_protocol::id::ThreadId;
use futures_util::StreamExt;
use rustix::process::{getegid, geteuid};
use tokio::time::sleep;

use super::engine::{self, Engine};
use super::slot::Slot;
use super::spec::Spec;
use super::{NAME, image, warm};
use crate::error::Error;
use crate::sandbox::loss::Loss;
use crate::sandbox::{self, Link, kit, meter, mounts, pool, unconfined};
use crate::{Shared, blocking};

const STARTING: Duration = Duration::from_secs(30);
const ENGINE_RETRY: Duration = Duration::from_secs(1);

pub(super) struct Container {
    pub slot: Slot,
    /// A guest does not count as idle while this is open.
    pub link: Link,
}

/// Starts one on a thread's folders, or without a thread, on empty ones.
pub(super) async fn start(shared: &Arc<Shared>, id: Option<&ThreadId>) -> Result<Container, Error> {
    let engine = super::engine(shared).await?;
    let image = image::inspect(&engine.docker, &shared.settings).await?;
    let user = shared.disk.owner.map_or_else(|| (geteuid().as_raw(), getegid().as_raw()), |owner| (owner, owner));
    let is_warm = id.is_none();
    let prepare =
        move |shared: &Arc<Shared>| Ok((kit::install(&shared.disk, user)?, Slot::make(&shared.disk, is_warm)?));
    let (kit, slot) = blocking(shared, prepare).await?;
    let kit = kit.strip_prefix(&shared.disk.root).unwrap_or(&kit);
    let folders = id.map_or_else(|| slot.path(), |id| Path::new("threads").join(id.as_str()));
    let binds = mounts::binds(&shared.disk, &folders)?;
    match run(shared, Spec { settings: &shared.settings, engine, image, user, slot: &slot, kit, binds }).await {
        Ok(link) => {
            meter::spawned();
            tokio::spawn(watch(shared.clone(), slot.clone()));
            Ok(Container { slot, link })
        }
        Err(error) => {
            discard(shared, &slot).await;
            Err(error)
        }
    }
}

async fn run(shared: &Shared, spec: Spec<'_>) -> Result<Link, Error> {
    let (docker, name) = (&spec.engine.docker, format!("{NAME}{}", spec.slot.instance));
    let failed = |error: Failure| engine::explain(spec.settings, &error);
    let named = CreateContainerOptions { name: Some(name.clone()), ..Default::default() };
    docker.create_container(Some(named), spec.body()?).await.map_err(failed)?;
    // A container that ends is removed at once, so its last words must be heard as they come.
    let errors = AttachContainerOptions { stream: true, stdout: true, stderr: true, ..Default::default() };
    let mut attached = docker.attach_container(&name, Some(errors)).await.map_err(failed)?;
    docker.start_container(&name, None).await.map_err(failed)?;
    let (socket, started) = (spec.slot.socket(&shared.disk), Instant::now());
    let said = loop {
        if let Some(link) = sandbox::connect(&socket).await? {
            return Ok(link);
        }
        match tokio::time::timeout(Duration::from_millis(2), attached.output.next()).await {
            Ok(Some(Ok(said))) if said.to_string().contains("brocket-guest") => break said.to_string(),
            Ok(None | Some(Err(_))) => break "it ended without a word".to_owned(),
            _ if started.elapsed() > STARTING => break "its socket did not appear in the data folder".to_owned(),
            _ => {}
        }
    };
    let remedy = "The engine must run on the same Linux machine as Brocket. Under gVisor, give runsc the flag \
                  `--host-uds=create`.";
    Err(unconfined(&format!("the sandbox did not start ({})", said.trim()), remedy))
}

/// Removes the slot and the container. If the engine is away, a later sweep removes the container.
pub(super) async fn discard(shared: &Arc<Shared>, slot: &Slot) {
    remove_slot(shared, slot).await;
    if let Ok(engine) = super::engine(shared).await {
        remove(engine, &format!("{NAME}{}", slot.instance)).await;
    }
}

pub(super) async fn remove(engine: &Engine, name: &str) {
    let whatever_it_does = RemoveContainerOptions { force: true, v: true, ..Default::default() };
    if let Err(error) = engine.docker.remove_container(name, Some(whatever_it_does)).await {
        tracing::debug!(name, %error, "did not remove a container");
    }
}

pub(super) async fn remove_slot(shared: &Arc<Shared>, slot: &Slot) {
    let slot = slot.clone();
    if let Err(error) = blocking(shared, move |shared| Ok(slot.remove(&shared.disk)?)).await {
        tracing::warn!(%error, "cannot remove a container's folder");
    }
}

pub(super) async fn watch(shared: Arc<Shared>, slot: Slot) {
    let Some(loss) = shared.stopping.run_until_cancelled(end(&shared, &slot)).await else { return };
    warm::forget(&shared, &slot);
    pool::ended(&shared, &slot.instance, loss);
    remove_slot(&shared, &slot).await;
}

async fn end(shared: &Shared, slot: &Slot) -> Option<Loss> {
    let mut cause = Loss::Container;
    loop {
        if let Ok(engine) = super::engine(shared).await {
            match engine.docker.wait_container(&format!("{NAME}{}", slot.instance), None).next().await {
                Some(Ok(_)) => return None,
                Some(Err(error))
                    if engine::is_missing(&error) || matches!(error, Failure::DockerContainerWaitError { .. }) =>
                {
                    // An engine that is stopping takes no new request, and then kills its containers.
                    return Some(if engine.answers().await { cause } else { Loss::Engine });
                }
                _ => {}
            }
        }
        // Containers can outlive their engine.
        cause = Loss::Engine;
        let link = match slot.thread(&shared.disk) {
            Some(id) => sandbox::find(shared, &id).await,
            None => sandbox::connect(&slot.socket(&shared.disk)).await,
        };
        if link.is_ok_and(|link| link.is_none_or(|link| link.instance != slot.instance)) {
            return Some(cause);
        }
        sleep(ENGINE_RETRY).await;
    }
}
