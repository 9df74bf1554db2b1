//! Each user's saved workflows, and the templates. The runtime runs them.

pub(crate) mod check;
pub(crate) mod generate;
mod templates;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use brocket_protocol::id::UserId;
use brocket_protocol::workflow::{SavedWorkflow, WorkflowFile, WorkflowInfo, WorkflowList};
use brocket_service::ApiError;
use brocket_store::gateway::{GatewayStore, StoredWorkflow};
use brocket_workflow::Workflow;
use parking_lot::Mutex;
use serde_json::Value;

use crate::state::store_failure;

const MOST_SAVED: usize = 100;
/// Of one user's definitions together, since every run of theirs is handed them.
const MOST_BYTES: usize = 1 << 20;
/// How long a change made through another replica may stay unknown to the lead agent.
const OFFERS_LIFE: Duration = Duration::from_secs(5);

pub(crate) struct Workflows {
    store: GatewayStore,
    recent: Mutex<Recent>,
}

#[derive(Default)]
struct Recent {
    offers: HashMap<UserId, (Instant, Vec<SavedWorkflow>)>,
    /// What was read before a change must not be kept after it.
    changes: u64,
}

impl Workflows {
    pub fn new(store: GatewayStore) -> Self {
        Self { store, recent: Mutex::default() }
    }

    /// The user's own, then the templates.
    pub async fn offers(&self, user: UserId, fresh: bool) -> Result<Vec<SavedWorkflow>, ApiError> {
        let changes = {
            let recent = self.recent.lock();
            match recent.offers.get(&user) {
                Some((read_at, offers)) if !fresh && read_at.elapsed() < OFFERS_LIFE => return Ok(offers.clone()),
                _ => recent.changes,
            }
        };
        let offer = |WorkflowFile { info, definition, .. }| SavedWorkflow {
            name: info.name,
            description: info.description,
            builtin: info.builtin,
            definition: Arc::new(definition),
        };
        let offers: Vec<_> = self.all(user).await?.into_iter().map(offer).collect();
        let mut recent = self.recent.lock();
        recent.offers.retain(|_, (read_at, _)| read_at.elapsed() < OFFERS_LIFE);
        if recent.changes == changes {
            recent.offers.insert(user, (Instant::now(), offers.clone()));
        }
        Ok(offers)
    }

    pub async fn list(&self, user: UserId) -> Result<WorkflowList, ApiError> {
        let (templates, workflows) =
            self.all(user).await?.into_iter().map(|file| file.info).partition(|info| info.builtin);
        Ok(WorkflowList { workflows, templates })
    }

    pub async fn find(&self, user: UserId, name: &str) -> Result<WorkflowFile, ApiError> {
        let found = self.all(user).await?.into_iter().find(|file| file.info.name == name);
        found.ok_or_else(|| ApiError::not_found(format!("There is no workflow named \"{name:.100}\".")))
    }

    pub async fn save(
        &self,
        user: UserId,
        (name, text, workflow): (&str, &str, &Workflow),
        replace: bool,
    ) -> Result<WorkflowFile, ApiError> {
        let is_plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'));
        if !is_plain || !(1..=64).contains(&name.len()) || name.starts_with('-') {
            return Err(ApiError::unprocessable(
                "A workflow's name has 1 to 64 lower case letters, digits, `-` and `_`, as in weekly-report.",
            ));
        }
        let (same, others): (Vec<_>, Vec<_>) =
            self.all(user).await?.into_iter().partition(|file| file.info.name == name);
        if same.iter().any(|file| file.info.builtin) {
            return Err(is_template(name));
        }
        let others: Vec<_> = others.iter().filter(|file| !file.info.builtin).map(|file| &file.definition).collect();
        let bytes: usize = others.iter().chain([&workflow.definition()]).map(|it| it.to_string().len()).sum();
        if others.len() >= MOST_SAVED || bytes > MOST_BYTES {
            return Err(ApiError::conflict(format!(
                "You may keep {MOST_SAVED} workflows, of {} MiB together. Delete one first.",
                MOST_BYTES >> 20
            )));
        }
        let saved = self.store.save_workflow(user, (name, text, workflow.definition()), replace).await;
        self.forget(user);
        let taken = || ApiError::conflict(format!("You have a workflow named \"{name}\" already. Pick another name."));
        saved.map_err(store_failure)?.map(own).ok_or_else(taken)
    }

    pub async fn delete(&self, user: UserId, name: &str) -> Result<(), ApiError> {
        if self.find(user, name).await?.info.builtin {
            return Err(is_template(name));
        }
        let deleted = self.store.delete_workflow(user, name).await;
        self.forget(user);
        deleted.map(drop).map_err(store_failure)
    }

    async fn all(&self, user: UserId) -> Result<Vec<WorkflowFile>, ApiError> {
        let mut files: Vec<_> = self.store.workflows(user).await.map_err(store_failure)?.into_iter().map(own).collect();
        files.sort_by(|a, b| a.info.name.cmp(&b.info.name));
        // A template that a later version brings does not displace what a user has saved under its name.
        let is_free = |template: &&WorkflowFile| files.iter().all(|file| file.info.name != template.info.name);
        let templates: Vec<_> = templates::all().iter().filter(is_free).cloned().collect();
        files.extend(templates);
        Ok(files)
    }

    fn forget(&self, user: UserId) {
        let mut recent = self.recent.lock();
        recent.changes += 1;
        recent.offers.remove(&user);
    }
}

fn is_template(name: &str) -> ApiError {
    ApiError::conflict(format!("\"{name}\" is a template, which cannot be changed. Save a copy under another name."))
}

fn own(StoredWorkflow { name, text, definition, updated_at }: StoredWorkflow) -> WorkflowFile {
    let info = WorkflowInfo { name, description: describe(&definition), builtin: false, updated_at: Some(updated_at) };
    WorkflowFile { info, text, definition }
}

fn describe(definition: &Value) -> String {
    format!("{:.500}", definition["description"].as_str().or(definition["name"].as_str()).unwrap_or_default().trim())
}
