//! The life of a server process: it takes the data folder and a socket, serves, and stops in order.

mod all_in_one;
mod one_service;
mod web_app;

use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use axum::Router;
use brocket_agent_runtime::Runtime;
use brocket_gateway::Accounts;
use brocket_sandbox_manager::Manager;
use brocket_service::edge::{Edge, ReadyCheck};
use brocket_service::{Authenticator, Service, random_token, serve};
use brocket_store::Db;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
pub use web_app::is_built as has_web_app;

use crate::cli::ServerArgs;
use crate::config::{ALL_IN_ONE_PORT, Config, WorkingFolder, usual_port};
use crate::data_dir::{Address, DataDir, Lock, Sharing};
use crate::logging;
use crate::signals::Signals;
use crate::telemetry::metrics::Metrics;
use crate::telemetry::traces::Traces;
use crate::terminal::say;

/// Past this, the runs that are left are taken over when their leases end.
const HANDOVER_LIMIT: Duration = Duration::from_secs(5);
/// For requests in flight. Streams never finish by themselves, and their clients resume them.
const DRAIN: Duration = Duration::from_secs(1);
/// Covers another command's glance at the lock, and a process that is just ending.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);

/// What a process runs.
#[derive(Default)]
struct Services {
    router: Router,
    db: Option<Db>,
    accounts: Option<Arc<Accounts>>,
    runtime: Option<Runtime>,
    manager: Option<Manager>,
}

pub struct Server {
    pub address: Address,
    socket: SocketAddr,
    services: Services,
    refusing: CancellationToken,
    closing: CancellationToken,
    serving: JoinHandle<()>,
    _lock: Lock,
}

pub struct Plan<'a> {
    /// `None` stands for all three.
    pub only: Option<Service>,
    pub host: &'a str,
    pub port: u16,
    /// See [`Address::passing`].
    pub passing: bool,
}

pub async fn run(only: Option<Service>, args: ServerArgs) -> Result<()> {
    let traces = Traces::start(&only.map_or("brocket".into(), |service| format!("brocket-{service}")))?;
    logging::start_with("info,sqlx=error", traces.as_ref())?;
    let config = Config::load(&args.places, WorkingFolder::Read)?;
    // Only the gateway is given the models' keys, so the other services have no reason to miss them.
    let faults = config.gateway.models.models.iter().filter_map(|model| model.fault.as_ref());
    let not_ours: Vec<_> = faults.filter(|_| only.is_some_and(|service| service != Service::Gateway)).collect();
    for warning in config.warnings.iter().filter(|warning| !not_ours.contains(warning)) {
        tracing::warn!("{warning}");
    }
    let lock = lock(&config.data_dir, only.map_or(Sharing::Alone, |_| Sharing::WithServices)).await?;
    let port = args.port.unwrap_or(only.map_or(ALL_IN_ONE_PORT, usual_port));
    let mut signals = Signals::catch()?;
    let starting = Server::start(&config, lock, Plan { only, host: &args.host, port, passing: false });
    let Some(server) = signals.race(starting).await.transpose()? else { return Ok(()) };
    let service = only.map_or("all", Service::name);
    tracing::info!(service, data_dir = ?config.data_dir.path(), config = config.file.as_ref().map(tracing::field::debug), "started");
    say!("listening on http://{}", server.socket);
    server.welcome(!config.gateway.admin_tokens.is_empty()).await;
    signals.next().await;
    tracing::info!("stopping");
    signals.race(server.stop()).await;
    if let Some(traces) = traces {
        traces.finish().await;
    }
    Ok(())
}

async fn lock(data_dir: &DataDir, sharing: Sharing) -> Result<Lock> {
    let deadline = Instant::now() + LOCK_PATIENCE;
    while Instant::now() < deadline {
        if let Some(lock) = data_dir.try_lock(sharing)? {
            return Ok(lock);
        }
        sleep(Duration::from_millis(20)).await;
    }
    let (holder, remedy) = match data_dir.server() {
        Some(server) if server.passing => ("`brocket run`".to_owned(), "Wait for it"),
        Some(server) => (format!("the server at {}", server.url), "Use that one, stop it"),
        None => ("another Brocket process".to_owned(), "Stop it"),
    };
    bail!("The data folder {} is in use by {holder}. {remedy}, or give another --data-dir.", data_dir.path().display())
}

