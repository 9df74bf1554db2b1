//! What the runtime asks of the gateway at the start of a run: `POST /internal/run-setup`.

use serde::{Deserialize, Serialize};

use crate::id::UserId;
use crate::model::RunSettings;
use crate::policy::ToolPolicy;
use crate::program::ProgramOffer;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SetupRequest {
    pub user: UserId,
    pub model_name: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunSetup {
    /// Or why there are none. A workflow of programs runs without.
    pub models: Result<RunSettings, String>,
    pub equipment: Equipment,
}

/// All that a run may use besides its models.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Equipment {
    pub tool_policy: ToolPolicy,
    pub programs: Vec<ProgramOffer>,
}
