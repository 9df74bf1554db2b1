//! Takes runs from the queue, and keeps their leases while it works on them.

mod approvals;
mod children;
mod equipment;
mod execute;
mod journal;
mod mcp;
mod memory;
mod patience;
mod programs;
mod rollback;
mod sandbox;
mod skills;
mod web;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use brocket_protocol::id::{RunId, UserId};
use brocket_store::StoreError;
use brocket_store::runtime::{self as store, Claim, Lease, RunRow};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use crate::stream::{Close, Live};
use crate::{App, Settings, fault};

/// How soon a lapsed lease or a delayed run is noticed.
const POLL: Duration = Duration::from_millis(250);
const RUNS_A_CLAIM: usize = 64;
const HAND_OVER_LIMIT: Duration = Duration::from_secs(3);

pub(crate) struct Worker {
    identity: store::Worker,
    holds: Mutex<HashMap<RunId, Arc<Hold>>>,
    slots: Arc<Semaphore>,
    /// The last claim may have left runs waiting for want of room.
    crowded: AtomicBool,
    tasks: TaskTracker,
}

/// A run that this process works on.
pub(crate) struct Hold {
    pub live: Arc<Live>,
    pub cancel: CancellationToken,
    lease: Lease,
    lost: CancellationToken,
    /// When the database was asked, the last time that it said that the run is this worker's.
    confirmed: Mutex<Instant>,
    taken: Instant,
    /// Given up once the run waits for sub-agents.
    slot: Mutex<Option<OwnedSemaphorePermit>>,
    /// As the run's request names it, once that has been read.
    assistant: OnceLock<String>,
}

impl Worker {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            identity: store::Worker { name: uuid::Uuid::new_v4().simple().to_string(), lease: settings.lease() },
            holds: Mutex::default(),
            slots: Arc::new(Semaphore::new(settings.max_concurrent_runs.get() as usize)),
            crowded: AtomicBool::new(false),
            tasks: TaskTracker::new(),
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.identity.name
    }

    pub(crate) fn identity(&self) -> &store::Worker {
        &self.identity
    }

    pub(crate) fn held(&self) -> usize {
        self.holds.lock().len()
    }

    pub(crate) fn hold(&self, run: RunId) -> Option<Arc<Hold>> {
        self.holds.lock().get(&run).cloned()
    }
}

pub(crate) fn start(app: &Arc<App>) {
    app.worker.tasks.spawn(app.stopping.clone().run_until_cancelled_owned(serve_queue(app.clone())));
    app.worker.tasks.spawn(app.stopping.clone().run_until_cancelled_owned(keep_leases(app.clone())));
}

/// Room for one more run.
pub(crate) fn free_slot(app: &App) -> Option<OwnedSemaphorePermit> {
    app.worker.slots.clone().try_acquire_owned().ok().filter(|_| !app.stopping.is_cancelled())
}

/// Room for a new run that need not go through the queue: nobody waits there, and its user's runs need no counting.
pub(crate) async fn slot_at_once(app: &App, owner: UserId) -> Option<OwnedSemaphorePermit> {
    let must_queue = app.limiter.of(owner).await.concurrent_runs.is_some() || app.worker.crowded.load(Relaxed);
    if must_queue { None } else { free_slot(app) }
}

/// Starts on a run that has been claimed for this worker.
pub(crate) fn take(app: &Arc<App>, run: RunRow, claim: Option<Claim>, slot: OwnedSemaphorePermit) {
    fault::point("claimed");
    let hold = Arc::new(Hold {
        live: Arc::new(Live::new(run.epoch)),
        cancel: CancellationToken::new(),
        lease: run.lease(),
        lost: app.stopping.child_token(),
        confirmed: Mutex::new(Instant::now()),
        taken: Instant::now(),
        slot: Mutex::new(Some(slot)),
        assistant: OnceLock::new(),
    });
    if run.epoch > 1 {
        metrics::counter!("brocket_run_takeovers_total").increment(1);
    }
    if run.cancel.is_some() {
        hold.cancel.cancel();
    }
    if let Some(earlier) = app.worker.holds.lock().insert(run.id, hold.clone()) {
        earlier.lost.cancel();
    }
    app.hub.run_changed(run.id);
    let span = tracing::info_span!(parent: None, "run", run_id = %run.id, thread_id = %run.thread, attempt = run.epoch);
    let held = Held { app: app.clone(), hold };
    let work = async move {
        let request_id = run.id.to_string();
        let work = brocket_service::request_id::scope(&request_id, execute::execute(&held.app, &held.hold, run, claim));
        held.hold.lost.run_until_cancelled(Box::pin(work)).await;
    };
    app.worker.tasks.spawn(work.instrument(span));
}

