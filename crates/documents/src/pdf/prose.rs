//! Lines into paragraphs, headings and lists, judged against the whole document's usual text.

use std::collections::{BTreeSet, HashSet};

use super::flow::{Block, LEADER, Line, commonest, is_bullet, is_label};
use super::words::has_no_spaces;
use crate::markdown;

/// Text that is this much larger than the usual is a heading.
const LARGER: f32 = 1.12;
const LONGEST_HEADING: usize = 200;
const LONGEST_BOLD_HEADING: usize = 90;

pub(super) struct Style {
    size: f32,
    /// From one line to the next, as a part of the size.
    leading: f32,
    is_bold: bool,
    /// In half points.
    heading_sizes: BTreeSet<u32>,
    /// In lower case.
    words: HashSet<String>,
}

impl Style {
    pub fn of<'a>(blocks: impl Iterator<Item = &'a Block> + Clone) -> Self {
        let lines: Vec<_> = blocks.clone().filter_map(line_of).collect();
        let cells = blocks.filter_map(|block| if let Block::Table(rows) = block { Some(rows) } else { None });
        let all = || lines.iter().copied().chain(cells.clone().flatten().flatten().flatten());
        // Where there is little but tables, they are the usual text.
        let has_prose = lines.iter().filter(|line| line.text.len() > 50).count() >= 2;
        let usual = || all().take(if has_prose { lines.len() } else { usize::MAX });
        let size = commonest(usual().map(|line| (half_points(line), line.text.len()))).unwrap_or(20) as f32 / 2.0;
        let steps =
            lines.windows(2).map(|pair| ((pair[1].baseline - pair[0].baseline) / pair[0].size, pair[0].text.len()));
        let steps = steps
            .filter(|(step, _)| (0.9..2.6).contains(step))
            .map(|(step, weight)| ((step * 10.0).round() as u32, weight));
        let is_large = |line: &&&Line| line.size >= LARGER * size && is_wordy(&line.text);
        let words = all().flat_map(|line| {
            let whole = line.text.rsplit_once(' ').filter(|_| line.text.ends_with('-')).map_or(&*line.text, |it| it.0);
            whole.split(|it: char| !it.is_alphabetic() && it != '-')
        });
        Self {
            size,
            leading: commonest(steps).unwrap_or(12) as f32 / 10.0,
            is_bold: commonest(usual().map(|line| (line.is_bold, line.text.len()))).unwrap_or(false),
            heading_sizes: lines.iter().filter(is_large).map(|line| half_points(line)).collect(),
            words: words.map(str::to_lowercase).collect(),
        }
    }

    fn heading_level(&self, lines: &[&Line], text: &str) -> Option<usize> {
        let (first, letters) = (lines.first()?, text.chars().count());
        let is_large =
            self.heading_sizes.contains(&half_points(first)) && letters <= LONGEST_HEADING && lines.len() <= 3;
        let is_bold =
            first.is_bold && !self.is_bold && first.size > 0.95 * self.size && letters <= LONGEST_BOLD_HEADING;
        let stands_out = is_large || (is_bold && !text.ends_with(['.', ',', ';', '。']));
        (stands_out && is_wordy(text) && !text.contains(LEADER))
            .then(|| (self.heading_sizes.range(half_points(first) + 1..).count() + 1).min(6))
    }

    /// Whether `line` goes on with the paragraph, whose column ends at `edge`.
    fn continues(&self, paragraph: &[&Line], line: &Line, edge: f32) -> bool {
        let [.., last] = paragraph else { return false };
        let step = (line.baseline - last.baseline) / line.size;
        if last.text.contains(LEADER) {
            return false;
        }
        if line.is_fixed || last.is_fixed {
            return line.is_fixed && last.is_fixed && (0.5..4.0).contains(&step);
        }
        // Browsers draw upright writing a letter at a time.
        if [last, &line].iter().all(|it| it.text.chars().count() == 1 && it.text.starts_with(has_no_spaces)) {
            return true;
        }
        let is_same_style = (line.size - last.size).abs() < 0.07 * line.size && line.is_bold == last.is_bold;
        let is_open = !last.text.ends_with(['.', '!', '?', ':', '。', '！', '？', '：']);
        let runs_on = is_open && line.text.starts_with(char::is_lowercase);
        let first = line.text.split(' ').next().unwrap_or_default();
        let was_full = last.right + line.first_word_width + 1.5 * line.size > edge;
        let is_indented = line.left > last.left + 0.8 * line.size && !is_open && paragraph.len() > 1;
        let farthest = self.leading.max(1.2) * if runs_on { 1.7 } else { 1.2 };
        let is_below = (0.5..=farthest).contains(&step) && line.left < last.right && last.left < line.right;
        let is_next_column = step < 0.0 && line.left > last.right && runs_on;
        let wraps = runs_on || (was_full && !is_indented && last.right - last.left > 12.0 * last.size);
        is_same_style && !is_bullet(first) && !is_label(first) && (is_next_column || (is_below && wraps))
    }

    /// A hyphen at a line's end stays if the document has the compound, or both its parts as words.
    fn join<'a>(&self, lines: impl IntoIterator<Item = &'a Line>) -> String {
        let mut text = String::new();
        for next in lines.into_iter().map(|line| line.text.as_str()) {
            let stem =
                text.strip_suffix(['-', '\u{AD}', '\u{2010}']).filter(|stem| stem.ends_with(char::is_alphanumeric));
            if let Some(stem) = stem {
                let head = stem.rsplit(|it: char| !it.is_alphabetic()).next().unwrap_or_default().to_lowercase();
                let tail = next.split(|it: char| !it.is_alphabetic()).next().unwrap_or_default();
                let has = |word: &str| self.words.contains(word);
                let is_compound = has(&format!("{head}-{tail}")) || (has(&head) && !has(&format!("{head}{tail}")));
                if !text.ends_with('-') || (tail.starts_with(char::is_lowercase) && !head.is_empty() && !is_compound) {
                    text.pop();
                }
            } else if !(text.is_empty() || (text.ends_with(has_no_spaces) && next.starts_with(has_no_spaces))) {
                text.push(' ');
            }
            text.push_str(next);
        }
        text
    }
}

