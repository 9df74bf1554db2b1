//! The agent runtime: threads, runs, the run queue and their streams.

mod settings;

use std::sync::Arc;

use axum::Router;
use brocket_service::{Authenticator, Client, Secret};
use brocket_store::Db;
pub use settings::Settings;

pub const FAULT_POINTS: &[&str] = &["created", "claimed", "appended", "tool-done", "ended"];

pub struct Parts {
    pub settings: Settings,
    pub db: Db,
    pub secret: Secret,
    pub auth: Arc<dyn Authenticator>,
    pub gateway: Client,
    pub sandboxes: Client,
}

pub struct Runtime(Router);

pub fn start(_parts: Parts) -> Runtime {
    Runtime(Router::new())
}

impl Runtime {
    pub fn router(&self) -> Router {
        self.0.clone()
    }

    pub async fn shutdown(&self) {}
}

pub fn openapi() -> utoipa::openapi::OpenApi {
    utoipa::openapi::OpenApi::default()
}
