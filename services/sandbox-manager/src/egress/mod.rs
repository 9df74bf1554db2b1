//! The only way out of a sandbox: an HTTP proxy. The guest listens for it and announces each caller,
//! and the manager answers over the guest's own socket, so every backend has it with no network of its own.

pub(crate) mod activity;
mod dial;
mod incidents;
pub(crate) mod policies;
mod proxy;
mod records;
pub mod rules;
mod settings;
mod visit;

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use brocket_guest::wire::{self, Reply, Request};
use brocket_protocol::egress::{EgressPolicy, ServerEgress};
use brocket_protocol::id::ThreadId;
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;

use self::dial::Trouble;
use self::incidents::Incidents;
use self::records::{Records, Running};
use self::rules::{Rules, Target};
pub use self::settings::{EgressSettings, Upstream};
pub(crate) use self::visit::Visit;
use crate::disk::Disk;
use crate::sandbox::{self, Link, pool};
use crate::{Backend, Shared};

const REQUESTS: &str = "brocket_egress_requests_total";
/// Of all sandboxes together. Further ones wait.
const MOST_CONNECTIONS: usize = 2048;
const RETRY: Duration = Duration::from_secs(1);
/// How long a start waits for the sandboxes that it adopts. A slower one gets its seat when it answers.
const ADOPTING: Duration = Duration::from_secs(1);

pub(crate) struct Egress {
    records: Records,
    state: Mutex<State>,
    /// Held from writing a policy until it is in force, so that the disk and the sandboxes agree.
    saving: Mutex<()>,
    connections: Semaphore,
}

struct State {
    saved: Option<ServerEgress>,
    sandboxes: HashMap<ThreadId, Arc<Proxied>>,
}

/// A running sandbox whose callers this manager answers.
struct Proxied {
    id: ThreadId,
    instance: String,
    rules: watch::Sender<Arc<Rules>>,
    incidents: Mutex<Incidents>,
    look_ups: Arc<Semaphore>,
}

impl Egress {
    pub fn open(disk: &Disk, settings: &EgressSettings) -> io::Result<Self> {
        let records = Records::open(disk)?;
        let saved = records.server_policy();
        if saved.as_ref().is_some_and(|saved| *saved != settings.policy()) {
            tracing::info!("the network policy that an admin saved replaces the configured one");
        }
        for verdict in ["allowed", "refused", "failed"] {
            metrics::counter!(REQUESTS, "verdict" => verdict).increment(0);
        }
        let state = Mutex::new(State { saved, sandboxes: HashMap::new() });
        Ok(Self { records, state, saving: Mutex::default(), connections: Semaphore::new(MOST_CONNECTIONS) })
    }

    fn sandbox(&self, id: &ThreadId) -> Option<Arc<Proxied>> {
        self.state.lock().sandboxes.get(id).cloned()
    }
}

impl Proxied {
    fn change(&self, edit: impl FnOnce(&mut Rules)) {
        self.rules.send_modify(|rules| edit(Arc::make_mut(rules)));
    }

    fn note(&self, shared: &Shared, target: &Target, trouble: &Trouble) {
        let refused = matches!(trouble, Trouble::Refused(_));
        metrics::counter!(REQUESTS, "verdict" => if refused { "refused" } else { "failed" }).increment(1);
        let mut incidents = self.incidents.lock();
        if incidents.add(target, trouble) {
            tracing::info!(thread = %self.id, "a sandbox's connection to {target} {trouble}");
            if refused && let Err(error) = records::save_refusals(&shared.disk, &self.id, &incidents.refusals) {
                tracing::debug!(thread = %self.id, %error, "cannot keep a thread's refusals");
            }
        }
    }
}

/// Puts the sandbox under the policy of the run that is about to send it a job.
pub(crate) fn before_job(shared: &Arc<Shared>, id: &ThreadId, link: &Link, run: Option<&EgressPolicy>) {
    attach(shared, id, link, Some(run.cloned())).incidents.lock().start_job();
}

/// Adds what went wrong with the sandbox's connections to a job's result.
pub(crate) fn after_job(shared: &Shared, id: &ThreadId, result: &mut String) {
    for remark in shared.egress.sandbox(id).map(|it| it.incidents.lock().tell()).unwrap_or_default() {
        brocket_guest::text::note(result, &remark);
    }
}

/// Answers the sandbox's callers, and leaves its run's policy as it is.
pub(crate) fn ensure(shared: &Arc<Shared>, id: &ThreadId, link: &Link) {
    attach(shared, id, link, None);
}

