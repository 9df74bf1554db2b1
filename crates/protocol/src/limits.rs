//! What each user may use.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::id::UserId;
use crate::time::Timestamp;

/// A limit that is null or left out is off.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserLimits {
    /// Input and output together, in a calendar month of UTC.
    pub monthly_tokens: Option<u64>,
    /// In the currency of the models' prices.
    pub monthly_cost: Option<f64>,
    /// Further runs wait in the queue. Sub-agents do not count.
    pub concurrent_runs: Option<u32>,
    /// It does not bind admins.
    pub requests_per_minute: Option<u32>,
    /// Threads' files, conversations and documents together.
    pub storage_bytes: Option<u64>,
}

impl UserLimits {
    /// Says which limit is out of range, if one is.
    pub fn check(&self) -> Result<(), String> {
        let ranges = [
            ("monthly_tokens", self.monthly_tokens.map(|tokens| tokens as f64), 0.0, 1e15),
            ("monthly_cost", self.monthly_cost, 0.0, 1e9),
            ("concurrent_runs", self.concurrent_runs.map(f64::from), 1.0, 1e6),
            ("requests_per_minute", self.requests_per_minute.map(f64::from), 1.0, 1e6),
            ("storage_bytes", self.storage_bytes.map(|bytes| bytes as f64), 0.0, 1e15),
        ];
        for (name, value, least, most) in ranges {
            if value.is_some_and(|value| !(least..=most).contains(&value)) {
                return Err(format!("`{name}` must be from {least} to {most}, or null for no limit."));
            }
        }
        Ok(())
    }

    pub fn has_budget(&self) -> bool {
        self.monthly_tokens.is_some() || self.monthly_cost.is_some()
    }
}

/// Everybody's limits. A user's own take the place of the defaults as a whole.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LimitTable {
    pub defaults: UserLimits,
    pub users: BTreeMap<UserId, UserLimits>,
}

impl LimitTable {
    pub fn of(&self, user: UserId) -> UserLimits {
        self.users.get(&user).copied().unwrap_or(self.defaults)
    }
}

/// A user's limits, and how much of them is used.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UserStanding {
    pub limits: UserLimits,
    /// The limits are the user's own, and not the defaults.
    pub own_limits: bool,
    /// This month's.
    pub tokens: u64,
    pub cost: f64,
    pub renews_at: Timestamp,
    pub storage: StorageUse,
}

/// In bytes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct StorageUse {
    pub files: u64,
    /// Threads, and imported episodes.
    pub conversations: u64,
    pub documents: u64,
    /// The store's items, and the keys of shared state.
    pub items: u64,
}

impl StorageUse {
    pub fn total(self) -> u64 {
        [self.files, self.conversations, self.documents, self.items].into_iter().fold(0, u64::saturating_add)
    }
}
