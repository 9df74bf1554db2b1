//! Shared state: the items in three kinds of namespace, which have versions and a feed of changes.

mod expiry;
mod read;
mod round;

use brocket_protocol::Object;
use brocket_protocol::id::{RunId, ThreadId};
use brocket_protocol::shared_state::{StateEntry, StateScope};
use brocket_protocol::time::Timestamp;
pub use read::{Changes, Selected};
pub use round::Round;
use serde_json::Value;

use super::Result;
use crate::StoreError;
use crate::db::{Json, Row};

const ROOT: &str = "shared_state";
/// An item's value is an object, so any other value is kept in this field of one.
const WRAPPER: &str = "value";

/// A scope, with the thread or run that it means.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    User,
    Thread(ThreadId),
    Run(RunId),
}

impl Place {
    /// `None` for a namespace of plain items.
    pub fn of(labels: &[impl AsRef<str>]) -> Option<Self> {
        match labels.iter().map(AsRef::as_ref).collect::<Vec<_>>()[..] {
            [ROOT, "user"] => Some(Self::User),
            [ROOT, "thread", id] => id.parse().ok().map(Self::Thread),
            [ROOT, "run", id] => id.parse().ok().filter(|run: &RunId| run.to_string() == id).map(Self::Run),
            _ => None,
        }
    }

    pub fn scope(&self) -> StateScope {
        match self {
            Self::User => StateScope::User,
            Self::Thread(_) => StateScope::Thread,
            Self::Run(_) => StateScope::Run,
        }
    }

    pub fn thread(&self) -> Option<&ThreadId> {
        if let Self::Thread(id) = self { Some(id) } else { None }
    }

    pub fn run(&self) -> Option<RunId> {
        if let Self::Run(id) = self { Some(*id) } else { None }
    }

    fn namespace(&self) -> String {
        match self {
            Self::User => format!("{ROOT}.user."),
            Self::Thread(id) => format!("{ROOT}.thread.{id}."),
            Self::Run(id) => format!("{ROOT}.run.{id}."),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    pub place: Place,
    pub key: String,
}

impl Address {
    fn read(row: &Row) -> Result<Self> {
        let namespace: String = row.get("namespace")?;
        let place = Place::of(&namespace.split_terminator('.').collect::<Vec<_>>());
        let place = place.ok_or_else(|| StoreError::Unreadable(format!("{namespace} is no scope of shared state")))?;
        Ok(Self { place, key: row.get("key")? })
    }
}

/// What a key holds from one write to the next.
#[derive(Debug, Clone, PartialEq)]
pub struct Version {
    pub address: Address,
    /// 0 for a key that has never been written.
    pub number: i64,
    /// `None` once it is deleted.
    pub value: Option<Value>,
    pub schema: Option<Value>,
    pub expires_at: Option<Timestamp>,
    pub updated_at: Timestamp,
}

impl Version {
    fn read(row: &Row) -> Result<Self> {
        let value = row.maybe("value")?.map(|Json(fields)| value_of_item(fields));
        Ok(Self {
            address: Address::read(row)?,
            // An item that is older than shared state has no number.
            number: row.maybe("version")?.unwrap_or(i64::from(value.is_some())),
            value,
            schema: row.maybe("value_schema")?.map(|Json(schema)| schema),
            expires_at: row.maybe("expires_at")?,
            updated_at: row.maybe("updated_at")?.unwrap_or_else(Timestamp::now),
        })
    }
}

impl From<Version> for StateEntry {
    fn from(version: Version) -> Self {
        let Address { place, key } = version.address;
        Self {
            scope: place.scope(),
            thread_id: place.thread().cloned(),
            run_id: place.run(),
            key,
            version: version.number,
            deleted: version.value.is_none(),
            value: version.value.unwrap_or_default(),
            updated_at: version.updated_at,
            expires_at: version.expires_at,
            schema: version.schema,
        }
    }
}

fn is_wrapper(fields: &Object) -> bool {
    fields.len() == 1 && fields.contains_key(WRAPPER)
}

/// What shared state makes of an item's value.
pub fn value_of_item(mut fields: Object) -> Value {
    if is_wrapper(&fields) { fields.remove(WRAPPER).unwrap_or_default() } else { Value::Object(fields) }
}

fn item_bytes(value: &Value) -> Vec<u8> {
    match value {
        Value::Object(fields) if !is_wrapper(fields) => value.to_string(),
        _ => format!("{{\"{WRAPPER}\":{value}}}"),
    }
    .into_bytes()
}
