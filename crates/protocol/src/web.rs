//! Searching the web and reading its pages.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::egress::EgressPolicy;
use crate::id::ThreadId;
use crate::model::ApiKey;

pub const LONGEST_URL: usize = 4096;
pub const MOST_RESULTS: u32 = 20;

/// A page that a thread has met.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct WebSource {
    pub url: String,
    pub title: String,
    /// It was fetched, and not only listed or linked to.
    pub read: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SearchProvider {
    #[default]
    Duckduckgo,
    Searxng,
    Tavily,
    Brave,
    /// The agent has no `web_search`.
    Off,
}

/// The search service in force.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SearchSettings {
    pub provider: SearchProvider,
    pub base_url: String,
    pub has_api_key: bool,
    /// For a search that asks for no number.
    pub max_results: u32,
    /// An admin has saved these, which replace the configured ones.
    pub saved: bool,
    /// Why no search can work.
    pub fault: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SaveSearch {
    pub provider: SearchProvider,
    /// Empty for the provider's own. SearXNG has none.
    pub base_url: Option<String>,
    /// Left out, it stays as it is, provided that the provider and its address do.
    #[schema(value_type = Option<String>)]
    pub api_key: Option<ApiKey>,
    pub max_results: Option<u32>,
}

/// The gateway's `POST /internal/search`. The reply is the hits, or why there are none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SearchRequest {
    pub query: String,
    pub max_results: Option<u32>,
    /// Whose network policy applies, with the run's.
    pub thread: ThreadId,
    pub egress: EgressPolicy,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SearchHit {
    pub title: String,
    pub url: String,
    pub snippet: String,
}

/// The manager's `POST /internal/threads/{id}/admissions`: whether the policies let the run use the service at
/// this URL, which an admin has chosen. The reply is nothing, or why not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AdmissionRequest {
    pub url: String,
    pub egress: EgressPolicy,
}

/// The manager's `POST /internal/threads/{id}/fetch`. The reply is the page, or why there is none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FetchRequest {
    pub url: String,
    /// From 1.
    pub page: usize,
    pub page_bytes: usize,
    pub egress: EgressPolicy,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FetchedPage {
    pub url: String,
    /// The URLs that redirected there, from the one that was asked for.
    pub via: Vec<String>,
    pub title: String,
    pub text: String,
    pub pages: usize,
}
