//! The system prompt and the tool list. The journal names them by hash, so a past request can be rebuilt.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use brocket_llm::ToolSpec;
use brocket_protocol::journal::Event;
use parking_lot::Mutex;

use super::{MIDDLEWARE, Middleware};
use crate::context::tokens;
use crate::host::Halt;
use crate::{Action, Run, tools};

/// Runs with the same offer share one briefing, so it is serialised and counted once.
const BRIEFINGS_KEPT: usize = 64;

/// What the layers put before the model. Any change to it costs the provider's cache, so what changes
/// from turn to turn belongs in a note.
#[derive(Default)]
pub(crate) struct Offer {
    /// The sections of the system prompt.
    pub sections: Vec<Arc<str>>,
    pub tools: Vec<Arc<ToolSpec>>,
}

impl Offer {
    fn is_same(&self, other: &Self) -> bool {
        fn same<T: PartialEq + ?Sized>(one: &[Arc<T>], other: &[Arc<T>]) -> bool {
            one.len() == other.len()
                && one.iter().zip(other).all(|(one, other)| Arc::ptr_eq(one, other) || one == other)
        }
        same(&self.sections, &other.sections) && same(&self.tools, &other.tools)
    }
}

pub(crate) struct Briefing {
    pub system: String,
    pub tools: Vec<ToolSpec>,
    pub tokens: u32,
    offer: Offer,
    stored: Arc<str>,
    pub hash: String,
}

/// A fallback gets that of the model that it stands in for.
pub(crate) fn briefing(run: &Run) -> Result<Arc<Briefing>, Halt> {
    static RECENT: Mutex<VecDeque<Arc<Briefing>>> = Mutex::new(VecDeque::new());
    static BASE: LazyLock<Arc<str>> = LazyLock::new(|| include_str!("briefing.md").into());
    let mut offer = Offer { sections: vec![BASE.clone()], tools: tools::offered(run) };
    for layer in MIDDLEWARE {
        layer.offer(run, &mut offer)?;
    }
    if let Some(known) = RECENT.lock().iter().find(|known| known.offer.is_same(&offer)) {
        return Ok(known.clone());
    }
    let (made, mut recent) = (Arc::new(Briefing::new(offer)), RECENT.lock());
    recent.truncate(BRIEFINGS_KEPT - 1);
    recent.push_front(made.clone());
    Ok(made)
}

impl Briefing {
    /// From the text that was stored for it.
    pub(crate) fn read(stored: &[u8]) -> serde_json::Result<Self> {
        #[derive(serde::Deserialize)]
        struct Stored {
            system: Arc<str>,
            tools: Vec<Arc<ToolSpec>>,
        }
        let Stored { system, tools } = serde_json::from_slice(stored)?;
        let briefing = Self::new(Offer { sections: vec![system.clone()], tools });
        Ok(Self { system: system.to_string(), ..briefing })
    }

    fn new(offer: Offer) -> Self {
        let system = offer.sections.iter().map(|section| section.trim_end()).collect::<Vec<_>>().join("\n\n");
        let tools: Vec<_> = offer.tools.iter().map(|tool| ToolSpec::clone(tool)).collect();
        let stored = serde_json::json!({"system": system, "tools": tools}).to_string();
        let (tokens, hash) = (tokens::of_text(&stored), blake3::hash(stored.as_bytes()).to_string());
        Self { system, tools, tokens, offer, stored: stored.into(), hash }
    }
}

pub(super) struct Brief;

#[async_trait]
impl Middleware for Brief {
    async fn before_action(&self, run: &mut Run, action: Action) -> Result<(), Halt> {
        if action != Action::CallModel {
            return Ok(());
        }
        let (model, briefing) = (&run.settings()?.model.name, briefing(run)?);
        if run.state().setup.as_ref().is_none_or(|(known, hash)| known != model || *hash != briefing.hash) {
            run.stage(Event::Setup { model: model.clone(), briefing: briefing.hash.clone() });
            run.stage_text(briefing.hash.clone(), briefing.stored.clone());
        }
        Ok(())
    }
}
