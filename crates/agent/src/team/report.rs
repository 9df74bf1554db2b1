//! What listeners and the model are told of delegated work.

use std::sync::Arc;

use brocket_protocol::Object;
use brocket_protocol::journal::Event;
use brocket_protocol::run::{CustomEvent, TaskTrouble, TaskUsage};
use brocket_protocol::task::{Subtask, TaskName, TaskOutcome, TaskStatus, TaskStop};
use brocket_workflow::{Ended, StepState};
use serde_json::{Value, json};

use super::board::{Board, Shape};
use crate::middleware::quoted;
use crate::state::{STOPPED, text_of};
use crate::tools::Answer;
use crate::{Progress, Run, step};

pub(super) fn started(run: &mut Run, name: &TaskName) {
    let Some(task) = run.state().task(name).cloned() else { return };
    let (task_id, description) = (task.task_id.clone(), task.description.clone());
    run.stage_progress(Progress::Custom(CustomEvent::TaskStarted { task_id, description, task }));
}

pub(super) fn stopped(run: &mut Run, stop: &TaskStop) {
    let Some(task) = run.state().task(&stop.task).cloned() else { return };
    let task_id = task.task_id.clone();
    let trouble =
        || TaskTrouble { task_id: task_id.clone(), error: task.error.clone().unwrap_or_default(), task: task.clone() };
    let event = match &stop.outcome {
        TaskOutcome::Completed { output, .. } => {
            let usage = task.usage.as_ref().map(|usage| TaskUsage {
                input_tokens: usage.input_tokens,
                output_tokens: usage.output_tokens,
                total_tokens: usage.input_tokens + usage.output_tokens,
            });
            CustomEvent::TaskCompleted { task_id, result: output.clone(), usage, task }
        }
        TaskOutcome::Failed { .. } => CustomEvent::TaskFailed(trouble()),
        TaskOutcome::TimedOut(_) => CustomEvent::TaskTimedOut(trouble()),
        TaskOutcome::Cancelled => CustomEvent::TaskCancelled(trouble()),
        TaskOutcome::Skipped(_) => CustomEvent::TaskSkipped(trouble()),
        TaskOutcome::Asks(_) => CustomEvent::TaskPaused { task_id, task },
        TaskOutcome::WantsBudget => return,
    };
    run.stage_progress(Progress::Custom(event));
}

/// Gives the call its result, however far its graph has come.
pub(super) fn answer(run: &mut Run, board: &Board) {
    let ended = &run.state().round.graphs[&board.call.id].ended;
    let nodes: Vec<_> =
        run.state().rest.tasks.iter().filter(|task| task.tool_call_id == board.call.id).cloned().collect();
    let answer = match &board.shape {
        Shape::One(work, _) => of_one(ended.get(&work.id), nodes.first()),
        Shape::Tasks(_) => {
            let mut steps = board.plan(ended).steps;
            steps.sort_by_key(|(id, _)| board.graph.steps.iter().position(|asked| asked.id == *id));
            of_tasks(steps, &nodes)
        }
        Shape::Workflow(_) => of_workflow(board.plan(ended).steps, &nodes),
    };
    for node in nodes.iter().filter(|node| node.status.is_open()) {
        let task = Arc::new(Subtask { status: TaskStatus::Cancelled, ..Subtask::clone(node) });
        let trouble = TaskTrouble { task_id: task.task_id.clone(), error: STOPPED.into(), task };
        run.stage_progress(Progress::Custom(CustomEvent::TaskCancelled(trouble)));
    }
    step::answer(run, &board.call.id, &board.call.name, answer);
}

fn of_one(ended: Option<&Ended>, node: Option<&Arc<Subtask>>) -> Answer {
    let mut answer = match ended {
        Some(Ended::Done { output, files }) if files.is_empty() => Answer::success(text_of(output)),
        Some(Ended::Done { output, files }) => {
            let files: Vec<_> = files.iter().map(|path| quoted(path)).collect();
            Answer::success(format!("{}\n\n[The user has its files: {}]", text_of(output), files.join(", ")))
        }
        Some(Ended::Failed { cause, .. }) => Answer::error(format!("The task did not complete. {cause}")),
        None => Answer::error(format!("The task did not complete. {STOPPED}")),
    };
    if let Some(node) = node.filter(|node| node.checkpoint_id.is_some()) {
        answer.text += &format!("\n\n[For a follow-up, task_id is {}]", quoted(&node.task_id));
    }
    answer
}

fn of_tasks(steps: Vec<(String, StepState)>, nodes: &[Arc<Subtask>]) -> Answer {
    let ok = steps.iter().all(|(_, state)| matches!(state, StepState::Done(_)));
    let outcome = |(id, state): (String, StepState)| {
        let node = nodes.iter().find(|node| node.step == id);
        let status = node.map(|node| node.status).filter(|status| !status.is_open()).unwrap_or(TaskStatus::Cancelled);
        let mut outcome = json!({"id": id, "status": status});
        match state {
            StepState::Done(output) => outcome["result"] = output,
            StepState::Failed(cause) | StepState::Skipped(cause) => outcome["error"] = cause.into(),
            StepState::Waiting | StepState::Active => outcome["error"] = STOPPED.into(),
        }
        node.iter().filter(|node| !node.files.is_empty()).for_each(|node| outcome["files"] = json!(node.files));
        outcome
    };
    Answer { ok, ..Answer::success(json!({"tasks": steps.into_iter().map(outcome).collect::<Value>()}).to_string()) }
}

fn of_workflow(steps: Vec<(String, StepState)>, nodes: &[Arc<Subtask>]) -> Answer {
    let (mut outputs, mut skipped, mut errors) = (Object::new(), Object::new(), Vec::new());
    let is_cut_short = steps.iter().any(|(_, state)| matches!(state, StepState::Waiting | StepState::Active));
    for (id, state) in steps {
        match state {
            StepState::Done(output) => drop(outputs.insert(id, output)),
            StepState::Skipped(why) => drop(skipped.insert(id, why.into())),
            StepState::Failed(cause) => errors.push(format!("The step {} failed. {cause}", quoted(&id))),
            StepState::Waiting | StepState::Active => {}
        }
    }
    errors.extend(is_cut_short.then(|| "The workflow was stopped before it finished.".to_owned()));
    let files: Vec<_> = nodes.iter().flat_map(|node| &node.files).collect();
    let (mut result, error) = (json!({"outputs": outputs, "skipped": skipped, "files": files}), errors.join("\n"));
    if !errors.is_empty() {
        result["error"] = error.as_str().into();
    }
    Answer {
        ok: errors.is_empty(),
        text: result.to_string(),
        artifact: (!errors.is_empty()).then(|| json!({"error": error})),
        events: vec![Event::Outputs(outputs.into())],
    }
}
