//! One attempt at a run: gather what the agent needs, let it drive, and see that the run ends.

use std::sync::Arc;
use std::time::Duration;

use brocket_agent::host::{DISK_FULL, Halt, Journal};
use brocket_agent::{Options, Progress, Run, Start, State, compact_only, drive};
use brocket_protocol::recall::Asker;
use brocket_protocol::run::{CreateRun, RunError};
use brocket_protocol::setup::{RunSetup, SetupRequest};
use brocket_service::trace;
use brocket_store::runtime::{Claim, RunRow};
use tracing::Instrument;

use super::children::Team;
use super::equipment::set_up;
use super::journal::Writer;
use super::memory::Remembered;
use super::patience::{patiently, with_database};
use super::sandbox::Remote;
use super::{Hold, rollback};
use crate::App;
use crate::runs::{self, Context};
use crate::stream::Close;

/// A run whose workers die this often without finishing a step is probably what kills them.
const MAX_ATTEMPTS_A_STEP: u32 = 10;

pub(super) async fn execute(app: &Arc<App>, hold: &Arc<Hold>, run: RunRow, claim: Option<Claim>) {
    let writer = Writer { app: app.clone(), hold: hold.clone(), base: None, files: run.thread.clone() };
    writer.announce(Progress::Started { attempt: run.epoch });
    let mut result = tokio::select! {
        result = attempt(&writer, &run, claim) => result,
        never = writer.flush_for_ever() => match never {},
    };
    // A failure that was recorded can have left children too: this attempt's, or an earlier one's.
    let may_leave_children = run.epoch > 1 || hold.slot.lock().is_none();
    if let Err(Halt::Failed(cause)) = result.clone() {
        tracing::error!(error = cause.message, "the run failed, and its last step is not stored");
        loop {
            result = writer.give_up(cause.clone()).await;
            if !matches!(&result, Err(Halt::Failed(error)) if error.error == DISK_FULL) {
                break;
            }
            // Other writes have used up the reserve. Listeners need not wait until there is room again.
            hold.live.close(Close::Ended(Some(cause.clone())));
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }
    if result == Err(Halt::Lost) {
        result = rollback::if_asked(&writer).await;
    }
    if may_leave_children {
        runs::stop_orphans(app, Some(run.id)).await.ok();
    }
    if let Err(Halt::Failed(error)) = result {
        tracing::error!(error = error.message, "cannot end the run; it goes back to the queue");
    }
}

async fn attempt(writer: &Writer, run: &RunRow, claim: Option<Claim>) -> Result<(), Halt> {
    let (app, hold) = (&writer.app, &writer.hold);
    if run.attempts > MAX_ATTEMPTS_A_STEP {
        let message = format!("The server stopped {MAX_ATTEMPTS_A_STEP} times in one step of this run. See its log.");
        return Err(RunError::new("CrashLoop", message).into());
    }
    let claim = match claim {
        Some(claim) => claim,
        None => with_database(|| app.store.open_claim(run)).await?.ok_or(Halt::Lost)?,
    };
    hold.assistant.get_or_init(|| claim.request.assistant_id.clone());
    let span = tracing::info_span!(
        target: trace::TARGET,
        "run",
        brocket.run_id = %run.id,
        brocket.thread_id = %run.thread,
        brocket.attempt = i64::from(run.epoch),
    );
    let span = trace::resume(span, claim.request.traceparent.as_deref());
    work(writer, run, claim).instrument(span).await
}

async fn work(writer: &Writer, run: &RunRow, claim: Claim) -> Result<(), Halt> {
    let (app, hold) = (&writer.app, &writer.hold);
    let Claim { mut request, head, last_position, remembers, .. } = claim;
    let mut state = patiently(|| app.states.at_head(&run.thread, head)).await?;
    // A run that has written is at the head, wherever it started.
    let earlier = runs::named_checkpoint(request.checkpoint.as_ref(), request.checkpoint_id)
        .filter(|id| run.head.is_none() && state.mark().is_none_or(|mark| mark.id != *id));
    if let Some(checkpoint) = earlier {
        state = patiently(|| app.states.at_checkpoint(&run.thread, checkpoint)).await?;
    }
    let context = Context::of(&request).map_err(|cause| RunError::new("InvalidInput", cause))?;
    let files = request.delegation.as_ref().map_or(&run.thread, |delegation| &delegation.root).clone();
    let writer = Writer { base: head, files, ..writer.clone() };
    let workflow = runs::workflow_turn(&request).map_err(|cause| RunError::new("InvalidInput", cause))?;
    let is_workflow = workflow.is_some();
    request.input = workflow.or(request.input);
    let ready = async {
        let setup = set_up(&writer, setup_request(run, &request, &context, &state, is_workflow)).await?;
        super::approvals::record(&writer, run, &request, &state).await.map(|()| setup)
    };
    let (settings, equipment) = match ready.await {
        Ok(RunSetup { models, equipment }) => {
            (models.map(Arc::new).map_err(|cause| RunError::new("ModelError", cause).into()), Ok(equipment))
        }
        Err(halt) => (Err(halt.clone()), Err(halt)),
    };
    let agent = equipment.as_ref().ok().and_then(|equipment| equipment.agent.as_ref()).map(|agent| agent.name.clone());
    let asker = Asker { user: run.owner, agent, thread: run.thread.clone() };
    let options = Options {
        id: run.id,
        thread: run.thread.clone(),
        settings,
        equipment,
        tool_policy: context.tool_policy,
        egress: context.egress,
        mode: context.mode,
        budget: app.settings.budget,
        team: app.settings.subagents,
        delegation: request.delegation.clone(),
        max_model_calls: app.settings.max_model_calls.get(),
        max_steps: request.config.as_ref().and_then(|config| config.recursion_limit),
        interrupt_before: request.interrupt_before.clone(),
        interrupt_after: request.interrupt_after.clone(),
        cancel: hold.cancel.clone(),
        models: app.models.clone(),
        sandbox: Arc::new(Remote(writer.clone())),
        skills: Arc::new(Remote(writer.clone())),
        web: Arc::new(Remote(writer.clone())),
        mcp: Arc::new(Remote(writer.clone())),
        children: Arc::new(Team { writer: writer.clone(), subgraphs: request.stream_subgraphs == Some(true) }),
        programs: Arc::new(Remote(writer.clone())),
        memory: remembers.then(|| Arc::new(Remembered { writer: writer.clone(), asker }) as _),
        journal: Arc::new(writer),
    };
    let mut agent = Run::new(options, Arc::unwrap_or_clone(state), last_position);
    match runs::compacts(&request) {
        Some(force) => Box::pin(compact_only(&mut agent, force)).await?,
        None => drive(&mut agent, Start { request: &request, rewind: earlier.is_some() }).await?,
    }
    app.states.keep(&run.thread, Arc::new(agent.into_state()));
    if request.delegation.is_none() {
        app.hub.local.memory.notify_one();
    }
    if request.webhook.is_some() {
        app.hub.local.webhooks.notify_one();
    }
    Ok(())
}

/// A run that only carries a turn on keeps that turn's model and agent, unless it names others.
fn setup_request(
    run: &RunRow,
    request: &CreateRun,
    context: &Context,
    state: &State,
    is_workflow: bool,
) -> SetupRequest {
    let carries_on = !brocket_agent::opens_turn(request);
    let mode = if carries_on { context.mode.clone().or(state.mode()) } else { context.mode.clone() };
    let of_parent = request.delegation.as_ref().and_then(|delegation| delegation.model.as_deref());
    SetupRequest {
        user: run.owner,
        model_name: context.model_name.clone(),
        standing_model: state.model().filter(|_| carries_on).or(of_parent).map(str::to_owned),
        agent_name: mode.agent_name,
        delegates: is_workflow || state.is_workflow_turn() || mode.subagent_enabled == Some(true),
        fresh: is_workflow,
    }
}
