//! The part of the fold that lists the pages that a thread has met, against which its citations are checked.

use std::collections::HashSet;
use std::sync::Arc;

use brocket_protocol::message::{Message, ToolStatus};
use brocket_protocol::web::{LONGEST_URL, WebSource};
use serde_json::Value;

use super::{State, weight};

const MOST_SOURCES: usize = 500;
const MOST_LINKS_CHECKED: usize = 200;
// The page judges a thread's own messages by the same three lists, in features/sources/seen.ts.
/// Their results are a model's own words.
const HEARSAY: [&str; 5] = ["task", "run_tasks", "run_workflow", "search_history", "memory_search"];
const WRITERS: [&str; 2] = ["write_file", "str_replace"];
/// They show a file, which the model may have written itself.
const READERS: [&str; 3] = ["read_file", "grep", "bash"];

impl State {
    /// Past the limit the oldest go, and first those that were never read.
    pub(super) fn add_sources(&mut self, met: &[WebSource]) {
        self.weight += weight(&met);
        let known = Arc::make_mut(&mut self.rest.sources);
        for source in met {
            let before = known.iter().position(|it| it.url == source.url).map(|place| known.remove(place));
            known.push(before.filter(|before| before.read && !source.read).unwrap_or_else(|| source.clone()));
            if known.len() > MOST_SOURCES {
                known.remove(known[..MOST_SOURCES].iter().position(|it| !it.read).unwrap_or(0));
            }
        }
        self.touch("sources");
    }

    /// What another thread must be given to check the citations in this one's answer: the sources, and the
    /// answer's other links that a result here held, unless that only gave back what a model had written.
    pub fn sources_behind(&self, answer: &str) -> Vec<WebSource> {
        let mut sources = Vec::clone(&self.rest.sources);
        let is_new = |url: &&str| sources.iter().all(|it| it.url != *url);
        let mut open: HashSet<_> = links(answer).take(MOST_LINKS_CHECKED).filter(is_new).collect();
        let mut written = HashSet::new();
        for message in self.messages() {
            let cited = |text: &str| Vec::from_iter(links(text).filter_map(|url| open.get(url).copied()));
            let tool = message.body().name.as_deref().unwrap_or_default();
            match &**message {
                _ if open.is_empty() => break,
                Message::Ai(reply) => {
                    let calls = reply.tool_calls.iter().filter(|call| WRITERS.contains(&call.name.as_str()));
                    written.extend(calls.flat_map(|call| call.args.values()).filter_map(Value::as_str).flat_map(cited));
                }
                Message::Tool(result) if HEARSAY.contains(&tool) => written.extend(cited(&result.body.content.text())),
                Message::Tool(result) if result.status == ToolStatus::Success => {
                    for url in cited(&result.body.content.text()) {
                        if !(READERS.contains(&tool) && written.contains(url)) && open.remove(url) {
                            sources.push(WebSource { url: url.to_owned(), title: String::new(), read: false });
                        }
                    }
                }
                _ => {}
            }
        }
        sources
    }
}

fn links(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "<>[]\"`".contains(c));
    let urls = words.filter_map(|word| Some(&word[word.find("https://").or_else(|| word.find("http://"))?..]));
    urls.filter(|url| url.len() <= LONGEST_URL).map(|mut url| {
        let mut unopened = url.matches(')').count().saturating_sub(url.matches('(').count());
        loop {
            url = url.trim_end_matches(['.', ',', ';', ':', '!', '?', '*', '\'']);
            match url.strip_suffix(')').filter(|_| unopened > 0) {
                Some(shorter) => (url, unopened) = (shorter, unopened - 1),
                None => return url,
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use brocket_protocol::message::{Body, ToolMessage};

    use super::super::StepKind;
    use super::*;

    fn source(name: impl std::fmt::Display, read: bool) -> WebSource {
        WebSource { url: format!("https://a.test/{name}"), title: String::new(), read }
    }

    #[test]
    fn a_page_that_was_read_stays_so_and_outlasts_mere_hits() {
        let mut state = State::default();
        state.add_sources(&[source("read", false), source("read", true), source("read", false)]);
        state.add_sources(&(0..600).map(|number| source(number, false)).collect::<Vec<_>>());
        assert_eq!(state.rest.sources.len(), MOST_SOURCES);
        assert_eq!(state.rest.sources[..2], [source("read", true), source(101, false)]);
    }

    #[test]
    fn an_answers_links_are_passed_on_only_if_a_result_held_them() {
        let mut state = State::default();
        let body = Body::text(uuid::Uuid::nil(), "[It](https://a.test/x_(y)), and https://a.test/longer.");
        let result = ToolMessage { body, tool_call_id: "1".into(), status: ToolStatus::Success, artifact: None };
        state.add(StepKind::Tools, &Arc::new(Message::Tool(result)), None);
        let answer = "See [x](https://a.test/x_(y)) and (https://a.test/long).";
        assert_eq!(state.sources_behind(answer), [source("x_(y)", false)]);
    }
}