/// Lets go of a run however its task ends, a panic included.
struct Held {
    app: Arc<App>,
    hold: Arc<Hold>,
}

impl Drop for Held {
    fn drop(&mut self) {
        let (run, hub) = (self.hold.lease.run, &self.app.hub);
        let mut holds = self.app.worker.holds.lock();
        if holds.get(&run).is_some_and(|hold| Arc::ptr_eq(hold, &self.hold)) {
            holds.remove(&run);
        }
        drop(holds);
        self.hold.slot.lock().take();
        self.hold.live.close(Close::Left);
        hub.run_changed(run);
        hub.local.queue.notify_one();
    }
}

/// Call it once the runtime is stopping.
pub(crate) async fn hand_over(app: &App) {
    app.worker.tasks.close();
    app.worker.tasks.wait().await;
    match tokio::time::timeout(HAND_OVER_LIMIT, app.store.release(&app.worker.identity, None)).await {
        Ok(Ok(())) => app.hub.queue_changed(),
        _ => tracing::warn!("cannot hand the runs over; they carry on when their leases run out"),
    }
}

async fn serve_queue(app: Arc<App>) {
    let mut failing = false;
    loop {
        let result = claim(&app).await;
        if let Some(error) = result.as_ref().err().filter(|_| !failing) {
            tracing::warn!(%error, "cannot reach the run queue");
        }
        failing = result.is_err();
        tokio::time::timeout(POLL, app.hub.local.queue.notified()).await.ok();
    }
}

/// A renewal also brings the cancels that other replicas took.
async fn keep_leases(app: Arc<App>) {
    let (every, mut strays) = (app.worker.identity.lease / 3, HashMap::new());
    loop {
        let pause = if renew(&app, &mut strays).await.is_ok() { every } else { POLL };
        tokio::time::timeout(pause, app.hub.local.cancel.notified()).await.ok();
    }
}

async fn claim(app: &Arc<App>) -> Result<(), StoreError> {
    if !app.store.has_due_runs().await? {
        app.worker.crowded.store(false, Relaxed);
        return Ok(());
    }
    let slots: Vec<_> = std::iter::from_fn(|| free_slot(app)).take(RUNS_A_CLAIM).collect();
    let runs = match slots.len() {
        0 => Vec::new(),
        room => app.store.claim(&app.worker.identity, room as u32).await?,
    };
    if runs.len() == RUNS_A_CLAIM {
        app.hub.local.queue.notify_one();
    }
    let (crowded, owners) = (runs.len() == slots.len(), runs.iter().map(|run| run.owner).collect::<Vec<_>>());
    app.worker.crowded.store(crowded, Relaxed);
    runs.into_iter().zip(slots).for_each(|(run, slot)| take(app, run, None, slot));
    if crowded && !owners.is_empty() { app.store.note_served(owners).await } else { Ok(()) }
}

/// `strays` says since when each run has been this worker's without a task: one that panicked, or a
/// claim whose answer never arrived. After a lease's time it goes back to the queue.
async fn renew(app: &App, strays: &mut HashMap<(RunId, u32), Instant>) -> Result<(), StoreError> {
    let worker = &app.worker;
    let (asked, mut holds) = (Instant::now(), worker.holds.lock().clone());
    let earlier_strays = std::mem::take(strays);
    for held in app.store.renew(&worker.identity).await? {
        holds.remove(&held.run).filter(|hold| hold.lease.epoch != held.epoch).inspect(|hold| hold.lost.cancel());
        match worker.hold(held.run).filter(|hold| hold.lease.epoch == held.epoch) {
            Some(hold) => {
                *hold.confirmed.lock() = asked;
                held.cancel.inspect(|_| hold.cancel.cancel());
            }
            None => {
                let since = earlier_strays.get(&(held.run, held.epoch)).copied().unwrap_or(asked);
                strays.insert((held.run, held.epoch), since);
                if asked - since >= worker.identity.lease {
                    app.store.release(&worker.identity, Some(held.run)).await?;
                }
            }
        }
    }
    holds.values().for_each(|hold| hold.lost.cancel());
    Ok(())
}
