//! The models that runs can use: those declared in the environment and config.yaml, and those saved on the page.

mod declared;
mod input;

use brocket_protocol::gateway::{ModelInfo, ModelSource, SaveModel, TestModel};
use brocket_protocol::id::UserId;
use brocket_protocol::model::{ApiKey, ModelConfig};
use brocket_service::{ApiError, Secret};
use brocket_store::gateway::{GatewayStore, SavedModel};
pub use declared::{ModelEntry, declared_models};

use crate::state::store_failure;

pub const NO_MODEL: &str = "No model is set up. Add one in the web app's Settings or in config.yaml, or start \
                            Brocket with OPENAI_API_KEY, OPENAI_BASE_URL and BROCKET_MODEL set.";
const MOST_SAVED: usize = 200;

#[derive(Debug, Clone, PartialEq)]
pub struct Model {
    pub config: ModelConfig,
    pub source: ModelSource,
    pub display_name: Option<String>,
    pub description: Option<String>,
    pub supports_thinking: bool,
    pub supports_reasoning_effort: bool,
    /// Nobody named it: a provider's key just happened to be in the environment. It goes last.
    pub implied: bool,
    /// Why it cannot be used. One broken model must not stop the server, nor vanish without a word.
    pub fault: Option<String>,
}

impl Model {
    fn new(source: ModelSource, config: ModelConfig) -> Self {
        Self {
            config,
            source,
            display_name: None,
            description: None,
            supports_thinking: false,
            supports_reasoning_effort: false,
            implied: false,
            fault: None,
        }
    }

    pub fn info(&self, for_admin: bool) -> ModelInfo {
        ModelInfo {
            name: self.config.name.clone(),
            model: self.config.model.clone(),
            display_name: self.display_name.clone().unwrap_or_else(|| self.config.name.clone()),
            description: self.description.clone(),
            supports_thinking: self.supports_thinking,
            supports_reasoning_effort: self.supports_reasoning_effort,
            source: self.source,
            base_url: if for_admin { input::shown_url(&self.config.base_url) } else { String::new() },
            has_api_key: self.config.api_key.is_some(),
            fault: self.fault.clone(),
        }
    }

    /// Whether `base_url`, as a client would send it back, is this model's own.
    fn is_at(&self, base_url: &str) -> bool {
        input::shown_url(&self.config.base_url).trim_end_matches('/') == base_url.trim_end_matches('/')
    }

    fn usable(self) -> Result<ModelConfig, ApiError> {
        self.fault.map_or(Ok(self.config), |fault| Err(ApiError::unprocessable(fault)))
    }
}

pub struct Models {
    store: GatewayStore,
    secret: Secret,
    declared: Vec<Model>,
}

impl Models {
    pub fn new(store: GatewayStore, secret: Secret, declared: Vec<Model>) -> Self {
        Self { store, secret, declared }
    }

    /// The first is the default.
    pub async fn all(&self) -> Result<Vec<Model>, ApiError> {
        let saved = self.store.models().await.map_err(store_failure)?;
        let implied = self.declared.iter().filter(|model| model.implied).cloned();
        let mut models: Vec<Model> = self.named().cloned().collect();
        for model in saved.into_iter().map(|saved| self.open(saved)).chain(implied) {
            if !models.iter().any(|earlier| earlier.config.name == model.config.name) {
                models.push(model);
            }
        }
        Ok(models)
    }

    /// With no name, the default.
    pub(crate) async fn find(&self, name: Option<&str>) -> Result<Model, ApiError> {
        let wanted = |model: &&Model| name.is_none_or(|name| model.config.name == name);
        // A run waits on this, so the database is left alone where it cannot change the answer.
        if let Some(model) = self.named().find(wanted) {
            return Ok(model.clone());
        }
        let models = self.all().await?;
        models.iter().find(wanted).cloned().ok_or_else(|| missing(name, &models))
    }

    pub(crate) async fn for_run(&self, name: Option<&str>) -> Result<ModelConfig, ApiError> {
        self.find(name).await?.usable()
    }

