use brocket_protocol::journal::Event;
use brocket_protocol::web::{SearchHit, WebSource};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Call, Reach, Tool};
use crate::Run;
use crate::host::Halt;

#[derive(Deserialize)]
pub(super) struct WebSearch {
    query: String,
    max_results: Option<u32>,
}

impl Tool for WebSearch {
    const NAME: &str = "web_search";
    const DESCRIPTION: &str = "Searches the web. Snippets are only hints: fetch a page before you rely on it.";
    const REQUIRED: &[&str] = &["query"];
    const REACH: Reach = Reach::Reads;

    fn properties() -> Value {
        json!({"query": {"type": "string"}, "max_results": {"type": "integer"}})
    }

    fn is_offered(run: &Run) -> bool {
        run.equipment().is_ok_and(|equipment| equipment.web_search)
    }

    async fn run(self, run: &Run, _: &Call) -> Result<Answer, Halt> {
        let hits = match run.options.web.search(&self.query, self.max_results, &run.state().egress).await? {
            Ok(hits) if hits.is_empty() => return Ok(Answer::success("Nothing was found. Try fewer or other words.")),
            Ok(hits) => hits,
            Err(cause) => return Ok(Answer::error(cause)),
        };
        let entry = |(hit, number): (&SearchHit, u32)| {
            let title = hit.title.replace('[', "(").replace(']', ")");
            format!("{number}. [{title}]({})\n   {}", hit.url, hit.snippet)
        };
        let source = |hit: &SearchHit| WebSource { url: hit.url.clone(), title: hit.title.clone(), read: false };
        Ok(Answer {
            events: vec![Event::Sources(hits.iter().map(source).collect())],
            artifact: Some(json!({"results": hits})),
            ..Answer::success(hits.iter().zip(1..).map(entry).collect::<Vec<_>>().join("\n"))
        })
    }
}