pub(super) fn write(blocks: &[Block], style: &Style, out: &mut String) {
    let mut paragraph = Vec::new();
    for (index, block) in blocks.iter().enumerate() {
        match block {
            Block::Line(line) => {
                let around = blocks[index.saturating_sub(4)..].iter().take(8).filter_map(line_of);
                let in_column = around.filter(|it| it.left < line.left + 3.0 * line.size && it.right > line.left);
                let edge =
                    in_column.filter(|it| it.size < 1.1 * line.size && it.size > 0.9 * line.size).map(|it| it.right);
                if !style.continues(&paragraph, line, edge.fold(line.right, f32::max)) {
                    write_paragraph(&std::mem::take(&mut paragraph), style, out);
                }
                paragraph.push(line);
            }
            Block::Table(rows) => {
                write_paragraph(&std::mem::take(&mut paragraph), style, out);
                let cells = |row: &Vec<Vec<Line>>| row.iter().map(|lines| markdown::cell(&style.join(lines))).collect();
                markdown::table(rows.iter().map(cells), rows.first().map_or(0, Vec::len), out);
            }
        }
    }
    write_paragraph(&paragraph, style, out);
}

fn write_paragraph(lines: &[&Line], style: &Style, out: &mut String) {
    let Some(first) = lines.first() else { return };
    if first.is_fixed {
        let margin = lines.iter().map(|line| line.left).fold(first.left, f32::min);
        let indent = |line: &Line| " ".repeat((((line.left - margin) / (0.6 * line.size)).round() as usize).min(80));
        // Indented code needs no fence, which the text could close.
        out.extend(lines.iter().map(|line| format!("    {}{}\n", indent(line), line.text)).chain(["\n".to_owned()]));
        return;
    }
    let text = style.join(lines.iter().copied());
    let bulleted = text.split_once(' ').filter(|(mark, _)| is_bullet(mark)).map(|(_, item)| item);
    match (bulleted.or_else(|| text.strip_prefix('•')), style.heading_level(lines, &text)) {
        (Some(item), _) => out.extend(["- ", &markdown::paragraph(item)]),
        (None, Some(level)) => out.extend([&"#".repeat(level), " ", &markdown::line(&text)]),
        (None, None) => out.push_str(&markdown::paragraph(&text)),
    }
    out.push_str("\n\n");
}

fn line_of(block: &Block) -> Option<&Line> {
    if let Block::Line(line) = block { Some(line) } else { None }
}

fn half_points(line: &Line) -> u32 {
    (line.size.min(1000.0) * 2.0).round() as u32
}

fn is_wordy(text: &str) -> bool {
    text.chars().filter(|letter| letter.is_alphabetic()).nth(1).is_some()
}
