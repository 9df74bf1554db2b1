//! What the listing routes share: pages, filters on JSON, and choosing fields.

use std::time::Duration;

use brocket_protocol::Object;
use serde::Serialize;
use serde_json::{Value, json};

use crate::error::{Error, Result};

pub(crate) const MAX_PAGE: u32 = 1000;

/// The limit and the offset.
pub(crate) fn page(limit: Option<u32>, default: u32, offset: Option<u32>) -> Result<(u32, u32)> {
    match limit.unwrap_or(default) {
        limit @ 1..=MAX_PAGE => Ok((limit, offset.unwrap_or_default())),
        _ => Err(Error::Invalid(format!("`limit` must be between 1 and {MAX_PAGE}."))),
    }
}

/// A span given in seconds or minutes.
pub(crate) fn span(field: &str, amount: f64, unit: Duration) -> Result<Duration> {
    const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
    let span = Duration::try_from_secs_f64(amount * unit.as_secs_f64()).ok().filter(|span| *span <= LONGEST);
    span.ok_or_else(|| Error::Invalid(format!("`{field}` must be between 0 and 100 years.")))
}

pub(crate) fn has_all(fields: &Object, wanted: &Object) -> bool {
    wanted.iter().all(|(key, wanted)| fields.get(key).is_some_and(|field| contains(field, wanted)))
}

/// As Postgres's `@>` has it: objects and lists may hold more than is wanted.
pub(crate) fn contains(value: &Value, wanted: &Value) -> bool {
    match (value, wanted) {
        (Value::Object(fields), Value::Object(wanted)) => has_all(fields, wanted),
        (Value::Array(items), Value::Array(wanted)) => {
            wanted.iter().all(|wanted| items.iter().any(|item| contains(item, wanted)))
        }
        (Value::Number(one), Value::Number(other)) if one.is_f64() || other.is_f64() => one.as_f64() == other.as_f64(),
        _ => value == wanted,
    }
}

/// Follows a path such as `values.messages[-1].content`. What is not there is null.
pub(crate) fn extract(root: &Value, path: &str) -> Value {
    let step = |value: &'_ Value, name: &str| -> Option<usize> {
        let index: isize = name.strip_suffix(']')?.parse().ok()?;
        if index < 0 { value.as_array()?.len().checked_add_signed(index) } else { index.try_into().ok() }
    };
    let mut names = path.split(['.', '[']);
    let found = names.try_fold(root, |value, name| step(value, name).map_or(value.get(name), |index| value.get(index)));
    found.cloned().unwrap_or_default()
}

/// The fields that a client asked for, or all.
pub(crate) struct Selection(Option<Vec<String>>);

impl Selection {
    /// `T` is the type whose fields can be chosen.
    pub(crate) fn of<T: utoipa::PartialSchema>(fields: Option<Vec<String>>) -> Result<Self> {
        let Some(fields) = fields.filter(|fields| !fields.is_empty()) else { return Ok(Self(None)) };
        let schema = json!(T::schema());
        let known = schema["properties"].as_object().cloned().unwrap_or_default();
        if fields.iter().all(|field| known.contains_key(field)) {
            return Ok(Self(Some(fields)));
        }
        let known: Vec<_> = known.keys().map(String::as_str).collect();
        Err(Error::Invalid(format!("`select` can only name these fields: {}.", known.join(", "))))
    }

    pub(crate) fn has(&self, field: &str) -> bool {
        self.0.as_ref().is_none_or(|fields| fields.iter().any(|chosen| chosen == field))
    }

    pub(crate) fn value(&self, whole: &impl Serialize) -> Value {
        let mut value = json!(whole);
        if let Some(fields) = value.as_object_mut() {
            fields.retain(|field, _| self.has(field));
        }
        value
    }

    pub(crate) fn bytes(&self, whole: &impl Serialize) -> Vec<u8> {
        if self.0.is_some() { to_bytes(&self.value(whole)) } else { to_bytes(whole) }
    }
}

pub(crate) fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("wire types have string keys only")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_matches_values_that_hold_more() {
        let value = json!({"n": 1, "big": 9007199254740993_u64, "tags": ["a", "b"], "in": {"x": null, "y": 2}});
        for wanted in [json!({}), json!({"n": 1.0}), json!({"tags": ["b"]}), json!({"in": {"x": null}})] {
            assert!(contains(&value, &wanted), "{wanted}");
        }
        for wanted in
            [json!({"n": "1"}), json!({"z": null}), json!({"tags": ["c"]}), json!({"big": 9007199254740992_u64})]
        {
            assert!(!contains(&value, &wanted), "{wanted}");
        }
    }

    #[test]
    fn a_path_counts_from_either_end_and_finds_null_where_nothing_is() {
        let root = json!({"values": {"messages": [{"content": "a"}, {"content": "b"}]}});
        let paths = ["values.messages[0].content", "values.messages[-1].content", "values.messages[-3]", "values[x"];
        assert_eq!(paths.map(|path| extract(&root, path)), [json!("a"), json!("b"), json!(null), json!(null)]);
    }
}
