//! What each piece of due work needs next. It follows from the journal alone.

use brocket_protocol::Object;
use brocket_protocol::message::ToolCall;
use brocket_protocol::policy::Verdict;
use brocket_protocol::setup::Equipment;
use brocket_protocol::task::TaskOutcome;
use brocket_protocol::values::{ActionRequest, ApprovalRequest, Decision, ReviewConfig};
use brocket_workflow::Work;

use super::board::{Board, is_program};
use super::specs::PROGRAM_PREFIX;
use crate::host::Halt;
use crate::middleware::budget;
use crate::state::{Headway, Leg};
use crate::{Run, policy};

pub(super) enum Move {
    /// With the answers to what it asked, if a sub-agent goes on.
    Start(Option<Vec<Decision>>),
    /// It has been started, by this worker or an earlier one.
    Await,
    Stop(TaskOutcome),
    Ask(ApprovalRequest),
}

/// Why no open graph can go on.
pub(crate) enum Standstill {
    Questions(ApprovalRequest),
    Budget,
}

pub(super) fn next_move(run: &Run, equipment: &Equipment, board: &Board, headway: &Headway, work: &Work) -> Move {
    let Some(leg) = headway.legs.get(&work.id) else { return first_move(run, equipment, board, work) };
    let asked = match leg.stop.as_ref().map(|stop| &stop.outcome) {
        None => return Move::Await,
        Some(TaskOutcome::Asks(asked)) => asked,
        Some(_) => return Move::Start(Some(vec![Decision::Approve])),
    };
    let decided =
        (0..asked.action_requests.len()).map(|index| run.state().round.decisions.get(&key(leg, index)).cloned());
    match decided.collect::<Option<Vec<_>>>() {
        None => Move::Ask(as_asked_by_parent(board, work, leg, asked)),
        Some(decisions) if leg.child().is_some() => Move::Start(Some(decisions)),
        Some(decisions) if decisions == [Decision::Approve] => Move::Start(None),
        Some(decisions) => {
            let cause = match decisions.first() {
                Some(Decision::Reject { message: Some(said) }) if !said.trim().is_empty() => {
                    format!("The user rejected it. They said: {said}")
                }
                _ => "The user rejected it.".to_owned(),
            };
            Move::Stop(TaskOutcome::Failed { cause, may_retry: false })
        }
    }
}

/// The policy for a program's tool holds however the program is reached.
fn first_move(run: &Run, equipment: &Equipment, board: &Board, work: &Work) -> Move {
    let verdict = if is_program(equipment, &work.agent) && !board.call.name.starts_with(PROGRAM_PREFIX) {
        let call = ToolCall { name: format!("{PROGRAM_PREFIX}{}", work.agent), args: Object::new(), id: String::new() };
        policy::verdict(&equipment.tool_policy, &call).max(policy::verdict(&run.state().policy, &call))
    } else {
        Verdict::Allow
    };
    let description = match (verdict, &work.approval) {
        (Verdict::Deny, _) => {
            let cause = format!("The tool policy does not allow {PROGRAM_PREFIX}{}.", work.agent);
            return Move::Stop(TaskOutcome::Failed { cause, may_retry: false });
        }
        (_, Some(question)) => question.clone(),
        (Verdict::Ask, None) => format!("The step \"{}\" wants to run {}.", work.step, work.agent),
        (Verdict::Allow, None) => return Move::Start(None),
    };
    let name = ActionRequest::WORKFLOW_STEP.to_owned();
    let args =
        [("step", work.step.as_str().into()), ("agent", work.agent.as_str().into()), ("input", work.input.clone())];
    let args = args.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    let config = ReviewConfig { action_name: name.clone(), allowed_decisions: vec!["approve".into(), "reject".into()] };
    let request = ActionRequest { name, args, description, tool_call_id: String::new(), task_id: None };
    Move::Stop(TaskOutcome::Asks(ApprovalRequest { action_requests: vec![request], review_configs: vec![config] }))
}

/// No later question has the same one, so no answer is used twice.
fn key(leg: &Leg, index: usize) -> String {
    format!("{}/{index}", leg.entry)
}

fn as_asked_by_parent(board: &Board, work: &Work, leg: &Leg, asked: &ApprovalRequest) -> ApprovalRequest {
    let mut asked = asked.clone();
    for (index, request) in asked.action_requests.iter_mut().enumerate() {
        (request.tool_call_id, request.task_id) = (key(leg, index), Some(work.id.clone()));
        if let Some(step) = board.step(&work.step).filter(|_| leg.child().is_some()) {
            request.description = format!("In the task \"{}\": {}", step.description, request.description);
        }
    }
    asked
}

/// The open calls whose graphs are in the journal.
pub(super) fn boards(run: &Run) -> Result<Vec<Board>, Halt> {
    let (equipment, state) = (run.equipment()?, run.state());
    let calls = state.open_calls().valid.into_iter().filter(|call| state.round.graphs.contains_key(&call.id));
    Ok(calls.filter_map(|call| Board::read(run, equipment, call).ok()).collect())
}

/// `None` while anything can be done without a person.
pub(crate) fn standstill(run: &Run) -> Result<Option<Standstill>, Halt> {
    let (equipment, mut wants_budget) = (run.equipment()?, false);
    let mut all = ApprovalRequest { action_requests: Vec::new(), review_configs: Vec::new() };
    for board in boards(run)? {
        let headway = &run.state().round.graphs[&board.call.id];
        for work in board.plan(&headway.ended).work {
            match next_move(run, equipment, &board, headway, &work) {
                Move::Ask(asked) => {
                    all.action_requests.extend(asked.action_requests);
                    all.review_configs.extend(asked.review_configs);
                }
                Move::Start(_) if !is_program(equipment, &work.agent) && budget::is_spent(run) => wants_budget = true,
                Move::Start(_) | Move::Await | Move::Stop(_) => return Ok(None),
            }
        }
    }
    let asks = !all.action_requests.is_empty();
    Ok(asks.then_some(Standstill::Questions(all)).or(wants_budget.then_some(Standstill::Budget)))
}
