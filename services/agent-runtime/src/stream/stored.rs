//! A batch of events as it is stored. Most are tokens of one reply, and those share what they have in common.

use std::borrow::Cow;

use brocket_agent::Progress;
use brocket_protocol::message::Delta;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::query::to_bytes;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stored<'a> {
    Texts(Uuid, i64, Vec<Cow<'a, str>>),
    #[serde(untagged)]
    One(Cow<'a, Progress>),
}

pub(super) fn write<'a>(events: impl Iterator<Item = &'a Progress>) -> Vec<u8> {
    let mut stored = Vec::new();
    for event in events {
        let Progress::Delta { reply, step, delta: Delta::Text(text) } = event else {
            stored.push(Stored::One(Cow::Borrowed(event)));
            continue;
        };
        match stored.last_mut() {
            Some(Stored::Texts(same, then, texts)) if same == reply && then == step => texts.push(text.into()),
            _ => stored.push(Stored::Texts(*reply, *step, vec![text.into()])),
        }
    }
    to_bytes(&stored)
}

pub(super) fn read(bytes: &[u8]) -> serde_json::Result<Vec<Progress>> {
    let mut events = Vec::new();
    for stored in serde_json::from_slice::<Vec<Stored<'_>>>(bytes)? {
        match stored {
            Stored::One(event) => events.push(event.into_owned()),
            Stored::Texts(reply, step, texts) => {
                events.extend(texts.into_iter().map(|text| Progress::Delta {
                    reply,
                    step,
                    delta: Delta::Text(text.into()),
                }));
            }
        }
    }
    Ok(events)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_reads_back_whole_and_so_does_one_that_lists_every_event() {
        let piece = |reply, delta| Progress::Delta { reply: Uuid::from_u128(reply), step: 1, delta };
        let text = |reply, text: &str| piece(reply, Delta::Text(text.into()));
        let thought = piece(1, Delta::Reasoning("c".into()));
        let events =
            [Progress::Started { attempt: 1 }, text(1, "a"), text(1, "\"\0"), thought, text(1, ""), text(2, "d")];
        assert_eq!(read(&write(events.iter())).unwrap(), events);
        assert_eq!(read(&to_bytes(&events)).unwrap(), events);
        assert!(write(std::iter::repeat_n(&events[1], 100)).len() < 500);
    }
}
