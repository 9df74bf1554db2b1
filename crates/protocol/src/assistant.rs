//! Assistants, as the LangGraph Server API has them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Object;
use crate::thread::{IfExists, SortOrder};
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
    /// Without it, the built-in ones come first, and then the newest.
    pub sort_by: Option<AssistantOrder>,
    pub sort_order: Option<SortOrder>,
    pub select: Option<Vec<String>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AssistantOrder {
    AssistantId,
    GraphId,
    Name,
    #[default]
    CreatedAt,
    UpdatedAt,
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
pub struct CreateAssistant {
    /// A UUID.
    pub assistant_id: Option<String>,
    pub if_exists: Option<IfExists>,
    #[serde(flatten)]
    pub fields: AssistantFields,
}

/// What is left out stays as it is.
#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
pub struct AssistantFields {
    /// `lead_agent`, `agent` or `workflow`. A new assistant needs one.
    pub graph_id: Option<String>,
    pub name: Option<String>,
    pub description: Option<String>,
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub config: Option<Object>,
    /// Options for its runs. A run's own win, key by key.
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub context: Option<Object>,
    /// Merged into the assistant's, key by key.
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub metadata: Option<Object>,
}

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
pub struct SearchVersions {
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub metadata: Option<Object>,
    pub limit: Option<u32>,
    pub offset: Option<u32>,
}

#[derive(Debug, Clone, Copy, Deserialize, ToSchema)]
pub struct ChooseVersion {
    pub version: u32,
}
