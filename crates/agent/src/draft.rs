//! Entries that are yet to be committed, with the state that they lead to.

use brocket_protocol::id::{EntryId, RunId};
use brocket_protocol::journal::{Entry, Event};
use brocket_protocol::time::Timestamp;

use crate::State;

#[derive(Debug)]
pub struct Draft {
    state: State,
    entries: Vec<Entry>,
    last_position: u32,
    run: Option<RunId>,
}

impl Draft {
    /// `last_position` is the highest that the thread has used, on any branch.
    pub fn new(state: State, last_position: u32, run: Option<RunId>) -> Self {
        Self { state, entries: Vec::new(), last_position, run }
    }

    pub fn push(&mut self, event: Event) -> EntryId {
        self.last_position += 1;
        let (id, parent) = (EntryId::at(self.last_position), self.state.head().map(EntryId::position));
        let checkpoint = event == Event::Origin;
        let entry = Entry { id, parent, run: self.run, at: Timestamp::now(), checkpoint, event };
        self.state.apply(&entry);
        self.entries.push(entry);
        id
    }

    /// Gives a new thread its empty first checkpoint, and notes a return to an earlier one.
    pub fn open(&mut self, rewind: bool) {
        if self.state.mark().is_none() {
            self.push(Event::Origin);
        }
        if rewind {
            self.push(Event::Rewound);
        }
    }

    /// Ends the step under way with a checkpoint, and says whether there was one.
    pub fn close_step(&mut self) -> bool {
        let open = self.state.step_kind().is_some() && !self.state.at_checkpoint();
        let Some(last) = self.entries.last_mut().filter(|_| open) else { return false };
        last.checkpoint = true;
        self.state.close_step(last);
        true
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub(crate) fn committed(&mut self) {
        self.entries.clear();
    }

    pub fn into_parts(self) -> (State, Vec<Entry>) {
        (self.state, self.entries)
    }
}
