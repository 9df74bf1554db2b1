//! Carries the addresses of the pages that were read across a compaction, so that they can still be cited.

use async_trait::async_trait;

use super::Middleware;
use super::uploads::quoted;
use crate::State;
use crate::context::tokens;

pub(super) struct Sources;

#[async_trait]
impl Middleware for Sources {
    /// From the newest on.
    fn recap(&self, state: &State, mut room: u32) -> Option<String> {
        let mut text = String::new();
        for source in state.rest.sources.iter().rev().filter(|source| source.read) {
            let line = format!("{} {}\n", source.url, quoted(&source.title));
            let Some(left) = room.checked_sub(tokens::of_text(&line)) else { break };
            text += &line;
            room = left;
        }
        (!text.is_empty()).then(|| format!("<sources>\nThe web pages that were read:\n{text}</sources>"))
    }
}
