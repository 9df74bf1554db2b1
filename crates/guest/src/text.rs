//! Text as files hold it and as a model reads it: encodings, cuts and the wording of results.

use std::io;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Decoder, Encoding, UTF_8, UTF_16BE, UTF_16LE};

const BINARY_SAMPLE_BYTES: usize = 8 << 10;
const GUESS_SAMPLE_BYTES: usize = 64 << 10;

/// The encoding of a file that starts with `sample`, or `None` if it is not text.
pub fn detect(sample: &[u8]) -> Option<&'static Encoding> {
    if let Some((encoding, _)) = Encoding::for_bom(sample) {
        return Some(encoding);
    }
    let start = &sample[..sample.len().min(BINARY_SAMPLE_BYTES)];
    if start.contains(&0) {
        return unmarked_utf16(start)
            .or_else(|| is_padded_text(start).then(|| legacy_encoding(sample).unwrap_or(UTF_8)));
    }
    (!start.starts_with(b"%PDF-")).then(|| legacy_encoding(sample).unwrap_or(UTF_8))
}

/// Fixed-width exports pad their fields with NUL. Binary formats have other control bytes too.
fn is_padded_text(start: &[u8]) -> bool {
    let zeros = start.iter().filter(|byte| **byte == 0).count();
    zeros * 3 < start.len() && start.iter().all(|byte| matches!(byte, 0 | 9 | 10 | 13 | 32..))
}

/// Mostly Latin text in UTF-16 has a zero in every second byte, and no control characters.
fn unmarked_utf16(start: &[u8]) -> Option<&'static Encoding> {
    let (pairs, []) = start.as_chunks::<2>() else { return None };
    let plain = |unit: u16| matches!(unit, 9 | 10 | 13 | 32..=126);
    let fits = |unit: fn([u8; 2]) -> u16| {
        pairs.iter().filter(|pair| plain(unit(**pair))).count() * 2 > pairs.len()
            && pairs.iter().all(|pair| unit(*pair) >= 32 || plain(unit(*pair)))
    };
    fits(u16::from_le_bytes).then_some(UTF_16LE).or_else(|| fits(u16::from_be_bytes).then_some(UTF_16BE))
}

/// `None` for UTF-8, also with a few damaged bytes or a cut last character.
pub fn legacy_encoding(sample: &[u8]) -> Option<&'static Encoding> {
    let error = str::from_utf8(sample).err()?;
    let (mut sound, mut damaged) = (0, 0);
    for chunk in sample.utf8_chunks() {
        sound += chunk.valid().chars().filter(|character| !character.is_ascii()).count();
        damaged += usize::from(!chunk.invalid().is_empty());
    }
    if sound >= damaged * 2 || (error.error_len().is_none() && sound > 0) {
        return None;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let from = Encoding::ascii_valid_up_to(sample).saturating_sub(64);
    detector.feed(&sample[from..sample.len().min(from + GUESS_SAMPLE_BYTES)], false);
    Some(detector.guess(None, Utf8Detection::Deny))
}

/// Appends the text of `bytes`, which may end in the middle of a character unless it is `last`.
pub(crate) fn decode_into(decoder: &mut Decoder, bytes: &[u8], last: bool, text: &mut String) {
    text.reserve(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
    // With that much room the decoder takes all its input.
    let _ = decoder.decode_to_string(bytes, text, last);
}

/// Adds a remark in brackets on a line of its own.
pub fn note(text: &mut String, remark: &str) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.extend(["[", remark, "]"]);
}

/// At most `bytes` of the text, and an ellipsis if there was more.
pub(crate) fn shorten(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}

pub(crate) fn size(bytes: u64) -> String {
    match bytes {
        0..1024 => format!("{bytes} B"),
        1024..0x10_0000 => format!("{:.1} KiB", bytes as f64 / 1024.0),
        _ => format!("{:.1} MiB", bytes as f64 / 1024.0 / 1024.0),
    }
}

pub(crate) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// An error as the end of a sentence.
pub(crate) fn cause(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "it does not exist".to_owned(),
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "the disk is full".to_owned(),
        io::ErrorKind::ReadOnlyFilesystem => {
            "that place is read-only. Write in /mnt/user-data/workspace, /mnt/user-data/outputs or /tmp".to_owned()
        }
        _ => match error.to_string().split_once(" (os error") {
            Some((message, _)) => message.to_lowercase(),
            None => error.to_string(),
        },
    }
}
