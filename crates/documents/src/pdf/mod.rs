//! A PDF holds letters at places on a page. Paragraphs, headings and tables are worked out from those places.
//! The reading order is the order in which the letters are drawn, which in practice follows columns.

mod cmap;
mod content;
mod flow;
mod font;
mod objects;
mod prose;
mod repair;
mod ruled;
mod standard_fonts;
mod words;

use std::collections::HashSet;

use lopdf::{Document, ObjectId};

use self::content::{Drawing, Fonts};
use self::objects::{Lookup, text_of};
use crate::{Markdown, Why, markdown};

/// A scanner's stamp or a page number is no more than this.
const STAMP_LETTERS: usize = 40;

pub(crate) fn to_markdown(bytes: &[u8]) -> Result<Markdown, Why> {
    let is_whole = |file: &Document| {
        let has_content = |page| file.get_page_contents(page).iter().all(|stream| file.has_object(*stream));
        file.page_iter().next().is_some() && file.page_iter().all(has_content)
    };
    match Document::load_mem(bytes) {
        Ok(file) if file.is_encrypted() => Err(Why::Encrypted),
        Err(lopdf::Error::Decryption(_) | lopdf::Error::UnsupportedSecurityHandler(_)) => Err(Why::Encrypted),
        Ok(file) if is_whole(&file) || file.was_encrypted() => convert(&file),
        _ => {
            let file = Document::load_mem(&repair::with_new_index(bytes).ok_or(Why::Damaged)?);
            let mut markdown = convert(&file.map_err(|_| Why::Damaged)?).map_err(|_| Why::Damaged)?;
            markdown.text.insert_str(0, "[The file is damaged, so some of its text may be missing.]\n\n");
            Ok(markdown)
        }
    }
}

struct Page {
    blocks: Vec<flow::Block>,
    fields: Vec<String>,
    /// Why some or all of it is not there.
    lack: Option<Why>,
    /// Its few letters, if they do not tell it from another page.
    stamp: Option<String>,
}

fn convert(file: &Document) -> Result<Markdown, Why> {
    let mut fonts = Fonts::default();
    let pages: Vec<_> = file.page_iter().map(|id| page(file, id, &mut fonts)).collect();
    let stamps: Option<HashSet<_>> = pages.iter().map(|page| page.stamp.as_ref()).collect();
    if stamps.is_some_and(|stamps| stamps.iter().filter(|stamp| !stamp.is_empty()).count() <= 1) {
        let nothing = if pages.is_empty() { Why::Damaged } else { Why::Empty };
        return Err(pages.into_iter().find_map(|page| page.lack).unwrap_or(nothing));
    }
    let style = prose::Style::of(pages.iter().flat_map(|page| &page.blocks));
    let mut text = String::new();
    for (page, number) in pages.iter().zip(1..) {
        text.push_str(&format!("[PDF page {number}]\n\n"));
        text.push_str(match page.lack {
            Some(Why::Scanned) => "[This page is a picture. Reading it takes OCR.]\n\n",
            Some(Why::UnknownLetters) => {
                "[This page's fonts do not say which letters they draw. Reading it takes OCR.]\n\n"
            }
            Some(_) => "[This page is damaged.]\n\n",
            None => "",
        });
        prose::write(&page.blocks, &style, &mut text);
        text.extend(page.fields.iter().flat_map(|field| [field, "\n\n"]));
    }
    let title = file.dictionary(&file.trailer, b"Info").and_then(|info| text_of(file.value(info, b"Title")?));
    Ok(Markdown { text, title: title.filter(|title| title.len() <= 1000) })
}

fn page(file: &Document, id: ObjectId, fonts: &mut Fonts) -> Page {
    let Drawing { words, rules, dots, unknown, has_picture, is_covered, is_damaged } = content::draw(file, id, fonts);
    let letters: usize = words.iter().map(|word| word.text.chars().count()).sum();
    let lack = match letters {
        _ if unknown > letters => Some(Why::UnknownLetters),
        _ if is_damaged => Some(Why::Damaged),
        0 if has_picture => Some(Why::Scanned),
        ..STAMP_LETTERS if is_covered => Some(Why::Scanned),
        _ => None,
    };
    let fields = fields(file, id);
    let is_bare = fields.is_empty() && (letters == 0 || (lack.is_some() && letters < STAMP_LETTERS));
    let stamp =
        is_bare.then(|| words.iter().flat_map(|word| word.text.chars()).filter(|it| it.is_alphabetic()).collect());
    Page { blocks: flow::blocks(words, &rules, &dots), fields, lack, stamp }
}

/// What has been filled into a form is no part of the page's drawing.
fn fields(file: &Document, page: ObjectId) -> Vec<String> {
    let field = |widget| {
        let text = |key: &[u8]| text_of(file.inherited(widget, key)?);
        let (name, value) = (text(b"TU").or_else(|| text(b"T"))?, text(b"V").filter(|value| value != "Off")?);
        Some(format!("Form field {}: {}", markdown::line(&name), markdown::line(&value)))
    };
    let mut fields: Vec<_> =
        file.get_page_annotations(page).unwrap_or_default().into_iter().filter_map(field).collect();
    fields.dedup();
    fields
}
