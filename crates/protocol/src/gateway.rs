//! The gateway's API: signing in, models and uploads.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Object;
use crate::id::UserId;
use crate::model::{Api, ApiKey, Pricing};

/// Who a credential belongs to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Me {
    pub id: UserId,
    pub admin: bool,
}

/// A credential, or the token of a sign-in link.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub token: String,
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(***)")
    }
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SignInLink {
    /// To be put after the server's address. It works once, within a day.
    pub path: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ModelList {
    /// The first chat model is the default.
    pub models: Vec<ModelInfo>,
}

/// A model as clients see it: never with its key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ModelInfo {
    /// What a run gives as `model_name`.
    pub name: String,
    /// The provider's name for it.
    pub model: String,
    pub display_name: String,
    pub description: Option<String>,
    pub kind: ModelKind,
    /// In tokens, for a request and its reply together.
    pub context_window: u32,
    pub supports_vision: bool,
    pub supports_thinking: bool,
    pub supports_reasoning_effort: bool,
    pub pricing: Option<Pricing>,
    pub fallbacks: Vec<String>,
    pub source: ModelSource,
    /// Empty for anyone but an admin.
    pub base_url: String,
    pub has_api_key: bool,
    /// Why it cannot be used, and what to do about that.
    pub fault: Option<String>,
    /// What would save it as it is. Only for an admin, and a model from the page.
    pub settings: Option<SaveModel>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ModelKind {
    #[default]
    Chat,
    Embedding,
}

/// Where a model is set. Only those from the page can be changed under `/api/models`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ModelSource {
    Environment,
    Config,
    Page,
    Local,
}

/// All of a model's settings. What is left out has its default, except for the key.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SaveModel {
    /// In a test, the model whose key is used when `api_key` is left out and `base_url` is its own.
    pub name: Option<String>,
    pub model: String,
    /// The URL that the protocol's route hangs under. By default the provider's.
    #[serde(default)]
    pub base_url: String,
    /// Left out, the saved key stays, provided that `base_url` does too. Empty means no key.
    #[schema(value_type = Option<String>)]
    pub api_key: Option<ApiKey>,
    pub display_name: Option<String>,
    pub description: Option<String>,
    pub kind: Option<ModelKind>,
    /// The id of the preset whose quirks apply. Without one, they follow from `base_url`.
    pub provider: Option<String>,
    /// By default the provider's, or else `chat`.
    pub api: Option<Api>,
    pub context_window: Option<u32>,
    pub max_tokens: Option<u32>,
    pub temperature: Option<f64>,
    /// How long the endpoint may stay silent, in seconds.
    pub timeout: Option<f64>,
    pub max_retries: Option<u32>,
    /// The most requests that one process has open to it.
    pub max_concurrent: Option<u32>,
    pub supports_vision: Option<bool>,
    pub supports_thinking: Option<bool>,
    pub supports_reasoning_effort: Option<bool>,
    /// Merged into each request's body.
    #[schema(value_type = Option<Object>)]
    pub extra_body: Option<Object>,
    #[schema(value_type = Option<Object>)]
    pub when_thinking_enabled: Option<Object>,
    #[schema(value_type = Option<Object>)]
    pub when_thinking_disabled: Option<Object>,
    pub pricing: Option<Pricing>,
    /// The names of the models that stand in when it is unavailable, in order.
    pub fallbacks: Option<Vec<String>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ModelRole {
    Default,
    Fast,
    Embedding,
}

impl ModelRole {
    pub const ALL: [Self; 3] = [Self::Default, Self::Fast, Self::Embedding];

    /// The kind of model that can have it.
    pub fn kind(self) -> ModelKind {
        if self == Self::Embedding { ModelKind::Embedding } else { ModelKind::Chat }
    }
}

impl fmt::Display for ModelRole {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The names of the models that have been given a role.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelRoles {
    pub default: Option<String>,
    pub fast: Option<String>,
    pub embedding: Option<String>,
}

impl ModelRoles {
    pub fn get(&self, role: ModelRole) -> Option<&str> {
        match role {
            ModelRole::Default => self.default.as_deref(),
            ModelRole::Fast => self.fast.as_deref(),
            ModelRole::Embedding => self.embedding.as_deref(),
        }
    }

    pub fn slot(&mut self, role: ModelRole) -> &mut Option<String> {
        match role {
            ModelRole::Default => &mut self.default,
            ModelRole::Fast => &mut self.fast,
            ModelRole::Embedding => &mut self.embedding,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ModelRolesInfo {
    /// For runs that name no model.
    pub default: Option<String>,
    /// For titles, summaries and suggestions.
    pub fast: Option<String>,
    pub embedding: Option<String>,
    /// The roles that config.yaml sets, which cannot be changed here.
    pub fixed: Vec<ModelRole>,
}

/// A role that is left out stays, and null clears one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ModelRolesChange {
    #[serde(with = "serde_with::rust::double_option")]
    pub default: Option<Option<String>>,
    #[serde(with = "serde_with::rust::double_option")]
    pub fast: Option<Option<String>>,
    #[serde(with = "serde_with::rust::double_option")]
    pub embedding: Option<Option<String>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ModelTestResult {
    pub ok: bool,
    /// On failure, the cause and what to do about it.
    pub detail: String,
    pub latency_ms: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ModelPresets {
    pub presets: Vec<ModelPreset>,
}

/// Starting values for a well-known provider.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ModelPreset {
    pub id: String,
    pub label: String,
    pub api: Api,
    /// Empty where each account has its own.
    pub base_url: String,
    /// Empty where the user names it. The window and the abilities are this model's.
    pub model: String,
    pub needs_key: bool,
    pub help: String,
    pub context_window: Option<u32>,
    pub supports_vision: bool,
    pub supports_thinking: bool,
    pub supports_reasoning_effort: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Upload {
    /// The stored name, which differs from the original when that was taken or unsafe.
    pub filename: String,
    pub original_filename: String,
    pub size: u64,
    /// Where the agent finds it.
    pub virtual_path: String,
    pub artifact_url: String,
    /// The name of the document's Markdown twin, which lies beside it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub markdown_file: Option<String>,
    /// The document as Markdown, where the agent finds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub markdown_virtual_path: Option<String>,
    /// Why a document has no Markdown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversion_error: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UploadResult {
    pub success: bool,
    pub files: Vec<Upload>,
    pub message: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UploadList {
    pub files: Vec<Upload>,
    pub count: usize,
}

/// What one upload request may hold. Sizes are in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UploadLimits {
    pub max_files: usize,
    pub max_file_size: u64,
    pub max_total_size: u64,
}

impl Default for UploadLimits {
    fn default() -> Self {
        Self { max_files: 20, max_file_size: 100 << 20, max_total_size: 200 << 20 }
    }
}

/// The reply to a deletion.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Deleted {
    pub success: bool,
    pub message: String,
}

impl Deleted {
    pub fn of(what: impl fmt::Display) -> Self {
        Self { success: true, message: format!("Deleted {what}.") }
    }
}
