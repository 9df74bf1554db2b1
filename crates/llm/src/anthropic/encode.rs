//! Writes a request.

use std::borrow::Cow;
use std::sync::Arc;

use brocket_protocol::Object;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::content::{Image, Part};
use crate::dialogue::{Dialogue, Entry, Piece};
use crate::endpoint::Endpoint;
use crate::options::Options;
use crate::{Request, tool_list};

const LEAST_BUDGET: u64 = 1024;
const USUAL_BUDGET: u64 = 8192;

#[derive(Serialize)]
struct Payload<'a> {
    #[serde(flatten)]
    options: Object,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<Arc<RawValue>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    system: Vec<Marked<'a>>,
    messages: Vec<Message<'a>>,
    #[serde(flatten)]
    limit: Object,
}

#[derive(Serialize)]
struct Message<'a> {
    role: Role,
    content: Vec<Marked<'a>>,
}

#[derive(Serialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
enum Role {
    User,
    Assistant,
}

#[derive(Serialize)]
struct Marked<'a> {
    #[serde(flatten)]
    block: Block<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<Breakpoint>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "ephemeral")]
struct Breakpoint {}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: Source<'a>,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        input: Cow<'a, Object>,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: &'a str,
    },
    #[serde(untagged)]
    Thinking(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Source<'a> {
    Url { url: &'a str },
    Base64 { media_type: &'a str, data: &'a str },
}

pub fn encode(endpoint: &Endpoint, request: &Request, dialogue: &Dialogue, mut options: Options) -> Vec<u8> {
    fit_thinking(&mut options, dialogue);
    let thinks = options.fields.get("thinking").is_none_or(|thinking| thinking["type"] != "disabled");
    let mut messages = Vec::new();
    for entry in &dialogue.entries {
        match entry {
            Entry::User(parts) => add(&mut messages, Role::User, parts.iter().map(of_part)),
            Entry::Assistant(answer) => {
                let pieces =
                    answer.pieces().into_iter().filter(|piece| thinks || !matches!(piece, Piece::Reasoning(_)));
                add(&mut messages, Role::Assistant, pieces.map(of_piece));
                let results =
                    answer.calls.iter().map(|call| Block::ToolResult { tool_use_id: &call.id, content: call.result });
                add(&mut messages, Role::User, results);
            }
        }
    }
    let system = Part::text(request.system);
    let mut system: Vec<_> = system.iter().map(|part| Marked { block: of_part(part), cache_control: None }).collect();
    if request.cache_key.is_some() {
        // The mark on the system prompt serves all threads. The last request's end is marked too, because the cache
        // is searched only 20 blocks back from a mark, and a step with many calls adds more than that.
        let ends = messages.iter_mut().rev().filter(|message| message.role == Role::User).take(2);
        for block in ends.filter_map(|message| message.content.last_mut()).chain(system.last_mut()) {
            block.cache_control = Some(Breakpoint {});
        }
    }
    let tools = tool_list::encode(
        endpoint,
        request,
        |tool, parameters| json!({"name": tool.name, "description": tool.description, "input_schema": parameters}),
    );
    let payload = Payload { options: options.fields, tools, system, messages, limit: options.limit };
    serde_json::to_vec(&payload).expect("every key of the payload is a string")
}

/// Thinking on a budget has two rules that adaptive thinking has not: the budget is below the limit on the reply,
/// and it cannot start in the middle of a tool loop.
fn fit_thinking(options: &mut Options, dialogue: &Dialogue) {
    let Some(thinking) = options.fields.get_mut("thinking").filter(|thinking| thinking["type"] == "enabled") else {
        return;
    };
    let limit = options.limit.values().find_map(Value::as_u64).unwrap_or(0);
    let answers = dialogue.entries.iter().rev().filter_map(|entry| match entry {
        Entry::Assistant(answer) => Some(answer),
        Entry::User(_) => None,
    });
    let opening = answers.take_while(|answer| !answer.calls.is_empty()).last();
    if limit <= LEAST_BUDGET || opening.is_some_and(|answer| !matches!(answer.pieces()[..], [Piece::Reasoning(_), ..]))
    {
        *thinking = json!({"type": "disabled"});
        return;
    }
    // A power of two, since each change of the budget empties the cache.
    let fitting = (1 << (limit / 2).ilog2()).min(USUAL_BUDGET);
    let given = thinking["budget_tokens"].as_u64().filter(|given| *given < limit);
    thinking["budget_tokens"] = given.unwrap_or(fitting).max(LEAST_BUDGET).into();
}

/// Results and what the user says after them share a message, in which the results come first.
fn add<'a>(messages: &mut Vec<Message<'a>>, role: Role, blocks: impl Iterator<Item = Block<'a>>) {
    let content: Vec<_> = blocks.map(|block| Marked { block, cache_control: None }).collect();
    match messages.last_mut() {
        Some(last) if last.role == role || content.is_empty() => last.content.extend(content),
        _ => messages.push(Message { role, content }),
    }
}

fn of_part<'a>(part: &Part<'a>) -> Block<'a> {
    match *part {
        Part::Text(text) => Block::Text { text },
        Part::Image(Image::Link(url)) => Block::Image { source: Source::Url { url } },
        Part::Image(Image::Base64 { format, data }) => {
            Block::Image { source: Source::Base64 { media_type: format, data } }
        }
    }
}

fn of_piece(piece: Piece<'_>) -> Block<'_> {
    match piece {
        Piece::Reasoning(block) => Block::Thinking(block),
        Piece::Text(text, _) => Block::Text { text },
        Piece::Call(call, _) => {
            Block::ToolUse { id: &call.id, name: &call.name, input: call.args.map(Cow::Borrowed).unwrap_or_default() }
        }
    }
}
