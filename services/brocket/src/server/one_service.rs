//! One service in a process of its own, calling the others over HTTP.

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use brocket_sandbox_manager::Manager;
use brocket_service::user::no_such_route;
use brocket_service::{Authenticator, RemoteAuthenticator, Secret, Service};

use super::Services;
use crate::config::{Config, peer};

pub(super) async fn start(config: &Config, service: Service) -> Result<Services> {
    let secret = config.secret()?;
    match service {
        Service::Gateway => gateway(config, secret).await,
        Service::AgentRuntime => runtime(config, secret).await,
        Service::SandboxManager => {
            let manager = manager(config, &secret).await?;
            Ok(Services { router: manager.router(), manager: Some(manager), ..Services::default() })
        }
    }
}

async fn gateway(config: &Config, secret: Secret) -> Result<Services> {
    let (runtime, sandboxes) = (peer(Service::AgentRuntime, &secret)?, peer(Service::SandboxManager, &secret)?);
    // A model on the gateway's loopback would be out of the runtime's reach, so none is offered.
    let settings = brocket_gateway::Settings { local_model: Default::default(), ..config.gateway.clone() };
    let (db, other_apis) = (config.database().await?, brocket_agent_runtime::openapi);
    let parts = brocket_gateway::Parts { settings, db: db.clone(), secret, runtime, sandboxes, other_apis };
    let gateway = brocket_gateway::start(parts).await?;
    let router = guard_unknown_paths(gateway.router, gateway.accounts.clone());
    Ok(Services { router, db: Some(db), accounts: Some(gateway.accounts), ..Services::default() })
}

async fn runtime(config: &Config, secret: Secret) -> Result<Services> {
    let (gateway, sandboxes) = (peer(Service::Gateway, &secret)?, peer(Service::SandboxManager, &secret)?);
    let (settings, db) = (config.runtime.clone(), config.database().await?);
    let auth = Arc::new(RemoteAuthenticator::new(gateway.clone()));
    let parts =
        brocket_agent_runtime::Parts { settings, db: db.clone(), secret, auth: auth.clone(), gateway, sandboxes };
    let runtime = brocket_agent_runtime::start(parts);
    let router = guard_unknown_paths(runtime.router(), auth);
    Ok(Services { router, db: Some(db), runtime: Some(runtime), ..Services::default() })
}

pub(super) async fn manager(config: &Config, secret: &Secret) -> Result<Manager> {
    let (settings, data_dir) = (config.sandbox.clone(), config.data_dir.path().to_owned());
    let converter_arguments = &["convert-document"];
    let parts = brocket_sandbox_manager::Parts { settings, data_dir, secret: secret.clone(), converter_arguments };
    Ok(brocket_sandbox_manager::start(parts).await?)
}

fn guard_unknown_paths(router: Router, auth: Arc<dyn Authenticator>) -> Router {
    router.fallback(async move |request| no_such_route(&*auth, request).await)
}
