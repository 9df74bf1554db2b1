//! What an admin does to a program agent. Each of these must run to its end, also if the caller hangs up.

use std::fs;
use std::sync::Arc;

use brocket_protocol::program::{INSTALLED_FOLDERS, PROGRAM_MANIFEST, Program, SetGrants};
use brocket_service::ApiError;
use brocket_skills::{archive, files};
use bytes::Bytes;

use super::grants::Grants;
use super::load::{self, GOOD, Loading};
use super::scratch::CACHES;
use super::{Agent, find, invalid, part};
use crate::error::{Error, if_found};
use crate::files::remove::remove;
use crate::{Shared, blocking};

/// A version that fails changes nothing, unless there is no other: then it is kept, since it may only lack a grant.
pub(crate) async fn upload(shared: Arc<Shared>, zip: Bytes) -> Result<Program, Error> {
    load::scan(&shared).await?;
    let (version, files, agent) = blocking(&shared, move |shared| {
        let mut files = archive::unpack_around(&zip, PROGRAM_MANIFEST, "program").map_err(|cause| match cause {
            brocket_skills::Error::TooLarge(detail) => Error::Refused(ApiError::too_large(detail)),
            other => invalid(other.to_string()),
        })?;
        files.retain(|file| !file.path.split('/').any(|name| INSTALLED_FOLDERS.contains(&name)));
        let version = load::accept(shared, &mut files)?;
        let name = &version.manifest.name;
        let agent = shared.programs.known(name).unwrap_or_else(|| load::adopt(shared, name));
        Ok((version, files, agent))
    })
    .await?;
    let loading = Loading::begin(&agent);
    let in_turn = agent.loading.lock().await;
    if version.is_wasm() {
        version.ready(&shared).await?;
    }
    let proven = match load::prove(&shared, &agent, &version).await {
        Err(cause) if agent.state.lock().version.is_some() => {
            return Err(invalid(format!("{cause} The version before stays in use.")));
        }
        proven => proven,
    };
    let alone = shared.programs.folders.lock().await;
    let name = agent.name.clone();
    let stamp = blocking(&shared, move |shared| {
        let agents = load::folder(shared);
        fs::create_dir_all(&agents)?;
        files::replace(&agents.join(&name), &agents, |draft| files::write(draft, &files, true))?;
        Ok(load::stamp(&agents.join(name)))
    });
    let stamp = stamp.await?;
    agent.state.lock().stamp = Some(stamp);
    shared.programs.agents.lock().insert(agent.name.clone(), agent.clone());
    drop(alone);
    match proven {
        Ok(()) => load::promote(&shared, &agent, version).await?,
        Err(cause) => agent.state.lock().problem = Some(cause.to_string()),
    }
    drop((in_turn, loading));
    Ok(agent.describe())
}

/// Calls in flight go on.
pub(crate) async fn delete(shared: Arc<Shared>, name: String) -> Result<(), Error> {
    own(&shared, &name).await?;
    let _alone = shared.programs.folders.lock().await;
    blocking(&shared, move |shared| {
        let disk = &shared.disk;
        Grants::remove(shared, &name)?;
        if_found(part(disk, GOOD)?.remove_file(&name))?;
        if_found(fs::remove_dir_all(load::folder(shared).join(&name)))?;
        shared.programs.agents.lock().remove(&name);
        shared.deletions.notify_one();
        Ok(remove(&part(disk, CACHES)?, name.as_ref(), &disk.trash)?)
    })
    .await
}

/// Removes the user's cache of each program, and their calls from its list.
pub(crate) fn forget(shared: &Shared, user: brocket_protocol::id::UserId) -> std::io::Result<()> {
    for agent in shared.programs.all() {
        agent.state.lock().calls.retain(|call| call.user_id != user);
    }
    for program in part(&shared.disk, CACHES)?.entries()? {
        if let Some(caches) = if_found(program?.open_dir())? {
            remove(&caches, user.to_string().as_ref(), &shared.disk.trash)?;
        }
    }
    Ok(())
}

pub(crate) async fn grant(shared: Arc<Shared>, name: String, change: SetGrants) -> Result<Program, Error> {
    let agent = own(&shared, &name).await?;
    let alone = shared.programs.folders.lock().await;
    let old = agent.state.lock().grants.clone();
    let grants = blocking(&shared, move |shared| old.replace(shared, &name, change)).await?;
    agent.state.lock().grants = Arc::new(grants);
    drop(alone);
    tracing::info!(program = agent.name, "a program agent's grants were changed");
    agent.loaded().await;
    // Its health check may have been waiting for these.
    if agent.state.lock().problem.is_some() {
        load::reload(shared, Loading::begin(&agent), false).await;
    }
    Ok(agent.describe())
}

/// For after their file has been replaced.
pub(crate) fn reread_grants(shared: &Arc<Shared>, name: &str) {
    let Some(agent) = shared.programs.known(name) else { return };
    let mut state = agent.state.lock();
    state.grants = Arc::new(Grants::load(shared, name));
    // The next scan then loads it again, since its health check may have been waiting for these.
    state.stamp = None;
}

/// Also ends a pause.
pub(crate) async fn reload(shared: Arc<Shared>, name: String) -> Result<Program, Error> {
    load::scan(&shared).await?;
    let agent = find(&shared, &name).await?;
    agent.state.lock().breaker = Default::default();
    if !agent.builtin {
        load::reload(shared, Loading::begin(&agent), true).await;
    }
    Ok(agent.describe())
}

async fn own(shared: &Arc<Shared>, name: &str) -> Result<Arc<Agent>, Error> {
    let agent = find(shared, name).await?;
    if agent.builtin {
        let detail = format!("`{name}` ships with Brocket and cannot be changed. Upload a copy under another name.");
        return Err(Error::Refused(ApiError::conflict(detail)));
    }
    Ok(agent)
}
