//! What a query asks for: its terms, the people and the time that it names.

use std::collections::HashSet;
use std::sync::LazyLock;

use brocket_protocol::time::Timestamp;

use crate::dates::Period;
use crate::words::{runs, terms};

/// They ask about a conversation, and say nothing of its subject.
static OF_TALK: LazyLock<Vec<String>> = LazyLock::new(|| {
    terms("discuss talk chat mention remember remind recall say tell ask know will 讨论 聊 说 记得 知道 了解 关于")
});

pub struct Question {
    /// The query without the speakers' names, which would draw its meaning towards all that they ever said.
    pub topic: String,
    pub(crate) terms: Vec<Term>,
    /// The first words of the speakers' names that it holds.
    pub(crate) names: HashSet<String>,
    pub(crate) period: Option<Period>,
    pub(crate) asks_when: bool,
    /// As in "What do you know about me?"
    pub(crate) asks_of_oneself: bool,
}

pub(crate) struct Term {
    pub text: String,
    /// A memory need not hold it to be relevant.
    pub optional: bool,
}

impl Question {
    /// `is_speaker` is given each term.
    pub fn new(query: &str, now: Timestamp, is_speaker: impl Fn(&str) -> bool) -> Self {
        let dated = Period::find(query, now.utc().date_naive());
        let mut all = terms(query);
        let mut seen = HashSet::new();
        all.retain(|term| seen.insert(term.clone()));
        let names: HashSet<_> = all.iter().filter(|term| is_speaker(term)).cloned().collect();

        let undated = dated.as_ref().map(|(_, at)| format!("{} {}", &query[..at.start], &query[at.end..]));
        let needed = undated.map_or(seen, |undated| terms(&undated).into_iter().collect());
        let term = |text: String| Term { optional: !needed.contains(&text) || OF_TALK.contains(&text), text };

        let is_name = |word: &&str| {
            runs(word).next().is_some_and(|(run, unspaced)| !unspaced && terms(run).iter().any(|it| names.contains(it)))
        };
        let keeps_all = names.is_empty() || names.len() == all.len();
        let words = query.split_whitespace().filter(|word| keeps_all || !is_name(word));
        let start = query.trim_start().to_lowercase();
        Self {
            topic: words.collect::<Vec<_>>().join(" "),
            terms: all.into_iter().map(term).collect(),
            names,
            period: dated.map(|(period, _)| period),
            asks_of_oneself: ["about me", "about myself", "who am i", "关于我", "了解我", "我是谁"]
                .iter()
                .any(|it| start.contains(it)),
            asks_when: start.starts_with("when ") || start.starts_with("how long ") || start.contains("什么时候"),
        }
    }
}
