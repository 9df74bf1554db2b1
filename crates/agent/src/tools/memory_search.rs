use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Call, Reach, Tool};
use crate::Run;
use crate::context::tokens;
use crate::host::Halt;
use crate::memory::{self, note};

const USUAL_RESULTS: u32 = 8;
const MOST_RESULTS: u32 = 30;
const QUERY_TOKENS: u32 = 250;
const TOKENS_A_RESULT: u32 = 500;

#[derive(Deserialize)]
pub(super) struct MemorySearch {
    query: String,
    limit: Option<u32>,
}

impl Tool for MemorySearch {
    const NAME: &str = "memory_search";
    const DESCRIPTION: &str = "Searches the user's other conversations, saved facts and documents.";
    const REQUIRED: &[&str] = &["query"];
    const REACH: Reach = Reach::Reads;
    const EXPLAINED: bool = false;

    fn properties() -> Value {
        json!({"query": {"type": "string"}, "limit": {"type": "integer"}})
    }

    fn is_offered(run: &Run) -> bool {
        memory::offers_tools(run)
    }

    async fn run(self, run: &Run, _: &Call) -> Result<Answer, Halt> {
        let Some(memory) = memory::of(run) else { return Ok(Answer::error(memory::OFF)) };
        let query = tokens::head(self.query.trim(), QUERY_TOKENS);
        if query.is_empty() {
            return Ok(Answer::error("The query is empty. Say what to look for."));
        }
        let findings =
            match memory.search(query.into(), self.limit.unwrap_or(USUAL_RESULTS).clamp(1, MOST_RESULTS)).await? {
                Ok(findings) => findings,
                Err(cause) => return Ok(Answer::error(cause)),
            };
        let lines =
            findings.memories.iter().map(|it| note::line(&it.origin, &tokens::clip(&it.text, TOKENS_A_RESULT, "…")));
        let mut text: String = lines.collect();
        if text.is_empty() {
            text += "Nothing was found. Try other words.\n";
        }
        text.extend(findings.notice);
        Ok(Answer::success(text.trim_end()))
    }
}
