//! Folds chunks into a reply, and passes each piece on as it comes.

use brocket_protocol::message::{AiMessage, Content, Delta, Native, Usage};
use serde_json::Value;

use super::calls::Calls;
use super::wire::{Chunk, Piece};
use crate::endpoint::Endpoint;
use crate::reply::is_shallow;
use crate::think::ThinkSplitter;
use crate::{Error, Reply, refusal};

const MAX_REPLY_MIB: usize = 8;
const BYTES_PER_TOKEN: usize = 4;

pub struct Decoder<'a> {
    endpoint: &'a Endpoint<'a>,
    output: Output<'a>,
    think: ThinkSplitter,
    calls: Calls,
    native: Native,
    /// OpenRouter's signed form of the reasoning.
    details: Vec<Value>,
    usage: Option<Usage>,
    finish_reason: Option<String>,
    begun: bool,
    kept_bytes: usize,
}

/// Keeps what it passes on, so that the reply is always the sum of its deltas.
struct Output<'a> {
    on_delta: &'a mut (dyn FnMut(Delta) + Send),
    text: String,
    reasoning: String,
}

impl Output<'_> {
    fn emit(&mut self, delta: Delta) {
        match &delta {
            Delta::Text(text) | Delta::Reasoning(text) if text.is_empty() => return,
            Delta::Text(text) => self.text += text,
            Delta::Reasoning(text) => self.reasoning += text,
            Delta::Call { .. } => {}
        }
        (self.on_delta)(delta);
    }
}

impl<'a> Decoder<'a> {
    pub fn new(endpoint: &'a Endpoint<'a>, on_delta: &'a mut (dyn FnMut(Delta) + Send)) -> Self {
        Self {
            endpoint,
            output: Output { on_delta, text: String::new(), reasoning: String::new() },
            think: ThinkSplitter::default(),
            calls: Calls::default(),
            native: Native { model: endpoint.model.name.clone(), ..Native::default() },
            details: Vec::new(),
            usage: None,
            finish_reason: None,
            begun: false,
            kept_bytes: 0,
        }
    }

    pub fn has_begun(&self) -> bool {
        self.begun
    }

    pub fn has_finished(&self) -> bool {
        self.finish_reason.is_some()
    }

    pub fn push(&mut self, json: &[u8]) -> Result<(), Error> {
        let endpoint = self.endpoint;
        let unreadable = |cause: serde_json::Error| Error::Unreadable(endpoint.quote(&cause.to_string()));
        // Gemini wraps its errors in a list.
        if json.starts_with(b"[") {
            return Err(refusal::of_body(endpoint, &serde_json::from_slice(json).map_err(unreadable)?));
        }
        let chunk: Chunk = serde_json::from_slice(json).map_err(unreadable)?;
        if let Some(error) = chunk.error {
            return Err(refusal::of_body(endpoint, &error));
        }
        self.usage = chunk.usage.and_then(|counts| counts.usage()).or(self.usage);
        for choice in chunk.choices.into_iter().flatten().filter(|choice| choice.index.unwrap_or(0) == 0) {
            self.begun = true;
            let reason = choice.finish_reason.filter(|reason| !reason.is_empty());
            // The second is DeepSeek giving up halfway for lack of capacity.
            let broke_off =
                reason.as_deref().filter(|reason| ["error", "insufficient_system_resource"].contains(reason));
            if let Some(error) = choice.error.or_else(|| Some(format!("the reply ended with {}", broke_off?).into())) {
                return Err(refusal::of_body(endpoint, &error));
            }
            match (choice.delta, choice.message) {
                (Some(piece), _) => self.add(piece, false)?,
                // After deltas, a message only repeats them.
                (None, Some(message)) if self.kept_bytes == 0 => self.add(message, true)?,
                (None, _) => {}
            }
            self.finish_reason = reason.or(self.finish_reason.take());
        }
        if self.kept_bytes > MAX_REPLY_MIB << 20 {
            return Err(Error::TooLarge { limit: MAX_REPLY_MIB, unit: "MiB" });
        }
        Ok(())
    }

