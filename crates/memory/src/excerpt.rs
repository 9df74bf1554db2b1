//! The part of a long text that bears on a query.

use std::collections::HashSet;

use crate::words::{each_indexed, terms};

/// At most `most` characters, with an ellipsis where it was cut.
pub fn excerpt(text: &str, query: &str, most: usize) -> String {
    let letters: Vec<char> = text.chars().collect();
    if letters.len() <= most {
        return text.to_owned();
    }
    let (wanted, room): (HashSet<_>, _) = (terms(query).into_iter().collect(), most.saturating_sub(2).max(1));
    let matches = |start: &usize| {
        let mut found = HashSet::new();
        // Its last quarter does not count, so that a match is followed by some of its sentence.
        let window: String = letters[*start..].iter().take(room - room / 4).collect();
        each_indexed(&window, |term| found.extend(wanted.get(term)));
        (found.len(), std::cmp::Reverse(*start))
    };
    let best = (0..letters.len()).step_by(room.div_ceil(4)).max_by_key(matches).unwrap_or_default();
    let (mut start, mut end) = (best, letters.len().min(best + room));
    let gap = |letter: &char| letter.is_whitespace();
    if start > 0 {
        start += letters[start..end].iter().take(room / 8).position(gap).unwrap_or_default();
    }
    if end < letters.len() {
        end -= letters[start..end].iter().rev().take(room / 8).position(gap).unwrap_or_default();
    }
    let mark = |cut: bool| if cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), String::from_iter(&letters[start..end]).trim(), mark(end < letters.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_shows_the_match_wherever_that_is_and_else_the_start() {
        for (filler, word) in [("calm sea ", "Falmouth"), ("风平浪静", "杭州")] {
            for before in 0..60 {
                let text = format!("{}{word} {}", filler.repeat(before), filler.repeat(60 - before));
                let shown = excerpt(&text, word, 110);
                assert!(shown.contains(word) && shown.chars().count() <= 110, "{shown}");
            }
        }
        assert_eq!(excerpt(&"ab ".repeat(20), "x", 11), "ab ab ab…");
        assert_eq!(excerpt("short", "x", 11), "short");
    }
}
