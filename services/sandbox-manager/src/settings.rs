//! The section `sandbox` of `config.yaml`.

use std::env;
use std::path::PathBuf;
use std::str::FromStr;

use serde::Deserialize;

use crate::EgressSettings;

use crate::sandbox::programs;

/// The one that `brocket setup` builds.
pub(crate) const IMAGE: &str = "brocket-sandbox:latest";
const ENGINE: &str = "unix:///var/run/docker.sock";

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub backend: Backend,
    /// How long one command may run.
    pub command_timeout_seconds: u64,
    /// For all the processes of one sandbox together.
    pub memory_mb: u64,
    /// Processes and threads in one sandbox.
    pub max_processes: u64,
    /// The size of `/tmp`, and of `/dev/shm`.
    pub tmp_mb: u64,
    /// For all that one thread's commands write.
    pub disk_mb: u64,
    /// A sandbox that has had no job for this long ends.
    pub idle_seconds: u64,
    /// How long a sandbox waits for a manager to collect the outcome of a job.
    pub grace_seconds: u64,
    /// Past this many sandboxes, idle ones give way and threads wait. The default is the backend's.
    pub max_sandboxes: Option<usize>,
    /// Calls to program agents that run at once: so many in sandboxes, and so many of `wasm`.
    pub max_program_calls: usize,
    /// How many threads may wait for a sandbox.
    pub max_waiting: usize,
    /// How long one may wait.
    pub wait_seconds: u64,
    /// Snapshots list a larger file without keeping its content.
    pub max_snapshot_file_mb: u64,
    /// How long after a start, or a thread's deletion, unreferenced content is collected.
    pub collect_after_seconds: u64,
    /// The user and group that sandboxes have on the host when the server is root.
    pub host_uid: u32,
    /// A name to look for on `PATH`, or a path.
    pub bubblewrap: PathBuf,
    /// Where `brocket setup` puts the sandboxes' Python.
    pub python_dir: Option<PathBuf>,
    /// The interpreter that `brocket setup` builds on, in place of the first that it finds.
    pub python: Option<PathBuf>,
    /// The Docker engine, as in `DOCKER_HOST`.
    pub docker_host: String,
    pub image: Option<String>,
    /// What `brocket setup` builds the default image on.
    pub base_image: Option<String>,
    /// One that the engine knows, such as `runsc`.
    pub runtime: Option<String>,
    /// For one container.
    pub cpus: f64,
    /// Containers kept ready, beside `max_sandboxes`.
    pub warm: usize,
    /// The data folder's path on the engine's host, where the manager cannot work that out.
    pub engine_data_dir: Option<PathBuf>,
    /// A terminal with nothing typed or printed for this long is closed.
    pub terminal_idle_seconds: u64,
    /// How long turning one document into Markdown may take.
    pub conversion_seconds: u64,
    /// The memory that it may use.
    pub conversion_memory_mb: u64,
    #[serde(deserialize_with = "EgressSettings::or_default")]
    pub egress: EgressSettings,
    /// More folders of public skills, from the section `skills`.
    #[serde(skip)]
    pub skill_folders: Vec<PathBuf>,
    /// `s3://BUCKET/PREFIX`, where snapshots and skills are kept beside the disk.
    pub storage_url: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Backend {
    #[default]
    Auto,
    Process,
    Docker,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            backend: Backend::Auto,
            command_timeout_seconds: 300,
            memory_mb: 2048,
            max_processes: 256,
            tmp_mb: 100,
            disk_mb: 10_240,
            idle_seconds: 300,
            grace_seconds: 600,
            max_sandboxes: None,
            max_program_calls: 16,
            max_waiting: 1000,
            wait_seconds: 900,
            max_snapshot_file_mb: 1024,
            collect_after_seconds: 30,
            // In a range that neither distributions nor systemd hand out. `nobody` is shared with other daemons.
            host_uid: 60_626,
            bubblewrap: "bwrap".into(),
            python_dir: None,
            python: None,
            docker_host: ENGINE.to_owned(),
            image: None,
            base_image: None,
            runtime: None,
            cpus: 1.0,
            warm: 2,
            engine_data_dir: None,
            terminal_idle_seconds: 900,
            conversion_seconds: 45,
            conversion_memory_mb: 1024,
            egress: EgressSettings::default(),
            skill_folders: Vec::new(),
            storage_url: None,
        }
    }
}

impl Settings {
    /// `auto` asks no engine, so one that is down at a start cannot change the choice.
    pub fn uses_docker(&self) -> bool {
        let lacks_bubblewrap = || programs::find(&self.bubblewrap).is_none();
        match self.backend {
            Backend::Auto => self.image.is_some() || (self.docker_host != ENGINE && lacks_bubblewrap()),
            chosen => chosen == Backend::Docker,
        }
    }

