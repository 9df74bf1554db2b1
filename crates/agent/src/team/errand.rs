//! One stretch of a task's work, from a start in the journal to what its stop will say.

use std::sync::Arc;
use std::time::Duration;

use brocket_protocol::Object;
use brocket_protocol::journal::Event;
use brocket_protocol::message::Message;
use brocket_protocol::mode::Mode;
use brocket_protocol::run::{Command, CreateRun};
use brocket_protocol::task::{Child, Delegation, TaskName, TaskOutcome, TaskStop};
use brocket_protocol::time::Timestamp;
use brocket_protocol::values::ActionRequest;
use brocket_schema::Schema;
use brocket_workflow::{Ended, Work};
use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::board::{Board, Shape};
use crate::context::tokens;
use crate::host::{ChildEnd, ChildRun, Halt, Outcome, ProgramCall, ProgramEnd};
use crate::middleware::quoted;
use crate::state::{Headway, Leg, text_of};
use crate::{Run, projection};

/// For the results of all its dependencies.
const RESULTS_TOKENS: u32 = 24_000;
const MOST_FILES_NAMED: usize = 50;

pub(super) struct Errand<'a> {
    pub run: &'a Run,
    pub board: &'a Board,
    pub work: &'a Work,
    pub headway: &'a Headway,
    /// An earlier worker may have started it.
    pub repeat: bool,
    pub cancel: CancellationToken,
}

pub(super) struct Back {
    pub stop: TaskStop,
    /// What the parent's journal takes over from the child's.
    pub events: Vec<Event>,
}

impl Back {
    pub(super) fn of(task: TaskName, outcome: TaskOutcome) -> Self {
        Self { stop: TaskStop { task, outcome, checkpoint: None, spent: None }, events: Vec::new() }
    }
}

