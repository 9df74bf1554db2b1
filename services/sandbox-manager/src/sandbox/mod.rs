//! The life of sandboxes. A thread has at most one, and its socket lies in the thread's folder.
//! So a restarted manager finds its own there, and cannot meet anyone else's.

pub(crate) mod docker;
mod environment;
mod kit;
mod link;
pub(crate) mod loss;
pub(crate) mod meter;
pub(crate) mod mounts;
pub(crate) mod pool;
pub(crate) mod process;
pub(crate) mod programs;

use std::io;
use std::os::fd::AsRawFd;
use std::sync::Arc;

use brocket_guest::wire::{self, Config, Request};
use brocket_protocol::id::{ThreadId, UserId};
use brocket_protocol::sandbox::Operation;
use tokio::net::UnixStream;
use tokio::sync::OwnedMutexGuard;

pub(crate) use self::link::Link;
pub(crate) use self::pool::Pass;
use crate::disk::{Disk, LOGS};
use crate::error::Error;
use crate::files::MOUNT;
use crate::threads::Thread;
use crate::{Backend, Settings, Shared, skills};

const SOCKET: &str = "socket";

#[derive(Default)]
pub(crate) struct Sandboxes {
    bubblewrap: process::Bubblewrap,
    docker: docker::Containers,
    pub pool: pool::Pool,
}

/// The thread's sandbox, if it has one.
pub(crate) async fn find(shared: &Shared, id: &ThreadId) -> io::Result<Option<Link>> {
    connect(&socket_path(&shared.disk, id)).await
}

async fn connect(socket: &str) -> io::Result<Option<Link>> {
    match UnixStream::connect(socket).await {
        Ok(stream) => Link::greet(stream).await,
        Err(error) if link::has_ended(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

/// The sandbox of a thread that has a seat, started if need be, with the skills of the thread's owner. The
/// thread's lock comes back with it.
pub(crate) async fn take(
    shared: &Arc<Shared>,
    pass: &Pass,
    user: Option<UserId>,
    thread: OwnedMutexGuard<Thread>,
) -> Result<(Link, OwnedMutexGuard<Thread>), Error> {
    let (taken, ()) = tokio::join!(find_or_start(shared, pass, user, thread), skills::refresh(shared, user));
    let (link, thread) = taken?;
    skills::hand_to(shared, &link.instance, user).await;
    Ok((link, thread))
}

async fn find_or_start(
    shared: &Arc<Shared>,
    pass: &Pass,
    user: Option<UserId>,
    thread: OwnedMutexGuard<Thread>,
) -> Result<(Link, OwnedMutexGuard<Thread>), Error> {
    match (find(shared, &pass.id).await?, shared.sandboxes.pool.instance(&pass.id)) {
        (Some(link), _) if link.version == wire::VERSION => return Ok((link, thread)),
        (Some(_outdated), _) => stop(shared, &pass.id).await?,
        (None, Some(instance)) => loss::await_report(shared, &pass.id, &instance).await,
        (None, None) => {}
    }
    // A start is finished, with its seat and the lock, even if the request is dropped.
    let (shared, pass) = (shared.clone(), pass.clone());
    let launch = async move {
        let (pass, mut thread) = (pass, thread);
        let link = match shared.settings.backend {
            Backend::Docker => docker::launch(&shared, &pass.id, &mut thread).await?,
            Backend::Auto | Backend::Process => process::launch(&shared, &pass.id, user).await?,
        };
        Ok((link, thread))
    };
    tokio::spawn(launch).await.map_err(io::Error::from)?
}

/// Returns when nothing runs in the thread's sandbox any more.
pub(crate) async fn stop(shared: &Arc<Shared>, id: &ThreadId) -> io::Result<()> {
    let stopped = match tell(shared, id, Request::Stop).await {
        Err(error) if error.kind() == io::ErrorKind::TimedOut && shared.settings.backend == Backend::Docker => {
            let Some(instance) = shared.sandboxes.pool.instance(id) else { return Err(error) };
            tracing::warn!(thread = %id, "removing the container of a sandbox that does not answer");
            docker::remove_by_force(shared, &instance).await;
            // The engine may have failed, so only a closed socket shows that nothing runs.
            if find(shared, id).await?.is_some() {
                return Err(error);
            }
            Some(instance)
        }
        told => told?,
    };
    if let Some(instance) = stopped {
        pool::ended(shared, &instance, None);
    }
    Ok(())
}

/// Stops those that this manager started or adopted.
pub(crate) async fn stop_all(shared: &Arc<Shared>) {
    docker::close(shared).await;
    for id in shared.sandboxes.pool.threads() {
        if let Err(error) = stop(shared, &id).await {
            tracing::warn!(thread = %id, %error, "cannot stop a sandbox");
        }
    }
}

/// Returns the instance that was told, if there was one.
async fn tell(shared: &Shared, id: &ThreadId, request: Request<&Operation>) -> io::Result<Option<String>> {
    let Some(mut link) = find(shared, id).await? else { return Ok(None) };
    link.ask(&request).await?;
    Ok(Some(link.instance))
}

fn guest_config(settings: &Settings, instance: &str, socket: Option<String>) -> io::Result<String> {
    let writable = mounts::ALL.iter().filter(|mount| mount.writable);
    Ok(serde_json::to_string(&Config {
        instance: instance.to_owned(),
        timeout_seconds: settings.command_timeout_seconds,
        idle_seconds: settings.idle_seconds,
        grace_seconds: settings.grace_seconds,
        memory_mb: settings.memory_mb,
        max_processes: settings.max_processes,
        log_dir: format!("{MOUNT}/{LOGS}"),
        disk_mb: settings.disk_mb,
        quota_folders: writable.map(|mount| mount.target.to_owned()).collect(),
        socket,
    })?)
}

/// A socket's path may have 107 bytes, which the data folder's alone can exceed.
fn socket_path(disk: &Disk, id: &ThreadId) -> String {
    format!("/proc/self/fd/{}/{id}/{SOCKET}", disk.threads.as_raw_fd())
}

fn unconfined(cause: &str, remedy: &str) -> Error {
    Error::NoConfinement(format!(
        "Nothing was run, because Brocket cannot confine it on this server: {cause}. {remedy}"
    ))
}
