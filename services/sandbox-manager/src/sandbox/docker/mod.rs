//! The Docker backend: a sandbox is a container whose main process is the guest. The engine only
//! starts containers and reports their end. Jobs go straight to the guest's socket.

mod container;
mod engine;
mod image;
mod slot;
mod spec;
mod warm;

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bollard::query_parameters::ListContainersOptions;
use brocket_protocol::id::ThreadId;
use tokio::sync::OnceCell;

use self::container::Container;
use self::engine::Engine;
pub use self::image::install_image;
use self::slot::Slot;
pub(crate) use self::slot::{custom_skills, finish_failed_move};
pub(crate) use self::warm::{close, count as warm_count};
use super::{Link, find, meter, pool, unconfined};
use crate::error::Error;
use crate::threads::Thread;
use crate::{Backend, Shared, blocking};

/// Its value is the manager's folder on the engine's host, which no other manager has.
const LABEL: &str = "brocket.sandbox";
/// A container's name is this and its slot's.
const NAME: &str = "brocket-sandbox-";
/// How long a job waits for an engine that has answered before.
const RESTARTING: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Containers {
    /// Sought until it is found. The connection outlasts a restart of the engine.
    engine: OnceCell<Engine>,
    warm: warm::Warm,
}

pub(crate) async fn engine(shared: &Shared) -> Result<&Engine, Error> {
    shared.sandboxes.docker.engine.get_or_try_init(|| Engine::open(&shared.settings, &shared.disk)).await
}

pub(crate) async fn ready(shared: &Shared) -> Result<(), String> {
    let answers = async { matches!(engine(shared).await, Ok(engine) if engine.answers().await) };
    if shared.settings.backend != Backend::Docker
        || tokio::time::timeout(Duration::from_secs(3), answers).await == Ok(true)
    {
        return Ok(());
    }
    Err("The Docker engine does not answer.".to_owned())
}

/// Gives the thread a warm container, or else a new one.
pub(super) async fn launch(shared: &Arc<Shared>, id: &ThreadId, thread: &mut Thread) -> Result<Link, Error> {
    let (owned, largest) = (id.clone(), shared.settings.max_snapshot_file_mb << 20);
    let can_move = blocking(shared, move |shared| Ok(slot::prepare(&shared.disk, &owned, largest)?)).await?;
    if can_move && let Some(container) = warm::take(shared) {
        // It watches the folders that are being replaced.
        thread.tracker = None;
        match assign(shared, id, container).await {
            Ok(link) => {
                meter::asked_for_warm(true);
                return Ok(link);
            }
            Err(error) => tracing::debug!(thread = %id, %error, "a warm container did not serve"),
        }
        let owned = id.clone();
        blocking(shared, move |shared| Ok(slot::prepare(&shared.disk, &owned, largest)?)).await?;
    }
    meter::asked_for_warm(false);
    if let Some(engine) = shared.sandboxes.docker.engine.get() {
        let started = Instant::now();
        while !engine.answers().await && started.elapsed() < RESTARTING {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }
    assign(shared, id, container::start(shared, Some(id)).await?).await
}

async fn assign(shared: &Arc<Shared>, id: &ThreadId, container: Container) -> Result<Link, Error> {
    let (slot, owned) = (container.slot.clone(), id.clone());
    let assigned = async {
        blocking(shared, move |shared| Ok(slot.give_to(&shared.disk, &owned)?)).await?;
        find(shared, id).await?.ok_or_else(|| unconfined("its container ended as it started", "Try again."))
    };
    let link = assigned.await;
    match link {
        Ok(_) => pool::started(shared, id, &container.slot.instance),
        Err(_) => container::discard(shared, &container.slot).await,
    }
    link
}

/// For a guest that does not answer. The container's watcher removes the slot.
pub(super) async fn remove_by_force(shared: &Shared, instance: &str) {
    if let Ok(engine) = engine(shared).await {
        container::remove(engine, &format!("{NAME}{instance}")).await;
    }
}

/// Takes over from the folder's last manager, before any request: puts back files that were on the
/// move, and adopts the containers that serve a thread. The others become orphans, for [`sweep`].
pub(crate) async fn take_over(shared: &Arc<Shared>) -> io::Result<()> {
    let (disk, is_docker) = (&shared.disk, shared.settings.backend == Backend::Docker);
    slot::finish_moves(disk)?;
    for slot in Slot::all(disk)? {
        if let Some(id) = slot.thread(disk) {
            // One that is slow to answer may still be at work.
            let found = tokio::time::timeout(Duration::from_secs(1), find(shared, &id)).await;
            let has_ended =
                matches!(found, Ok(Ok(link)) if link.as_ref().is_none_or(|it| it.instance != slot.instance));
            if is_docker && !has_ended {
                pool::started(shared, &id, &slot.instance);
                tokio::spawn(container::watch(shared.clone(), slot));
                continue;
            }
        }
        container::remove_slot(shared, &slot).await;
    }
    if is_docker {
        tokio::spawn(warm::keep(shared.clone()));
    }
    Ok(())
}

/// Removes this manager's containers that have no slot. A slot is made before its container.
async fn sweep(shared: &Shared) -> Result<(), Error> {
    let engine = engine(shared).await?;
    let ours = HashMap::from([("label".to_owned(), vec![format!("{LABEL}={}", engine.root.display())])]);
    let options = ListContainersOptions { all: true, filters: Some(ours), ..Default::default() };
    let listed = engine.docker.list_containers(Some(options)).await;
    let containers = listed.map_err(|error| engine::explain(&shared.settings, &error))?;
    for name in containers.into_iter().filter_map(|container| container.names?.pop()) {
        let name = name.trim_start_matches('/');
        if let Some(instance) = name.strip_prefix(NAME)
            && !(Slot { instance: instance.to_owned() }).exists(&shared.disk)?
        {
            container::remove(engine, name).await;
        }
    }
    Ok(())
}
