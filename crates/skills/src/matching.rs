//! Which skills suit a task, by the words that they share with it (BM25).

use std::collections::HashMap;

use brocket_protocol::skill::SkillOffer;

const MAX_TASK_BYTES: usize = 4000;
/// A word of the name counts as this many of the description.
const NAME_WEIGHT: f32 = 3.0;
const SATURATION: f32 = 1.2;
const LENGTH_EFFECT: f32 = 0.75;
/// A match this much worse than the best is only noise.
const LEAST_SHARE: f32 = 0.2;
const FILLERS: [&str; 40] = [
    "a", "about", "an", "and", "any", "are", "as", "at", "be", "by", "can", "do", "for", "from", "how", "i", "in",
    "into", "is", "it", "me", "my", "of", "on", "or", "our", "please", "s", "skill", "that", "the", "these", "this",
    "to", "use", "user", "what", "when", "with", "you",
];
/// Longest first.
const ENDINGS: [&str; 14] =
    ["ization", "isation", "ations", "ation", "ysis", "ings", "ing", "ate", "ers", "ies", "ed", "er", "es", "s"];
/// Scripts that put no spaces between words: Thai, kana, Han and Hangul.
const UNSPACED: [(char, char); 4] =
    [('\u{e00}', '\u{e7f}'), ('\u{3040}', '\u{30ff}'), ('\u{3400}', '\u{9fff}'), ('\u{ac00}', '\u{d7af}')];

/// The best first. Skills that share no word with the task are left out.
pub fn rank<'a>(skills: &'a [SkillOffer], task: &str) -> Vec<&'a SkillOffer> {
    let mut wanted = HashMap::new();
    for_each_term(&task[..task.floor_char_boundary(MAX_TASK_BYTES)], |term| {
        let next = wanted.len();
        wanted.entry(term.to_owned()).or_insert(next);
    });
    let count = |skill: &SkillOffer| {
        let (mut hits, mut length) = (Vec::<(usize, f32)>::new(), 0.0_f32);
        for (text, weight) in [(&skill.name, NAME_WEIGHT), (&skill.description, 1.0)] {
            for_each_term(text, |term| {
                length += 1.0;
                let Some(&term) = wanted.get(term) else { return };
                match hits.iter_mut().find(|(known, _)| *known == term) {
                    Some((_, times)) => *times += weight,
                    None => hits.push((term, weight)),
                }
            });
        }
        (hits, length)
    };
    let (counts, mut holders): (Vec<_>, _) = (skills.iter().map(count).collect(), vec![0.0_f32; wanted.len()]);
    counts.iter().flat_map(|(hits, _)| hits).for_each(|(term, _)| holders[*term] += 1.0);
    let all = skills.len() as f32;
    let usual_length = (counts.iter().map(|(_, length)| length).sum::<f32>() / all).max(1.0);
    let score = |(hits, length): &(Vec<(usize, f32)>, f32)| {
        let damping = SATURATION * (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * length / usual_length);
        let rarity = |term: usize| ((all - holders[term] + 0.5) / (holders[term] + 0.5)).ln_1p();
        hits.iter().map(|(term, times)| rarity(*term) * times / (times + damping)).sum::<f32>()
    };
    let mut scored: Vec<_> = counts.iter().map(score).zip(skills).filter(|(score, _)| *score > 0.0).collect();
    scored.sort_by(|one, other| other.0.total_cmp(&one.0).then(other.1.priority.cmp(&one.1.priority)));
    let least = scored.first().map_or(0.0, |(best, _)| best * LEAST_SHARE);
    scored.into_iter().filter(|(score, _)| *score >= least).map(|(_, skill)| skill).collect()
}

/// A term is a word's stem, or two neighbouring characters of a script without spaces.
fn for_each_term(text: &str, mut visit: impl FnMut(&str)) {
    let is_unspaced = |it: char| UNSPACED.iter().any(|(first, last)| (*first..=*last).contains(&it));
    let text = text.to_lowercase();
    let words = text.split(|it: char| !it.is_alphanumeric() || is_unspaced(it));
    words.filter(|word| !word.is_empty() && !FILLERS.contains(word)).for_each(|word| visit(stem(word)));
    if !text.is_ascii() {
        let pairs = text.char_indices().zip(text.char_indices().skip(1));
        for ((start, _), (at, second)) in pairs.filter(|(one, next)| is_unspaced(one.1) && is_unspaced(next.1)) {
            visit(&text[start..at + second.len_utf8()]);
        }
    }
}

/// Enough for `analyse`, `analyzing` and `analysis` to meet.
fn stem(word: &str) -> &str {
    fn cut<'a>(word: &'a str, endings: &[&str]) -> &'a str {
        endings.iter().find_map(|ending| word.strip_suffix(ending).filter(|stem| stem.len() >= 3)).unwrap_or(word)
    }
    if word.ends_with("ss") {
        return word;
    }
    cut(cut(word, &ENDINGS), &["ize", "ise", "yze", "yse", "iz", "is", "yz", "ys", "at", "e", "y"])
}
