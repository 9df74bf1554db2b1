//! The gateway: accounts and their credentials, models and their keys, the tool policy, and a
//! person's way to a thread's files. It also describes the whole public API.
//!
//! It holds no thread and no file. It asks the runtime who owns a thread, and streams bytes to and
//! from the sandbox manager.

mod accounts;
mod agents;
mod conversation_search;
mod description;
mod knowledge;
mod limits;
mod local;
mod mcp;
mod media;
mod memory;
mod models;
mod owned_thread;
mod policy;
mod programs;
mod reference;
mod routes;
mod search;
mod settings;
mod setup;
mod skills;
mod state;
mod terminal;
mod upload;
mod workflows;

use std::sync::Arc;

pub use accounts::{Accounts, reset_password, sign_in_link};
use axum::Router;
pub use brocket_mcp::config::Extensions;
use brocket_service::{Client, Secret};
use brocket_store::gateway::GatewayStore;
use brocket_store::{Db, StoreError};
pub use description::openapi;
pub use local::{HubSettings, LocalModel, LocalSettings};
pub use memory::facts::MemorySettings;
pub use memory::meaning::{Meaning, MeaningSettings};
pub use models::{Declared, Model, ModelEntry, Models, NO_MODEL, declared_models, key_context};
pub use policy::check_policy;
pub use search::{SearchSection, ToolEntry, declared_search};
pub use settings::Settings;

pub struct Parts {
    pub settings: Settings,
    pub db: Db,
    pub secret: Secret,
    pub runtime: Client,
    pub sandboxes: Client,
    /// Describes the other services' public routes, for `/api/openapi.json`.
    pub other_apis: fn() -> utoipa::openapi::OpenApi,
}

pub struct Gateway {
    /// The public routes under `/api`, and the internal ones, each behind its guard.
    pub router: Router,
    pub accounts: Arc<Accounts>,
}

pub async fn start(parts: Parts) -> Result<Gateway, StoreError> {
    let Parts { settings, db, secret, runtime, sandboxes, other_apis } = parts;
    let store = GatewayStore::new(db);
    let accounts = Arc::new(Accounts::open(store.clone(), &settings.admin_tokens, &secret).await?);
    let local_model = LocalModel::open(settings.local_model);
    if let Some(local) = &local_model {
        local.resume().await;
    }
    let models = Arc::new(Models::new(store.clone(), secret.clone(), settings.models, local_model.clone()));
    let meaning = Meaning::start(store.clone(), models.clone(), &settings.meaning);
    let app = Arc::new(state::Inner {
        accounts: accounts.clone(),
        mcp: mcp::Mcp::start(store.clone(), secret.clone(), settings.mcp_servers),
        agents: agents::Agents(store.clone()),
        limits: limits::Limits::new(store.clone(), runtime.clone()),
        search: search::Search::new(store.clone(), secret.clone(), settings.search),
        facts: memory::facts::Facts::new(store.clone(), meaning.clone(), settings.memory),
        memory: memory::Memory::new(store.clone(), meaning),
        models,
        local_model,
        workflows: workflows::Workflows::new(store.clone()),
        policy: policy::Policy { store, configured: settings.tool_policy },
        skills: skills::Skills::new(settings.skills_enabled),
        programs: Default::default(),
        upload_limits: settings.uploads,
        llm: brocket_llm::Client::new(),
        runtime,
        sandboxes,
    });
    accounts::erase::start_sweeping(&app);
    memory::facts::extraction::start(&app);
    memory::tidying::start(&app);
    Ok(Gateway { router: routes::router(app, &secret, other_apis), accounts })
}
