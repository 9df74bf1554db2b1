//! The part of the fold that follows which MCP tools the model has.

/// More than are ever offered together.
const MOST_LOADED: usize = 64;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct McpTools {
    /// Aliases, the one that was loaded or called last first.
    pub loaded: Vec<String>,
    /// A model, and a tool that its provider refuses.
    pub refused: Vec<(String, String)>,
}

impl McpTools {
    pub(super) fn load(&mut self, aliases: &[String]) {
        self.loaded.retain(|known| !aliases.contains(known));
        self.loaded.splice(..0, aliases.iter().cloned());
        self.loaded.truncate(MOST_LOADED);
    }
}
