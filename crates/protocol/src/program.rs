//! Program agents: programs that take JSON and files, and give JSON and files.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A program agent as a run knows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ProgramOffer {
    pub name: String,
    pub description: String,
    pub input_schema: Option<Value>,
}
