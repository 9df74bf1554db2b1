//! What a model is shown of a user's messages, and what is made of its answer.

use std::collections::HashSet;

use brocket_memory::notebook::{Author, Notebook};
use brocket_memory::terms;
use brocket_protocol::Object;
use brocket_protocol::memory::facts::{FactChange, NewFact, Origin, Said, SectionName};
use brocket_store::gateway::StoredFacts;
use serde::Deserialize;
use serde_json::{Value, json};

pub(super) const INSTRUCTIONS: &str = include_str!("extract.md");
const KNOWN_FACTS: usize = 40;
const SHOWN_CHARS: usize = 400;
/// Of a longer message the start and the end are shown: what is pasted tends to lie between.
const MESSAGE_BYTES: usize = 2400;
const MOST_FACTS: usize = 20;

/// The messages are all to one agent.
pub(super) fn question(stored: &StoredFacts, messages: &[&Said]) -> String {
    let agent = messages.first().and_then(|said| said.agent.as_ref());
    let said: HashSet<_> = messages.iter().flat_map(|said| terms(&said.text)).collect();
    let mut known: Vec<_> = stored.facts.iter().rev().filter(|fact| fact.agent.as_ref() == agent).collect();
    known.sort_by_cached_key(|fact| {
        std::cmp::Reverse(terms(&fact.content).iter().filter(|it| said.contains(*it)).count())
    });
    let known = known
        .iter()
        .take(KNOWN_FACTS)
        .map(|it| json!({"id": it.id, "content": format!("{:.SHOWN_CHARS$}", it.content)}));
    let mut question = json!({"known_facts": known.collect::<Value>()});
    // The profile is shared by all agents, so what a custom one is told stays out of it.
    if agent.is_none() {
        let sections = SectionName::ALL.map(|name| (name.name(), stored.profile.section(name).summary.as_str()));
        question["profile"] = sections.into_iter().collect();
    }
    let message = |(said, number): (&&Said, u32)| json!({"number": number, "date": said.at.utc().format("%A %Y-%m-%d").to_string(), "text": clipped(&said.text)});
    question["messages"] = messages.iter().zip(1..).map(message).collect();
    question.to_string()
}

fn clipped(text: &str) -> String {
    if text.len() <= MESSAGE_BYTES {
        return text.into();
    }
    let (head, tail) =
        (text.floor_char_boundary(MESSAGE_BYTES / 2), text.ceil_char_boundary(text.len() - MESSAGE_BYTES / 2));
    format!("{} […] {}", &text[..head], &text[tail..])
}

#[derive(Deserialize)]
pub(super) struct Lesson {
    facts: Option<Vec<Value>>,
    profile: Option<Object>,
}

impl Lesson {
    /// Models put fences and talk around their JSON.
    pub fn read(answer: &str) -> Option<Self> {
        let answer = answer.rsplit("</think>").next()?;
        serde_json::Deserializer::from_str(&answer[answer.find('{')?..]).into_iter().next()?.ok()
    }

    /// What the notebook refuses, such as a secret, is left out, and the rest is kept.
    pub fn apply(&self, book: &mut Notebook, messages: &[&Said], threshold: f64) {
        let Some(last) = messages.last() else { return };
        let author = |said: &Said| Author::Agent {
            scope: said.agent.clone(),
            origin: Origin { thread_id: said.thread_id.clone(), message_id: Some(said.message_id.clone()) },
        };
        for fact in self.facts.iter().flatten().take(MOST_FACTS) {
            let text = |key: &str| fact[key].as_str().map(str::to_owned);
            let confidence = fact["confidence"].as_f64().or_else(|| text("confidence")?.parse().ok());
            let (confidence, category) = (Some(confidence.unwrap_or(threshold).min(1.0)), text("category"));
            let Some(content) = text("content").filter(|_| confidence >= Some(threshold)) else { continue };
            let said = fact["message"].as_u64().and_then(|number| messages.get((number as usize).checked_sub(1)?));
            let author = author(said.unwrap_or(last));
            let is_outdated = |id: &String| book.facts.iter().any(|old| old.id == *id && old.content != content);
            let change =
                FactChange { content: Some(content.clone()), category: category.clone(), confidence, pinned: None };
            if text("replaces").filter(is_outdated).is_none_or(|id| book.update(&id, change, &author).is_err())
                && let Err(refusal) = book
                    .add(NewFact { content, category, confidence, pinned: None, agent: last.agent.clone() }, &author)
            {
                tracing::info!(%refusal, "a fact was not kept");
            }
        }
        for name in SectionName::ALL.into_iter().filter(|_| last.agent.is_none()) {
            let summary = self.profile.as_ref().and_then(|profile| profile.get(name.name())?.as_str());
            if let Some(summary) = summary.filter(|summary| !summary.trim().is_empty())
                && let Err(refusal) = book.summarise(name, summary, &author(last))
            {
                tracing::info!(%refusal, "a section of a profile was not rewritten");
            }
        }
    }
}
