//! Skills, as clients, the sandbox manager and the journal know them. `U` is `/internal/users/{user}/skills`.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub const SKILLS: &str = "/mnt/skills";
pub const MAX_ARCHIVE_BYTES: usize = 16 << 20;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SkillCategory {
    /// Every user has it.
    #[default]
    Public,
    /// One user's own.
    Custom,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Skill {
    /// For one that cannot load, its folder's.
    pub name: String,
    pub description: String,
    pub license: Option<String>,
    pub category: SkillCategory,
    pub enabled: bool,
    pub editable: bool,
    /// It stands in for the public skill of the same name.
    pub overrides: bool,
    pub priority: i32,
    /// By Brocket's names.
    pub tools: Vec<String>,
    /// By Brocket's names, such as `read_file` and `bash(git *)`. Null sets no limit.
    pub allowed_tools: Option<Vec<String>>,
    pub dependencies: Vec<String>,
    pub warnings: Vec<String>,
    /// Why it cannot load.
    pub error: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SkillList {
    pub skills: Vec<Skill>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SkillDetail {
    #[serde(flatten)]
    pub skill: Skill,
    /// The text of SKILL.md.
    pub content: String,
    /// The paths in its folder.
    pub files: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SkillContent {
    /// The text of SKILL.md.
    pub content: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SkillSwitch {
    pub enabled: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SkillInstalled {
    pub success: bool,
    pub skill_name: String,
    pub message: String,
}

/// The answer to `GET U`. `enabled` is not settled yet: the gateway knows the server's defaults.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Shelf {
    pub skills: Vec<Skill>,
    /// What the user has switched on or off. `PATCH U` adds to it.
    pub chosen: BTreeMap<String, bool>,
}

/// A skill that a run may activate.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SkillOffer {
    pub name: String,
    pub description: String,
    pub category: SkillCategory,
    pub priority: i32,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_tools: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<String>,
}

impl From<Skill> for SkillOffer {
    fn from(Skill { name, description, category, priority, tools, allowed_tools, dependencies, .. }: Skill) -> Self {
        Self { name, description, category, priority, tools, allowed_tools, dependencies }
    }
}

impl SkillOffer {
    /// As the sandbox sees it.
    pub fn folder(&self) -> String {
        match self.category {
            SkillCategory::Public => format!("{SKILLS}/public/{}", self.name),
            SkillCategory::Custom => format!("{SKILLS}/custom/{}", self.name),
        }
    }
}

/// A change to a thread's active skills, in the journal.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SkillChange {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ended: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub activated: Vec<Arc<ActiveSkill>>,
    /// The message whose `/name` asked for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked_by: Option<String>,
}

/// A skill as it was when it was activated.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ActiveSkill {
    pub name: String,
    pub folder: String,
    pub priority: i32,
    pub tools: Vec<String>,
    pub allowed_tools: Option<Vec<String>>,
    /// The person's latest message at the time.
    pub request: Option<String>,
    /// The person named it, or a skill that depends on it.
    pub named: bool,
    /// The note for the model.
    pub text: Arc<str>,
}
