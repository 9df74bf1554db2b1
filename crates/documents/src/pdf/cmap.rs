//! A font's own table from its codes to Unicode.

use std::collections::BTreeMap;

use lopdf::Object;
use lopdf::content::Content;

use crate::kind::find;

/// For the first code of each range: its last code, and the first one's text in UTF-16.
#[derive(Default)]
pub(super) struct ToUnicode(BTreeMap<u32, (u32, Vec<u16>)>);

impl ToUnicode {
    /// The sections have the syntax of a page's content. What is around them is PostScript, and often faulty.
    pub fn parse(mut rest: &[u8]) -> Self {
        let mut table = Self::default();
        while let Some(start) = find(rest, b"beginbf")
            && let Some(length) = find(&rest[start..], b"endbf")
        {
            let section = [&rest[start..start + length], b" end"].concat();
            rest = &rest[start + length..];
            let operations = Content::decode(&section).map(|content| content.operations).unwrap_or_default();
            let operands = operations.last().map_or(&[][..], |end| &end.operands);
            for entry in operands.chunks(if section.starts_with(b"beginbfchar") { 2 } else { 3 }) {
                table.add(entry);
            }
        }
        table
    }

    fn add(&mut self, entry: &[Object]) -> Option<()> {
        let code = |object: &Object| object.as_str().ok().map(code_of);
        let units =
            |text: &Object| Some(text.as_str().ok()?.rchunks(2).rev().map(|unit| code_of(unit) as u16).collect());
        match entry {
            [first, _, Object::Array(texts)] => {
                for (code, text) in (code(first)?..=u32::MAX).zip(texts) {
                    self.0.insert(code, (code, units(text)?));
                }
            }
            [first, last, text] => drop(self.0.insert(code(first)?, (code(last)?, units(text)?))),
            [only, text] => drop(self.0.insert(code(only)?, (code(only)?, units(text)?))),
            _ => {}
        }
        Some(())
    }

    pub fn get(&self, code: u32) -> Option<String> {
        // A range may have single codes within it.
        let (first, (_, units)) = self.0.range(..=code).rev().take(256).find(|(_, (last, _))| code <= *last)?;
        let mut units = units.clone();
        let last = units.last_mut()?;
        *last = last.wrapping_add((code - first) as u16);
        String::from_utf16(&units).ok().filter(|text| !text.contains(['\0', '\u{FFFD}']))
    }
}

pub(super) fn code_of(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0, |code, byte| code << 8 | u32::from(*byte))
}
