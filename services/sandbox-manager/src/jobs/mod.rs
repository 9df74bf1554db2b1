//! Jobs: an operation runs at most once for its key, whoever crashes and however often it is asked for.

mod ledger;
mod outcomes;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use async_stream::stream;
use brocket_guest::text;
use brocket_guest::wire::{self, Outcome, Reply, Request};
use brocket_protocol::id::{EntryId, ThreadId};
use brocket_protocol::sandbox::{JobEvent, JobOutcome, JobRequest};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};

pub(crate) use self::ledger::Ledger;
use self::ledger::Standing;
use self::outcomes::Tail;
use crate::Shared;
use crate::error::Error;
use crate::sandbox::{self, Link, Pass, loss, meter};
use crate::storage::holding;

const UNKNOWN: &str = "The outcome of this call is unknown: its sandbox ended before the result was collected. It may \
    have run in full, in part or not at all, and it was not run again. Check its effects before you repeat it.";
const KEPT: &str = "The files in /mnt/user-data are kept; background processes and /tmp are gone.";
const MOVED: &str = "The thread has moved to another server. The files in /mnt/user-data are as they were last saved, \
    which may be before your last step. Background processes, /tmp and installed packages are gone.";
const NEVER_STARTED: &str = "[Cancelled before it started.]";
/// An idle sandbox gives way sooner than this, and such a wait is not worth showing.
const UNSEEN_WAIT: Duration = Duration::from_millis(150);

enum Attempt {
    Sent(Events),
    Queued(Pass),
}

pub(crate) type Events = BoxStream<'static, JobEvent>;

/// Starts the job or attaches to it. The job goes on if the stream is dropped.
pub(crate) async fn run(shared: &Arc<Shared>, id: ThreadId, key: EntryId, job: JobRequest) -> Result<Events, Error> {
    match attempt(shared, id, key, &job).await {
        Ok(Attempt::Sent(events)) => Ok(events),
        Ok(Attempt::Queued(pass)) => Ok(wait(shared.clone(), pass, key, job)),
        Err(error @ (Error::NoConfinement(_) | Error::Busy(_))) => Ok(refusal(&error)),
        Err(error) => Err(error),
    }
}

/// For a job that another manager was given.
pub(crate) fn lost_in_a_move() -> Events {
    stream::iter([failure(&format!("{UNKNOWN} {MOVED}"))]).boxed()
}

/// Holds no lock while it waits. The place in the queue goes with the stream.
fn wait(shared: Arc<Shared>, pass: Pass, key: EntryId, job: JobRequest) -> Events {
    let stopping = shared.stopping.clone().cancelled_owned();
    let events = stream! {
        let (mut changes, mut told) = (shared.sandboxes.pool.changes(), None);
        let seated = async { while pass.ahead().is_some() && pass.wait(&mut changes).await.is_ok() {} };
        let _ = tokio::time::timeout(UNSEEN_WAIT, seated).await;
        let mut events = loop {
            let cancelled = shared.threads.lock(&pass.id).await.cancelled.contains(&key);
            let Some(ahead) = pass.ahead().filter(|_| !cancelled) else {
                match attempt(&shared, pass.id.clone(), key, &job).await {
                    Ok(Attempt::Sent(events)) => break events,
                    Ok(Attempt::Queued(_)) => continue,
                    Err(error) => break refusal(&error),
                }
            };
            if told.replace(ahead) != Some(ahead) {
                yield JobEvent::Waiting { ahead };
            }
            if let Err(error) = pass.wait(&mut changes).await {
                break refusal(&error);
            }
        };
        drop(pass);
        if told.is_some() {
            // Says that the wait is over, for a command that prints nothing.
            yield JobEvent::Output(String::new());
        }
        while let Some(event) = events.next().await {
            yield event;
        }
    };
    events.take_until(stopping).boxed()
}

async fn attempt(shared: &Arc<Shared>, id: ThreadId, key: EntryId, job: &JobRequest) -> Result<Attempt, Error> {
    let mut thread = shared.threads.lock(&id).await;
    let cancelled = thread.cancelled.contains(&key);
    let ledger = match &mut thread.ledger {
        Some(ledger) if !job.repeat => ledger,
        // A manager that was still shutting down may have added to it.
        slot => slot.insert(Ledger::load(shared.disk.thread(&id)?.as_ref())?),
    };
    let mut seat = None;
    let link = match ledger.standing(key, job.repeat) {
        Standing::NeverSent if cancelled => return Ok(Attempt::Sent(stream::iter([failure(NEVER_STARTED)]).boxed())),
        Standing::NeverSent => {
            let pass = Pass::new(shared, &id)?;
            if pass.ahead().is_some() {
                return Ok(Attempt::Queued(pass));
            }
            let link;
            (link, thread) = sandbox::take(shared, seat.insert(pass), job.user, thread).await?;
            let ledger = thread.ledger.get_or_insert_default();
            ledger.record(&shared.disk.threads.open_dir(id.as_str())?, key, &link.instance).await?;
            Some(link)
        }
        // That guest remembers every key it started, so it can be given the operation again.
        Standing::SentTo(instance) => {
            sandbox::find(shared, &id).await?.filter(|link| link.instance == instance && link.version == wire::VERSION)
        }
        Standing::InDoubt => None,
    };
    let Some(mut link) = link else {
        return Ok(Attempt::Sent(stream::iter(recall(shared, &id, key, job.offset)).boxed()));
    };
    crate::egress::before_job(shared, &id, &link, job.egress.as_ref());
    let operation = Some(&job.operation).filter(|_| !cancelled);
    link.send(&Request::Run { key: key.to_string(), operation, offset: job.offset }).await?;
    Ok(Attempt::Sent(relay(shared.clone(), id, key, job.offset, link, seat)))
}

