//! Users' facts and profiles: each change is made on what was read, and committed only if that is still current.

pub(crate) mod extraction;
mod lesson;
mod settings;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use brocket_memory::notebook::{Notebook, Refusal};
use brocket_memory::secrets::redact;
use brocket_protocol::id::{ThreadId, UserId};
use brocket_protocol::memory::facts::{ExtractionStatus, Fact, Said, SectionName, WholeMemory};
use brocket_protocol::memory::passage::{MemorySource, SourceKind};
use brocket_protocol::time::Timestamp;
use brocket_service::ApiError;
use brocket_store::gateway::{Extraction, FactsWrite, FactsWritten, GatewayStore, NewPassage, PassageChange};
use tokio::sync::{Mutex, Notify};

pub use self::settings::MemorySettings;
use super::episodes::time;
use super::meaning::Meaning;
use crate::state::store_failure;

const MOST_TRIES: usize = 50;

pub(crate) struct Facts {
    pub settings: MemorySettings,
    store: GatewayStore,
    meaning: Arc<Meaning>,
    work: Arc<Notify>,
    /// Shared out among the users, so that one replica's changes queue instead of undoing each other's tries.
    turns: [Mutex<()>; 16],
}

impl Facts {
    pub fn new(store: GatewayStore, meaning: Arc<Meaning>, settings: MemorySettings) -> Self {
        Self { settings, store, meaning, work: Arc::default(), turns: Default::default() }
    }

    pub async fn whole(&self, user: UserId) -> Result<WholeMemory, ApiError> {
        let stored = self.store.facts(user).await.map_err(store_failure)?;
        Ok(WholeMemory {
            version: "1.0".into(),
            last_updated: stored.updated_at.map(|time| time.to_string()).unwrap_or_default(),
            user: stored.profile.user,
            history: stored.profile.history,
            facts: stored.facts,
        })
    }

    /// `change` may be called more than once.
    pub async fn edit<T>(
        &self,
        user: UserId,
        change: impl Fn(&mut Notebook) -> Result<T, Refusal>,
    ) -> Result<T, ApiError> {
        self.settle(user, None, change).await
    }

    /// With a job, nothing is written unless that is still this worker's.
    async fn settle<T>(
        &self,
        user: UserId,
        job: Option<&Extraction>,
        change: impl Fn(&mut Notebook) -> Result<T, Refusal>,
    ) -> Result<T, ApiError> {
        let _turn = self.turns[user.0.as_u128() as usize % self.turns.len()].lock().await;
        for _ in 0..MOST_TRIES {
            let stored = self.store.facts(user).await.map_err(store_failure)?;
            let (most_facts, now) = (self.settings.max_facts, Timestamp::now());
            let before = Notebook { profile: stored.profile, facts: stored.facts, most_facts, now };
            let mut after = before.clone();
            let outcome = change(&mut after).map_err(refused)?;
            if before == after {
                if let Some(job) = job {
                    self.store.drop_extraction(job).await.map_err(store_failure)?;
                }
                return Ok(outcome);
            }
            let write = FactsWrite { after: stored.revision, settles: job, ..difference(&before, &after) };
            if self.store.write_facts(user, &write).await.map_err(store_failure)? != FactsWritten::Outdated {
                self.meaning.wake();
                return Ok(outcome);
            }
        }
        Err(ApiError::conflict("Your memory is being changed by too many requests at once. Try again."))
    }

    /// The queue goes first, so that a model that is still reading the thread cannot add to what is left.
    pub async fn forget_thread(&self, user: UserId, thread: &ThreadId) -> Result<(), ApiError> {
        self.store.forget_extractions(user, Some(thread)).await.map_err(store_failure)?;
        self.edit(user, |book| {
            book.forget_thread(thread);
            Ok(())
        })
        .await
    }

    /// The queue goes first here too.
    pub async fn forget_agent(&self, user: UserId, agent: &str) -> Result<(), ApiError> {
        self.store.forget_extractions_of_agent(user, agent).await.map_err(store_failure)?;
        self.edit(user, |book| {
            book.facts.retain(|fact| fact.agent.as_deref() != Some(agent));
            Ok(())
        })
        .await
    }

    pub async fn clear(&self, user: UserId) -> Result<(), ApiError> {
        self.store.forget_extractions(user, None).await.map_err(store_failure)?;
        self.edit(user, |book| {
            (book.profile, book.facts) = Default::default();
            Ok(())
        })
        .await
    }

    pub async fn enqueue(&self, user: UserId, mut said: Vec<Said>) -> Result<(), ApiError> {
        if self.settings.learns() && !said.is_empty() {
            said.iter_mut().for_each(|said| said.text = redact(&said.text).into_owned());
            let delay = Duration::from_secs(self.settings.debounce_seconds.into());
            self.store.enqueue_extractions(user, &said, delay).await.map_err(store_failure)?;
            self.work.notify_one();
        }
        Ok(())
    }

    pub async fn status(&self, user: UserId) -> Result<ExtractionStatus, ApiError> {
        let (waiting, problem) = self.store.waiting_extractions(user).await.map_err(store_failure)?;
        Ok(ExtractionStatus { enabled: self.settings.learns(), waiting, problem })
    }
}

fn refused(refusal: Refusal) -> ApiError {
    match refusal {
        Refusal::Missing(_) => ApiError::not_found(refusal.to_string()),
        Refusal::Pinned | Refusal::Full(_) => ApiError::conflict(refusal.to_string()),
        Refusal::Secret | Refusal::Invalid(_) => ApiError::unprocessable(refusal.to_string()),
    }
}

fn difference<'a>(before: &'a Notebook, after: &'a Notebook) -> FactsWrite<'a> {
    let mut write = FactsWrite::default();
    let mut old: HashMap<_, _> = before.facts.iter().map(|fact| (fact.id.as_str(), fact)).collect();
    write.put = after.facts.iter().filter(|fact| old.remove(fact.id.as_str()) != Some(*fact)).collect();
    write.deleted = old.into_keys().collect();
    write.passages.extend(write.put.iter().map(|fact| PassageChange::Put(passage_of(fact))));
    write.passages.extend(write.deleted.iter().map(|id| PassageChange::ForgetSource(SourceKind::Fact, (*id).into())));
    for name in
        SectionName::ALL.into_iter().filter(|name| before.profile.section(*name) != after.profile.section(*name))
    {
        let (section, source) = (after.profile.section(name), MemorySource::new(SourceKind::Profile, name.name()));
        write.profile = Some(&after.profile);
        write.passages.push(match section.summary.as_str() {
            "" => PassageChange::ForgetSource(source.kind, source.id),
            text => PassageChange::Put(passage(source, text, &section.updated_at)),
        });
    }
    write
}

fn passage_of(fact: &Fact) -> NewPassage {
    let thread_id = fact.said_in.first().map(|origin| origin.thread_id.clone());
    let source = MemorySource { thread_id, ..MemorySource::new(SourceKind::Fact, &fact.id) };
    let at = fact.updated_at.as_ref().unwrap_or(&fact.created_at);
    NewPassage { scope: fact.agent.clone(), pinned: fact.pinned, ..passage(source, &fact.content, at) }
}

fn passage(source: MemorySource, text: &str, at: &str) -> NewPassage {
    NewPassage {
        source,
        item: String::new(),
        scope: None,
        speaker: None,
        text: text.into(),
        at: time(at),
        pinned: false,
    }
}
