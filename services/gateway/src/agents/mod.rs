//! Model agents: each user's own, beside the built-in ones.

mod builtin;

use std::collections::HashSet;

use brocket_protocol::agent::{Agent, AgentChange, AgentOffer};
use brocket_protocol::id::UserId;
use brocket_service::ApiError;
use brocket_store::StoreError;
use brocket_store::gateway::GatewayStore;

pub(crate) use self::builtin::BUILT_IN;
use crate::state::store_failure;

const MOST_AGENTS: usize = 100;
const LONGEST_NAME: usize = 64;
const DESCRIPTION_CHARS: usize = 1024;
const SOUL_BYTES: usize = 64 << 10;
const MOST_SKILLS: usize = 500;
const LONGEST_MODEL_NAME: usize = 256;
/// A run that names one of these has the lead.
pub(crate) const NAMES_OF_THE_LEAD: [&str; 4] = ["", "lead_agent", "lead-agent", "agent"];

pub(crate) struct Agents(pub GatewayStore);

impl Agents {
    pub async fn own(&self, user: UserId) -> Result<Vec<Agent>, ApiError> {
        self.0.agents(user).await.map_err(store_failure)
    }

    /// The built-in ones, and then the user's.
    pub async fn offers(&self, user: UserId) -> Result<Vec<AgentOffer>, ApiError> {
        let offer = |agent: &Agent| AgentOffer { name: agent.name.clone(), description: agent.description.clone() };
        Ok(BUILT_IN.iter().chain(&self.own(user).await?).map(offer).collect())
    }

    /// Names are not case-sensitive.
    pub async fn find(&self, user: UserId, name: &str) -> Result<Agent, ApiError> {
        let is_it = |agent: &Agent| agent.name.eq_ignore_ascii_case(name);
        let found = match BUILT_IN.iter().find(|agent| is_it(agent)) {
            Some(agent) => Some(agent.clone()),
            None => self.own(user).await?.into_iter().find(is_it),
        };
        found.ok_or_else(|| missing(name))
    }

    /// Those of `names`, which are in lower case, that no agent has.
    pub async fn unknown(&self, user: UserId, mut names: HashSet<String>) -> Result<HashSet<String>, ApiError> {
        if !names.is_empty() {
            let own = self.own(user).await?;
            names.retain(|name| BUILT_IN.iter().chain(&own).all(|agent| agent.name != *name));
        }
        Ok(names)
    }

    pub async fn add(&self, user: UserId, agent: Agent) -> Result<Agent, ApiError> {
        let agent = checked(Agent { name: agent.name.to_ascii_lowercase(), builtin: false, ..agent })?;
        let taken = || ApiError::conflict(format!("There is already an agent \"{}\". Pick another name.", agent.name));
        if NAMES_OF_THE_LEAD.contains(&&*agent.name) || BUILT_IN.iter().any(|builtin| builtin.name == agent.name) {
            return Err(taken());
        }
        if self.own(user).await?.len() >= MOST_AGENTS {
            return Err(ApiError::unprocessable(format!(
                "You have {MOST_AGENTS} agents, which is the most. Delete one."
            )));
        }
        match self.0.add_agent(user, &agent).await {
            Err(StoreError::Duplicate) => Err(taken()),
            added => added.map_err(store_failure),
        }?;
        Ok(agent)
    }

    pub async fn change(&self, user: UserId, name: &str, change: AgentChange) -> Result<Agent, ApiError> {
        let was = self.editable(user, name).await?;
        let agent = checked(Agent {
            description: change.description.unwrap_or(was.description),
            model: change.model.unwrap_or(was.model),
            tool_groups: change.tool_groups.unwrap_or(was.tool_groups),
            skills: change.skills.unwrap_or(was.skills),
            soul: change.soul.unwrap_or(was.soul),
            ..was
        })?;
        self.0.replace_agent(user, &agent).await.map_err(store_failure)?.then_some(agent).ok_or_else(|| missing(name))
    }

    pub async fn delete(&self, user: UserId, name: &str) -> Result<(), ApiError> {
        self.0.delete_agent(user, &self.editable(user, name).await?.name).await.map_err(store_failure)
    }

    async fn editable(&self, user: UserId, name: &str) -> Result<Agent, ApiError> {
        let agent = Some(self.find(user, name).await?).filter(|agent| !agent.builtin);
        agent.ok_or_else(|| ApiError::conflict(format!("\"{name}\" is built in. Make an agent of your own instead.")))
    }
}

fn missing(name: &str) -> ApiError {
    ApiError::not_found(format!("There is no agent \"{name:.100}\". `GET /api/agents` lists them."))
}

fn checked(mut agent: Agent) -> Result<Agent, ApiError> {
    agent.model.take_if(|model| model.trim().is_empty());
    let is_plain = |name: &str| {
        (1..=LONGEST_NAME).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    let skills = agent.skills.as_deref().unwrap_or_default();
    let fault = if !is_plain(&agent.name) {
        format!("`name` must have 1 to {LONGEST_NAME} letters, digits and hyphens.")
    } else if agent.description.chars().count() > DESCRIPTION_CHARS {
        format!("`description` has more than {DESCRIPTION_CHARS} characters.")
    } else if agent.soul.len() > SOUL_BYTES {
        format!("`soul` has more than {} KiB. Put the details into a skill.", SOUL_BYTES >> 10)
    } else if agent.model.as_ref().is_some_and(|model| model.len() > LONGEST_MODEL_NAME) {
        format!("`model` is not the name of a model: it has more than {LONGEST_MODEL_NAME} bytes.")
    } else if skills.len() > MOST_SKILLS || skills.iter().any(|skill| skill.len() > LONGEST_NAME) {
        format!("`skills` must be up to {MOST_SKILLS} names of skills.")
    } else {
        agent.tool_groups.iter_mut().for_each(Vec::dedup);
        return Ok(agent);
    };
    Err(ApiError::unprocessable(fault))
}
