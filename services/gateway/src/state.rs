//! What every handler works with.

use std::sync::Arc;

use brocket_protocol::gateway::UploadLimits;
use brocket_service::{ApiError, Client};
use brocket_store::StoreError;

use crate::accounts::Accounts;
use crate::local::LocalModel;
use crate::models::Models;
use crate::policy::Policy;

pub(crate) struct Inner {
    pub accounts: Arc<Accounts>,
    pub agents: crate::agents::Agents,
    pub facts: crate::memory::facts::Facts,
    pub limits: crate::limits::Limits,
    pub mcp: Arc<crate::mcp::Mcp>,
    pub memory: crate::memory::Memory,
    pub models: Arc<Models>,
    /// `None` where the services run apart.
    pub local_model: Option<Arc<LocalModel>>,
    pub policy: Policy,
    pub programs: crate::programs::Programs,
    pub search: crate::search::Search,
    pub workflows: crate::workflows::Workflows,
    pub skills: crate::skills::Skills,
    pub upload_limits: UploadLimits,
    pub llm: brocket_llm::Client,
    pub runtime: Client,
    pub sandboxes: Client,
}

pub(crate) type App = Arc<Inner>;

pub(crate) fn store_failure(error: StoreError) -> ApiError {
    match error {
        StoreError::Unavailable(_) => ApiError::unavailable(format!("Try again in a moment: {error}.")),
        StoreError::Full => ApiError::new(axum::http::StatusCode::INSUFFICIENT_STORAGE, format!("Not saved: {error}.")),
        _ => ApiError::internal(error),
    }
}
