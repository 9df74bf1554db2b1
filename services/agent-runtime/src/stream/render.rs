//! Turns a run's log into the events of the stream modes that a listener asked for.

use std::collections::HashMap;
use std::sync::Arc;

use brocket_agent::{Progress, State, StepKind};
use brocket_protocol::id::{EntryId, RunId, ThreadId};
use brocket_protocol::message::{AiMessage, Body, Content, Delta, Message, ToolCall};
use brocket_protocol::run::StreamMode;
use brocket_protocol::thread::Node;
use serde_json::{Value, json};
use uuid::Uuid;

use super::chunk::{Chunk, Place};
use super::frames::{Frames, Slot};
use crate::views;

pub(super) struct Renderer {
    pub run: RunId,
    pub thread: ThreadId,
    pub modes: Vec<StreamMode>,
    /// The reply so far, for the cumulative mode, with each call's index and the text of its arguments.
    partial: Option<(AiMessage, Vec<(u32, String)>)>,
    /// By task too, since a follow-up has the thread of an earlier task.
    children: HashMap<(String, ThreadId), Renderer>,
    /// In a sub-agent's, the tasks down to it.
    namespace: String,
}

impl Renderer {
    pub(super) fn new(run: RunId, thread: ThreadId, modes: Vec<StreamMode>) -> Self {
        Self { run, thread, modes, partial: None, children: HashMap::new(), namespace: String::new() }
    }

    pub(super) fn wants(&self, mode: StreamMode) -> bool {
        self.modes.contains(&mode)
    }

    pub(super) fn wants_states(&self) -> bool {
        use StreamMode::{Custom, Messages, MessagesTuple};
        self.modes.iter().any(|mode| !matches!(mode, MessagesTuple | Messages | Custom))
    }

    /// A [`Progress::State`] must have its state.
    pub(super) fn render(&mut self, progress: &Progress, out: &mut Frames) {
        match progress {
            Progress::Started { attempt } => {
                out.add(Slot::Metadata, "metadata", &json!({"run_id": self.run, "attempt": attempt}));
            }
            Progress::Delta { reply, step, delta } => {
                if self.wants(StreamMode::Messages) {
                    self.accumulate(*reply, *step, delta, out);
                }
                self.chunk(&Chunk::new(*reply, Some(delta), None), *step, out);
            }
            Progress::ReplyEnded { reply, step, usage } => self.chunk(&Chunk::new(*reply, None, *usage), *step, out),
            Progress::ReplyWithdrawn { reply, step } => {
                self.whole(&views::removal(reply), self.place(Node::Model, *step), out);
            }
            Progress::ToolResult { message, step } => {
                self.whole(&json!(message), self.place(Node::Tools, *step), out);
                self.event("on_tool_end", &message.body().name, || json!({"output": message}), out);
            }
            Progress::Custom(custom) => {
                if self.wants(StreamMode::Custom) {
                    out.add(Slot::Custom, "custom", custom);
                }
                self.event("on_custom_event", &"custom", || json!(custom), out);
            }
            Progress::Child { task, thread, progress } => {
                let child = self.children.entry((task.clone(), thread.clone())).or_insert_with(|| Self {
                    // An event's name is one line, and a bar parts its levels.
                    namespace: format!(
                        "{}|tools:{}",
                        self.namespace,
                        task.replace(|c: char| c == '|' || c.is_control(), "_")
                    ),
                    ..Self::new(self.run, thread.clone(), self.modes.clone())
                });
                let own = std::mem::replace(&mut out.namespace, child.namespace.clone());
                child.render(progress, out);
                out.namespace = own;
            }
            Progress::State { state, .. } => state.iter().for_each(|state| self.state(state, out)),
        }
    }

