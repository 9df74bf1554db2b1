//! Tables whose cells have lines around them.

use std::collections::BTreeMap;

use super::words::{Area, Point, Word};

/// Lines that are this close are one line, or meet.
const NEAR: f32 = 3.0;
/// With more, the page is a drawing.
const MOST_RULES: usize = 3000;
/// A box with more words is a frame around the page's text.
const MOST_CELL_WORDS: usize = 300;

/// A level or upright line: where it lies across its own direction, and where it starts and ends along it.
#[derive(Clone, Copy)]
struct Rule {
    at: f32,
    from: f32,
    to: f32,
}

impl Rule {
    fn reaches(&self, place: f32) -> bool {
        (self.from - NEAR..=self.to + NEAR).contains(&place)
    }
}

/// For each row and column that holds anything, the indices of its words.
pub(super) type Cells = Vec<Vec<Vec<usize>>>;

/// Only the words with the given turn can be in one.
pub(super) fn tables(words: &[Word], rules: &[Area], turn: i16) -> Vec<Cells> {
    let (mut level, mut upright) = (Vec::new(), Vec::new());
    for rule in rules.iter().map(|rule| Area::around(rule.corners().into_iter().map(|it| it.turned(turn)))) {
        let Point { x, y } = rule.middle();
        if rule.width() > rule.height().max(NEAR) {
            level.push(Rule { at: y, from: rule.left, to: rule.right });
        } else if rule.height() > NEAR {
            upright.push(Rule { at: x, from: rule.top, to: rule.bottom });
        }
    }
    let (mut level, mut upright) = (merged(level), merged(upright));
    if level.len() + upright.len() > MOST_RULES {
        return Vec::new();
    }
    let (mut tables, mut is_free) = (Vec::new(), words.iter().map(|word| word.turn == turn).collect::<Vec<_>>());
    while let Some(first) = upright.pop() {
        let (mut across, mut down) = (Vec::new(), vec![first]);
        let meet = |a: &Rule, b: &Rule| a.reaches(b.at) && b.reaches(a.at);
        let mut known = 0;
        while known < down.len() {
            let (old_across, new_down) = (across.len(), known..);
            across.extend(level.extract_if(.., |rule| down[new_down.clone()].iter().any(|it| meet(rule, it))));
            known = down.len();
            down.extend(upright.extract_if(.., |rule| across[old_across..].iter().any(|it| meet(rule, it))));
        }
        if let Some(cells) = fill(&across, &down, words, &is_free) {
            cells.iter().flatten().flatten().for_each(|word| is_free[*word] = false);
            tables.push(cells);
        }
    }
    tables
}

/// Borders are often drawn a cell at a time.
fn merged(mut rules: Vec<Rule>) -> Vec<Rule> {
    rules.sort_by(|a, b| a.at.total_cmp(&b.at));
    let mut whole = Vec::new();
    for line in rules.chunk_by_mut(|a, b| b.at - a.at < 0.5) {
        line.sort_by(|a, b| a.from.total_cmp(&b.from));
        let start = whole.len();
        for rule in line {
            match whole[start..].last_mut() {
                Some(Rule { to, .. }) if rule.from <= *to + NEAR => *to = to.max(rule.to),
                _ => whole.push(*rule),
            }
        }
    }
    whole
}

/// Where the rules lie, and the ends of those that cross them, since a table may have no outer border.
fn edges(rules: &[Rule], crossing: &[Rule]) -> Vec<f32> {
    let ends = [crossing.iter().map(|it| it.from).reduce(f32::min), crossing.iter().map(|it| it.to).reduce(f32::max)];
    let mut edges: Vec<_> = rules.iter().map(|rule| rule.at).chain(ends.into_iter().flatten()).collect();
    edges.sort_by(f32::total_cmp);
    edges.dedup_by(|next, kept| *next - *kept <= NEAR);
    edges
}

fn fill(across: &[Rule], down: &[Rule], words: &[Word], is_free: &[bool]) -> Option<Cells> {
    let (columns, rows) = (edges(down, across), edges(across, down));
    if columns.len() < 3 || rows.len() < 3 {
        return None;
    }
    // A merged cell lacks the line before it, and its words go to the first of the cells that it covers.
    let slot = |edges: &[f32], rules: &[Rule], place: f32, other: f32| {
        let after = Some(edges.partition_point(|edge| *edge <= place)).filter(|it| (1..edges.len()).contains(it))?;
        let is_drawn =
            |edge: f32| rules.iter().any(|it| (it.at - edge).abs() <= NEAR && (it.from..=it.to).contains(&other));
        Some((0..after).rev().find(|index| is_drawn(edges[*index])).unwrap_or(0))
    };
    let mut found = BTreeMap::<_, BTreeMap<_, Vec<usize>>>::new();
    for (index, word) in words.iter().enumerate().filter(|(index, _)| is_free[*index]) {
        let Point { x, y } = word.middle();
        if let Some((row, column)) = slot(&rows, across, y, x).and_then(|row| Some((row, slot(&columns, down, x, y)?)))
        {
            found.entry(row).or_default().entry(column).or_default().push(index);
        }
    }
    let mut used: Vec<_> = found.values().flat_map(BTreeMap::keys).copied().collect();
    let filled = used.len();
    used.sort_unstable();
    used.dedup();
    let is_frame = found.values().flat_map(BTreeMap::values).any(|cell| cell.len() > MOST_CELL_WORDS);
    // The labels in a chart's grid are few and scattered.
    let is_table = found.len() >= 2 && used.len() >= 2 && filled * 4 > found.len() * used.len() && !is_frame;
    let row = |mut cells: BTreeMap<_, _>| used.iter().map(|column| cells.remove(column).unwrap_or_default()).collect();
    is_table.then(|| found.into_values().map(row).collect())
}
