//! The rules by which a user's facts and profile change.

use std::collections::HashSet;

use brocket_protocol::id::ThreadId;
use brocket_protocol::memory::facts::{
    EarlierText, Fact, FactChange, MemoryImport, NewFact, Origin, Profile, ProfileSection, SectionName, usual_category,
    usual_confidence,
};
use brocket_protocol::time::Timestamp;
use uuid::Uuid;

use crate::secrets::{holds_secret, redact};
use crate::words::{terms, without_subject};

const FACT_CHARS: usize = 4000;
const SECTION_CHARS: usize = 8000;
const NAME_CHARS: usize = 100;
const MOST_VERSIONS: usize = 20;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("There is no fact \"{0:.100}\".")]
    Missing(String),
    #[error("The user has pinned this fact, so only they can change it, on the Memory page.")]
    Pinned,
    #[error("Memory holds {0} facts at most (`memory.max_facts`). Delete some first.")]
    Full(usize),
    #[error("This looks like a password, a key or a card number. Memory keeps no secrets.")]
    Secret,
    #[error("{0}")]
    Invalid(String),
}

pub enum Author {
    Person,
    /// A model, which sees one agent's facts only.
    Agent {
        scope: Option<String>,
        origin: Origin,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct Notebook {
    pub profile: Profile,
    /// The oldest first.
    pub facts: Vec<Fact>,
    pub most_facts: usize,
    /// The time that changes are given.
    pub now: Timestamp,
}

impl Author {
    fn origins(&self) -> Vec<Origin> {
        match self {
            Self::Person => Vec::new(),
            Self::Agent { origin, .. } => vec![origin.clone()],
        }
    }
}

impl Notebook {
    /// One that is known already is confirmed instead.
    pub fn add(&mut self, new: NewFact, author: &Author) -> Result<Fact, Refusal> {
        let content = text("A fact", &new.content, FACT_CHARS)?;
        let (category, confidence) = (category(new.category)?, confidence(new.confidence)?);
        let agent = new.agent.map(|agent| text("An agent's name", &agent, NAME_CHARS)).transpose()?;
        if let Some(known) = self.facts.iter_mut().find(|fact| fact.agent == agent && alike(&fact.content, &content)) {
            confirm(&mut known.said_in, author);
            known.confidence = known.confidence.max(confidence.unwrap_or_default());
            known.pinned |= new.pinned == Some(true);
            return Ok(known.clone());
        }
        if self.facts.len() >= self.most_facts {
            return Err(Refusal::Full(self.most_facts));
        }
        let said_in = author.origins();
        let fact = Fact {
            id: new_id(),
            content,
            category: category.unwrap_or_else(usual_category),
            confidence: confidence.unwrap_or_else(usual_confidence),
            created_at: self.now.to_string(),
            source: source(&said_in),
            pinned: new.pinned.unwrap_or_default(),
            agent,
            said_in,
            ..Fact::default()
        };
        self.facts.push(fact.clone());
        Ok(fact)
    }

    pub fn update(&mut self, id: &str, change: FactChange, author: &Author) -> Result<Fact, Refusal> {
        let nth = self.position(id, author)?;
        let fact = &mut self.facts[nth];
        let changed = change.content.filter(|content| *content != fact.content);
        let content = changed.map(|content| text("A fact", &content, FACT_CHARS)).transpose()?;
        let (category, confidence) = (category(change.category)?, confidence(change.confidence)?);
        if let Some(content) = content {
            // A model that reads a message for facts rewrites the profile itself.
            if !matches!(author, Author::Agent { origin: Origin { message_id: Some(_), .. }, .. }) {
                retract(&mut self.profile, fact, &content);
            }
            let said_in = std::mem::replace(&mut fact.said_in, author.origins());
            let at = fact.updated_at.replace(self.now.to_string()).unwrap_or_else(|| fact.created_at.clone());
            fact.history.push(EarlierText { content: std::mem::replace(&mut fact.content, content), at, said_in });
            fact.history.drain(..fact.history.len().saturating_sub(MOST_VERSIONS));
            fact.source = source(&fact.said_in);
        }
        fact.category = category.unwrap_or_else(|| fact.category.clone());
        fact.confidence = confidence.unwrap_or(fact.confidence);
        fact.pinned = change.pinned.unwrap_or(fact.pinned);
        Ok(fact.clone())
    }

    pub fn delete(&mut self, id: &str, author: &Author) -> Result<(), Refusal> {
        let fact = self.facts.remove(self.position(id, author)?);
        retract(&mut self.profile, &fact, "");
        Ok(())
    }

    /// One that the author may change.
    pub fn get(&self, id: &str, author: &Author) -> Result<&Fact, Refusal> {
        Ok(&self.facts[self.position(id, author)?])
    }

    fn position(&self, id: &str, author: &Author) -> Result<usize, Refusal> {
        let sees = |fact: &Fact| !matches!(author, Author::Agent { scope, .. } if *scope != fact.agent);
        match self.facts.iter().position(|fact| fact.id == id && sees(fact)) {
            Some(nth) if self.facts[nth].pinned && !matches!(author, Author::Person) => Err(Refusal::Pinned),
            nth => nth.ok_or_else(|| Refusal::Missing(id.into())),
        }
    }

    /// An empty summary removes the section with its history.
    pub fn summarise(&mut self, name: SectionName, summary: &str, author: &Author) -> Result<(), Refusal> {
        let section = self.profile.section_mut(name);
        if summary.trim().is_empty() {
            *section = Default::default();
        } else if summary != section.summary {
            let content = std::mem::replace(&mut section.summary, text("A section", summary, SECTION_CHARS)?);
            let at = std::mem::replace(&mut section.updated_at, self.now.to_string());
            let said_in = std::mem::replace(&mut section.said_in, author.origins());
            section.history.extend((!content.is_empty()).then_some(EarlierText { content, at, said_in }));
            if section.history.len() > MOST_VERSIONS {
                // The next version was written from it, so must still go with its threads.
                let (oldest, next) = (section.history.remove(0), &mut section.history[0].said_in);
                oldest.said_in.into_iter().for_each(|origin| note(next, origin));
            }
        }
        Ok(())
    }

    /// Makes it as if the thread had never been. A pinned fact stays, since the person has made it their own.
    pub fn forget_thread(&mut self, thread: &ThreadId) {
        // Whether the text is left with no origin.
        let strike = |origins: &mut Vec<Origin>| {
            let had_any = !origins.is_empty();
            origins.retain(|origin| origin.thread_id != *thread);
            had_any && origins.is_empty()
        };
        self.facts.retain_mut(|fact| {
            // A model's later version goes too if it took over most of one that goes, and did not just outdate it.
            let mut struck: Vec<Gist> = Vec::new();
            let mut goes = |content: &str, origins: &mut Vec<Origin>| {
                let goes = strike(origins) || (!origins.is_empty() && struck.iter().any(|gist| gist.is_in(content)));
                struck.extend(goes.then(|| Gist::of(content, "")));
                goes
            };
            fact.history.retain_mut(|earlier| !goes(&earlier.content, &mut earlier.said_in));
            if goes(&fact.content, &mut fact.said_in) && !fact.pinned {
                let Some(EarlierText { content, at, said_in }) = fact.history.pop() else { return false };
                (fact.content, fact.updated_at, fact.said_in) = (content, Some(at), said_in);
            }
            if fact.source == thread.as_str() {
                fact.source = source(&fact.said_in);
            }
            true
        });
        for name in SectionName::ALL {
            // A model writes each version from the one before, so those that follow go too, up to a person's.
            let (section, mut tainted) = (self.profile.section_mut(name), false);
            let mut goes = |origins: &[Origin]| {
                tainted = !origins.is_empty() && (tainted || origins.iter().any(|origin| origin.thread_id == *thread));
                tainted
            };
            section.history.retain(|earlier| !goes(&earlier.said_in));
            if goes(&section.said_in) {
                step_back(section);
            }
        }
    }

    /// Adds an export to what is there, and takes the place of the facts and sections that it has too. Secrets in
    /// it are masked.
    pub fn import(&mut self, MemoryImport { user, history, facts }: MemoryImport) -> Result<(), Refusal> {
        if user.is_none() && history.is_none() && facts.is_none() {
            return Err(Refusal::Invalid(
                "This is no export of a memory: it has no `facts`, `user` or `history`.".into(),
            ));
        }
        let mut profile = Profile { user: user.unwrap_or_default(), history: history.unwrap_or_default() };
        for name in SectionName::ALL {
            let section = profile.section_mut(name);
            if !section.summary.trim().is_empty() {
                mask(&mut section.summary, &mut section.history, &format!("`{}`", name.name()), SECTION_CHARS)?;
                *self.profile.section_mut(name) = std::mem::take(section);
            }
        }
        let mut ids = HashSet::new();
        for (nth, mut fact) in facts.into_iter().flatten().enumerate() {
            let place = |refusal| Refusal::Invalid(format!("In `facts[{nth}]`: {refusal}"));
            mask(&mut fact.content, &mut fact.history, "A fact", FACT_CHARS).map_err(place)?;
            confidence(Some(fact.confidence)).and(category(Some(fact.category.clone()))).map_err(place)?;
            fact.source_error = fact.source_error.map(|error| redact(&error).into_owned());
            let is_plain = fact.id.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it));
            let is_usable = is_plain && (1..=NAME_CHARS).contains(&fact.id.len()) && ids.insert(fact.id.clone());
            let same = |known: &Fact| {
                if is_usable { known.id == fact.id } else { known.agent == fact.agent && known.content == fact.content }
            };
            match self.facts.iter().position(same) {
                Some(known) => self.facts[known] = Fact { id: self.facts[known].id.clone(), ..fact },
                None if self.facts.len() >= self.most_facts => return Err(Refusal::Full(self.most_facts)),
                None => self.facts.push(if is_usable { fact } else { Fact { id: new_id(), ..fact } }),
            }
        }
        Ok(())
    }
}

