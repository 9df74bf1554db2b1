//! Words into lines and tables, in the order in which they are drawn.

use std::collections::{BTreeMap, HashMap};

use super::ruled;
use super::words::{self, Area, Point, Word};

/// A wider gap, as a part of the font's size, is between two cells.
const GUTTER: f32 = 0.9;
/// With more lines, what stands beside other text is a column of the page.
const MOST_CELL_LINES: usize = 6;
/// Cells that are all this long are lines of text in columns.
const PROSE_LETTERS: usize = 32;
/// Stands for the row of dots in a table of contents.
pub(super) const LEADER: &str = " … ";
const BULLETS: &str = "•◦▪■●○‣⁃∙·–-*";

pub(super) enum Block {
    Line(Line),
    /// Rows of cells of lines.
    Table(Vec<Vec<Vec<Line>>>),
}

#[derive(Clone)]
pub(super) struct Line {
    pub text: String,
    pub left: f32,
    pub right: f32,
    pub baseline: f32,
    pub size: f32,
    pub first_word_width: f32,
    pub is_bold: bool,
    pub is_fixed: bool,
}

/// Cells side by side, each with its lines. Most rows are one line of text.
type Row = Vec<Vec<Line>>;

pub(super) fn blocks(words: Vec<Word>, rules: &[Area], dots: &[Point]) -> Vec<Block> {
    let turn = commonest(words.iter().map(|word| (word.turn, word.text.len()))).unwrap_or(0);
    let (mut tables, mut in_table) = (HashMap::new(), vec![false; words.len()]);
    for cells in ruled::tables(&words, rules, turn) {
        cells.iter().flatten().flatten().for_each(|word| in_table[*word] = true);
        let lines = |cell: &Vec<usize>| lines(&cell.iter().map(|it| words[*it].clone()).collect::<Vec<_>>(), f32::MAX);
        let rows = cells.iter().map(|row| row.iter().map(lines).collect()).collect();
        tables.insert(cells.iter().flatten().flatten().min().copied(), split_unruled_rows(rows));
    }
    let (mut blocks, mut loose) = (Vec::new(), Vec::new());
    for (index, word) in words.into_iter().enumerate() {
        if let Some(table) = tables.remove(&Some(index)) {
            add_loose(&std::mem::take(&mut loose), dots, &mut blocks);
            blocks.push(Block::Table(table));
        }
        loose.extend((!in_table[index]).then_some(word));
    }
    add_loose(&loose, dots, &mut blocks);
    blocks
}

/// The one with the greatest weight.
pub(super) fn commonest<T: Ord>(weighed: impl Iterator<Item = (T, usize)>) -> Option<T> {
    let mut totals = BTreeMap::new();
    weighed.for_each(|(value, weight)| *totals.entry(value).or_insert(0) += weight);
    totals.into_iter().rev().max_by_key(|(_, total)| *total).map(|(value, _)| value)
}

pub(super) fn is_bullet(word: &str) -> bool {
    word.chars().count() == 1 && BULLETS.contains(word)
}

/// Such as `3.`, `b)` or `[12]`.
pub(super) fn is_label(word: &str) -> bool {
    let inner = word.trim_start_matches(['(', '[']).strip_suffix(['.', ')', ']']).unwrap_or_default();
    let is_letter = inner.len() == 1 && inner.starts_with(|it: char| it.is_ascii_lowercase());
    is_letter || (inner.len() <= 3 && inner.parse::<u16>().is_ok())
}

/// Cut at each gap that is wider than `gutter` times the size.
fn lines(words: &[Word], gutter: f32) -> Vec<Line> {
    let continues = |last: &Word, word: &Word| {
        let gap = (word.left - last.right).max(last.left - word.right) / word.size.max(last.size);
        // Justified text has wide spaces, and code is lined up with them.
        let widest = if word.follows_space && !word.is_fixed {
            1.4 * gutter
        } else if word.is_fixed && last.is_fixed {
            2.0 * gutter
        } else {
            gutter
        };
        last.is_level_with(word)
            && (gap < widest || (is_bullet(&last.text) && last.text != "-" && last.text != "–" && gap < 4.0))
    };
    let line = |words: &[Word]| {
        let main = words.iter().max_by_key(|word| word.text.len())?;
        let first = words.first()?;
        let letters = if first.text.starts_with(words::has_no_spaces) { first.text.chars().count() } else { 1 };
        Some(Line {
            text: shorten_leader(words::join(words)),
            left: words.iter().map(|word| word.left).reduce(f32::min)?,
            right: words.iter().map(|word| word.right).reduce(f32::max)?,
            baseline: main.baseline,
            size: main.size,
            first_word_width: (first.right - first.left) / letters as f32,
            is_bold: words.iter().all(|word| word.is_bold),
            is_fixed: words.iter().all(|word| word.is_fixed),
        })
    };
    words.chunk_by(continues).filter_map(line).collect()
}

