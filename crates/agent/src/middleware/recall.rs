//! Gives the model the memories that bear on a person's message. They are journalled, so later requests repeat
//! them byte for byte, whatever has become of them in memory.

use std::collections::HashSet;

use async_trait::async_trait;
use brocket_protocol::journal::Event;
use brocket_protocol::message::Message;
use brocket_protocol::model::ModelConfig;
use brocket_protocol::recall::{self, Hashed, RecallOrigin, Recollection};

use super::Middleware;
use crate::context::tokens;
use crate::host::Halt;
use crate::memory::{self, note};
use crate::{Action, Run, State};

/// Of a longer message, the start and the end are searched for: what is pasted tends to lie between.
const QUERY_TOKENS: u32 = 250;
/// Memories take at most this part of a model's window.
const WINDOW_PARTS: u32 = 16;

pub(super) struct Recall;

#[async_trait]
impl Middleware for Recall {
    async fn before_action(&self, run: &mut Run, action: Action) -> Result<(), Halt> {
        let (state, Some(memory)) = (run.state(), memory::of(run)) else { return Ok(()) };
        let Some(Message::Human(asked)) = state.messages().next_back().map(|last| &**last) else { return Ok(()) };
        if action != Action::CallModel || state.has_recalled_for(&asked.id) {
            return Ok(());
        }
        let window = run.settings()?.model.context_window.unwrap_or(ModelConfig::DEFAULT_WINDOW);
        let budget = run.equipment()?.recall_tokens.unwrap_or_default().min(window / WINDOW_PARTS);
        let query = tokens::clip(asked.content.text().trim(), QUERY_TOKENS, "").into_owned();
        if budget == 0 || query.is_empty() {
            return Ok(());
        }
        let memories = news(state, memory.recall(query, budget).await, budget);
        if !memories.is_empty() {
            let recall = recall::Recall { message_id: asked.id.clone(), memories };
            run.stage(Event::Recalled(recall.into()));
        }
        Ok(())
    }

    /// Those of the request under way. The next one recalls what it needs.
    fn recap(&self, state: &State, tokens: u32) -> Option<String> {
        let is_current = state.request.iter().any(|message| state.has_recalled_for(message.id()));
        let note = state.notes.get(State::RECALLED).filter(|note| is_current && tokens::of_text(note) <= tokens)?;
        Some(note.to_string())
    }
}

/// What the model does not see already, as far as the budget goes, which the tags and labels count against.
fn news(state: &State, found: Vec<Recollection>, budget: u32) -> Vec<Hashed> {
    if found.is_empty() {
        return Vec::new();
    }
    let recap = state.view.summary.iter().map(|summary| summary.recap.as_str());
    let notes = state.seen_notes().filter(|note| note.starts_with("<memory>")).chain(recap);
    let known: HashSet<_> = notes.flat_map(|note| note.split_inclusive('\n')).collect();
    // A fork holds the messages of the thread that it came from.
    let holds = |id: &str, text: &str| {
        state.messages().any(|message| message.id() == id && message.body().content.text().contains(text))
    };
    let mut left = budget.saturating_sub(tokens::of_text(&note::around(std::iter::empty())));
    let mut news = Vec::new();
    for Recollection { text, origin } in found {
        let line = note::line(&origin, &text);
        let size = tokens::of_text(&line);
        let is_held = matches!(&origin, RecallOrigin::Episode { message_id, .. } if holds(message_id, &text));
        if size > left || is_held || known.contains(line.as_str()) {
            continue;
        }
        left -= size;
        metrics::counter!("brocket_recalled_tokens_total", "tier" => origin.tier()).increment(size.into());
        news.push(Hashed { hash: blake3::hash(text.as_bytes()).to_hex()[..32].to_owned(), text, origin });
    }
    news
}
