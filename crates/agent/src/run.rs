//! One run in a worker's hands.
//!
//! Entries are staged, and committed just before the next effect on the world. So a step costs two
//! commits, and a crash loses only what can be worked out or fetched again.

use std::sync::Arc;

use brocket_protocol::egress::EgressPolicy;
use brocket_protocol::id::{EntryId, RunId, ThreadId};
use brocket_protocol::journal::Event;
use brocket_protocol::mode::{Budget, Mode};
use brocket_protocol::model::RunSettings;
use brocket_protocol::policy::ToolPolicy;
use brocket_protocol::run::{Nodes, RunError};
use brocket_protocol::setup::Equipment;
use tokio_util::sync::CancellationToken;

use crate::host::{Commit, Committed, Halt, Journal, Outcome, Sandbox};
use crate::{Draft, Progress, State};

pub struct Options {
    pub id: RunId,
    pub thread: ThreadId,
    /// A failure to get them ends the run once its input is stored.
    pub settings: Result<Arc<RunSettings>, Halt>,
    pub equipment: Result<Arc<Equipment>, Halt>,
    /// Tightens the server's. Without one, a run that carries a turn on keeps that turn's.
    pub tool_policy: Option<ToolPolicy>,
    /// Narrows the network, and is kept like `tool_policy`.
    pub egress: Option<EgressPolicy>,
    pub mode: Mode,
    /// The server's.
    pub budget: Budget,
    pub team: crate::TeamLimits,
    /// A sub-agent's.
    pub delegation: Option<brocket_protocol::task::Delegation>,
    pub max_model_calls: u32,
    pub max_steps: Option<u32>,
    pub interrupt_before: Option<Nodes>,
    pub interrupt_after: Option<Nodes>,
    pub cancel: CancellationToken,
    pub models: brocket_llm::Client,
    pub journal: Arc<dyn Journal>,
    pub sandbox: Arc<dyn Sandbox>,
    pub skills: Arc<dyn crate::host::Skills>,
    pub programs: Arc<dyn crate::host::Programs>,
    pub children: Arc<dyn crate::host::Children>,
    pub web: Arc<dyn crate::host::Web>,
    pub mcp: Arc<dyn crate::host::Mcp>,
    /// `None` if the thread has opted out.
    pub memory: Option<Arc<dyn crate::host::Memory>>,
}

pub struct Run {
    pub(crate) options: Options,
    /// Its input holds messages. Any other run carries a turn on.
    pub(crate) opens_turn: bool,
    pub(crate) team_offer: std::sync::OnceLock<crate::middleware::Offer>,
    draft: Draft,
    after_reply: Vec<Event>,
    texts: Vec<(String, Arc<str>)>,
    progress: Vec<Progress>,
    inbox_read: Option<i64>,
    inbox_waiting: bool,
}

impl Run {
    /// `last_position` is the highest that the thread has used, on any branch.
    pub fn new(options: Options, state: State, last_position: u32) -> Self {
        let draft = Draft::new(state, last_position, Some(options.id));
        Self {
            options,
            opens_turn: false,
            team_offer: Default::default(),
            draft,
            after_reply: Vec::new(),
            texts: Vec::new(),
            progress: Vec::new(),
            inbox_read: None,
            inbox_waiting: false,
        }
    }

    pub fn state(&self) -> &State {
        self.draft.state()
    }

    pub(crate) fn settings(&self) -> Result<&Arc<RunSettings>, Halt> {
        self.options.settings.as_ref().map_err(Clone::clone)
    }

    pub(crate) fn equipment(&self) -> Result<&Arc<Equipment>, Halt> {
        self.options.equipment.as_ref().map_err(Clone::clone)
    }

    /// The number that the step under way will have.
    pub(crate) fn step(&self) -> i64 {
        self.state().mark().map_or(0, |mark| mark.step + 1)
    }

    pub(crate) fn open(&mut self, rewind: bool) {
        self.draft.open(rewind);
    }

    pub(crate) fn stage(&mut self, event: Event) -> EntryId {
        self.draft.push(event)
    }

    /// For a layer that learns something along with a reply. A reply's id follows from the entry before
    /// it, and has been streamed by then, so nothing may come between the two.
    pub(crate) fn stage_after_reply(&mut self, event: Event) {
        self.after_reply.push(event);
    }

    pub(crate) fn stage_reply(&mut self, reply: Event) {
        for event in [reply].into_iter().chain(std::mem::take(&mut self.after_reply)) {
            self.stage(event);
        }
    }

    /// Stores a text with the next commit, once for its hash.
    pub(crate) fn stage_text(&mut self, hash: String, text: Arc<str>) {
        self.texts.push((hash, text));
    }

    /// Tells listeners once what is staged has been committed.
    pub(crate) fn stage_progress(&mut self, progress: Progress) {
        self.progress.push(progress);
    }

    pub(crate) fn show_state(&mut self) {
        if let Some(entry) = self.state().head() {
            self.progress.push(Progress::State { entry, state: Some(Arc::new(self.state().clone())) });
        }
    }

    pub(crate) fn close_step(&mut self) {
        if self.draft.close_step() {
            self.show_state();
        }
    }

    pub(crate) fn check_cancel(&self) -> Result<(), Halt> {
        if self.options.cancel.is_cancelled() { Err(Halt::Cancelled) } else { Ok(()) }
    }

    /// Stages the steering messages that the last commit found waiting, and says whether there were any.
    pub(crate) async fn read_inbox(&mut self) -> Result<bool, Halt> {
        if !std::mem::take(&mut self.inbox_waiting) {
            return Ok(false);
        }
        let waiting = self.options.journal.inbox(self.inbox_read.unwrap_or_default()).await?;
        // A pause that these messages end is never shown.
        self.progress.retain(|shown| !matches!(shown, Progress::State { state: Some(state), .. } if state.is_paused()));
        let any = !waiting.is_empty();
        for (position, update) in waiting {
            self.inbox_read = Some(position);
            crate::team::stage_written(self, update);
        }
        Ok(any)
    }

    pub(crate) async fn commit(&mut self) -> Result<(), Halt> {
        if self.draft.entries().is_empty() { Ok(()) } else { self.send(None).await.map(drop) }
    }

    /// Returns false if steering messages must be read first.
    pub(crate) async fn end(&mut self, outcome: &Outcome) -> Result<bool, Halt> {
        self.send(Some(outcome)).await
    }

    async fn send(&mut self, outcome: Option<&Outcome>) -> Result<bool, Halt> {
        let (entries, state, inbox_read) = (self.draft.entries(), self.draft.state(), self.inbox_read);
        let texts: Vec<_> = self.texts.iter().map(|(hash, text)| (hash.as_str(), text.as_bytes())).collect();
        let commit = Commit { entries, state, texts: &texts, progress: &self.progress, inbox_read, outcome };
        let Committed::Yes { inbox_waiting } = self.options.journal.commit(commit).await? else {
            self.inbox_waiting = true;
            return Ok(false);
        };
        self.draft.committed();
        self.texts.clear();
        self.progress.clear();
        (self.inbox_read, self.inbox_waiting) = (None, inbox_waiting);
        Ok(true)
    }

    pub fn into_state(self) -> State {
        self.draft.into_parts().0
    }
}

pub(crate) fn failure(kind: &str, message: impl ToString) -> Halt {
    Halt::Failed(RunError::new(kind, message))
}