/// Returns when the job's processes are gone.
pub(crate) async fn cancel(shared: &Shared, id: &ThreadId, key: EntryId) -> io::Result<()> {
    shared.threads.lock(id).await.cancelled.insert(key);
    shared.sandboxes.pool.wake();
    if let Some(mut link) = sandbox::find(shared, id).await?
        && let Some(Reply::Done(outcome)) = link.ask(&Request::Cancel { key: key.to_string() }).await?
    {
        collect(shared, id, key, &Tail::at(u64::MAX), outcome, &mut link).await;
    }
    Ok(())
}

fn relay(
    shared: Arc<Shared>,
    id: ThreadId,
    key: EntryId,
    mut offset: u64,
    mut link: Link,
    seat: Option<Pass>,
) -> Events {
    let stopping = shared.stopping.clone().cancelled_owned();
    let events = stream! {
        let mut tail = Tail::at(offset);
        loop {
            match link.next().await {
                Ok(Some(Reply::Output(text))) => {
                    offset += text.len() as u64;
                    tail.push(&text);
                    yield JobEvent::Output(text);
                }
                Ok(Some(Reply::Done(outcome))) => {
                    outcome.limit.into_iter().for_each(meter::met);
                    let outcome = collect(&shared, &id, key, &tail, outcome, &mut link).await;
                    // In this order, so that the guest is idle when it is asked to give way.
                    drop((link, seat));
                    yield JobEvent::Done(outcome);
                    return;
                }
                Ok(None) => {
                    if let Some(loss) = loss::explain(&shared, &id, &link.instance).await {
                        let mut text = tail.text().to_owned();
                        text::note(&mut text, &format!("The sandbox was lost in mid-call: {loss}. {UNKNOWN} {KEPT}"));
                        let outcome = Outcome { ok: false, text, limit: None };
                        yield JobEvent::Done(collect(&shared, &id, key, &tail, outcome, &mut link).await);
                        return;
                    }
                    break;
                }
                Ok(_) => break,
                Err(error) => {
                    tracing::warn!(thread = %id, %error, "lost the connection to a sandbox");
                    break;
                }
            }
        }
        for event in recall(&shared, &id, key, offset) {
            yield event;
        }
    };
    events.take_until(stopping).boxed()
}

/// Takes the outcome over from the guest, which may then end.
async fn collect(
    shared: &Shared,
    id: &ThreadId,
    key: EntryId,
    tail: &Tail,
    from: Outcome,
    link: &mut Link,
) -> JobOutcome {
    let mut outcome = JobOutcome { ok: from.ok, text: from.text };
    crate::egress::after_job(shared, id, &mut outcome.text);
    if let Some(loss) = shared.sandboxes.pool.untold_loss(id) {
        let kept = "Its background processes and /tmp are gone, and the files in /mnt/user-data are kept.";
        text::note(&mut outcome.text, &format!("This ran in a new sandbox. The last one was lost: {loss}. {kept}"));
    }
    if holding::has_just_moved(shared, id) {
        text::note(&mut outcome.text, MOVED);
    }
    let handed_over = async {
        outcomes::keep(&shared.disk.threads.open_dir(id.as_str())?, key, tail, &outcome)?;
        link.send(&Request::Collected).await
    };
    // The guest then holds it for the grace period, and the caller has it anyway.
    if let Err(error) = handed_over.await {
        tracing::warn!(thread = %id, %error, "cannot keep a job's outcome");
    }
    outcome
}

fn recall(shared: &Shared, id: &ThreadId, key: EntryId, offset: u64) -> Vec<JobEvent> {
    let kept = shared.disk.threads.open_dir(id.as_str()).and_then(|thread| outcomes::recall(&thread, key, offset));
    kept.ok().flatten().unwrap_or_else(|| vec![failure(&format!("{UNKNOWN} {KEPT}"))])
}

fn refusal(error: &Error) -> Events {
    tracing::warn!("{error}");
    stream::iter([failure(&error.to_string())]).boxed()
}

fn failure(text: &str) -> JobEvent {
    JobEvent::Done(JobOutcome { ok: false, text: text.to_owned() })
}
