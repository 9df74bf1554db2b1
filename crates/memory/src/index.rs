//! One owner's passages, as far as ranking needs them: their terms, their order, and perhaps their vectors.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use brocket_protocol::id::PassageId;
use brocket_protocol::memory::passage::{MemoryTier, Passage, SourceKind};
use chrono::NaiveDate;
use regex::Regex;

use crate::words::{each_indexed, terms, without_subject};

/// Stands for no neighbour, no name and no agent.
pub(crate) const NONE: u32 = u32::MAX;
const ROLES: [&str; 6] = ["user", "assistant", "task", "system", "human", "ai"];

static OF_TIME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i-u:\b(?:yesterday|today|tonight|tomorrow|ago|last|next|recently|since|weekend|(?:week|month|year)s?|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b)|[昨今明前]天|[上下]周|个月|[去今明]年",
    )
});
static OF_ONESELF: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u:\b(?:i|my|me|we|our)\b)|我"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns are constants, and tested")
}

#[derive(Default)]
pub struct Index {
    /// A passage that is forgotten or rewritten leaves its entry behind, no longer `live`.
    pub(crate) entries: Vec<Entry>,
    pub(crate) slots: HashMap<PassageId, u32>,
    /// The entries that hold a term, and how often.
    pub(crate) postings: HashMap<Box<str>, Vec<(u32, u16)>>,
    pub(crate) sources: HashMap<(SourceKind, String), u32>,
    /// Each source's entries, in the order in which they were said.
    orders: Vec<Vec<u32>>,
    pub(crate) agents: HashMap<String, u32>,
    /// By the first term of the name.
    pub(crate) speakers: HashMap<String, u32>,
}

pub(crate) struct Entry {
    pub id: PassageId,
    /// Of all that is indexed but the vector.
    fingerprint: u64,
    pub place: (i64, i64),
    pub day: NaiveDate,
    pub vector: Box<[u8]>,
    pub source: u32,
    pub agent: u32,
    pub speaker: u32,
    pub before: u32,
    pub after: u32,
    pub words: u16,
    pub tier: MemoryTier,
    pub live: bool,
    pub pinned: bool,
    pub has_question: bool,
    pub ends_in_question: bool,
    pub tells_time: bool,
    pub tells_of_oneself: bool,
}

impl Index {
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// Most of it is left over from passages that have gone, so it is better built again.
    pub fn is_wasteful(&self) -> bool {
        self.entries.len() > 2 * self.len() + 100 || (self.is_empty() && !self.entries.is_empty())
    }

    pub fn has_speaker(&self, term: &str) -> bool {
        self.speakers.contains_key(term)
    }

    /// `arrival` orders the passages of one source that have the same time.
    pub fn put(&mut self, passage: &Passage, arrival: i64, vector: Vec<u8>) {
        let Passage { id, tier, text, source, speaker, agent_name, at, pinned, .. } = passage;
        let (place, mut hasher) = ((at.micros(), arrival), DefaultHasher::new());
        (text, &source.title, speaker, agent_name, place, pinned).hash(&mut hasher);
        let fingerprint = hasher.finish();
        if let Some(entry) = self.slots.get(id).map(|slot| &mut self.entries[*slot as usize])
            && entry.fingerprint == fingerprint
        {
            entry.vector = vector.into();
            return;
        }
        self.remove(*id);

        let slot = self.entries.len() as u32;
        let mut post = |term: &str| match self.postings.get_mut(term) {
            Some(postings) => match postings.last_mut() {
                Some((last, count)) if *last == slot => *count = count.saturating_add(1),
                _ => postings.push((slot, 1)),
            },
            None => drop(self.postings.insert(term.into(), vec![(slot, 1)])),
        };
        let telling = if matches!(tier, MemoryTier::Fact | MemoryTier::Profile) { without_subject(text) } else { text };
        let words = each_indexed(telling, &mut post) + each_indexed(source.title.as_deref().unwrap_or_default(), post);
        let name = speaker.iter().filter(|name| !ROLES.iter().any(|role| name.eq_ignore_ascii_case(role)));
        let name = name.flat_map(|name| terms(name)).next();
        let source = number(&mut self.sources, (source.kind, source.id.clone()));
        self.orders.resize_with(self.sources.len(), Vec::new);
        let order = &mut self.orders[source as usize];
        let nth = order.partition_point(|other| self.entries[*other as usize].place <= place);
        let (before, after) =
            (nth.checked_sub(1).map_or(NONE, |nth| order[nth]), order.get(nth).copied().unwrap_or(NONE));
        order.insert(nth, slot);
        self.entries.push(Entry {
            id: *id,
            fingerprint,
            place,
            day: at.utc().date_naive(),
            vector: vector.into(),
            source,
            agent: agent_name.clone().map_or(NONE, |name| number(&mut self.agents, name)),
            speaker: name.map_or(NONE, |name| number(&mut self.speakers, name)),
            before,
            after,
            words: words.try_into().unwrap_or(u16::MAX),
            tier: *tier,
            live: true,
            pinned: *pinned,
            has_question: text.contains(['?', '？']),
            ends_in_question: text.trim_end().ends_with(['?', '？']),
            tells_time: OF_TIME.is_match(text),
            tells_of_oneself: OF_ONESELF.is_match(text),
        });
        self.slots.insert(*id, slot);
        self.link(before, slot);
        self.link(slot, after);
    }

    pub fn remove(&mut self, id: PassageId) {
        let Some(slot) = self.slots.remove(&id) else { return };
        let entry = &mut self.entries[slot as usize];
        (entry.live, entry.vector) = (false, Box::default());
        let (before, after, place, order) =
            (entry.before, entry.after, entry.place, &mut self.orders[entry.source as usize]);
        let start = order.partition_point(|other| self.entries[*other as usize].place < place);
        if let Some(nth) = order[start..].iter().position(|other| *other == slot) {
            order.remove(start + nth);
        }
        self.link(before, after);
    }

    fn link(&mut self, first: u32, second: u32) {
        if let Some(entry) = self.entries.get_mut(first as usize) {
            entry.after = second;
        }
        if let Some(entry) = self.entries.get_mut(second as usize) {
            entry.before = first;
        }
    }
}

fn number<K: Hash + Eq>(numbers: &mut HashMap<K, u32>, key: K) -> u32 {
    let next = numbers.len() as u32;
    *numbers.entry(key).or_insert(next)
}
