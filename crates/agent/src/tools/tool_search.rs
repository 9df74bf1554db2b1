use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Call, Reach, Tool};
use crate::Run;
use crate::host::Halt;
use crate::mcp::{TOOL_SEARCH, Toolbox, search};

#[derive(Deserialize)]
pub(super) struct ToolSearch {
    query: String,
}

impl Tool for ToolSearch {
    const NAME: &str = TOOL_SEARCH;
    const DESCRIPTION: &str = "Finds tools of MCP servers and loads them, so that you can call them next.";
    const REQUIRED: &[&str] = &["query"];
    const REACH: Reach = Reach::Conversation;

    fn properties() -> Value {
        json!({"query": {"type": "string", "description": "Keywords, or tool names with commas between them."}})
    }

    fn is_offered(run: &Run) -> bool {
        Toolbox::of(run).is_some_and(|toolbox| toolbox.listing.is_some())
    }

    async fn run(self, run: &Run, _: &Call) -> Result<Answer, Halt> {
        Ok(search(run, &self.query))
    }
}