/// The terms that one text has and another lacks.
struct Gist(HashSet<String>);

impl Gist {
    fn of(text: &str, other: &str) -> Self {
        let others = terms(other);
        Self(terms(without_subject(text)).into_iter().filter(|term| !others.contains(term)).collect())
    }

    fn is_in(&self, text: &str) -> bool {
        let held = terms(text);
        2 * self.0.iter().filter(|term| held.contains(term)).count() > self.0.len()
    }
}

/// What is struck from a fact must not be recalled from a model's summary instead.
fn retract(profile: &mut Profile, fact: &Fact, left: &str) {
    let struck = Gist::of(&fact.content, left);
    for name in SectionName::ALL.into_iter().filter(|_| fact.agent.is_none()) {
        let section = profile.section_mut(name);
        while !section.said_in.is_empty() && struck.is_in(&section.summary) {
            step_back(section);
        }
    }
}

fn step_back(section: &mut ProfileSection) {
    let EarlierText { content, at, said_in } = section.history.pop().unwrap_or_default();
    (section.summary, section.updated_at, section.said_in) = (content, at, said_in);
}

/// What a person writes is their own, and no longer goes with a thread.
fn confirm(origins: &mut Vec<Origin>, author: &Author) {
    match author {
        Author::Person => origins.clear(),
        Author::Agent { origin, .. } => note(origins, origin.clone()),
    }
}

