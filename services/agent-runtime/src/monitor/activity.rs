//! A user's runs that are at work, that wait for them, or that ended last.

use std::collections::HashSet;

use brocket_protocol::activity::{Activity, RunActivity, RunPhase};
use brocket_protocol::id::UserId;
use brocket_protocol::run::RunStatus;
use brocket_protocol::time::Timestamp;
use brocket_store::runtime::ListedRun;

use super::{Upshot, start_of, upshot};
use crate::App;
use crate::error::Result;

const MOST_OPEN: u32 = 200;
const MOST_ENDED: u32 = 30;
const DETAIL_CHARS: usize = 240;

pub(crate) async fn activity(app: &App, owner: UserId) -> Result<Activity> {
    // Runs only move down this list, so one that moves meanwhile is met twice and never missed.
    let active = app.store.active_runs(owner, MOST_OPEN + 1).await?;
    let paused = app.store.paused_runs(owner, MOST_OPEN + 1).await?;
    let ended = app.store.ended_runs(owner, MOST_ENDED).await?;
    let more = active.len().max(paused.len()) > MOST_OPEN as usize;
    let (mut seen, mut runs) = (HashSet::new(), Vec::new());
    for listed in [active, paused, ended].into_iter().flat_map(|list| list.into_iter().take(MOST_OPEN as usize)) {
        if seen.insert(listed.run.id) {
            runs.push(describe(app, listed).await?);
        }
    }
    Ok(Activity { now: Timestamp::now(), runs, more })
}

async fn describe(app: &App, listed: ListedRun) -> Result<RunActivity> {
    let run = listed.run;
    let (state, detail) = match run.status {
        RunStatus::Pending => (RunPhase::Queued, None),
        RunStatus::Running if run.cancel.is_some() => (RunPhase::Stopping, None),
        RunStatus::Running => (RunPhase::Running, None),
        RunStatus::Interrupted => (RunPhase::Cancelled, None),
        RunStatus::Error | RunStatus::Timeout => (RunPhase::Failed, run.error.clone().map(|error| error.message)),
        RunStatus::Success => match upshot(app, &run).await? {
            Upshot::Approval(text) if listed.thread_is_interrupted => (RunPhase::Approval, Some(text)),
            Upshot::Question(text) => (RunPhase::Question, Some(text)),
            Upshot::Approval(_) | Upshot::Answer(_) => (RunPhase::Done, None),
        },
    };
    Ok(RunActivity {
        run_id: run.id,
        thread_id: run.thread,
        title: listed.title,
        state,
        detail: detail.map(|text| start_of(&text, DETAIL_CHARS)),
        scheduled: listed.scheduled,
        subagents: listed.subagents,
        created_at: run.created_at,
        updated_at: run.updated_at,
    })
}
