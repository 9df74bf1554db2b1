//! What the model sees of a state. One pure pass pairs every call with a result, whatever clients
//! have added, removed or left unanswered.

use std::borrow::Cow;

use brocket_llm::Turn;
use brocket_protocol::message::{AiMessage, Message, ToolMessage};

use crate::State;
use crate::state::Item;

const NO_RESULT: &str = "This call has no result: the conversation moved on before it was run.";
const OPENING: &str = "The conversation opens with a message of yours.";

pub fn project(state: &State) -> Vec<Turn<'_>> {
    let mut turns = Vec::with_capacity(state.transcript.len());
    // Each piece is a person's message or a reply, with the results and notes that follow it.
    for piece in state.transcript.chunk_by(|_, item| !opens_piece(item)) {
        let mut results: Vec<_> = piece.iter().filter_map(result).collect();
        for item in piece {
            match item {
                Item::Note(text) => turns.push(Turn::Note(Cow::Borrowed(text))),
                Item::Message(message, native) => match &**message {
                    Message::Human(body) => turns.push(Turn::User(&body.content)),
                    Message::System(body) => turns.push(Turn::Note(body.content.text())),
                    Message::Ai(reply) if is_empty(reply) => {}
                    Message::Ai(reply) => {
                        if turns.is_empty() {
                            turns.push(Turn::Note(OPENING.into()));
                        }
                        let results = call_ids(reply).map(|id| take_result(&mut results, id)).collect();
                        turns.push(Turn::Assistant { message: reply, native: native.as_deref(), results });
                    }
                    Message::Tool(stray) if results.iter().any(|left| std::ptr::eq(*left, stray)) => {
                        let text = stray.body.content.text();
                        turns.push(Turn::Note(format!("The result of an earlier tool call:\n{text}").into()));
                    }
                    Message::Tool(_) => {}
                },
            }
        }
    }
    turns
}

pub(crate) fn is_empty(reply: &AiMessage) -> bool {
    call_ids(reply).next().is_none() && reply.body.content.text().trim().is_empty()
}

pub(crate) fn call_ids(reply: &AiMessage) -> impl Iterator<Item = &str> {
    reply.tool_calls.iter().map(|call| &*call.id).chain(reply.invalid_tool_calls.iter().map(|call| &*call.id))
}

fn opens_piece(item: &Item) -> bool {
    item.message().is_some_and(|message| matches!(**message, Message::Human(_) | Message::Ai(_)))
}

fn result(item: &Item) -> Option<&ToolMessage> {
    match &**item.message()? {
        Message::Tool(result) => Some(result),
        _ => None,
    }
}

fn take_result<'a>(results: &mut Vec<&'a ToolMessage>, id: &str) -> Cow<'a, str> {
    let found = results.iter().position(|result| result.tool_call_id == id);
    found.map_or(NO_RESULT.into(), |index| results.remove(index).body.content.text())
}
