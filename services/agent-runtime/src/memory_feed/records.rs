//! What memory keeps of a journal: what people said, the answers, and how tasks ended. A tool's output is left out.

use std::collections::HashMap;

use brocket_agent::State;
use brocket_protocol::journal::{Entry, Event, MessageWrite, Update};
use brocket_protocol::message::Message;
use brocket_protocol::recall::{Record, remembers};
use brocket_protocol::task::{TaskOutcome, TaskStop};
use brocket_store::runtime::Backlog;

use crate::App;
use crate::error::Result;

const ENTRIES_A_PAGE: u32 = 200;
const BYTES_A_PAGE: usize = 1 << 20;
const MESSAGE_CHARS: usize = 16_000;
const TASK_CHARS: usize = 2000;

pub(super) struct Page {
    pub records: Vec<Record>,
    /// The last position that they cover.
    pub reached: u32,
    pub model: Option<String>,
}

pub(super) async fn read(app: &App, backlog: &Backlog) -> Result<Page> {
    let (id, mut page) = (&backlog.thread, Page { records: Vec::new(), reached: backlog.through, model: None });
    if !app.store.thread(backlog.owner, id).await?.is_some_and(|thread| remembers(&thread.metadata)) {
        return Ok(page);
    }
    let entries =
        app.store.entries_between(backlog.owner, id, (backlog.after, backlog.through), ENTRIES_A_PAGE).await?;
    let Some(last) = entries.last() else { return Ok(page) };
    if entries.len() == ENTRIES_A_PAGE as usize {
        page.reached = last.id.position();
    }
    let Some(end) = app.states.at_entry(id, last.id, None).await? else { return Ok(page) };
    page.model = end.model().map(str::to_owned);
    // Usually the state at the end, which is cached, says whom all of these turns were addressed to.
    let is_plain = entries.windows(2).all(|pair| pair[1].parent == Some(pair[0].id.position()))
        && entries.iter().all(|entry| !matches!(entry.event, Event::Mode(_)));
    let mut agents: HashMap<u32, Option<String>> = HashMap::new();
    let mut bytes = 0;
    for entry in &entries {
        let agent = match (&entry.event, entry.parent.map(|parent| agents.get(&parent))) {
            (Event::Mode(mode), _) => mode.agent_name.clone(),
            (_, None) => None,
            (_, Some(Some(agent))) => agent.clone(),
            _ if is_plain => end.mode().agent_name.clone(),
            _ => app.states.at_entry(id, entry.id, None).await?.and_then(|state| state.mode().agent_name.clone()),
        };
        let is_live = entry.run.is_some() && entry.id.position() > backlog.learn_after;
        let said = said(entry, &end);
        bytes += said.iter().map(|said| size_of::<Record>() + said.text.len()).sum::<usize>();
        page.records.extend(said.into_iter().filter(|said| !said.text.is_empty()).map(|said| Record {
            id: said.id,
            speaker: said.speaker.into(),
            text: said.text,
            at: entry.at,
            agent: agent.clone(),
            learn: is_live && said.is_request,
        }));
        agents.insert(entry.id.position(), agent);
        if bytes >= BYTES_A_PAGE {
            page.reached = entry.id.position();
            break;
        }
    }
    Ok(page)
}

struct Said {
    id: String,
    speaker: &'static str,
    text: String,
    /// It is a person's own, and not history that a client brought along.
    is_request: bool,
}

fn said(entry: &Entry, state: &State) -> Vec<Said> {
    match &entry.event {
        Event::Written(update) => written(update),
        Event::Reply { message, .. } => Vec::from_iter(of_message(message, false)),
        Event::TaskStopped(stop) => {
            let said = |text| Said { id: entry.id.to_string(), speaker: "task", text, is_request: false };
            Vec::from_iter(of_task(stop, state).map(said))
        }
        _ => Vec::new(),
    }
}

fn written(update: &Update) -> Vec<Said> {
    let put = |write: &MessageWrite| if let MessageWrite::Put(message) = write { Some(message.clone()) } else { None };
    let messages: Vec<_> = update.messages.iter().filter_map(put).collect();
    let last_reply = messages.iter().rposition(|message| matches!(**message, Message::Ai(_)));
    messages.iter().enumerate().filter_map(|(place, message)| of_message(message, Some(place) > last_reply)).collect()
}

fn of_message(message: &Message, is_request: bool) -> Option<Said> {
    let speaker = match message {
        Message::Human(_) => "user",
        // What a model says between its tool calls is about the work, and of no use later.
        Message::Ai(reply) if reply.tool_calls.is_empty() && reply.invalid_tool_calls.is_empty() => "assistant",
        _ => return None,
    };
    let text = format!("{:.MESSAGE_CHARS$}", message.body().content.text().trim());
    Some(Said { id: message.id().to_owned(), speaker, text, is_request })
}

fn of_task(TaskStop { task, outcome, .. }: &TaskStop, state: &State) -> Option<String> {
    let ending = match outcome {
        TaskOutcome::Completed { output, .. } => {
            format!("completed: {}", output.as_str().map_or_else(|| output.to_string(), str::to_owned))
        }
        TaskOutcome::Failed { cause, .. } | TaskOutcome::TimedOut(cause) => format!("failed: {cause}"),
        _ => return None,
    };
    let mut tasks = state.other_values().tasks.iter().rev();
    let shown = tasks.find(|it| it.tool_call_id == task.call_id && it.task_id == task.id);
    let what = shown.map(|it| &it.description).filter(|text| !text.is_empty()).unwrap_or(&task.step);
    Some(format!("{what:.200} ({}) {ending:.TASK_CHARS$}", task.agent))
}
