//! The part of the fold that applies what clients write.

use std::collections::HashMap;
use std::sync::Arc;

use brocket_protocol::journal::{MessageWrite, Update};

use super::{Item, Round, State, StepKind, weight};

impl State {
    pub(super) fn write(&mut self, update: &Update) {
        self.step.kind = Some(StepKind::Input);
        self.step.messages.extend(update.messages.iter().cloned());
        if self.write_messages(&update.messages) {
            // A call that was asked about is asked about again, whatever became of it.
            self.round = Round { asked: std::mem::take(&mut self.round.asked), ..Round::default() };
            self.run.iter_mut().for_each(|run| run.wrote_messages = true);
        }
        if let Some(title) = &update.title {
            self.rest.title = Some(title.clone());
            self.touch("title");
        }
        if let Some(artifacts) = &update.artifacts {
            self.weight += weight(artifacts);
            self.rest.artifacts = Arc::new(artifacts.clone());
            self.touch("artifacts");
        }
        for (key, value) in &update.other {
            self.weight += weight(value);
            self.rest.other.insert(key.clone(), Arc::new(value.clone()));
            self.touch(key);
        }
    }

    /// Passes over the transcript once, however many writes there are, and says whether it changed.
    fn write_messages(&mut self, writes: &[MessageWrite]) -> bool {
        let (mut places, mut removed, mut changed) = (self.places_of(writes), Vec::new(), false);
        for write in writes {
            match write {
                MessageWrite::Put(message) => {
                    let item = Item::Message(message.clone(), None);
                    match places.get(message.id()) {
                        // A client that sends the history back must not cost the replies their native parts.
                        Some(&place) if self.transcript[place].message() == Some(message) => continue,
                        Some(&place) => self.transcript[place] = item,
                        None => {
                            places.insert(message.id(), self.transcript.len());
                            self.transcript.push(item);
                        }
                    }
                    self.weight += weight(message);
                }
                MessageWrite::Remove(id) => removed.extend(places.remove(id.as_str())),
                MessageWrite::RemoveAll => {
                    (places, removed) = Default::default();
                    self.transcript.clear();
                    self.notes.clear();
                }
            }
            changed = true;
        }
        if !removed.is_empty() {
            removed.sort_unstable();
            let mut places = 0..;
            self.transcript.retain(|_| places.next().is_some_and(|place| removed.binary_search(&place).is_err()));
        }
        changed
    }

    /// Where the transcript has the messages that these writes name.
    pub(crate) fn places_of<'a>(&self, writes: &'a [MessageWrite]) -> HashMap<&'a str, usize> {
        let mut named: Vec<_> = writes.iter().filter_map(MessageWrite::id).collect();
        if named.is_empty() {
            return HashMap::new();
        }
        named.sort_unstable();
        let place =
            |(place, item): (usize, &Item)| Some((named[named.binary_search(&item.message()?.id()).ok()?], place));
        self.transcript.iter().enumerate().filter_map(place).collect()
    }
}
