//! Web pages: whole, or only their main content.

use std::collections::BTreeMap;

use dom_query::{Document, NodeRef};
use dom_smoothie::Readability;
use htmd::element_handler::{HandlerResult, Handlers};
use htmd::options::{BrStyle, BulletListMarker, HrStyle, Options};
use htmd::{Element, HtmlToMarkdown};
use url::Url;

use crate::{Markdown, Source, Why, kind, markdown};

/// Browsers stop nesting at the same depth.
const DEEPEST: usize = 512;
const WIDEST: usize = 1000;
const UNSEEN: &str = "script, style, template, svg, canvas, iframe, object, select, link, meta";
const FURNITURE: &str = "nav, body > header, body > footer, aside, [role=navigation], [aria-hidden=true]";
/// With less than this, the main content was probably missed.
const SHORTEST_ARTICLE: usize = 200;

/// A header's label comes before the page's own.
pub(crate) fn decode(bytes: &[u8], source: &Source) -> String {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]).to_ascii_lowercase();
    let declared = start.split('<').find_map(|tag| {
        let key = if tag.starts_with("meta") { "charset" } else { tag.starts_with("?xml").then_some("encoding")? };
        let value = tag.split('>').next()?.split_once(key)?.1.trim_start().strip_prefix('=')?;
        value.trim_start_matches([' ', '"', '\'']).split([' ', '"', '\'', ';', '/']).next()
    });
    // A page that could be read this far as ASCII is not in UTF-16, whatever it says.
    kind::decode(bytes, source.charset.as_deref().or(declared.filter(|label| !label.starts_with("utf-16"))))
}

pub(crate) fn to_markdown(html: &str, source: &Source) -> Result<Markdown, Why> {
    let page = parse(html)?;
    let title = page.select("head > title").text().split_whitespace().collect::<Vec<_>>().join(" ");
    let title = Some(title[..title.floor_char_boundary(1000)].to_owned()).filter(|title| !title.is_empty());
    resolve_links(&page, source.base_url.as_deref());
    page.select(UNSEEN).remove();
    let article = source.readable.then(|| main_content(&page)).flatten();
    if source.readable && article.is_none() {
        page.select(FURNITURE).remove();
    }
    let mut text = render(article.as_ref().unwrap_or(&page))?;
    if source.readable && text.trim().is_empty() {
        return to_markdown(html, &Source { readable: false, ..source.clone() });
    }
    if let Some(title) = title.as_ref().filter(|_| !source.readable && !page.select("h1").exists()) {
        text.insert_str(0, &format!("# {}\n\n", markdown::line(title)));
    }
    Ok(Markdown { text, title })
}

/// The parser takes quadratic time on unclosed tags, so the worst nesting is refused before it starts.
pub(crate) fn parse(html: &str) -> Result<Document, Why> {
    let self_ending = "area base br col colgroup dd dt embed hr img input li link meta option p param source tbody td th \
                       thead tr track wbr";
    let mut open = 0usize;
    for tag in html.split('<').skip(1) {
        let name = tag.trim_start_matches('/').split(|it: char| !it.is_ascii_alphanumeric()).next().unwrap_or_default();
        if !name.is_empty() && !self_ending.split(' ').any(|known| known.eq_ignore_ascii_case(name)) {
            let is_closed = tag.split('>').next().is_some_and(|tag| tag.ends_with('/'));
            open = if tag.starts_with('/') { open.saturating_sub(1) } else { open + usize::from(!is_closed) };
        }
        if open > 20 * DEEPEST {
            return Err(Why::TooDeep);
        }
    }
    let page = Document::from(html);
    let mut waiting = vec![(page.root(), 0)];
    while let Some((node, depth)) = waiting.pop() {
        if depth > DEEPEST {
            return Err(Why::TooDeep);
        }
        waiting.extend(node.element_children().into_iter().map(|child| (child, depth + 1)));
    }
    Ok(page)
}

/// Also drops the links that only a browser can follow, and pictures that are spelt out in full.
fn resolve_links(page: &Document, base: Option<&str>) {
    let given = base.and_then(|base| Url::parse(base).ok());
    let own = page.select("base[href]").attr("href");
    let base = own.and_then(|own| Url::options().base_url(given.as_ref()).parse(&own).ok()).or(given);
    for (selector, name) in [("a[href]", "href"), ("img[src]", "src")] {
        for node in page.select(selector).nodes() {
            match Url::options().base_url(base.as_ref()).parse(&node.attr(name).unwrap_or_default()) {
                Ok(url) if matches!(url.scheme(), "http" | "https" | "mailto" | "ftp" | "tel") => {
                    node.set_attr(name, url.as_str());
                }
                Ok(_) => node.remove_attr(name),
                Err(_) => {}
            }
            node.remove_attr("title");
        }
    }
}

fn main_content(page: &Document) -> Option<Document> {
    // The classes of code blocks name their language.
    let config = dom_smoothie::Config { keep_classes: true, ..Default::default() };
    let article = Readability::with_document(page.clone(), None, Some(config)).ok()?.parse().ok()?;
    (article.length >= SHORTEST_ARTICLE).then(|| Document::from(article.content))
}

