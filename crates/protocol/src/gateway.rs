//! The gateway's API: signing in, models and uploads.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::id::UserId;
use crate::model::ApiKey;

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

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ModelList {
    /// The first is the default.
    pub models: Vec<ModelInfo>,
}

/// A model as clients see it: never with its key.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ModelInfo {
    /// What a run gives as `model_name`.
    pub name: String,
    /// The provider's name for it.
    pub model: String,
    pub display_name: String,
    pub description: Option<String>,
    pub supports_thinking: bool,
    pub supports_reasoning_effort: bool,
    pub source: ModelSource,
    /// Empty for anyone but an admin.
    pub base_url: String,
    pub has_api_key: bool,
    /// Why it cannot be used, and what to do about that.
    pub fault: Option<String>,
}

/// Where a model is set. Only those from the page can be changed through the API.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ModelSource {
    Environment,
    Config,
    Page,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SaveModel {
    pub model: String,
    /// The URL that `/chat/completions` hangs under.
    pub base_url: String,
    /// Left out, the saved key stays, provided that `base_url` does too. Empty means no key.
    #[schema(value_type = Option<String>)]
    pub api_key: Option<ApiKey>,
    pub display_name: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TestModel {
    /// A configured model, whose key is used when `api_key` is left out and `base_url` is its own.
    pub name: Option<String>,
    pub model: String,
    pub base_url: String,
    #[schema(value_type = Option<String>)]
    pub api_key: Option<ApiKey>,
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
    pub base_url: String,
    pub model: String,
    pub needs_key: bool,
    pub help: String,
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
