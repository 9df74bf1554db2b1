//! The scheduler: starts each piece of work the moment that it is due and there is room.

use std::collections::HashMap;
use std::sync::Arc;

use brocket_protocol::id::{RunId, ThreadId};
use brocket_protocol::journal::{Event, MessageWrite, Update};
use brocket_protocol::message::{Message, ToolCall};
use brocket_protocol::mode::Budget;
use brocket_protocol::run::CustomEvent;
use brocket_protocol::setup::Equipment;
use brocket_protocol::task::{Child, TaskName, TaskOutcome, TaskStart};
use brocket_protocol::values::Decision;
use brocket_workflow::{Plan, StepState, Work};
use futures_util::future::BoxFuture;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::board::{Board, Shape, is_program};
use super::errand::{Back, Errand};
use super::moves::{self, Move, next_move};
use super::{allowance, report};
use crate::host::Halt;
use crate::run::failure;
use crate::tools::Answer;
use crate::{Progress, Run, step};

/// For one run. Each program has its own limit besides.
const PROGRAMS_AT_ONCE: usize = 16;

struct Scheduler {
    equipment: Arc<Equipment>,
    boards: Vec<Board>,
    /// By call and task. A sub-agent has its share of the budget.
    under_way: HashMap<(String, String), Option<Budget>>,
    /// They wait for the commit of their starts.
    prepared: Vec<BoxFuture<'static, Result<Back, Halt>>>,
    cancel: CancellationToken,
}

/// Runs the graphs of these calls side by side, and answers each. It returns with calls still open when
/// the rest of their work waits for a person.
pub(crate) async fn run_calls(run: &mut Run, calls: &[ToolCall]) -> Result<(), Halt> {
    let (equipment, cancel) = (run.equipment()?.clone(), run.options.cancel.child_token());
    let boards = calls.iter().filter_map(|call| open(run, &equipment, call)).collect();
    let mut scheduler = Scheduler { equipment, boards, under_way: HashMap::new(), prepared: Vec::new(), cancel };
    // Tasks of their own, so that they go on during a commit. Dropping the set ends only the waiting for them.
    let (mut errands, mut result) = (JoinSet::new(), Ok(()));
    loop {
        while scheduler.advance(run) {}
        if scheduler.under_way.is_empty() {
            break;
        }
        run.commit().await?;
        for errand in scheduler.prepared.drain(..) {
            errands.spawn(errand.in_current_span());
        }
        let Some(first) = errands.join_next().await else { break };
        for back in [first].into_iter().chain(std::iter::from_fn(|| errands.try_join_next())) {
            match back.unwrap_or_else(|cause| Err(failure("InternalError", cause))) {
                Ok(back) => scheduler.stop(run, back),
                Err(Halt::Lost) => return Err(Halt::Lost),
                Err(halt) => {
                    scheduler.cancel.cancel();
                    result = result.and(Err(halt));
                }
            }
        }
    }
    if scheduler.cancel.is_cancelled() {
        scheduler.boards.iter().for_each(|board| report::answer(run, board));
    }
    result.and(run.check_cancel())
}

/// Answers the open graphs with what they have so far.
pub(crate) fn wind_up(run: &mut Run) {
    // Without its equipment the run fails anyway, and the calls are left like any that have no result.
    moves::boards(run).iter().flatten().for_each(|board| report::answer(run, board));
}

/// Stages what a person has written. A new message abandons the graphs that wait, and the model must
/// know what they had done, or it would have it done again.
pub(crate) fn stage_written(run: &mut Run, update: Update) {
    let (state, writes) = (run.state(), &update.messages);
    let is_said = |write: &MessageWrite| matches!(write, MessageWrite::Put(put) if matches!(**put, Message::Human(_)));
    if !state.round.graphs.is_empty()
        && !writes.is_empty()
        && writes.iter().all(is_said)
        && state.places_of(writes).is_empty()
    {
        wind_up(run);
    }
    run.stage(Event::Written(update));
}

/// A call that cannot be read is answered, and nothing of it runs.
fn open(run: &mut Run, equipment: &Equipment, call: &ToolCall) -> Option<Board> {
    let is_new = !run.state().round.graphs.contains_key(&call.id);
    if is_new && run.check_cancel().is_err() {
        return None;
    }
    let read = Board::read(run, equipment, call);
    let board = read.map_err(|cause| step::answer(run, &call.id, &call.name, Answer::error(cause))).ok()?;
    if is_new {
        run.stage(Event::ToolStarted { call_id: call.id.clone() });
        run.stage(Event::Delegated(board.graph.clone()));
        let tasks = run.state().rest.tasks.iter().filter(|task| task.tool_call_id == call.id).cloned().collect();
        run.stage_progress(Progress::Custom(CustomEvent::TasksPlanned { tool_call_id: call.id.clone(), tasks }));
    }
    Some(board)
}

