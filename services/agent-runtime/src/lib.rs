//! The agent runtime: threads, runs, the run queue and their streams, behind the LangGraph Server API.
//!
//! `routes` parse and answer, `threads` and `runs` do what clients ask, `worker` runs the agent, and
//! `stream` tells listeners. It keeps no model, key or file: those are the other services'.

mod assistants;
mod batch;
mod crons;
mod error;
mod fault;
mod hub;
mod items;
mod janitor;
mod limits;
mod memory_feed;
mod meter;
mod models;
mod monitor;
mod programs;
mod query;
mod routes;
mod runs;
mod settings;
mod shared_state;
mod states;
mod stream;
mod threads;
mod views;
mod webhooks;
mod worker;

use std::sync::Arc;

use axum::Router;
use brocket_service::address::{Outbound, outbound_client};
use brocket_service::{Authenticator, Client, Secret};
use brocket_store::Db;
use brocket_store::runtime::Store;
pub use fault::FAULT_POINTS;
pub use routes::openapi;
pub use settings::Settings;
use tokio_util::sync::CancellationToken;

pub struct Parts {
    pub settings: Settings,
    pub db: Db,
    pub secret: Secret,
    pub auth: Arc<dyn Authenticator>,
    pub gateway: Client,
    pub sandboxes: Client,
}

#[derive(Clone)]
pub struct Runtime {
    app: Arc<App>,
    router: Router,
}

/// What every part of the service shares.
struct App {
    settings: Settings,
    store: Store,
    states: states::States,
    state_queues: shared_state::Queues,
    upshots: monitor::Upshots,
    hub: hub::Hub,
    worker: worker::Worker,
    limiter: Arc<brocket_service::Limiter>,
    gateway: Client,
    sandboxes: Client,
    models: brocket_llm::Client,
    outbound: Outbound,
    stopping: CancellationToken,
}

/// Starts working on the queue at once.
pub fn start(parts: Parts) -> Runtime {
    let Parts { settings, db, secret, auth, gateway, sandboxes } = parts;
    let (store, worker) = (Store::new(db), worker::Worker::new(&settings));
    let app = Arc::new(App {
        states: states::States::new(store.clone()),
        state_queues: shared_state::Queues::default(),
        upshots: monitor::Upshots::default(),
        hub: hub::Hub::new(&store, worker.name()),
        outbound: outbound_client(settings.webhook_allow_hosts.clone()),
        models: brocket_llm::Client::new(),
        limiter: brocket_service::Limiter::new(limits::Stored(store.clone())),
        stopping: CancellationToken::new(),
        settings,
        store,
        worker,
        gateway,
        sandboxes,
    });
    meter::start();
    worker::start(&app);
    tokio::spawn(app.stopping.clone().run_until_cancelled_owned(janitor::sweep_for_ever(app.clone())));
    tokio::spawn(app.stopping.clone().run_until_cancelled_owned(webhooks::deliver_for_ever(app.clone())));
    tokio::spawn(app.stopping.clone().run_until_cancelled_owned(memory_feed::deliver_for_ever(app.clone())));
    tokio::spawn(app.stopping.clone().run_until_cancelled_owned(crons::fire_for_ever(app.clone())));
    Runtime { router: routes::router(&app, auth, &secret), app }
}

impl Runtime {
    pub fn router(&self) -> Router {
        self.router.clone()
    }

    /// Brings the gauges of runs and their queue up to date.
    pub async fn measure(&self) {
        meter::measure(&self.app).await;
    }

    /// Hands this process's runs back to the queue, and cuts its streams so that clients reconnect.
    pub async fn shutdown(&self) {
        self.app.stopping.cancel();
        worker::hand_over(&self.app).await;
    }
}
