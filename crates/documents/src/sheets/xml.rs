//! XML as a flat run of pieces, which takes no memory beyond the text.

use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::Why;

const DEEPEST: usize = 256;

/// Names come without their prefix.
pub(super) enum Piece<'a> {
    Open(&'a str, Attributes<'a>),
    Text(&'a str),
    Close(&'a str),
}

pub(super) struct Attributes<'a>(&'a BytesStart<'a>);

impl Attributes<'_> {
    pub fn text(&self, name: &str) -> Option<String> {
        let found = self.0.attributes().flatten().find(|it| local(it.key.as_ref()) == name)?;
        Some(found.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
    }

    pub fn number(&self, name: &str) -> Option<u32> {
        self.text(name)?.trim().parse().ok()
    }
}

pub(super) fn walk(xml: &str, mut visit: impl FnMut(Piece) -> Result<(), Why>) -> Result<(), Why> {
    let (mut reader, mut depth) = (Reader::from_str(xml), 0usize);
    reader.config_mut().expand_empty_elements = true;
    loop {
        match reader.read_event().map_err(|_| Why::Damaged)? {
            Event::Start(_) if depth == DEEPEST => return Err(Why::TooDeep),
            Event::Start(tag) => {
                depth += 1;
                visit(Piece::Open(local(tag.name().as_ref()), Attributes(&tag)))?;
            }
            Event::End(tag) => {
                depth = depth.saturating_sub(1);
                visit(Piece::Close(local(tag.name().as_ref())))?;
            }
            Event::Text(text) => visit(Piece::Text(&text.xml10_content()))?,
            Event::CData(text) => visit(Piece::Text(&text.xml10_content()))?,
            Event::GeneralRef(name) => match name.resolve_char_ref() {
                Ok(Some(letter)) => visit(Piece::Text(letter.encode_utf8(&mut [0; 4])))?,
                _ => visit(Piece::Text(resolve_predefined_entity(&name.xml10_content()).unwrap_or_default()))?,
            },
            Event::Eof if depth > 0 => return Err(Why::Damaged),
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}

fn local(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}