fn render(page: &Document) -> Result<String, Why> {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        hr_style: HrStyle::Dashes,
        br_style: BrStyle::TwoSpaces,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        ..Options::default()
    };
    let writer = HtmlToMarkdown::builder().options(options).scripting_enabled(false);
    let writer = writer
        .add_handler(vec!["table"], table)
        .add_handler(vec!["img"], picture)
        .add_handler(vec!["sup"], raised)
        .build();
    for layout in page.select("table:has(table), table[role=presentation]").nodes() {
        for row in rows_of(layout) {
            row.element_children().iter().chain(&row.parent()).chain([&row]).for_each(|node| node.rename("div"));
        }
        layout.rename("div");
    }
    page.select("noscript").remove();
    writer.convert(&*page.select("body").inner_html()).map_err(|_| Why::Damaged)
}

/// Only one that is described says anything to a reader of text.
fn picture(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let description = element.node.attr("alt").map(|alt| markdown::line(&alt)).filter(|alt| !alt.is_empty())?;
    if element.node.attr("src").is_some() {
        handlers.fallback(element)
    } else {
        Some(format!("[{description}]").into())
    }
}

/// Without a mark, 2 to the 7th would read as 27. Footnotes and the endings of "2nd" need none.
fn raised(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let text = handlers.walk_children_content(element.node, element.context);
    let is_plain = text.starts_with(['[', '\\']) || ["", "st", "nd", "rd", "th", "®", "™"].contains(&text.trim());
    Some(match text {
        _ if is_plain => text.into(),
        _ if text.chars().all(char::is_alphanumeric) => format!("^{text}").into(),
        _ => format!("^({text})").into(),
    })
}

/// The library's own drops the tables that have no header, ignores spans, and pads every cell.
fn table(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let content = |node: &htmd::node::Node| handlers.walk_children_content(node, htmd::element_handler::Context::BLOCK);
    let (mut text, mut grid) = ("\n\n".to_owned(), Grid::default());
    for section in element.node.children().iter() {
        if section.tag_name() == Some("caption") {
            text.extend([content(&section).trim(), "\n\n"]);
        }
        for row in section.children().iter().filter(|row| row.tag_name() == Some("tr")) {
            let cells = row.children();
            let cells = cells.iter().filter(|cell| matches!(cell.tag_name(), Some("td" | "th")));
            grid.push(cells.map(|cell| {
                (content(&cell), span(cell.attr("colspan").as_deref()), span(cell.attr("rowspan").as_deref()))
            }));
        }
    }
    grid.rows.retain(|row| row.iter().any(|cell| !cell.trim().is_empty()));
    let width = grid.rows.iter().map(Vec::len).max().unwrap_or(0);
    if width < 2 {
        text.extend(grid.rows.iter().flatten().flat_map(|cell| [cell.trim(), "\n\n"]));
        return Some(text.into());
    }
    let on_one_line = |cell: &String| {
        let lines: Vec<_> = cell.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        lines.join("<br>").replace("\\|", "|").replace('|', "\\|")
    };
    markdown::table(grid.rows.iter().map(|row| row.iter().map(on_one_line).collect()), width, &mut text);
    Some(text.into())
}

/// The cells of each table that holds no other, as text.
pub(crate) fn tables(page: &Document) -> Vec<Vec<Vec<String>>> {
    page.select(UNSEEN).remove();
    page.select("br").replace_with_html("\u{2028}");
    let text = |cell: &NodeRef| {
        let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
        cell.text().split('\u{2028}').map(words).collect::<Vec<_>>().join("\n")
    };
    let cells_of = |table: &NodeRef| {
        let mut grid = Grid::default();
        for row in rows_of(table) {
            let spans = |cell: &NodeRef, name| span(cell.attr(name).as_deref());
            grid.push(row.element_children().iter().map(|it| (text(it), spans(it, "colspan"), spans(it, "rowspan"))));
        }
        grid.rows
    };
    page.select("table:not(:has(table))").nodes().iter().map(cells_of).collect()
}

fn rows_of<'a>(table: &NodeRef<'a>) -> Vec<NodeRef<'a>> {
    table.element_children().iter().flat_map(NodeRef::element_children).filter(|row| row.has_name("tr")).collect()
}

fn span(attribute: Option<&str>) -> usize {
    attribute.and_then(|value| value.trim().parse().ok()).unwrap_or(1).clamp(1, WIDEST)
}

/// Rows in which every cell is in its column. What a span covers is empty.
#[derive(Default)]
struct Grid {
    rows: Vec<Vec<String>>,
    /// For a column, the first row that no cell from above covers.
    free_from: BTreeMap<usize, usize>,
}

impl Grid {
    /// Each cell has its text, and the columns and rows that it spans.
    fn push(&mut self, cells: impl Iterator<Item = (String, usize, usize)>) {
        let (number, mut row, mut column) = (self.rows.len(), Vec::new(), 0);
        for (text, columns, rows) in cells {
            while self.free_from.get(&column).is_some_and(|free| *free > number) {
                column += 1;
            }
            row.resize(column, String::new());
            row.push(text);
            let columns = if column < WIDEST { columns } else { 1 };
            self.free_from.extend((column..column + columns).filter(|_| rows > 1).map(|it| (it, number + rows)));
            column += columns;
        }
        self.rows.push(row);
    }
}
