//! Which tool calls run at once, which wait for a person, and which are refused.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Ordered from the most lenient to the strictest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    #[default]
    Allow,
    Ask,
    Deny,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolPolicy {
    /// The verdict for a tool that `tools` does not name.
    pub default: Verdict,
    /// A name that ends in `*` covers the tools that start like it, as in `mcp__github__*`. The closest name wins.
    pub tools: BTreeMap<String, Verdict>,
    /// Rules for the commands in a `bash` call. A command that none matches gets the tool's verdict.
    pub commands: Vec<CommandRule>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CommandRule {
    /// Matches a whole command; `*` stands for any text, as in `git push *`.
    pub pattern: String,
    pub verdict: Verdict,
}
