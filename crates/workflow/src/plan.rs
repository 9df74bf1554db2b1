//! Which work is due, given the work that has ended. The same endings always give the same plan, and work that is due
//! stays due, unchanged, until it ends.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use serde_json::Value;

use crate::definition::AtLimit;
use crate::expression::Local;
use crate::fault::kind_of;
use crate::inputs::{Bound, find_upload};
use crate::scope::{Gap, Product, Scope, as_text};
use crate::step::{Call, Fallback, FanOut, Step};

/// One call of an agent.
#[derive(Debug, Clone, PartialEq)]
pub struct Work {
    /// The step's id, and after it whichever apply of `/item-N`, `/round-N`, `/check`, `/try-N` and `/fallback`.
    pub id: String,
    pub step: String,
    pub agent: String,
    pub input: Value,
    pub files: Vec<String>,
    pub output_schema: Option<Value>,
    pub timeout: Option<Duration>,
    /// To wait before it starts.
    pub delay: Duration,
    /// The question that a person must say yes to first.
    pub approval: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Ended {
    Done {
        output: Value,
        files: Vec<String>,
    },
    Failed {
        cause: String,
        /// False rules out the fallback too, as after a rejected approval.
        may_retry: bool,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub enum StepState {
    Waiting,
    Active,
    Done(Value),
    Failed(String),
    Skipped(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Plan {
    /// Due and not ended, whether it has started or not. With none, the run is over.
    pub work: Vec<Work>,
    pub steps: Vec<(String, StepState)>,
}

/// Why a step has no product, yet or at all.
enum Stop {
    Active,
    Failed(String),
    Skipped(String),
}

fn stop_in(field: &'static str) -> impl Fn(Gap) -> Stop {
    move |gap| match gap {
        Gap::Skipped(id) => Stop::Skipped(format!("`{id}` was skipped")),
        Gap::Missing(cause) | Gap::Wrong(cause) => Stop::Failed(format!("in `{field}`, {cause}")),
    }
}

impl Bound {
    pub fn plan(&self, ended: &BTreeMap<String, Ended>) -> Plan {
        let mut plan = Plan { work: Vec::new(), steps: Vec::new() };
        let (mut done, mut open) = (HashMap::new(), HashSet::new());
        // From a step that failed, or that a failure has skipped, to the step that failed.
        let mut broken: HashMap<&str, &str> = HashMap::new();
        for step in self.workflow.steps() {
            let id = step.id.as_str();
            let needs = || step.depends_on.iter().map(String::as_str);
            // A skipped step waits for the rest too, so that the cause does not depend on which failure came first.
            let state = if needs().any(|other| open.contains(other)) {
                StepState::Waiting
            } else if let Some(&failed) = needs().find_map(|other| broken.get(other)) {
                broken.insert(id, failed);
                StepState::Skipped(format!("`{failed}` failed"))
            } else {
                let scope = Scope { inputs: &self.inputs, uploads: &self.uploads, done: &done, locals: [None; 7] };
                match (Planner { step, ended, work: &mut plan.work }).step(scope) {
                    Ok(product) => {
                        let output = product.output.clone().into_owned();
                        done.insert(id, product);
                        StepState::Done(output)
                    }
                    Err(Stop::Active) => StepState::Active,
                    Err(Stop::Skipped(why)) => StepState::Skipped(why),
                    Err(Stop::Failed(cause)) => {
                        broken.insert(id, id);
                        StepState::Failed(cause)
                    }
                }
            };
            if matches!(state, StepState::Waiting | StepState::Active) {
                open.insert(id);
            }
            plan.steps.push((step.id.clone(), state));
        }
        plan
    }
}

struct Planner<'a, 'w> {
    step: &'a Step,
    ended: &'a BTreeMap<String, Ended>,
    work: &'w mut Vec<Work>,
}

/// The place of a call in its step.
#[derive(Clone, Copy)]
struct Turn<'s> {
    id: &'s str,
    scope: Scope<'s>,
    /// Made earlier in the same loop.
    files: &'s [String],
    may_ask: bool,
}

/// The cause of an agent's failure, and whether something else may be tried.
type Failure<'a> = (&'a str, bool);

impl<'a> Planner<'a, '_> {
    fn step(&mut self, scope: Scope<'_>) -> Result<Product<'a>, Stop> {
        let step = self.step;
        // For a step that refers to others, it is the references that decide: `??` may stand in for a skipped step.
        if let Some(first) = step.depends_on.first()
            && step.reads.is_empty()
            && !step.depends_on.iter().any(|id| scope.done.contains_key(id.as_str()))
        {
            return Err(stop_in("depends_on")(Gap::Skipped(first.clone())));
        }
        if let Some(condition) = &step.condition
            && !scope.holds(condition).map_err(stop_in("if"))?
        {
            return Err(Stop::Skipped("its condition is false".into()));
        }
        match &step.fan_out {
            Some(fan_out) => self.items(fan_out, scope),
            None => self.rounds(&step.id, scope),
        }
    }

    fn items(&mut self, fan_out: &FanOut, scope: Scope<'_>) -> Result<Product<'a>, Stop> {
        let list = scope.borrow(&fan_out.list).map_err(stop_in("for_each"))?;
        let items =
            list.as_array().ok_or_else(|| Stop::Failed(format!("`for_each` gave {}, not a list", kind_of(&list))))?;
        if items.len() > fan_out.max_items as usize {
            let (count, most) = (items.len(), fan_out.max_items);
            return Err(Stop::Failed(format!("`for_each` gave {count} items, and `max_items` is {most}")));
        }
        let (mut products, mut first_stop, mut active) = (Vec::new(), None, 0);
        for (index, item) in items.iter().enumerate() {
            let (id, number) = (format!("{}/item-{index}", self.step.id), index.into());
            match self.rounds(&id, scope.with(Local::Item, Some(item)).with(Local::Index, Some(&number))) {
                Ok(product) => products.push(product),
                Err(Stop::Active) => active += 1,
                Err(Stop::Failed(cause)) if !matches!(first_stop, Some(Stop::Failed(_))) => {
                    first_stop = Some(Stop::Failed(format!("item {index}: {cause}")));
                }
                Err(stop) => first_stop = first_stop.or(Some(stop)),
            }
            if active == fan_out.max_parallel {
                break;
            }
        }
        match first_stop {
            _ if active > 0 => Err(Stop::Active),
            Some(stop) => Err(stop),
            None => Ok(Product {
                files: products.iter().flat_map(|product| product.files.iter().cloned()).collect(),
                output: Cow::Owned(products.into_iter().map(|product| product.output.into_owned()).collect()),
            }),
        }
    }

    fn rounds(&mut self, id: &str, scope: Scope<'_>) -> Result<Product<'a>, Stop> {
        let Some(rounds) = &self.step.rounds else { return self.round(Turn { id, scope, files: &[], may_ask: true }) };
        let (mut last, mut check): (Option<Product<'a>>, Option<Product<'a>>) = (None, None);
        for round in 1..=rounds.max_rounds {
            let (id, number) = (if round == 1 { id.to_owned() } else { format!("{id}/round-{round}") }, round.into());
            let in_round = |stop| match stop {
                Stop::Failed(cause) => Stop::Failed(format!("round {round}: {cause}")),
                other => other,
            };
            let scope = scope.with(Local::Round, Some(&number));
            let scope = scope.with(Local::Previous, last.as_ref().map(|last| &*last.output));
            let scope = scope.with(Local::Check, check.as_ref().map(|check| &*check.output));
            let files = last.as_ref().map_or(&[][..], |last| &last.files);
            let product = self.round(Turn { id: &id, scope, files, may_ask: true }).map_err(in_round)?;

            let scope = scope.with(Local::Output, Some(&product.output));
            let verdict = rounds.check.as_ref().map(|call| {
                let turn = Turn { id: &format!("{id}/check"), scope, files: &product.files, may_ask: false };
                self.attempts(call, turn)?.map_err(|(cause, _)| Stop::Failed(format!("its check failed: {cause}")))
            });
            let verdict = verdict.transpose().map_err(in_round)?;
            let scope = scope.with(Local::Check, verdict.as_ref().map(|verdict| &*verdict.output));
            if let Some(until) = &rounds.until
                && scope.holds(until).map_err(stop_in("loop.until"))?
            {
                return Ok(product);
            }
            (last, check) = (Some(product), verdict);
        }
        last.filter(|_| rounds.until.is_none() || rounds.at_limit == AtLimit::Keep)
            .ok_or_else(|| Stop::Failed(format!("`until` was still false after round {}", rounds.max_rounds)))
    }

    fn round(&mut self, turn: Turn<'_>) -> Result<Product<'a>, Stop> {
        let step = self.step;
        let (cause, fallback) = match (self.attempts(&step.call, turn)?, &step.fallback) {
            (Ok(product), _) => return Ok(product),
            (Err((cause, true)), Some(fallback)) => (cause, fallback),
            (Err((cause, _)), _) => return Err(Stop::Failed(cause.into())),
        };
        let error = cause.into();
        let scope = turn.scope.with(Local::Error, Some(&error));
        let outcome = match fallback {
            Fallback::Output(output) => (scope.render(output).map_err(stop_in("fallback.output")))
                .map(|output| Product { output: Cow::Owned(output), files: Cow::Borrowed(&[]) }),
            Fallback::Call(call) => {
                let turn = Turn { id: &format!("{}/fallback", turn.id), scope, files: turn.files, may_ask: false };
                self.attempt(call, turn, Duration::ZERO)
                    .and_then(|end| end.map_err(|(cause, _)| Stop::Failed(cause.into())))
            }
        };
        outcome.map_err(|stop| match stop {
            Stop::Active => Stop::Active,
            Stop::Failed(second) | Stop::Skipped(second) => {
                Stop::Failed(format!("{cause}; its fallback failed too: {second}"))
            }
        })
    }

    fn attempts(&mut self, call: &Call, turn: Turn<'_>) -> Result<Result<Product<'a>, Failure<'a>>, Stop> {
        let mut end = self.attempt(call, turn, Duration::ZERO)?;
        for (index, delay) in self.step.delays.iter().enumerate().skip(1) {
            if let Err((_, true)) = end {
                let id = format!("{}/try-{}", turn.id, index + 1);
                end = self.attempt(call, Turn { id: &id, may_ask: false, ..turn }, *delay)?;
            }
        }
        Ok(end)
    }

    fn attempt(
        &mut self,
        call: &Call,
        turn: Turn<'_>,
        delay: Duration,
    ) -> Result<Result<Product<'a>, Failure<'a>>, Stop> {
        match self.ended.get(turn.id) {
            Some(Ended::Done { output, files }) => {
                return Ok(Ok(Product { output: Cow::Borrowed(output), files: Cow::Borrowed(files) }));
            }
            Some(Ended::Failed { cause, may_retry }) => return Ok(Err((cause, *may_retry))),
            None => {}
        }
        let question = self.step.approval.as_ref().filter(|_| turn.may_ask).map(|question| turn.scope.render(question));
        let work = Work {
            id: turn.id.to_owned(),
            step: self.step.id.clone(),
            agent: call.agent.clone(),
            input: turn.scope.render(&call.input).map_err(stop_in("input"))?,
            files: self.files(turn)?,
            output_schema: call.output_schema.clone(),
            timeout: self.step.timeout,
            delay,
            approval: question.transpose().map_err(stop_in("approval"))?.map(|question| as_text(&question).into()),
        };
        self.work.push(work);
        Err(Stop::Active)
    }

    fn files(&self, turn: Turn<'_>) -> Result<Vec<String>, Stop> {
        let scope = turn.scope;
        let mut files = Vec::new();
        match &self.step.files {
            Some(listed) => gather(&scope.render(listed).map_err(stop_in("files"))?, scope.uploads, &mut files)?,
            None => {
                let products = self.step.depends_on.iter().filter_map(|id| scope.done.get(id.as_str()));
                files.extend(scope.uploads.iter().chain(products.flat_map(|product| product.files.iter())).cloned());
            }
        }
        files.extend_from_slice(turn.files);
        let mut seen = HashSet::new();
        Ok(files.iter().filter(|file| seen.insert(*file)).cloned().collect())
    }
}

fn gather(listed: &Value, uploads: &[String], files: &mut Vec<String>) -> Result<(), Stop> {
    match listed {
        Value::Null => {}
        Value::String(file) => files.push(find_upload(file, uploads).unwrap_or(file).clone()),
        Value::Array(items) => items.iter().try_for_each(|item| gather(item, uploads, files))?,
        other => return Err(Stop::Failed(format!("`files` gave {}, not a path", kind_of(other)))),
    }
    Ok(())
}
