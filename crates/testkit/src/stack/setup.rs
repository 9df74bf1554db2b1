//! What a stack is to be like, and how its processes are told.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use rustix::process::{getegid, geteuid};
use uuid::Uuid;

use super::{Process, Stack};
use crate::scratch::Scratch;
use crate::{Database, Model, Port};

const END_SERVERS: &str = r#"for file in "$0"/*.pid; do kill -KILL "$(cat "$file")"; done"#;
/// Ends the sandboxes of a test process that was killed before it could.
const BRIEF_SANDBOXES: &str = "\nsandbox: {idle_seconds: 20, grace_seconds: 120}\n";
/// Scripts all read alike, so one thread would recall another's, or not yet, as the timing fell.
const NO_RECALL: &str = "\nmemory: {injection_enabled: false, extraction_enabled: false}\n";
const MANAGER: &str = "sandbox-manager";
const EMBEDDER: &str = "embedder";

/// By default: one process, on SQLite in its data folder, with a scripted model.
pub struct Setup {
    binary: PathBuf,
    replicas: Option<usize>,
    config: String,
    variables: BTreeMap<String, String>,
    disk_mib: Option<u32>,
    as_shipped: bool,
    managers: usize,
}

impl Setup {
    /// `binary` is `env!("CARGO_BIN_EXE_brocket")`. `BROCKET_BIN` names another build to run instead.
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        Self {
            binary: env::var_os("BROCKET_BIN").map_or_else(|| binary.into(), PathBuf::from),
            replicas: None,
            config: String::new(),
            variables: BTreeMap::new(),
            disk_mib: None,
            as_shipped: false,
            managers: 1,
        }
    }

    /// A gateway, a sandbox manager and this many runtimes, on Postgres.
    pub fn services(self, replicas: usize) -> Self {
        Self { replicas: Some(replicas), ..self }
    }

    /// So many sandbox managers among the services, each with a data folder of its own.
    pub fn managers(self, managers: usize) -> Self {
        Self { managers, ..self }
    }

    /// Leaves recall and the sandboxes' lifetimes at the product's defaults.
    pub fn as_shipped(self) -> Self {
        Self { as_shipped: true, ..self }
    }

    /// The text of `config.yaml`, with each section on a line of its own. Runs recall only if it has a `memory:`.
    pub fn config(self, yaml: impl Into<String>) -> Self {
        Self { config: yaml.into(), ..self }
    }

    /// Sets a variable for every process, over the stack's own. An empty value unsets it.
    pub fn env(mut self, name: &str, value: impl Into<String>) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// Has the scripted model make embeddings, which are otherwise off.
    pub fn embeddings(self) -> Self {
        self.env("BROCKET_EMBEDDINGS", EMBEDDER)
    }

    /// The default embedding model, from the real hub. It passes on the variables that say how to reach that.
    pub fn local_embeddings(self) -> Self {
        let names =
            ["HF_ENDPOINT", "HF_HUB_DOWNLOAD_TIMEOUT", "HTTPS_PROXY", "https_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR"];
        let setup = self.env("BROCKET_EMBEDDINGS", "local");
        names.into_iter().fold(setup, |setup, name| setup.env(name, env::var(name).unwrap_or_default()))
    }

    /// Puts the data folder on a disk of this size, which lasts as long as the all-in-one process.
    pub fn small_disk(self, mib: u32) -> Self {
        Self { disk_mib: Some(mib), ..self }
    }

    pub async fn start(self) -> Stack {
        let stack = self.prepare().await;
        stack.start().await;
        stack
    }

    /// A stack with no process started yet, and an empty data folder.
    pub async fn prepare(mut self) -> Stack {
        let (folder, model) = (Scratch::new(END_SERVERS), Model::start().await);
        for (section, usual) in [("sandbox:", BRIEF_SANDBOXES), ("memory:", NO_RECALL)] {
            if !self.as_shipped && !self.config.lines().any(|line| line.starts_with(section)) {
                self.config += usual;
            }
        }
        if self.variables.get("BROCKET_EMBEDDINGS").is_some_and(|name| name == EMBEDDER) {
            let entry = format!("name: {EMBEDDER}, model: words, base_url: '{}', api_key: {}", model.url(), Model::KEY);
            self.config += &format!("\nmodels: [{{{entry}}}]\nmodel_roles: {{embedding: {EMBEDDER}}}\n");
        }
        fs::write(folder.path().join("config.yaml"), &self.config).expect("the folder is writable");
        fs::create_dir(folder.path().join("data")).expect("the folder is writable");
        let roles = match self.replicas {
            None => vec!["serve"],
            Some(replicas) => {
                let more_managers = vec![MANAGER; self.managers - 1];
                [vec!["gateway", MANAGER], vec!["agent-runtime"; replicas], more_managers].concat()
            }
        };
        let ports: Vec<_> = roles.iter().map(|_| Port::reserve()).collect();
        let token = Uuid::new_v4().simple().to_string();
        let path = |name: &str| folder.path().join(name).display().to_string();
        self.offer("PATH", env::var("PATH").unwrap_or_default());
        self.offer("HOME", path("home"));
        self.offer("BROCKET_DATA_DIR", path("data"));
        self.offer("BROCKET_CONFIG", path("config.yaml"));
        self.offer("BROCKET_ADMIN_TOKEN", token.clone());
        self.offer("BROCKET_SANDBOX", "process".into());
        self.offer("BROCKET_EMBEDDINGS", "off".into());
        self.offer("BROCKET_EGRESS", "none".into());
        self.offer("BROCKET_SEARCH_URL", format!("{}/no-search", model.url()));
        self.offer("BROCKET_MODEL", "scripted".into());
        self.offer("OPENAI_BASE_URL", model.url().into());
        self.offer("OPENAI_API_KEY", Model::KEY.into());
        if self.replicas.is_some() {
            self.offer("BROCKET_SECRET", Uuid::new_v4().to_string());
            let managers = roles.iter().zip(&ports).filter(|(role, _)| **role == MANAGER);
            let managers: Vec<_> = managers.map(|(_, port)| port.url()).collect();
            self.offer("BROCKET_SANDBOX_MANAGER_URL", managers.join(","));
            self.offer("BROCKET_GATEWAY_URL", ports[0].url());
            self.offer("BROCKET_RUNTIME_URL", ports[2].url());
            if !self.variables.contains_key("BROCKET_DATABASE_URL") {
                self.offer("BROCKET_DATABASE_URL", Database::postgres().url().into());
            }
        }
        let processes = roles.iter().zip(ports).enumerate().map(|(number, (role, port))| {
            let program = self.disk_mib.map_or_else(|| Command::new(&self.binary), |mib| self.on_small_disk(mib));
            let mut command = self.furnish(program, folder.path());
            command.args([role, "--port", &port.number().to_string()]);
            if *role == MANAGER && number > 1 {
                // Inside the first one, so that its sandboxes are ended with the others.
                command.env("BROCKET_DATA_DIR", path(&format!("data/manager-{number}")));
            }
            Process::new(command, port, folder.path().join(format!("{number}-{role}")))
        });
        Stack { processes: processes.collect(), model, token, setup: self, folder }
    }

    pub(super) fn command(&self, folder: &Path) -> Command {
        self.furnish(Command::new(&self.binary), folder)
    }

    fn offer(&mut self, name: &str, value: String) {
        self.variables.entry(name.into()).or_insert(value);
    }

    /// Nothing is inherited, so that no setting of the developer's can aim a test at a real service.
    fn furnish(&self, mut command: Command, folder: &Path) -> Command {
        let variables = self.variables.iter().filter(|(_, value)| !value.is_empty());
        command.env_clear().envs(variables).current_dir(folder).stdin(Stdio::null());
        command
    }

    /// Each program replaces the one before, so the child's pid is the server's.
    fn on_small_disk(&self, mib: u32) -> Command {
        let mut command = Command::new("unshare");
        let mut as_self = String::new();
        if !geteuid().is_root() {
            command.arg("--map-root-user");
            as_self = format!("unshare --map-user={} --map-group={}", geteuid().as_raw(), getegid().as_raw());
        }
        let script = format!(r#"mount -t tmpfs -o size={mib}m small "$BROCKET_DATA_DIR" && exec {as_self} "$0" "$@""#);
        command.args(["--mount", "sh", "-c", &script]).arg(&self.binary);
        command
    }
}
