//! What clients do to runs: start, find, wait for, steer, cancel and remove them.

use std::sync::Arc;
use std::time::Duration;

use brocket_agent::{State, input};
use brocket_protocol::Object;
use brocket_protocol::assistant::Assistant;
use brocket_protocol::egress::EgressPolicy;
use brocket_protocol::id::{EntryId, RunId, ThreadId, UserId};
use brocket_protocol::mode::Mode;
use brocket_protocol::policy::ToolPolicy;
use brocket_protocol::run::{CancelAction, Command, CreateRun, IfNotExists, OnCompletion, RunStatus, Steer};
use brocket_protocol::thread::{CheckpointRef, CreateThread, IfExists, ThreadStatus};
use brocket_store::StoreError;
use brocket_store::runtime::{NewRun, NewThread, RunRow, Seed, ThreadRow};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::stream::Close;
use crate::{App, assistants, fault, query, threads, worker};

/// The key in the metadata of a sub-agent's thread that names its parent.
pub(crate) const TASK_OF: &str = "task_of";
const MAX_COMMAND_RULES: usize = 1000;
const MAX_RULE_BYTES: usize = 4000;
const MAX_EFFORT_BYTES: usize = 16;
/// A stateless run's thread stays at least this long, for its listener to read the end.
const LEAST_STATELESS_LIFE: Duration = Duration::from_secs(5);

/// What Brocket reads of a run's `context`.
#[derive(Default, Deserialize)]
pub(crate) struct Context {
    pub model_name: Option<String>,
    pub tool_policy: Option<ToolPolicy>,
    pub egress: Option<EgressPolicy>,
    #[serde(skip)]
    pub mode: Mode,
}

impl Context {
    pub(crate) fn of(request: &CreateRun) -> Result<Self> {
        let configurable = request.config.as_ref().and_then(|config| config.configurable.as_ref());
        let mut given =
            [request.context.as_ref(), configurable].into_iter().flatten().filter(|given| !given.is_empty());
        let mut context = match (given.next(), given.next()) {
            (None, _) => Self::default(),
            (Some(fields), None) => Self { mode: option(fields)?, ..option(fields)? },
            _ => return Err(Error::BadRequest("Send `context` or `config.configurable`, not both.")),
        };
        if context.tool_policy.as_ref().is_some_and(|policy| policy.commands.len() > MAX_COMMAND_RULES) {
            return Err(Error::Invalid(format!("A `tool_policy` has at most {MAX_COMMAND_RULES} command rules.")));
        }
        if let Some(ToolPolicy { tools, commands, .. }) = &context.tool_policy
            && (tools.len() > MAX_COMMAND_RULES
                || tools
                    .keys()
                    .chain(commands.iter().map(|rule| &rule.pattern))
                    .any(|text| text.len() > MAX_RULE_BYTES))
        {
            return Err(Error::Invalid(format!(
                "A `tool_policy` names at most {MAX_COMMAND_RULES} tools, and a name or a pattern has at most {MAX_RULE_BYTES} bytes."
            )));
        }
        let effort = context.mode.reasoning_effort.as_deref().unwrap_or_default();
        if effort.len() > MAX_EFFORT_BYTES || !effort.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return Err(Error::Invalid(format!(
                "`reasoning_effort` must be a word such as low, medium or high, of at most {MAX_EFFORT_BYTES} letters."
            )));
        }
        context.mode.reasoning_effort.take_if(|effort| effort.is_empty());
        Ok(context)
    }
}

fn option<T: DeserializeOwned>(fields: &Object) -> Result<T> {
    serde_path_to_error::deserialize(fields).map_err(|cause| {
        Error::Invalid(format!(
            "The run's `{:.100}` is wrong: {:.300}.",
            cause.path().to_string(),
            cause.inner().to_string()
        ))
    })
}

/// Whether the run only compacts the context, and if so whether that is forced.
pub(crate) fn compacts(request: &CreateRun) -> Option<bool> {
    request.command.as_ref()?.compact
}

pub(crate) fn named_checkpoint(checkpoint: Option<&CheckpointRef>, id: Option<EntryId>) -> Option<EntryId> {
    checkpoint.and_then(CheckpointRef::id).or(id)
}

/// The input of a run that starts a workflow, as messages.
pub(crate) fn workflow_turn(request: &CreateRun) -> Result<Option<Value>> {
    let input = request.input.as_ref().filter(|_| assistants::is_workflow(&request.assistant_id));
    input.map(brocket_agent::workflow_input).transpose().map_err(Error::Invalid)
}

