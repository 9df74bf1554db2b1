//! Works out what batches do to their keys, one after another. It does no I/O.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use brocket_protocol::shared_state::{StateEntries, StateOp};
use brocket_protocol::time::Timestamp;
use brocket_schema::Schema;
use brocket_service::CallError;
use brocket_store::runtime::shared_state::{Address, Place, Version};
use serde_json::{Number, Value};

use super::limits;
use crate::error::{Error, Result};

pub(super) struct Batch {
    pub changes: Vec<Change>,
    pub idempotency_key: Option<String>,
}

impl Batch {
    /// With an idempotency key, the values that it checks are stored too, in its answer.
    pub(super) fn needs_room(&self) -> bool {
        let has = |ops: &[StateOp]| self.changes.iter().any(|change| ops.contains(&change.op));
        has(&[StateOp::Set, StateOp::Add, StateOp::Append]) || self.idempotency_key.is_some() && has(&[StateOp::Check])
    }
}

pub(super) struct Change {
    pub address: Address,
    pub op: StateOp,
    pub value: Value,
    pub expected_version: Option<i64>,
    pub ttl: Option<Duration>,
    pub schema: Option<Value>,
}

impl Change {
    pub(super) fn check(address: Address) -> Self {
        Self { address, op: StateOp::Check, value: Value::Null, expected_version: None, ttl: None, schema: None }
    }
}

pub(super) struct Ledger {
    now: Timestamp,
    revision: i64,
    places: BTreeSet<Place>,
    latest: HashMap<Address, Version>,
    answered: HashMap<String, StateEntries>,
    schemas: HashMap<String, Schema>,
    /// What is to be committed.
    pub log: Vec<Version>,
    pub receipts: Vec<(String, StateEntries)>,
    /// Roughly the size of the values that were written or checked.
    pub bytes: usize,
}

impl Ledger {
    /// `latest` has a version for every key that the batches name. Those that have expired are deleted at once.
    pub(super) fn new(
        revision: i64,
        places: BTreeSet<Place>,
        mut latest: Vec<Version>,
        answered: Vec<(String, StateEntries)>,
    ) -> Self {
        let (now, mut log) = (Timestamp::now(), Vec::new());
        for version in latest.iter_mut().filter(|version| version.expires_at.is_some_and(|end| end <= now)) {
            *version = deletion(version, now);
            log.extend(places.contains(&version.address.place).then(|| version.clone()));
        }
        Self {
            now,
            revision,
            places,
            latest: latest.into_iter().map(|version| (version.address.clone(), version)).collect(),
            answered: answered.into_iter().collect(),
            schemas: HashMap::new(),
            log,
            receipts: Vec::new(),
            bytes: 0,
        }
    }

    /// Corrects what the next round read while this one was being committed. The revision was read first, so if that
    /// has this round, the keys have it too.
    pub(super) fn bring_up_to_date(
        &self,
        revision: &mut i64,
        latest: &mut [Version],
        answered: &mut Vec<(String, StateEntries)>,
    ) {
        answered.extend_from_slice(&self.receipts);
        if *revision < self.cursor() {
            *revision = self.cursor();
            for version in latest {
                if let Some(later) = self.latest.get(&version.address) {
                    version.clone_from(later);
                }
            }
        }
    }

    fn cursor(&self) -> i64 {
        self.revision + self.log.len() as i64
    }

