//! Facts about a user and their profile, in DeerFlow's form. What Brocket adds to that form is left out when it is
//! empty, so a DeerFlow export comes back as it went in.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::Object;
use crate::id::ThreadId;
use crate::time::Timestamp;

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WholeMemory {
    pub version: String,
    /// Empty until something has been remembered.
    pub last_updated: String,
    pub user: UserSections,
    pub history: HistorySections,
    /// The oldest first.
    pub facts: Vec<Fact>,
}

/// An export of Brocket's or DeerFlow's. It must have one of the three parts.
#[derive(Debug, Clone, Deserialize, ToSchema)]
pub struct MemoryImport {
    pub user: Option<UserSections>,
    pub history: Option<HistorySections>,
    pub facts: Option<Vec<Fact>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct UserSections {
    pub work_context: ProfileSection,
    pub personal_context: ProfileSection,
    pub top_of_mind: ProfileSection,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HistorySections {
    pub recent_months: ProfileSection,
    pub earlier_context: ProfileSection,
    pub long_term_background: ProfileSection,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub user: UserSections,
    pub history: HistorySections,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum SectionName {
    WorkContext,
    PersonalContext,
    TopOfMind,
    RecentMonths,
    EarlierContext,
    LongTermBackground,
}

impl SectionName {
    pub const ALL: [Self; 6] = [
        Self::WorkContext,
        Self::PersonalContext,
        Self::TopOfMind,
        Self::RecentMonths,
        Self::EarlierContext,
        Self::LongTermBackground,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::WorkContext => "workContext",
            Self::PersonalContext => "personalContext",
            Self::TopOfMind => "topOfMind",
            Self::RecentMonths => "recentMonths",
            Self::EarlierContext => "earlierContext",
            Self::LongTermBackground => "longTermBackground",
        }
    }
}

macro_rules! section {
    ($profile:ident, $name:ident, $($borrow:tt)+) => {
        match $name {
            SectionName::WorkContext => $($borrow)+ $profile.user.work_context,
            SectionName::PersonalContext => $($borrow)+ $profile.user.personal_context,
            SectionName::TopOfMind => $($borrow)+ $profile.user.top_of_mind,
            SectionName::RecentMonths => $($borrow)+ $profile.history.recent_months,
            SectionName::EarlierContext => $($borrow)+ $profile.history.earlier_context,
            SectionName::LongTermBackground => $($borrow)+ $profile.history.long_term_background,
        }
    };
}

impl Profile {
    pub fn section(&self, name: SectionName) -> &ProfileSection {
        section!(self, name, &)
    }

    pub fn section_mut(&mut self, name: SectionName) -> &mut ProfileSection {
        section!(self, name, &mut)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ProfileSection {
    #[serde(deserialize_with = "or_empty")]
    pub summary: String,
    #[serde(deserialize_with = "or_empty")]
    pub updated_at: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub said_in: Vec<Origin>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<EarlierText>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Fact {
    /// An import makes one up where there is none.
    #[serde(default)]
    #[schema(required = true)]
    pub id: String,
    pub content: String,
    #[serde(default = "usual_category")]
    pub category: String,
    /// From 0 to 1.
    #[serde(default = "usual_confidence")]
    pub confidence: f64,
    #[serde(default, deserialize_with = "or_empty")]
    pub created_at: String,
    /// `manual`, or the id of the thread in which it was said.
    #[serde(default = "unknown_source", deserialize_with = "source")]
    pub source: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub updated_at: Option<String>,
    /// It is recalled whatever the question, and no model changes it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pinned: bool,
    /// The custom agent whose memory it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// Empty for a text that the person wrote or imported. Otherwise it is forgotten with the last of these threads.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub said_in: Vec<Origin>,
    /// What it said before, the oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<EarlierText>,

    // The rest are DeerFlow's, which are kept as they were imported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub category_extension: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topics: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_error: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema_version: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub scope: Option<Object>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub consolidated_at: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub consolidated_from: Option<Vec<String>>,
}

pub fn usual_category() -> String {
    "context".into()
}

pub fn usual_confidence() -> f64 {
    0.5
}

fn or_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

fn unknown_source() -> String {
    "unknown".into()
}

/// DeerFlow's own files hold `{type, threadId}` where its API gives a text.
fn source<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let source = Value::deserialize(deserializer)?;
    let named = [&source, &source["threadId"], &source["type"]].into_iter().find_map(Value::as_str);
    Ok(named.map_or_else(unknown_source, Into::into))
}

/// Where something was said.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = FactOrigin)]
pub struct Origin {
    pub thread_id: ThreadId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message_id: Option<String>,
}

/// A version of a fact or of a section of the profile.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EarlierText {
    pub content: String,
    /// When it was said or written.
    pub at: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub said_in: Vec<Origin>,
}

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
pub struct NewFact {
    pub content: String,
    /// `context` unless given.
    pub category: Option<String>,
    /// From 0 to 1; 0.5 unless given.
    pub confidence: Option<f64>,
    pub pinned: Option<bool>,
    /// The custom agent whose memory it becomes.
    pub agent: Option<String>,
}

/// What is left out stays as it is.
#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
pub struct FactChange {
    pub content: Option<String>,
    pub category: Option<String>,
    pub confidence: Option<f64>,
    pub pinned: Option<bool>,
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
pub struct SectionChange {
    /// An empty one removes the section's history too.
    pub summary: String,
}

/// A message that a person wrote, to be read for facts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Said {
    pub thread_id: ThreadId,
    pub message_id: String,
    /// The custom agent that was spoken to.
    pub agent: Option<String>,
    /// The model that answered. It also reads the message, when no fast model is set.
    pub model: Option<String>,
    pub text: String,
    pub at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct ExtractionStatus {
    /// Whether facts are learnt from what you say.
    pub enabled: bool,
    /// Your messages that have not yet been read for facts.
    pub waiting: u32,
    /// Why the last try to read one of them failed.
    pub problem: Option<String>,
}
