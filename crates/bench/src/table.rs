//! The figures, as one Markdown table, and the arithmetic that they share.

use std::cell::RefCell;
use std::fmt;
use std::time::Duration;

#[derive(Default)]
pub struct Table {
    headings: RefCell<Vec<&'static str>>,
    rows: RefCell<Vec<Row>>,
}

struct Row {
    measure: String,
    target: &'static str,
    values: Vec<(&'static str, String)>,
}

#[derive(Clone, Copy)]
pub struct Column<'a> {
    table: &'a Table,
    heading: &'static str,
}

impl Table {
    pub fn column(&self, heading: &'static str) -> Column<'_> {
        if !self.headings.borrow().contains(&heading) {
            self.headings.borrow_mut().push(heading);
        }
        Column { table: self, heading }
    }
}

impl Column<'_> {
    /// It is also shown at once, since the table comes minutes later.
    pub fn put(self, measure: impl Into<String>, target: &'static str, value: String) {
        let (measure, mut rows) = (measure.into(), self.table.rows.borrow_mut());
        eprintln!("{}: {measure}: {value}", self.heading);
        match rows.iter_mut().find(|row| row.measure == measure) {
            Some(row) => row.values.push((self.heading, value)),
            None => rows.push(Row { measure, target, values: vec![(self.heading, value)] }),
        }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (headings, rows) = (self.headings.borrow(), self.rows.borrow());
        if rows.is_empty() {
            return Ok(());
        }
        let mut lines = vec![[&["Measure", "Target"], &headings[..]].concat(), vec!["---"; headings.len() + 2]];
        for row in rows.iter() {
            let value = |heading: &&str| row.values.iter().find(|(of, _)| of == heading).map_or("", |(_, it)| it);
            lines.push([&row.measure, row.target].into_iter().chain(headings.iter().map(value)).collect());
        }
        let width = |place: usize| lines.iter().map(|line| line[place].chars().count()).max().unwrap_or_default();
        for line in &lines {
            for (place, cell) in line.iter().enumerate() {
                write!(f, "| {cell:width$} ", width = width(place))?;
            }
            writeln!(f, "|")?;
        }
        Ok(())
    }
}

/// By nearest rank.
pub fn percentile<T: Ord + Copy + Default>(values: impl IntoIterator<Item = T>, percent: usize) -> T {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_unstable();
    values.get((values.len() * percent).div_ceil(100).saturating_sub(1)).copied().unwrap_or_default()
}

/// As in `4.1 ms, 12 ms`.
pub fn spread<const N: usize>(times: &[Duration], percents: [usize; N]) -> String {
    percents.map(|percent| time(percentile(times.iter().copied(), percent))).join(", ")
}

pub fn time(span: Duration) -> String {
    match span.as_secs_f64() * 1e3 {
        ms @ ..1.0 => format!("{ms:.2} ms"),
        ms @ ..20.0 => format!("{ms:.1} ms"),
        ms @ ..1000.0 => format!("{ms:.0} ms"),
        ms => format!("{:.2} s", ms / 1e3),
    }
}

pub fn mib(bytes: u64) -> String {
    format!("{:.0} MiB", bytes as f64 / f64::from(1 << 20))
}

pub fn mb(bytes: u64) -> String {
    format!("{:.2} MB", bytes as f64 / 1e6)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn under_a_hundred_values_the_99th_percentile_is_the_greatest() {
        assert_eq!([50, 99, 100].map(|percent| percentile([4, 1, 3, 2], percent)), [2, 4, 4]);
        assert_eq!(percentile(1..=1000, 99), 990);
    }
}
