//! Follows a page's drawing commands, and notes where words, straight lines and pictures land.

use std::collections::HashMap;
use std::ptr;

use lopdf::content::{Content, Operation};
use lopdf::{Dictionary, Document, Object, ObjectId};

use super::font::{Font, plain};
use super::objects::Lookup;
use super::words::{Area, Point, Word, Words};

/// Forms can draw each other, or themselves.
const DEEPEST_FORM: usize = 16;
const MOST_FORMS: usize = 20_000;
/// A filled shape that is no thicker is a line.
const THICKEST_RULE: f32 = 3.0;
const EVERYWHERE: Area = Area { left: f32::MIN, top: f32::MIN, right: f32::MAX, bottom: f32::MAX };

/// Pages share their fonts.
pub(super) type Fonts = HashMap<*const Dictionary, Font>;

/// Lengths are in points, and y grows downwards.
#[derive(Default)]
pub(super) struct Drawing {
    pub words: Vec<Word>,
    pub rules: Vec<Area>,
    /// Small round shapes, as browsers draw for bullets.
    pub dots: Vec<Point>,
    /// Letters whose font does not say what they are.
    pub unknown: usize,
    pub has_picture: bool,
    /// One picture fills most of the page.
    pub is_covered: bool,
    pub is_damaged: bool,
}

#[derive(Clone, Copy)]
struct Matrix([f32; 6]);

impl Matrix {
    const SAME: Self = Self([1.0, 0.0, 0.0, 1.0, 0.0, 0.0]);

    fn shift(x: f32, y: f32) -> Self {
        Self([1.0, 0.0, 0.0, 1.0, x, y])
    }

    fn then(self, next: Self) -> Self {
        let ([a, b, c, d, e, f], [g, h, i, j, k, l]) = (self.0, next.0);
        Self([a * g + b * i, a * h + b * j, c * g + d * i, c * h + d * j, e * g + f * i + k, e * h + f * j + l])
    }

    fn place(self, x: f32, y: f32) -> Point {
        let [a, b, c, d, e, f] = self.0;
        Point { x: a * x + c * y + e, y: b * x + d * y + f }
    }
}

#[derive(Clone, Copy)]
struct State<'a> {
    to_page: Matrix,
    clip: Area,
    font: Option<&'a Dictionary>,
    size: f32,
    letter_space: f32,
    word_space: f32,
    stretch: f32,
    leading: f32,
    rise: f32,
}

struct Painter<'a, 'b> {
    file: &'a Document,
    fonts: &'b mut Fonts,
    page_area: f32,
    state: State<'a>,
    line_start: Matrix,
    pen: Matrix,
    path: Vec<Vec<Point>>,
    is_curved: bool,
    /// For each open mark, whether it gave the text of what is drawn within it.
    marks: Vec<bool>,
    /// That text, until the first letter takes it.
    actual_text: Option<String>,
    forms: usize,
    words: Words,
    drawing: Drawing,
}

pub(super) fn draw(file: &Document, id: ObjectId, fonts: &mut Fonts) -> Drawing {
    let Ok(page) = file.get_dictionary(id) else { return Drawing { is_damaged: true, ..Drawing::default() } };
    let page_area = match file.numbers(file.inherited(page, b"MediaBox"))[..] {
        [left, bottom, right, top] => ((right - left) * (top - bottom)).abs(),
        _ => 612.0 * 792.0,
    };
    let state = State {
        to_page: Matrix([1.0, 0.0, 0.0, -1.0, 0.0, 0.0]),
        clip: EVERYWHERE,
        font: None,
        size: 1.0,
        letter_space: 0.0,
        word_space: 0.0,
        stretch: 1.0,
        leading: 0.0,
        rise: 0.0,
    };
    let (line_start, pen) = (Matrix::SAME, Matrix::SAME);
    let (path, is_curved, marks, actual_text, forms, words, drawing) = Default::default();
    let mut painter = Painter {
        file,
        fonts,
        page_area,
        state,
        line_start,
        pen,
        path,
        is_curved,
        marks,
        actual_text,
        forms,
        words,
        drawing,
    };
    let mut content = Vec::new();
    for stream in file.get_page_contents(id) {
        match file.get_object(stream).and_then(Object::as_stream).and_then(|it| Ok((it, it.get_plain_content()?))) {
            Ok((stored, bytes)) => {
                // The library answers a broken compressed stream with an empty one.
                painter.drawing.is_damaged |= bytes.is_empty() && stored.content.len() > 32;
                content.extend(bytes.into_iter().chain([b'\n']));
            }
            Err(_) => painter.drawing.is_damaged = true,
        }
    }
    painter.run(&content, file.inherited(page, b"Resources").and_then(|it| it.as_dict().ok()).unwrap_or(page), 0);
    Drawing { words: painter.words.finish(), ..painter.drawing }
}

