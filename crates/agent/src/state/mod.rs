//! A thread's state: the fold over one path of its journal.

mod files;
mod mcp;
mod recalled;
mod skills;
mod sources;
mod spending;
mod tasks;
mod view;
mod writes;

use std::collections::BTreeMap;
use std::sync::Arc;

use brocket_protocol::egress::EgressPolicy;
use brocket_protocol::id::{EntryId, RunId};
use brocket_protocol::journal::{Entry, Event, MessageWrite};
use brocket_protocol::message::{Content, Message, Native};
use brocket_protocol::mode::Mode;
use brocket_protocol::policy::ToolPolicy;
use brocket_protocol::thread::Source;
use brocket_protocol::time::Timestamp;
use brocket_protocol::values::{ActionRequest, Decision, Interrupt, Values};
use serde::Serialize;

pub(crate) use self::spending::Spending;
pub(crate) use self::tasks::{Headway, Leg, STOPPED, text_of};
pub(crate) use self::view::{View, piece_opener};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct State {
    pub(crate) transcript: Vec<Item>,
    /// Its `messages` stay empty: they are in the transcript.
    pub(crate) rest: Values,
    head: Option<EntryId>,
    mark: Option<Mark>,
    step: Step,
    pub(crate) run: Option<RunProgress>,
    pub(crate) round: Round,
    /// The model's name and the briefing's hash.
    pub(crate) setup: Option<(String, String)>,
    /// The latest note on each topic.
    pub(crate) notes: BTreeMap<String, Arc<str>>,
    /// What the turn's run added to the server's policy.
    pub(crate) policy: Arc<ToolPolicy>,
    pub(crate) egress: Arc<EgressPolicy>,
    pub(crate) mode: Arc<Mode>,
    /// What the person has asked for in this turn: the messages that opened it, and those that steered it.
    pub(crate) request: Vec<Arc<Message>>,
    /// The requests before it that have had no answer: a question or a failure ended their turns.
    pub(crate) unfinished: Vec<Arc<Message>>,
    /// A client has changed the plan since the model last replied.
    pub(crate) plan_is_news: bool,
    /// Something was recalled that may hold a stranger's text.
    pub(crate) recalled_foreign: bool,
    pub(crate) skills: skills::Skills,
    pub(crate) mcp: mcp::McpTools,
    pub(crate) view: View,
    pub(crate) spending: Spending,
    rewound: bool,
    weight: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Item {
    Message(Arc<Message>, Option<Arc<Native>>),
    Note(Arc<str>),
    /// With its id.
    Picture(Arc<str>, Arc<Content>),
}

/// The latest checkpoint on the path.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Mark {
    pub id: EntryId,
    pub parent: Option<EntryId>,
    pub at: Timestamp,
    pub run: Option<RunId>,
    pub source: Source,
    /// The empty first checkpoint is -1.
    pub step: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StepKind {
    Input,
    Model,
    Tools,
    Pause,
}

/// What has changed since the checkpoint before; at a checkpoint, what its step changed.
#[derive(Debug, Clone, Default, PartialEq)]
struct Step {
    kind: Option<StepKind>,
    messages: Vec<MessageWrite>,
    keys: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct RunProgress {
    pub id: Option<RunId>,
    pub model_calls: u32,
    /// Model calls and tool steps.
    pub steps: u32,
    pub last_step: Option<StepKind>,
    pub wrote_messages: bool,
    /// The model that gave this run's latest reply.
    pub answered_by: Option<String>,
}

/// What has become of the latest message and its calls. Any new message but a result starts afresh.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Round {
    pub started: BTreeMap<String, EntryId>,
    /// Of the open calls that delegate, by their ids.
    pub graphs: BTreeMap<String, Arc<Headway>>,
    /// The calls that a person was asked about.
    pub asked: Vec<String>,
    pub decisions: BTreeMap<String, Decision>,
    pub paused: bool,
    pub interrupt: Option<Interrupt>,
    pub dismissed: bool,
    /// The topics of the notes since.
    pub noted: Vec<String>,
}

impl Round {
    pub(crate) fn has_note(&self, topic: &str) -> bool {
        self.noted.iter().any(|noted| noted == topic)
    }
}

impl State {
    pub fn apply(&mut self, entry: &Entry) {
        if self.at_checkpoint() {
            self.step = Step::default();
        }
        self.head = Some(entry.id);
        self.spending.keep_time(entry);
        match &entry.event {
            Event::Origin | Event::Abandoned => {}
            Event::Rewound => self.rewound = true,
            Event::RunStarted => {
                self.run = Some(RunProgress { id: entry.run, ..RunProgress::default() });
                (self.round.paused, self.round.interrupt) = (false, None);
                self.view.overflows.retain(|overflow| overflow.named);
            }
            Event::Written(update) => self.write(update, entry.run),
            Event::Setup { model, briefing } => self.setup = Some((model.clone(), briefing.clone())),
            Event::Egress(policy) => self.egress = policy.clone(),
            Event::Policy(policy) => self.policy = policy.clone(),
            Event::Mode(mode) => self.mode = mode.clone(),
            Event::Note { topic, text } => {
                self.round.noted.push(topic.clone());
                self.weight += text.len();
                self.notes.insert(topic.clone(), text.clone());
                self.transcript.push(Item::Note(text.clone()));
            }
            Event::Reply { message, native, meter } => {
                (self.round, self.plan_is_news) = (Round::default(), false);
                self.add(StepKind::Model, message, Some(native));
                self.run.iter_mut().for_each(|run| run.answered_by = Some(native.model.clone()));
                if let (Message::Ai(reply), Some(meter)) = (&**message, meter) {
                    self.meter_reply(entry.run, &native.model, reply, meter);
                }
            }
            Event::ToolStarted { call_id } => drop(self.round.started.insert(call_id.clone(), entry.id)),
            Event::ToolResult(message) => {
                if let Message::Tool(result) = &**message {
                    self.close_graphs(Some(&result.tool_call_id));
                }
                self.add(StepKind::Tools, message, None);
            }
            Event::Delegated(graph) => self.plan_tasks(graph),
            Event::TaskStarted(start) => self.start_task(entry, start),
            Event::TaskStopped(stop) => self.stop_task(entry, stop),
            Event::Outputs(outputs) => {
                self.weight += weight(outputs);
                self.rest.outputs = Some(outputs.clone());
                self.touch("outputs");
            }
            Event::Paused { interrupt } => self.pause(interrupt.as_ref()),
            Event::Decided(decisions) => self.decide(decisions),
            Event::Dismissed => {
                self.step.kind.get_or_insert(StepKind::Input);
                self.round.dismissed = true;
            }
            Event::Files { snapshot, changes } => self.change_files(snapshot.as_ref(), changes),
            Event::Presented(paths) => paths.iter().for_each(|path| self.list_artifact(path, true)),
            Event::Planned(todos) => {
                self.rest.todos = todos.clone();
                self.touch("todos");
            }
            Event::Sources(met) => self.add_sources(met),
            Event::Recalled(recall) => self.add_recalled(entry.id, recall),
            Event::Skills(change) => self.change_skills(change),
            Event::ToolsLoaded(aliases) => self.mcp.load(aliases),
            Event::ToolRefused { model, alias } => self.mcp.refused.push((model.clone(), alias.clone())),
            Event::Titled(title) => {
                self.rest.title = Some(title.clone());
                self.touch("title");
            }
            Event::Picture(content) => {
                self.weight += weight(content);
                self.transcript.push(Item::Picture(entry.id.to_string().into(), content.clone()));
            }
            Event::Shortened(stand_ins) => self.shorten(stand_ins),
            Event::Summarised(summary) => self.summarise(summary),
            Event::Measured { tokens, window } => {
                // A compaction on request is a step of its own.
                self.step.kind.get_or_insert(StepKind::Input);
                self.show_context(*tokens, *window);
            }
            Event::Overflowed(overflow) => {
                self.view.overflows.retain(|known| known.model != overflow.model);
                self.view.overflows.push(overflow.clone());
            }
            Event::Spent { model, usage, estimated, cost } => {
                self.spending.aside_tokens += self.charge(entry.run, model, usage, *estimated, cost.as_ref());
            }
            Event::Renewed => {
                self.spending.renew();
                self.round.decisions.remove(ActionRequest::BUDGET_SPENT);
            }
        }
        if entry.checkpoint {
            self.close_step(entry);
        }
    }

    /// Makes `entry`, which was applied last, a checkpoint.
    pub(crate) fn close_step(&mut self, entry: &Entry) {
        let source = match self.step.kind {
            Some(StepKind::Input) if entry.run.is_none() => Source::Update,
            None | Some(StepKind::Input) => Source::Input,
            Some(_) => Source::Loop,
        };
        let (parent, step) = self.mark.map_or((None, -1), |mark| (Some(mark.id), mark.step + 1));
        self.mark = Some(Mark { id: entry.id, parent, at: entry.at, run: entry.run, source, step });
        if let Some(run) = &mut self.run {
            run.last_step = self.step.kind;
            run.steps += u32::from(matches!(self.step.kind, Some(StepKind::Model | StepKind::Tools)));
            run.model_calls += u32::from(self.step.kind == Some(StepKind::Model));
        }
    }

    fn add(&mut self, kind: StepKind, message: &Arc<Message>, native: Option<&Arc<Native>>) {
        self.step.kind = Some(kind);
        self.step.messages.push(MessageWrite::Put(message.clone()));
        self.weight += weight(message);
        self.transcript.push(Item::Message(message.clone(), native.cloned()));
    }

    fn pause(&mut self, interrupt: Option<&Interrupt>) {
        self.step.kind = Some(StepKind::Pause);
        (self.round.paused, self.round.interrupt) = (true, interrupt.cloned());
        let requests = interrupt.iter().flat_map(|interrupt| &interrupt.value.action_requests);
        self.round.asked.extend(requests.map(|request| request.tool_call_id.clone()));
    }

    /// An edit changes the call in the reply, so that the model and people both see what really ran.
    fn decide(&mut self, decisions: &[(String, Decision)]) {
        self.round.decisions.extend(decisions.iter().cloned());
        let reply = self.transcript.iter_mut().rev().find_map(|item| match item {
            Item::Message(message, _) if matches!(**message, Message::Ai(_)) => Some(message),
            _ => None,
        });
        let Some(reply) = reply else { return };
        for (id, decision) in decisions {
            if let Decision::Edit { edited_action } = decision
                && let Message::Ai(edited) = Arc::make_mut(reply)
                && let Some(call) = edited.tool_calls.iter_mut().find(|call| call.id == *id)
            {
                (call.name, call.args) = (edited_action.name.clone(), edited_action.args.clone());
            }
        }
        if decisions.iter().any(|(_, decision)| matches!(decision, Decision::Edit { .. })) {
            self.step.messages.push(MessageWrite::Put(reply.clone()));
        }
    }

    fn touch(&mut self, key: &str) {
        if !self.step.keys.iter().any(|known| known == key) {
            self.step.keys.push(key.to_owned());
        }
    }

    pub fn messages(&self) -> impl DoubleEndedIterator<Item = &Arc<Message>> {
        self.transcript.iter().filter_map(Item::message)
    }

    pub fn values(&self) -> Values {
        Values { messages: self.messages().cloned().collect(), ..self.rest.clone() }
    }

    /// Everything in [`values`](Self::values) but the messages.
    pub fn other_values(&self) -> &Values {
        &self.rest
    }

    pub fn head(&self) -> Option<EntryId> {
        self.head
    }

    pub fn mark(&self) -> Option<Mark> {
        self.mark
    }

    pub fn at_checkpoint(&self) -> bool {
        self.mark.map(|mark| mark.id) == self.head
    }

    /// The kind of the step under way, or at a checkpoint of the one that it closed.
    pub fn step_kind(&self) -> Option<StepKind> {
        self.step.kind
    }

    /// The messages that this step wrote, and the other keys that it changed.
    pub fn step_writes(&self) -> (&[MessageWrite], &[String]) {
        (&self.step.messages, &self.step.keys)
    }

    pub fn is_paused(&self) -> bool {
        self.round.paused
    }

    pub fn interrupt(&self) -> Option<&Interrupt> {
        self.round.interrupt.as_ref()
    }

    /// The files on disk belong to another branch until a run restores this one's.
    pub fn is_rewound(&self) -> bool {
        self.rewound
    }

    pub fn mode(&self) -> &Mode {
        &self.mode
    }

    /// The model that was asked last.
    pub fn model(&self) -> Option<&str> {
        self.setup.as_ref().map(|(model, _)| model.as_str())
    }

    /// The hash of the prompt and the tool list that it was given.
    pub fn briefing(&self) -> Option<&str> {
        self.setup.as_ref().map(|(_, hash)| hash.as_str())
    }

    /// Roughly the bytes that it holds.
    pub fn weight(&self) -> usize {
        self.weight
    }
}

impl Item {
    pub(crate) fn message(&self) -> Option<&Arc<Message>> {
        match self {
            Self::Message(message, _) => Some(message),
            Self::Note(_) | Self::Picture(..) => None,
        }
    }

    pub(crate) fn id(&self) -> Option<&str> {
        match self {
            Self::Message(message, _) => Some(message.id()),
            Self::Picture(id, _) => Some(id),
            Self::Note(_) => None,
        }
    }
}

fn weight(value: &impl Serialize) -> usize {
    struct Count(usize);
    impl std::io::Write for Count {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut count = Count(size_of::<Message>());
    serde_json::to_writer(&mut count, value).ok();
    count.0
}
