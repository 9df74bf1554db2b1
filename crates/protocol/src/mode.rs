//! How a turn is to be worked, and what it may spend.

use serde::{Deserialize, Serialize};

/// Options of a run's `context`. A run that carries a turn on keeps those that it does not name.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Mode {
    pub thinking_enabled: Option<bool>,
    pub reasoning_effort: Option<String>,
    pub is_plan_mode: Option<bool>,
    pub subagent_enabled: Option<bool>,
    pub max_concurrent_subagents: Option<u32>,
    /// The agent that answers in the lead's place.
    pub agent_name: Option<String>,
    pub budget: Option<Budget>,
}

impl Mode {
    /// The effort goes with `thinking_enabled`, so naming that alone returns to the model's usual one.
    pub fn or(self, standing: &Self) -> Self {
        let effort = standing.reasoning_effort.clone().filter(|_| self.thinking_enabled.is_none());
        Self {
            thinking_enabled: self.thinking_enabled.or(standing.thinking_enabled),
            reasoning_effort: self.reasoning_effort.or(effort),
            is_plan_mode: self.is_plan_mode.or(standing.is_plan_mode),
            subagent_enabled: self.subagent_enabled.or(standing.subagent_enabled),
            max_concurrent_subagents: self.max_concurrent_subagents.or(standing.max_concurrent_subagents),
            agent_name: self.agent_name.or_else(|| standing.agent_name.clone()),
            budget: self.budget.or(standing.budget),
        }
    }
}

/// What one request of a person may use before they are asked whether to go on.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    /// Input and output together.
    pub tokens: Option<Limit>,
    /// In the currency of the model's prices.
    pub cost: Option<Limit>,
    /// Model calls.
    pub steps: Option<Limit>,
    /// Of work: a wait for a person does not count.
    pub seconds: Option<Limit>,
}

/// A number above zero.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Limit(f64);

impl Limit {
    pub fn get(self) -> f64 {
        self.0
    }
}

impl TryFrom<f64> for Limit {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        (number.is_finite() && number > 0.0).then_some(Self(number)).ok_or("a budget must be a number above 0")
    }
}
