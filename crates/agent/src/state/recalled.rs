//! The part of the fold that follows what was recalled.

use std::sync::Arc;

use brocket_protocol::id::EntryId;
use brocket_protocol::recall::{Recall, RecallMark};

use super::{Item, State};
use crate::memory::note;

/// Every state that a listener gets holds them all.
const MOST_MARKS: usize = 1000;

impl State {
    /// The note goes before the person's message, which no model has answered yet, because a small model
    /// answers whatever comes last.
    pub(super) fn add_recalled(&mut self, id: EntryId, recall: &Recall) {
        let text: Arc<str> = note::of(recall).into();
        let unsummarised = &self.transcript[self.view.cut..];
        let asked = unsummarised.iter().rposition(|item| item.id() == Some(&recall.message_id));
        self.weight += text.len();
        self.transcript.insert(self.view.cut + asked.unwrap_or(unsummarised.len()), Item::Note(text.clone()));
        self.notes.insert(Self::RECALLED.into(), text);
        self.recalled_foreign |= recall.memories.iter().any(|memory| note::is_foreign(&memory.origin));

        let marks = Arc::make_mut(&mut self.rest.recalled);
        marks.drain(..(marks.len() + 1).saturating_sub(MOST_MARKS));
        marks.push(RecallMark { message_id: recall.message_id.clone(), recall_id: id, count: recall.memories.len() });
        self.touch("recalled");
    }

    /// The topic of the latest such note.
    pub(crate) const RECALLED: &str = "memory";

    pub(crate) fn has_recalled_for(&self, message_id: &str) -> bool {
        self.rest.recalled.last().is_some_and(|mark| mark.message_id == message_id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_marks_are_kept() {
        let mut state = State::default();
        for position in 1..=1001 {
            state.add_recalled(
                EntryId::at(position),
                &Recall { message_id: position.to_string(), memories: Vec::new() },
            );
        }
        assert_eq!((state.rest.recalled.len(), state.rest.recalled[0].message_id.as_str()), (1000, "2"));
    }
}
