//! Excel's own formats, which store a number and the way to show it.

use office_oxide::xls::{self, XlsDocument};
use office_oxide::xlsx::{Cell, CellValue, SheetState, XlsxDocument};

use super::{Sheet, address};

pub(super) fn of_xlsx(book: &XlsxDocument) -> Vec<Sheet> {
    let (dates, mut text) = (book.date_style_indices(), String::new());
    // A program that writes formulas may leave them for Excel to work out.
    let is_blank = |cell: &Cell| {
        matches!(&cell.value, CellValue::String(text) if text.is_empty()) || matches!(cell.value, CellValue::Empty)
    };
    let cells = book.worksheets.iter().flat_map(|sheet| &sheet.rows).flat_map(|row| &row.cells);
    let is_uncalculated = cells.filter(|cell| cell.formula().is_some()).all(is_blank);
    let mut sheets = Vec::new();
    for stored in &book.worksheets {
        let mut sheet = Sheet { hidden: !matches!(stored.state, SheetState::Visible), ..Sheet::named(&stored.name) };
        for cell in stored.rows.iter().flat_map(|row| &row.cells) {
            text.clear();
            book.write_cell_value_fast(cell, &mut text, &dates);
            if let CellValue::Number(number) = cell.value {
                let code = || book.styles.as_ref()?.number_format_for(cell.style_index?);
                let counts_hours = || code().is_some_and(|code| code.to_ascii_lowercase().contains("[h"));
                let is_date = cell.style_index.is_some_and(|style| dates.contains(&style));
                text =
                    if is_date && (number < 1.0 || counts_hours()) { clock(number) } else { as_in_excel(text, number) };
            }
            if let Some(formula) = cell.formula().filter(|_| is_uncalculated) {
                text = format!("={formula}");
            }
            sheet.put(cell.reference.row, cell.reference.col as usize, &text);
        }
        sheet.notes.extend(stored.comments.iter().map(|it| format!("Comment on {}: {}", it.cell_ref, it.text)));
        sheet.notes.extend(stored.text_shapes.iter().map(|shape| format!("Text box: {}", shape.text)));
        sheet.notes.extend(stored.chart_text.iter().map(|words| format!("Chart: {words}")));
        sheet.notes.extend(stored.damage.as_ref().map(|_| "The rest of this sheet is damaged.".to_owned()));
        sheets.push(sheet);
    }
    let lost =
        |(name, _): &(String, _)| Sheet { notes: vec!["This sheet is damaged.".to_owned()], ..Sheet::named(name) };
    if !sheets.is_empty() {
        sheets.extend(book.unreadable_sheets.iter().map(lost));
    }
    sheets
}

pub(super) fn of_xls(book: &XlsDocument) -> Vec<Sheet> {
    let mut sheets = Vec::new();
    for stored in &book.sheets {
        let mut sheet = Sheet { hidden: stored.hidden, ..Sheet::named(&stored.name) };
        for (row, cells) in stored.rows.iter().enumerate() {
            for (column, value) in cells.iter().enumerate() {
                let text = stored.display_text(row, column).unwrap_or_default().into_owned();
                // The library keeps the format to itself, and knows no time without a date.
                let style = stored.xf.get(row).and_then(|styles| styles.get(column)).copied().unwrap_or(0);
                let is_date =
                    || stored.formats.display(&xls::CellValue::Number(45_000.5), style).ends_with(" 12:00:00");
                let text = match value {
                    xls::CellValue::Number(number) if *number < 60.0 && is_date() => clock(*number),
                    xls::CellValue::Number(number) => as_in_excel(text, *number),
                    _ => text,
                };
                sheet.put(row as u32, column, &text);
            }
        }
        let place = |comment: &xls::XlsComment| address(u32::from(comment.row) + 1, comment.col.into());
        sheet.notes.extend(stored.comments.iter().map(|it| format!("Comment on {}: {}", place(it), it.text)));
        sheet.notes.extend(stored.chart_text.iter().map(|words| format!("Chart: {words}")));
        sheets.push(sheet);
    }
    if let Some(last) = sheets.last_mut().filter(|_| book.truncated()) {
        last.notes.push("The rest of this workbook is damaged.".to_owned());
    }
    sheets
}

/// A time of day, or a length of time.
fn clock(days: f64) -> String {
    let (seconds, sign) = ((days.abs() * 86_400.0).round() as u64, if days < 0.0 { "-" } else { "" });
    format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

/// Excel shows at most 15 digits, so its 0.1 + 0.2 is 0.3. It puts a minus sign before the currency.
fn as_in_excel(shown: String, number: f64) -> String {
    if let Some((currency @ ("$" | "€" | "£" | "¥"), amount)) = shown.split_once('-') {
        return format!("-{currency}{amount}");
    }
    if shown.len() <= 16 || shown.parse() != Ok(number) {
        return shown;
    }
    format!("{number:.14e}").parse::<f64>().map_or(shown, |number| number.to_string())
}
