//! What a file is. Names lie: many an `.xls` is a web page or comma-separated text.

use std::io::Cursor;

use encoding_rs::{Encoding, UTF_8};
use office_oxide::DocumentFormat;
use office_oxide::cfb::CfbReader;

use crate::sheets::Format;
use crate::{Source, Why, package};

/// How much of a file's start [`is_document`] wants.
pub const SAMPLE_BYTES: u64 = 2048;

const ZIP: &[u8] = b"PK\x03\x04";
const COMPOUND: &[u8] = b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1";
const SHEET_ENDINGS: [&str; 5] = ["xlsx", "xlsm", "xlsb", "xls", "ods"];
const PAGE_ENDINGS: [&str; 3] = ["html", "htm", "xhtml"];
const OTHER_ENDINGS: [&str; 8] = ["pdf", "docx", "docm", "doc", "pptx", "pptm", "ppsx", "ppt"];

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Pdf,
    Html,
    Text,
    Office(DocumentFormat),
    Sheets(Format),
}

/// Whether a file claims to be one, by its name or its first bytes. Nothing is parsed, so a server may ask.
pub fn is_document(name: &str, sample: &[u8]) -> bool {
    let ending = ending(name);
    let marks =
        ["[Content_Types].xml", "_rels/", "docProps/", "mimetypeapplication/vnd.oasis.opendocument.spreadsheet"];
    // A zip names its first entry at this place.
    let first_entry = sample.get(30..).filter(|_| sample.starts_with(ZIP)).unwrap_or_default();
    [&SHEET_ENDINGS[..], &PAGE_ENDINGS, &OTHER_ENDINGS].iter().any(|endings| endings.contains(&&*ending))
        || sample.starts_with(b"%PDF-")
        || marks.iter().any(|mark| first_entry.starts_with(mark.as_bytes()))
}

pub(crate) fn of(bytes: &[u8], source: &Source) -> Result<Kind, Why> {
    let ending = ending(&source.name);
    let media_type = source.media_type.as_deref().unwrap_or_default().to_ascii_lowercase();
    let start = &bytes[..bytes.len().min(1024)];
    let said_pdf = ending == "pdf" || media_type == "application/pdf";
    if bytes.is_empty() {
        Err(Why::Empty)
    } else if start.starts_with(ZIP) {
        package::kind(bytes)
    } else if start.starts_with(COMPOUND) {
        of_compound(bytes)
    } else if start.trim_ascii_start().starts_with(b"%PDF-") || (said_pdf && find(start, b"%PDF-").is_some()) {
        Ok(Kind::Pdf)
    } else if said_pdf && find(bytes, b"endobj").is_some() {
        Err(Why::Damaged)
    } else if source.charset.is_none() && brocket_guest::text::detect(bytes).is_none() {
        Err(if said_pdf { Why::Damaged } else { Why::Unsupported })
    } else {
        let start = decode(&bytes[..bytes.len().min(4096)], source.charset.as_deref());
        of_text(&start.trim_start().to_ascii_lowercase(), &ending, &media_type)
    }
}

fn of_compound(bytes: &[u8]) -> Result<Kind, Why> {
    let file = CfbReader::new(Cursor::new(bytes)).map_err(|_| Why::Damaged)?;
    let kinds = [
        ("EncryptedPackage", Err(Why::Encrypted)),
        ("WordDocument", Ok(Kind::Office(DocumentFormat::Doc))),
        ("PowerPoint Document", Ok(Kind::Office(DocumentFormat::Ppt))),
        ("Workbook", Ok(Kind::Sheets(Format::Xls))),
        ("Book", Ok(Kind::Sheets(Format::Xls))),
    ];
    // One that was cut short has lost its list of streams, and cannot be told from another program's file.
    kinds.into_iter().find(|(stream, _)| file.has_stream(stream)).map_or(Err(Why::Damaged), |(_, kind)| kind)
}

/// `start` is in lower case.
fn of_text(start: &str, ending: &str, media_type: &str) -> Result<Kind, Why> {
    let is_markup = start.starts_with('<');
    let tags = ["<!doctype html", "<html", "<head", "<body", "<table", "<meta", "<div", "<p>"];
    let is_html = is_markup && tags.iter().any(|tag| start.contains(tag));
    if start.starts_with("{\\rtf") || start.starts_with("mime-version:") {
        Err(Why::Unsupported)
    } else if matches!(media_type, "text/plain" | "text/markdown") || media_type.ends_with("json") {
        // A page's source, or a README that opens with a tag.
        Ok(Kind::Text)
    } else if SHEET_ENDINGS.contains(&ending) && media_type != "text/html" {
        Ok(Kind::Sheets(match (is_markup, start.contains("<workbook")) {
            (true, true) => Format::ExcelXml,
            (true, false) => Format::Html,
            (false, _) => Format::Delimited,
        }))
    } else if is_html || media_type.contains("html") || PAGE_ENDINGS.contains(&ending) {
        Ok(Kind::Html)
    } else if OTHER_ENDINGS.contains(&ending) && start.contains(|it: char| it.is_control() && !it.is_whitespace()) {
        Err(Why::Damaged)
    } else {
        Ok(Kind::Text)
    }
}

/// A byte order mark comes first, then the label, then what the bytes look like.
pub(crate) fn decode(bytes: &[u8], label: Option<&str>) -> String {
    let guess = || brocket_guest::text::detect(bytes).unwrap_or(UTF_8);
    let encoding = match label.and_then(|label| Encoding::for_label_no_replacement(label.as_bytes())) {
        // Text is often saved again with its old label. Other encodings are hardly ever valid UTF-8 by chance.
        Some(_) if !bytes.is_ascii() && str::from_utf8(bytes).is_ok() => UTF_8,
        Some(labelled) if labelled != UTF_8 => labelled,
        _ => guess(),
    };
    encoding.decode(bytes).0.into_owned()
}

pub(crate) fn find(bytes: &[u8], wanted: &[u8]) -> Option<usize> {
    bytes.windows(wanted.len()).position(|window| window == wanted)
}

fn ending(name: &str) -> String {
    name.rsplit_once('.').map(|(_, ending)| ending.to_ascii_lowercase()).unwrap_or_default()
}
