//! How to reach a model.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Object;

/// A model with its key. It passes between services and never reaches a client.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelConfig {
    /// The name that runs select it by.
    pub name: String,
    /// The provider's name for it.
    pub model: String,
    pub api: Api,
    /// The id of the preset whose quirks apply. Without one, they follow from `base_url`.
    pub provider: Option<String>,
    /// The URL that the protocol's route hangs under.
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
    /// In tokens, for a request and its reply together.
    pub context_window: Option<u32>,
    pub supports_thinking: bool,
    pub supports_reasoning_effort: bool,
    /// Merged into a request's body while thinking is on.
    pub when_thinking_enabled: Object,
    /// Merged into a request's body while thinking is off.
    pub when_thinking_disabled: Object,
    pub pricing: Option<Pricing>,
    /// The most requests that one process has open to it.
    pub max_concurrent: Option<u32>,
    /// The names of the models that stand in when it is unavailable, in order.
    pub fallbacks: Vec<String>,
}

impl ModelConfig {
    /// For a model that does not say.
    pub const DEFAULT_WINDOW: u32 = 128_000;
}

/// The protocol that a model speaks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = ModelApi)]
pub enum Api {
    #[default]
    Chat,
    Responses,
    Anthropic,
}

/// Prices for a million tokens.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Pricing {
    /// A code such as `USD`.
    pub currency: Option<String>,
    pub input_per_million: f64,
    pub output_per_million: f64,
    /// Without it, cached input costs what other input does.
    pub input_cache_hit_per_million: Option<f64>,
    /// For input that is written to the cache. Without it, that costs what other input does.
    pub input_cache_write_per_million: Option<f64>,
}

/// Prints as a mask, so that no log can hold it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ApiKey(pub String);

impl fmt::Debug for ApiKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

/// The models of a run: `GET /internal/run-settings?model_name=`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunSettings {
    pub model: ModelConfig,
    /// The models that stand in for it, in order.
    #[serde(default)]
    pub fallbacks: Vec<ModelConfig>,
    /// For titles, summaries and suggestions, if one is set.
    #[serde(default)]
    pub fast: Option<ModelConfig>,
}
