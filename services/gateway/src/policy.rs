//! The server's tool policy. The runtime enforces it; here it is checked and kept.

use brocket_protocol::id::UserId;
use brocket_protocol::policy::ToolPolicy;
use brocket_service::ApiError;
use brocket_store::gateway::GatewayStore;

use crate::state::store_failure;

const MOST_RULES: usize = 500;
const LONGEST_TEXT: usize = 1000;

pub(crate) struct Policy {
    pub store: GatewayStore,
    pub configured: Option<ToolPolicy>,
}

impl Policy {
    pub async fn get(&self) -> Result<ToolPolicy, ApiError> {
        match &self.configured {
            Some(policy) => Ok(policy.clone()),
            None => Ok(self.store.tool_policy().await.map_err(store_failure)?.unwrap_or_default()),
        }
    }

    pub async fn set(&self, owner: UserId, policy: &ToolPolicy) -> Result<(), ApiError> {
        if self.configured.is_some() {
            return Err(ApiError::conflict(
                "The tool policy is set in config.yaml. Change it there, or remove its `tool_policy` section.",
            ));
        }
        check_policy(policy).map_err(ApiError::unprocessable)?;
        self.store.save_tool_policy(owner, policy).await.map_err(store_failure)
    }
}

/// Refuses a policy that is too large, or has a rule that could never apply.
pub fn check_policy(policy: &ToolPolicy) -> Result<(), String> {
    if policy.tools.len() + policy.commands.len() > MOST_RULES {
        return Err(format!("A tool policy may have at most {MOST_RULES} rules."));
    }
    let mut texts = policy.tools.keys().chain(policy.commands.iter().map(|rule| &rule.pattern));
    if texts.any(|text| text.trim().is_empty() || text.chars().count() > LONGEST_TEXT) {
        return Err(format!("Each tool name and command pattern must have 1 to {LONGEST_TEXT} characters."));
    }
    Ok(())
}