fn note(origins: &mut Vec<Origin>, origin: Origin) {
    if !origins.is_empty() && origins.iter().all(|known| known.thread_id != origin.thread_id) {
        origins.push(origin);
    }
}

fn alike(a: &str, b: &str) -> bool {
    let plain = |text: &str| text.trim_end_matches(['.', '。']).split_whitespace().collect::<String>().to_lowercase();
    plain(a) == plain(b)
}

fn new_id() -> String {
    format!("fact_{:.12}", Uuid::new_v4().simple().to_string())
}

fn source(said_in: &[Origin]) -> String {
    said_in.first().map_or_else(|| "manual".into(), |origin| origin.thread_id.to_string())
}

fn mask(current: &mut String, history: &mut Vec<EarlierText>, what: &str, most: usize) -> Result<(), Refusal> {
    history.drain(..history.len().saturating_sub(MOST_VERSIONS));
    for content in history.iter_mut().map(|earlier| &mut earlier.content).chain([current]) {
        *content = redact(&sized(what, content, most)?).into_owned();
    }
    Ok(())
}

fn text(what: &str, text: &str, most: usize) -> Result<String, Refusal> {
    let text = sized(what, text, most)?;
    if holds_secret(&text) { Err(Refusal::Secret) } else { Ok(text) }
}

