//! The start of a run: its input or command goes into the journal, once.

use brocket_protocol::journal::{Event, Update};
use brocket_protocol::run::CreateRun;
use brocket_protocol::values::{Decision, Interrupt};
use serde::Deserialize;
use serde_json::Value;

use crate::host::Halt;
use crate::middleware::{self, MIDDLEWARE};
use crate::run::failure;
use crate::{Action, Run, State, StepKind, input, next_action, step, team};

const END: &str = "__end__";

pub struct Start<'a> {
    pub request: &'a CreateRun,
    /// The run's state is an earlier checkpoint, not the thread's head.
    pub rewind: bool,
}

struct Opening {
    update: Option<Update>,
    decisions: Vec<(String, Decision)>,
    dismiss: bool,
}

/// Whether it writes messages. Any other run carries a turn on.
pub fn opens_turn(request: &CreateRun) -> bool {
    let update = request.command.as_ref().and_then(|command| command.update.as_ref());
    let mut messages = request.input.iter().chain(update).map(|written| &written["messages"]);
    messages.any(|messages| !messages.is_null() && messages.as_array().is_none_or(|listed| !listed.is_empty()))
}

/// The decisions that it brings to the state's pause, by call id. A request that will be refused has none.
pub fn answers(request: &CreateRun, state: &State) -> Vec<(String, Decision)> {
    read(request, state).map(|opening| opening.decisions).unwrap_or_default()
}

pub(crate) async fn open(run: &mut Run, start: Start<'_>) -> Result<(), Halt> {
    if run.state().run.as_ref().is_some_and(|progress| progress.id == Some(run.options.id)) {
        if next_action(run.state()) == Action::CallModel {
            step::withdraw_reply(run);
        }
        return Ok(());
    }
    let opening = read(start.request, run.state()).map_err(|cause| failure("InvalidInput", cause))?;
    run.opens_turn = opens_turn(start.request);
    // Input is stored even if the run can go no further, so that it need not be typed again. Without
    // any, such a run leaves the thread as it is, a pause included.
    let only_carries_on = opening.update.is_none() && !opening.dismiss;
    if only_carries_on {
        run.equipment()?;
    }
    if only_carries_on && !run.state().is_workflow_turn() {
        run.settings()?;
    }
    run.open(start.rewind);
    let prepared = prepare(run).await;
    if only_carries_on {
        prepared.clone()?;
    }
    run.stage(Event::RunStarted);
    if !opening.decisions.is_empty() {
        run.stage(Event::Decided(opening.decisions));
    }
    if only_carries_on {
        run.show_state();
        return Ok(());
    }
    if opening.dismiss {
        team::wind_up(run);
        middleware::answer_open_calls(run, "Not run: the user ended the turn.");
    }
    if let Some(update) = opening.update {
        team::stage_written(run, update);
    }
    if opening.dismiss {
        run.stage(Event::Dismissed);
    }
    middleware::close_step(run, StepKind::Input, prepared).await
}

async fn prepare(run: &mut Run) -> Result<(), Halt> {
    for layer in MIDDLEWARE {
        layer.before_run(run).await?;
    }
    Ok(())
}

fn read(request: &CreateRun, state: &State) -> Result<Opening, String> {
    let command = request.command.clone().unwrap_or_default();
    let update = match (input::update(request.input.as_ref(), state)?, input::update(command.update.as_ref(), state)?) {
        (Some(_), Some(_)) => return Err("Send `input` or `command.update`, not both.".into()),
        (input, update) => input.or(update),
    };
    let dismiss = match command.goto.as_ref().map(|goto| goto.get(0).unwrap_or(goto)) {
        None => false,
        Some(Value::Array(none)) if none.is_empty() => false,
        Some(target) if target == END => true,
        Some(_) => return Err(format!("`command.goto` can only be \"{END}\": the messages decide the next step.")),
    };
    let decisions = match (&command.resume, state.interrupt()) {
        (None, _) => Vec::new(),
        (Some(_), _) if dismiss => Vec::new(),
        (Some(_), Some(_)) if update.as_ref().is_some_and(|update| !update.messages.is_empty()) => {
            return Err("New messages would abandon the calls being decided. Resume first, then send them.".into());
        }
        (Some(resume), Some(interrupt)) => decisions(resume, interrupt)?,
        (Some(_), None) if state.is_paused() => Vec::new(),
        (Some(_), None) => return Err("There is nothing to resume: the thread is not waiting for a decision.".into()),
    };
    Ok(Opening { update, decisions, dismiss })
}

fn decisions(resume: &Value, interrupt: &Interrupt) -> Result<Vec<(String, Decision)>, String> {
    let answer = resume.get(&interrupt.id).unwrap_or(resume);
    let listed = match answer.get("decisions").unwrap_or(answer) {
        Value::Array(listed) => listed.as_slice(),
        bare if bare.get("type").is_some() => std::slice::from_ref(bare),
        Value::Object(by_id) if by_id.values().any(|answer| answer.get("decisions").is_some()) => {
            let id = &interrupt.id;
            return Err(format!("That question is no longer open. The thread now waits on the one with the id {id}."));
        }
        _ => {
            let id = &interrupt.id;
            return Err(format!(
                "`command.resume` must be {{\"decisions\": […]}}, by itself or under the id of the waiting interrupt, {id}."
            ));
        }
    };
    let requests = &interrupt.value.action_requests;
    if listed.len() != requests.len() {
        let (waiting, sent) = (requests.len(), listed.len());
        return Err(format!("Send one decision for each waiting call, in order: {waiting} waiting, {sent} sent."));
    }
    let read = |(index, decision)| {
        Decision::deserialize(decision).map_err(|cause| format!("Decision {} is wrong: {cause}.", index + 1))
    };
    let decisions = listed.iter().enumerate().map(read).collect::<Result<Vec<_>, _>>()?;
    Ok(requests.iter().map(|request| request.tool_call_id.clone()).zip(decisions).collect())
}
