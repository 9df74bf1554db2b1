//! What a run that ended well has left for its user.

use std::num::NonZeroUsize;

use brocket_protocol::id::RunId;
use brocket_protocol::journal::{Entry, Event};
use brocket_protocol::message::{Message, ToolStatus};
use brocket_store::runtime::RunRow;
use lru::LruCache;
use parking_lot::Mutex;

use super::start_of;
use crate::App;
use crate::error::Result;

const MAX_CHARS: usize = 2000;
/// A run's last word is followed by a few entries at most, so its whole thread need not be read.
const LAST_ENTRIES: u32 = 12;
const KEPT: NonZeroUsize = NonZeroUsize::new(2048).expect("it is not zero");

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Upshot {
    Answer(String),
    Approval(String),
    Question(String),
}

/// Open pages ask about the same runs every few seconds, and an ended run never changes.
pub(crate) struct Upshots(Mutex<LruCache<RunId, Upshot>>);

impl Default for Upshots {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(KEPT)))
    }
}

pub(crate) async fn upshot(app: &App, run: &RunRow) -> Result<Upshot> {
    let known = app.upshots.0.lock().get(&run.id).cloned();
    if let Some(known) = known {
        return Ok(known);
    }
    let last = match run.head {
        Some(head) => app.store.path(&run.thread, head, head.position().saturating_sub(LAST_ENTRIES)).await?,
        None => Vec::new(),
    };
    let found = last.iter().rev().take_while(|entry| entry.run == Some(run.id)).find_map(read);
    let found = found.unwrap_or(Upshot::Answer(String::new()));
    app.upshots.0.lock().put(run.id, found.clone());
    Ok(found)
}

fn read(entry: &Entry) -> Option<Upshot> {
    match &entry.event {
        Event::Paused { interrupt } => {
            let requests = interrupt.iter().flat_map(|interrupt| &interrupt.value.action_requests);
            let asked = requests.map(|request| match request.args.get("command").and_then(|text| text.as_str()) {
                Some(command) => format!("{}: {command}", request.name),
                None => request.description.clone(),
            });
            Some(Upshot::Approval(start_of(&asked.collect::<Vec<_>>().join("\n"), MAX_CHARS)))
        }
        Event::Reply { message, .. } | Event::ToolResult(message) => {
            let text = start_of(&message.body().content.text(), MAX_CHARS);
            let is_question = matches!(&**message, Message::Tool(result)
                if result.status == ToolStatus::Success && result.body.name.as_deref() == Some("ask_clarification"));
            Some(if is_question { Upshot::Question(text) } else { Upshot::Answer(text) })
        }
        _ => None,
    }
}
