//! Text in whatever encoding an editor or a shell saved it.

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

pub fn decode(bytes: &[u8]) -> String {
    // It is meant as text, so what looks binary is UTF-16 with no mark, if an ASCII character at the start says so.
    let otherwise = match bytes {
        [0, _, ..] => UTF_16BE,
        [_, 0, ..] => UTF_16LE,
        _ => UTF_8,
    };
    brocket_guest::text::detect(bytes).unwrap_or(otherwise).decode(bytes).0.into_owned()
}
