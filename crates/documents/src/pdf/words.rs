//! Letters into words, and words into a line of text. Many files draw no spaces, so a gap is one.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use super::font::Font;

/// As a part of the font's size. Kerning stays below it, and the tightest spaces above.
const SPACE: f32 = 0.14;

#[derive(Clone, Copy)]
pub(super) struct Point {
    pub x: f32,
    pub y: f32,
}

#[derive(Clone, Copy)]
pub(super) struct Area {
    pub left: f32,
    pub top: f32,
    pub right: f32,
    pub bottom: f32,
}

/// Its place is on a page that has been turned until it reads from left to right.
#[derive(Clone)]
pub(super) struct Word {
    pub text: String,
    pub left: f32,
    pub right: f32,
    pub baseline: f32,
    pub size: f32,
    /// In degrees.
    pub turn: i16,
    pub is_bold: bool,
    pub is_fixed: bool,
    pub follows_space: bool,
}

#[derive(Default)]
pub(super) struct Words {
    words: Vec<Word>,
    after_space: bool,
    /// What the last letter's settings leave between letters.
    spacing: f32,
}

impl Point {
    pub fn distance(self, other: Self) -> f32 {
        (self.x - other.x).hypot(self.y - other.y)
    }

    pub fn turned(self, degrees: i16) -> Self {
        let (sin, cos) = f32::from(degrees).to_radians().sin_cos();
        Self { x: self.x * cos + self.y * sin, y: self.y * cos - self.x * sin }
    }
}

impl Area {
    pub fn around(points: impl Iterator<Item = Point>) -> Self {
        let nothing = Self { left: f32::MAX, top: f32::MAX, right: f32::MIN, bottom: f32::MIN };
        points.fold(nothing, |it, Point { x, y }| Self {
            left: it.left.min(x),
            top: it.top.min(y),
            right: it.right.max(x),
            bottom: it.bottom.max(y),
        })
    }

    pub fn corners(self) -> [Point; 2] {
        [Point { x: self.left, y: self.top }, Point { x: self.right, y: self.bottom }]
    }

    pub fn within(self, other: Self) -> Self {
        let (left, top) = (self.left.max(other.left), self.top.max(other.top));
        Self { left, top, right: self.right.min(other.right), bottom: self.bottom.min(other.bottom) }
    }

    pub fn grown(self, by: f32) -> Self {
        Self { left: self.left - by, top: self.top - by, right: self.right + by, bottom: self.bottom + by }
    }

    pub fn holds(self, point: Point) -> bool {
        (self.left..=self.right).contains(&point.x) && (self.top..=self.bottom).contains(&point.y)
    }

    pub fn width(self) -> f32 {
        self.right - self.left
    }

    pub fn height(self) -> f32 {
        self.bottom - self.top
    }

    pub fn middle(self) -> Point {
        Point { x: self.left.midpoint(self.right), y: self.top.midpoint(self.bottom) }
    }
}

impl Word {
    pub fn middle(&self) -> Point {
        Point { x: self.left.midpoint(self.right), y: self.baseline - 0.3 * self.size }
    }

    /// Also when one is raised or lowered, like a footnote's mark.
    pub fn is_level_with(&self, other: &Self) -> bool {
        self.turn == other.turn && (self.baseline - other.baseline).abs() < 0.55 * self.size.max(other.size)
    }
}