impl<'a> Painter<'a, '_> {
    fn run(&mut self, content: &[u8], resources: &'a Dictionary, depth: usize) {
        let Ok(content) = Content::decode(content) else { return self.drawing.is_damaged = true };
        let (file, mut saved) = (self.file, Vec::new());
        for Operation { operator, operands } in &content.operations {
            let resource =
                |kind: &[u8]| file.value(file.dictionary(resources, kind)?, operands.first()?.as_name().ok()?);
            let numbers: Vec<_> = operands.iter().filter_map(|operand| operand.as_float().ok()).collect();
            match (operator.as_str(), numbers.as_slice()) {
                ("q", _) => saved.push(self.state),
                ("Q", _) => self.state = saved.pop().unwrap_or(self.state),
                ("cm", &[a, b, c, d, e, f]) => self.state.to_page = Matrix([a, b, c, d, e, f]).then(self.state.to_page),
                ("Tf", &[size]) => {
                    (self.state.font, self.state.size) = (resource(b"Font").and_then(|it| it.as_dict().ok()), size)
                }
                ("Do", _) => self.object(resource(b"XObject"), resources, depth),
                ("BI", _) => self.picture(),
                ("BMC" | "BDC", _) => {
                    let given = operands.get(1).and_then(|it| it.as_dict().ok()?.get(b"ActualText").ok());
                    let text = given.and_then(|text| lopdf::decode_text_string(text).ok()).map(|text| plain(&text));
                    self.marks.push(text.is_some());
                    self.actual_text = text.or(self.actual_text.take());
                }
                ("EMC", _) if self.marks.pop() == Some(true) => self.actual_text = None,
                (operator, numbers) => {
                    self.text(operator, numbers, operands.last());
                    self.shape(operator, numbers);
                }
            }
        }
    }

    fn object(&mut self, object: Option<&'a Object>, resources: &'a Dictionary, depth: usize) {
        let Some(stream) = object.and_then(|object| object.as_stream().ok()) else { return };
        if self.file.name(&stream.dict, b"Subtype") == b"Image" {
            return self.picture();
        }
        self.forms += 1;
        if depth == DEEPEST_FORM || self.forms > MOST_FORMS {
            return;
        }
        let outer = self.state;
        if let Ok(matrix) = self.file.numbers(self.file.value(&stream.dict, b"Matrix")).try_into() {
            self.state.to_page = Matrix(matrix).then(outer.to_page);
        }
        let resources = self.file.dictionary(&stream.dict, b"Resources").unwrap_or(resources);
        self.run(&stream.get_plain_content().unwrap_or_default(), resources, depth + 1);
        self.state = outer;
    }

    fn picture(&mut self) {
        let [a, b, c, d, ..] = self.state.to_page.0;
        self.drawing.has_picture = true;
        self.drawing.is_covered |= (a * d - b * c).abs() > 0.6 * self.page_area;
    }

    fn text(&mut self, operator: &str, numbers: &[f32], last: Option<&Object>) {
        match (operator, numbers) {
            ("BT", _) => self.start_line(Matrix::SAME),
            ("Tm", &[a, b, c, d, e, f]) => self.start_line(Matrix([a, b, c, d, e, f])),
            ("Td" | "TD", &[x, y]) => {
                self.state.leading = if operator == "TD" { -y } else { self.state.leading };
                self.start_line(Matrix::shift(x, y).then(self.line_start));
            }
            ("T*" | "'" | "\"", _) => {
                if let &[words, letters] = numbers {
                    (self.state.word_space, self.state.letter_space) = (words, letters);
                }
                self.start_line(Matrix::shift(0.0, -self.state.leading).then(self.line_start));
                self.show(last.map_or(&[], std::slice::from_ref));
            }
            ("Tc", &[space]) => self.state.letter_space = space,
            ("Tw", &[space]) => self.state.word_space = space,
            ("Tz", &[percent]) => self.state.stretch = percent / 100.0,
            ("TL", &[leading]) => self.state.leading = leading,
            ("Ts", &[rise]) => self.state.rise = rise,
            ("Tj", _) => self.show(last.map_or(&[], std::slice::from_ref)),
            ("TJ", _) => self.show(last.and_then(|items| items.as_array().ok()).map_or(&[], Vec::as_slice)),
            _ => {}
        }
    }

    fn start_line(&mut self, at: Matrix) {
        (self.line_start, self.pen) = (at, at);
    }

    /// Strings, and between them the distances to move back by.
    fn show(&mut self, items: &[Object]) {
        let State { font: Some(font), size, stretch, rise, .. } = self.state else {
            return self.drawing.unknown +=
                items.iter().filter_map(|it| it.as_str().ok()).map(<[u8]>::len).sum::<usize>();
        };
        let font = self.fonts.entry(ptr::from_ref(font)).or_insert_with(|| Font::read(self.file, font));
        let (across, down) = if font.is_vertical { (0.0, 1.0) } else { (stretch, 0.0) };
        for item in items {
            if let Ok(back) = item.as_float() {
                let back = back / 1000.0 * size;
                self.pen = Matrix::shift(-back * across, -back * down).then(self.pen);
            }
            let mut string = item.as_str().unwrap_or_default();
            while let Some(glyph) = font.next(&mut string) {
                let to_page = self.pen.then(self.state.to_page);
                let width = if font.is_vertical { size } else { glyph.width * size };
                let (start, ahead) = (to_page.place(0.0, rise), to_page.place(size * across, rise - size * down));
                let height = start.distance(to_page.place(0.0, rise + size));
                let is_replaced = self.marks.contains(&true);
                let text = if is_replaced { self.actual_text.take().unwrap_or_default().into() } else { glyph.text };
                self.drawing.unknown += usize::from(text.is_empty() && !is_replaced);
                // Browsers draw what belongs to the next page too, and cut it off.
                if self.state.clip.grown(height / 2.0).holds(start) {
                    let length = start.distance(to_page.place(width * across, rise - width * down));
                    let spacing = self.state.letter_space / size * start.distance(ahead);
                    self.words.add(&text, (start, ahead), (length, spacing), height, font);
                }
                let space = self.state.letter_space + if glyph.is_byte_32 { self.state.word_space } else { 0.0 };
                self.pen = Matrix::shift((width + space) * across, (space - width) * down).then(self.pen);
            }
        }
    }

    fn shape(&mut self, operator: &str, numbers: &[f32]) {
        let to_page = self.state.to_page;
        match (operator, numbers) {
            ("m", &[x, y]) => self.path.push(vec![to_page.place(x, y)]),
            ("l" | "c" | "v" | "y", &[.., x, y]) => {
                self.is_curved |= operator != "l";
                self.path.last_mut().into_iter().for_each(|part| part.push(to_page.place(x, y)));
            }
            ("re", &[x, y, width, height]) => {
                let corners = [(x, y), (x + width, y), (x + width, y + height), (x, y + height), (x, y)];
                self.path.push(corners.map(|(x, y)| to_page.place(x, y)).into());
            }
            ("h", _) => self.close_path(),
            ("W" | "W*", _) if !self.path.is_empty() && !self.is_curved => {
                self.state.clip = self.state.clip.within(Area::around(self.path.iter().flatten().copied()));
            }
            ("S" | "s" | "B" | "B*" | "b" | "b*" | "f" | "F" | "f*" | "n", _) => {
                if operator.starts_with(['s', 'b']) {
                    self.close_path();
                }
                for part in std::mem::take(&mut self.path).iter().filter(|_| operator != "n") {
                    self.paint(part, !operator.starts_with(['f', 'F']));
                }
                self.is_curved = false;
            }
            _ => {}
        }
    }

    fn close_path(&mut self) {
        self.path.last_mut().into_iter().for_each(|part| part.extend(part.first().copied()));
    }

    fn paint(&mut self, part: &[Point], is_outlined: bool) {
        let whole = Area::around(part.iter().copied());
        // Letters that were turned into outlines read no better than a scan.
        self.drawing.has_picture |= self.is_curved;
        if self.is_curved && (2.0..8.0).contains(&whole.width()) && (whole.width() - whole.height()).abs() < 0.5 {
            self.drawing.dots.push(whole.middle());
        } else if is_outlined {
            let sides = part.windows(2).map(|ends| Area::around(ends.iter().copied()));
            self.drawing.rules.extend(sides.filter(|side| side.width().min(side.height()) < 1.0));
        } else if whole.width().min(whole.height()) <= THICKEST_RULE {
            self.drawing.rules.push(whole);
        }
    }
}
