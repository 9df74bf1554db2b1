//! Keys that programs and clients share, each in the scope of a run, a thread or a user.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::id::{RunId, ThreadId};
use crate::time::Timestamp;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StateScope {
    Run,
    Thread,
    User,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StateOp {
    #[default]
    Set,
    /// Adds a number to the key's, which is 0 while there is no key.
    Add,
    /// Adds an item to the key's list, which is empty while there is no key.
    Append,
    Delete,
    /// Changes nothing, but holds its batch to `expected_version`.
    Check,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StateWrite {
    pub scope: StateScope,
    pub key: String,
    #[serde(default)]
    pub op: StateOp,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    /// The write is refused unless the key has this version. 0 means that there must be no such key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_version: Option<i64>,
    /// Without it, `set` makes a key that does not expire, and `add` and `append` leave its expiry as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ttl_seconds: Option<f64>,
    /// A JSON Schema that this value and all later ones must fit, until a write brings another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
}

impl StateWrite {
    pub fn new(scope: StateScope, key: String, op: StateOp, value: Option<Value>) -> Self {
        Self { scope, key, op, value, expected_version: None, ttl_seconds: None, schema: None }
    }
}

/// A [`StateWrite`] whose scope and key are in the path.
#[derive(Debug, Clone, PartialEq, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PutState {
    #[serde(default)]
    pub op: StateOp,
    #[serde(default, deserialize_with = "present")]
    pub value: Option<Value>,
    pub expected_version: Option<i64>,
    pub ttl_seconds: Option<f64>,
    pub schema: Option<Value>,
}

/// Null is a value, and not the lack of one.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

/// Writes that apply in order, all or none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StateBatch {
    /// The thread that the scope `thread` means.
    pub thread_id: Option<ThreadId>,
    /// The run that the scope `run` means.
    pub run_id: Option<RunId>,
    pub writes: Vec<StateWrite>,
    /// For a day, another batch with this key changes nothing and gets the first one's answer.
    pub idempotency_key: Option<String>,
}

/// One version of a key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StateEntry {
    pub scope: StateScope,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread_id: Option<ThreadId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<RunId>,
    pub key: String,
    pub version: i64,
    /// Null when it is deleted.
    pub value: Value,
    /// With this version the key was deleted, or expired.
    pub deleted: bool,
    pub updated_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
    /// Only a key's current version shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StateEntries {
    pub entries: Vec<StateEntry>,
    /// The place in the feed of changes that this answer stands for.
    pub cursor: i64,
}

/// The keys of one scope: all, or those that `keys` and `prefix` leave.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StateSelection {
    pub scope: StateScope,
    pub keys: Option<Vec<String>>,
    pub prefix: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadState {
    pub thread_id: Option<ThreadId>,
    pub run_id: Option<RunId>,
    pub select: Vec<StateSelection>,
}
