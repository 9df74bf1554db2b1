//! Printing. A closed pipe ends no command, and text from a model or a file cannot drive the terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

/// A line on standard output, which is for a command's result.
macro_rules! say {
    ($($format:tt)*) => {{
        use std::io::Write;
        writeln!(std::io::stdout(), $($format)*).unwrap_or_default()
    }};
}

/// A line on standard error, which is for everything else.
macro_rules! note {
    ($($format:tt)*) => {{
        use std::io::Write;
        writeln!(std::io::stderr(), "{}", $crate::terminal::printable(&format!($($format)*))).unwrap_or_default()
    }};
}

pub(crate) use {note, say};

/// Whether a terminal would act on the character instead of showing it.
pub fn is_hidden(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells such characters out. Dropping them would hide part of a command from whoever approves it.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_hidden(c) && !matches!(c, '\n' | '\t') { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// It draws only on a terminal, and goes when it is dropped.
pub fn spinner(message: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}").expect("the template is valid");
    let spinner = ProgressBar::new_spinner().with_style(style).with_message(message);
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(100));
    }
    spinner
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_shown_and_not_obeyed() {
        assert_eq!(printable("rm x\r\u{1b}[2Kls\u{202e}\n\t中"), "rm x\\r\\u{1b}[2Kls\\u{202e}\n\t中");
    }
}
