//! Saved workflows and templates, and checking and generating one. The format itself has a crate of its own.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::time::Timestamp;

/// A saved workflow or a template, as a run knows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SavedWorkflow {
    pub name: String,
    pub description: String,
    /// A template.
    pub builtin: bool,
    pub definition: Arc<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WorkflowInfo {
    pub name: String,
    pub description: String,
    /// A template: it ships with Brocket, and cannot be changed.
    pub builtin: bool,
    pub updated_at: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WorkflowList {
    /// The user's own, by name.
    pub workflows: Vec<WorkflowInfo>,
    pub templates: Vec<WorkflowInfo>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WorkflowFile {
    #[serde(flatten)]
    pub info: WorkflowInfo,
    /// As it was written.
    pub text: String,
    #[schema(value_type = HashMap<String, Value>)]
    pub definition: Value,
}

/// One of the two.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkflowSource {
    /// YAML or JSON.
    pub text: Option<String>,
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub definition: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WorkflowVerdict {
    pub valid: bool,
    /// Each names its step and field.
    pub faults: Vec<String>,
    /// Absent unless it is valid.
    pub outline: Option<WorkflowOutline>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WorkflowOutline {
    /// What a run takes as `input.workflow`.
    #[schema(value_type = HashMap<String, Value>)]
    pub definition: Value,
    pub inputs: Vec<WorkflowInput>,
    /// Each after those that it depends on.
    pub steps: Vec<WorkflowStep>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WorkflowInput {
    pub name: String,
    /// `string`, `number`, `integer`, `boolean`, `array`, `object`, `file` or `files`.
    #[serde(rename = "type")]
    pub kind: String,
    pub description: Option<String>,
    pub required: bool,
    pub default: Option<Value>,
    pub choices: Vec<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WorkflowStep {
    pub id: String,
    pub agent: String,
    pub description: Option<String>,
    /// Declared, or by reference.
    pub depends_on: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GenerateWorkflow {
    /// What the workflow should do.
    pub description: String,
    pub model_name: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GeneratedWorkflow {
    /// YAML. It is not saved.
    pub text: String,
    /// What is still wrong with the last attempt. With none, it is valid.
    pub faults: Vec<String>,
    pub attempts: u32,
}
