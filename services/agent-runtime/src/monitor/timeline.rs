//! A run's entries as steps, each with its time, tokens and cost.

use std::collections::HashMap;

use brocket_protocol::activity::{Timeline, TimelineKind, TimelineStep};
use brocket_protocol::journal::{Entry, Event};
use brocket_protocol::message::{AiMessage, Message, ToolCall, ToolStatus, Usage};
use brocket_protocol::task::{TaskName, TaskOutcome};
use brocket_protocol::time::Timestamp;
use brocket_protocol::usage::{Cost, TokenUsage};
use brocket_store::runtime::RunRow;
use serde_json::Value;

use super::start_of;
use crate::App;
use crate::error::Result;

const SUMMARY_CHARS: usize = 160;
/// The arguments that say most about a call.
const TELLING: [&str; 7] = ["command", "query", "url", "path", "pattern", "question", "description"];

pub(super) async fn entries(app: &App, run: &RunRow) -> Result<Vec<Entry>> {
    let Some(head) = run.head else { return Ok(Vec::new()) };
    let mut entries = app.store.path(&run.thread, head, run.base.map_or(0, |base| base.position() + 1)).await?;
    entries.retain(|entry| entry.run == Some(run.id));
    Ok(entries)
}

pub(crate) async fn timeline(app: &App, run: RunRow) -> Result<Timeline> {
    let entries = entries(app, &run).await?;
    // A run that carries an approval on makes the calls of an earlier run's reply.
    let state = match run.head {
        Some(head) => app.states.at_entry(&run.thread, head, None).await?.unwrap_or_default(),
        None => Default::default(),
    };
    let replies = state.messages().filter_map(|message| as_reply(message));
    let calls = replies.flat_map(|reply| &reply.tool_calls).map(|call| (call.id.as_str(), call)).collect();
    let mut reader = Reader { calls, open: HashMap::new(), steps: Vec::new(), since: run.created_at };
    for entry in &entries {
        reader.read(entry);
        reader.since = entry.at.max(reader.since);
    }
    let mut usage = TokenUsage::default();
    reader.steps.iter().filter_map(|step| step.usage.as_ref()).for_each(|spent| usage.add(spent));
    Ok(Timeline {
        run_id: run.id,
        status: run.status,
        error: run.error,
        created_at: run.created_at,
        until: if run.status.is_active() { Timestamp::now() } else { run.updated_at },
        usage,
        steps: reader.steps,
    })
}

struct Reader<'a> {
    calls: HashMap<&'a str, &'a ToolCall>,
    /// The places of the steps under way, by their call and their task.
    open: HashMap<(&'a str, Option<&'a str>), usize>,
    steps: Vec<TimelineStep>,
    /// The time of the entry before. A model is asked as soon as that is written.
    since: Timestamp,
}

