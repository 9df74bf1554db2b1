//! One listener's way through a run's log, wherever the run is worked on.

use std::sync::Arc;
use std::time::Duration;

use brocket_agent::{Progress, State};
use brocket_protocol::run::{RunError, StreamMode};
use brocket_store::StoreError;
use brocket_store::runtime::RunRow;
use bytes::Bytes;
use futures_util::Stream;
use tokio::sync::watch;

use super::frames::{Frames, Slot};
use super::live::{EVENTS_A_READ, Read};
use super::render::Renderer;
use super::{Close, EventId, Live};
use crate::error::{Error, Result};
use crate::hub::Watcher;
use crate::{App, runs, views};

const BATCHES_A_READ: u32 = 8;
/// A listener that is far behind gets its frames in pieces of about this size.
const BYTES_A_PIECE: usize = 64 << 10;
/// A write to a socket costs more than all else that a token does. So in a process with more runs than this, a
/// listener pauses after tokens, and then sends all that have come meanwhile in one write.
const CROWD: usize = 200;
const PAUSE_A_RUN: Duration = Duration::from_micros(200);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);
/// The number of the closing frame, after any real one.
const LAST_NUMBER: i64 = (i32::MAX as i64) << 32;

pub(crate) struct Listener {
    app: Arc<App>,
    renderer: Renderer,
    frames: Frames,
    /// The number of the last event that was read.
    cursor: i64,
    live: Option<(Arc<Live>, watch::Receiver<()>)>,
    watcher: Watcher,
    /// The last state shown, from which the next is a few entries away.
    state: Option<Arc<State>>,
}

enum Next {
    /// With the number of the first.
    Events(i64, Vec<Progress>),
    End(Option<RunError>),
}

impl Listener {
    /// Without `seen`, it gets only what happens from now on.
    pub(crate) async fn new(
        app: Arc<App>,
        run: &RunRow,
        modes: Vec<StreamMode>,
        seen: Option<EventId>,
    ) -> Result<Self> {
        let watcher = app.hub.watch(run.id);
        let seen = match (seen, app.worker.hold(run.id)) {
            (Some(seen), _) => seen,
            (None, Some(hold)) => EventId::after(hold.live.last()),
            (None, None) if !run.status.is_active() => EventId::after(LAST_NUMBER),
            (None, None) => EventId::after(app.store.last_event(run.id).await?.unwrap_or_default()),
        };
        let renderer = Renderer::new(run.id, run.thread.clone(), modes);
        // The event that was seen last may have more frames, and a cumulative one needs all before it.
        let cursor = if renderer.wants(StreamMode::Messages) { 0 } else { (seen.number - 1).max(0) };
        let frames = Frames { seen, number: 0, namespace: String::new(), bytes: Vec::new() };
        Ok(Self { app, renderer, frames, cursor, live: None, watcher, state: None })
    }

    async fn next(&mut self) -> Result<Next> {
        loop {
            if self.live.is_none() {
                let hold = self.app.worker.hold(self.renderer.run);
                self.live = hold.map(|hold| (hold.live.clone(), hold.live.changes.subscribe()));
            }
            let found = match self.live.take() {
                Some(live) => self.next_in_memory(live).await,
                None => self.next_stored().await,
            };
            match found {
                Ok(Some(next)) => return Ok(next),
                Ok(None) => {}
                Err(Error::Store(StoreError::Unavailable(_))) => self.watcher.changed().await,
                Err(error) => return Err(error),
            }
        }
    }

    async fn next_in_memory(&mut self, (live, mut changes): (Arc<Live>, watch::Receiver<()>)) -> Result<Option<Next>> {
        // Earlier attempts are in the database, and the first attempt has none before it.
        if self.cursor < live.start
            && live.start > 1 << 32
            && let Some(stored) = self.batches().await?
        {
            return Ok(Some(stored));
        }
        self.cursor = self.cursor.max(live.start);
        changes.mark_unchanged();
        let next = match live.read(self.cursor) {
            Read::Events(events) => Some(Next::Events(self.cursor + 1, events)),
            Read::Nothing => changes.changed().await.ok().and(None),
            Read::Closed(Close::Ended(error)) => Some(Next::End(error)),
            Read::Trimmed | Read::Closed(Close::Left) => return self.next_stored().await,
        };
        self.live = Some((live, changes));
        Ok(next)
    }

