//! Spreadsheets, as the text that their cells show. Dates are written year first, which reads only one way.

mod excel;
mod exported;
mod ods;
mod xml;

use std::collections::BTreeSet;

use office_oxide::DocumentFormat;
use serde::{Deserialize, Serialize};

use crate::{Source, Why, markdown, office};

const PREVIEW_SHEETS: usize = 100;
const PREVIEW_ROWS: usize = 1000;
const PREVIEW_COLUMNS: usize = 100;
const PREVIEW_BYTES: usize = 4 << 20;
const PREVIEW_CELL_BYTES: usize = 2000;
/// As in Excel.
const MOST_COLUMNS: usize = 16_384;
const MOST_TITLE_ROWS: usize = 10;

#[derive(Clone, Copy)]
pub(crate) enum Format {
    Xlsx,
    Xls,
    Ods,
    /// These three are what programs often export under the name `.xls`.
    Html,
    Delimited,
    ExcelXml,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sheet {
    pub name: String,
    pub hidden: bool,
    /// Those that hold anything.
    pub rows: Vec<Row>,
    /// Comments, text boxes, the words of charts, and what could not be read.
    pub notes: Vec<String>,
    pub truncated: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Row {
    /// The first is 1.
    pub number: u32,
    /// From column A to the last that holds anything.
    pub cells: Vec<String>,
}

impl Sheet {
    fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// Rows come in order. Both numbers start at 0.
    fn put(&mut self, row: u32, column: usize, text: &str) {
        if text.trim().is_empty() || column >= MOST_COLUMNS {
            return;
        }
        let number = row.saturating_add(1);
        if self.rows.last().is_none_or(|last| last.number != number) {
            self.rows.push(Row { number, cells: Vec::new() });
        }
        if let Some(Row { cells, .. }) = self.rows.last_mut() {
            cells.resize(cells.len().max(column + 1), String::new());
            text.trim().clone_into(&mut cells[column]);
        }
    }
}

impl Row {
    fn filled(&self) -> impl Iterator<Item = (usize, &String)> {
        self.cells.iter().enumerate().filter(|(_, text)| !text.is_empty())
    }
}

pub(crate) fn read(bytes: Vec<u8>, format: Format, source: &Source) -> Result<Vec<Sheet>, Why> {
    let sheets = match format {
        Format::Xlsx => office::open(bytes, DocumentFormat::Xlsx)?.as_xlsx().map(excel::of_xlsx).unwrap_or_default(),
        Format::Xls => office::open(bytes, DocumentFormat::Xls)?.as_xls().map(excel::of_xls).unwrap_or_default(),
        Format::Ods => ods::read(&bytes)?,
        Format::Html => exported::of_html(&bytes, source)?,
        Format::Delimited => vec![exported::of_delimited(&bytes, source)?],
        Format::ExcelXml => exported::of_excel_xml(&bytes, source)?,
    };
    if sheets.is_empty() { Err(Why::Damaged) } else { Ok(sheets) }
}

pub(crate) fn to_markdown(sheets: &[Sheet]) -> String {
    let mut text = String::new();
    for sheet in sheets {
        text.extend(["## Sheet: ", &markdown::line(&sheet.name), if sheet.hidden { " (hidden)\n\n" } else { "\n\n" }]);
        // A title above the header would otherwise become the header.
        let titles = sheet.rows.iter().take(MOST_TITLE_ROWS + 1).position(|row| row.filled().count() > 1);
        let (titles, rows) = sheet.rows.split_at(titles.unwrap_or(0));
        for (_, title) in titles.iter().flat_map(Row::filled) {
            text.extend([&markdown::paragraph(title), "\n\n"]);
        }
        let columns: BTreeSet<_> = rows.iter().flat_map(Row::filled).map(|(column, _)| column).collect();
        if let (Some((top, bottom)), Some((left, right))) =
            (rows.first().zip(rows.last()), columns.first().zip(columns.last()))
        {
            text.push_str(&format!("Cells {}:{}\n\n", address(top.number, *left), address(bottom.number, *right)));
            let cell =
                |row: &Row, column: usize| row.cells.get(column).map(|it| markdown::cell(it)).unwrap_or_default();
            let rows = rows.iter().map(|row| columns.iter().map(|column| cell(row, *column)).collect());
            markdown::table(rows, columns.len(), &mut text);
        } else if sheet.notes.is_empty() {
            text.push_str("[Empty.]\n\n");
        }
        for note in &sheet.notes {
            text.extend(["> ", &markdown::paragraph(note), "\n\n"]);
        }
    }
    text
}

/// Each sheet gets an equal share, so that a long one leaves room for those after it.
pub(crate) fn shorten(mut sheets: Vec<Sheet>) -> Vec<Sheet> {
    sheets.truncate(PREVIEW_SHEETS);
    let share = PREVIEW_BYTES / sheets.len().max(1);
    for sheet in &mut sheets {
        let (mut bytes, mut kept) = (0, 0);
        for row in sheet.rows.iter_mut().take(PREVIEW_ROWS) {
            sheet.truncated |= row.cells.len() > PREVIEW_COLUMNS;
            row.cells.truncate(PREVIEW_COLUMNS);
            for cell in &mut row.cells {
                if markdown::cut(cell, PREVIEW_CELL_BYTES) {
                    cell.push('…');
                }
                bytes += cell.len() + 3;
            }
            kept += 1;
            if bytes > share {
                break;
            }
        }
        sheet.truncated |= sheet.rows.len() > kept;
        sheet.rows.truncate(kept);
        sheet.notes.clear();
    }
    sheets
}

/// Such as `B3`, for row number 3 and the column at index 1.
fn address(number: u32, column: usize) -> String {
    let (mut name, mut rest) = (number.to_string(), column + 1);
    while rest > 0 {
        name.insert(0, char::from(b'A' + ((rest - 1) % 26) as u8));
        rest = (rest - 1) / 26;
    }
    name
}
