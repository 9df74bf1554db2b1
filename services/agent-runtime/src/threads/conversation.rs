//! Compacting a thread on request, and suggesting what to ask next.

use std::sync::Arc;

use axum::http::StatusCode;
use brocket_agent::State;
use brocket_protocol::Object;
use brocket_protocol::conversation::{Compact, Compacted, Suggest, Suggestions};
use brocket_protocol::run::{Command, CreateRun, MultitaskStrategy, RunStatus};
use brocket_service::{ApiError, CallError};
use brocket_store::runtime::ThreadRow;

use crate::error::{Error, Result};
use crate::{App, models, runs};

const USUAL_SUGGESTIONS: u32 = 3;
const MAX_SUGGESTIONS: u32 = 5;

/// It is a run like any other, so it survives a crash, and keeps other writers off the thread.
pub(crate) async fn compact(app: &Arc<App>, thread: &ThreadRow, compact: Compact) -> Result<Compacted> {
    let request = CreateRun {
        assistant_id: "lead_agent".into(),
        command: Some(Command { compact: Some(compact.force.unwrap_or(true)), ..Command::default() }),
        context: compact.model_name.map(|name| Object::from_iter([("model_name".into(), name.into())])),
        multitask_strategy: Some(MultitaskStrategy::Reject),
        ..CreateRun::default()
    };
    let (run, _) = runs::create(app, thread.owner, Some(thread.id.clone()), request).await?;
    let run = match runs::ended(app, run.id).await? {
        Some(run) if run.status == RunStatus::Success => run,
        other => match other.and_then(|run| run.error) {
            Some(error) => return Err(model_failed(error)),
            None => return Err(Error::Conflict("The compaction was cancelled.".into())),
        },
    };
    let (before, after) = (app.states.at_head(&thread.id, run.base).await?, runs::final_state(app, &run).await?);
    let (compacted, seen) = (run.head.is_some_and(|head| Some(head) != run.base), after.seen_messages());
    let summary = |state: &State| state.other_values().compaction.clone();
    let reason = match compact.force {
        Some(false) => "The context has room to spare.",
        _ => "There are no older steps to summarise.",
    };
    Ok(Compacted {
        thread_id: thread.id.clone(),
        compacted,
        reason: (!compacted).then(|| reason.into()),
        removed_message_count: if compacted { before.seen_messages().saturating_sub(seen) } else { 0 },
        preserved_message_count: seen,
        summary_updated: compacted && summary(&before) != summary(&after),
        checkpoint_id: after.mark().map(|mark| mark.id),
        total_tokens: after.other_values().context_usage.map_or(0, |usage| usage.token_count),
    })
}

pub(crate) async fn suggest(app: &App, thread: &ThreadRow, suggest: Suggest) -> Result<Suggestions> {
    let count = suggest.n.unwrap_or(USUAL_SUGGESTIONS);
    if !(1..=MAX_SUGGESTIONS).contains(&count) {
        return Err(Error::Invalid(format!("`n` must be from 1 to {MAX_SUGGESTIONS}.")));
    }
    crate::limits::check_budget(app, thread.owner).await?;
    let (state, named) = (app.states.of(thread).await?, suggest.model_name.filter(|name| !name.is_empty()));
    let settings = match models::settings(app, named.as_deref().or(state.model())).await {
        Err(CallError::Refused(_)) if named.is_none() => models::settings(app, None).await?,
        other => other?,
    };
    let model = settings.fast.filter(|_| named.is_none()).unwrap_or(settings.model);
    let suggestions = brocket_agent::suggest(&app.models, &model, &state, &suggest.messages, count as usize).await;
    let (suggestions, call) = suggestions.map_err(model_failed)?;
    if let Some(call) = call {
        app.store.record_call(thread.owner, &call).await?;
    }
    Ok(Suggestions { suggestions })
}

fn model_failed(cause: impl ToString) -> Error {
    CallError::Refused(ApiError::new(StatusCode::FAILED_DEPENDENCY, cause.to_string())).into()
}
