//! Writing Markdown in which a document's text stays text.

use crate::Why;

pub(crate) const OUTPUT_BYTES: usize = 16 << 20;

/// Escapes only what would be taken for markup, so that a search of the result finds the document's words.
pub(crate) fn inline(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let paired = |mark| text.matches(mark).nth(1).is_some();
    let (stars, ticks, tildes, links) = (paired('*'), paired('`'), paired('~'), text.contains("]("));
    let (mut letters, mut before) = (text.chars().peekable(), ' ');
    while let Some(letter) = letters.next() {
        let after = letters.peek().copied().unwrap_or(' ');
        let is_markup = match letter {
            '\\' => after.is_ascii_punctuation() || after.is_whitespace(),
            '*' => stars,
            '`' => ticks,
            '~' => tildes,
            '[' | ']' => links || (letter == ']' && after == ':'),
            '_' => !(before.is_alphanumeric() && after.is_alphanumeric()),
            '<' => after.is_ascii_alphabetic() || matches!(after, '/' | '!' | '?'),
            _ => false,
        };
        if is_markup {
            escaped.push('\\');
        }
        escaped.push(letter);
        before = letter;
    }
    escaped
}

/// On one line, with single spaces.
pub(crate) fn line(text: &str) -> String {
    inline(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

pub(crate) fn paragraph(text: &str) -> String {
    let line = line(text);
    if line.starts_with(['#', '>', '|']) { format!("\\{line}") } else { line }
}

pub(crate) fn cell(text: &str) -> String {
    let lines = text.split(['\n', '\r']).map(line).filter(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join("<br>").replace('|', "\\|")
}

/// The first row is the header. The cells have been escaped.
pub(crate) fn table(rows: impl IntoIterator<Item = Vec<String>>, width: usize, out: &mut String) {
    for (index, row) in rows.into_iter().enumerate() {
        if out.len() > OUTPUT_BYTES {
            break;
        }
        for column in 0..width {
            let cell = row.get(column).map_or("", String::as_str);
            out.extend(["| ", cell, if cell.is_empty() { "" } else { " " }]);
        }
        out.push_str("|\n");
        if index == 0 {
            out.extend(std::iter::repeat_n("| --- ", width).chain(["|\n"]));
        }
    }
    out.push('\n');
}

/// Makes it a plain text file of bounded size.
pub(crate) fn finish(text: &mut String) -> Result<(), Why> {
    *text = text.replace("\r\n", "\n").replace(['\r', '\x0B', '\x0C'], "\n");
    text.retain(|letter| !letter.is_control() || matches!(letter, '\n' | '\t'));
    text.truncate(text.trim_end().len());
    if text.is_empty() {
        return Err(Why::Empty);
    }
    if cut(text, OUTPUT_BYTES) {
        text.push_str(&format!(
            "\n\n[Cut at {} MiB. Open the original with a program for the rest.]",
            OUTPUT_BYTES >> 20
        ));
    }
    text.push('\n');
    Ok(())
}

/// At the end of a line, if there is one. Says whether anything went.
pub(crate) fn cut(text: &mut String, bytes: usize) -> bool {
    let is_long = text.len() > bytes;
    if is_long {
        let end = text.floor_char_boundary(bytes);
        text.truncate(text[..end].rfind('\n').filter(|at| *at > bytes / 2).unwrap_or(end));
    }
    is_long
}
