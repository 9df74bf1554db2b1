//! A run's MCP tools: which of them the model is offered, finding the others, and what a result becomes.
//!
//! A few tools are offered outright. Past a budget the prompt only names them, and `tool_search` loads them.

mod answer;
mod listing;
mod search;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use brocket_llm::ToolSpec;
use brocket_protocol::mcp::McpCatalog;
use brocket_protocol::model::ModelConfig;
use parking_lot::Mutex;

pub(crate) use self::answer::answer;
pub(crate) use self::search::search;
use crate::Run;
use crate::context::tokens;

pub(crate) const TOOL_SEARCH: &str = "tool_search";
/// What all the tools may take outright, or else their names. A small window gives a twentieth of itself.
const OFFER_TOKENS: u32 = 1200;
const LOADED_TOKENS: u32 = 16_000;
const MOST_LOADED: usize = 40;
const TOOLBOXES_KEPT: usize = 8;

/// A catalog, made ready for one size of window. Runs share it.
pub(crate) struct Toolbox {
    catalog: Arc<McpCatalog>,
    window: u32,
    entries: Vec<Entry>,
    by_alias: HashMap<String, usize>,
    /// The prompt's section that names the tools, if they are too many to offer.
    pub listing: Option<Arc<str>>,
}

pub(crate) struct Entry {
    pub server: String,
    /// As the server has it.
    pub name: String,
    pub spec: Arc<ToolSpec>,
    tokens: u32,
}

impl Toolbox {
    /// `None` when the run has no MCP tools.
    pub(crate) fn of(run: &Run) -> Option<Arc<Self>> {
        static RECENT: Mutex<VecDeque<Arc<Toolbox>>> = Mutex::new(VecDeque::new());
        let catalog = run.equipment().ok()?.mcp.catalog.as_ref()?;
        let window = run.settings().ok()?.model.context_window.unwrap_or(ModelConfig::DEFAULT_WINDOW);
        let mut recent = RECENT.lock();
        if let Some(known) =
            recent.iter().find(|known| known.window == window && known.catalog.digest == catalog.digest)
        {
            return Some(known.clone());
        }
        recent.truncate(TOOLBOXES_KEPT - 1);
        recent.push_front(Arc::new(Self::new(catalog.clone(), window)));
        recent.front().cloned()
    }

    fn new(catalog: Arc<McpCatalog>, window: u32) -> Self {
        let mut entries = Vec::new();
        for (server, tool) in catalog.servers.iter().flat_map(|set| set.tools.iter().map(move |tool| (set, tool))) {
            let description = if tool.description.is_empty() { &tool.name } else { &tool.description }.clone();
            let spec = ToolSpec { name: tool.alias.clone(), description, parameters: tool.schema.clone() };
            let tokens = tokens::of_text(&serde_json::json!(spec).to_string());
            entries.push(Entry { server: server.name.clone(), name: tool.name.clone(), spec: spec.into(), tokens });
        }
        let budget = OFFER_TOKENS.min(window / 20);
        let is_over = entries.iter().map(|entry| entry.tokens).fold(0, u32::saturating_add) > budget;
        let by_alias = entries.iter().enumerate().map(|(at, entry)| (entry.spec.name.clone(), at)).collect();
        Self { listing: is_over.then(|| listing::section(&catalog, budget).into()), catalog, window, entries, by_alias }
    }

    pub(crate) fn find(&self, alias: &str) -> Option<&Entry> {
        self.by_alias.get(alias).map(|at| &self.entries[*at])
    }

    /// In the catalog's order, so that a call to a loaded tool does not change the next request.
    pub(crate) fn offered(&self, run: &Run) -> Vec<Arc<ToolSpec>> {
        let (state, usable) = (run.state(), |entry: &&Entry| self.obstacle(run, entry).is_none());
        if self.listing.is_none() {
            return self.entries.iter().filter(usable).map(|entry| entry.spec.clone()).collect();
        }
        let loaded = state.mcp.loaded.iter().filter_map(|alias| self.find(alias));
        let is_brought =
            |entry: &&Entry| state.skills.brings(&entry.spec.name) && !state.mcp.loaded.contains(&entry.spec.name);
        let mut offered = self.fitting(loaded.chain(self.entries.iter().filter(is_brought)).filter(usable));
        offered.sort_by_key(|entry| self.by_alias[&entry.spec.name]);
        offered.into_iter().map(|entry| entry.spec.clone()).collect()
    }

    /// As many of the first as can be loaded together.
    fn fitting<'a>(&self, entries: impl Iterator<Item = &'a Entry>) -> Vec<&'a Entry> {
        let mut used = 0;
        let fits = |entry: &&Entry| {
            used += entry.tokens;
            used <= self.room()
        };
        entries.take(MOST_LOADED).take_while(fits).collect()
    }

    fn room(&self) -> u32 {
        LOADED_TOKENS.min(self.window / 6)
    }

    /// Why this run's model cannot be given the tool.
    fn obstacle(&self, run: &Run, entry: &Entry) -> Option<&'static str> {
        let is_this = |(model, alias): &(String, String)| {
            *alias == entry.spec.name && run.settings().is_ok_and(|settings| settings.model.name == *model)
        };
        if run.state().mcp.refused.iter().any(is_this) {
            return Some("your provider refuses its schema");
        }
        (entry.tokens > self.room()).then_some("its schema is too large for your context window")
    }
}
