//! Schedules: what clients do to them. `firing` starts their runs.

mod firing;
mod times;

use brocket_agent::{State, input};
use brocket_protocol::cron::{CreateCron, Cron, CronOrder, PatchCron, PreviewCron, SearchCrons};
use brocket_protocol::id::{CronId, ThreadId, UserId};
use brocket_protocol::run::{CreateRun, OnCompletion};
use brocket_protocol::thread::SortOrder;
use brocket_protocol::time::Timestamp;
use brocket_store::runtime::CronRow;
use chrono::Datelike;
pub(crate) use firing::{fire_for_ever, fire_now};
use serde_json::json;

use self::times::Times;
use crate::error::{Error, Result};
use crate::{App, assistants, query, runs, threads};

const MOST_A_USER: u32 = 100;
const MAX_PAYLOAD_BYTES: usize = 256 << 10;
const TIMES_A_PREVIEW: usize = 5;

pub(crate) async fn find(app: &App, owner: UserId, id: CronId) -> Result<CronRow> {
    app.store.cron(owner, id).await?.ok_or_else(|| Error::NotFound(format!("There is no cron {id}.")))
}

pub(crate) async fn show(app: &App, owner: UserId, id: CronId) -> Result<Cron> {
    let cron = find(app, owner, id).await?.cron;
    Ok(Cron { last_firing: app.store.firings(id, (1, 0)).await?.pop(), ..cron })
}

pub(crate) async fn create(app: &App, owner: UserId, thread: Option<ThreadId>, create: CreateCron) -> Result<Cron> {
    if let Some(thread) = &thread {
        threads::find(app, owner, thread).await?;
    }
    let now = Timestamp::now();
    let mut cron = Cron {
        cron_id: CronId::random(),
        assistant_id: String::new(),
        on_run_completed: thread.is_none().then(|| create.on_run_completed.unwrap_or(OnCompletion::Delete)),
        thread_id: thread,
        user_id: owner,
        schedule: create.schedule,
        timezone: create.timezone,
        end_time: create.end_time,
        enabled: create.enabled.unwrap_or(true),
        metadata: create.run.metadata.clone().unwrap_or_default(),
        payload: create.run,
        next_run_date: None,
        last_firing: None,
        created_at: now,
        updated_at: now,
    };
    check_end(cron.end_time, now)?;
    check_payload(app, &mut cron).await?;
    cron.next_run_date = first_time(&cron, now)?;
    if !app.store.create_cron(&cron, MOST_A_USER).await? {
        return Err(Error::Conflict(format!("You have {MOST_A_USER} schedules, which is the most. Delete one first.")));
    }
    Ok(cron)
}

pub(crate) async fn patch(app: &App, owner: UserId, id: CronId, patch: PatchCron) -> Result<Cron> {
    loop {
        let (row, patch, now) = (find(app, owner, id).await?, patch.clone(), Timestamp::now());
        let (old, mut cron) = (&row.cron, Cron { updated_at: now, ..row.cron.clone() });
        cron.schedule = patch.schedule.unwrap_or(cron.schedule);
        cron.timezone = patch.timezone.or(cron.timezone);
        cron.end_time = patch.end_time.unwrap_or(cron.end_time);
        cron.enabled = patch.enabled.unwrap_or(cron.enabled);
        cron.on_run_completed = cron.on_run_completed.map(|standing| patch.on_run_completed.unwrap_or(standing));
        cron.metadata.extend(patch.metadata.unwrap_or_default());
        let mut payload = json!(cron.payload);
        patch.run.into_iter().for_each(|(field, value)| payload[field] = value);
        payload["metadata"] = json!(cron.metadata);
        cron.payload = serde_path_to_error::deserialize(payload)
            .map_err(|cause| Error::Invalid(format!("A field is wrong: {:.400}.", cause.to_string())))?;
        check_end(cron.end_time.filter(|_| cron.end_time != old.end_time), now)?;
        let run = |cron: &Cron| CreateRun { metadata: Some(cron.metadata.clone()), ..cron.payload.clone() };
        // Whatever has become of its run, a cron can always be switched off.
        if cron.enabled || run(&cron) != run(old) {
            check_payload(app, &mut cron).await?;
        }
        // A time that is due stays due when only the run changes.
        let timing = |cron: &Cron| (cron.schedule.clone(), cron.timezone.clone(), cron.end_time, cron.enabled);
        if timing(&cron) != timing(old) {
            cron.next_run_date = first_time(&cron, now)?;
        }
        if app.store.replace_cron(&row, &cron).await? {
            return show(app, owner, id).await;
        }
    }
}

/// Whatever has become of their runs.
pub(crate) async fn pause_all(app: &App, owner: UserId) -> Result<()> {
    for Cron { cron_id, .. } in app.store.crons(owner).await? {
        while let Some(row) = app.store.cron(owner, cron_id).await?.filter(|row| row.cron.enabled) {
            app.store.replace_cron(&row, &Cron { enabled: false, next_run_date: None, ..row.cron.clone() }).await?;
        }
    }
    Ok(())
}