fn shorten_leader(text: String) -> String {
    let Some(start) = text.find(". . . . .").or_else(|| text.find("......")) else { return text };
    format!("{}{LEADER}{}", text[..start].trim_end(), text[start..].trim_start_matches(['.', ' ']))
}

/// Some tables have lines between their columns, but only above and below their body.
fn split_unruled_rows(rows: Vec<Row>) -> Vec<Row> {
    let is_several = |row: &Row| row[0].len() >= 3 && row.iter().all(|cell| cell.len() == row[0].len());
    let has_few = rows.len() <= 4;
    let split = |row: Row| match has_few && is_several(&row) {
        true => (0..row[0].len()).map(|index| row.iter().map(|cell| vec![cell[index].clone()]).collect()).collect(),
        false => vec![row],
    };
    rows.into_iter().flat_map(split).collect()
}

fn add_loose(words: &[Word], dots: &[Point], blocks: &mut Vec<Block>) {
    let mut rows = Vec::new();
    for mut line in lines(words, GUTTER) {
        let (left, size) = (line.left, line.size);
        let margin =
            Area { left: left - 2.0 * size, top: line.baseline - 0.7 * size, right: left, bottom: line.baseline };
        if dots.iter().take(2000).any(|dot| margin.holds(*dot)) {
            line.text.insert_str(0, "• ");
        }
        place(line, &mut rows);
    }
    let mut rest = rows.as_slice();
    while let [first, ..] = rest {
        let (length, columns) = aligned_rows(rest);
        let (table, after) = rest.split_at(length.max(1));
        rest = after;
        let full = table.iter().filter(|row| row.len() > 1).count();
        let is_list = columns.len() == 2
            && table.iter().all(|row| row.len() == 1 || is_label(&row[0][0].text) || is_bullet(&row[0][0].text));
        let is_contents = table.iter().flatten().flatten().any(|line| line.text.contains(LEADER));
        let is_code = table.iter().flatten().flatten().all(|line| line.is_fixed);
        if columns.len() < 2 || full < if columns.len() == 2 { 3 } else { 2 } || is_list || is_code || is_contents {
            let rows = if length == 0 { std::slice::from_ref(first) } else { table };
            blocks.extend(rows.iter().flat_map(as_text).map(Block::Line));
            continue;
        }
        let mut cells = vec![vec![Vec::new(); columns.len()]; table.len()];
        for (row, cell) in table.iter().enumerate().flat_map(|(index, row)| row.iter().map(move |it| (index, it))) {
            let column = columns.iter().position(|(_, right)| extent(cell).0 < *right).unwrap_or(columns.len() - 1);
            cells[row][column].extend(cell.iter().cloned());
        }
        let column = |index: usize| cells.iter().flat_map(move |row: &Row| &row[index]);
        let is_long =
            |index| column(index).filter(|it| it.text.len() >= PROSE_LETTERS).count() * 3 > column(index).count() * 2;
        if (0..columns.len()).all(is_long) {
            blocks.extend((0..columns.len()).flat_map(column).cloned().map(Block::Line));
        } else {
            blocks.push(Block::Table(join_headers_to_columns(cells)));
        }
    }
}

/// A spreadsheet sets a header to the left of its cell and numbers to the right, where they may not overlap.
fn join_headers_to_columns(mut rows: Vec<Row>) -> Vec<Row> {
    for column in (1..rows[0].len()).rev() {
        if rows[0].get(column).is_some_and(Vec::is_empty) && rows[1..].iter().all(|row| row[column - 1].is_empty()) {
            for row in &mut rows {
                let right = row.remove(column);
                row[column - 1].extend(right);
            }
        }
    }
    rows
}

