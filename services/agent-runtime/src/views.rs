//! Rows and states in the shapes that clients read.

use brocket_agent::{Mark, State};
use brocket_protocol::Object;
use brocket_protocol::id::{EntryId, ThreadId};
use brocket_protocol::journal::MessageWrite;
use brocket_protocol::run::{CreateRun, Run};
use brocket_protocol::thread::{Checkpoint, StateMetadata, Task, Thread, ThreadState};
use brocket_protocol::values::{Interrupt, Values};
use brocket_store::runtime::{RunRow, ThreadRow};
use serde::Serialize;
use serde_json::{Value, json};

use crate::assistants;

/// Without a state, `values` and `interrupts` are left empty.
pub(crate) fn thread(row: ThreadRow, state: Option<&State>) -> Thread {
    let waiting = state.and_then(task).filter(|task| !task.interrupts.is_empty());
    let given = row.title.clone().filter(|_| row.renamed);
    Thread {
        thread_id: row.id,
        created_at: row.created_at,
        updated_at: row.updated_at,
        state_updated_at: row.state_updated_at,
        metadata: row.metadata,
        config: Object::new(),
        status: row.status,
        values: state.and_then(values).map(|values| Values { title: given.or(values.title), ..values }),
        title: row.title,
        pinned: row.pinned,
        archived: row.archived,
        interrupts: waiting.map(|task| (task.id, task.interrupts)).into_iter().collect(),
        error: row.error,
    }
}

pub(crate) fn run(row: RunRow, request: CreateRun) -> Run {
    let built_in = || assistants::built_in(&request.assistant_id).map(|found| found.assistant_id);
    Run {
        run_id: row.id,
        thread_id: row.thread,
        assistant_id: request.saved_assistant.clone().or_else(built_in).unwrap_or_else(|| request.assistant_id.clone()),
        created_at: row.created_at,
        updated_at: row.updated_at,
        status: row.status,
        metadata: request.metadata.clone().unwrap_or_default(),
        multitask_strategy: request.multitask_strategy.unwrap_or_default(),
        kwargs: request,
        error: row.error,
    }
}

pub(crate) fn state(thread: &ThreadId, state: &State) -> ThreadState {
    let (id, parent) = (state.mark().map(|mark| mark.id), state.mark().and_then(|mark| mark.parent));
    ThreadState {
        values: values(state),
        next: state.next_node().into_iter().collect(),
        tasks: task(state).into_iter().collect(),
        interrupts: state.interrupt().cloned().into_iter().collect(),
        metadata: metadata(state),
        created_at: state.mark().map(|mark| mark.at),
        checkpoint: id.map(|id| checkpoint(thread, id)),
        parent_checkpoint: parent.map(|id| checkpoint(thread, id)),
        checkpoint_id: id,
        parent_checkpoint_id: parent,
    }
}

pub(crate) fn checkpoint(thread: &ThreadId, id: EntryId) -> Checkpoint {
    Checkpoint { thread_id: thread.clone(), checkpoint_ns: String::new(), checkpoint_id: id }
}

pub(crate) fn metadata(state: &State) -> StateMetadata {
    let of = |Mark { source, step, run, .. }| StateMetadata { source: Some(source), step: Some(step), run_id: run };
    state.mark().map(of).unwrap_or_default()
}

fn values(state: &State) -> Option<Values> {
    state.mark().map(|_| state.values())
}

/// A checkpoint has at most one next step, so the task takes its id.
pub(crate) fn task(state: &State) -> Option<Task> {
    let node = state.next_node()?;
    Some(Task {
        id: state.mark()?.id.to_string(),
        name: node,
        path: vec![json!("__pregel_pull"), json!(node)],
        error: None,
        interrupts: state.interrupt().cloned().into_iter().collect(),
        checkpoint: None,
        state: None,
        result: None,
    })
}

/// The values that a stream or a wait gives, with the question that the thread waits on.
#[derive(Serialize)]
pub(crate) struct Outcome<'a> {
    #[serde(flatten)]
    values: Values,
    #[serde(rename = "__interrupt__", skip_serializing_if = "Option::is_none")]
    interrupts: Option<[&'a Interrupt; 1]>,
}

pub(crate) fn outcome(state: &State) -> Outcome<'_> {
    Outcome { values: state.values(), interrupts: state.interrupt().map(|interrupt| [interrupt]) }
}

/// What the step that ends at this checkpoint wrote.
pub(crate) fn writes(state: &State) -> Value {
    let (messages, keys) = state.step_writes();
    let messages = messages.iter().map(|write| match write {
        MessageWrite::Put(message) => json!(message),
        MessageWrite::Remove(id) => removal(id),
        MessageWrite::RemoveAll => removal(brocket_agent::input::REMOVE_ALL),
    });
    let mut writes = json!({"messages": messages.collect::<Value>()});
    if !keys.is_empty() {
        let values = json!(state.other_values());
        keys.iter().for_each(|key| writes[key] = values[key].clone());
    }
    writes
}

pub(crate) fn removal(id: impl Serialize) -> Value {
    json!({"type": "remove", "id": id, "content": ""})
}