pub(crate) async fn delete(app: &App, owner: UserId, id: CronId) -> Result<()> {
    app.store.delete_cron(owner, find(app, owner, id).await?.cron.cron_id).await?;
    Ok(())
}

/// Every match, whatever the page.
pub(crate) async fn search(app: &App, owner: UserId, search: &SearchCrons) -> Result<Vec<Cron>> {
    let assistant = search
        .assistant_id
        .as_ref()
        .map(|name| assistants::built_in(name).map_or_else(|| name.to_lowercase(), |assistant| assistant.assistant_id));
    let mut found = app.store.crons(owner).await?;
    found.retain(|cron| {
        assistant.as_ref().is_none_or(|id| cron.assistant_id == *id)
            && (search.thread_id.is_none() || cron.thread_id == search.thread_id)
            && search.enabled.is_none_or(|enabled| cron.enabled == enabled)
            && search.metadata.as_ref().is_none_or(|wanted| query::has_all(&cron.metadata, wanted))
    });
    found.sort_by(|one, other| {
        let ascending = match search.sort_by.unwrap_or_default() {
            CronOrder::CronId => one.cron_id.cmp(&other.cron_id),
            CronOrder::AssistantId => one.assistant_id.cmp(&other.assistant_id),
            CronOrder::ThreadId => one.thread_id.cmp(&other.thread_id),
            CronOrder::CreatedAt => one.created_at.cmp(&other.created_at),
            CronOrder::UpdatedAt => one.updated_at.cmp(&other.updated_at),
            CronOrder::NextRunDate => one.next_run_date.cmp(&other.next_run_date),
            CronOrder::EndTime => one.end_time.cmp(&other.end_time),
        };
        let ascending = ascending.then(one.cron_id.cmp(&other.cron_id));
        if search.sort_order == Some(SortOrder::Asc) { ascending } else { ascending.reverse() }
    });
    let last = app.store.last_firings(owner).await?;
    for cron in &mut found {
        cron.last_firing = last.iter().find(|firing| firing.cron_id == cron.cron_id).cloned();
    }
    Ok(found)
}

pub(crate) fn preview(preview: &PreviewCron) -> Result<Vec<Timestamp>> {
    if preview.after.is_some_and(|after| !(1970..=9999).contains(&after.utc().year())) {
        return Err(Error::Invalid("`after` must be in the years 1970 to 9999.".into()));
    }
    let times = Times::parse(&preview.schedule, preview.timezone.as_deref())?;
    let next: Vec<_> = times.after(preview.after.unwrap_or_else(Timestamp::now)).take(TIMES_A_PREVIEW).collect();
    if next.is_empty() { Err(never()) } else { Ok(next) }
}

fn never() -> Error {
    Error::Invalid("The `schedule` names a day that never comes. Check its day and month.".into())
}

fn first_time(cron: &Cron, now: Timestamp) -> Result<Option<Timestamp>> {
    let first = Times::parse(&cron.schedule, cron.timezone.as_deref())?.after(now).next().ok_or_else(never)?;
    Ok((cron.enabled && is_in_force(cron, first)).then_some(first))
}

fn is_in_force(cron: &Cron, time: Timestamp) -> bool {
    cron.end_time.is_none_or(|end| time <= end)
}

fn check_end(end: Option<Timestamp>, now: Timestamp) -> Result<()> {
    match end {
        Some(end) if end <= now => Err(Error::Invalid("The `end_time` has passed. Give a later one, or none.".into())),
        _ => Ok(()),
    }
}

/// Nobody is watching when it fires, so whatever can be refused is refused now.
async fn check_payload(app: &App, cron: &mut Cron) -> Result<()> {
    let payload = &mut cron.payload;
    (payload.traceparent, payload.delegation, payload.saved_assistant) = (None, None, None);
    if query::to_bytes(payload).len() > MAX_PAYLOAD_BYTES {
        return Err(Error::Invalid(format!("A cron's run has at most {} KiB.", MAX_PAYLOAD_BYTES >> 10)));
    }
    let CreateRun { command, checkpoint, checkpoint_id, .. } = &*payload;
    if command.is_some() || checkpoint.is_some() || checkpoint_id.is_some() {
        return Err(Error::Invalid("A cron takes `input`, and no `command` or checkpoint.".into()));
    }
    let checked = runs::check(app, cron.user_id, payload.clone()).await?;
    let turn = runs::workflow_turn(&checked.request)?;
    if input::update(turn.as_ref().or(payload.input.as_ref()), &State::default()).map_err(Error::Invalid)?.is_none() {
        return Err(Error::Invalid("A cron needs `input`, such as {\"messages\": \"Summarise the news\"}.".into()));
    }
    cron.assistant_id = checked.assistant.assistant_id;
    Ok(())
}
