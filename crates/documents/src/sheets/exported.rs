//! Text that was given a spreadsheet's name because Excel opens it.

use super::Sheet;
use super::xml::{self, Piece};
use crate::{Source, Why, html, kind};

const SEPARATORS: [u8; 4] = [b'|', b',', b';', b'\t'];
const SAMPLE_ROWS: usize = 50;

/// Each table is a sheet.
pub(super) fn of_html(bytes: &[u8], source: &Source) -> Result<Vec<Sheet>, Why> {
    let page = html::parse(&html::decode(bytes, source))?;
    let sheet = |(index, rows): (usize, Vec<Vec<String>>)| {
        let mut sheet = Sheet::named(&format!("Table {}", index + 1));
        for (cells, row) in rows.iter().zip(0..) {
            cells.iter().enumerate().for_each(|(column, text)| sheet.put(row, column, text));
        }
        sheet
    };
    let sheets: Vec<_> = html::tables(&page).into_iter().enumerate().map(sheet).collect();
    if sheets.is_empty() { Err(Why::NoTable) } else { Ok(sheets) }
}

pub(super) fn of_delimited(bytes: &[u8], source: &Source) -> Result<Sheet, Why> {
    let text = kind::decode(bytes, source.charset.as_deref());
    // Excel takes the separator from such a first line.
    let (stated, text) = match text.as_bytes() {
        [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..] => {
            (Some(*separator), text[5..].trim_start_matches(['\r', '\n']))
        }
        _ => (None, text.as_str()),
    };
    let rows = |separator| {
        csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(separator)
            .from_reader(text.as_bytes())
            .into_records()
    };
    // The right one gives most rows the same number of cells.
    let fit = |separator: &u8| {
        let widths: Vec<_> =
            rows(*separator).take(SAMPLE_ROWS).flatten().map(|row| row.len()).filter(|it| *it > 1).collect();
        widths.iter().map(|width| (widths.iter().filter(|other| *other == width).count(), *width)).max()
    };
    let separator = stated.or_else(|| SEPARATORS.into_iter().max_by_key(fit)).unwrap_or(b',');
    let mut sheet = Sheet::named("Table 1");
    for (cells, row) in rows(separator).zip(0..) {
        cells.map_err(|_| Why::Damaged)?.iter().enumerate().for_each(|(column, text)| sheet.put(row, column, text));
    }
    if sheet.rows.is_empty() { Err(Why::Empty) } else { Ok(sheet) }
}

/// The format of Excel 2003. It counts rows and columns from 1.
pub(super) fn of_excel_xml(bytes: &[u8], source: &Source) -> Result<Vec<Sheet>, Why> {
    let (mut sheets, mut row, mut column, mut merged) = (Vec::new(), 0u32, 0u32, 0);
    let (mut data, mut is_date, mut in_comment) = (None::<String>, false, false);
    xml::walk(&html::decode(bytes, source), |piece| {
        match piece {
            Piece::Open("Worksheet", it) => {
                sheets.push(Sheet::named(&it.text("Name").unwrap_or_default()));
                row = 0;
            }
            Piece::Open("Row", it) => {
                (row, column, merged) = (it.number("Index").unwrap_or(row.saturating_add(1)), 0, 0)
            }
            Piece::Open("Cell", it) => {
                column = it.number("Index").unwrap_or(column.saturating_add(merged).saturating_add(1));
                merged = it.number("MergeAcross").unwrap_or(0);
            }
            Piece::Open("Comment", _) | Piece::Close("Comment") => in_comment = !in_comment,
            Piece::Open("Data", it) if !in_comment => {
                (data, is_date) = (Some(String::new()), it.text("Type").is_some_and(|kind| kind == "DateTime"));
            }
            Piece::Text(text) => data.iter_mut().for_each(|data| data.push_str(text)),
            Piece::Close("Data") => {
                if let (Some(sheet), Some(text)) = (sheets.last_mut(), data.take()) {
                    let text = if is_date { date(&text) } else { text };
                    sheet.put(row.saturating_sub(1), column.saturating_sub(1) as usize, &text);
                }
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok(sheets)
}

/// From XML's `2024-03-01T00:00:00.000`.
pub(super) fn date(stored: &str) -> String {
    stored.split('.').next().unwrap_or_default().trim_end_matches("T00:00:00").replace('T', " ")
}
