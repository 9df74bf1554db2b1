//! MCP servers: how an admin configures them, what the page shows of them, and what a run gets from them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::Object;

/// Every alias starts with this, and the name of no other tool does.
pub const ALIAS_PREFIX: &str = "mcp__";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct McpConfig {
    pub mcp_servers: BTreeMap<String, McpServer>,
}

/// In a reply a secret reads `***`. Sent back like that, it keeps its value.
#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct McpServer {
    pub enabled: bool,
    #[serde(rename = "type")]
    pub transport: McpTransport,
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub oauth: Option<McpOAuth>,
    pub description: String,
    /// Seconds to connect and list the tools.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_init_timeout: Option<f64>,
    /// Seconds for one call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_timeout: Option<f64>,
}

impl Default for McpServer {
    fn default() -> Self {
        Self {
            enabled: true,
            transport: McpTransport::Stdio,
            command: None,
            args: Vec::new(),
            env: BTreeMap::new(),
            cwd: None,
            url: None,
            headers: BTreeMap::new(),
            oauth: None,
            description: String::new(),
            session_init_timeout: None,
            tool_call_timeout: None,
        }
    }
}

/// Almost any field can hold a secret.
impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpServer").field("type", &self.transport).finish_non_exhaustive()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum McpTransport {
    Stdio,
    /// Streamable HTTP.
    Http,
    Sse,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct McpOAuth {
    /// Left out, it counts as true.
    pub enabled: Option<bool>,
    pub token_url: String,
    pub grant_type: McpGrant,
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub refresh_token: Option<String>,
    pub scope: Option<String>,
    pub audience: Option<String>,
    /// The token's field in the reply, if it is not `access_token`.
    pub token_field: Option<String>,
    /// The lifetime's field in the reply, if it is not `expires_in`.
    pub expires_in_field: Option<String>,
    /// More fields for the token request.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub extra_token_params: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum McpGrant {
    #[default]
    ClientCredentials,
    RefreshToken,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SwitchMcpServer {
    pub server_name: String,
    pub enabled: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ImportMcp {
    /// An `extensions_config.json`, or the block of servers from another client's settings.
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ImportedMcp {
    pub servers: Vec<String>,
    /// The skills that the text turns on or off.
    pub skills: Vec<String>,
    /// What was ignored.
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct McpServerList {
    pub servers: Vec<McpServerView>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct McpServerView {
    pub name: String,
    pub config: McpServer,
    /// `extensions_config.json` has a server of this name.
    pub in_file: bool,
    /// It has settings that were saved through the API. They take the place of the file's.
    pub saved: bool,
    /// What its tools' aliases start with.
    pub prefix: String,
    pub status: McpStatus,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct McpStatus {
    pub state: McpState,
    /// The name and version that the server gave.
    pub product: Option<String>,
    /// It stays after a recovery.
    pub last_error: Option<String>,
    pub warnings: Vec<String>,
    /// As last listed.
    pub tools: Vec<McpToolView>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum McpState {
    #[default]
    Disabled,
    Connecting,
    Connected,
    Failed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct McpToolView {
    pub name: String,
    /// Its name for models and in the tool policy.
    pub alias: String,
    pub description: String,
    /// Why it is not offered.
    pub error: Option<String>,
}

/// The MCP tools of a run. The default is none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct McpOffer {
    /// Only this is sent for each run. The runtime keeps the catalog that it names.
    pub digest: Option<String>,
    #[serde(skip)]
    pub catalog: Option<Arc<McpCatalog>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct McpCatalog {
    pub digest: String,
    pub servers: Vec<McpToolSet>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct McpToolSet {
    pub name: String,
    pub description: String,
    pub tools: Vec<McpTool>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct McpTool {
    pub alias: String,
    pub name: String,
    pub description: String,
    pub schema: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct McpCall {
    pub server: String,
    pub alias: String,
    pub arguments: Object,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct McpResult {
    pub ok: bool,
    pub text: String,
    pub files: Vec<McpFile>,
}

impl McpResult {
    pub fn error(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// For a call that was sent and never answered.
    pub fn unknown(cause: &str) -> Self {
        Self::error(format!(
            "The outcome is unknown: {cause}. The call may have taken effect, and it was not sent again. \
             Check before you repeat it."
        ))
    }
}

/// A picture, a sound or another binary part of a result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct McpFile {
    pub media_type: String,
    pub base64: String,
}

/// A provider has refused a tool's schema.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct McpRefusal {
    pub alias: String,
    pub model: String,
    pub cause: String,
}
