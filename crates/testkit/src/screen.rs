//! What a listener has in front of it after a series of events.

use std::collections::BTreeMap;

use crate::Event;

/// Made from the `messages-tuple` and `custom` modes alone, so that no whole state can paper over a
/// lost or doubled piece.
#[derive(Debug, Default, PartialEq)]
pub struct Screen {
    /// The id and text of each reply that was not withdrawn.
    replies: Vec<(String, String)>,
    /// By call id.
    outputs: BTreeMap<String, String>,
    /// The content of each tool result.
    pub results: Vec<String>,
}

impl Screen {
    pub fn of(events: &[Event]) -> Self {
        let mut screen = Self::default();
        events.iter().for_each(|event| screen.show(event));
        screen
    }

    /// The text of all replies, joined.
    pub fn text(&self) -> String {
        self.replies.iter().map(|(_, text)| text.as_str()).collect()
    }

    /// What each command printed, in no set order.
    pub fn outputs(&self) -> Vec<&str> {
        self.outputs.values().map(String::as_str).collect()
    }

    fn show(&mut self, event: &Event) {
        let data = if event.name == "messages" { &event.data[0] } else { &event.data };
        let field = |name: &str| data[name].as_str().unwrap_or_default();
        match (event.name.as_str(), field("type")) {
            ("messages", "remove") => self.replies.retain(|(id, _)| id != field("id")),
            ("messages", "tool") => self.results.push(field("content").into()),
            ("messages", "AIMessageChunk" | "ai") => match self.replies.iter_mut().find(|(id, _)| id == field("id")) {
                Some((_, text)) => text.push_str(field("content")),
                None => self.replies.push((field("id").into(), field("content").into())),
            },
            ("custom", "tool_output") => {
                let output = self.outputs.entry(field("tool_call_id").into()).or_default();
                if data["offset"] == 0 {
                    output.clear();
                }
                assert_eq!(data["offset"], output.len(), "A command's output has a gap or an overlap.");
                output.push_str(field("text"));
            }
            _ => {}
        }
    }
}
