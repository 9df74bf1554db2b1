//! The key-value store of the LangGraph Server API.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Object;
use crate::time::Timestamp;

/// Postgres cannot index a row much longer than a namespace and a key of this size together.
pub const MAX_NAME_BYTES: usize = 1000;

/// Labels that are not empty and hold no dot, of at most 1,000 bytes together.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "Vec<String>")]
pub struct Namespace(Vec<String>);

impl Namespace {
    pub fn labels(&self) -> &[String] {
        &self.0
    }
}

impl TryFrom<Vec<String>> for Namespace {
    type Error = &'static str;

    fn try_from(labels: Vec<String>) -> Result<Self, Self::Error> {
        if labels.iter().any(|label| label.is_empty() || label.contains(['.', '\0'])) {
            return Err("a namespace's labels cannot be empty or hold a dot or NUL");
        }
        if labels.iter().map(|label| label.len() + 1).sum::<usize>() > MAX_NAME_BYTES {
            return Err("a namespace has at most 1,000 bytes");
        }
        Ok(Self(labels))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Item {
    pub namespace: Vec<String>,
    pub key: String,
    #[schema(value_type = HashMap<String, Value>)]
    pub value: Object,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
pub struct PutItem {
    pub namespace: Namespace,
    pub key: String,
    #[schema(value_type = HashMap<String, Value>)]
    pub value: Object,
    /// In minutes, from this write.
    pub ttl: Option<f64>,
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
pub struct DeleteItem {
    pub namespace: Namespace,
    pub key: String,
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
pub struct SearchItems {
    pub namespace_prefix: Option<Namespace>,
    /// Fields that the value must have. A field may instead be compared, with `$eq`, `$ne`, `$gt`,
    /// `$gte`, `$lt` or `$lte`.
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub filter: Option<Object>,
    /// Words that the value must all hold, in any case.
    pub query: Option<String>,
    /// 10 by default, 1,000 at most.
    pub limit: Option<u32>,
    pub offset: Option<u32>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Items {
    pub items: Vec<Item>,
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
pub struct ListNamespaces {
    /// Here and in `suffix`, `*` stands for any label.
    pub prefix: Option<Vec<String>>,
    pub suffix: Option<Vec<String>>,
    pub max_depth: Option<usize>,
    /// 100 by default, 1,000 at most.
    pub limit: Option<u32>,
    pub offset: Option<u32>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Namespaces {
    pub namespaces: Vec<Vec<String>>,
}
