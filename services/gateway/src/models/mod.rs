//! The models that runs can use: those declared in the environment and config.yaml, those saved on the page, and the
//! one that runs on this machine.

mod declared;
mod entry;
mod input;
mod model;
mod roles;
mod saved;

use std::sync::Arc;

use brocket_protocol::gateway::{ModelKind, ModelRoles, ModelSource};
use brocket_protocol::model::ModelConfig;
use brocket_service::{ApiError, Secret};
use brocket_store::gateway::GatewayStore;
pub use declared::{Declared, declared_models};
pub use entry::ModelEntry;
pub(crate) use entry::variable;
pub use model::Model;
pub use saved::key_context;

use crate::local::LocalModel;
use crate::state::store_failure;

pub const NO_MODEL: &str = "No model is set up. Add one in the web app's Settings or in config.yaml, or start \
                            Brocket with OPENAI_API_KEY or ANTHROPIC_API_KEY set.";
const MOST_FALLBACKS: usize = 8;

pub struct Models {
    store: GatewayStore,
    secret: Secret,
    declared: Vec<Model>,
    /// The roles that config.yaml sets.
    fixed_roles: ModelRoles,
    local: Option<Arc<LocalModel>>,
}

/// The models of one run.
pub(crate) struct Lineup {
    pub model: ModelConfig,
    pub fallbacks: Vec<ModelConfig>,
    pub fast: Option<ModelConfig>,
}

impl Models {
    pub fn new(store: GatewayStore, secret: Secret, declared: Declared, local: Option<Arc<LocalModel>>) -> Self {
        Self { store, secret, declared: declared.models, fixed_roles: declared.roles, local }
    }

    /// The first chat model is the default.
    pub async fn all(&self) -> Result<Vec<Model>, ApiError> {
        let (mut models, roles) = tokio::try_join!(self.in_order_of_source(), self.named_roles())?;
        if let Some(position) = models.iter().position(|model| model.is(roles.default.as_deref(), ModelKind::Chat)) {
            models[..=position].rotate_right(1);
        }
        Ok(models)
    }

    pub(crate) async fn find(&self, name: &str) -> Result<Model, ApiError> {
        let models = self.in_order_of_source().await?;
        models.iter().find(|model| model.config.name == name).cloned().ok_or_else(|| missing(Some(name), &models))
    }

    /// With no name, the default.
    pub(crate) async fn for_run(&self, name: Option<&str>) -> Result<Lineup, ApiError> {
        let roles = self.named_roles().await?;
        // A run waits on this, so the saved models are read only where they can change the answer.
        let chains = self.named().flat_map(|model| &model.config.fallbacks);
        let mut mentioned = chains.chain(&roles.default).chain(&roles.fast).map(String::as_str).chain(name);
        let is_declared = |name: &str| self.named().any(|model| model.config.name == name);
        let models = if self.named().any(Model::chats) && mentioned.all(is_declared) {
            self.named().cloned().collect()
        } else {
            self.in_order_of_source().await?
        };
        let model = match name {
            Some(name) => models.iter().find(|model| model.config.name == name),
            None => roles::default_of(&models, &roles),
        };
        let model = model.ok_or_else(|| missing(name, &models))?;
        if !model.chats() {
            let name = &model.config.name;
            return Err(ApiError::unprocessable(format!("Model \"{name}\" only makes embeddings. Pick a chat model.")));
        }
        let fast = models.iter().find(|model| model.is(roles.fast.as_deref(), ModelKind::Chat));
        Ok(Lineup {
            fallbacks: fallbacks(model, &models),
            fast: fast.and_then(|fast| fast.clone().usable().ok()),
            model: model.clone().usable()?,
        })
    }

    async fn in_order_of_source(&self) -> Result<Vec<Model>, ApiError> {
        let saved = self.store.models().await.map_err(store_failure)?;
        let local = self.local.as_ref().and_then(|local| local.model());
        let implied = self.declared.iter().filter(|model| model.implied).cloned();
        let mut models: Vec<Model> = self.named().cloned().collect();
        for model in saved.into_iter().map(|saved| self.open(saved)).chain(local).chain(implied) {
            if !models.iter().any(|earlier| earlier.config.name == model.config.name) {
                models.push(model);
            }
        }
        Ok(models)
    }

    fn named(&self) -> impl Iterator<Item = &Model> {
        self.declared.iter().filter(|model| !model.implied)
    }
}

/// A model's own fallbacks, then theirs. Each comes once, so a cycle ends by itself.
fn fallbacks(first: &Model, models: &[Model]) -> Vec<ModelConfig> {
    let (mut chain, mut next) = (vec![first], 0);
    while let Some(&current) = chain.get(next) {
        for name in &current.config.fallbacks {
            if !chain.iter().any(|model| model.config.name == *name) {
                chain.extend(models.iter().find(|model| model.is(Some(name), ModelKind::Chat)));
            }
        }
        next += 1;
    }
    chain.into_iter().skip(1).filter_map(|model| model.clone().usable().ok()).take(MOST_FALLBACKS).collect()
}

fn fixed(model: &Model) -> ApiError {
    let place = match model.source {
        ModelSource::Config => "in config.yaml",
        ModelSource::Local => "through /api/local-model",
        ModelSource::Environment | ModelSource::Page => "in the environment",
    };
    ApiError::conflict(format!("Model \"{}\" is set {place}. Change it there.", model.config.name))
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
