//! Splits a leading `<think>…</think>` off streamed text, wherever the pieces happen to break.
//! A tag anywhere later is something that the model quotes, and stays.

use std::mem;

use brocket_protocol::message::Delta;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

#[derive(Default)]
pub(crate) struct ThinkSplitter {
    place: Place,
    /// Text that may yet turn out to be part of a tag.
    held: String,
}

#[derive(Default, Clone, Copy)]
enum Place {
    #[default]
    Start,
    Thought,
    /// The blank lines between the thought and the answer.
    Gap,
    Answer,
}

impl ThinkSplitter {
    pub fn push(&mut self, piece: String, emit: &mut impl FnMut(Delta)) {
        let mut text = if self.held.is_empty() { piece } else { mem::take(&mut self.held) + &piece };
        while !text.is_empty() {
            match self.place {
                Place::Start => match text.trim_start().strip_prefix(OPEN) {
                    Some(rest) => (text, self.place) = (rest.to_owned(), Place::Thought),
                    None if OPEN.starts_with(text.trim_start()) => return self.held = text,
                    None => self.place = Place::Answer,
                },
                Place::Thought => {
                    let rest = if let Some(end) = text.find(CLOSE) {
                        self.place = Place::Gap;
                        text.split_off(end).split_off(CLOSE.len())
                    } else {
                        let partial = (1..CLOSE.len()).rfind(|&length| text.ends_with(&CLOSE[..length])).unwrap_or(0);
                        self.held = text.split_off(text.len() - partial);
                        String::new()
                    };
                    let thought = mem::replace(&mut text, rest);
                    if !thought.is_empty() {
                        emit(Delta::Reasoning(thought));
                    }
                }
                Place::Gap => {
                    text = text.trim_start().to_owned();
                    if !text.is_empty() {
                        self.place = Place::Answer;
                    }
                }
                Place::Answer => return emit(Delta::Text(text)),
            }
        }
    }

    /// What was still held when the reply ended.
    pub fn finish(&mut self) -> Option<Delta> {
        let held = Some(mem::take(&mut self.held)).filter(|held| !held.is_empty())?;
        Some(if matches!(self.place, Place::Thought) { Delta::Reasoning(held) } else { Delta::Text(held) })
    }
}
