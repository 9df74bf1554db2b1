//! Searching the key-value store.

use std::cmp::Ordering;

use brocket_protocol::Object;
use brocket_protocol::id::UserId;
use brocket_protocol::item::{Item, ListNamespaces, MAX_NAME_BYTES, SearchItems};
use serde_json::Value;

use crate::App;
use crate::error::{Error, Result};
use crate::query;

const OPERATORS: [&str; 6] = ["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"];
const ROWS_A_READ: u32 = 200;

pub(crate) fn check_key(key: &str) -> Result<&str> {
    let usable = key.len() <= MAX_NAME_BYTES && !key.contains('\0');
    usable
        .then_some(key)
        .ok_or_else(|| Error::Invalid(format!("A key has at most {MAX_NAME_BYTES} bytes, and no NUL.")))
}

pub(crate) async fn search(app: &App, owner: UserId, search: SearchItems) -> Result<Vec<Item>> {
    let (limit, offset) = query::page(search.limit, 10, search.offset)?;
    let (prefix, filter) = (search.namespace_prefix.unwrap_or_default(), search.filter.unwrap_or_default());
    check_operators(&filter)?;
    let words = search.query.unwrap_or_default().to_lowercase();
    if filter.is_empty() && words.is_empty() {
        return Ok(app.store.items(owner, &prefix, (limit, offset)).await?);
    }
    let (mut found, mut to_skip, mut read) = (Vec::new(), offset, 0);
    loop {
        let items = app.store.items(owner, &prefix, (ROWS_A_READ, read)).await?;
        let is_last = items.len() < ROWS_A_READ as usize;
        for item in items.into_iter().filter(|item| passes(&item.value, &filter) && has_words(&item.value, &words)) {
            match to_skip.checked_sub(1) {
                Some(left) => to_skip = left,
                None => found.push(item),
            }
        }
        if is_last || found.len() >= limit as usize {
            found.truncate(limit as usize);
            return Ok(found);
        }
        read += ROWS_A_READ;
    }
}

fn check_operators(filter: &Object) -> Result<()> {
    for (key, wanted) in filter {
        if key.starts_with('$') && !OPERATORS.contains(&key.as_str()) {
            return Err(Error::Invalid(format!("A filter's operators are {}.", OPERATORS.join(", "))));
        }
        wanted.as_object().map(check_operators).transpose()?;
    }
    Ok(())
}

fn passes(fields: &Object, filter: &Object) -> bool {
    filter.iter().all(|(key, wanted)| meets(fields.get(key).unwrap_or(&Value::Null), wanted))
}

fn meets(value: &Value, wanted: &Value) -> bool {
    let Value::Object(conditions) = wanted else { return compare(value, wanted) == Some(Ordering::Equal) };
    conditions.iter().all(|(key, operand)| {
        let order = compare(value, operand);
        match key.as_str() {
            "$eq" => order.is_some_and(Ordering::is_eq),
            "$ne" => !order.is_some_and(Ordering::is_eq),
            "$gt" => order.is_some_and(Ordering::is_gt),
            "$gte" => order.is_some_and(Ordering::is_ge),
            "$lt" => order.is_some_and(Ordering::is_lt),
            "$lte" => order.is_some_and(Ordering::is_le),
            field => meets(&value[field], operand),
        }
    })
}

fn compare(one: &Value, other: &Value) -> Option<Ordering> {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) => match one.as_i128().zip(other.as_i128()) {
            Some((one, other)) => Some(one.cmp(&other)),
            None => one.as_f64()?.partial_cmp(&other.as_f64()?),
        },
        (Value::String(one), Value::String(other)) => Some(one.cmp(other)),
        _ => (one == other).then_some(Ordering::Equal),
    }
}

fn has_words(fields: &Object, words: &str) -> bool {
    fn holds(value: &Value, word: &str) -> bool {
        match value {
            Value::String(text) => text.to_lowercase().contains(word),
            Value::Array(items) => items.iter().any(|item| holds(item, word)),
            Value::Object(fields) => fields.values().any(|field| holds(field, word)),
            other => other.to_string().contains(word),
        }
    }
    words.split_whitespace().all(|word| fields.values().any(|field| holds(field, word)))
}

pub(crate) async fn namespaces(app: &App, owner: UserId, list: ListNamespaces) -> Result<Vec<Vec<String>>> {
    let (limit, offset) = query::page(list.limit, 100, list.offset)?;
    let (prefix, suffix) = (list.prefix.unwrap_or_default(), list.suffix.unwrap_or_default());
    let fits = |labels: &[String], pattern: &[String]| {
        labels.len() >= pattern.len() && labels.iter().zip(pattern).all(|(label, want)| want == "*" || want == label)
    };
    let mut found = app.store.namespaces(owner).await?;
    found.retain(|labels| fits(labels, &prefix) && fits(&labels[labels.len().saturating_sub(suffix.len())..], &suffix));
    found.iter_mut().for_each(|labels| labels.truncate(list.max_depth.unwrap_or(usize::MAX)));
    found.sort();
    found.dedup();
    Ok(found.into_iter().skip(offset as usize).take(limit as usize).collect())
}
