//! Which model makes the vectors just now, and having it make them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use brocket_protocol::model::ModelConfig;
use parking_lot::Mutex;

use super::catalog::{ENGLISH, MULTILINGUAL};
use super::local::{Local, Pace};
use super::settings::{Choice, MeaningSettings};
use crate::Models;

/// A change of the models, on any replica, is noticed within this.
const CHOICE_KEPT: Duration = Duration::from_secs(1);
const QUERY_TIMEOUT: Duration = Duration::from_secs(5);
const BATCH_TIMEOUT: Duration = Duration::from_secs(300);

pub(super) struct Embedders {
    choice: Choice,
    models: Arc<Models>,
    llm: brocket_llm::Client,
    english: Arc<Local<brocket_embed::Embedder>>,
    multilingual: Arc<Local<brocket_embed::Embedder>>,
    chosen: Mutex<Option<(Instant, Embedder)>>,
}

#[derive(Clone)]
pub(super) struct Embedder {
    pub name: Arc<str>,
    /// Vectors can be compared only within one.
    pub space: Arc<str>,
    engine: Engine,
}

#[derive(Clone)]
enum Engine {
    Local(Arc<Local<brocket_embed::Embedder>>),
    Endpoint(brocket_llm::Client, Arc<ModelConfig>),
}

pub(super) enum Failure {
    /// The texts may be the cause.
    Refused(String),
    Down(String),
}

impl From<Failure> for String {
    fn from((Failure::Refused(cause) | Failure::Down(cause)): Failure) -> Self {
        cause
    }
}

impl Embedders {
    pub fn new(settings: &MeaningSettings, models: Arc<Models>) -> Self {
        Self {
            choice: settings.choice.clone(),
            models,
            llm: brocket_llm::Client::new(),
            english: Local::new(&ENGLISH, settings, brocket_embed::Embedder::load),
            multilingual: Local::new(&MULTILINGUAL, settings, brocket_embed::Embedder::load),
            chosen: Mutex::default(),
        }
    }

    pub fn are_off(&self) -> bool {
        self.choice == Choice::Off
    }

    /// `None` while embeddings are off.
    pub async fn current(&self) -> Result<Option<Embedder>, String> {
        if let Some((_, chosen)) = self.chosen.lock().as_ref().filter(|(since, _)| since.elapsed() < CHOICE_KEPT) {
            return Ok(Some(chosen.clone()));
        }
        let chosen = match &self.choice {
            Choice::Off => return Ok(None),
            Choice::Local => Embedder::local(&self.english),
            Choice::Multilingual => Embedder::local(&self.multilingual),
            Choice::Named(name) => self.endpoint(name).await.map_err(|cause| format!("BROCKET_EMBEDDINGS: {cause}"))?,
            Choice::ByRole => match self.models.roles().await.map_err(|error| error.detail)?.embedding {
                Some(name) => self.endpoint(&name).await?,
                None => Embedder::local(&self.english),
            },
        };
        *self.chosen.lock() = Some((Instant::now(), chosen.clone()));
        Ok(Some(chosen))
    }

    async fn endpoint(&self, name: &str) -> Result<Embedder, String> {
        let model = self.models.find(name).await.map_err(|error| error.detail)?;
        let config = model.fault.map_or(Ok(model.config), Err)?;
        // Two servers may give one name to different models. The URL itself may hold a secret.
        let space = format!("{}@{:.8}", config.model, blake3::hash(config.base_url.as_bytes()).to_hex().as_str());
        Ok(Embedder {
            name: name.into(),
            space: space.into(),
            engine: Engine::Endpoint(self.llm.clone(), config.into()),
        })
    }
}

impl Embedder {
    fn local(model: &Arc<Local<brocket_embed::Embedder>>) -> Self {
        Self { name: model.listed.name.into(), space: model.listed.name.into(), engine: Engine::Local(model.clone()) }
    }

    pub fn is_local(&self) -> bool {
        matches!(self.engine, Engine::Local(_))
    }

    pub async fn embed(&self, texts: Vec<String>, pace: Pace) -> Result<Vec<Vec<f32>>, Failure> {
        let (llm, config) = match &self.engine {
            Engine::Local(model) => {
                return model.run(pace, move |model| model.embed(&texts)).await.map_err(Failure::Down);
            }
            Engine::Endpoint(llm, config) => (llm, config),
        };
        let patience = if pace == Pace::Now { QUERY_TIMEOUT } else { BATCH_TIMEOUT };
        llm.embed(config, &texts, patience).await.map_err(|cause| {
            use brocket_llm::Error::{ContextFull, Refused, Unavailable};
            let said = format!("The embedding model \"{}\" failed. {cause}", self.name);
            // llama.cpp answers a text that is too long with a 500.
            match &cause {
                ContextFull { .. } | Refused { .. } => Failure::Refused(said),
                Unavailable { said: why, .. } if why.contains("too large") => Failure::Refused(said),
                _ => Failure::Down(said),
            }
        })
    }
}
