//! What clients do to many runs or threads at once.

use std::sync::Arc;

use brocket_protocol::batch::{ActiveStatus, CancelRuns, PruneStrategy, PruneThreads, Pruned};
use brocket_protocol::id::{RunId, UserId};
use brocket_protocol::run::{CancelAction, CreateRun, RunStatus};
use brocket_store::runtime::RunRow;

use crate::error::{Error, Result};
use crate::{App, runs, threads};

const MOST_RUNS: usize = 100;
const MOST_IDS: usize = 1000;

/// Starts them all or none: every one is checked first, and a later refusal takes back those before it.
pub(crate) async fn start(app: &Arc<App>, owner: UserId, requests: Vec<CreateRun>) -> Result<Vec<(RunRow, CreateRun)>> {
    if !(1..=MOST_RUNS).contains(&requests.len()) {
        return Err(Error::Invalid(format!("A batch has 1 to {MOST_RUNS} runs.")));
    }
    let (mut checked, mut started) = (Vec::new(), Vec::<(RunRow, CreateRun)>::new());
    for (number, request) in (1..).zip(requests) {
        checked.push(runs::check(app, owner, request).await.map_err(|refusal| match refusal {
            Error::Invalid(cause) => Error::Invalid(format!("Run {number} of the batch: {cause}")),
            other => other,
        })?);
    }
    for run in checked {
        match runs::enqueue(app, owner, None, run, RunId::random()).await {
            Ok(run) => started.push(run),
            Err(refusal) => {
                for (run, _) in &started {
                    runs::cancel(app, &run.thread, Some(run.id), CancelAction::Rollback).await?;
                }
                return Err(refusal);
            }
        }
    }
    Ok(started)
}

pub(crate) async fn cancel(app: &App, owner: UserId, which: CancelRuns, action: CancelAction) -> Result<()> {
    let mut chosen: Vec<_> = match which {
        CancelRuns { thread_id: Some(thread), run_ids: Some(ids), status: None } if ids.len() <= MOST_IDS => {
            threads::find(app, owner, &thread).await?;
            let mut found = Vec::new();
            for id in ids {
                found.extend(app.store.run(id).await?.filter(|run| run.thread == thread));
            }
            found
        }
        CancelRuns { thread_id: None, run_ids: None, status: Some(status) } => {
            let spared = match status {
                ActiveStatus::Pending => Some(RunStatus::Running),
                ActiveStatus::Running => Some(RunStatus::Pending),
                ActiveStatus::All => None,
            };
            let active = app.store.active_runs(owner, u32::MAX).await?;
            active.into_iter().map(|listed| listed.run).filter(|run| Some(run.status) != spared).collect()
        }
        _ => return Err(Error::Invalid(format!("Send `status`, or `thread_id` with at most {MOST_IDS} `run_ids`."))),
    };
    // Queued ones go first, or they would start as the running ones end.
    chosen.sort_by_key(|run| run.status == RunStatus::Running);
    let mut cancelled = 0;
    for run in chosen {
        cancelled += runs::cancel(app, &run.thread, Some(run.id), action).await?.len();
    }
    (cancelled > 0).then_some(()).ok_or_else(|| Error::NotFound("None of those runs is queued or running.".into()))
}

pub(crate) async fn prune(app: &App, owner: UserId, prune: PruneThreads) -> Result<Pruned> {
    if prune.strategy == Some(PruneStrategy::KeepLatest) {
        return Err(Error::Invalid(
            "`keep_latest` would free nothing: a checkpoint here is no copy of the state. Use `delete`.".into(),
        ));
    }
    if prune.thread_ids.len() > MOST_IDS {
        return Err(Error::Invalid(format!("`thread_ids` has at most {MOST_IDS} ids.")));
    }
    let mut pruned_count = 0;
    for id in &prune.thread_ids {
        if let Some(thread) = app.store.thread(owner, id).await? {
            threads::delete(app, &thread).await?;
            pruned_count += 1;
        }
    }
    Ok(Pruned { pruned_count })
}

/// Ends all that goes on in a user's name without a credential: schedules, runs and share links.
pub(crate) async fn halt(app: &App, owner: UserId) -> Result<()> {
    crate::crons::pause_all(app, owner).await?;
    for share in app.store.shares(owner).await? {
        app.store.revoke_share(&share.thread_id).await?;
    }
    let all = CancelRuns { thread_id: None, run_ids: None, status: Some(ActiveStatus::All) };
    match cancel(app, owner, all, CancelAction::Interrupt).await {
        Err(Error::NotFound(_)) => Ok(()),
        outcome => outcome,
    }
}