impl Server {
    pub async fn start(config: &Config, lock: Lock, plan: Plan<'_>) -> Result<Self> {
        let files = allow_many_files();
        let listener = serve::bind(plan.host, plan.port).await?;
        let socket = listener.local_addr()?;
        let reachable = if socket.ip().is_unspecified() { (Ipv4Addr::LOCALHOST, socket.port()).into() } else { socket };
        let address = Address {
            url: format!("http://{reachable}"),
            public_url: config.public_url.clone(),
            token: random_token(),
            passing: plan.passing,
        };
        let metrics = Metrics::install(plan.only)?;
        let mut services = match plan.only {
            None => all_in_one::start(config, &address.token).await?,
            Some(service) => one_service::start(config, service).await?,
        };
        let (refusing, closing) = (CancellationToken::new(), CancellationToken::new());
        let ready = services.db.clone().map(database_answers).or_else(|| services.manager.clone().map(engine_answers));
        // All in one, the port is the public one. A service's own is not.
        let admins = services.accounts.clone().filter(|_| plan.only.is_none());
        let admins = admins.map(|admins| admins as Arc<dyn Authenticator>);
        let metrics = metrics.router(ready.clone(), services.runtime.clone(), admins.clone());
        let edge = Edge {
            cors_origins: config.cors_origins.clone(),
            ready,
            stopping: refusing.clone(),
            // A stream also needs a socket to its model, and one to its sandbox.
            max_connections: Some(config.max_connections.map_or(files / 3, NonZeroUsize::get)),
            // All in one, they are only ever called from inside the process, so not even a service token opens them.
            hides_internal: admins,
        };
        let app = edge.wrap(std::mem::take(&mut services.router).merge(metrics));
        let serving = tokio::spawn(serve::serve(listener, app, closing.clone(), DRAIN));
        // On a full disk the server must still start, so that threads can be read and deleted.
        if plan.only.is_none()
            && let Err(error) = lock.announce(&address)
        {
            tracing::warn!("`brocket run` and `brocket link` will not find this server: {error:#}");
        }
        Ok(Self { address, socket, services, refusing, closing, serving, _lock: lock })
    }

    /// Prints a sign-in link until someone has signed in. With an admin token there is another way
    /// in, so only the very first start leaves a link in the logs.
    async fn welcome(&self, has_admin_token: bool) {
        let Some(accounts) = &self.services.accounts else { return };
        let (admin, url) = (accounts.first_admin(), self.address.for_people());
        if admin.has_signed_in || (has_admin_token && !admin.created) {
            return say!("Open {url} (`brocket link` prints a sign-in link)");
        }
        match accounts.link(admin.id).await {
            Ok(path) => say!("Sign in with this link, which works once: {url}{path}"),
            Err(error) => tracing::warn!(%error, "no sign-in link could be made"),
        }
    }

    /// Sandboxes otherwise stay, for the next server to adopt.
    pub async fn end_sandboxes(&self) {
        if let Some(manager) = &self.services.manager {
            manager.end_sandboxes().await;
        }
    }

    /// The runtime goes first, since it needs the other two to hand its runs over.
    pub async fn stop(self) {
        self.refusing.cancel();
        if let Some(runtime) = &self.services.runtime
            && timeout(HANDOVER_LIMIT, runtime.shutdown()).await.is_err()
        {
            tracing::warn!("not every run was handed over in time");
        }
        if let Some(manager) = &self.services.manager {
            timeout(HANDOVER_LIMIT, manager.shutdown()).await.ok();
        }
        self.closing.cancel();
        self.serving.await.ok();
    }
}

fn database_answers(db: Db) -> ReadyCheck {
    Arc::new(move || {
        let db = db.clone();
        Box::pin(async move {
            let answer = timeout(Duration::from_secs(2), db.ping()).await;
            // Anyone may ask, so the cause goes to the log only.
            answer
                .map_err(|late| late.to_string())
                .and_then(|answer| answer.map_err(|cause| cause.to_string()))
                .map_err(|cause| {
                    tracing::warn!(%cause, "not ready");
                    "The database does not answer. The server's log has the cause.".to_owned()
                })
        })
    })
}

/// For a manager by itself. All in one, a server whose engine is away can still show threads and talk.
fn engine_answers(manager: Manager) -> ReadyCheck {
    Arc::new(move || {
        let manager = manager.clone();
        Box::pin(async move { manager.ready().await })
    })
}

/// Each stream is a socket, and the usual soft limit is 1,024. Returns the limit that then holds.
fn allow_many_files() -> usize {
    const ENOUGH: u64 = 65_536;
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(ENOUGH, |maximum| maximum.min(ENOUGH));
    if limit.current.is_some_and(|current| current < wanted) {
        setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit }).ok();
    }
    getrlimit(Resource::Nofile).current.map_or(ENOUGH, |current| current.min(ENOUGH)) as usize
}
