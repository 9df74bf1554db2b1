//! A gateway on a socket of its own.

use std::sync::Arc;
use std::time::Duration;

use brocket_gateway::{Accounts, Parts, Settings};
use brocket_protocol::model::RunSettings;
use brocket_protocol::setup::{Equipment, RunSetup};
use brocket_service::edge::Edge;
use brocket_service::{ApiError, Client, Secret, Service, serve};
use brocket_store::Db;
use brocket_testkit::{Api, Database, Method};
use serde_json::json;
use tokio_util::sync::{CancellationToken, DropGuard};

pub const TOKEN: &str = "the-admin-token";

pub struct Served {
    pub url: String,
    pub admin: Api,
    pub nobody: Api,
    pub accounts: Arc<Accounts>,
    internal: Client,
    _stop: DropGuard,
}

impl Served {
    pub async fn start(database: &Database) -> Self {
        Self::with(database, "secret", Settings::default()).await
    }

    pub async fn with(database: &Database, secret: &str, settings: Settings) -> Self {
        let secret = Secret::new(secret.as_bytes());
        let parts = Parts {
            settings: Settings { admin_tokens: vec![TOKEN.into(), String::new()], ..settings },
            db: Db::open(database.url()).await.unwrap(),
            runtime: Client::late(Service::AgentRuntime, &secret).0,
            sandboxes: Client::local(Service::SandboxManager, &secret, without_files()),
            secret: secret.clone(),
            other_apis: Default::default,
        };
        let gateway = brocket_gateway::start(parts).await.unwrap();
        let (listener, stop) = (serve::bind("127.0.0.1", 0).await.unwrap(), CancellationToken::new());
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(serve::serve(listener, Edge::default().wrap(gateway.router), stop.clone(), Duration::ZERO));
        Self {
            admin: Api::new(&url, &url, Some(TOKEN)),
            nobody: Api::new(&url, &url, None),
            accounts: gateway.accounts,
            internal: Client::http(Service::Gateway, &secret, &url.parse().unwrap()).unwrap(),
            url,
            _stop: stop.drop_guard(),
        }
    }

    pub async fn link(&self) -> String {
        self.accounts.link(self.accounts.first_admin().id).await.unwrap()
    }

    /// What a run of the admin may use.
    pub async fn equipment(&self) -> Equipment {
        self.setup(json!({"user": self.accounts.first_admin().id})).await.equipment
    }

    pub async fn setup(&self, request: serde_json::Value) -> RunSetup {
        self.internal.call(Method::POST, "/internal/run-setup", Some(&request)).await.unwrap()
    }

    /// What the runtime is told for a run.
    pub async fn run_settings(&self, model_name: &str) -> Result<RunSettings, ApiError> {
        let path = format!("/internal/run-settings?model_name={model_name}");
        Ok(self.internal.call(Method::GET, &path, None::<&()>).await?)
    }
}

/// Whether any file of a SQLite database holds the text.
pub fn is_stored(database: &Database, text: &str) -> bool {
    let file = std::path::Path::new(database.url().strip_prefix("sqlite://").unwrap());
    let mut files =
        std::fs::read_dir(file.parent().unwrap()).unwrap().map(|entry| std::fs::read(entry.unwrap().path()));
    files.any(|bytes| String::from_utf8_lossy(&bytes.unwrap()).contains(text))
}

/// Stands for a sandbox manager that has no skills or programs, and is away for all else.
fn without_files() -> axum::Router {
    let no_skills = axum::routing::get(async || axum::Json(brocket_protocol::skill::Shelf::default()));
    axum::Router::new()
        .route("/internal/users/{user}/skills", no_skills)
        .route("/internal/program-offers", axum::routing::get(async || "[]"))
        .fallback(async || axum::http::StatusCode::BAD_GATEWAY)
}