    /// A user who lacks room can still delete, and gets the first answer to a batch that is sent again.
    pub(super) fn apply(&mut self, batch: &Batch, lack_of_room: Option<&CallError>) -> Result<StateEntries> {
        if let Some(answer) = batch.idempotency_key.as_ref().and_then(|key| self.answered.get(key)) {
            return Ok(answer.clone());
        }
        if let Some(refusal) = lack_of_room.filter(|_| batch.needs_room()) {
            return Err(refusal.clone().into());
        }
        let (mut staged, mut entries) = (Vec::<Version>::new(), Vec::new());
        for change in &batch.changes {
            let address = &change.address;
            let before = staged.iter().rfind(|version| version.address == *address).or(self.latest.get(address));
            let before = before.filter(|_| self.places.contains(&address.place));
            let before = before.ok_or_else(|| super::missing(&address.place))?;
            let Some(after) = next(before, change, self.now)? else {
                self.bytes += before.value.as_ref().map_or(0, |value| value.to_string().len());
                entries.push(before.clone().into());
                continue;
            };
            self.bytes += check(&mut self.schemas, &after)?;
            entries.push(after.clone().into());
            staged.push(after);
        }
        self.latest.extend(staged.iter().map(|version| (version.address.clone(), version.clone())));
        self.log.extend(staged);
        let answer = StateEntries { entries, cursor: self.cursor() };
        if let Some(key) = &batch.idempotency_key {
            self.answered.insert(key.clone(), answer.clone());
            self.receipts.push((key.clone(), answer.clone()));
        }
        Ok(answer)
    }
}

fn deletion(before: &Version, updated_at: Timestamp) -> Version {
    let address = before.address.clone();
    Version { address, number: before.number + 1, value: None, schema: None, expires_at: None, updated_at }
}

/// `None` if nothing changes.
fn next(before: &Version, change: &Change, now: Timestamp) -> Result<Option<Version>> {
    let key = &change.address.key;
    let present = if before.value.is_some() { before.number } else { 0 };
    if let Some(expected) = change.expected_version.filter(|expected| *expected != present) {
        return Err(Error::Conflict(match (present, expected) {
            (0, _) => format!("There is no key `{key}`, but version {expected} was expected."),
            (_, 0) => format!("`{key}` exists already, with version {present}."),
            _ => format!("`{key}` has version {present}, but {expected} was expected. Read it again."),
        }));
    }
    let value = match (change.op, &before.value) {
        (StateOp::Check, _) | (StateOp::Delete, None) => return Ok(None),
        (StateOp::Delete, Some(_)) => return Ok(Some(deletion(before, now))),
        (StateOp::Set, _) | (StateOp::Add, None) => change.value.clone(),
        (StateOp::Add, Some(Value::Number(held))) => {
            let sum = change.value.as_number().and_then(|added| sum(held, added));
            sum.ok_or_else(|| Error::Conflict(format!("The sum in `{key}` would be too large.")))?.into()
        }
        (StateOp::Add, Some(_)) => return Err(Error::Conflict(format!("`{key}` holds no number to add to."))),
        (StateOp::Append, None) => vec![change.value.clone()].into(),
        (StateOp::Append, Some(Value::Array(items))) => items.iter().chain([&change.value]).cloned().collect(),
        (StateOp::Append, Some(_)) => return Err(Error::Conflict(format!("`{key}` holds no list to append to."))),
    };
    let expires_at = change.ttl.map(|ttl| Timestamp::from_micros(now.micros() + ttl.as_micros() as i64));
    Ok(Some(Version {
        address: before.address.clone(),
        number: before.number + 1,
        value: Some(value),
        schema: change.schema.as_ref().or(before.schema.as_ref()).cloned(),
        expires_at: expires_at.or(before.expires_at.filter(|_| change.op != StateOp::Set)),
        updated_at: now,
    }))
}

/// Whole numbers stay exact.
fn sum(one: &Number, other: &Number) -> Option<Number> {
    match one.as_i128().zip(other.as_i128()) {
        Some((one, other)) => Number::from_i128(one + other),
        None => Number::from_f64(one.as_f64()? + other.as_f64()?),
    }
}

/// Returns the size of the version.
fn check(compiled: &mut HashMap<String, Schema>, version: &Version) -> Result<usize> {
    let (key, Some(value)) = (&version.address.key, &version.value) else { return Ok(0) };
    let size = limits::check_value(key, value)?;
    let Some(schema) = &version.schema else { return Ok(size) };
    let text = schema.to_string();
    let size = size + text.len();
    let schema = match compiled.entry(text) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(new) => {
            let refusal = |cause| Error::Invalid(format!("The schema of `{key}` is refused: {cause}."));
            new.insert(Schema::new(schema).map_err(refusal)?)
        }
    };
    schema.check(value).map_err(|cause| Error::Invalid(format!("`{key}` would not fit its schema: {cause}.")))?;
    Ok(size)
}