fn sized(what: &str, text: &str, most: usize) -> Result<String, Refusal> {
    let text = text.replace('\0', "");
    match text.trim() {
        text if (1..=most).contains(&text.chars().count()) => Ok(text.into()),
        _ => Err(Refusal::Invalid(format!("{what} must have 1 to {most} characters."))),
    }
}

fn category(name: Option<String>) -> Result<Option<String>, Refusal> {
    name.filter(|name| !name.trim().is_empty()).map(|name| sized("A category", &name, NAME_CHARS)).transpose()
}

fn confidence(value: Option<f64>) -> Result<Option<f64>, Refusal> {
    match value {
        Some(value) if !(0.0..=1.0).contains(&value) => {
            Err(Refusal::Invalid("`confidence` must be from 0 to 1.".into()))
        }
        value => Ok(value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn notebook() -> Notebook {
        Notebook { profile: Profile::default(), facts: Vec::new(), most_facts: 2, now: Timestamp::from_micros(0) }
    }

    fn thread(name: &str) -> ThreadId {
        name.parse().unwrap()
    }

    fn said_in(name: &str) -> Author {
        Author::Agent { scope: None, origin: Origin { thread_id: thread(name), message_id: None } }
    }

    #[test]
    fn a_fact_goes_back_to_what_other_threads_said_and_then_goes() {
        let mut book = notebook();
        let new = |content: &str| NewFact { content: content.into(), ..NewFact::default() };
        let id = book.add(new("Lives in Leeds."), &said_in("a")).unwrap().id;
        assert_eq!(book.add(new("lives in  leeds"), &said_in("b")).unwrap().id, id);
        let moved = FactChange { content: Some("Lives in York.".into()), ..FactChange::default() };
        book.update(&id, moved, &said_in("c")).unwrap();
        for (gone, left) in [("a", Some("Lives in York.")), ("c", Some("Lives in Leeds.")), ("b", None)] {
            book.forget_thread(&thread(gone));
            assert_eq!(book.facts.first().map(|fact| fact.content.as_str()), left);
        }
    }

    #[test]
    fn what_is_forgotten_stays_neither_in_a_merged_fact_nor_in_the_profile() {
        let mut book = notebook();
        let new = |content: &str| NewFact { content: content.into(), ..NewFact::default() };
        let id = book.add(new("The user has diabetes."), &said_in("a")).unwrap().id;
        let merged =
            FactChange { content: Some("The user has diabetes and takes tea.".into()), ..FactChange::default() };
        book.update(&id, merged, &said_in("b")).unwrap();
        book.forget_thread(&thread("a"));
        assert_eq!(book.facts, []);

        let id = book.add(new("The user owns a ferret named Zork."), &said_in("c")).unwrap().id;
        for summary in ["Likes pets.", "Likes pets, and owns the ferret Zork."] {
            book.summarise(SectionName::PersonalContext, summary, &said_in("c")).unwrap();
        }
        book.delete(&id, &Author::Person).unwrap();
        assert_eq!(book.profile.user.personal_context.summary, "Likes pets.");
    }

    #[test]
    fn a_section_keeps_nothing_that_was_written_from_a_forgotten_thread_however_long_ago() {
        for later in [1, 3 * MOST_VERSIONS] {
            let mut book = notebook();
            book.summarise(SectionName::WorkContext, "Nurse", &Author::Person).unwrap();
            book.summarise(SectionName::WorkContext, "Nurse at the Royal", &said_in("a")).unwrap();
            for nth in 0..later {
                book.summarise(SectionName::WorkContext, &format!("At the Royal, ward {nth}"), &said_in("b")).unwrap();
            }
            book.forget_thread(&thread("a"));
            assert!(!format!("{book:?}").contains("Royal"));
            assert_eq!(book.profile.user.work_context.summary, if later == 1 { "Nurse" } else { "" });
        }
    }
}
