//! Server-sent events, and their ids.

use std::fmt;
use std::io::Write;
use std::str::FromStr;

use serde::Serialize;

/// One logged event can become several frames. Each kind has its slot, so a frame has the same id
/// whichever modes a listener asked for. Frames must be added in this order.
#[derive(Debug, Clone, Copy)]
pub(super) enum Slot {
    Metadata,
    MessageMetadata,
    Message,
    Tuple,
    Custom,
    Updates,
    TaskResult,
    DebugTaskResult,
    Event,
    Values,
    Checkpoint,
    DebugCheckpoint,
    Task,
    DebugTask,
    End,
}

const SLOTS: u64 = 20;
/// Holds a token's frame.
const USUAL_BYTES: usize = 512;

/// `<epoch>-<sequence>`, where the sequence holds the event's count and the frame's slot.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct EventId {
    pub(super) number: i64,
    slot: u64,
}

impl EventId {
    /// After every frame of this event.
    pub(super) fn after(number: i64) -> Self {
        Self { number, slot: SLOTS - 1 }
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.number >> 32, u64::from(self.number as u32) * SLOTS + self.slot)
    }
}

impl FromStr for EventId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = |(epoch, sequence): (&str, &str)| {
            let (epoch, sequence) = (epoch.parse::<i32>().ok()?, sequence.parse::<u64>().ok()?);
            let count = u32::try_from(sequence / SLOTS).ok()?;
            Some(Self { number: i64::from(epoch) << 32 | i64::from(count), slot: sequence % SLOTS })
        };
        match text.trim() {
            "-1" | "-" | "0" => Ok(Self::default()),
            text => text.split_once('-').and_then(read).ok_or("`Last-Event-ID` must be -1, or an id from this stream."),
        }
    }
}

/// Collects frames, leaving out those that the listener has.
pub(super) struct Frames {
    pub seen: EventId,
    pub number: i64,
    /// Follows an event's name while the event is a sub-agent's.
    pub namespace: String,
    pub bytes: Vec<u8>,
}

impl Frames {
    pub(super) fn add(&mut self, slot: Slot, event: &str, data: &impl Serialize) {
        let id = EventId { number: self.number, slot: slot as u64 };
        if id > self.seen || matches!(slot, Slot::End) {
            self.bytes.reserve(USUAL_BYTES);
            write!(self.bytes, "event: {event}{}\ndata: ", self.namespace).ok();
            serde_json::to_writer(&mut self.bytes, data).expect("wire types have string keys only");
            write!(self.bytes, "\nid: {id}\n\n").ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_reads_back_and_anything_else_is_refused() {
        let id = EventId { number: 3 << 32 | 41, slot: Slot::Values as u64 };
        assert_eq!((id.to_string(), id.to_string().parse()), ("3-829".into(), Ok(id)));
        assert_eq!("-1".parse(), Ok(EventId::default()));
        for text in ["x", "1", "1-", "1--2", "-1-2", "1766650000000-0", "1-99999999999999"] {
            assert!(text.parse::<EventId>().is_err(), "{text}");
        }
    }
}
