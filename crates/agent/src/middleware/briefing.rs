//! The system prompt and the tool list. The journal names them by hash, so a past request can be rebuilt.

use std::sync::LazyLock;

use async_trait::async_trait;
use brocket_llm::ToolSpec;
use brocket_protocol::journal::Event;

use super::Middleware;
use crate::host::Halt;
use crate::{Action, Run, tools};

pub(crate) struct Briefing {
    pub system: &'static str,
    pub tools: Vec<ToolSpec>,
    stored: String,
    hash: String,
}

pub(crate) static BRIEFING: LazyLock<Briefing> = LazyLock::new(|| {
    let (system, tools) = (include_str!("briefing.md").trim_end(), tools::specs());
    let stored = serde_json::json!({"system": system, "tools": tools}).to_string();
    Briefing { system, tools, hash: blake3::hash(stored.as_bytes()).to_string(), stored }
});

pub(super) struct Brief;

#[async_trait]
impl Middleware for Brief {
    async fn before_action(&self, run: &mut Run, action: Action) -> Result<(), Halt> {
        if action != Action::CallModel {
            return Ok(());
        }
        let model = &run.settings()?.model.name;
        if run.state().setup.as_ref().is_none_or(|(known, hash)| known != model || *hash != BRIEFING.hash) {
            run.stage(Event::Setup { model: model.clone(), briefing: BRIEFING.hash.clone() });
            run.stage_text(&BRIEFING.hash, BRIEFING.stored.as_bytes());
        }
        Ok(())
    }
}