impl Words {
    /// The letter starts at `start` and runs towards `ahead` for `length`.
    pub fn add(
        &mut self,
        text: &str,
        (start, ahead): (Point, Point),
        (length, spacing): (f32, f32),
        size: f32,
        font: &Font,
    ) {
        let turn = match (ahead.y - start.y).atan2(ahead.x - start.x).to_degrees().round() as i16 {
            // The text under a scan is as skewed as the scan.
            -3..=3 => 0,
            turn => turn.rem_euclid(360),
        };
        let Point { x: left, y: baseline } = start.turned(turn);
        if text.starts_with(' ') && text.trim().is_empty() {
            self.after_space = true;
        }
        if !(left + baseline + length + size).is_finite() || size <= 0.0 || (self.after_space && text.trim().is_empty())
        {
            return;
        }
        let (is_bold, is_fixed, follows_space) = (font.is_bold, font.is_fixed, std::mem::take(&mut self.after_space));
        let mut word = Word {
            text: text.to_owned(),
            left,
            right: left + length,
            baseline,
            size,
            turn,
            is_bold,
            is_fixed,
            follows_space,
        };
        // Wider spacing is a way to jump to the next column.
        let spread = std::mem::replace(&mut self.spacing, spacing).clamp(0.0, 0.3 * size);
        if let Some(last) = self.words.last_mut().filter(|last| last.is_level_with(&word)) {
            let (after, before) = (word.left - last.right - spread, last.left - word.right);
            let is_next = |gap: f32| (-0.6 * size..SPACE * size).contains(&gap);
            let is_same_size = (last.size - size).abs() < 0.1 * size;
            let backwards = is_right_to_left(text) && is_right_to_left(&last.text);
            let is_same_way = text.is_empty() || is_right_to_left(text) == is_right_to_left(&last.text);
            if !follows_space && is_same_size && is_same_way && (is_next(after) || (backwards && is_next(before))) {
                last.text.insert_str(if backwards && is_next(after) { 0 } else { last.text.len() }, text);
                (last.left, last.right) = (last.left.min(word.left), last.right.max(word.right));
                return;
            }
            // A raised digit that touched its number would change that number.
            let would_merge =
                last.text.ends_with(|it: char| it.is_ascii_digit()) && text.starts_with(|it: char| it.is_ascii_digit());
            if would_merge && !is_same_size && is_next(after) && word.baseline < last.baseline - 0.15 * last.size {
                word.text.insert(0, '^');
            }
        }
        self.words.push(word);
    }

    /// Text that is drawn twice, for a shadow or to seem bold, counts once.
    pub fn finish(mut self) -> Vec<Word> {
        let (mut seen, hasher) = (HashSet::new(), RandomState::new());
        self.words.retain(|word| {
            let (x, y, text) = (word.left.round() as i32, word.baseline.round() as i32, hasher.hash_one(&word.text));
            let mut near =
                (-1..=1).flat_map(|across| (-1..=1).map(move |down| (x.wrapping_add(across), y.wrapping_add(down))));
            let is_copy = word.right - word.left > 3.0 && near.any(|(x, y)| seen.contains(&(x, y, text)));
            seen.insert((x, y, text));
            !is_copy && !word.text.is_empty()
        });
        self.words
    }
}

/// The words of one line, as they are read.
pub(super) fn join(words: &[Word]) -> String {
    let mut order: Vec<_> = words.iter().collect();
    let backwards = words.iter().filter(|word| is_right_to_left(&word.text)).count();
    if backwards > 0 {
        let is_mostly_backwards = backwards * 2 >= words.len();
        order.sort_by(|a, b| if is_mostly_backwards { b.left.total_cmp(&a.left) } else { a.left.total_cmp(&b.left) });
        let is_other_way = |word: &Word| {
            word.text.contains(char::is_alphabetic) && is_right_to_left(&word.text) != is_mostly_backwards
        };
        order.chunk_by_mut(|a, b| is_other_way(a) && is_other_way(b)).for_each(<[_]>::reverse);
    }
    let mut text = order.first().map(|word| word.text.clone()).unwrap_or_default();
    for pair in order.windows(2) {
        let (last, word) = (pair[0], pair[1]);
        let gap = (word.left - last.right).max(last.left - word.right) / word.size.max(last.size);
        let is_unspaced = last.text.ends_with(has_no_spaces) && word.text.starts_with(has_no_spaces);
        if (word.follows_space && backwards == 0) || gap >= if is_unspaced { 0.6 } else { SPACE } {
            text.push(' ');
        }
        text.push_str(&word.text);
    }
    text
}

/// Chinese and Japanese, with their punctuation.
pub(super) fn has_no_spaces(letter: char) -> bool {
    matches!(letter, '\u{2E80}'..='\u{312F}' | '\u{3400}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{FF00}'..='\u{FF9F}')
}

fn is_right_to_left(text: &str) -> bool {
    text.starts_with(|letter: char| matches!(letter, '\u{590}'..='\u{8FF}') && !letter.is_numeric())
}
