//! Model agents: the built-in ones, and those that a user defines.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Agent {
    /// Lower case letters, digits and hyphens.
    pub name: String,
    /// What the lead reads when it picks a sub-agent.
    #[serde(default)]
    pub description: String,
    /// Without one, it uses the model of whoever starts it.
    pub model: Option<String>,
    /// Without a list, it has all.
    pub tool_groups: Option<Vec<ToolGroup>>,
    /// Without a list, it has all that are enabled.
    pub skills: Option<Vec<String>>,
    /// Its instructions.
    #[serde(default)]
    pub soul: String,
    /// It ships with Brocket, and cannot be changed.
    #[serde(default)]
    pub builtin: bool,
}

impl Agent {
    pub fn has(&self, group: ToolGroup) -> bool {
        self.tool_groups.as_ref().is_none_or(|groups| groups.contains(&group))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum ToolGroup {
    #[serde(rename = "bash")]
    Bash,
    #[serde(rename = "file:read")]
    FileRead,
    #[serde(rename = "file:write")]
    FileWrite,
    #[serde(rename = "web")]
    Web,
    #[serde(rename = "mcp")]
    Mcp,
    /// Sub-agents, program agents and workflows.
    #[serde(rename = "agents")]
    Agents,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AgentList {
    /// The user's own.
    pub agents: Vec<Agent>,
    pub builtin: Vec<Agent>,
}

/// What is left out stays as it is, and `null` lifts a restriction.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, ToSchema)]
#[serde(default)]
pub struct AgentChange {
    pub description: Option<String>,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    pub model: Option<Option<String>>,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<Vec<ToolGroup>>)]
    pub tool_groups: Option<Option<Vec<ToolGroup>>>,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<Vec<String>>)]
    pub skills: Option<Option<Vec<String>>>,
    pub soul: Option<String>,
}

fn given<'de, T: Deserialize<'de>, D: serde::Deserializer<'de>>(value: D) -> Result<Option<T>, D::Error> {
    T::deserialize(value).map(Some)
}

/// A model agent as a lead knows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AgentOffer {
    pub name: String,
    pub description: String,
}
