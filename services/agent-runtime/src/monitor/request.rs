//! The request that a model answered at one step. None is stored: it is built again as it was built then.

use brocket_agent::PastRequest;
use brocket_protocol::activity::ModelRequest;
use brocket_protocol::id::EntryId;
use brocket_protocol::journal::Event;
use brocket_protocol::model::ModelConfig;
use brocket_service::{CallError, User};
use brocket_store::StoreError;
use brocket_store::runtime::RunRow;

use super::timeline::entries;
use crate::error::{Error, Result};
use crate::{App, models};

pub(crate) async fn request(app: &App, user: &User, run: &RunRow, step: EntryId) -> Result<ModelRequest> {
    let missing = || Error::NotFound(format!("The run has no model call {step}."));
    let entries = entries(app, run).await?;
    let place = entries.iter().position(|entry| entry.id == step).ok_or_else(missing)?;
    let (Some(before), Event::Reply { native, .. }) = (entries[..place].last(), &entries[place].event) else {
        return Err(missing());
    };
    let state = app.states.at_entry(&run.thread, before.id, None).await?.ok_or_else(missing)?;
    let briefing = app.store.text(run.owner, state.briefing().ok_or_else(missing)?).await?.ok_or_else(missing)?;
    let mut model = match models::settings(app, Some(&native.model)).await {
        Ok(settings) => settings.model,
        Err(CallError::Refused(_)) => stand_in(&native.model),
        Err(outage) => return Err(outage.into()),
    };
    if !user.admin {
        // An admin can put anything there, a proxy's key included.
        model.extra_body.clear();
    }
    let after = entries.get(place + 1).map(|entry| &entry.event);
    let past = PastRequest { state: &state, briefing: &briefing, thread: &run.thread, reply: native, after };
    let rebuilt = past.rebuild(&app.models, &model);
    let (body, is_same) = rebuilt.map_err(|cause| StoreError::Unreadable(format!("a past request: {cause}")))?;
    Ok(ModelRequest { model: native.model.clone(), api: model.api, model_changed: !is_same, body })
}

/// For a model that has been removed. Nothing is sent to it.
fn stand_in(name: &str) -> ModelConfig {
    let base_url = "http://removed.invalid".into();
    ModelConfig { name: name.into(), model: name.into(), base_url, supports_vision: true, ..ModelConfig::default() }
}