    fn place(&self, node: Node, step: i64) -> Place<'_> {
        Place {
            langgraph_node: node,
            langgraph_step: step,
            langgraph_checkpoint_ns: self.namespace.trim_start_matches('|'),
            run_id: self.run,
            thread_id: &self.thread,
        }
    }

    fn chunk(&self, chunk: &Chunk<'_>, step: i64, out: &mut Frames) {
        if self.wants(StreamMode::MessagesTuple) {
            out.add(Slot::Tuple, "messages", &(chunk, self.place(Node::Model, step)));
        }
        self.event("on_chat_model_stream", &Node::Model, || json!({"chunk": chunk}), out);
    }

    fn whole(&self, message: &Value, place: Place<'_>, out: &mut Frames) {
        if self.wants(StreamMode::Messages) {
            let id = message["id"].as_str().unwrap_or_default();
            out.add(Slot::MessageMetadata, "messages/metadata", &json!({id: {"metadata": place}}));
            out.add(Slot::Message, "messages/complete", &[message]);
        }
        if self.wants(StreamMode::MessagesTuple) {
            out.add(Slot::Tuple, "messages", &(message, &place));
        }
    }

    fn accumulate(&mut self, reply: Uuid, step: i64, delta: &Delta, out: &mut Frames) {
        let id = reply.to_string();
        let (mut message, mut calls) =
            self.partial.take().filter(|(known, _)| known.body.id == id).unwrap_or_else(|| {
                let metadata = json!({&id: {"metadata": self.place(Node::Model, step)}});
                out.add(Slot::MessageMetadata, "messages/metadata", &metadata);
                (AiMessage { body: Body::text(&id, ""), ..AiMessage::default() }, Vec::new())
            });
        match delta {
            Delta::Text(text) => message.body.content = Content::Text(message.body.content.text().into_owned() + text),
            Delta::Reasoning(text) => {
                let reasoning = message.reasoning().unwrap_or_default().to_owned() + text;
                message.body.additional_kwargs.insert(AiMessage::REASONING.into(), reasoning.into());
            }
            Delta::Call { index, id, name, args } => {
                let at = calls.iter().position(|(known, _)| known == index).unwrap_or(calls.len());
                if at == calls.len() {
                    let (id, name) = (id.clone().unwrap_or_default(), name.clone().unwrap_or_default());
                    message.tool_calls.push(ToolCall { name, args: Default::default(), id });
                    calls.push((*index, String::new()));
                }
                calls[at].1.push_str(args);
                message.tool_calls[at].args = serde_json::from_str(&calls[at].1).unwrap_or_default();
            }
        }
        out.add(Slot::Message, "messages/partial", &[Message::Ai(message.clone())]);
        self.partial = Some((message, calls));
    }

    fn state(&self, state: &Arc<State>, out: &mut Frames) {
        let kind = state.step_kind().filter(|_| state.at_checkpoint());
        if let Some(kind) = kind {
            self.step_result(kind, state, out);
        }
        if self.wants(StreamMode::Values) {
            out.add(Slot::Values, "values", &views::outcome(state));
        }
        if kind.is_some() {
            let payload = || self.checkpoint(state);
            self.detail(StreamMode::Checkpoints, (Slot::Checkpoint, Slot::DebugCheckpoint), state, payload, out);
        }
        if let Some(task) = views::task(state).filter(|_| !state.is_paused()) {
            let payload =
                || ("task", json!({"id": task.id, "name": task.name, "input": state.values(), "triggers": []}));
            self.detail(StreamMode::Tasks, (Slot::Task, Slot::DebugTask), state, payload, out);
        }
    }

    fn step_result(&self, kind: StepKind, state: &State, out: &mut Frames) {
        let (writes, interrupts) = (views::writes(state), Vec::from_iter(state.interrupt()));
        if self.wants(StreamMode::Updates) {
            let name = json!(kind);
            let update = match kind {
                StepKind::Pause => json!({"__interrupt__": interrupts}),
                _ => json!({name.as_str().unwrap_or_default(): writes}),
            };
            out.add(Slot::Updates, "updates", &update);
        }
        if kind != StepKind::Input {
            let name = if kind == StepKind::Pause { json!(state.next_node()) } else { json!(kind) };
            let id = state.mark().and_then(|mark| mark.parent);
            let result = || json!({"id": id, "name": name, "error": null, "result": writes, "interrupts": interrupts});
            let slots = (Slot::TaskResult, Slot::DebugTaskResult);
            self.detail(StreamMode::Tasks, slots, state, || ("task_result", result()), out);
            self.event("on_chain_end", &name, || json!({"output": writes}), out);
        }
    }

    fn checkpoint(&self, state: &State) -> (&'static str, Value) {
        let view = views::state(&self.thread, state);
        let config = |id: Option<EntryId>| id.map(|id| json!({"configurable": views::checkpoint(&self.thread, id)}));
        let mut payload = json!(view);
        payload["config"] = json!(config(view.checkpoint_id));
        payload["parent_config"] = json!(config(view.parent_checkpoint_id));
        ("checkpoint", payload)
    }

    /// Sends a payload in its own mode, and wrapped in `debug`.
    fn detail(
        &self,
        mode: StreamMode,
        (own, debug): (Slot, Slot),
        state: &State,
        payload: impl FnOnce() -> (&'static str, Value),
        out: &mut Frames,
    ) {
        if !self.wants(mode) && !self.wants(StreamMode::Debug) {
            return;
        }
        let (kind, payload) = payload();
        if self.wants(mode) {
            out.add(own, json!(mode).as_str().unwrap_or_default(), &payload);
        }
        if let Some(mark) = state.mark().filter(|_| self.wants(StreamMode::Debug)) {
            out.add(
                debug,
                "debug",
                &json!({"type": kind, "timestamp": mark.at, "step": mark.step, "payload": payload}),
            );
        }
    }

    fn event(&self, event: &str, name: &impl serde::Serialize, data: impl FnOnce() -> Value, out: &mut Frames) {
        if self.wants(StreamMode::Events) {
            let event = json!({
                "event": event, "name": name, "data": data(), "run_id": self.run, "tags": [], "parent_ids": [],
                "metadata": {"run_id": self.run, "thread_id": self.thread},
            });
            out.add(Slot::Event, "events", &event);
        }
    }
}
