//! The strings in a JSON value, where paths are translated and secrets are masked.

use std::collections::BTreeMap;

use serde_json::Value;

/// The names of fields too.
pub(super) fn edit(value: &mut Value, change: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| edit(item, change)),
        Value::Object(fields) => {
            for (mut name, mut field) in std::mem::take(fields) {
                change(&mut name);
                edit(&mut field, change);
                fields.insert(name, field);
            }
        }
        _ => {}
    }
}

pub(super) fn translate(value: &mut Value, paths: &BTreeMap<String, String>) {
    if paths.iter().any(|(from, to)| from != to) {
        edit(value, &mut |text| translate_one(text, paths));
    }
}

/// Changes a string that is one of these paths, or lies in one of these folders of `outputs`.
pub(super) fn translate_one(text: &mut String, paths: &BTreeMap<String, String>) {
    let ends = [Some(text.len()), text.match_indices('/').nth(4).map(|(at, _)| at)];
    if let Some((end, to)) = ends.into_iter().flatten().find_map(|end| Some((end, paths.get(&text[..end])?))) {
        text.replace_range(..end, to);
    }
}

pub(super) fn each<'a>(value: &'a Value, visit: &mut impl FnMut(&'a str)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter().for_each(|item| each(item, visit)),
        Value::Object(fields) => fields.values().for_each(|field| each(field, visit)),
        _ => {}
    }
}