impl Scheduler {
    /// Stages all that can happen now, and says whether that may have made more possible.
    fn advance(&mut self, run: &mut Run) -> bool {
        let (mut boards, mut stopped, mut starts) = (std::mem::take(&mut self.boards), false, Vec::new());
        let is_stopping = self.cancel.is_cancelled();
        boards.retain(|board| {
            let plan = board.plan(&run.state().round.graphs[&board.call.id].ended);
            // A task that a cancel has stopped is no failure of its dependents.
            if !is_stopping {
                self.settle(run, board, &plan);
            }
            if plan.work.is_empty() {
                report::answer(run, board);
                return false;
            }
            for work in plan.work {
                if self.under_way.contains_key(&(board.call.id.clone(), work.id.clone())) {
                    continue;
                }
                match next_move(run, &self.equipment, board, &run.state().round.graphs[&board.call.id], &work) {
                    Move::Await => self.prepare(run, board, &work, true),
                    Move::Start(decisions) if !is_stopping => starts.push((board.call.id.clone(), work, decisions)),
                    Move::Stop(outcome) if !is_stopping => {
                        self.stop(run, Back::of(board.name(&work), outcome));
                        stopped = true;
                    }
                    Move::Start(_) | Move::Stop(_) | Move::Ask(_) => {}
                }
            }
            true
        });
        let mut children = starts.iter().filter(|(_, work, _)| !is_program(&self.equipment, &work.agent)).count();
        for (call_id, work, decisions) in starts {
            let Some(board) = boards.iter().find(|board| board.call.id == call_id) else { continue };
            let shares: Vec<_> = self.under_way.values().flatten().copied().collect();
            if is_program(&self.equipment, &work.agent) {
                if self.under_way.len() - shares.len() < PROGRAMS_AT_ONCE {
                    self.start(run, board, &work, None, None);
                }
            } else if let free @ 1.. = run.seats().saturating_sub(shares.len())
                && let Some(share) = allowance::share(run, &shares, free.min(children))
            {
                self.start(run, board, &work, decisions, Some(share));
                children -= 1;
            }
        }
        self.boards = boards;
        stopped
    }

    /// Journals the end of each step that has ended with no work.
    fn settle(&mut self, run: &mut Run, board: &Board, plan: &Plan) {
        for (id, state) in &plan.steps {
            if run.state().round.graphs[&board.call.id].touched.contains(id) {
                continue;
            }
            let outcome = match state {
                StepState::Waiting | StepState::Active => continue,
                StepState::Done(output) => TaskOutcome::Completed { output: output.clone(), files: Vec::new() },
                StepState::Failed(cause) => TaskOutcome::Failed { cause: cause.clone(), may_retry: false },
                StepState::Skipped(why) => TaskOutcome::Skipped(why.clone()),
            };
            let agent = board.step(id).map(|step| step.agent.clone()).unwrap_or_default();
            let task = TaskName { call_id: board.call.id.clone(), id: id.clone(), step: id.clone(), agent };
            self.stop(run, Back::of(task, outcome));
        }
    }

    /// `share` is a sub-agent's.
    fn start(
        &mut self,
        run: &mut Run,
        board: &Board,
        work: &Work,
        decisions: Option<Vec<Decision>>,
        share: Option<Budget>,
    ) {
        let task = board.name(work);
        let followed = if let Shape::One(_, earlier) = &board.shape { earlier.as_ref() } else { None };
        let earlier = run.state().task(&task).filter(|own| own.thread_id.is_some()).or(followed);
        let child = share.map(|budget| Child {
            budget,
            decisions,
            thread: earlier.and_then(|task| task.thread_id.clone()).unwrap_or_else(ThreadId::random),
            run: RunId::random(),
            from: earlier.and_then(|task| task.checkpoint_id),
        });
        run.stage(Event::TaskStarted(Arc::new(TaskStart { task: task.clone(), child })));
        report::started(run, &task);
        self.prepare(run, board, work, false);
    }

    fn prepare(&mut self, run: &Run, board: &Board, work: &Work, repeat: bool) {
        let headway = &*run.state().round.graphs[&board.call.id];
        self.under_way
            .insert((board.call.id.clone(), work.id.clone()), headway.legs[&work.id].child().map(|child| child.budget));
        self.prepared.push(Errand { run, board, work, headway, repeat, cancel: self.cancel.clone() }.begin());
    }

    fn stop(&mut self, run: &mut Run, Back { stop, events }: Back) {
        self.under_way.remove(&(stop.task.call_id.clone(), stop.task.id.clone()));
        let stop = Arc::new(stop);
        for event in events.into_iter().chain([Event::TaskStopped(stop.clone())]) {
            run.stage(event);
        }
        report::stopped(run, &stop);
    }
}
