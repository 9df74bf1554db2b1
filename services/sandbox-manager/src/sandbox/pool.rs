//! Which threads may have a sandbox. There are `max_sandboxes` seats. A thread that finds none joins
//! the queue, and for each thread there, the sandbox that has been idle longest is asked to end.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use brocket_guest::wire::Request;
use brocket_protocol::id::ThreadId;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::loss::Loss;
use crate::Shared;
use crate::error::Error;

/// Before a sandbox that was at work is asked again.
const ASK_AGAIN: Duration = Duration::from_millis(100);
/// How long a thread's next job can still hear of a lost sandbox.
const LOSSES_KEPT: Duration = Duration::from_secs(24 * 3600);

#[derive(Default)]
pub(crate) struct Pool {
    state: Mutex<State>,
    changes: watch::Sender<()>,
}

#[derive(Default)]
struct State {
    seats: HashMap<ThreadId, Seat>,
    /// Each thread once, with the number of its passes.
    queue: VecDeque<(ThreadId, usize)>,
    losses: HashMap<ThreadId, Lost>,
}

/// It is free again when it has neither a pass nor a sandbox.
struct Seat {
    passes: usize,
    instance: Option<String>,
    used: Instant,
    leaving: Leaving,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Leaving {
    No,
    Asked,
    Declined,
}

struct Lost {
    instance: String,
    loss: Loss,
    at: Instant,
    told: bool,
}

impl Seat {
    fn new(passes: usize) -> Self {
        Self { passes, instance: None, used: Instant::now(), leaving: Leaving::No }
    }
}

impl State {
    fn passes(&mut self, id: &ThreadId) -> Option<&mut usize> {
        match self.seats.get_mut(id) {
            Some(seat) => Some(&mut seat.passes),
            None => self.queue.iter_mut().find(|(waiting, _)| waiting == id).map(|(_, passes)| passes),
        }
    }
}

/// A thread's seat, or its place in the queue. Its sandbox does not give way while it has one.
pub(crate) struct Pass {
    shared: Arc<Shared>,
    pub id: ThreadId,
    since: Instant,
}

impl Pass {
    /// Fails at once if the queue is full.
    pub fn new(shared: &Arc<Shared>, id: &ThreadId) -> Result<Self, Error> {
        let seats = shared.settings.seats();
        change(shared, |state| {
            let (waiting, has_room) = (state.queue.len(), state.seats.len() < seats);
            let idle = |state: &State| {
                state.seats.values().filter(|seat| seat.passes == 0 && seat.leaving != Leaving::Declined).count()
            };
            if let Some(passes) = state.passes(id) {
                *passes += 1;
            } else if has_room || waiting < shared.settings.max_waiting || waiting < idle(state) {
                state.queue.push_back((id.clone(), 1));
            } else {
                return Err(Error::Busy(format!("all {seats} sandboxes are in use, and the queue for them is full")));
            }
            Ok(())
        })?;
        Ok(Self { shared: shared.clone(), id: id.clone(), since: Instant::now() })
    }

    /// How many threads are before this one. `None` once it has its seat.
    pub fn ahead(&self) -> Option<u32> {
        let state = self.shared.sandboxes.pool.state.lock();
        state.queue.iter().position(|(id, _)| *id == self.id).map(|place| place as u32)
    }

    /// Returns at the next change that `changes` has not seen, or fails at the end of `wait_seconds`.
    pub async fn wait(&self, changes: &mut watch::Receiver<()>) -> Result<(), Error> {
        let (seconds, seats) = (self.shared.settings.wait_seconds, self.shared.settings.seats());
        let deadline = self.since + Duration::from_secs(seconds);
        let late = |_| Error::Busy(format!("all {seats} sandboxes were in use for the {seconds} s that it waited"));
        tokio::time::timeout_at(deadline.into(), changes.changed()).await.map(drop).map_err(late)
    }
}

impl Clone for Pass {
    fn clone(&self) -> Self {
        if let Some(passes) = self.shared.sandboxes.pool.state.lock().passes(&self.id) {
            *passes += 1;
        }
        Self { shared: self.shared.clone(), id: self.id.clone(), since: self.since }
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        change(&self.shared, |state| {
            if let Some(passes) = state.passes(&self.id) {
                *passes -= 1;
            }
            if let Some(seat) = state.seats.get_mut(&self.id) {
                seat.used = Instant::now();
            }
        });
    }
}

impl Pool {
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Makes those who wait look up, for one that has been cancelled.
    pub fn wake(&self) {
        self.changes.send_replace(());
    }

    pub(super) fn instance(&self, id: &ThreadId) -> Option<String> {
        self.state.lock().seats.get(id)?.instance.clone()
    }

    pub(crate) fn threads(&self) -> Vec<ThreadId> {
        self.state.lock().seats.keys().cloned().collect()
    }

