//! Works off the queue of messages that wait to be read for facts. Every replica does, under a lease.

use std::sync::Arc;
use std::time::Duration;

use brocket_llm::{Request, Turn};
use brocket_protocol::id::UserId;
use brocket_protocol::ledger::Purpose;
use brocket_protocol::memory::facts::Said;
use brocket_protocol::message::Content;
use brocket_service::ApiError;
use brocket_store::gateway::Extraction;
use tokio::sync::Semaphore;

use super::lesson::{self, Lesson};
use crate::setup;
use crate::state::{App, store_failure};

const AT_ONCE: usize = 2;
const MOST_MESSAGES: u32 = 6;
const LEASE: Duration = Duration::from_secs(10);
/// Finds what another replica queued before it died.
const POLL: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_hours(6);
/// About a week of pauses.
const MOST_TRIES: u32 = 40;
const MOST_TRIES_AT_AN_ANSWER: u32 = 2;

enum Failure {
    /// It may pass: an outage, a wrong key, a spent budget.
    Hindered(String),
    /// Asking again and again would only cost money.
    Unanswered(String),
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        Self::Hindered(error.detail)
    }
}

pub(crate) fn start(app: &App) {
    if !app.facts.settings.learns() {
        return;
    }
    let (app, store, work) = (Arc::downgrade(app), app.facts.store.clone(), app.facts.work.clone());
    let places = Arc::new(Semaphore::new(AT_ONCE));
    tokio::spawn(async move {
        while let (Ok(place), Some(app)) = (places.clone().acquire_owned().await, app.upgrade()) {
            let wait = match store.next_extraction().await {
                Ok(None) => POLL,
                Ok(Some(wait)) if !wait.is_zero() => wait.min(POLL),
                _ => {
                    if let Ok(Some(job)) = store.claim_extraction(LEASE, MOST_MESSAGES).await {
                        tokio::spawn(async move { (work_off(&app, job).await, drop(place)) });
                        continue;
                    }
                    Duration::from_secs(1)
                }
            };
            drop(app);
            drop(tokio::time::timeout(wait, work.notified()).await);
        }
    });
}

async fn work_off(app: &App, job: Extraction) {
    let store = &app.facts.store;
    let renewing = async {
        loop {
            tokio::time::sleep(LEASE / 3).await;
            drop(store.postpone_extraction(&job, LEASE, None).await);
        }
    };
    let outcome = tokio::select! { outcome = learn(app, &job) => outcome, never = renewing => never };
    let tries = job.messages.iter().map(|(_, tries)| *tries).min().unwrap_or_default();
    let noted = match outcome {
        Ok(()) => Ok(()),
        Err(Failure::Hindered(cause) | Failure::Unanswered(cause)) if tries >= MOST_TRIES => {
            give_up(app, &job, &cause).await
        }
        Err(Failure::Unanswered(cause)) if tries >= MOST_TRIES_AT_AN_ANSWER => give_up(app, &job, &cause).await,
        Err(Failure::Hindered(cause) | Failure::Unanswered(cause)) => {
            let pause = Duration::from_secs(1 << tries.min(20)).min(LONGEST_PAUSE);
            store.postpone_extraction(&job, pause, Some(&cause)).await
        }
    };
    if let Err(error) = noted {
        tracing::warn!(%error, "a message will be read for facts again when its lease ends");
    }
    app.facts.work.notify_one();
}

async fn give_up(app: &App, job: &Extraction, cause: &str) -> Result<(), brocket_store::StoreError> {
    tracing::warn!(cause, user = %job.owner, "no facts are drawn from some messages, which stay searchable");
    app.facts.store.drop_extraction(job).await
}

async fn learn(app: &App, job: &Extraction) -> Result<(), Failure> {
    let (facts, mut lessons) = (&app.facts, Vec::new());
    let stored = facts.store.facts(job.owner).await.map_err(store_failure)?;
    let messages: Vec<_> = job.messages.iter().map(|(said, _)| said).collect();
    for to_one_agent in messages.chunk_by(|a, b| a.agent == b.agent) {
        lessons.push((ask(app, job.owner, to_one_agent, lesson::question(&stored, to_one_agent)).await?, to_one_agent));
    }
    let threshold = facts.settings.fact_confidence_threshold;
    let applied = facts.settle(job.owner, Some(job), |book| {
        lessons.iter().for_each(|(lesson, messages)| lesson.apply(book, messages, threshold));
        Ok(())
    });
    Ok(applied.await?)
}

async fn ask(app: &App, user: UserId, messages: &[&Said], question: String) -> Result<Lesson, Failure> {
    app.accounts.refuse_disabled(user).await?;
    app.limits.check_budget(user).await?;
    let model = match &app.facts.settings.model_name {
        Some(name) => setup::models(app, Some(name)).await?.model,
        None => {
            let models = match setup::models(app, messages.last().and_then(|said| said.model.as_deref())).await {
                Ok(models) => models,
                Err(_) => setup::models(app, None).await?,
            };
            models.fast.unwrap_or(models.model)
        }
    };
    let question = Content::Text(question);
    let request = Request {
        system: lesson::INSTRUCTIONS,
        turns: vec![Turn::User(&question)],
        thinking: Some(false),
        ..Request::default()
    };
    let reply = app.llm.complete(&model, &request, &mut |_| {}).await.map_err(|cause| match cause {
        brocket_llm::Error::ContextFull { .. } => Failure::Unanswered(cause.to_string()),
        _ => Failure::Hindered(cause.to_string()),
    })?;
    app.limits.ledger.record(user, Purpose::Memory, &model, &reply.message).await;
    let no_json = || Failure::Unanswered(format!("The model \"{}\" did not answer in JSON.", model.name));
    Lesson::read(&reply.message.body.content.text()).ok_or_else(no_json)
}
