//! A page or a file can tell the model to remember something, and the model may obey. So once it has read
//! one, a change to the facts must be borne out by what the person wrote.

use brocket_protocol::message::Message;

use crate::State;
use crate::context::tokens;

/// Their results hold no stranger's text.
const OWN_WORDS: [&str; 5] = ["memory_add", "memory_update", "memory_delete", "write_todos", "ask_clarification"];
const MESSAGES: usize = 8;
const TOKENS_A_MESSAGE: u32 = 2000;

/// The person's latest messages, if the model has read anything else.
pub(super) fn of(state: &State) -> Option<String> {
    let is_foreign = |message: &Message| match message {
        Message::Tool(result) if result.body.name.as_deref() == Some("memory_search") => {
            super::note::lists_foreign(&result.body.content.text())
        }
        Message::Tool(result) => !OWN_WORDS.contains(&result.body.name.as_deref().unwrap_or_default()),
        _ => false,
    };
    if !state.recalled_foreign && !state.messages().any(|message| is_foreign(message)) {
        return None;
    }
    let said = state.messages().rev().filter(|message| matches!(***message, Message::Human(_))).take(MESSAGES);
    let texts = said.map(|message| tokens::clip(&message.body().content.text(), TOKENS_A_MESSAGE, "…").into_owned());
    Some(texts.collect::<Vec<_>>().join("\n"))
}