impl Errand<'_> {
    /// Nothing happens before the future is polled, which must wait for the start's commit.
    pub(super) fn begin(self) -> BoxFuture<'static, Result<Back, Halt>> {
        let leg = &self.headway.legs[&self.work.id];
        let since = Duration::from_micros((Timestamp::now().micros() - leg.at.micros()).max(0).cast_unsigned());
        let delay = if leg.worked_micros == 0 { self.work.delay.saturating_sub(since) } else { Duration::ZERO };
        let cancel = self.cancel.clone();
        let work = match leg.child() {
            Some(child) => self.of_child(leg, child, since),
            None => self.of_program(leg),
        };
        Box::pin(async move {
            if !delay.is_zero() {
                cancel.run_until_cancelled(tokio::time::sleep(delay)).await;
            }
            work.await
        })
    }

    /// In a workflow, a step says itself what it wants of earlier ones.
    fn results(&self) -> Object {
        let step = self.board.step(&self.work.step).filter(|_| matches!(self.board.shape, Shape::Tasks(_)));
        let result = |id: &String| match self.headway.ended.get(id)? {
            Ended::Done { output, .. } => Some((id.clone(), output.clone())),
            Ended::Failed { .. } => None,
        };
        step.into_iter().flat_map(|step| &step.depends_on).filter_map(result).collect()
    }

    fn of_program(self, leg: &Leg) -> BoxFuture<'static, Result<Back, Halt>> {
        let (work, programs, task) = (self.work, self.run.options.programs.clone(), self.board.name(self.work));
        let call = ProgramCall {
            key: leg.entry,
            repeat: self.repeat,
            program: work.agent.clone(),
            params: work.input.clone(),
            results: self.results(),
            files: work.files.clone(),
            timeout: work.timeout,
            egress: self.run.state().egress.clone(),
            cancel: self.cancel,
        };
        let schema = work.output_schema.clone();
        Box::pin(async move {
            let outcome = match programs.call(call).await {
                Ok(ProgramEnd::Done { result, files }) => match schema.map(|schema| check(&result, &schema)) {
                    Some(Err(cause)) => failed(format!("Its output does not fit `output_schema`: {cause}")),
                    _ => TaskOutcome::Completed { output: result, files },
                },
                Ok(ProgramEnd::Failed(cause)) => failed(cause),
                Ok(ProgramEnd::TimedOut(cause)) => TaskOutcome::TimedOut(cause),
                Err(Halt::Cancelled) => TaskOutcome::Cancelled,
                Err(halt) => return Err(halt),
            };
            Ok(Back::of(task, outcome))
        })
    }

    fn of_child(self, leg: &Leg, child: &Child, since: Duration) -> BoxFuture<'static, Result<Back, Halt>> {
        let (work, options, task) = (self.work, &self.run.options, self.board.name(self.work));
        let most = Duration::from_secs(options.team.timeout_seconds.get().into());
        let limit = work.timeout.map_or(most, |timeout| timeout.min(most));
        let worked = Duration::from_micros(leg.worked_micros.cast_unsigned());
        let left = (limit + if worked.is_zero() { work.delay } else { Duration::ZERO }).saturating_sub(worked + since);
        let deadline = tokio::time::Instant::now() + left;
        let (children, schema, cancel) =
            (options.children.clone(), work.output_schema.clone(), self.cancel.child_token());
        let (request, child) = (self.request(child), child.clone());
        let run = ChildRun { task: task.clone(), child, request, repeat: self.repeat, cancel: cancel.clone() };
        Box::pin(async move {
            let mut running = children.run(run);
            let (end, is_late) = match tokio::time::timeout_at(deadline, &mut running).await {
                Ok(end) => (end?, false),
                Err(_) => {
                    cancel.cancel();
                    (running.await?, true)
                }
            };
            let outcome = match outcome_of(&end, schema.as_ref()) {
                TaskOutcome::Cancelled if is_late => {
                    let seconds = limit.as_secs_f64();
                    TaskOutcome::TimedOut(format!(
                        "It timed out after {seconds} second{}.",
                        if seconds == 1.0 { "" } else { "s" }
                    ))
                }
                outcome => outcome,
            };
            let (checkpoint, spent) = (end.after.mark().map(|mark| mark.id), end.after.spent_since(&end.before));
            Ok(Back { stop: TaskStop { task, outcome, checkpoint, spent }, events: carried_over(&end) })
        })
    }

    /// The parent's policies hold for the child.
    fn request(&self, child: &Child) -> CreateRun {
        let (run, state) = (self.run, self.run.state());
        let mode = Mode {
            is_plan_mode: None,
            agent_name: Some(self.work.agent.clone()),
            budget: Some(child.budget),
            ..Mode::clone(&state.mode)
        };
        let mut context = json!(mode);
        (context["tool_policy"], context["egress"]) = (json!(state.policy), json!(state.egress));
        let delegation = Delegation {
            root: run.options.delegation.as_ref().map_or(&run.options.thread, |it| &it.root).clone(),
            depth: run.depth() + 1,
            model: run.settings().ok().map(|settings| settings.model.name.clone()),
            output_schema: self.work.output_schema.clone().map(Arc::new),
        };
        let title = self.board.step(&self.work.step).map(|step| &step.description);
        let resume = child.decisions.as_ref().map(|decisions| json!({"decisions": decisions}));
        CreateRun {
            assistant_id: "lead_agent".into(),
            input: resume
                .is_none()
                .then(|| json!({"title": title, "messages": [{"type": "human", "content": self.prompt()}]})),
            command: resume.map(|resume| Command { resume: Some(resume), ..Command::default() }),
            context: context.as_object().cloned(),
            delegation: Some(delegation),
            ..CreateRun::default()
        }
    }

    fn prompt(&self) -> String {
        let (mut parts, results) = (vec![text_of(&self.work.input)], self.results());
        for (id, output) in &results {
            let text = text_of(output);
            let text = tokens::clip(&text, RESULTS_TOKENS / results.len() as u32, "[The middle is left out.]");
            parts.push(format!("<result task={}>\n{text}\n</result>", quoted(id)));
        }
        if !self.work.files.is_empty() {
            let paths: Vec<_> = self.work.files.iter().take(MOST_FILES_NAMED).map(|path| quoted(path)).collect();
            parts.push(format!("<files>\n{}\n</files>", paths.join("\n")));
        }
        parts.extend(self.work.output_schema.iter().map(|schema| {
            format!("<output_schema>\nYour last message must be JSON that fits this, and nothing else.\n{schema}\n</output_schema>")
        }));
        parts.join("\n\n")
    }
}

