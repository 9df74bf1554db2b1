//! Orders passages for a question, and says which of them are relevant to it at all.
//!
//! A score is a weighted sum of signs that each run from 0 to 1. docs/memory.md says where the weights come from.

mod best;

use std::thread;

use brocket_protocol::id::PassageId;
use brocket_protocol::memory::passage::{MemoryTier, Scope, SourceKind};

use self::best::Best;
use crate::dates::Period;
use crate::index::{Entry, Index, NONE};
use crate::question::Question;

/// Meaning counts for this many passages, each by how far it is ahead of the last. So the range of a model's cosines
/// does not matter, and Qdrant's best are all that is needed.
pub const NEAREST: usize = 256;
/// Of a long query, the rarest terms.
const MOST_TERMS: usize = 48;
const SATURATION: f32 = 1.0;
const LENGTH_SHARE: f32 = 0.5;
/// How much of a term's worth reaches the two passages before the one that holds it, and the two after.
const REACH: [f32; 5] = [0.4, 0.6, 1.0, 0.8, 0.6];
/// A speaker's name within a message is mostly a greeting.
const GREETING: f32 = 0.1;
const FULL_LENGTH: u16 = 40;
/// So many vectors are scanned on a thread of their own, while the words are matched.
const LONG_SCAN: usize = 10_000;

mod weight {
    pub const WORDS: f32 = 0.3;
    pub const WORDS_NEARBY: f32 = 3.0;
    pub const ALL_WORDS: f32 = 2.5;
    pub const MEANING: f32 = 2.2;
    pub const ANSWERS_A_MATCH: f32 = 1.3;
    pub const SECOND_AFTER_A_MATCH: f32 = 0.7;
    pub const BEFORE_A_MATCH: f32 = 0.5;
    pub const BEST_OF_SOURCE: f32 = 3.3;
    pub const SPEAKER: f32 = 2.6;
    pub const DATE: f32 = 5.5;
    pub const TELLS_WHEN: f32 = 2.5;
    pub const LENGTH: f32 = 2.5;
    pub const OPENING: f32 = 0.9;
    pub const OF_ONESELF: f32 = 0.5;
    pub const ONLY_ASKS: f32 = -0.6;
    /// What a fact or a document has in place of the four above.
    pub const STANDING: f32 = 3.5;
}

#[derive(Clone, Copy)]
pub struct Filter<'a> {
    pub scope: Scope<'a>,
    pub tiers: &'a [MemoryTier],
    pub except_thread: Option<&'a str>,
    pub relevant_only: bool,
    /// Pinned passages come first, whatever the question.
    pub with_pinned: bool,
    pub limit: usize,
}

