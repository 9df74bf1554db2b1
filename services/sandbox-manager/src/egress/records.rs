//! What egress keeps on disk, as JSON.
//!
//! ```text
//! sandbox/network.json               the policy that an admin saved
//! sandbox/threads/ID/network.json    the thread's policy
//! sandbox/threads/ID/refusals.json   its latest refusals
//! sandbox/proxied/ID                 a running sandbox and its run's policy, for the next manager
//! ```

use std::io::{self, Write};

use brocket_protocol::egress::{EgressMode, EgressPolicy, EgressRefusal, ServerEgress};
use brocket_protocol::id::ThreadId;
use cap_std::ambient_authority;
use cap_std::fs::Dir;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::disk::{Disk, part};
use crate::error::if_found;

const POLICY: &str = "network.json";
const GRANTED: &str = "granted.json";
const REFUSALS: &str = "refusals.json";

pub(super) struct Records {
    root: Dir,
    proxied: Dir,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Running {
    pub instance: String,
    pub run: Option<EgressPolicy>,
}

impl Records {
    pub fn open(disk: &Disk) -> io::Result<Self> {
        Ok(Self {
            root: Dir::open_ambient_dir(&disk.root, ambient_authority())?,
            proxied: part(&disk.root, "proxied")?,
        })
    }

    pub fn server_policy(&self) -> Option<ServerEgress> {
        read_policy(&self.root, POLICY, ServerEgress { mode: EgressMode::None, ..ServerEgress::default() })
    }

    pub fn save_server_policy(&self, disk: &Disk, policy: Option<&ServerEgress>) -> io::Result<()> {
        match policy {
            Some(policy) => save_policy(disk, &self.root, policy),
            None => if_found(self.root.remove_file(POLICY)).map(drop),
        }
    }

    pub fn all_running(&self) -> io::Result<Vec<ThreadId>> {
        Ok(self.proxied.entries()?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect())
    }

    pub fn running(&self, id: &ThreadId) -> Option<Running> {
        read(&self.proxied, id.as_str()).ok().flatten()
    }

    /// Without a whole record the next manager lets nothing out until the next job, so a failure is safe.
    pub fn save_running(&self, id: &ThreadId, running: &Running) {
        let saved =
            serde_json::to_vec(running).map_err(io::Error::from).and_then(|it| self.proxied.write(id.as_str(), it));
        if let Err(error) = saved {
            tracing::warn!(thread = %id, %error, "cannot record a sandbox's network policy");
            self.forget_running(id);
        }
    }

    pub fn forget_running(&self, id: &ThreadId) {
        // One that stays is removed by the next manager, which finds no sandbox for it.
        let _ = self.proxied.remove_file(id.as_str());
    }
}

pub(super) fn thread_policy(disk: &Disk, id: &ThreadId) -> Option<EgressPolicy> {
    read_policy(&disk.threads, &format!("{id}/{POLICY}"), EgressPolicy { mode: EgressMode::None, hosts: Vec::new() })
}

pub(super) fn save_thread_policy(disk: &Disk, id: &ThreadId, policy: &EgressPolicy) -> io::Result<()> {
    save_policy(disk, &disk.make_thread(id)?, policy)
}

pub(super) fn program_policy(disk: &Disk, id: &ThreadId) -> Option<EgressPolicy> {
    read_policy(&disk.threads, &format!("{id}/{GRANTED}"), EgressPolicy { mode: EgressMode::None, hosts: Vec::new() })
}

pub(super) fn save_program_policy(disk: &Disk, id: &ThreadId, policy: &EgressPolicy) -> io::Result<()> {
    disk.threads.write(format!("{id}/{GRANTED}"), serde_json::to_vec(policy)?)
}

pub(super) fn refusals(disk: &Disk, id: &ThreadId) -> Vec<EgressRefusal> {
    read(&disk.threads, &format!("{id}/{REFUSALS}")).ok().flatten().unwrap_or_default()
}

pub(super) fn save_refusals(disk: &Disk, id: &ThreadId, refusals: &[EgressRefusal]) -> io::Result<()> {
    disk.threads.write(format!("{id}/{REFUSALS}"), serde_json::to_vec(refusals)?)
}

fn read<T: DeserializeOwned>(folder: &Dir, path: &str) -> io::Result<Option<T>> {
    Ok(if_found(folder.read(path))?.map(|json| serde_json::from_slice(&json)).transpose()?)
}

/// A policy that cannot be read may have been a narrow one, so it counts as `closed`.
fn read_policy<T: DeserializeOwned>(folder: &Dir, path: &str, closed: T) -> Option<T> {
    read(folder, path).unwrap_or_else(|error| {
        tracing::warn!(path, %error, "cannot read a network policy, so it allows nothing until it is saved again");
        Some(closed)
    })
}

fn save_policy(disk: &Disk, folder: &Dir, policy: &impl Serialize) -> io::Result<()> {
    let (mut draft, mut file) = disk.draft()?;
    file.write_all(&serde_json::to_vec(policy)?)?;
    file.sync_all()?;
    draft.put(folder, POLICY)
}
