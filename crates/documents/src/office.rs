//! Word and PowerPoint files.

use std::io::Cursor;

use office_oxide::pptx::PptxDocument;
use office_oxide::{Document, DocumentFormat};

use crate::{Why, package};

pub(crate) fn to_markdown(bytes: Vec<u8>, format: DocumentFormat) -> Result<String, Why> {
    let document = open(bytes, format)?;
    let text = document.as_pptx().map_or_else(|| document.to_markdown(), slides);
    if text.trim().is_empty() && !document.damage().is_empty() { Err(Why::Damaged) } else { Ok(tidy(&text)) }
}

/// A picture has no address in a twin, and an empty paragraph says nothing.
fn tidy(text: &str) -> String {
    let blocks =
        text.split("\n\n").map(|block| block.trim_start_matches('\n')).filter(|block| !block.trim().is_empty());
    let block = |block: &str| match block.strip_prefix("![").and_then(|rest| rest.strip_suffix("]()")) {
        Some(description) if !description.contains("](") => format!("[Picture: {description}]\n\n"),
        _ => format!("{block}\n\n"),
    };
    blocks.map(block).collect()
}

pub(crate) fn open(bytes: Vec<u8>, format: DocumentFormat) -> Result<Document, Why> {
    office_oxide::limits::set_max_package_bytes(package::UNPACKED_MIB << 20);
    // Each format has error types of its own, which agree only in their words.
    Document::from_reader(Cursor::new(bytes), format).map_err(|error| match error.to_string() {
        cause if cause.contains("encrypted") => Why::Encrypted,
        cause if cause.contains("nest") => Why::TooDeep,
        _ => Why::Damaged,
    })
}

/// Each heading has the slide's number, by which people refer to it.
fn slides(deck: &PptxDocument) -> String {
    let mut text = String::new();
    for (index, slide) in deck.slides.iter().enumerate() {
        let content = deck.slide_to_markdown(index).unwrap_or_default();
        let (heading, body) = content.split_once("\n\n").unwrap_or((&content, ""));
        let (number, title) = (format!("Slide {}", index + 1), heading.trim_start_matches("## "));
        text.extend(["## ", &number, if slide.hidden { " (hidden)" } else { "" }]);
        if title != number {
            text.extend([": ", &title.split_whitespace().collect::<Vec<_>>().join(" ")]);
        }
        text.extend(["\n\n", body, if body.is_empty() { "" } else { "\n\n" }]);
    }
    text
}
