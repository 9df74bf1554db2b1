//! OpenDocument spreadsheets, which store each cell's text as it is shown.

use std::collections::HashSet;

use super::xml::{self, Attributes, Piece};
use super::{MOST_COLUMNS, Sheet, address};
use crate::{Why, kind, package};

/// One short element can repeat a cell over a whole sheet.
const MOST_CELLS: u64 = 10_000_000;

#[derive(Default)]
struct Reader {
    sheets: Vec<Sheet>,
    style: String,
    hidden_styles: HashSet<String>,
    row: u32,
    row_repeats: u32,
    /// The row's cells: the first column, how many, and the text.
    cells: Vec<(usize, usize, String)>,
    column: usize,
    column_repeats: usize,
    /// What stands in for the cell's text: a date in full, or a value where no text is stored.
    date: Option<String>,
    value: Option<String>,
    text: String,
    /// The comment or drawing that is being read, and how many elements of it are open.
    note: Option<(String, usize)>,
    in_paragraph: bool,
    total: u64,
}

pub(super) fn read(bytes: &[u8]) -> Result<Vec<Sheet>, Why> {
    let (content, mut reader) = (kind::decode(&package::part(bytes, "content.xml")?, None), Reader::default());
    xml::walk(&content, |piece| {
        match piece {
            Piece::Open(name, attributes) => reader.open(name, &attributes),
            Piece::Text(text) => reader.write(text),
            Piece::Close(name) => reader.close(name)?,
        }
        Ok(())
    })?;
    Ok(reader.sheets)
}

impl Reader {
    fn open(&mut self, name: &str, attributes: &Attributes) {
        if let Some((_, depth)) = &mut self.note {
            *depth += 1;
        }
        match name {
            "p" | "h" => {
                self.in_paragraph = true;
                self.write("\n");
            }
            "s" | "tab" => self.write(" "),
            "line-break" => self.write("\n"),
            _ if self.note.is_some() => {}
            "annotation" => {
                self.note = Some((format!("Comment on {}:", address(self.row.saturating_add(1), self.column)), 1))
            }
            "frame" | "custom-shape" => self.note = Some(("Text box:".to_owned(), 1)),
            "style" => self.style = attributes.text("name").unwrap_or_default(),
            "table-properties" if attributes.text("display").is_some_and(|shown| shown == "false") => {
                self.hidden_styles.insert(self.style.clone());
            }
            "table" => {
                let hidden = attributes.text("style-name").is_some_and(|style| self.hidden_styles.contains(&style));
                self.sheets.push(Sheet { hidden, ..Sheet::named(&attributes.text("name").unwrap_or_default()) });
                self.row = 0;
            }
            "table-row" => {
                (self.column, self.row_repeats) = (0, attributes.number("number-rows-repeated").unwrap_or(1))
            }
            "table-cell" | "covered-table-cell" => {
                self.column_repeats = attributes.number("number-columns-repeated").unwrap_or(1) as usize;
                self.date = attributes.text("date-value").map(|date| super::exported::date(&date));
                self.value = attributes.text("value").or_else(|| attributes.text("string-value"));
                self.text.clear();
            }
            _ => {}
        }
    }

    fn write(&mut self, text: &str) {
        if self.in_paragraph {
            self.note.as_mut().map_or(&mut self.text, |(note, _)| note).push_str(text);
        }
    }

    fn close(&mut self, name: &str) -> Result<(), Why> {
        self.in_paragraph &= !matches!(name, "p" | "h");
        let Some(sheet) = self.sheets.last_mut() else { return Ok(()) };
        if let Some((_, depth)) = &mut self.note {
            *depth = depth.saturating_sub(1);
            let ended = self.note.take_if(|(_, depth)| *depth == 0).map(|(note, _)| note);
            sheet.notes.extend(ended.filter(|note| !note.trim_end().ends_with("box:")));
        } else if matches!(name, "table-cell" | "covered-table-cell") {
            let shown = Some(std::mem::take(&mut self.text)).filter(|text| !text.trim().is_empty());
            if let Some(text) = self.date.take().or(shown).or(self.value.take()) {
                self.cells.push((self.column, self.column_repeats.min(MOST_COLUMNS), text));
            }
            self.column += self.column_repeats;
        } else if name == "table-row" {
            let filled: u64 = self.cells.iter().map(|(_, repeats, _)| *repeats as u64).sum();
            self.total = self.total.saturating_add(filled.saturating_mul(self.row_repeats.into()));
            if self.total > MOST_CELLS {
                return Err(Why::TooManyCells(MOST_CELLS));
            }
            let next = self.row.saturating_add(self.row_repeats);
            for row in (self.row..next).take_while(|_| filled > 0) {
                for (first, repeats, text) in &self.cells {
                    (*first..first + repeats).for_each(|column| sheet.put(row, column, text));
                }
            }
            self.cells.clear();
            self.row = next;
        }
        Ok(())
    }
}
