//! Reads the run's owner's skills from the sandbox manager.

use async_trait::async_trait;
use axum::http::Method;
use brocket_agent::host::{Halt, Skills};
use brocket_protocol::skill::{SkillCategory, SkillDetail, SkillOffer};

use super::sandbox::Remote;

#[async_trait]
impl Skills for Remote {
    async fn text(&self, skill: &SkillOffer) -> Result<Result<String, String>, Halt> {
        let (owner, only_custom) = (self.0.hold.lease.owner, skill.category == SkillCategory::Custom);
        let route = format!("/internal/users/{owner}/skill?name={}&only_custom={only_custom}", skill.name);
        Ok(match self.0.ask(&self.0.app.sandboxes, (Method::GET, &route), None::<&()>).await? {
            Ok(SkillDetail { skill, content, .. }) => skill.error.map_or(Ok(content), Err),
            Err(refusal) => Err(refusal.detail),
        })
    }
}
