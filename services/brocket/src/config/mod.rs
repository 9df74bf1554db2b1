//! Every setting, from the command line, the environment and config.yaml.

mod extensions;
mod file;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use axum::http::HeaderValue;
use brocket_service::{Client, Secret, Service};
use brocket_store::Db;
use url::Url;

use self::file::File;
use crate::cli::Places;
use crate::data_dir::DataDir;

pub const FILE_NAME: &str = "config.yaml";
pub const ALL_IN_ONE_PORT: u16 = 2026;

#[derive(Clone)]
pub struct Config {
    pub data_dir: DataDir,
    /// The file that was read.
    pub file: Option<PathBuf>,
    /// What was ignored, or will not work.
    pub warnings: Vec<String>,
    pub gateway: brocket_gateway::Settings,
    pub runtime: brocket_agent_runtime::Settings,
    pub sandbox: brocket_sandbox_manager::Settings,
    /// The address that people use, where a proxy makes it differ from the socket's.
    pub public_url: Option<String>,
    pub cors_origins: Vec<HeaderValue>,
    pub max_connections: Option<NonZeroUsize>,
}

/// Whether a config.yaml that nobody named is looked for in the working folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WorkingFolder {
    Read,
    /// It may be anyone's, and the file could send a key from the environment to any URL.
    Distrust,
}

impl Config {
    pub fn load(places: &Places, working_folder: WorkingFolder) -> Result<Self> {
        let data_dir = DataDir::choose(places)?;
        let here = (working_folder == WorkingFolder::Read).then(|| PathBuf::from(FILE_NAME));
        let found = || here.into_iter().chain([data_dir.path().join(FILE_NAME)]).find(|path| path.exists());
        let path = places.config.clone().or_else(|| variable("BROCKET_CONFIG").map(PathBuf::from)).or_else(found);
        let in_file = |cause: anyhow::Error| match &path {
            Some(path) => cause.context(format!("Cannot use {}", path.display())),
            None => cause,
        };
        let (file, ignored) = path.as_deref().map(File::read).transpose().map_err(in_file)?.unwrap_or_default();
        let mut config = Self::from_file(data_dir, file).map_err(in_file)?;
        if let Some(path) = path.as_deref().filter(|_| !ignored.is_empty()) {
            let warning = format!("{}: this version ignores {}.", path.display(), ignored.join(", "));
            config.warnings.insert(0, warning);
        }
        let beside = path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        for folder in &mut config.sandbox.skill_folders {
            let at_home = folder.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
            *folder = at_home.unwrap_or_else(|| beside.join(&*folder));
        }
        config.file = path;
        config.read_extensions(working_folder)?;
        config.with_environment()
    }

    fn from_file(data_dir: DataDir, file: File) -> Result<Self> {
        let (entries, roles) = (file.models.unwrap_or_default(), file.model_roles.unwrap_or_default());
        let models = brocket_gateway::declared_models(entries, roles, &variable).map_err(anyhow::Error::msg)?;
        let mut local_model = file.local_model.unwrap_or_default();
        local_model.check().map_err(anyhow::Error::msg)?;
        local_model.folder.get_or_insert_with(|| data_dir.path().join("models"));
        local_model.hub = brocket_gateway::HubSettings::from_environment(&variable);
        file.tool_policy.iter().try_for_each(brocket_gateway::check_policy).map_err(anyhow::Error::msg)?;
        let (search, search_warnings) =
            brocket_gateway::declared_search(file.web_search, file.tools.unwrap_or_default(), &variable)
                .map_err(anyhow::Error::msg)?;
        let memory = file.memory.unwrap_or_default();
        memory.check().map_err(anyhow::Error::msg)?;
        let server = file.server.unwrap_or_default();
        let cors_origin = |text: &String| Ok(HeaderValue::try_from(origin("server.cors_origins", text)?)?);
        Ok(Self {
            data_dir,
            file: None,
            warnings: [models.warnings.clone(), search_warnings].concat(),
            gateway: brocket_gateway::Settings {
                admin_tokens: Vec::new(),
                models,
                local_model,
                memory,
                meaning: Default::default(),
                tool_policy: file.tool_policy,
                search,
                skills_enabled: Default::default(),
                mcp_servers: Default::default(),
                uploads: file.uploads.unwrap_or_default().limits(),
            },
            runtime: file.runtime.unwrap_or_default(),
            sandbox: brocket_sandbox_manager::Settings {
                skill_folders: file.skills.and_then(|skills| skills.folders).unwrap_or_default(),
                ..file.sandbox.unwrap_or_default()
            },
            public_url: server.public_url.map(|text| origin("server.public_url", &text)).transpose()?,
            cors_origins: server.cors_origins.iter().flatten().map(cors_origin).collect::<Result<_>>()?,
            max_connections: server.max_connections,
        })
    }