/// How near passages are in meaning. `unrelated` is the model's usual cosine of two texts with nothing in common.
pub enum Closeness {
    Unknown,
    /// The question's packed vector, for those in the indexes.
    Scan {
        vector: Vec<u8>,
        unrelated: f32,
    },
    Given {
        cosines: Vec<(PassageId, f32)>,
        unrelated: f32,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Ranked {
    pub id: PassageId,
    pub score: f32,
    pub relevant: bool,
}

#[derive(Clone, Copy, Default)]
struct Signs {
    words: f32,
    nearby: f32,
    /// The rarity of the needed terms that it holds.
    held: f32,
    /// From the cosine of unrelated texts to 1.
    likeness: f32,
    meaning: f32,
}

/// An index, with what is known so far of each entry.
struct Part<'a> {
    index: &'a Index,
    /// Whether the filter lets it through.
    counts: &'a [bool],
    signs: Vec<Signs>,
}

/// The best first.
pub fn rank(indexes: &[&Index], question: &Question, closeness: &Closeness, filter: Filter<'_>) -> Vec<Ranked> {
    let counts: Vec<_> = indexes.iter().map(|index| let_through(index, filter)).collect();
    let parts = indexes.iter().zip(&counts).map(|(index, counts)| Part {
        index,
        counts,
        signs: vec![Signs::default(); counts.len()],
    });
    let mut parts: Vec<_> = parts.collect();
    let nearest = || nearest(indexes, &counts, closeness);
    let is_long_scan =
        matches!(closeness, Closeness::Scan { .. }) && counts.iter().map(Vec::len).sum::<usize>() > LONG_SCAN;
    let (needed, nearest) = thread::scope(|scope| {
        let apart = is_long_scan.then(|| thread::Builder::new().spawn_scoped(scope, nearest).ok()).flatten();
        (match_words(&mut parts, question), apart.and_then(|scan| scan.join().ok()).unwrap_or_else(nearest))
    });
    for Near { part, slot, meaning, likeness } in nearest {
        let signs = &mut parts[part].signs[slot];
        (signs.meaning, signs.likeness) = (meaning, likeness);
    }
    scale(&mut parts);

    // Among equals the newer wins.
    let mut found = Best::new(filter.limit, |(a, first): &(Ranked, &Entry), (b, second)| {
        let pinned = |entry: &Entry| filter.with_pinned && entry.pinned;
        pinned(second).cmp(&pinned(first)).then(b.score.total_cmp(&a.score)).then(second.place.cmp(&first.place))
    });
    parts.iter().for_each(|part| part.score(question, needed, filter, |ranked, entry| found.offer((ranked, entry))));
    found.in_order().into_iter().map(|(ranked, _)| ranked).collect()
}

fn let_through(index: &Index, filter: Filter<'_>) -> Vec<bool> {
    let mut agents = vec![""; index.agents.len()];
    index.agents.iter().for_each(|(name, number)| agents[*number as usize] = name);
    let except = filter.except_thread.and_then(|id| index.sources.get(&(SourceKind::Thread, id.into())));
    let counts = index.entries.iter().map(|entry| {
        entry.live
            && Some(&entry.source) != except
            && filter.tiers.contains(&entry.tier)
            && filter.scope.covers(entry.tier, agents.get(entry.agent as usize).copied())
    });
    counts.collect()
}

/// The rarity of all the needed terms together, and of a term that one passage alone holds.
#[derive(Clone, Copy)]
struct Needed {
    all: f32,
    unique: f32,
}

/// BM25, over the passages that the filter lets through.
fn match_words(parts: &mut [Part<'_>], question: &Question) -> Needed {
    let counted =
        parts.iter().flat_map(|part| part.index.entries.iter().zip(part.counts)).filter(|(_, counts)| **counts);
    let (total, words) =
        counted.fold((0.0, 0u64), |(total, words), (entry, _)| (total + 1.0, words + u64::from(entry.words)));
    let usual_length = (words as f32 / total).max(1.0);
    let holders = |term: &str| parts.iter().map(|part| part.postings(term).count()).sum::<usize>() as f32;
    let mut terms: Vec<_> = question.terms.iter().map(|term| (term, holders(&term.text))).collect();
    // A small memory cannot tell which words are rare, so there all count much alike.
    let rarity = |holders: f32| (1.0 + (total + 100.0) / holders.max(1.0)).ln();
    let all = terms.iter().filter(|(term, _)| !term.optional).map(|(_, holders)| rarity(*holders)).sum();
    terms.retain(|(_, holders)| *holders > 0.0);
    terms.sort_by(|(_, a), (_, b)| a.total_cmp(b));
    terms.truncate(MOST_TERMS);

    for part in parts {
        let (entries, mut reached) = (&part.index.entries, vec![0.0f32; part.signs.len()]);
        for (term, holders) in &terms {
            let (idf, is_name) =
                ((1.0 + (total - holders + 0.5) / (holders + 0.5)).ln(), question.names.contains(&term.text));
            let mut touched = Vec::new();
            for (slot, count) in part.postings(&term.text).collect::<Vec<_>>() {
                let (entry, count) = (&entries[slot as usize], f32::from(count));
                let length = 1.0 - LENGTH_SHARE + LENGTH_SHARE * f32::from(entry.words) / usual_length;
                let share = if is_name && entry.speaker != NONE { GREETING } else { 1.0 };
                let worth = share * idf * count * (SATURATION + 1.0) / (count + SATURATION * length);
                let signs = &mut part.signs[slot as usize];
                signs.words += worth;
                signs.held += if term.optional || is_name { 0.0 } else { rarity(*holders) };
                for (near, reach) in part.around(slot).into_iter().zip(REACH) {
                    if let Some(best) = reached.get_mut(near as usize) {
                        *best = best.max(worth * reach);
                        touched.push(near as usize);
                    }
                }
            }
            for slot in touched {
                part.signs[slot].nearby += std::mem::take(&mut reached[slot]);
            }
            if is_name && !term.optional {
                part.credit_name(&term.text, rarity(*holders));
            }
        }
        // A speaker whom nobody mentions is in no passage's text.
        for name in question.names.iter().filter(|name| terms.iter().all(|(term, _)| term.text != **name)) {
            part.credit_name(name, rarity(0.0));
        }
    }
    Needed { all, unique: rarity(1.0) }
}

/// A passage that is among the nearest in meaning.
struct Near {
    part: usize,
    slot: usize,
    meaning: f32,
    likeness: f32,
}

fn nearest(indexes: &[&Index], counts: &[Vec<bool>], closeness: &Closeness) -> Vec<Near> {
    let (Closeness::Scan { unrelated, .. } | Closeness::Given { unrelated, .. }) = closeness else { return Vec::new() };
    let mut best = Best::new(NEAREST, |a: &(f32, usize, usize), b| b.0.total_cmp(&a.0));
    for (part, (index, counts)) in indexes.iter().zip(counts).enumerate() {
        match closeness {
            Closeness::Scan { vector, .. } => {
                let entries =
                    index.entries.iter().enumerate().filter(|(slot, it)| counts[*slot] && !it.vector.is_empty());
                entries.for_each(|(slot, entry)| best.offer((brocket_embed::dot(vector, &entry.vector), part, slot)));
            }
            Closeness::Given { cosines, .. } => {
                let known =
                    cosines.iter().filter_map(|(id, cosine)| Some((*cosine, part, *index.slots.get(id)? as usize)));
                known.filter(|(.., slot)| counts[*slot]).for_each(|known| best.offer(known));
            }
            Closeness::Unknown => {}
        }
    }
    let best = best.in_order();
    let floor = best.get(NEAREST - 1).map_or(*unrelated, |last| unrelated.max(last.0));
    let near = |(cosine, part, slot): (f32, _, _)| Near {
        part,
        slot,
        meaning: (cosine - floor).max(0.0),
        likeness: (cosine - unrelated) / (1.0 - unrelated),
    };
    best.into_iter().map(near).collect()
}

/// Makes the greatest of each of three signs 1.
fn scale(parts: &mut [Part<'_>]) {
    let greater = |most: [f32; 3], it: &Signs| [most[0].max(it.words), most[1].max(it.nearby), most[2].max(it.meaning)];
    let [words, nearby, meaning] = parts.iter().flat_map(|part| &part.signs).fold([f32::MIN_POSITIVE; 3], greater);
    for signs in parts.iter_mut().flat_map(|part| &mut part.signs) {
        (signs.words, signs.nearby, signs.meaning) =
            (signs.words / words, signs.nearby / nearby, signs.meaning / meaning);
    }
}

impl<'a> Part<'a> {
    fn postings(&self, term: &str) -> impl Iterator<Item = (u32, u16)> {
        self.index.postings.get(term).into_iter().flatten().copied().filter(|(slot, _)| self.counts[*slot as usize])
    }

    /// A name is held by what its bearer said, and by what mentions them.
    fn credit_name(&mut self, name: &str, rarity: f32) {
        let (speaker, entries) = (self.index.speakers.get(name), &self.index.entries);
        let mentions =
            self.postings(name).map(|(slot, _)| slot as usize).filter(|slot| Some(&entries[*slot].speaker) != speaker);
        let said = (0..entries.len()).filter(|slot| Some(&entries[*slot].speaker) == speaker);
        for slot in mentions.chain(said).collect::<Vec<_>>() {
            self.signs[slot].held += rarity;
        }
    }

    /// The entry in the middle of its four neighbours.
    fn around(&self, slot: u32) -> [u32; 5] {
        let (entries, Entry { before, after, .. }) = (&self.index.entries, &self.index.entries[slot as usize]);
        let first = entries.get(*before as usize).map_or(NONE, |entry| entry.before);
        [first, *before, slot, *after, entries.get(*after as usize).map_or(NONE, |entry| entry.after)]
    }

    /// How well an entry matches by itself.
    fn own(&self, slot: u32) -> f32 {
        self.signs.get(slot as usize).map_or(0.0, |signs| (signs.words + signs.meaning) / 2.0)
    }

    fn score(&self, question: &Question, needed: Needed, filter: Filter<'_>, mut found: impl FnMut(Ranked, &'a Entry)) {
        let (entries, mut best) = (&self.index.entries, vec![0.0f32; self.index.sources.len()]);
        for (entry, slot) in entries.iter().zip(0..) {
            best[entry.source as usize] = best[entry.source as usize].max(self.own(slot));
        }
        let named: Vec<_> = question.names.iter().filter_map(|name| self.index.speakers.get(name).copied()).collect();
        let lengths: Vec<_> = (0..=FULL_LENGTH)
            .map(|words| weight::LENGTH * f32::from(words).ln_1p() / f32::from(FULL_LENGTH).ln_1p())
            .collect();
        // Neighbours are mostly of one day.
        let mut last_day = None;
        let mut nearness = |period: Period, day| match last_day {
            Some((last, nearness)) if last == day => nearness,
            _ => last_day.insert((day, period.nearness(day))).1,
        };
        let when = |holds: bool, weight: f32| if holds { weight } else { 0.0 };
        for ((entry, signs), slot) in
            entries.iter().zip(&self.signs).zip(0..).filter(|(_, slot)| self.counts[*slot as usize])
        {
            let is_episode = entry.tier == MemoryTier::Episode;
            let date = question.period.filter(|_| is_episode).map_or(0.0, |period| nearness(period, entry.day));
            let is_named = named.contains(&entry.speaker);
            let is_of_user = matches!(entry.tier, MemoryTier::Fact | MemoryTier::Profile);
            let relevant = is_relevant(entry.tier, signs, needed, date)
                || (is_of_user && question.asks_of_oneself && question.terms.iter().all(|term| term.optional))
                || (filter.with_pinned && entry.pinned);
            if !relevant && (filter.relevant_only || (best[entry.source as usize] == 0.0 && date < 0.1 && !is_named)) {
                continue;
            }
            let [second, before, _, after, _] = self.around(slot);
            let is_answer = entries.get(before as usize).is_some_and(|before| before.has_question);
            let by_itself = if is_episode {
                lengths[usize::from(entry.words.min(FULL_LENGTH))]
                    + when(second == NONE, weight::OPENING)
                    + when(entry.tells_of_oneself, weight::OF_ONESELF)
                    + when(entry.ends_in_question, weight::ONLY_ASKS)
            } else {
                weight::STANDING
            };
            let score = by_itself
                + weight::WORDS * signs.words
                + weight::WORDS_NEARBY * signs.nearby
                + when(needed.all > 0.0 && signs.held > needed.all * 0.999, weight::ALL_WORDS)
                + weight::MEANING * signs.meaning
                + when(is_answer, weight::ANSWERS_A_MATCH * self.own(before))
                + weight::SECOND_AFTER_A_MATCH * self.own(second)
                + weight::BEFORE_A_MATCH * self.own(after)
                + weight::BEST_OF_SOURCE * best[entry.source as usize]
                + when(is_named, weight::SPEAKER)
                + weight::DATE * date
                + when(question.asks_when && entry.tells_time, weight::TELLS_WHEN);
            found(Ranked { id: entry.id, score, relevant }, entry);
        }
    }
}

/// A fact is short and was chosen to be kept, so less will do for it.
fn is_relevant(tier: MemoryTier, signs: &Signs, needed: Needed, date: f32) -> bool {
    let (share, rare_terms, likeness) = match tier {
        MemoryTier::Episode | MemoryTier::Document => (0.4, 4.0, 0.42),
        MemoryTier::Fact | MemoryTier::Profile => (0.2, 2.0, 0.25),
    };
    // As in "What did we discuss yesterday?", or a search for "chat".
    if needed.all == 0.0 {
        return date == 1.0 || signs.words > 0.0 || signs.likeness >= likeness;
    }
    signs.likeness >= likeness
        || signs.held >= (needed.all * share).min(needed.unique * rare_terms) * (1.0 - date / 2.0)
}

#[cfg(test)]
mod tests;
