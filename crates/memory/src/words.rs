//! From a text to the terms by which it is found.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// A longer word, such as a hash, is known by its start.
const TERM_BYTES: usize = 40;
/// Particles, pronouns and question words, at which a Chinese question is cut into words.
const STOP_CHARACTERS: &str = "的了吗呢吧啊我你他她它们是在有和与这那哪什么怎请个就都也很把被给";
/// Forms that the stemmer does not bring together.
const IRREGULAR: &str = "went:go gone:go made:make took:take taken:take got:get gotten:get bought:buy met:meet \
    ran:run saw:see seen:see gave:give given:give wrote:write written:write won:win lost:lose found:find felt:feel \
    told:tell said:say began:begin begun:begin built:build brought:bring came:come chose:choose chosen:choose \
    drove:drive driven:drive ate:eat eaten:eat flew:fly flown:fly grew:grow grown:grow heard:hear held:hold kept:keep \
    knew:know known:know paid:pay sent:send sold:sell spent:spend spoke:speak taught:teach thought:think broke:break \
    broken:break drew:draw drawn:draw sang:sing swam:swim children:child people:person women:woman men:man";

static STOP_WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("stop_words.txt").split_whitespace().collect());
static REGULAR: LazyLock<HashMap<&str, &str>> =
    LazyLock::new(|| IRREGULAR.split(' ').filter_map(|pair| pair.split_once(':')).collect());

/// What to look for: stems, and pairs of characters in the scripts that have no spaces.
pub fn terms(text: &str) -> Vec<String> {
    let mut terms = Vec::new();
    for (run, unspaced) in runs(&folded(text)) {
        if !unspaced {
            terms.extend(stem(run).map(Cow::into_owned));
            continue;
        }
        for word in run.split(|it| STOP_CHARACTERS.contains(it)).filter(|word| !word.is_empty()) {
            match word.chars().nth(1) {
                Some(_) => terms.extend(grams(word, 2).map(str::to_owned)),
                None => terms.push(word.to_owned()),
            }
        }
    }
    terms
}

/// Most facts start by naming the user, which tells none of them from another.
pub(crate) fn without_subject(fact: &str) -> &str {
    let starts = ["The user", "the user", "User", "用户"];
    starts
        .iter()
        .find_map(|start| fact.strip_prefix(start))
        .filter(|rest| !rest.starts_with(|it: char| it.is_ascii_alphabetic()))
        .unwrap_or(fact)
}

/// Every term that finds the text. Returns its length in words.
pub(crate) fn each_indexed(text: &str, mut take: impl FnMut(&str)) -> usize {
    let mut length = 0;
    for (run, unspaced) in runs(&folded(text)) {
        if unspaced {
            grams(run, 1).chain(grams(run, 2)).for_each(&mut take);
            length += run.chars().count().div_ceil(2);
        } else if let Some(stem) = stem(run) {
            take(&stem);
            length += 1;
        }
    }
    length
}

/// In lower case, without accents, and with full-width letters made plain.
fn folded(text: &str) -> String {
    let plain: String = match text.is_ascii() {
        true => text.to_ascii_lowercase(),
        false => {
            text.nfkd().filter(|it| !('\u{300}'..='\u{36f}').contains(it)).nfc().flat_map(char::to_lowercase).collect()
        }
    };
    if plain.contains(['#', '+']) { plain.replace("c++", "cplusplus").replace("c#", "csharp") } else { plain }
}

/// Each run of letters, and whether its script has no spaces.
pub(crate) fn runs(mut text: &str) -> impl Iterator<Item = (&str, bool)> {
    let is_letter = |it: char| it.is_alphanumeric() || is_combining_mark(it);
    std::iter::from_fn(move || {
        text = text.trim_start_matches(|it| !is_letter(it));
        let unspaced = is_unspaced(text.chars().next()?);
        let run;
        (run, text) =
            text.split_at(text.find(|it| !is_letter(it) || is_unspaced(it) != unspaced).unwrap_or(text.len()));
        Some((run, unspaced))
    })
}

/// Thai, Lao, Burmese, Khmer, kana, Han and, since particles cling to its words, Hangul.
fn is_unspaced(letter: char) -> bool {
    matches!(u32::from(letter), 0xe00..=0xeff | 0x1000..=0x109f | 0x1780..=0x17ff | 0x3005..=0x30ff | 0x3400..=0x9fff
        | 0xac00..=0xd7af | 0xf900..=0xfaff | 0x20000..=0x323af)
}

fn stem(word: &str) -> Option<Cow<'_, str>> {
    let word = REGULAR.get(word).copied().unwrap_or(&word[..word.floor_char_boundary(TERM_BYTES)]);
    (!STOP_WORDS.contains(word)).then(|| Stemmer::create(Algorithm::English).stem(word))
}

fn grams(run: &str, size: usize) -> impl Iterator<Item = &str> {
    let ends = run.char_indices().map(|(at, letter)| at + letter.len_utf8()).skip(size - 1);
    run.char_indices().zip(ends).map(|((start, _), end)| &run[start..end])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn forms_of_a_word_meet_and_small_words_go() {
        assert_eq!(terms("She bought the CAFÉS' ｐａｉｎｔｉｎｇｓ"), terms("buying a cafe\u{301} painted"));
        assert_eq!(terms("C, C# and C++"), ["c", "csharp", "cplusplus"]);
        assert_eq!(terms("我的帆船停在Falmouth吗？猫"), ["帆船", "船停", "falmouth", "猫"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_text_is_found_by_all_of_its_own_terms(text in r"([a-z]{1,50}| |的|杭|州|é|한|ก|\PC){0,40}") {
            let mut indexed = HashSet::new();
            each_indexed(&text, |term| _ = indexed.insert(term.to_owned()));
            prop_assert!(terms(&text).iter().all(|term| indexed.contains(term)));
        }
    }
}
