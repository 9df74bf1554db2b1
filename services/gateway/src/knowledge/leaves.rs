//! A document's Markdown, by the pages that people cite.

use super::pieces::pieces;

/// About ten printed pages, which a browser lays out at once.
const PART_BYTES: usize = 30_000;
/// How the converter's notes on a page that it could not read begin.
const UNREAD: [&str; 3] = ["[This page is a picture.", "[This page's fonts do not", "[This page is damaged."];
const DAMAGED: &str = "[The file is damaged,";

/// A page, a slide, or a part of a document that has neither.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Leaf {
    pub page: Option<u32>,
    pub text: String,
}

impl Leaf {
    pub fn is_unread(&self) -> bool {
        self.page.is_some() && UNREAD.iter().any(|note| self.text.starts_with(note))
    }

    /// Without the converter's note, which the document does not say.
    pub fn own_text(&self) -> &str {
        if self.is_unread() { self.text.split_once('\n').map_or("", |(_, rest)| rest) } else { &self.text }
    }
}

pub(super) fn leaves(markdown: &str) -> Vec<Leaf> {
    let parts = || pieces(markdown, PART_BYTES).into_iter().map(|text| Leaf { page: None, text }).collect();
    numbered(markdown, "[PDF page ").or_else(|| numbered(markdown, "## Slide ")).unwrap_or_else(parts)
}

/// Only the next number opens a page, so a page can quote the mark of another.
fn numbered(markdown: &str, mark: &str) -> Option<Vec<Leaf>> {
    let (mut leaves, mut next) = (Vec::<Leaf>::new(), 1);
    for line in markdown.lines().skip_while(|line| line.is_empty() || line.starts_with(DAMAGED)) {
        let rest = line.strip_prefix(mark).and_then(|rest| rest.strip_prefix(&next.to_string()));
        if rest.is_some_and(|rest| matches!(rest, "" | "]") || rest.starts_with([':', ' '])) {
            leaves.push(Leaf { page: Some(next), text: String::new() });
            next += 1;
            if rest == Some("]") {
                continue;
            }
        }
        leaves.last_mut()?.text.extend([line, "\n"]);
    }
    leaves.iter_mut().for_each(|leaf| leaf.text = leaf.text.trim().to_owned());
    (!leaves.is_empty()).then_some(leaves)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paged(markdown: &str) -> Vec<(Option<u32>, String)> {
        leaves(markdown).iter().map(|leaf| (leaf.page, leaf.own_text().trim().to_owned())).collect()
    }

    #[test]
    fn pages_and_slides_keep_their_numbers_and_other_text_has_none() {
        let pdf = "[PDF page 1]\n\na\n\n[PDF page 21]\n\n[PDF page 2]\n\n[This page is damaged.]\n\n[PDF page 3]\n\nc";
        assert_eq!(paged(pdf), [(Some(1), "a\n\n[PDF page 21]".into()), (Some(2), "".into()), (Some(3), "c".into())]);
        let deck = "## Slide 1: Plan\n\na\n\n## Slide 2 (hidden)\n\n";
        assert_eq!(paged(deck), [(Some(1), "## Slide 1: Plan\n\na".into()), (Some(2), "## Slide 2 (hidden)".into())]);
        assert_eq!(paged("See\n[PDF page 1]"), [(None, "See\n[PDF page 1]".into())]);
        assert_eq!(paged(" \n"), []);
    }
}