impl<'a> Reader<'a> {
    fn read(&mut self, entry: &'a Entry) {
        match &entry.event {
            Event::RunStarted => _ = self.add(entry, TimelineKind::Start, "", ""),
            Event::Reply { message, native, meter } => {
                let Some(reply) = as_reply(message) else { return };
                let names = || reply.tool_calls.iter().map(|call| &*call.name).collect::<Vec<_>>().join(", ");
                let said = reply.body.content.text();
                let summary = if said.trim().is_empty() { format!("→ {}", names()) } else { said.into_owned() };
                let estimated = reply.body.response_metadata.contains_key("usage_estimated");
                let cost = meter.as_ref().and_then(|meter| meter.cost.as_ref());
                let usage = reply.usage_metadata.map(|usage| spent(&usage, estimated, cost));
                self.add(entry, TimelineKind::Model, &native.model, &summary).usage = usage;
            }
            Event::Spent { model, usage, estimated, cost } => {
                self.add(entry, TimelineKind::Aside, model, "").usage = Some(spent(usage, *estimated, cost.as_ref()));
            }
            Event::Abandoned => self.add(entry, TimelineKind::Aside, "", "").failed = true,
            Event::ToolStarted { call_id } => _ = self.tool(entry, call_id),
            Event::ToolResult(message) => {
                let Message::Tool(result) = &**message else { return };
                let step = self.tool(entry, &result.tool_call_id);
                (step.ended_at, step.failed) = (Some(entry.at), result.status == ToolStatus::Error);
                step.name = result.body.name.clone().unwrap_or_else(|| step.name.clone());
            }
            Event::TaskStarted(start) => {
                let step = self.task(entry, &start.task);
                step.child_thread_id = start.child.as_ref().map(|child| child.thread.clone());
                step.child_run_id = start.child.as_ref().map(|child| child.run);
            }
            Event::TaskStopped(stop) => {
                let step = self.task(entry, &stop.task);
                step.ended_at = Some(entry.at);
                step.failed = matches!(stop.outcome, TaskOutcome::Failed { .. } | TaskOutcome::TimedOut(_));
                step.usage = stop.spent.as_ref().map(|spent| spent.usage.clone());
                self.open.remove(&(stop.task.call_id.as_str(), Some(stop.task.id.as_str())));
            }
            Event::Paused { interrupt } => {
                let requests = interrupt.iter().flat_map(|interrupt| &interrupt.value.action_requests);
                let names = requests.map(|request| &*request.name).collect::<Vec<_>>().join(", ");
                self.add(entry, TimelineKind::Pause, "", &names).started_at = entry.at;
            }
            _ => {}
        }
    }

    /// A step that ends with this entry.
    fn add(&mut self, entry: &Entry, kind: TimelineKind, name: &str, summary: &str) -> &mut TimelineStep {
        let place = self.steps.len();
        self.steps.push(TimelineStep {
            id: entry.id,
            kind,
            name: name.into(),
            summary: start_of(summary, SUMMARY_CHARS),
            started_at: self.since.min(entry.at),
            ended_at: Some(entry.at),
            failed: false,
            usage: None,
            child_thread_id: None,
            child_run_id: None,
        });
        &mut self.steps[place]
    }

    fn tool(&mut self, entry: &Entry, call_id: &'a str) -> &mut TimelineStep {
        let call = self.calls.get(call_id).copied();
        let telling =
            call.and_then(|call| TELLING.iter().find_map(|name| call.args.get(*name).and_then(Value::as_str)));
        let name = call.map_or("", |call| call.name.as_str());
        self.under_way(entry, (call_id, None), TimelineKind::Tool, (name, telling.unwrap_or_default()))
    }

    fn task(&mut self, entry: &Entry, task: &'a TaskName) -> &mut TimelineStep {
        // A call that is one task has the call's id for a name, which tells nobody anything.
        let summary = if task.id == task.call_id { "" } else { task.id.as_str() };
        let key = (task.call_id.as_str(), Some(task.id.as_str()));
        self.under_way(entry, key, TimelineKind::Task, (&task.agent, summary))
    }

    /// What was refused or skipped ends without having started, so either entry can open the step.
    fn under_way(
        &mut self,
        entry: &Entry,
        key: (&'a str, Option<&'a str>),
        kind: TimelineKind,
        (name, summary): (&str, &str),
    ) -> &mut TimelineStep {
        let place = *self.open.entry(key).or_insert(self.steps.len());
        if place == self.steps.len() {
            let step = self.add(entry, kind, name, summary);
            (step.started_at, step.ended_at) = (entry.at, None);
        }
        &mut self.steps[place]
    }
}

fn as_reply(message: &Message) -> Option<&AiMessage> {
    match message {
        Message::Ai(reply) => Some(reply),
        _ => None,
    }
}

fn spent(usage: &Usage, estimated: bool, cost: Option<&Cost>) -> TokenUsage {
    // As in a thread's own total, no provider's count is believed beyond this.
    let believed = |tokens: u64| tokens.min(u32::MAX.into());
    TokenUsage {
        input_tokens: believed(usage.input_tokens),
        output_tokens: believed(usage.output_tokens),
        cache_read_tokens: believed(usage.input_token_details.cache_read),
        cost: cost.into_iter().map(|cost| (cost.currency.clone(), cost.amount)).collect(),
        estimated,
    }
}
