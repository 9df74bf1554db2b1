use brocket_protocol::egress::EgressPolicy;
use brocket_protocol::journal::Event;
use brocket_protocol::model::ModelConfig;
use brocket_protocol::web::{FetchRequest, FetchedPage, WebSource};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Call, Reach, Tool};
use crate::Run;
use crate::host::Halt;

const LEAST_PAGE_BYTES: usize = 2000;
const MOST_PAGE_BYTES: usize = 24_000;

#[derive(Deserialize)]
pub(super) struct WebFetch {
    url: String,
    page: Option<usize>,
}

impl Tool for WebFetch {
    const NAME: &str = "web_fetch";
    const DESCRIPTION: &str = "Reads a web page or a PDF as Markdown. A long one comes in pages. It runs no scripts.";
    const REQUIRED: &[&str] = &["url"];
    const REACH: Reach = Reach::Reads;

    fn properties() -> Value {
        json!({"url": {"type": "string"}, "page": {"type": "integer"}})
    }

    async fn run(self, run: &Run, _: &Call) -> Result<Answer, Halt> {
        let window = run.settings().ok().and_then(|it| it.model.context_window).unwrap_or(ModelConfig::DEFAULT_WINDOW);
        // About a tenth of the window, so that a page is seen whole and not moved to a file.
        let page_bytes = (window as usize / 3).clamp(LEAST_PAGE_BYTES, MOST_PAGE_BYTES);
        let (page, egress) = (self.page.unwrap_or(1).max(1), EgressPolicy::clone(&run.state().egress));
        let request = FetchRequest { url: self.url, page, page_bytes, egress };
        let FetchedPage { url, via, title, text, pages } = match run.options.web.fetch(&request).await? {
            Ok(fetched) => fetched,
            Err(cause) => return Ok(Answer::error(cause)),
        };
        let heading = if title.is_empty() { String::new() } else { format!("Title: {title}\n") };
        let end = match pages {
            1 => String::new(),
            _ if page == pages => format!("\n\n[Page {page} of {pages}.]"),
            _ => format!("\n\n[Page {page} of {pages}. For more, call again with page={}.]", page + 1),
        };
        let source = |url| WebSource { url, title: title.clone(), read: true };
        Ok(Answer {
            events: vec![Event::Sources(via.into_iter().chain([url.clone()]).map(source).collect())],
            artifact: Some(json!({"url": url, "title": title, "page": page, "pages": pages})),
            ..Answer::success(format!("{heading}URL: {url}\n\n{}{end}", text.trim_end()))
        })
    }
}
