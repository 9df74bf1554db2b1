//! Viewers open a file whose index of objects is wrong or missing, by looking for the objects. So does this.

use std::collections::BTreeMap;

use crate::kind::find;

/// `None` if it has no catalogue, or needs a key that the lost index named.
pub(super) fn with_new_index(bytes: &[u8]) -> Option<Vec<u8>> {
    let bytes = &bytes[find(bytes, b"%PDF-")?..];
    if find(bytes, b"/Encrypt").is_some() {
        return None;
    }
    let (mut objects, mut last, mut root) = (BTreeMap::new(), None, None);
    for at in 0..bytes.len() {
        if bytes[at..].starts_with(b"obj")
            && let Some((before, generation)) = number_at_end(&bytes[..at])
            && let Some((before, id)) = number_at_end(before)
        {
            objects.insert(id, (before.len(), generation));
            last = Some((id, generation));
        } else if bytes[at..].starts_with(b"/Catalog") {
            root = last;
        }
    }
    let (root, generation) = root?;
    let mut index = String::from("\nxref\n0 1\n0000000000 65535 f \n");
    for (id, (offset, generation)) in &objects {
        index.push_str(&format!("{id} 1\n{offset:010} {generation:05} n \n"));
    }
    let (size, start) = (u64::from(*objects.keys().last()?) + 1, bytes.len() + 1);
    index.push_str(&format!("trailer\n<< /Size {size} /Root {root} {generation} R >>\nstartxref\n{start}\n%%EOF\n"));
    Some([bytes, index.as_bytes()].concat())
}

/// With what comes before it.
fn number_at_end(bytes: &[u8]) -> Option<(&[u8], u32)> {
    let bytes = bytes.trim_ascii_end();
    let digits = bytes.iter().rev().take(10).take_while(|byte| byte.is_ascii_digit()).count();
    let (before, number) = bytes.split_at(bytes.len() - digits);
    Some((before, str::from_utf8(number).ok()?.parse().ok()?))
}
