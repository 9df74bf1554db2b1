//! Cuts a long text into pages.

/// At least one, which together are the text. Each ends at the best break in its second half.
pub(super) fn split(mut text: &str, bytes: usize) -> Vec<&str> {
    let (mut pages, bytes) = (Vec::new(), bytes.max(size_of::<char>()));
    while text.len() > bytes {
        let most = &text[..text.floor_char_boundary(bytes)];
        let after = |mark: &str| most.rfind(mark).filter(|at| *at >= bytes / 2).map(|at| at + mark.len());
        let (page, rest) = text.split_at(["\n\n", "\n", " "].into_iter().find_map(after).unwrap_or(most.len()));
        pages.push(page);
        text = rest;
    }
    pages.push(text);
    pages
}