    async fn next_stored(&mut self) -> Result<Option<Next>> {
        if let Some(stored) = self.batches().await? {
            return Ok(Some(stored));
        }
        let Some(run) = self.app.store.run(self.renderer.run).await? else {
            self.open_if_silent(0);
            return Ok(Some(Next::End(None)));
        };
        if run.status.is_active() {
            self.watcher.changed().await;
            return Ok(None);
        }
        // The last batch is committed with the end, which may have come since the look above.
        if let Some(stored) = self.batches().await? {
            return Ok(Some(stored));
        }
        self.open_if_silent(run.epoch);
        if !run.events_kept {
            // Its events have expired, so the listener gets where they led.
            self.frames.number = LAST_NUMBER;
            let state = runs::final_state(&self.app, &run).await?;
            self.frames.add(Slot::Values, "values", &views::outcome(&state));
        }
        Ok(Some(Next::End(run.error)))
    }

    /// A stream opens with `metadata`, also when the run never started or its events have expired.
    fn open_if_silent(&mut self, attempt: u32) {
        if self.cursor == 0 {
            self.frames.number = 1;
            self.renderer.render(&Progress::Started { attempt }, &mut self.frames);
        }
    }

    /// The stored events that follow the cursor, as far as their numbers are consecutive.
    async fn batches(&self) -> Result<Option<Next>> {
        let (mut first, mut events) = (None, Vec::new());
        for batch in self.app.store.events_after(self.renderer.run, self.cursor, BATCHES_A_READ).await? {
            let stored = super::stored::read(&batch.events)
                .map_err(|cause| StoreError::Unreadable(format!("a run's events: {cause}")))?;
            let start = batch.last + 1 - stored.len() as i64;
            let next = *first.get_or_insert(start.max(self.cursor + 1)) + events.len() as i64;
            if start > next {
                break;
            }
            events.extend(stored.into_iter().skip((next - start) as usize));
        }
        Ok(first.map(|first| Next::Events(first, events)))
    }

    async fn render(&mut self, number: i64, mut progress: Progress) -> Result<()> {
        (self.cursor, self.frames.number) = (number, number);
        if progress.is_state() && (!self.renderer.wants_states() || number < self.frames.seen.number) {
            return Ok(());
        }
        self.fill(&mut progress).await?;
        self.renderer.render(&progress, &mut self.frames);
        Ok(())
    }

    /// The next events as they were logged, each with its state. `None` after the last.
    pub(crate) async fn progress(&mut self) -> Result<Option<Vec<Progress>>> {
        let Next::Events(first, mut events) = self.next().await? else { return Ok(None) };
        self.cursor = first + events.len() as i64 - 1;
        for progress in &mut events {
            self.fill(progress).await?;
        }
        Ok(Some(events))
    }

    /// Gives an event that was stored its state back, unless that has been rolled back.
    async fn fill(&mut self, mut progress: &mut Progress) -> Result<()> {
        let mut owner = &self.renderer.thread;
        while let Progress::Child { thread, progress: inner, .. } = progress {
            (owner, progress) = (thread, inner);
        }
        let Progress::State { entry, state } = progress else { return Ok(()) };
        while state.is_none() {
            match self.app.states.at_entry(owner, *entry, self.state.as_deref()).await {
                Ok(None) => return Ok(()),
                Ok(found) => *state = found,
                Err(Error::Store(StoreError::Unavailable(_))) => self.watcher.changed().await,
                Err(error) => return Err(error),
            }
        }
        self.state.clone_from(state);
        Ok(())
    }

    fn take(&mut self) -> Bytes {
        std::mem::take(&mut self.frames.bytes).into()
    }
}

/// The frames, up to `end` or `error`. Nothing is read before the last piece has been taken.
pub(crate) fn follow(mut listener: Listener) -> impl Stream<Item = Result<Bytes>> {
    async_stream::try_stream! {
        let error = loop {
            let (first, events) = match listener.next().await? {
                Next::Events(first, events) => (first, events),
                Next::End(error) => break error,
            };
            let is_in_reply = events.len() < EVENTS_A_READ && matches!(events.last(), Some(Progress::Delta { .. }));
            for (number, progress) in (first..).zip(events) {
                listener.render(number, progress).await?;
                if listener.frames.bytes.len() >= BYTES_A_PIECE {
                    yield listener.take();
                }
            }
            if !listener.frames.bytes.is_empty() {
                yield listener.take();
                if is_in_reply && let runs @ CROWD.. = listener.app.worker.held() {
                    tokio::time::sleep(LONGEST_PAUSE.min(PAUSE_A_RUN * runs as u32)).await;
                }
            }
        };
        listener.frames.number = LAST_NUMBER;
        listener.frames.add(Slot::End, if error.is_some() { "error" } else { "end" }, &error);
        yield listener.take();
    }
}
