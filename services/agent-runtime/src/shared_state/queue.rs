//! Gathers each user's waiting batches into shared commits. On SQLite, each is worked out while the last is written.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use brocket_protocol::id::UserId;
use brocket_protocol::shared_state::StateEntries;
use brocket_store::StoreError;
use brocket_store::runtime::shared_state::Round;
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
/// Measuring a user's storage takes the other services. If one hangs, the round is let in after this.
const MEASURING: Duration = Duration::from_secs(5);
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
    let (mut taken, mut ahead, mut failures) = (Vec::<Job>::new(), None, 0);
    loop {
        {
            let mut queues = app.state_queues.0.lock();
            if taken.is_empty() && jobs.is_empty() {
                queues.remove(&owner);
                return;
            }
        }
        let drafted = match ahead.take() {
            Some(draft) => Ok(draft),
            None if failures == 0 => draft(&app, owner, top_up(&mut taken, &mut jobs), None).await,
            None => draft(&app, owner, &taken[..taken.len().div_ceil(1 << failures)], None).await,
        };
        let (cause, count) = match drafted {
            Ok(Draft { round, ledger, outcomes }) => {
                let (count, mut due): (_, Vec<_>) = (outcomes.len(), taken.drain(..outcomes.len()).collect());
                let overlaps = round.lets_others_read();
                let committing = async {
                    round.commit(&ledger.log, &ledger.receipts).await?;
                    if !ledger.log.is_empty() {
                        app.hub.state_changed(owner);
                    }
                    answer(due.drain(..), outcomes);
                    Ok(())
                };
                // If this fails, it is tried again in its turn.
                let drafting = async {
                    let next = Some(top_up(&mut taken, &mut jobs)).filter(|next| overlaps && !next.is_empty())?;
                    draft(&app, owner, next, Some(&ledger)).await.ok()
                };
                let (committed, next) = tokio::join!(biased; committing, drafting);
                let Err(cause) = committed else {
                    (ahead, failures) = (next, 0);
                    continue;
                };
                taken.splice(..0, due);
                (cause, count)
            }
            Err(cause) => (cause, taken.len()),
        };
        failures += 1;
        let cause = match cause {
            // Nothing was written. The round lost its lock, or on SQLite, which holds none, a thread has gone.
            StoreError::Unmet(_) | StoreError::Failed(_) if failures < TRIES => continue,
            // A conflict would tell the client that its version is stale.
            StoreError::Unmet(_) => StoreError::Unavailable("it gave up on the write several times".into()),
            other => other,
        };
        answer(taken.drain(..count), std::iter::repeat_with(|| Err(Error::Store(cause.clone()))));
        failures = 0;
    }
}

fn top_up<'a>(taken: &'a mut Vec<Job>, jobs: &mut mpsc::UnboundedReceiver<Job>) -> &'a [Job] {
    let mut writes: usize = taken.iter().map(|(batch, _)| batch.changes.len()).sum();
    while writes < WRITES_A_ROUND
        && let Ok(job) = jobs.try_recv()
    {
        writes += job.0.changes.len().max(1);
        taken.push(job);
    }
    taken
}

fn answer(jobs: impl Iterator<Item = Job>, outcomes: impl IntoIterator<Item = Result<StateEntries>>) {
    for ((_, answer), outcome) in jobs.zip(outcomes) {
        answer.send(outcome).ok();
    }
}

/// A round that lacks only its commit.
struct Draft {
    round: Round,
    ledger: Ledger,
    /// Those of the first batches: at least one, and usually all.
    outcomes: Vec<Result<StateEntries>>,
}

/// `before` is the round that is being committed. Unless that succeeds, the draft must be dropped.
async fn draft(
    app: &App,
    owner: UserId,
    jobs: &[Job],
    before: Option<&Ledger>,
) -> std::result::Result<Draft, StoreError> {
    let batches = || jobs.iter().map(|(batch, _)| batch);
    let addresses: BTreeSet<_> = batches().flat_map(|batch| &batch.changes).map(|change| &change.address).collect();
    let places: BTreeSet<_> = addresses.iter().map(|address| &address.place).collect();
    let keys: Vec<_> = batches().filter_map(|batch| batch.idempotency_key.as_deref()).collect();

    let lack_of_room = if batches().any(Batch::needs_room) {
        tokio::time::timeout(MEASURING, crate::limits::lack_of_room(app, owner)).await.unwrap_or_default()
    } else {
        None
    };
    let mut round = app.store.begin_round(owner).await?;
    let places = round.hold(&places).await?;
    let mut latest = round.latest(&Vec::from_iter(addresses)).await?;
    let mut answered = round.receipts(&keys).await?;
    if let Some(before) = before {
        before.bring_up_to_date(&mut round.revision, &mut latest, &mut answered);
    }
    let mut ledger = Ledger::new(round.revision, places, latest, answered);
    let (began, mut outcomes) = (Instant::now(), Vec::new());
    for batch in batches() {
        outcomes.push(ledger.apply(batch, lack_of_room.as_ref()));
        if ledger.bytes >= BYTES_A_ROUND || began.elapsed() >= WORK_A_ROUND {
            break;
        }
    }
    Ok(Draft { round, ledger, outcomes })
}