fn failed(cause: String) -> TaskOutcome {
    TaskOutcome::Failed { cause, may_retry: true }
}

fn check(value: &Value, schema: &Value) -> Result<(), String> {
    Schema::new(schema).map_err(|cause| cause.to_string())?.check(value).map_err(|cause| cause.to_string())
}

/// It may stand in a code fence, or have a sentence around it.
pub(crate) fn answer_as_json(answer: &str, schema: &Value) -> Result<Value, String> {
    let fenced = answer.split("```").nth(1).map(|block| block.strip_prefix("json").unwrap_or(block));
    let between = |open, close| answer.get(answer.find(open)?..=answer.rfind(close)?);
    let mut readings = [Some(answer), fenced, between('{', '}'), between('[', ']')].into_iter().flatten();
    match readings.find_map(|text| serde_json::from_str(text).ok()) {
        Some(value) if schema["type"] != "string" || Value::is_string(&value) => check(&value, schema).map(|()| value),
        _ if schema["type"] == "string" => check(&answer.trim().into(), schema).map(|()| answer.trim().into()),
        _ => Err("it is not JSON".into()),
    }
}

fn outcome_of(ChildEnd { after, outcome, .. }: &ChildEnd, schema: Option<&Value>) -> TaskOutcome {
    match (outcome, after.interrupt()) {
        (Outcome::Cancelled, _) => return TaskOutcome::Cancelled,
        (Outcome::Failed(error), _) => return failed(error.message.clone()),
        (Outcome::Done, Some(interrupt)) => {
            let is_budget = |it: &ActionRequest| it.is_about_the_run() && it.name == ActionRequest::BUDGET_SPENT;
            let wants_budget = interrupt.value.action_requests.iter().all(is_budget);
            return if wants_budget { TaskOutcome::WantsBudget } else { TaskOutcome::Asks(interrupt.value.clone()) };
        }
        (Outcome::Done, None) => {}
    }
    let answer = match after.messages().next_back().map(|message| &**message) {
        Some(Message::Ai(reply)) if projection::call_ids(reply).next().is_none() => reply.body.content.text(),
        _ => {
            return TaskOutcome::Failed {
                cause: "The user ended it before it had an answer.".into(),
                may_retry: false,
            };
        }
    };
    let output = match schema.map(|schema| answer_as_json(&answer, schema)) {
        None => answer.trim().into(),
        Some(Ok(output)) => output,
        Some(Err(cause)) => {
            return failed(format!("Its answer does not fit `output_schema`, also after repairs: {cause}"));
        }
    };
    TaskOutcome::Completed { output, files: after.rest.artifacts.to_vec() }
}

fn carried_over(ChildEnd { before, after, .. }: &ChildEnd) -> Vec<Event> {
    let is_new = |path: &&String| !before.rest.artifacts.contains(path);
    let presented: Vec<_> = after.rest.artifacts.iter().filter(is_new).cloned().collect();
    let answer = after.messages().next_back().map(|message| message.body().content.text()).unwrap_or_default();
    let sources = after.sources_behind(&answer);
    let sources = (!sources.is_empty()).then_some(Event::Sources(sources));
    (!presented.is_empty()).then_some(Event::Presented(presented)).into_iter().chain(sources).collect()
}
