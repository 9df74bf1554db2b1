//! The part of the fold that lists the pages that a thread has met, against which its citations are checked.

use std::sync::Arc;

use brocket_protocol::message::{Message, ToolStatus};
use brocket_protocol::web::{LONGEST_URL, WebSource};

use super::{State, weight};

const MOST_SOURCES: usize = 500;
const MOST_LINKS_CHECKED: usize = 200;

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
    /// answer's other links that a result here held.
    pub fn sources_behind(&self, answer: &str) -> Vec<WebSource> {
        let results = self.messages().filter_map(|message| match &**message {
            Message::Tool(result) if result.status == ToolStatus::Success => Some(result.body.content.text()),
            _ => None,
        });
        let results: Vec<_> = results.collect();
        let mut sources = Vec::clone(&self.rest.sources);
        for url in links(answer).take(MOST_LINKS_CHECKED) {
            if sources.iter().all(|it| it.url != url) && results.iter().any(|result| links(result).any(|it| it == url))
            {
                sources.push(WebSource { url: url.to_owned(), title: String::new(), read: false });
            }
        }
        sources
    }
}

fn links(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "<>[]\"`".contains(c));
    let urls = words.filter_map(|word| Some(&word[word.find("https://").or_else(|| word.find("http://"))?..]));
    urls.filter(|url| url.len() <= LONGEST_URL).map(|mut url| {
        loop {
            url = url.trim_end_matches(['.', ',', ';', ':', '!', '?', '*', '\'']);
            match url.strip_suffix(')').filter(|_| url.matches(')').count() > url.matches('(').count()) {
                Some(shorter) => url = shorter,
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
