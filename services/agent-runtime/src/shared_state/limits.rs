//! How much shared state takes and keeps.

use std::time::Duration;

use brocket_protocol::shared_state::{StateBatch, StateOp, StateSelection, StateWrite};
use serde_json::Value;

use crate::error::{Error, Result};

const KEY_BYTES: usize = 500;
const VALUE_BYTES: usize = 256 << 10;
/// Well under what the JSON parser reads, so that a value fits into any message about it.
const VALUE_DEPTH: usize = 64;
const WRITES_A_BATCH: usize = 100;
const SELECTIONS: usize = 100;
const NAMED_KEYS: usize = 1000;
const VERSIONS_A_PAGE: u32 = 100;
const LONGEST_WAIT: Duration = Duration::from_secs(60);
pub(super) const SNAPSHOT_KEYS: u32 = 10_000;
pub(super) const SNAPSHOT_BYTES: u32 = 8 << 20;
pub(super) const FEED_PAGE_BYTES: u32 = 4 << 20;
pub(super) const VERSIONS_KEPT: u32 = 20;
pub(super) const RECEIPTS_KEPT: Duration = Duration::from_secs(24 * 3600);

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<()> {
    holds.then_some(()).ok_or_else(|| Error::Invalid(otherwise()))
}

fn check_name(what: &str, name: &str) -> Result<()> {
    let usable = (1..=KEY_BYTES).contains(&name.len()) && !name.contains('\0');
    require(usable, || format!("{what} has 1 to {KEY_BYTES} bytes, and no NUL."))
}

pub(super) fn check_key(key: &str) -> Result<()> {
    check_name("A key", key)
}

pub(super) fn check_prefix(prefix: Option<&str>) -> Result<()> {
    prefix.filter(|prefix| !prefix.is_empty()).map_or(Ok(()), |prefix| check_name("A prefix", prefix))
}

pub(super) fn check_batch(batch: &StateBatch) -> Result<()> {
    require(batch.writes.len() <= WRITES_A_BATCH, || format!("A batch has at most {WRITES_A_BATCH} writes."))?;
    batch.idempotency_key.as_ref().map_or(Ok(()), |key| check_name("An idempotency key", key))
}

pub(super) fn check_write(write: &StateWrite) -> Result<()> {
    let key = &write.key;
    check_key(key)?;
    require(write.expected_version.is_none_or(|version| version >= 0), || {
        format!("The `expected_version` of `{key}` cannot be negative.")
    })?;
    if let Some(schema) = &write.schema {
        check_value(key, schema).map_err(|_| Error::Invalid(format!("The schema of `{key}` is too large or deep.")))?;
    }
    match write.op {
        StateOp::Set | StateOp::Append => require(write.value.is_some(), || format!("`{key}` needs a `value`.")),
        StateOp::Add => require(write.value.as_ref().is_some_and(Value::is_number), || {
            format!("The `value` to add to `{key}` must be a number.")
        }),
        StateOp::Delete | StateOp::Check => {
            let is_bare = write.value.is_none() && write.ttl_seconds.is_none() && write.schema.is_none();
            require(is_bare, || format!("To delete or check `{key}` takes no `value`, `ttl_seconds` or `schema`."))
        }
    }
}

/// Returns its size.
pub(super) fn check_value(key: &str, value: &Value) -> Result<usize> {
    require(is_within(value, VALUE_DEPTH), || format!("`{key}` would be nested more than {VALUE_DEPTH} deep."))?;
    let size = value.to_string().len();
    require(size <= VALUE_BYTES, || format!("`{key}` would have more than {} KiB as JSON.", VALUE_BYTES >> 10))?;
    Ok(size)
}

fn is_within(value: &Value, depth: usize) -> bool {
    match value {
        Value::Array(items) => depth > 0 && items.iter().all(|item| is_within(item, depth - 1)),
        Value::Object(fields) => depth > 0 && fields.values().all(|field| is_within(field, depth - 1)),
        _ => true,
    }
}

pub(super) fn check_selections(selections: &[StateSelection]) -> Result<()> {
    let keys = || selections.iter().filter_map(|some| some.keys.as_ref()).flatten();
    require(selections.len() <= SELECTIONS && keys().count() <= NAMED_KEYS, || {
        format!("A snapshot has at most {SELECTIONS} selections, which name at most {NAMED_KEYS} keys.")
    })?;
    selections.iter().try_for_each(|some| check_prefix(some.prefix.as_deref()))?;
    keys().try_for_each(|key| check_key(key))
}

pub(super) fn snapshot_too_large() -> Error {
    let size = SNAPSHOT_BYTES >> 20;
    Error::Invalid(format!("A snapshot holds at most {SNAPSHOT_KEYS} keys and {size} MiB. Name keys, or a prefix."))
}

pub(super) fn versions_a_page(limit: Option<u32>) -> Result<u32> {
    let limit = limit.unwrap_or(VERSIONS_KEPT);
    require((1..=VERSIONS_A_PAGE).contains(&limit), || format!("`limit` must be between 1 and {VERSIONS_A_PAGE}."))?;
    Ok(limit)
}

pub(super) fn wait(seconds: f64) -> Result<Duration> {
    let wait = Duration::try_from_secs_f64(seconds).ok().filter(|wait| *wait <= LONGEST_WAIT);
    wait.ok_or_else(|| Error::Invalid(format!("`wait` must be between 0 and {} seconds.", LONGEST_WAIT.as_secs())))
}