    /// How this instance was lost, if it was. It then counts as told.
    pub(super) fn loss_of(&self, id: &ThreadId, instance: &str) -> Option<Loss> {
        let mut state = self.state.lock();
        let lost = state.losses.get_mut(id).filter(|lost| lost.instance == instance)?;
        lost.told = true;
        Some(lost.loss)
    }

    /// A loss that no job has reported yet.
    pub fn untold_loss(&self, id: &ThreadId) -> Option<Loss> {
        let mut state = self.state.lock();
        let lost = state.losses.get_mut(id)?;
        (!std::mem::replace(&mut lost.told, true)).then_some(lost.loss)
    }
}

/// An adopted sandbox gets a seat even if there is none.
pub(super) fn started(shared: &Arc<Shared>, id: &ThreadId, instance: &str) {
    change(shared, |state| {
        state.seats.entry(id.clone()).or_insert_with(|| Seat::new(0)).instance = Some(instance.to_owned());
    });
}

/// Seats a sandbox that the pool does not know. If this says that it did, the caller must report the end.
pub(crate) fn adopt(shared: &Arc<Shared>, id: &ThreadId, instance: &str) -> bool {
    change(shared, |state| {
        // A thread that is already waiting takes its passes to the seat.
        let place = state.queue.iter().position(|(waiting, _)| waiting == id);
        let passes = place.and_then(|place| state.queue.remove(place)).map_or(0, |(_, passes)| passes);
        let seat = state.seats.entry(id.clone()).or_insert_with(|| Seat::new(passes));
        let is_new = seat.instance.is_none();
        seat.instance.get_or_insert_with(|| instance.to_owned());
        is_new
    })
}

/// Only the first report of an end counts.
pub(crate) fn ended(shared: &Arc<Shared>, instance: &str, loss: Option<Loss>) {
    change(shared, |State { seats, losses, .. }| {
        let Some((id, seat)) = seats.iter_mut().find(|(_, seat)| seat.instance.as_deref() == Some(instance)) else {
            return;
        };
        seat.instance = None;
        if let Some(loss) = loss {
            tracing::warn!(thread = %id, ?loss, "lost a sandbox");
            super::meter::killed(loss.label());
            losses.retain(|_, lost| lost.at.elapsed() < LOSSES_KEPT);
            losses.insert(id.clone(), Lost { instance: instance.to_owned(), loss, at: Instant::now(), told: false });
        }
    });
}

/// Every change goes through here, and is followed by whatever it makes possible.
fn change<T>(shared: &Arc<Shared>, edit: impl FnOnce(&mut State) -> T) -> T {
    let Pool { state, changes } = &shared.sandboxes.pool;
    let mut state = state.lock();
    let result = edit(&mut state);
    let State { seats, queue, .. } = &mut *state;
    seats.retain(|_, seat| seat.passes > 0 || seat.instance.is_some());
    queue.retain(|(_, passes)| *passes > 0);
    let most = shared.settings.seats();
    while seats.len() < most
        && let Some((id, passes)) = queue.pop_front()
    {
        seats.insert(id, Seat::new(passes));
    }
    super::meter::occupancy(seats.values().filter(|seat| seat.instance.is_some()).count(), queue.len());
    let leaving = seats.values().filter(|seat| seat.leaving == Leaving::Asked).count();
    let mut asked = Vec::new();
    for _ in most + leaving..seats.len() + queue.len() {
        let idle = seats.iter_mut().filter(|(_, seat)| seat.passes == 0 && seat.leaving == Leaving::No);
        let Some((id, seat)) = idle.min_by_key(|(_, seat)| seat.used) else { break };
        seat.leaving = Leaving::Asked;
        asked.push(id.clone());
    }
    drop(state);
    changes.send_replace(());
    // There is no runtime when a pass is dropped with it.
    if let Ok(runtime) = tokio::runtime::Handle::try_current()
        && !shared.stopping.is_cancelled()
    {
        asked.into_iter().for_each(|id| drop(runtime.spawn(give_way(shared.clone(), id))));
    }
    result
}

/// The guest has the last word: it may be running a job whose caller has gone.
async fn give_way(shared: Arc<Shared>, id: ThreadId) {
    let mark = |leaving| change(&shared, |state| state.seats.get_mut(&id).map(|seat| seat.leaving = leaving));
    let in_order = shared.threads.lock(&id).await;
    let pool = &shared.sandboxes.pool;
    let idle = pool.state.lock().seats.get(&id).filter(|seat| seat.passes == 0).and_then(|seat| seat.instance.clone());
    if let Some(instance) = idle
        && super::tell(&shared, &id, Request::Retire).await.is_ok()
        && matches!(super::find(&shared, &id).await, Ok(None))
    {
        super::meter::killed("evicted");
        ended(&shared, &instance, None);
    }
    drop(in_order);
    if mark(Leaving::Declined).is_some() {
        tokio::time::sleep(ASK_AGAIN).await;
        mark(Leaving::No);
    }
}
