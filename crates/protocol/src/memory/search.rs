//! Searching memory, and importing and browsing its episodes.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::facts::ExtractionStatus;
use super::meaning::MeaningStatus;
use super::passage::{MemoryTier, Passage};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SearchMemory {
    pub query: String,
    /// From 1 to 200; 10 unless given.
    pub limit: Option<u32>,
    /// All of them unless given.
    pub tiers: Option<Vec<MemoryTier>>,
    /// Searches what this custom agent can recall.
    pub agent_name: Option<String>,
    /// Searches the memories of every custom agent too.
    pub all_agents: Option<bool>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MemoryHit {
    #[serde(flatten)]
    pub passage: Passage,
    /// Orders the results of one search, the best highest. It cannot be compared between searches.
    pub score: f32,
    /// Whether it matches the query itself, and does not merely stand near something that does.
    pub relevant: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MemoryResults {
    pub results: Vec<MemoryHit>,
    /// Why a part of the search was left out, as when the embedder is down and only words were matched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub degraded: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct ImportEpisodes {
    pub conversation_id: String,
    /// In the order in which they were said.
    pub messages: Vec<EpisodeMessage>,
    /// The custom agent whose memory they become.
    pub agent_name: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct EpisodeMessage {
    /// Unique in its conversation. A message that is sent again replaces the one with its id.
    #[serde(deserialize_with = "text_or_number")]
    pub id: String,
    pub speaker: Option<String>,
    pub content: String,
    /// An ISO 8601 time or date, in UTC unless it has an offset. Without it, the time of the first import.
    pub at: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ImportedEpisodes {
    /// New or changed.
    pub imported: u32,
    pub unchanged: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct EpisodeList {
    /// The newest first.
    pub episodes: Vec<Passage>,
    pub total: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PassageCounts {
    pub episodes: u64,
    pub facts: u64,
    pub profile_sections: u64,
    pub document_parts: u64,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct MemoryStatus {
    #[serde(flatten)]
    pub meaning: MeaningStatus,
    pub counts: PassageCounts,
    pub extraction: ExtractionStatus,
}

fn text_or_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(text) => Ok(text),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(serde::de::Error::custom("expected a text or a number")),
    }
}