    pub fn image(&self) -> &str {
        self.image.as_deref().unwrap_or(IMAGE)
    }

    pub(crate) fn conversion_limits(&self) -> brocket_documents::Limits {
        brocket_documents::Limits { seconds: self.conversion_seconds, memory_mb: self.conversion_memory_mb }
    }

    /// A container's memory and CPU are set aside for it. Under bubblewrap an idle sandbox costs next to nothing.
    pub(crate) fn seats(&self) -> usize {
        self.max_sandboxes.unwrap_or(if self.backend == Backend::Docker { 10 } else { 256 })
    }

    /// `python_dir`, or else a folder that all of this user's data folders share.
    pub(crate) fn python_home(&self) -> Option<PathBuf> {
        let shared = || {
            let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
            Some(cache.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("brocket/python"))
        };
        std::path::absolute(self.python_dir.clone().or_else(shared)?).ok()
    }

    fn check_docker(&self) -> Result<(), String> {
        let in_name = |it: char| it.is_ascii_alphanumeric() || "._-/:@".contains(it);
        let (image, host) = (self.image(), &self.docker_host);
        if !(0.01..=4096.0).contains(&self.cpus) {
            Err(format!("The setting sandbox.cpus is {}. It must be from 0.01 to 4096.", self.cpus))
        } else if image.is_empty() || image.contains("..") || !image.chars().all(in_name) {
            Err(format!("The setting sandbox.image (BROCKET_SANDBOX_IMAGE) is {image:?}, which is no image's name."))
        } else if self.engine_data_dir.as_ref().is_some_and(|path| path.is_relative()) {
            Err("The setting sandbox.engine_data_dir must be an absolute path.".to_owned())
        } else if self.uses_docker() && !["unix://", "tcp://"].iter().any(|scheme| host.starts_with(scheme)) {
            Err(format!(
                "The setting sandbox.docker_host (DOCKER_HOST) is {host:?}. It must start with unix:// or tcp://, \
                 and the engine must be on this machine."
            ))
        } else {
            Ok(())
        }
    }

    /// Says which setting cannot work, if one cannot.
    pub(crate) fn check(&self) -> Result<(), String> {
        const YEAR: u64 = 365 * 24 * 3600;
        const TERABYTE: u64 = 1 << 20;
        self.check_docker()?;
        let ranges = [
            ("disk_mb", self.disk_mb, 1, TERABYTE << 10),
            ("max_sandboxes", self.seats() as u64, 1, 100_000),
            ("max_program_calls", self.max_program_calls as u64, 1, 256),
            ("max_waiting", self.max_waiting as u64, 0, 100_000),
            ("wait_seconds", self.wait_seconds, 1, YEAR),
            ("warm", self.warm as u64, 0, 1000),
            ("command_timeout_seconds", self.command_timeout_seconds, 1, YEAR),
            ("memory_mb", self.memory_mb, 128, TERABYTE),
            ("max_processes", self.max_processes, 8, 1 << 22),
            ("tmp_mb", self.tmp_mb, 1, TERABYTE),
            ("idle_seconds", self.idle_seconds, 1, YEAR),
            ("grace_seconds", self.grace_seconds, 1, YEAR),
            ("max_snapshot_file_mb", self.max_snapshot_file_mb, 1, TERABYTE),
            ("collect_after_seconds", self.collect_after_seconds, 0, YEAR),
            ("terminal_idle_seconds", self.terminal_idle_seconds, 1, YEAR),
            ("conversion_seconds", self.conversion_seconds, 1, 3600),
            ("conversion_memory_mb", self.conversion_memory_mb, 64, TERABYTE),
            ("egress.idle_seconds", self.egress.idle_seconds, 1, YEAR),
            ("host_uid", self.host_uid.into(), 1, u64::from(u32::MAX - 1)),
        ];
        match ranges.into_iter().find(|(_, value, least, most)| !(least..=most).contains(&value)) {
            Some((name, value, least, most)) => {
                Err(format!("The setting sandbox.{name} is {value}. It must be from {least} to {most}."))
            }
            None => Ok(()),
        }
    }
}

impl FromStr for Backend {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "auto" => Ok(Self::Auto),
            "process" => Ok(Self::Process),
            "docker" => Ok(Self::Docker),
            other => Err(format!("There is no sandbox backend `{other}`. Use `auto`, `docker` or `process`.")),
        }
    }
}

impl TryFrom<String> for Backend {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}