    fn with_environment(mut self) -> Result<Self> {
        if let Some(token) = variable("BROCKET_ADMIN_TOKEN") {
            ensure!(
                token.bytes().all(|byte| byte.is_ascii_graphic()),
                "BROCKET_ADMIN_TOKEN must be ASCII, with no spaces."
            );
            if token.len() < 16 {
                self.warnings.push("BROCKET_ADMIN_TOKEN is short enough to guess. Use `openssl rand -hex 32`.".into());
            }
            self.gateway.admin_tokens.push(token);
        }
        let embeddings = self.data_dir.path().join("embeddings");
        self.gateway.meaning =
            brocket_gateway::MeaningSettings::from_environment(embeddings, &variable).map_err(anyhow::Error::msg)?;
        if let Some(backend) = variable("BROCKET_SANDBOX") {
            self.sandbox.backend = backend.parse().map_err(|cause| anyhow!("BROCKET_SANDBOX: {cause}"))?;
        }
        if let Some(mode) = variable("BROCKET_EGRESS") {
            self.sandbox.egress.mode = mode.parse().map_err(|cause| anyhow!("BROCKET_EGRESS: {cause}"))?;
        }
        if let Some(url) = variable("BROCKET_EGRESS_PROXY") {
            self.sandbox.egress.upstream =
                Some(url.parse().map_err(|cause| anyhow!("BROCKET_EGRESS_PROXY: {cause}."))?);
        }
        let sandbox = &mut self.sandbox;
        sandbox.image = variable("BROCKET_SANDBOX_IMAGE").or(sandbox.image.take());
        sandbox.engine_data_dir =
            variable("BROCKET_SANDBOX_ENGINE_DATA_DIR").map(Into::into).or(sandbox.engine_data_dir.take());
        sandbox.storage_url = variable("BROCKET_STORAGE_URL").or(sandbox.storage_url.take());
        if let Some(host) = variable("DOCKER_HOST") {
            sandbox.docker_host = host;
        }
        if let Some(url) = variable("BROCKET_PUBLIC_URL") {
            self.public_url = Some(origin("BROCKET_PUBLIC_URL", &url)?);
        }
        Ok(self)
    }

    pub fn secret(&self) -> Result<Secret> {
        self.data_dir.create()?;
        let named = ["BROCKET_SECRET", "BROCKET_SECRET_FILE"].into_iter().any(|name| variable(name).is_some());
        let text = named.then(|| self.secret_text()).transpose()?;
        // Its message holds its cause already.
        Secret::load(text.as_deref(), self.data_dir.path()).map_err(|cause| anyhow!("{cause}"))
    }

    /// Where the secret is, unless `BROCKET_SECRET` is set.
    pub fn secret_file(&self) -> PathBuf {
        variable("BROCKET_SECRET_FILE").map_or_else(|| self.data_dir.path().join("secret"), PathBuf::from)
    }

    /// It makes none.
    pub fn secret_text(&self) -> Result<String> {
        let path = self.secret_file();
        let text = variable("BROCKET_SECRET").map_or_else(|| std::fs::read_to_string(&path), Ok);
        let unreadable = || format!("BROCKET_SECRET is not set, and the secret in {} cannot be read", path.display());
        Ok(text.with_context(unreadable)?.trim().to_owned())
    }

    /// The SQLite file, unless `BROCKET_DATABASE_URL` names another database.
    pub fn default_database(&self) -> Option<PathBuf> {
        variable("BROCKET_DATABASE_URL").is_none().then(|| self.data_dir.path().join("brocket.db"))
    }

    /// With what to call it: the URL may hold a password, so no message repeats it.
    pub fn database_url(&self) -> Result<(String, String)> {
        Ok(match self.default_database() {
            Some(path) => (sqlite_url(&path)?, path.display().to_string()),
            None => (variable("BROCKET_DATABASE_URL").unwrap_or_default(), "that BROCKET_DATABASE_URL names".into()),
        })
    }

    pub async fn database(&self) -> Result<Db> {
        self.data_dir.create()?;
        let (url, name) = self.database_url()?;
        Db::open(&url).await.with_context(|| format!("Cannot open the database {name}"))
    }
}

fn sqlite_url(path: &Path) -> Result<String> {
    Ok(format!("sqlite://{}", path.to_str().context("The data folder's path must be UTF-8. Choose another.")?))
}

/// An empty variable counts as not set, since that is what a Compose file or an env file makes of a missing one.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn usual_port(service: Service) -> u16 {
    match service {
        Service::Gateway => 8001,
        Service::AgentRuntime => 2024,
        Service::SandboxManager => 8002,
    }
}

/// A client of a service in another process.
pub fn peer(service: Service, secret: &Secret) -> Result<Client> {
    let name = match service {
        Service::Gateway => "BROCKET_GATEWAY_URL",
        Service::AgentRuntime => "BROCKET_RUNTIME_URL",
        Service::SandboxManager => "BROCKET_SANDBOX_MANAGER_URL",
    };
    let url = variable(name).unwrap_or_else(|| format!("http://127.0.0.1:{}", usual_port(service)));
    let parse = |url: &str| anyhow::Ok(Url::parse(&origin(name, url)?)?);
    Ok(match service {
        Service::SandboxManager => Client::managers(secret, &url.split(',').map(parse).collect::<Result<Vec<_>>>()?)?,
        _ => Client::http(service, secret, &parse(&url)?)?,
    })
}

/// A scheme, a host and perhaps a port, as a browser writes them.
fn origin(setting: &str, text: &str) -> Result<String> {
    match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") && url.path() == "/" && !text.contains('*') => {
            Ok(url.origin().ascii_serialization())
        }
        _ => bail!("{setting} takes an address with no path, such as https://brocket.example.com."),
    }
}
