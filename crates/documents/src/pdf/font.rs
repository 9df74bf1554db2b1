//! From the bytes of a string to letters and their widths.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use encoding_rs::{BIG5, EUC_JP, EUC_KR, Encoding, GB18030, SHIFT_JIS, UTF_16BE};
use lopdf::{Dictionary, Document, Object, dictionary};
use unicode_normalization::UnicodeNormalization;

use super::cmap::{ToUnicode, code_of};
use super::objects::Lookup;
use super::standard_fonts;
use crate::kind::find;

pub(super) struct Font {
    pub is_bold: bool,
    pub is_fixed: bool,
    pub is_vertical: bool,
    name: String,
    codes: Codes,
    to_unicode: ToUnicode,
    /// For the first code of each range: its last code, and their width.
    widths: BTreeMap<u32, (u32, f32)>,
    default_width: Option<f32>,
    /// Of a width, as a part of the font's size.
    unit: f32,
    known: HashMap<u32, Glyph>,
}

enum Codes {
    /// A byte each, with its text.
    Simple(Vec<String>),
    /// Two bytes each, which only the font's own table explains.
    Identity,
    /// Text in an encoding for Chinese, Japanese or Korean.
    Encoded(&'static Encoding),
}

#[derive(Clone)]
pub(super) struct Glyph {
    /// Empty if the font does not say.
    pub text: Rc<str>,
    /// As a part of the font's size.
    pub width: f32,
    /// The setting for the space between words applies to it.
    pub is_byte_32: bool,
}

impl Font {
    pub fn read(file: &Document, font: &Dictionary) -> Self {
        let inner = file.items(file.value(font, b"DescendantFonts")).first().and_then(|it| it.as_dict().ok());
        let descriptor = file.dictionary(inner.unwrap_or(font), b"FontDescriptor");
        let described = |key: &[u8]| descriptor.and_then(|descriptor| file.number(descriptor, key));
        let name = [file.name(font, b"BaseFont"), descriptor.map_or(&[][..], |it| file.name(it, b"FontName"))].concat();
        let name = String::from_utf8_lossy(&name).to_lowercase();
        let named = |marks: &[&str]| marks.iter().any(|mark| name.contains(mark));
        let encoding = String::from_utf8_lossy(file.name(font, b"Encoding"));
        let (codes, widths, default_width) = match inner {
            Some(inner) => {
                (composite(&encoding), range_widths(file, inner), file.number(inner, b"DW").or(Some(1000.0)))
            }
            None => {
                let first = file.number(font, b"FirstChar").unwrap_or(0.0).min(255.0) as u32;
                let widths =
                    (first..).zip(file.numbers(file.value(font, b"Widths"))).map(|(code, it)| (code, (code, it)));
                (Codes::Simple(simple(file, font, descriptor)), widths.collect(), None)
            }
        };
        Self {
            is_bold: named(&["bold", "black", "heavy", "demi", "cmbx", "sfbx", "l-medi"])
                || described(b"FontWeight").is_some_and(|weight| weight >= 600.0),
            is_fixed: named(&["courier", "consolas", "menlo", "cmtt", "sftt", "nimbusmon"])
                || (named(&["mono"]) && !named(&["monotype", "cjk"])),
            is_vertical: inner.is_some() && encoding.ends_with('V'),
            to_unicode: file.stream(font, b"ToUnicode").map(|table| ToUnicode::parse(&table)).unwrap_or_default(),
            unit: file.numbers(file.value(font, b"FontMatrix")).first().map_or(0.001, |scale| scale.abs()),
            known: HashMap::new(),
            name,
            codes,
            widths,
            default_width,
        }
    }

    /// Takes the first code off a string.
    pub fn next(&mut self, string: &mut &[u8]) -> Option<Glyph> {
        let length = match (&self.codes, *string) {
            (_, []) => return None,
            (Codes::Simple(_), _) => 1,
            (Codes::Identity, _) => 2,
            (Codes::Encoded(encoding), [0xD8..=0xDB, ..]) if *encoding == UTF_16BE => 4,
            (Codes::Encoded(encoding), _) if *encoding == UTF_16BE => 2,
            (Codes::Encoded(_), [..=0x80, ..]) => 1,
            (Codes::Encoded(encoding), [0xA1..=0xDF, ..]) if *encoding == SHIFT_JIS => 1,
            (Codes::Encoded(encoding), [_, b'0'..=b'9', ..]) if *encoding == GB18030 => 4,
            (Codes::Encoded(_), _) => 2,
        };
        let bytes = string.split_off(..length.min(string.len()))?;
        if !self.known.contains_key(&code_of(bytes)) {
            self.known.insert(code_of(bytes), self.glyph(bytes));
        }
        self.known.get(&code_of(bytes)).cloned()
    }

