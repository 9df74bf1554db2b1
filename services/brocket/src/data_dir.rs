//! The data folder, and the lock that says who is using it.

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::api::Api;
use crate::cli::Places;
use crate::config::variable;

const LOCK: &str = "server.lock";

#[derive(Debug, Clone)]
pub struct DataDir(PathBuf);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// A process that runs all three services.
    Alone,
    /// One service, beside the others.
    WithServices,
}

/// The kernel releases it when the process ends, however it ends.
pub struct Lock(File);

/// How the commands of the folder's owner reach the server that holds it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Address {
    pub url: String,
    pub public_url: Option<String>,
    /// Stands for the admin while that process lives.
    pub token: String,
    /// The server is a `brocket run`, and ends with its task.
    pub passing: bool,
}

impl DataDir {
    pub fn choose(places: &Places) -> Result<Self> {
        let usual = || {
            let shared = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
            Some(shared.or_else(|| Some(env::home_dir()?.join(".local/share")))?.join("brocket"))
        };
        let named = places.data_dir.clone().or_else(|| variable("BROCKET_DATA_DIR").map(PathBuf::from));
        let path = named.or_else(usual).context("There is no home folder. Give --data-dir.")?;
        Ok(Self(std::path::absolute(path).context("Cannot find the data folder")?))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn create(&self) -> Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0).map_err(|cause| self.unusable(&cause))
    }

    /// `None` while another process is in the way.
    pub fn try_lock(&self, sharing: Sharing) -> Result<Option<Lock>> {
        self.create()?;
        let file = File::options().write(true).create(true).truncate(false).mode(0o600).open(self.0.join(LOCK));
        let file = file.map_err(|cause| self.unusable(&cause))?;
        match if sharing == Sharing::Alone { file.try_lock() } else { file.try_lock_shared() } {
            // What a dead process left there is no longer true.
            Ok(()) => file.set_len(0).map(|()| Some(Lock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause),
        }
        .map_err(|cause| self.unusable(&cause))
    }

    /// The all-in-one server that is using the folder now, once it has started.
    pub fn server(&self) -> Option<Address> {
        let file = File::open(self.0.join(LOCK)).ok()?;
        let held = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        held.then(|| serde_json::from_reader(io::BufReader::new(file)).ok())?
    }

    fn unusable(&self, cause: &io::Error) -> anyhow::Error {
        anyhow::anyhow!("Cannot use {} as the data folder: {cause}. Choose another with --data-dir.", self.0.display())
    }
}

impl Lock {
    pub fn announce(&self, address: &Address) -> Result<()> {
        self.0.write_all_at(&serde_json::to_vec(address)?, 0).context("Cannot write to the data folder")
    }
}

impl Address {
    /// What a browser should open.
    pub fn for_people(&self) -> &str {
        self.public_url.as_deref().unwrap_or(&self.url)
    }

    pub fn api(&self) -> Result<Api> {
        Api::new(&self.url, &self.token)
    }
}
