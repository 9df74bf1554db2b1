//! Makes any service's results fit to show: web links only, each once, with one line of text.

use std::collections::HashSet;

use brocket_protocol::web::{LONGEST_URL, SearchHit};
use serde::Deserialize;
use url::Url;

const LONGEST_TITLE: usize = 200;
const LONGEST_SNIPPET: usize = 600;

/// A result of any of the JSON services.
#[derive(Deserialize)]
pub(crate) struct Listed {
    title: Option<String>,
    url: Option<String>,
    content: Option<String>,
    description: Option<String>,
}

impl From<Listed> for SearchHit {
    fn from(listed: Listed) -> Self {
        let Listed { title, url, content, description } = listed;
        let [title, url, snippet] = [title, url, content.or(description)].map(Option::unwrap_or_default);
        Self { title, url, snippet }
    }
}

pub(crate) fn tidy(hits: Vec<SearchHit>, count: usize) -> Vec<SearchHit> {
    let mut seen = HashSet::new();
    let fit = hits.into_iter().filter_map(|hit| {
        let url = Url::parse(&hit.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        let title = if hit.title.trim().is_empty() { url.host_str()? } else { &hit.title };
        let (title, snippet) = (line(title, LONGEST_TITLE), line(&hit.snippet, LONGEST_SNIPPET));
        Some(SearchHit { title, url: url.into(), snippet })
    });
    fit.filter(|hit| hit.url.len() <= LONGEST_URL && seen.insert(hit.url.clone())).take(count).collect()
}

pub(crate) fn line(text: &str, most_chars: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let line = words.collect::<Vec<_>>().join(" ");
    line.char_indices().nth(most_chars).map(|(end, _)| format!("{}…", &line[..end])).unwrap_or(line)
}

#[cfg(test)]
mod tests {
    use brocket_protocol::web::SearchProvider::{Brave, Duckduckgo, Searxng, Tavily};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::service::dialect;

    const JSON: &str = r#"{"type": "search", "results": [{"url": "http://a.test/", "title": "A", "content": "b"}],
        "web": {"results": [{"url": "http://a.test/", "title": "A", "description": "<b>b</b>"}]}}"#;
    const HTML: &str = r#"<div class="web-result"><h2><a href="//duckduckgo.com/l/?uddg=http%3A%2F%2Fa.test">A</a>"#;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_damaged_reply_gives_an_error_or_web_links_with_one_line_each(at in 0..JSON.len(), junk in "(?s).{0,6}") {
            for (provider, sample) in [(Searxng, JSON), (Tavily, JSON), (Brave, JSON), (Duckduckgo, HTML)] {
                let (start, end) = sample.split_at(at % sample.len());
                let read = (dialect(provider).unwrap().read)(200, &format!("{start}{junk}{end}"));
                prop_assert!(!junk.is_empty() || read.as_ref().is_ok_and(|hits| hits.len() == 1));
                for hit in tidy(read.unwrap_or_default(), 5) {
                    prop_assert!(hit.url.starts_with("http") && !(hit.title + &hit.snippet).contains(char::is_control));
                }
            }
        }
    }
}
