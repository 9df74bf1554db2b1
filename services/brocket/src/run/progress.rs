//! A run's events as lines in a terminal. Steps go to standard error. On a terminal the model's
//! words appear as they come; a pipe gets only the final answer, which no retry can have doubled.

use std::collections::HashMap;
use std::io::{IsTerminal, Write, stdout};

use brocket_protocol::message::{Message, ToolCall, ToolStatus};
use brocket_protocol::run::CustomEvent;
use brocket_protocol::task::Subtask;
use indicatif::ProgressBar;
use serde_json::Value;

use crate::terminal::{note, printable, say, spinner};

const OUTPUT_LINES: usize = 12;
const LINE_CHARS: usize = 160;

pub struct Progress {
    live: bool,
    spinner: Option<ProgressBar>,
    /// The reply whose words were printed last.
    reply: Option<String>,
    mid_line: bool,
    outputs: HashMap<String, Output>,
}

/// What one command has printed.
#[derive(Default)]
struct Output {
    bytes: u64,
    unfinished_line: String,
    lines: usize,
}

impl Progress {
    pub fn new() -> Self {
        Self { live: stdout().is_terminal(), spinner: None, reply: None, mid_line: false, outputs: HashMap::new() }
    }

    pub fn has_shown(&self, message_id: &str) -> bool {
        self.reply.as_deref() == Some(message_id)
    }

    pub fn wait(&mut self, label: &'static str) {
        if !self.mid_line && self.spinner.as_ref().is_none_or(|spinner| spinner.message() != label) {
            self.clear();
            self.spinner = Some(spinner(label));
        }
    }

    /// Takes the spinner away.
    pub fn clear(&mut self) {
        if let Some(spinner) = self.spinner.take() {
            spinner.finish_and_clear();
        }
    }

    /// Leaves the cursor at the start of an empty line.
    pub fn pause(&mut self) {
        self.clear();
        if std::mem::take(&mut self.mid_line) {
            say!("");
        }
    }

    pub fn show(&mut self, event: &str, data: Value) {
        match event {
            "messages" if self.live => self.words(&data[0]),
            "updates" => {
                let messages = ["model", "tools"].into_iter().filter_map(|node| data[node]["messages"].as_array());
                for message in messages.flatten().filter_map(|message| serde_json::from_value(message.clone()).ok()) {
                    self.step(&message);
                }
            }
            "custom" => serde_json::from_value(data).into_iter().for_each(|event| self.custom(event)),
            _ => {}
        }
    }

    fn words(&mut self, chunk: &Value) {
        let (id, text) = (chunk["id"].as_str().unwrap_or_default(), chunk["content"].as_str().unwrap_or_default());
        if chunk["type"] == "remove" && self.has_shown(id) {
            self.reply = None;
            self.pause();
            note!("(That reply was cut off.)");
        } else if chunk["type"] == "AIMessageChunk" && !text.is_empty() {
            self.clear();
            write!(stdout(), "{}", printable(&text.replace('\r', ""))).and_then(|()| stdout().flush()).ok();
            (self.reply, self.mid_line) = (Some(id.to_owned()), !text.ends_with('\n'));
        }
    }

    fn step(&mut self, message: &Message) {
        self.pause();
        match message {
            Message::Ai(reply) if !reply.tool_calls.is_empty() => {
                let text = reply.body.content.text();
                if !self.has_shown(&reply.body.id) && !text.trim().is_empty() {
                    note!("{}", text.trim());
                }
                reply.tool_calls.iter().for_each(|call| note!("> {}", headline(call)));
                self.wait("Running");
            }
            Message::Tool(result) => {
                let mut output = self.outputs.remove(&result.tool_call_id).unwrap_or_default();
                if !output.unfinished_line.is_empty() {
                    output.add("\n");
                }
                if output.lines > OUTPUT_LINES {
                    note!("  | ({} more lines)", output.lines - OUTPUT_LINES);
                }
                if result.status == ToolStatus::Error {
                    note!("  failed: {:.600}", result.body.content.text().trim().lines().last().unwrap_or_default());
                }
                self.wait("Working");
            }
            _ => {}
        }
    }

    fn custom(&mut self, event: CustomEvent) {
        match event {
            CustomEvent::ToolOutput { tool_call_id, offset, text } => {
                let output = self.outputs.entry(tool_call_id).or_default();
                // After a takeover the output starts over, and what was shown is skipped.
                let new = text.get(output.bytes.saturating_sub(offset) as usize..).unwrap_or_default();
                output.bytes = output.bytes.max(offset + text.len() as u64);
                match &self.spinner {
                    Some(spinner) => spinner.suspend(|| output.add(new)),
                    None => output.add(new),
                }
            }
            CustomEvent::SandboxWaiting { ahead, .. } => {
                self.pause();
                note!("Every sandbox is in use. Waiting, with {ahead} ahead.");
                self.wait("Waiting");
            }
            CustomEvent::LlmFallback { to, reason, .. } => {
                self.pause();
                note!("{reason} Going on with {to}.");
                self.wait("Working");
            }
            CustomEvent::ContextCompacting => self.wait("Summarising older steps"),
            CustomEvent::ContextCompacted { .. } => self.wait("Working"),
            CustomEvent::LlmRetry { attempt, max_attempts, reason, .. } => {
                self.pause();
                note!("{reason} (attempt {attempt} of {max_attempts})");
                self.wait("Working");
            }
            CustomEvent::TasksPlanned { .. } | CustomEvent::TaskRunning { .. } => {}
            CustomEvent::TaskStarted { task, .. } => self.task(&task, &format!("started ({})", task.agent)),
            CustomEvent::TaskPaused { task, .. } => self.task(&task, "waits for a decision"),
            CustomEvent::TaskCompleted { task, .. } => self.task(&task, "done"),
            CustomEvent::TaskFailed(it) | CustomEvent::TaskTimedOut(it) => {
                self.task(&it.task, &format!("failed: {:.600}", it.error));
            }
            CustomEvent::TaskCancelled(it) => self.task(&it.task, "stopped"),
            CustomEvent::TaskSkipped(it) => self.task(&it.task, &format!("skipped: {:.600}", it.error)),
        }
    }

    fn task(&mut self, task: &Subtask, news: &str) {
        self.pause();
        note!("  {}: {news}", if task.task_id == task.tool_call_id { &task.description } else { &task.task_id });
        self.wait("Running");
    }
}

impl Output {
    fn add(&mut self, text: &str) {
        self.unfinished_line.push_str(text);
        let Some(end) = self.unfinished_line.rfind('\n') else { return };
        for line in self.unfinished_line.drain(..=end).as_str().lines() {
            self.lines += 1;
            if self.lines <= OUTPUT_LINES {
                // A progress bar redraws its line, and only the last state matters.
                note!("  | {:.LINE_CHARS$}", line.rsplit('\r').next().unwrap_or_default());
            }
        }
    }
}

fn headline(call: &ToolCall) -> String {
    let subject = ["command", "pattern", "path", "filepaths"].into_iter().find_map(|key| call.args.get(key));
    let subject =
        subject.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)).unwrap_or_default();
    let first: String = subject.trim().lines().next().unwrap_or_default().chars().take(LINE_CHARS).collect();
    let more = if first.len() < subject.trim().len() { " ..." } else { "" };
    format!("{} {first}{more}", call.name)
}
