//! The part of the fold that applies what clients write.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use brocket_protocol::id::RunId;
use brocket_protocol::journal::{MessageWrite, Update};
use brocket_protocol::message::Message;

use super::{Item, Round, State, StepKind, weight};
use crate::projection::call_ids;

const MOST_UNFINISHED: usize = 8;

impl State {
    pub(super) fn write(&mut self, update: &Update, by: Option<RunId>) {
        let steers =
            self.run.as_ref().is_some_and(|run| by.is_some() && run.id == by && (run.wrote_messages || run.steps > 0));
        self.step.kind = Some(StepKind::Input);
        self.step.messages.extend(update.messages.iter().cloned());
        if self.write_messages(&update.messages, steers) {
            self.close_graphs(None);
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
        if let Some(todos) = &update.todos {
            self.weight += weight(todos);
            self.plan_is_news |= *todos != *self.rest.todos;
            self.rest.todos = Arc::new(todos.clone());
            self.touch("todos");
        }
        for (key, value) in &update.other {
            self.weight += weight(value);
            self.rest.other.insert(key.clone(), Arc::new(value.clone()));
            self.touch(key);
        }
    }

    /// Passes over the transcript once, however many writes there are, and says whether it changed.
    fn write_messages(&mut self, writes: &[MessageWrite], steers: bool) -> bool {
        let mut asked = Vec::new();
        let (mut places, mut removed, mut changed) = (self.places_of(writes), Vec::new(), false);
        for write in writes {
            match write {
                MessageWrite::Put(message) => {
                    let item = Item::Message(message.clone(), None);
                    match places.get(message.id()) {
                        // A client that sends the history back must not cost the replies their native parts.
                        Some(&place) if self.transcript[place].message() == Some(message) => continue,
                        Some(&place) => {
                            self.forget_view_of(place);
                            self.transcript[place] = item;
                        }
                        None => {
                            match **message {
                                Message::Human(_) => asked.push(message.clone()),
                                Message::System(_) => {}
                                Message::Ai(_) | Message::Tool(_) => asked.clear(),
                            }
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
                    self.forget_skills();
                    self.forget_view();
                }
            }
            changed = true;
        }
        if !removed.is_empty() {
            // A picture stands just before the result that it belongs to.
            let before = removed.iter().filter_map(|place: &usize| place.checked_sub(1));
            let pictures: Vec<_> =
                before.filter(|place| matches!(self.transcript[*place], Item::Picture(..))).collect();
            removed.extend(pictures);
            removed.sort_unstable();
            removed.iter().for_each(|place| self.forget_view_of(*place));
            let mut places = 0..;
            self.transcript.retain(|_| places.next().is_some_and(|place| removed.binary_search(&place).is_err()));
        }
        if changed {
            self.follow_request(asked, steers);
        }
        changed
    }

    /// `asked` are the person's new messages. The request has each as the transcript now does.
    fn follow_request(&mut self, asked: Vec<Arc<Message>>, steers: bool) {
        let standing = if asked.is_empty() || steers { &self.request[..] } else { &[] };
        let ids: HashSet<_> = standing.iter().chain(&asked).map(|message| message.id()).collect();
        let people = || self.messages().rev().filter(|message| matches!(***message, Message::Human(_)));
        let mut request: Vec<_> =
            people().filter(|message| ids.contains(message.id())).take(ids.len()).cloned().collect();
        if request.is_empty() {
            request.extend(people().next().cloned());
        }
        request.reverse();
        let is_answer = |message: &Message| matches!(message, Message::Ai(reply) if call_ids(reply).next().is_none());
        let earlier =
            self.messages().rev().skip_while(|message| request.first().is_none_or(|first| first.id() != message.id()));
        let unanswered = earlier.skip(1).take_while(|message| !is_answer(message));
        let mut unfinished: Vec<_> =
            unanswered.filter(|message| matches!(***message, Message::Human(_))).cloned().collect();
        unfinished.reverse();
        // The oldest holds the task, and the others are mostly answers and "go on".
        if unfinished.len() > MOST_UNFINISHED {
            unfinished.drain(1..=unfinished.len() - MOST_UNFINISHED);
        }
        if !steers && request != self.request {
            self.spending.renew();
        }
        (self.request, self.unfinished) = (request, unfinished);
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