/// Takes up the sandboxes that the manager before answered, whose commands may still be downloading.
pub(crate) async fn adopt(shared: &Arc<Shared>) {
    let mut adoptions = Vec::new();
    let ids = shared.egress.records.all_running();
    for id in ids.inspect_err(|error| tracing::warn!(%error, "cannot list the proxied sandboxes")).unwrap_or_default() {
        let shared = shared.clone();
        adoptions.push(tokio::spawn(async move {
            let found = sandbox::find(&shared, &id).await.ok().flatten().filter(|link| link.version == wire::VERSION);
            let Egress { records, state, .. } = &shared.egress;
            let state = state.lock();
            if !state.sandboxes.contains_key(&id) {
                match found.filter(|link| records.running(&id).is_some_and(|known| known.instance == link.instance)) {
                    Some(link) => drop(attach_locked(&shared, state, &id, &link, None)),
                    None => records.forget_running(&id),
                }
            }
        }));
    }
    let _ = tokio::time::timeout(ADOPTING, join_all(adoptions)).await;
}

fn attach(shared: &Arc<Shared>, id: &ThreadId, link: &Link, run: Option<Option<EgressPolicy>>) -> Arc<Proxied> {
    attach_locked(shared, shared.egress.state.lock(), id, link, run)
}

/// `run` is `None` to keep the run's policy that the sandbox has.
fn attach_locked(
    shared: &Arc<Shared>,
    mut state: parking_lot::MutexGuard<'_, State>,
    id: &ThreadId,
    link: &Link,
    run: Option<Option<EgressPolicy>>,
) -> Arc<Proxied> {
    let (records, instance) = (&shared.egress.records, link.instance.clone());
    if let Some(known) = state.sandboxes.get(id).filter(|known| known.instance == instance) {
        if let Some(run) = run.filter(|run| *run != known.rules.borrow().run) {
            records.save_running(id, &Running { instance, run: run.clone() });
            known.change(|rules| rules.run = run);
        }
        return known.clone();
    }
    let run = run.unwrap_or_else(|| records.running(id).filter(|known| known.instance == instance)?.run);
    records.save_running(id, &Running { instance: instance.clone(), run: run.clone() });
    let server = state.saved.clone().unwrap_or_else(|| shared.settings.egress.policy());
    let thread = records::thread_policy(&shared.disk, id).unwrap_or_default();
    let rules = Rules { server, thread, run, program: records::program_policy(&shared.disk, id) };
    let incidents = Mutex::new(Incidents::new(records::refusals(&shared.disk, id)));
    let (rules, look_ups) = (watch::Sender::new(Arc::new(rules)), Arc::new(Semaphore::new(dial::LOOK_UPS_EACH)));
    let sandbox = Arc::new(Proxied { id: id.clone(), instance, rules, incidents, look_ups });
    state.sandboxes.insert(id.clone(), sandbox.clone());
    // An earlier manager's bubblewrap is no child of this one, so only the proxy's link tells of its end.
    let is_adopted = shared.settings.backend != Backend::Docker && pool::adopt(shared, id, &sandbox.instance);
    tokio::spawn(serve(shared.clone(), sandbox.clone(), is_adopted));
    sandbox
}

/// Lasts as long as the sandbox, and ends its connections with it.
async fn serve(shared: Arc<Shared>, sandbox: Arc<Proxied>, is_adopted: bool) {
    let answering = async {
        while let Err(error) = answer_callers(&shared, &sandbox).await {
            tracing::warn!(thread = %sandbox.id, %error, "lost a sandbox's connection to its proxy");
            tokio::time::sleep(RETRY).await;
        }
    };
    let has_ended = shared.stopping.run_until_cancelled(answering).await.is_some();
    if is_adopted && has_ended {
        pool::ended(&shared, &sandbox.instance, None);
    }
    let mut state = shared.egress.state.lock();
    let is_latest = state.sandboxes.get(&sandbox.id).is_some_and(|latest| Arc::ptr_eq(latest, &sandbox));
    if is_latest && !shared.stopping.is_cancelled() {
        state.sandboxes.remove(&sandbox.id);
        shared.egress.records.forget_running(&sandbox.id);
    }
}

async fn answer_callers(shared: &Arc<Shared>, sandbox: &Arc<Proxied>) -> io::Result<()> {
    let Some(mut announcements) = connect(shared, sandbox, Request::Proxy).await? else { return Ok(()) };
    let mut connections = JoinSet::new();
    while let Some(Reply::Caller) = announcements.next().await? {
        // The guest keeps to this limit, but it is inside the sandbox.
        while connections.try_join_next().is_some() {}
        if connections.len() >= wire::MAX_TUNNELS {
            connections.join_next().await;
        }
        let Some(caller) = connect(shared, sandbox, Request::Answer).await? else { break };
        let (shared, sandbox) = (shared.clone(), sandbox.clone());
        connections.spawn(async move {
            let _turn = shared.egress.connections.acquire().await;
            proxy::serve(&shared, &sandbox, caller.into_stream()).await;
        });
    }
    Ok(())
}

async fn connect(
    shared: &Shared,
    sandbox: &Proxied,
    request: Request<&brocket_protocol::sandbox::Operation>,
) -> io::Result<Option<Link>> {
    let found = sandbox::find(shared, &sandbox.id).await?;
    let Some(mut link) = found.filter(|link| link.instance == sandbox.instance) else { return Ok(None) };
    link.send(&request).await.map(|()| Some(link))
}
