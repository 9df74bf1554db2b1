//! The part of the fold that follows delegated work.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use brocket_protocol::id::EntryId;
use brocket_protocol::journal::Entry;
use brocket_protocol::task::{
    Child, Graph, GraphStep, Subtask, TaskName, TaskOutcome, TaskStart, TaskStatus, TaskStop,
};
use brocket_protocol::time::Timestamp;
use brocket_workflow::Ended;
use serde_json::Value;

use super::{State, StepKind, weight};

/// Every state that a listener gets holds them all.
const MOST_SHOWN: usize = 2000;
const RESULT_CHARS: usize = 1000;
pub(crate) const STOPPED: &str = "It was stopped before it finished.";

/// How far the graph of an open call has come.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Headway {
    pub graph: Arc<Graph>,
    pub ended: BTreeMap<String, Ended>,
    /// The work that has begun and not ended.
    pub legs: BTreeMap<String, Leg>,
    /// The steps that the journal has said anything of.
    pub touched: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Leg {
    /// Its latest start or stop.
    pub entry: EntryId,
    pub at: Timestamp,
    /// Before that entry. A wait for a person does not count.
    pub worked_micros: i64,
    /// Its latest. A step that waits for its approval has none.
    pub start: Option<Arc<TaskStart>>,
    /// `None` while it runs.
    pub stop: Option<Arc<TaskStop>>,
}

impl Leg {
    pub(crate) fn child(&self) -> Option<&Child> {
        self.start.as_ref()?.child.as_ref()
    }
}

pub(crate) fn text_of(output: &Value) -> String {
    output.as_str().map_or_else(|| output.to_string(), str::to_owned)
}

fn waiting(call_id: &str, step: &GraphStep) -> Subtask {
    Subtask {
        task_id: step.id.clone(),
        tool_call_id: call_id.to_owned(),
        step: step.id.clone(),
        agent: step.agent.clone(),
        description: step.description.clone(),
        depends_on: step.depends_on.clone(),
        status: TaskStatus::Waiting,
        thread_id: None,
        run_id: None,
        checkpoint_id: None,
        started_at: None,
        ended_at: None,
        result: None,
        error: None,
        files: Vec::new(),
        usage: None,
    }
}

impl State {
    pub(super) fn plan_tasks(&mut self, graph: &Arc<Graph>) {
        self.weight += 2 * weight(graph);
        let shown = Arc::make_mut(&mut self.rest.tasks);
        shown.drain(..(shown.len() + graph.steps.len()).saturating_sub(MOST_SHOWN).min(shown.len()));
        shown.extend(graph.steps.iter().map(|step| Arc::new(waiting(&graph.call_id, step))));
        let (ended, legs, touched) = Default::default();
        self.round
            .graphs
            .insert(graph.call_id.clone(), Arc::new(Headway { graph: graph.clone(), ended, legs, touched }));
        self.touch("tasks");
    }

    pub(super) fn start_task(&mut self, entry: &Entry, start: &Arc<TaskStart>) {
        let TaskStart { task, child } = &**start;
        let Some((headway, node)) = self.task_mut(task) else { return };
        let worked_micros = headway.legs.get(&task.id).map_or(0, |leg| leg.worked_micros);
        let leg = Leg { entry: entry.id, at: entry.at, worked_micros, start: Some(start.clone()), stop: None };
        headway.legs.insert(task.id.clone(), leg);
        node.status = TaskStatus::Running;
        node.started_at.get_or_insert(entry.at);
        (node.thread_id, node.run_id) = child.as_ref().map(|child| (child.thread.clone(), child.run)).unzip();
    }