/// A table is drawn a cell at a time, so a line goes on with the last cell, starts one beside it, or starts a row.
fn place(line: Line, rows: &mut Vec<Row>) {
    let is_beside = |row: &Row| {
        let baselines = || row.iter().flatten().map(|other| other.baseline);
        row.iter().flatten().all(|other| other.right < line.left)
            && baselines().any(|baseline| line.baseline < baseline + 0.8 * line.size)
    };
    // The lines of a first cell seem to be rows of their own until the next cell starts beside them.
    let stacked =
        rows.iter().rev().take(MOST_CELL_LINES + 1).take_while(|row| row.len() == 1 && is_beside(row)).count();
    let starts_near = |row: &Row| row.iter().flatten().any(|it| it.baseline < line.baseline + 3.0 * line.size);
    if (1..=MOST_CELL_LINES).contains(&stacked) && starts_near(&rows[rows.len() - stacked]) {
        let first = rows.drain(rows.len() - stacked..).flatten().flatten().collect();
        return rows.push(vec![first, vec![line]]);
    }
    if let Some(row) = rows.last_mut().filter(|row| row.len() > 1) {
        if is_beside(row) && starts_near(row) {
            return row.push(vec![line]);
        }
        if let [.., before, cell] = row.as_mut_slice()
            && let Some(above) = cell.last()
            && (0.5..1.7).contains(&((line.baseline - above.baseline) / line.size))
            && line.left > extent(before).1
            && (line.left < above.right && above.left < line.right)
            // An amount does not wrap, so one below it is the next row's.
            && above.text.contains(char::is_alphabetic)
        {
            return cell.push(line);
        }
    }
    rows.push(vec![vec![line]]);
}

/// How many of the first rows have their cells in the same columns, and those columns.
fn aligned_rows(rows: &[Row]) -> (usize, Vec<(f32, f32)>) {
    let (mut columns, mut kept, mut bottom) = (Vec::<(f32, f32)>::new(), (0, Vec::new()), f32::NAN);
    for (index, row) in rows.iter().enumerate() {
        let (top, size) = (row.iter().flatten().map(|it| it.baseline).fold(f32::MAX, f32::min), row[0][0].size);
        let is_near = index == 0 || (0.0..3.5 * size).contains(&(top - bottom));
        // One lone cell may head a group of rows.
        if !is_near || size > 1.2 * rows[0][0][0].size || (row.len() == 1 && (index == 0 || index > kept.0)) {
            break;
        }
        let mut wider: Vec<_> = columns.iter().copied().chain(row.iter().map(|cell| extent(cell))).collect();
        wider.sort_by(|a, b| a.0.total_cmp(&b.0));
        wider.dedup_by(|next, last| (next.0 < last.1).then(|| last.1 = last.1.max(next.1)).is_some());
        if wider.len() < columns.len().max(row.len()) {
            break;
        }
        (columns, bottom) = (wider, row.iter().flatten().map(|it| it.baseline).fold(f32::MIN, f32::max));
        if row.len() > 1 {
            kept = (index + 1, columns.clone());
        }
    }
    kept
}

fn extent(cell: &[Line]) -> (f32, f32) {
    cell.iter().fold((f32::MAX, f32::MIN), |(left, right), line| (left.min(line.left), right.max(line.right)))
}

/// A row that is in no table: what is on one level becomes one line.
fn as_text(row: &Row) -> Vec<Line> {
    let mut lines = Vec::<Line>::new();
    for line in row.iter().flatten() {
        match lines.last_mut() {
            Some(last) if (last.baseline - line.baseline).abs() < 0.55 * line.size => {
                let spaces =
                    if line.is_fixed { ((line.left - last.right) / (0.6 * line.size)).round() as usize } else { 1 };
                let spaces = if last.text.ends_with(' ') { 0 } else { spaces.clamp(1, 80) };
                last.text.extend([" ".repeat(spaces), line.text.clone()]);
                (last.right, last.is_bold) = (line.right, last.is_bold && line.is_bold);
            }
            _ => lines.push(line.clone()),
        }
    }
    lines
}
