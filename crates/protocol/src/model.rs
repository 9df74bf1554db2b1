//! How to reach a model.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Object;
use crate::policy::ToolPolicy;

/// A model with its key. It passes between services and never reaches a client.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelConfig {
    /// The name that runs select it by.
    pub name: String,
    /// The provider's name for it.
    pub model: String,
    /// The URL that `/chat/completions` hangs under.
    pub base_url: String,
    pub api_key: Option<ApiKey>,
    pub max_tokens: Option<u32>,
    pub temperature: Option<f64>,
    /// How long the endpoint may stay silent, in seconds.
    pub timeout: Option<f64>,
    pub max_retries: Option<u32>,
    pub supports_vision: bool,
    /// Merged into each request's body.
    pub extra_body: Object,
}

/// Prints as a mask, so that no log can hold it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ApiKey(pub String);

impl fmt::Debug for ApiKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

/// What the runtime needs from the gateway to start a run: `GET /internal/run-settings?model_name=`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunSettings {
    pub model: ModelConfig,
    pub tool_policy: ToolPolicy,
}