    pub(super) fn stop_task(&mut self, entry: &Entry, stop: &Arc<TaskStop>) {
        self.weight += weight(stop);
        stop.spent.iter().for_each(|spent| self.charge_for_task(entry.run, spent));
        let Some((headway, node)) = self.task_mut(&stop.task) else { return };
        let leg = headway.legs.remove(&stop.task.id);
        node.checkpoint_id = stop.checkpoint.or(node.checkpoint_id);
        stop.spent.iter().for_each(|spent| node.usage.get_or_insert_default().add(&spent.usage));
        let failed = |cause: &str, may_retry| Some(Ended::Failed { cause: cause.to_owned(), may_retry });
        let (status, ended) = match &stop.outcome {
            TaskOutcome::Completed { output, files } => {
                (node.result, node.files) = (Some(format!("{:.RESULT_CHARS$}", text_of(output))), files.clone());
                (TaskStatus::Completed, Some(Ended::Done { output: output.clone(), files: files.clone() }))
            }
            TaskOutcome::Failed { cause, may_retry } => (TaskStatus::Failed, failed(cause, *may_retry)),
            TaskOutcome::TimedOut(cause) => (TaskStatus::TimedOut, failed(cause, true)),
            TaskOutcome::Cancelled => (TaskStatus::Cancelled, failed(STOPPED, false)),
            TaskOutcome::Skipped(why) => {
                node.error = Some(why.clone());
                (TaskStatus::Skipped, None)
            }
            TaskOutcome::Asks(_) | TaskOutcome::WantsBudget => {
                let worked = |leg: &Leg| leg.worked_micros + (entry.at.micros() - leg.at.micros()).max(0);
                let (worked_micros, start) = (leg.as_ref().map_or(0, worked), leg.and_then(|leg| leg.start));
                let leg = Leg { entry: entry.id, at: entry.at, worked_micros, start, stop: Some(stop.clone()) };
                headway.legs.insert(stop.task.id.clone(), leg);
                let asks = matches!(stop.outcome, TaskOutcome::Asks(_));
                (if asks { TaskStatus::Paused } else { TaskStatus::Waiting }, None)
            }
        };
        if let Some(Ended::Failed { cause, .. }) = &ended {
            node.error = Some(format!("{cause:.RESULT_CHARS$}"));
        }
        (node.status, node.ended_at) = (status, (!status.is_open()).then_some(entry.at));
        headway.ended.extend(ended.map(|ended| (stop.task.id.clone(), ended)));
    }

    /// The first work of a step takes the place of its waiting node.
    fn task_mut(&mut self, task: &TaskName) -> Option<(&mut Headway, &mut Subtask)> {
        self.step.kind = Some(StepKind::Tools);
        self.touch("tasks");
        let headway = Arc::make_mut(self.round.graphs.get_mut(&task.call_id)?);
        let shown = Arc::make_mut(&mut self.rest.tasks);
        let is_first = headway.touched.insert(task.step.clone());
        let wanted = if is_first { &task.step } else { &task.id };
        let place = match shown.iter().rposition(|node| node.tool_call_id == task.call_id && node.task_id == *wanted) {
            Some(place) => place,
            None => {
                shown.push(waiting(&task.call_id, headway.graph.steps.iter().find(|it| it.id == task.step)?).into());
                shown.len() - 1
            }
        };
        let node = Arc::make_mut(&mut shown[place]);
        (node.task_id, node.agent) = (task.id.clone(), task.agent.clone());
        Some((headway, node))
    }

    /// What is left of one call's graph, or of all, will never run.
    pub(super) fn close_graphs(&mut self, call_id: Option<&str>) {
        let open = self.round.graphs.len();
        self.round.graphs.retain(|id, _| call_id.is_some_and(|closed| closed != id));
        if self.round.graphs.len() < open {
            let is_left = |node: &Subtask| node.status.is_open() && call_id.is_none_or(|id| node.tool_call_id == id);
            for node in Arc::make_mut(&mut self.rest.tasks).iter_mut().filter(|node| is_left(node)) {
                Arc::make_mut(node).status = TaskStatus::Cancelled;
            }
            self.touch("tasks");
        }
    }

    pub(crate) fn task(&self, task: &TaskName) -> Option<&Arc<Subtask>> {
        self.rest.tasks.iter().rev().find(|node| node.tool_call_id == task.call_id && node.task_id == task.id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_tasks_are_shown() {
        let step = |id: u32| GraphStep {
            id: id.to_string(),
            agent: "coder".into(),
            description: String::new(),
            depends_on: Vec::new(),
        };
        let mut state = State::default();
        for (ids, oldest) in [(1..=2000, "1"), (2001..=2001, "2")] {
            let steps = ids.map(step).collect();
            state.plan_tasks(&Arc::new(Graph { call_id: oldest.into(), definition: None, uploads: Vec::new(), steps }));
            assert_eq!((state.rest.tasks.len(), state.rest.tasks[0].task_id.as_str()), (2000, oldest));
        }
    }
}
