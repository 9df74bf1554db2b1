//! Starts the runs of crons that are due, and notes how they ended. Every replica does it.
//!
//! One commit moves a cron's time on and records the firing, with the ids of its run and thread. Only one replica's
//! commit can succeed. If that one dies before the run exists, another starts it under the same ids.

use std::sync::Arc;
use std::time::Duration;

use brocket_protocol::Object;
use brocket_protocol::cron::{Cron, Firing, FiringStatus};
use brocket_protocol::id::{RunId, ThreadId, UserId};
use brocket_protocol::run::{CreateRun, OnCompletion, RunStatus};
use brocket_protocol::thread::ThreadStatus;
use brocket_protocol::time::Timestamp;
use brocket_store::StoreError;
use brocket_store::runtime::CronRow;

use super::is_in_force;
use super::times::Times;
use crate::error::{Error, Result};
use crate::monitor::{Upshot, upshot};
use crate::{App, fault, runs, threads};

const TICK: Duration = Duration::from_secs(1);
const AT_ONCE: u32 = 100;
const MOST_MISSED_COUNTED: usize = 1000;
/// A time just before a cron's end still fires, although the tick that sees it comes after.
const END_GRACE_MICROS: i64 = 60_000_000;

pub(crate) async fn fire_for_ever(app: Arc<App>) {
    let mut failing = false;
    loop {
        // Times are whole seconds, so this wakes just after one.
        let into_second = Duration::from_micros(Timestamp::now().micros().rem_euclid(1_000_000).unsigned_abs());
        tokio::time::sleep(TICK - into_second).await;
        let result = tick(&app).await;
        if let Some(error) = result.as_ref().err().filter(|_| !failing) {
            tracing::warn!(%error, "cannot attend to the schedules");
        }
        failing = result.is_err();
    }
}

/// One cron's failure holds up no other.
async fn tick(app: &Arc<App>) -> Result<()> {
    let (now, mut outcome) = (Timestamp::now(), Ok(()));
    let abandoned = Timestamp::from_micros(now.micros() - app.settings.lease().as_micros() as i64);
    for (owner, firing) in app.store.firings_to_tend(abandoned, AT_ONCE).await? {
        outcome = outcome.and(tend(app, owner, &firing).await);
    }
    for row in app.store.due_crons(now, AT_ONCE).await? {
        match fire_due(app, &row).await {
            Err(Error::Store(StoreError::Unmet(_))) => {}
            other => outcome = outcome.and(other),
        }
    }
    outcome
}

/// However many of its times have passed, it fires once.
async fn fire_due(app: &Arc<App>, row: &CronRow) -> Result<()> {
    let (cron, now) = (&row.cron, Timestamp::now());
    let (times, due) = (Times::parse(&cron.schedule, cron.timezone.as_deref())?, cron.next_run_date.unwrap_or(now));
    let passed = times.after(due).take_while(|time| *time <= now && is_in_force(cron, *time));
    let firing = Firing { due_at: due, missed: passed.take(MOST_MISSED_COUNTED).count() as u32, ..new_firing(cron) };
    let next = times.after(now.max(due)).next().filter(|time| is_in_force(cron, *time));
    let obstacle = match is_in_force(cron, Timestamp::from_micros(now.micros() - END_GRACE_MICROS)) {
        true => obstacle(app, cron).await?,
        false => Some("No server was up at its time, and the schedule has since ended."),
    };
    if let Some(cause) = obstacle {
        let skipped =
            Firing { status: FiringStatus::Skipped, ended_at: Some(now), result: Some(cause.into()), ..firing };
        return Ok(app.store.fire(row, &skipped, next).await?);
    }
    app.store.fire(row, &firing, next).await?;
    fault::point(fault::FIRED);
    start(app, cron, &firing).await
}

/// A firing by hand, which leaves the cron's times as they are.
pub(crate) async fn fire_now(app: &Arc<App>, row: &CronRow) -> Result<Firing> {
    let (cron, firing) = (&row.cron, new_firing(&row.cron));
    if let Some(cause) = obstacle(app, cron).await? {
        return Err(Error::Conflict(cause.into()));
    }
    app.store.fire(row, &firing, cron.next_run_date).await?;
    start(app, cron, &firing).await?;
    let latest = app.store.firings(cron.cron_id, (AT_ONCE, 0)).await?;
    Ok(latest.into_iter().find(|stored| stored.run_id == firing.run_id).unwrap_or(firing))
}