/// Without a thread, the run gets one of its own.
pub(crate) async fn create(
    app: &Arc<App>,
    owner: UserId,
    thread: Option<ThreadId>,
    request: CreateRun,
) -> Result<(RunRow, CreateRun)> {
    let checked = check(app, owner, request).await?;
    enqueue(app, owner, thread, checked, RunId::random()).await
}

/// A request in which nothing is wrong that can be seen without its thread.
pub(crate) struct Checked {
    pub request: CreateRun,
    pub assistant: Assistant,
    delay: Duration,
}

pub(crate) async fn check(app: &App, owner: UserId, mut request: CreateRun) -> Result<Checked> {
    let assistant = assistants::find(app, owner, &request.assistant_id).await?;
    Context::of(&request)?;
    assistants::apply(&assistant, &mut request);
    workflow_turn(&request)?;
    request.delegation = None;
    request.traceparent = brocket_service::trace::current();
    let delay = query::span("after_seconds", request.after_seconds.unwrap_or_default(), Duration::from_secs(1))?;
    if let Some(Err(cause)) = request.webhook.as_ref().map(|url| app.outbound.check(url)) {
        return Err(Error::Invalid(format!("The `webhook` is refused: {cause}. See `runtime.webhook_allow_hosts`.")));
    }
    Ok(Checked { request, assistant, delay })
}

pub(crate) async fn enqueue(
    app: &Arc<App>,
    owner: UserId,
    thread: Option<ThreadId>,
    Checked { mut request, assistant, delay }: Checked,
    id: RunId,
) -> Result<(RunRow, CreateRun)> {
    crate::limits::admit(app, owner, &request).await?;
    let thread = thread_for(app, owner, thread, &request).await?;
    if thread.hidden && thread.metadata.contains_key(TASK_OF) {
        return Err(Error::Conflict("This thread is a sub-agent's. Ask its lead to send it a follow-up.".into()));
    }
    if let Some(checkpoint) = named_checkpoint(request.checkpoint.as_ref(), request.checkpoint_id) {
        // Some clients name the head on every submit. They mean whatever is the head when the run starts.
        if app.states.of(&thread).await?.mark().is_some_and(|mark| mark.id == checkpoint) {
            (request.checkpoint, request.checkpoint_id) = (None, None);
        } else {
            app.states.at_checkpoint(&thread.id, checkpoint).await?;
        }
    }
    if let compact @ Some(_) = compacts(&request) {
        let is_alone = request.input.is_none() && request.command == Some(Command { compact, ..Command::default() });
        if !is_alone || named_checkpoint(request.checkpoint.as_ref(), request.checkpoint_id).is_some() {
            return Err(Error::Invalid(
                "`command.compact` takes no input, other command or earlier checkpoint.".into(),
            ));
        }
    }
    let mut thread_metadata = thread.metadata.clone();
    thread_metadata.insert("graph_id".into(), assistant.graph_id.into());
    thread_metadata.insert("assistant_id".into(), assistant.assistant_id.into());

    let slot = worker::slot_at_once(app, owner).await;
    if slot.is_none() || !delay.is_zero() || thread.status == ThreadStatus::Busy {
        crate::limits::check_waiting(app, owner).await?;
    }
    let worker = slot.as_ref().map(|_| app.worker.identity());
    let new = NewRun { id, thread: &thread, thread_metadata: &thread_metadata, request: &request, delay, worker };
    let created = app.store.create_run(&new).await.map_err(|error| match error {
        StoreError::Unmet(0) => Error::NoThread(thread.id.clone()),
        StoreError::Unmet(_) => Error::Busy,
        other => other.into(),
    })?;
    fault::point("created");
    announce_cancel(app, &created.displaced);
    match created.claim.zip(slot) {
        Some((claim, slot)) => worker::take(app, claim.run.clone(), Some(claim), slot),
        None => app.hub.queue_changed(),
    }
    Ok((created.run, request))
}