    /// What a test should call. A stored key is sent only to the URL that it was stored for.
    pub(crate) async fn for_test(&self, test: TestModel) -> Result<ModelConfig, ApiError> {
        let (model, base_url) = (input::text("model", &test.model)?, input::base_url(&test.base_url)?);
        let known = self.all().await?.into_iter().find(|known| Some(&known.config.name) == test.name.as_ref());
        let config = match (known.filter(|known| known.is_at(&base_url)), test.api_key) {
            (Some(known), None) => known.usable()?,
            (_, key) => ModelConfig { base_url, api_key: input::key(key)?, ..ModelConfig::default() },
        };
        Ok(ModelConfig { model, ..config })
    }

    pub(crate) async fn save(&self, owner: UserId, name: &str, change: SaveModel) -> Result<Model, ApiError> {
        let name = input::text("name", name)?;
        self.refuse_if_declared(&name)?;
        let (model, base_url) = (input::text("model", &change.model)?, input::base_url(&change.base_url)?);
        let display_name = change.display_name.filter(|text| !text.trim().is_empty());
        let display_name = display_name.map(|text| input::text("display_name", &text)).transpose()?;
        let saved = self.store.models().await.map_err(store_failure)?;
        let count = saved.len();
        let before = saved.into_iter().find(|saved| saved.name == name);
        if before.is_none() && count >= MOST_SAVED {
            return Err(ApiError::conflict(format!("There are {MOST_SAVED} saved models already. Delete one first.")));
        }
        let key = match (change.api_key, before.filter(|before| before.sealed_key.is_some())) {
            (None, Some(before)) => self.kept_key(before, &base_url)?,
            (key, _) => input::key(key)?,
        };
        let sealed_key = key.map(|key| self.secret.seal(&key_context(&name, &base_url), &key.0));
        let saved = SavedModel { name, model, base_url, display_name, sealed_key };
        self.store.save_model(owner, &saved).await.map_err(store_failure)?;
        Ok(self.open(saved))
    }

    pub(crate) async fn delete(&self, name: &str) -> Result<(), ApiError> {
        self.refuse_if_declared(name)?;
        if self.store.delete_model(name).await.map_err(store_failure)? {
            return Ok(());
        }
        Err(fixed(&self.find(Some(name)).await?))
    }

    fn named(&self) -> impl Iterator<Item = &Model> {
        self.declared.iter().filter(|model| !model.implied)
    }

    fn refuse_if_declared(&self, name: &str) -> Result<(), ApiError> {
        self.named().find(|model| model.config.name == name).map_or(Ok(()), |model| Err(fixed(model)))
    }

    /// Whoever may edit a model must not be able to have its key sent somewhere else.
    fn kept_key(&self, before: SavedModel, base_url: &str) -> Result<Option<ApiKey>, ApiError> {
        let before = self.open(before);
        if !before.is_at(base_url) {
            return Err(ApiError::unprocessable(
                "The base URL has changed, so enter the API key again, or send an empty one for no key.",
            ));
        }
        Ok(before.usable()?.api_key)
    }

    fn open(&self, saved: SavedModel) -> Model {
        let SavedModel { name, model, base_url, display_name, sealed_key } = saved;
        let key = sealed_key.map(|sealed| self.secret.unseal(&key_context(&name, &base_url), &sealed));
        let fault = matches!(key, Some(None)).then(|| {
            format!(
                "The API key of model \"{name}\" was saved under another BROCKET_SECRET and cannot be decrypted. \
                 Enter it again in Settings."
            )
        });
        let config =
            ModelConfig { name, model, base_url, api_key: key.flatten().map(ApiKey), ..ModelConfig::default() };
        Model { display_name, fault, ..Model::new(ModelSource::Page, config) }
    }
}

/// Binds a sealed key to its row, so that editing the database cannot redirect it.
fn key_context(name: &str, base_url: &str) -> String {
    format!("model key\n{name}\n{base_url}")
}

fn fixed(model: &Model) -> ApiError {
    let place = if model.source == ModelSource::Config { "config.yaml" } else { "the environment" };
    ApiError::conflict(format!("Model \"{}\" is set in {place}. Change it there.", model.config.name))
}

fn missing(name: Option<&str>, models: &[Model]) -> ApiError {
    let names: Vec<&str> = models.iter().map(|model| model.config.name.as_str()).collect();
    ApiError::not_found(match name {
        Some(name) if !names.is_empty() => {
            format!("There is no model named \"{name:.200}\". The models are: {}.", names.join(", "))
        }
        _ => NO_MODEL.to_owned(),
    })
}
