use std::borrow::Cow;
use std::fmt::Write;

use brocket_protocol::message::Message;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Call, Reach, Tool};
use crate::Run;
use crate::context::tokens;
use crate::host::Halt;

const MAX_HITS: usize = 8;
const MAX_WORDS: usize = 12;
const EXCERPT_TOKENS: u32 = 90;
const PAGE_BYTES: usize = 2000;

#[derive(Deserialize)]
pub(super) struct SearchHistory {
    query: Option<String>,
    message: Option<usize>,
    page: Option<usize>,
}

impl Tool for SearchHistory {
    const NAME: &str = "search_history";
    const DESCRIPTION: &str = "Searches this whole conversation, also the parts that were summarised or shortened.";
    const REQUIRED: &[&str] = &[];
    const REACH: Reach = Reach::Conversation;

    fn properties() -> Value {
        json!({
            "query": {"type": "string", "description": "Words to find."},
            "message": {"type": "integer", "description": "The number of a message to read instead."},
            "page": {"type": "integer"},
        })
    }

    async fn run(self, run: &Run, _: &Call) -> Result<Answer, Halt> {
        let messages: Vec<_> = run.state().messages().cloned().collect();
        let work = move || match (self.message, self.query.filter(|query| !query.trim().is_empty())) {
            (Some(number), _) => match number.checked_sub(1).and_then(|index| messages.get(index)) {
                Some(message) => read(&words_of(message), self.page.unwrap_or(1).max(1)),
                None => Answer::error(format!("The messages are numbered from 1 to {}.", messages.len())),
            },
            (None, Some(query)) => search(messages.iter().map(|message| &**message), &query),
            (None, None) => Answer::error("Give a `query`, or the number of a `message`."),
        };
        Ok(tokio::task::spawn_blocking(work).await.unwrap_or_else(|cause| Answer::error(cause.to_string())))
    }
}

fn words_of(message: &Message) -> Cow<'_, str> {
    let mut text = message.body().content.text();
    if let Message::Ai(reply) = message {
        for call in reply.tool_calls.iter().filter(|call| call.name != SearchHistory::NAME) {
            write!(text.to_mut(), "\n{}", call.name).ok();
            for (name, value) in &call.args {
                let value = value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed);
                write!(text.to_mut(), " {name}={value}").ok();
            }
        }
    }
    text
}

fn read(text: &str, page: usize) -> Answer {
    let pages = text.len().div_ceil(PAGE_BYTES).max(1);
    if page > pages {
        return Answer::error(format!("The message has {pages} pages."));
    }
    let part = &text[text.floor_char_boundary((page - 1) * PAGE_BYTES)..text.floor_char_boundary(page * PAGE_BYTES)];
    Answer::success(if pages == 1 { part.to_owned() } else { format!("{part}\n[Page {page} of {pages}.]") })
}

/// The whole phrase ranks first, then the most words, then the newest.
fn search<'a>(messages: impl Iterator<Item = &'a Message>, query: &str) -> Answer {
    let phrase = folded(query.trim());
    let mut terms: Vec<_> = phrase.split_whitespace().take(MAX_WORDS).collect();
    terms.sort_by_key(|term| std::cmp::Reverse(term.len()));
    terms.insert(0, &phrase);
    let mut hits = Vec::new();
    for (number, message) in (1..).zip(messages) {
        let speaker = match message {
            Message::Tool(result) if result.body.name.as_deref() == Some(SearchHistory::NAME) => continue,
            Message::Tool(_) => "result",
            Message::Ai(_) => "you",
            Message::Human(_) | Message::System(_) => "user",
        };
        let text = words_of(message);
        let lower = folded(&text);
        let found: Vec<_> = terms.iter().filter_map(|term| lower.find(term)).collect();
        if let Some(&at) = found.first() {
            let start = at - tokens::tail(&text[..at], EXCERPT_TOKENS / 3).len();
            hits.push((found.len(), number, speaker, tokens::head(&text[start..], EXCERPT_TOKENS).to_owned()));
        }
    }
    hits.sort_unstable_by(|one, other| other.cmp(one));
    let mut text = format!("{} messages match.", hits.len());
    for (_, number, speaker, excerpt) in hits.iter().take(MAX_HITS) {
        write!(text, "\n\nMessage {number} ({speaker}): {}", excerpt.trim()).ok();
    }
    Answer::success(text)
}

/// Lower case, with every character at the offset that it had.
fn folded(text: &str) -> String {
    let lower = |c: char| c.to_lowercase().next().filter(|lower| lower.len_utf8() == c.len_utf8()).unwrap_or(c);
    text.chars().map(lower).collect()
}

#[cfg(test)]
mod tests {
    use brocket_protocol::message::Body;

    use super::*;

    #[test]
    fn a_phrase_ranks_above_its_words_in_any_case_and_script() {
        let texts = ["İİ ÉTÉ Total is 7", "total for été", "nothing", "本季度销售额增长"];
        let messages = texts.map(|text| Message::Human(Body::text("", text)));
        let found = search(messages.iter(), "été total").text;
        assert_eq!(
            found,
            "2 messages match.\n\nMessage 1 (user): İİ ÉTÉ Total is 7\n\nMessage 2 (user): total for été"
        );
        assert!(search(messages.iter(), "销售").text.ends_with("Message 4 (user): 本季度销售额增长"));
    }

    #[test]
    fn the_pages_of_a_message_make_up_all_of_it() {
        let text = "中".repeat(1500);
        let pages = (1..=3).map(|page| read(&text, page).text.split('\n').next().unwrap().to_owned());
        assert_eq!(pages.collect::<String>(), text);
        assert!(!read(&text, 4).ok);
    }

    #[test]
    fn a_search_is_bounded_in_its_words_and_its_hits() {
        let messages = vec![Message::Human(Body::text("", "buoy")); 9];
        let found = |before: usize| search(messages.iter(), &("tide ".repeat(before) + "buoy")).text;
        assert!(found(11).starts_with("9 messages match."));
        assert_eq!(found(11).matches("(user): buoy").count(), 8);
        assert_eq!(found(12), "0 messages match.");
    }
}