async fn thread_for(app: &App, owner: UserId, id: Option<ThreadId>, request: &CreateRun) -> Result<ThreadRow> {
    match id {
        Some(id) if request.if_not_exists == Some(IfNotExists::Create) => {
            let create =
                CreateThread { thread_id: Some(id), if_exists: Some(IfExists::DoNothing), ..Default::default() };
            threads::create(app, owner, create).await
        }
        Some(id) => threads::find(app, owner, &id).await,
        None => {
            let keep = request.on_completion == Some(OnCompletion::Keep);
            own_thread(app, owner, ThreadId::random(), Object::new(), keep).await
        }
    }
}

/// A thread for one run. Unless it is to be kept, it is hidden, and goes soon after the run.
pub(crate) async fn own_thread(
    app: &App,
    owner: UserId,
    id: ThreadId,
    metadata: Object,
    keep: bool,
) -> Result<ThreadRow> {
    let ttl = (!keep).then(|| app.settings.event_retention().max(LEAST_STATELESS_LIFE));
    Ok(app.store.create_thread(&NewThread { id, owner, metadata, hidden: !keep, ttl, seed: Seed::default() }).await?)
}

pub(crate) async fn find(app: &App, owner: UserId, thread: &ThreadId, id: RunId) -> Result<(RunRow, CreateRun)> {
    match app.store.run_with_request(owner, id).await? {
        Some(found) if found.0.thread == *thread => Ok(found),
        _ => threads::find(app, owner, thread).await.and(Err(Error::NoRun(id))),
    }
}

/// Cancels one run of the thread, or all, and returns those that were active.
pub(crate) async fn cancel(
    app: &App,
    thread: &ThreadId,
    run: Option<RunId>,
    action: CancelAction,
) -> Result<Vec<RunId>> {
    let cancelled = app.store.cancel_runs(thread, run, action).await?;
    announce_cancel(app, &cancelled);
    Ok(cancelled)
}

/// Cancels the sub-agents that a parent, or any, has left behind by failing.
pub(crate) async fn stop_orphans(app: &App, parent: Option<RunId>) -> Result<()> {
    for orphan in app.store.orphans(parent).await? {
        cancel(app, &orphan.thread, Some(orphan.id), CancelAction::Interrupt).await?;
    }
    Ok(())
}

fn announce_cancel(app: &App, runs: &[RunId]) {
    for run in runs {
        match app.worker.hold(*run) {
            Some(hold) => hold.cancel.cancel(),
            None => {
                app.hub.cancel_asked();
                app.hub.run_changed(*run);
            }
        }
    }
}

/// Waits for the run to end. `None` if it is gone: rolled back, or deleted with its thread.
pub(crate) async fn ended(app: &App, id: RunId) -> Result<Option<RunRow>> {
    let mut watcher = app.hub.watch(id);
    loop {
        let close = match app.worker.hold(id) {
            Some(hold) => hold.live.closed().await,
            None => Close::Left,
        };
        match app.store.run(id).await {
            Ok(Some(run)) if run.status.is_active() => {
                // It has failed, and the disk has no room yet to say so.
                if let Close::Ended(error @ Some(_)) = close {
                    return Ok(Some(RunRow { status: RunStatus::Error, error, ..run }));
                }
            }
            Err(StoreError::Unavailable(_)) => {}
            other => return Ok(other?),
        }
        watcher.changed().await;
    }
}

/// The state that a run left, or the thread's if it wrote nothing.
pub(crate) async fn final_state(app: &App, run: &RunRow) -> Result<Arc<State>> {
    let thread = threads::find(app, run.owner, &run.thread).await?;
    match run.head.filter(|head| Some(*head) != thread.head) {
        Some(head) => app.states.at_entry(&thread.id, head, None).await?.ok_or(Error::NoCheckpoint(head)),
        None => app.states.of(&thread).await,
    }
}

pub(crate) async fn steer(app: &App, (run, request): &(RunRow, CreateRun), steer: Steer) -> Result<()> {
    if compacts(request).is_some() {
        return Err(Error::Conflict("The run only compacts the context. Send the message as a new run.".into()));
    }
    let update = input::steering(steer.messages).map_err(Error::Invalid)?;
    let taken = app.store.steer(&run.thread, run.id, &update).await?;
    taken.then_some(()).ok_or_else(|| Error::Conflict("The run is not running. Send the message as a new run.".into()))
}

pub(crate) async fn delete(app: &App, run: &RunRow) -> Result<()> {
    let deleted = app.store.delete_run(run.id).await?;
    deleted.then_some(()).ok_or_else(|| Error::Conflict("The run has not ended. Cancel it first.".into()))
}
