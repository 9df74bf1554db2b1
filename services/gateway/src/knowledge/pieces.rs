//! Cuts Markdown into pieces that can each be understood alone.

/// No piece has more than `most` bytes. Cuts fall between sections or paragraphs where they can, else between lines,
/// sentences or words. A piece that goes on with a section repeats its heading, and one inside a table its header.
pub(super) fn pieces(markdown: &str, most: usize) -> Vec<String> {
    let mut cutter = Cutter { most, ..Cutter::default() };
    let (mut before, mut in_code) = ("", false);
    for line in markdown.split('\n').flat_map(|line| line.trim_end().split('\r')) {
        in_code ^= line.starts_with("```");
        let is_heading = !in_code && line.starts_with('#') && line.trim_start_matches('#').starts_with(' ');
        if !line.starts_with('|') {
            cutter.header.clear();
        }
        if is_heading {
            cutter.heading = "";
            cutter.cut_past(most / 3);
        } else if before.is_empty() {
            cutter.cut_past(most * 2 / 3);
        }
        cutter.add(line);
        if is_heading && line.len() < most / 8 {
            cutter.heading = line;
        } else if is_rule(line) && before.len() + line.len() < most * 3 / 8 {
            cutter.header = format!("{before}\n{line}\n");
        }
        before = line;
    }
    cutter.cut_past(0);
    cutter.done
}

/// The line under a table's header.
fn is_rule(line: &str) -> bool {
    line.starts_with('|') && line.contains('-') && line.chars().all(|it| "|-: ".contains(it))
}

#[derive(Default)]
struct Cutter<'a> {
    most: usize,
    heading: &'a str,
    header: String,
    piece: String,
    done: Vec<String>,
}

impl Cutter<'_> {
    fn cut_past(&mut self, bytes: usize) {
        if self.piece.len() > bytes {
            let piece = std::mem::take(&mut self.piece);
            self.done.extend(Some(piece.trim_end()).filter(|piece| !piece.is_empty()).map(str::to_owned));
        }
    }

    fn add(&mut self, mut line: &str) {
        if self.piece.len() + line.len() > self.most {
            self.cut_past(self.most / 3);
        }
        loop {
            if self.piece.is_empty() {
                if line.trim().is_empty() {
                    return;
                }
                let gap = if self.heading.is_empty() { "" } else { "\n\n" };
                self.piece.extend([self.heading, gap, &self.header]);
            }
            let (start, rest) = line.split_at(end_within(line, self.most.saturating_sub(self.piece.len())));
            self.piece.extend([start, "\n"]);
            if rest.is_empty() {
                return;
            }
            self.cut_past(0);
            line = rest.trim_start();
        }
    }
}

fn end_within(line: &str, bytes: usize) -> usize {
    if line.len() <= bytes {
        return line.len();
    }
    let room = &line[..line.floor_char_boundary(bytes)];
    let after = |marks: &[&str]| {
        let ends = marks.iter().filter_map(|mark| Some(room.rfind(mark)? + mark.len()));
        ends.max().filter(|end| *end > bytes / 2)
    };
    after(&[". ", "? ", "! ", "。", "？", "！"]).or_else(|| after(&[" ", "\t", "，", "、"])).unwrap_or(room.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn every_piece_of_a_table_has_its_heading_and_header_and_each_row_is_in_one() {
        let start = "## Sheet: Sales\n\n| town | units |\n| --- | --- |\n";
        let rows: Vec<_> = (0..100).map(|row| format!("| town {row} | {} |", row * 7)).collect();
        let pieces = pieces(&format!("{start}{}", rows.join("\n")), 300);
        let found: Vec<_> = pieces.iter().flat_map(|piece| piece.strip_prefix(start).unwrap().lines()).collect();
        assert_eq!(found, rows);
    }

    #[test]
    fn a_long_paragraph_is_cut_between_sentences_in_chinese_too() {
        for (sentence, end) in [("The heron waits by the weir. ", '.'), ("苍鹭在水坝旁等待。", '。')] {
            let pieces = pieces(&sentence.repeat(50), 200);
            assert!(pieces.len() > 5 && pieces.iter().all(|piece| piece.ends_with(end)), "{pieces:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_piece_is_empty_or_too_long_and_nothing_is_lost(
            text in r"(# |\|-\||\|x|```|\n|\r\n|\r|\n\n| |\. |。|字{1,40}|[a-z]{1,120}){0,60}",
            most in 100..400usize,
        ) {
            let pieces = pieces(&text, most);
            prop_assert!(pieces.iter().all(|piece| !piece.trim().is_empty() && piece.len() <= most), "{pieces:?}");
            let mut kept = pieces.iter().flat_map(|piece| piece.chars());
            prop_assert!(text.chars().filter(|it| !it.is_whitespace()).all(|wanted| kept.any(|it| it == wanted)));
        }
    }
}
