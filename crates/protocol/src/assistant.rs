//! Assistants, as the LangGraph Server API has them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Object;
use crate::time::Timestamp;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Assistant {
    pub assistant_id: String,
    pub graph_id: String,
    pub name: String,
    pub description: Option<String>,
    #[schema(value_type = HashMap<String, Value>)]
    pub config: Object,
    #[schema(value_type = HashMap<String, Value>)]
    pub context: Object,
    #[schema(value_type = HashMap<String, Value>)]
    pub metadata: Object,
    pub version: u32,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
pub struct SearchAssistants {
    pub graph_id: Option<String>,
    /// A part of the name, in any case.
    pub name: Option<String>,
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub metadata: Option<Object>,
    /// 10 by default, 1,000 at most.
    pub limit: Option<u32>,
    pub offset: Option<u32>,
    pub select: Option<Vec<String>>,
}
