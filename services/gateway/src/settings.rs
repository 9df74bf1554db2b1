//! What the operator sets outside the page.

use brocket_protocol::gateway::UploadLimits;
use brocket_protocol::policy::ToolPolicy;

use crate::{Declared, LocalSettings};

#[derive(Clone, Default)]
pub struct Settings {
    /// Bearer tokens that stand for the first admin.
    pub admin_tokens: Vec<String>,
    /// From [`declared_models`](crate::declared_models).
    pub models: Declared,
    /// With no `folder`, no model is run on this machine.
    pub local_model: LocalSettings,
    pub memory: crate::MemorySettings,
    /// By default, embeddings are off.
    pub meaning: crate::MeaningSettings,
    /// While it is set here, it cannot be changed through the API.
    pub tool_policy: Option<ToolPolicy>,
    pub uploads: UploadLimits,
    /// Those of `extensions_config.json`.
    pub mcp_servers: std::collections::BTreeMap<String, brocket_protocol::mcp::McpServer>,
    /// Whether a skill is enabled for a user who has not chosen.
    pub skills_enabled: std::collections::BTreeMap<String, bool>,
    /// From [`declared_search`](crate::declared_search).
    pub search: brocket_search::Service,
}