    pub fn finish(mut self, sent_bytes: usize) -> Reply {
        if let Some(held) = self.think.finish() {
            self.output.emit(held);
        }
        if !self.details.is_empty() {
            self.native.fields.shift_remove("reasoning");
            self.native.fields.insert("reasoning_details".into(), self.details.into());
        }
        let mut reply = Reply { message: AiMessage::default(), native: self.native };
        self.calls.finish(&mut reply, self.finish_reason.as_deref() == Some("length"), self.output.on_delta);
        let body = &mut reply.message.body;
        body.content = Content::Text(self.output.text);
        if !self.output.reasoning.is_empty() {
            body.additional_kwargs.insert(AiMessage::REASONING.into(), self.output.reasoning.into());
        }
        body.response_metadata.insert("model_name".into(), self.endpoint.model.model.as_str().into());
        if let Some(reason) = self.finish_reason {
            body.response_metadata.insert("finish_reason".into(), reason.into());
        }
        reply.message.usage_metadata = self.usage.or_else(|| {
            body.response_metadata.insert("usage_estimated".into(), true.into());
            let [input_tokens, output_tokens] =
                [sent_bytes, self.kept_bytes].map(|bytes| bytes.div_ceil(BYTES_PER_TOKEN) as u64);
            Some(Usage { input_tokens, output_tokens, total_tokens: input_tokens + output_tokens, ..Usage::default() })
        });
        reply
    }

    fn add(&mut self, piece: Piece, whole: bool) -> Result<(), Error> {
        // Servers in mid-rename send the same text under both names.
        match (piece.reasoning_content, piece.reasoning) {
            (None, Value::String(text)) => self.add_reasoning("reasoning", text),
            (Some(empty), Value::String(text)) if empty.is_empty() => self.add_reasoning("reasoning", text),
            (Some(text), _) => self.add_reasoning("reasoning_content", text),
            (None, _) => {}
        }
        for detail in piece.reasoning_details.into_iter().flatten().filter(is_shallow) {
            self.kept_bytes += add_detail(&mut self.details, detail);
        }
        if let Some(extra) = piece.extra_content.filter(is_shallow) {
            self.native.fields.insert("extra_content".into(), extra);
        }
        match piece.content {
            Value::String(text) => self.add_text(text),
            Value::Array(parts) => self.add_text(Content::Blocks(parts).text().into_owned()),
            _ => {}
        }
        self.add_text(piece.refusal.unwrap_or_default());
        for call in piece.tool_calls.into_iter().flatten() {
            self.kept_bytes += self.calls.push(call, whole, self.output.on_delta)?;
        }
        Ok(())
    }

    fn add_text(&mut self, text: String) {
        self.kept_bytes += text.len();
        self.think.push(text, &mut |delta| self.output.emit(delta));
    }

    /// Reasoning goes back under the name it came by, even when empty: that is the one name this
    /// server is known to accept, and some insist on it.
    fn add_reasoning(&mut self, field: &str, text: String) {
        self.kept_bytes += text.len();
        if let Value::String(kept) = self.native.fields.entry(field).or_insert_with(|| "".into()) {
            kept.push_str(&text);
        }
        self.output.emit(Delta::Reasoning(text));
    }
}

/// Text arrives in fragments with the signature last, and must go back as one block. Returns the bytes kept.
fn add_detail(details: &mut Vec<Value>, detail: Value) -> usize {
    let field = match detail["type"].as_str() {
        Some("reasoning.text") => Some("text"),
        Some("reasoning.summary") => Some("summary"),
        _ => None,
    };
    let open = details.last_mut().filter(|last| last["type"] == detail["type"] && last["index"] == detail["index"]);
    match (field, open, detail) {
        (Some(field), Some(Value::Object(block)), Value::Object(fragment)) => {
            let mut kept = 0;
            for (name, value) in fragment {
                match (block.get_mut(&name), value) {
                    (Some(Value::String(text)), Value::String(more)) if name == field => {
                        kept += more.len();
                        text.push_str(&more);
                    }
                    (Some(old), _) if !old.is_null() && *old != "" => {}
                    (_, value) => {
                        kept += name.len() + value.as_str().map_or_else(|| value.to_string().len(), str::len);
                        block.insert(name, value);
                    }
                }
            }
            kept
        }
        (_, _, detail) => {
            let kept = detail.to_string().len();
            details.push(detail);
            kept
        }
    }
}
