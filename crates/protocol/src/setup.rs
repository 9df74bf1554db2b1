//! What the runtime asks of the gateway at the start of a run: `POST /internal/run-setup`.

use serde::{Deserialize, Serialize};

use crate::agent::{Agent, AgentOffer};
use crate::id::UserId;
use crate::model::RunSettings;
use crate::policy::ToolPolicy;
use crate::program::ProgramOffer;
use crate::skill::SkillOffer;
use crate::workflow::SavedWorkflow;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SetupRequest {
    pub user: UserId,
    pub model_name: Option<String>,
    /// The turn's or the parent's. It serves if neither the run nor its agent names one, and it still exists.
    pub standing_model: Option<String>,
    pub agent_name: Option<String>,
    /// The run may start sub-agents, and so needs to know them.
    #[serde(default)]
    pub delegates: bool,
    /// Passes over caches: a workflow is often run the moment after another replica has saved it.
    #[serde(default)]
    pub fresh: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunSetup<E = Equipment> {
    /// Or why there are none. A workflow of programs runs without.
    pub models: Result<RunSettings, String>,
    pub equipment: E,
}

/// All that a run may use besides its models.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Equipment {
    pub tool_policy: ToolPolicy,
    /// The enabled ones, by name.
    pub skills: Vec<SkillOffer>,
    /// The agent that the run is, unless it is the lead.
    pub agent: Option<Agent>,
    pub agents: Vec<AgentOffer>,
    pub web_search: bool,
    /// What may be recalled for one message. `None` if memory is off.
    pub recall_tokens: Option<u32>,
    pub mcp: crate::mcp::McpOffer,
    pub programs: Vec<ProgramOffer>,
    pub workflows: Vec<SavedWorkflow>,
}
