//! What a thread's model calls have used, and how full its context is.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::id::ThreadId;
use crate::message::AiMessage;
use crate::model::ModelConfig;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cost {
    pub amount: f64,
    pub currency: String,
}

pub fn currency(model: &ModelConfig) -> &str {
    model.pricing.as_ref().and_then(|prices| prices.currency.as_deref()).unwrap_or("USD")
}

pub fn cost(model: &ModelConfig, reply: &AiMessage) -> Option<Cost> {
    let (prices, usage) = (model.pricing.as_ref()?, reply.usage_metadata?);
    let read = usage.input_token_details.cache_read.min(usage.input_tokens);
    let written = usage.input_token_details.cache_creation.min(usage.input_tokens - read);
    let parts = [
        (usage.input_tokens - read - written, prices.input_per_million),
        (read, prices.input_cache_hit_per_million.unwrap_or(prices.input_per_million)),
        (written, prices.input_cache_write_per_million.unwrap_or(prices.input_per_million)),
        (usage.output_tokens, prices.output_per_million),
    ];
    let amount = parts.iter().map(|(tokens, price)| *tokens as f64 * price).sum::<f64>() / 1e6;
    // JSON has no infinity, and a sum of these must not become one.
    (0.0..1e15).contains(&amount).then(|| Cost { amount, currency: currency(model).into() })
}

pub fn is_estimated(reply: &AiMessage) -> bool {
    reply.body.response_metadata.contains_key("usage_estimated")
}

/// The sum over the model calls of one branch, those for titles and summaries included.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TokenUsage {
    /// With those that came from the provider's cache.
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    /// By currency, for the models that have prices.
    pub cost: BTreeMap<String, f64>,
    /// A provider reported no usage, so some of it is Brocket's estimate.
    pub estimated: bool,
}

impl TokenUsage {
    pub fn add(&mut self, more: &Self) {
        self.input_tokens += more.input_tokens;
        self.output_tokens += more.output_tokens;
        self.cache_read_tokens += more.cache_read_tokens;
        more.cost.iter().for_each(|(currency, amount)| *self.cost.entry(currency.clone()).or_default() += amount);
        self.estimated |= more.estimated;
    }
}

/// The size of the conversation as the model sees it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ContextUsage {
    pub token_count: u32,
    pub max_context_tokens: u32,
    pub percentage: f64,
}

impl ContextUsage {
    pub fn new(token_count: u32, max_context_tokens: u32) -> Self {
        let percentage = (f64::from(token_count) * 1000.0 / f64::from(max_context_tokens.max(1))).round() / 10.0;
        Self { token_count, max_context_tokens, percentage }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ThreadUsage {
    pub thread_id: ThreadId,
    pub total_tokens: u64,
    pub total_input_tokens: u64,
    pub total_output_tokens: u64,
    pub total_cache_read_tokens: u64,
    /// The runs that called a model.
    pub total_runs: u32,
    /// By currency, for the models that have prices.
    pub cost: BTreeMap<String, f64>,
    pub estimated: bool,
    pub by_model: BTreeMap<String, ModelUsage>,
    pub by_caller: CallerUsage,
    pub context_usage: Option<ContextUsage>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ModelUsage {
    pub tokens: u64,
    pub runs: u32,
}

/// In tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct CallerUsage {
    pub lead_agent: u64,
    pub subagent: u64,
    /// Titles, summaries and replies that were thrown away.
    pub middleware: u64,
}
