//! Gathers each user's waiting batches into shared commits.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use brocket_protocol::id::UserId;
use brocket_protocol::shared_state::StateEntries;
use brocket_store::StoreError;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use super::ledger::{Batch, Ledger};
use crate::App;
use crate::error::{Error, Result};

/// Few enough that one round is answered while the next is committed.
const WRITES_A_ROUND: usize = 256;
/// The batches after the one that passes either wait for the next round: Postgres ends a transaction that idles.
const BYTES_A_ROUND: usize = 1 << 20;
const WORK_A_ROUND: Duration = Duration::from_millis(100);
const TRIES: u32 = 5;

type Job = (Batch, oneshot::Sender<Result<StateEntries>>);

/// A user has a queue, and a task that works on it, only while there is something to write.
#[derive(Default)]
pub(crate) struct Queues(Mutex<HashMap<UserId, mpsc::UnboundedSender<Job>>>);

/// Once it has been polled, dropping the future does not stop the write.
pub(super) async fn submit(app: &Arc<App>, owner: UserId, batch: Batch) -> Result<StateEntries> {
    let (answer, answered) = oneshot::channel();
    {
        let mut queues = app.state_queues.0.lock();
        let open = queues.get(&owner).filter(|queue| !queue.is_closed()).cloned();
        let queue = open.unwrap_or_else(|| {
            let (queue, jobs) = mpsc::unbounded_channel();
            queues.insert(owner, queue.clone());
            tokio::spawn(work(app.clone(), owner, jobs));
            queue
        });
        queue.send((batch, answer)).ok();
    }
    answered.await.map_err(|_| StoreError::Unavailable("its writer has stopped".into()))?
}

async fn work(app: Arc<App>, owner: UserId, mut jobs: mpsc::UnboundedReceiver<Job>) {
    let mut taken: Vec<Job> = Vec::new();
    loop {
        {
            let mut queues = app.state_queues.0.lock();
            if taken.is_empty() && jobs.is_empty() {
                queues.remove(&owner);
                return;
            }
        }
        let mut writes: usize = taken.iter().map(|(batch, _)| batch.changes.len()).sum();
        while writes < WRITES_A_ROUND
            && let Ok(job) = jobs.try_recv()
        {
            writes += job.0.changes.len().max(1);
            taken.push(job);
        }
        let batches: Vec<_> = taken.iter().map(|(batch, _)| batch).collect();
        let mut outcomes = round(&app, owner, &batches).await;
        for tries in 1..TRIES {
            // Nothing was written. The round lost its lock, or on SQLite, which holds none, a thread has gone.
            if matches!(outcomes, Err(StoreError::Unmet(_) | StoreError::Failed(_))) {
                outcomes = round(&app, owner, &batches[..batches.len().div_ceil(1 << tries)]).await;
            }
        }
        // A conflict would tell the client that its version is stale.
        if let Err(StoreError::Unmet(_)) = outcomes {
            outcomes = Err(StoreError::Unavailable("it gave up on the write several times".into()));
        }
        let outcomes =
            outcomes.unwrap_or_else(|cause| batches.iter().map(|_| Err(Error::Store(cause.clone()))).collect());
        for ((_, answer), outcome) in taken.drain(..outcomes.len()).zip(outcomes) {
            answer.send(outcome).ok();
        }
    }
}

/// The outcomes of the first batches: at least one, and usually all.
async fn round(
    app: &App,
    owner: UserId,
    batches: &[&Batch],
) -> std::result::Result<Vec<Result<StateEntries>>, StoreError> {
    let addresses: BTreeSet<_> =
        batches.iter().flat_map(|batch| &batch.changes).map(|change| &change.address).collect();
    let places: BTreeSet<_> = addresses.iter().map(|address| &address.place).collect();
    let keys: Vec<_> = batches.iter().filter_map(|batch| batch.idempotency_key.as_deref()).collect();

    let lack_of_room = crate::limits::lack_of_room(app, owner).await;
    let mut round = app.store.begin_round(owner).await?;
    let places = round.hold(&places).await?;
    let latest = round.latest(&Vec::from_iter(addresses)).await?;
    let answered = round.receipts(&keys).await?;
    let mut ledger = Ledger::new(round.revision, places, latest, answered);
    let (began, mut outcomes) = (Instant::now(), Vec::new());
    for batch in batches {
        outcomes.push(ledger.apply(batch, lack_of_room.as_ref()));
        if ledger.bytes >= BYTES_A_ROUND || began.elapsed() >= WORK_A_ROUND {
            break;
        }
    }
    round.commit(&ledger.log, &ledger.receipts).await?;
    if !ledger.log.is_empty() {
        app.hub.state_changed(owner);
    }
    Ok(outcomes)
}