    fn glyph(&self, bytes: &[u8]) -> Glyph {
        let code = code_of(bytes);
        let text = self.to_unicode.get(code).unwrap_or_else(|| match &self.codes {
            Codes::Simple(texts) => texts.get(code as usize).cloned().unwrap_or_default(),
            Codes::Identity => String::new(),
            Codes::Encoded(encoding) => encoding.decode_without_bom_handling(bytes).0.replace('\u{FFFD}', ""),
        });
        let listed = self.widths.range(..=code).next_back().filter(|(_, (last, _))| code <= *last).map(|(_, it)| it.1);
        let width = match self.codes {
            // Their widths go by numbers that only Adobe's tables lead to.
            Codes::Encoded(_) if bytes.len() == 1 || text.is_ascii() => 500.0,
            Codes::Encoded(_) => 1000.0,
            _ => (listed.or(self.default_width))
                .unwrap_or_else(|| standard_fonts::width(&self.name, text.chars().next().unwrap_or('n'))),
        };
        Glyph { text: plain(&text).into(), width: width * self.unit, is_byte_32: bytes == b" " }
    }
}

/// Ligatures, radicals and Arabic forms become the letters that a search would use.
pub(super) fn plain(text: &str) -> String {
    let mut plain = String::new();
    for letter in text.chars() {
        match letter {
            '\u{2E80}'..='\u{2FDF}' | '\u{FB00}'..='\u{FDFF}' | '\u{FE70}'..='\u{FEFC}' => plain.extend(letter.nfkc()),
            // Word's bullets, from the fonts Symbol and Wingdings.
            '\u{F0B7}' | '\u{F0A7}' | '\u{F0D8}' | '\u{F076}' | '\u{F0FC}' | '\u{F06C}' => plain.push('•'),
            '\u{FEFF}' => {}
            _ if letter.is_whitespace() => plain.push(' '),
            _ if letter.is_control() => {}
            _ => plain.push(letter),
        }
    }
    plain
}

fn composite(encoding: &str) -> Codes {
    let known = [
        ("UCS2", UTF_16BE),
        ("UTF16", UTF_16BE),
        ("RKSJ", SHIFT_JIS),
        ("GB", GB18030),
        ("B5", BIG5),
        ("KSC", EUC_KR),
        ("EUC", EUC_JP),
    ];
    known.iter().find(|(mark, _)| encoding.contains(mark)).map_or(Codes::Identity, |(_, it)| Codes::Encoded(it))
}

fn range_widths(file: &Document, font: &Dictionary) -> BTreeMap<u32, (u32, f32)> {
    let (items, mut widths) = (file.items(file.value(font, b"W")), BTreeMap::new());
    let number = |object: &Object| object.as_float().unwrap_or(0.0);
    let mut rest = items.as_slice();
    loop {
        rest = match rest {
            [first, list @ Object::Array(_), rest @ ..] => {
                let codes = number(first) as u32..=u32::MAX;
                widths.extend(codes.zip(file.numbers(Some(list))).map(|(code, width)| (code, (code, width))));
                rest
            }
            [first, last, width, rest @ ..] => {
                widths.insert(number(first) as u32, (number(last) as u32, number(width)));
                rest
            }
            _ => return widths,
        };
    }
}

/// The text of each byte: by a named encoding or the embedded program's own, and then by the listed differences.
fn simple(file: &Document, font: &Dictionary, descriptor: Option<&Dictionary>) -> Vec<String> {
    let changes = file.dictionary(font, b"Encoding");
    let base = changes.map_or(file.name(font, b"Encoding"), |changes| file.name(changes, b"BaseEncoding"));
    let unnamed = if file.name(font, b"Subtype") == b"TrueType" { "WinAnsiEncoding" } else { "StandardEncoding" };
    let known = if base.ends_with(b"Encoding") { base } else { unnamed.as_bytes() };
    let mut texts = decode(file, Object::Name(known.to_vec()), 255);
    let mut name = |code: usize, name: &[u8]| texts.get_mut(code).map(|text| *text = of_name(file, name));
    if let Some(program) = descriptor.filter(|_| base.is_empty()).and_then(|it| file.stream(it, b"FontFile")) {
        let clear = String::from_utf8_lossy(&program[..find(&program, b"eexec").unwrap_or(0)]);
        for (code, rest) in clear.split("dup ").filter_map(|entry| entry.split_once('/')) {
            code.trim().parse().ok().and_then(|code| name(code, rest.split(' ').next()?.as_bytes()));
        }
    }
    let mut code = 0usize;
    for item in file.items(changes.and_then(|changes| file.value(changes, b"Differences"))) {
        if let Ok(glyph) = item.as_name() {
            name(code, glyph);
        }
        code = item.as_float().map_or(code.saturating_add(1), |next| next as usize);
    }
    texts
}

/// Such as `eacute`, `uni20AC` or `f_f.alt`.
fn of_name(file: &Document, name: &[u8]) -> String {
    let part = |name: &str| {
        let digits = name.strip_prefix("uni").or_else(|| name.strip_prefix('u')).filter(|digits| digits.len() >= 4);
        digits.and_then(|it| char::from_u32(u32::from_str_radix(it, 16).ok()?)).map(String::from).unwrap_or_else(|| {
            let differences = vec![0.into(), Object::Name(name.into())];
            decode(file, dictionary! { "Type" => "Encoding", "Differences" => differences }.into(), 0).concat()
        })
    };
    String::from_utf8_lossy(name).split('.').next().unwrap_or_default().split('_').map(part).collect()
}

/// The library opens its tables only through a font, and gives up on a real one at the first name that it lacks.
fn decode(file: &Document, encoding: Object, last: u8) -> Vec<String> {
    let font = dictionary! { "Type" => "Font", "Encoding" => encoding };
    let table = font.get_font_encoding(file).ok();
    (0..=last).map(|code| table.as_ref().and_then(|it| it.bytes_to_string(&[code]).ok()).unwrap_or_default()).collect()
}
