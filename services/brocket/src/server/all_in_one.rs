//! The three services and the web app in one process, calling each other with no socket.

use std::sync::Arc;

use anyhow::Result;
use axum::extract::{Request, State};
use axum::response::Response;
use brocket_gateway::Accounts;
use brocket_service::user::no_such_route;
use brocket_service::{Client, Service};

use super::{Services, one_service, web_app};
use crate::config::Config;

pub(super) async fn start(config: &Config, local_token: &str) -> Result<Services> {
    let secret = config.secret()?;
    let (db, manager) = tokio::try_join!(config.database(), one_service::manager(config, &secret))?;
    let sandboxes = Client::local(Service::SandboxManager, &secret, manager.router());
    let (runtime_client, runtime_end) = Client::late(Service::AgentRuntime, &secret);
    let mut settings = config.gateway.clone();
    settings.admin_tokens.push(local_token.to_owned());
    let gateway = brocket_gateway::start(brocket_gateway::Parts {
        settings,
        db: db.clone(),
        secret: secret.clone(),
        runtime: runtime_client,
        sandboxes: sandboxes.clone(),
        other_apis: brocket_agent_runtime::openapi,
    })
    .await?;
    let accounts = gateway.accounts;
    let runtime = brocket_agent_runtime::start(brocket_agent_runtime::Parts {
        settings: config.runtime.clone(),
        db: db.clone(),
        auth: accounts.clone(),
        gateway: Client::local(Service::Gateway, &secret, gateway.router.clone()),
        sandboxes,
        secret,
    });
    runtime_end.connect(runtime.router());
    let router =
        gateway.router.merge(runtime.router()).fallback_service(axum::routing::any(page).with_state(accounts.clone()));
    Ok(Services { router, db: Some(db), accounts: Some(accounts), runtime: Some(runtime), manager: Some(manager) })
}

async fn page(State(accounts): State<Arc<Accounts>>, request: Request) -> Response {
    if web_app::answers(&request) { web_app::serve(&request) } else { no_such_route(&*accounts, request).await }
}
