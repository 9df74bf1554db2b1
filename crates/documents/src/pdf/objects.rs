//! Looking things up in a PDF, where any value may be a reference, missing, or of the wrong type.

use lopdf::{Dictionary, Document, Object};

/// Parents can form a loop.
const MOST_ANCESTORS: usize = 64;

pub(super) trait Lookup {
    fn resolved<'a>(&'a self, object: &'a Object) -> Option<&'a Object>;

    fn value<'a>(&'a self, from: &'a Dictionary, key: &[u8]) -> Option<&'a Object> {
        self.resolved(from.get(key).ok()?)
    }

    fn dictionary<'a>(&'a self, from: &'a Dictionary, key: &[u8]) -> Option<&'a Dictionary> {
        self.value(from, key)?.as_dict().ok()
    }

    fn name<'a>(&'a self, from: &'a Dictionary, key: &[u8]) -> &'a [u8] {
        self.value(from, key).and_then(|name| name.as_name().ok()).unwrap_or_default()
    }

    fn number(&self, from: &Dictionary, key: &[u8]) -> Option<f32> {
        self.value(from, key)?.as_float().ok()
    }

    fn items<'a>(&'a self, array: Option<&'a Object>) -> Vec<&'a Object> {
        array.and_then(|it| it.as_array().ok()).into_iter().flatten().filter_map(|item| self.resolved(item)).collect()
    }

    fn numbers<'a>(&'a self, array: Option<&'a Object>) -> Vec<f32> {
        self.items(array).iter().map(|item| item.as_float().unwrap_or(0.0)).collect()
    }

    fn stream(&self, from: &Dictionary, key: &[u8]) -> Option<Vec<u8>> {
        self.value(from, key)?.as_stream().ok()?.get_plain_content().ok()
    }

    fn inherited<'a>(&'a self, from: &'a Dictionary, key: &[u8]) -> Option<&'a Object> {
        let line = std::iter::successors(Some(from), |child| self.dictionary(child, b"Parent"));
        line.take(MOST_ANCESTORS).find_map(|node| self.value(node, key))
    }
}

impl Lookup for Document {
    fn resolved<'a>(&'a self, object: &'a Object) -> Option<&'a Object> {
        self.dereference(object).ok().map(|(_, object)| object)
    }
}

/// A string that is meant for people, or a name.
pub(super) fn text_of(object: &Object) -> Option<String> {
    let name = || object.as_name().ok().map(|name| String::from_utf8_lossy(name).into_owned());
    lopdf::decode_text_string(object).ok().or_else(name).map(|text| text.trim().to_owned()).filter(|it| !it.is_empty())
}