fn new_firing(cron: &Cron) -> Firing {
    let now = Timestamp::now();
    Firing {
        cron_id: cron.cron_id,
        run_id: RunId::random(),
        thread_id: cron.thread_id.clone().unwrap_or_else(ThreadId::random),
        has_run: false,
        due_at: now,
        fired_at: now,
        missed: 0,
        status: FiringStatus::Starting,
        ended_at: None,
        result: None,
    }
}

/// Runs neither pile up nor sweep a pending approval away, unless the cron names a strategy of its own.
async fn obstacle(app: &App, cron: &Cron) -> Result<Option<&'static str>> {
    if cron.payload.multitask_strategy.is_some() {
        return Ok(None);
    }
    if app.store.cron_is_busy(cron.cron_id).await? {
        return Ok(Some("The schedule's last run has not ended."));
    }
    let Some(thread) = &cron.thread_id else { return Ok(None) };
    let thread = threads::find(app, cron.user_id, thread).await?;
    let is_paused = thread.status == ThreadStatus::Interrupted && app.states.of(&thread).await?.is_paused();
    Ok(is_paused.then_some("The schedule's thread waits for a decision."))
}

/// It can be repeated, and two replicas can do it at once: the run's id is taken only once.
async fn start(app: &Arc<App>, cron: &Cron, firing: &Firing) -> Result<()> {
    let refusal = match start_run(app, cron, firing).await {
        Ok(()) => return Ok(app.store.mark_firing_started(firing.run_id).await?),
        Err(outage @ Error::Store(StoreError::Unavailable(_) | StoreError::Full)) => return Err(outage),
        Err(refusal) => refusal,
    };
    if app.store.run(firing.run_id).await?.is_some() {
        return Ok(app.store.mark_firing_started(firing.run_id).await?);
    }
    let status = if matches!(refusal, Error::Busy) { FiringStatus::Skipped } else { FiringStatus::Error };
    app.store.end_firing(firing.run_id, status, Timestamp::now(), Some(&refusal.to_string())).await?;
    if cron.thread_id.is_none() {
        // It is empty, if it was made at all.
        app.store.delete_thread(&firing.thread_id).await.ok();
    }
    Ok(())
}

async fn start_run(app: &Arc<App>, cron: &Cron, firing: &Firing) -> Result<()> {
    let origin = Object::from_iter([("cron_id".into(), cron.cron_id.to_string().into())]);
    let metadata = Some(cron.metadata.clone().into_iter().chain(origin.clone()).collect());
    let request = CreateRun { metadata, if_not_exists: None, ..cron.payload.clone() };
    let checked = runs::check(app, cron.user_id, request).await?;
    if cron.thread_id.is_none() {
        let keep = cron.on_run_completed == Some(OnCompletion::Keep);
        match runs::own_thread(app, cron.user_id, firing.thread_id.clone(), origin, keep).await {
            Ok(_) | Err(Error::Store(StoreError::Duplicate)) => {}
            Err(other) => return Err(other),
        }
    }
    runs::enqueue(app, cron.user_id, Some(firing.thread_id.clone()), checked, firing.run_id).await.map(drop)
}

async fn tend(app: &Arc<App>, owner: UserId, firing: &Firing) -> Result<()> {
    let (status, at, result) = match app.store.run(firing.run_id).await? {
        None if firing.status == FiringStatus::Starting && !firing.has_run => {
            let Some(row) = app.store.cron(owner, firing.cron_id).await? else { return Ok(()) };
            return start(app, &row.cron, firing).await;
        }
        None => (FiringStatus::Cancelled, Timestamp::now(), Some("The run was rolled back or deleted.".into())),
        Some(run) if run.status.is_active() => return Ok(()),
        Some(run) if run.status == RunStatus::Success => match upshot(app, &run).await? {
            Upshot::Answer(text) => (FiringStatus::Success, run.updated_at, Some(text)),
            Upshot::Approval(text) | Upshot::Question(text) => (FiringStatus::Asked, run.updated_at, Some(text)),
        },
        Some(run) if run.status == RunStatus::Interrupted => (FiringStatus::Cancelled, run.updated_at, None),
        Some(run) => (FiringStatus::Error, run.updated_at, run.error.map(|error| error.message)),
    };
    Ok(app.store.end_firing(firing.run_id, status, at, result.as_deref().filter(|text| !text.is_empty())).await?)
}
