//! Where the agent reads the skills that it activates.

use async_trait::async_trait;
use brocket_protocol::skill::SkillOffer;

use super::Halt;

#[async_trait]
pub trait Skills: Send + Sync {
    /// Its SKILL.md as it is now, or why that cannot be had.
    async fn text(&self, skill: &SkillOffer) -> Result<Result<String, String>, Halt>;
}
