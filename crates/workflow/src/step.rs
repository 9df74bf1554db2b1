//! One step, checked and ready to plan.

use std::time::Duration;

use brocket_schema::Schema;
use serde_json::{Map, Value};

use crate::definition::{AtLimit, FallbackText, LoopText, Retry, StepText};
use crate::expression::{Local, Path, Root};
use crate::fault::{Faults, suggest};
use crate::limits::{
    DEFAULT_ITEMS, DEFAULT_PARALLEL, MAX_ATTEMPTS, MAX_DELAY_SECONDS, MAX_ID_CHARS, MAX_ITEMS, MAX_PARALLEL,
    MAX_ROUNDS, MAX_TIMEOUT_SECONDS,
};
use crate::template::Template;

#[derive(Debug, Clone)]
pub struct Step {
    pub id: String,
    pub agent: String,
    pub description: Option<String>,
    /// Declared, or by reference.
    pub depends_on: Vec<String>,
    /// The dependencies that it refers to.
    pub(crate) reads: Vec<String>,
    pub(crate) call: Call,
    pub(crate) files: Option<Template>,
    pub(crate) condition: Option<Template>,
    pub(crate) fan_out: Option<FanOut>,
    pub(crate) rounds: Option<Loop>,
    /// The wait before each attempt.
    pub(crate) delays: Vec<Duration>,
    pub(crate) fallback: Option<Fallback>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) approval: Option<Template>,
}

#[derive(Debug, Clone)]
pub(crate) struct Call {
    pub agent: String,
    pub input: Template,
    pub output_schema: Option<Value>,
}

#[derive(Debug, Clone)]
pub(crate) struct FanOut {
    pub list: Template,
    pub max_items: u32,
    pub max_parallel: u32,
}

#[derive(Debug, Clone)]
pub(crate) struct Loop {
    pub max_rounds: u32,
    pub until: Option<Template>,
    pub check: Option<Call>,
    pub at_limit: AtLimit,
}

#[derive(Debug, Clone)]
pub(crate) enum Fallback {
    Call(Call),
    Output(Template),
}

impl Step {
    /// Each with the field that names it.
    pub(crate) fn agents(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let check = self.rounds.as_ref().and_then(|rounds| rounds.check.as_ref());
        let fallback = if let Some(Fallback::Call(call)) = &self.fallback { Some(call) } else { None };
        let calls = [("agent", Some(&self.call)), ("loop.check.agent", check), ("fallback.agent", fallback)];
        calls.into_iter().filter_map(|(field, call)| Some((field, call?.agent.as_str())))
    }

    pub(crate) fn most_calls(&self) -> u64 {
        let attempts = self.delays.len() as u64;
        let checks = if self.rounds.as_ref().is_some_and(|rounds| rounds.check.is_some()) { attempts } else { 0 };
        let round = attempts + checks + u64::from(matches!(self.fallback, Some(Fallback::Call(_))));
        let rounds = self.rounds.as_ref().map_or(1, |rounds| rounds.max_rounds);
        round * u64::from(rounds) * u64::from(self.fan_out.as_ref().map_or(1, |fan_out| fan_out.max_items))
    }

    pub(crate) fn most_due(&self) -> u64 {
        self.fan_out.as_ref().map_or(1, |fan_out| fan_out.max_parallel.min(fan_out.max_items).into())
    }
}

pub(crate) fn place_of(id: &str) -> String {
    format!("step `{id:.64}`")
}

/// Reads one step, noting its faults. What it gives is of use only if there are none.
pub(crate) struct Reader<'a> {
    place: String,
    ids: &'a [&'a str],
    inputs: &'a Map<String, Value>,
    faults: &'a mut Faults,
    /// Those that the field being read may use.
    locals: Vec<Local>,
    reads: Vec<String>,
}

impl<'a> Reader<'a> {
    pub fn new(place: String, ids: &'a [&'a str], inputs: &'a Map<String, Value>, faults: &'a mut Faults) -> Self {
        Self { place, ids, inputs, faults, locals: Vec::new(), reads: Vec::new() }
    }

    pub fn read(mut self, text: StepText) -> Step {
        // A slash parts the step's id from the rest of a work's id.
        let is_odd = text.id.contains(|character: char| character == '/' || character.is_control());
        if is_odd || text.id.trim().is_empty() || text.id.chars().count() > MAX_ID_CHARS {
            self.fault("id", format!("it must have 1 to {MAX_ID_CHARS} characters on one line, and no `/`"));
        }
        text.depends_on.iter().for_each(|id| self.check_step("depends_on", id));

        // From here on the order matters: each field may use the locals of those before it.
        let condition = text.condition.as_ref().map(|condition| self.bare("if", condition));
        let fan_out = self.fan_out(&text);
        if let Some(rounds) = &text.rounds {
            self.locals.extend([Local::Round, Local::Previous]);
            self.locals.extend(rounds.check.as_ref().map(|_| Local::Check));
        }
        let input = text.input.unwrap_or_else(|| Map::new().into());
        let input = if text.literal { Template::fixed(input) } else { self.template("input", &input) };
        let call = self.call("", text.agent.clone(), input, text.output_schema);
        let files = text.files.map(|files| self.template("files", &files));
        let approval = match text.approval {
            None | Some(Value::Bool(false)) => None,
            Some(Value::Bool(true)) => Some(Template::fixed(format!("Run the step \"{}\"?", text.id).into())),
            Some(question @ Value::String(_)) => Some(self.template("approval", &question)),
            Some(_) => self.refuse("approval", "it must be true, or the question to ask"),
        };
        let fallback = text.fallback.and_then(|fallback| self.fallback(fallback, &call));
        let rounds = text.rounds.map(|rounds| self.rounds(rounds));
        let delays = self.delays(text.retry);
        let timeout =
            text.timeout_seconds.map(|limit| self.within("timeout_seconds", limit, 0.001, MAX_TIMEOUT_SECONDS));

        let mut depends_on = Vec::new();
        text.depends_on.iter().chain(&self.reads).for_each(|id| note(&mut depends_on, id, self.ids));
        Step {
            id: text.id,
            agent: text.agent,
            description: text.description,
            depends_on,
            reads: self.reads,
            call,
            files,
            condition,
            fan_out,
            rounds,
            delays,
            fallback,
            timeout: timeout.map(Duration::from_secs_f64),
            approval,
        }
    }

    fn fan_out(&mut self, text: &StepText) -> Option<FanOut> {
        let list = match &text.for_each {
            None if text.max_items.or(text.max_parallel).is_none() => return None,
            None => return self.refuse("for_each", "`max_items` and `max_parallel` need it"),
            Some(list @ (Value::String(_) | Value::Array(_))) => list,
            Some(_) => return self.refuse("for_each", "it must be a list, or an expression that gives one"),
        };
        let written = list.as_array().map(|items| u32::try_from(items.len().max(1)).unwrap_or(u32::MAX));
        let fan_out = FanOut {
            list: self.bare("for_each", list),
            max_items: self.within("max_items", text.max_items.or(written).unwrap_or(DEFAULT_ITEMS), 1, MAX_ITEMS),
            max_parallel: self.within("max_parallel", text.max_parallel.unwrap_or(DEFAULT_PARALLEL), 1, MAX_PARALLEL),
        };
        self.locals.extend([Local::Item, Local::Index]);
        Some(fan_out)
    }

    fn fallback(&mut self, text: FallbackText, main: &Call) -> Option<Fallback> {
        self.locals.push(Local::Error);
        let fallback = match (text.agent, text.input, text.output) {
            (None, None, Some(output)) => Some(Fallback::Output(self.template("fallback.output", &output))),
            (None, None, None) | (_, _, Some(_)) => {
                self.refuse("fallback", "give `agent` or `input`, or else only `output`")
            }
            (agent, input, None) => {
                let input = input.map_or_else(|| main.input.clone(), |input| self.template("fallback.input", &input));
                let call = self.call("fallback.", agent.unwrap_or_else(|| main.agent.clone()), input, None);
                Some(Fallback::Call(Call { output_schema: main.output_schema.clone(), ..call }))
            }
        };
        self.locals.pop();
        fallback
    }

    fn rounds(&mut self, text: LoopText) -> Loop {
        self.locals.push(Local::Output);
        let check = text.check.map(|check| {
            let input = self.template("loop.check.input", &check.input);
            self.call("loop.check.", check.agent, input, check.output_schema)
        });
        Loop {
            max_rounds: self.within("loop.max_rounds", text.max_rounds, 1, MAX_ROUNDS),
            until: text.until.map(|until| self.bare("loop.until", &until.into())),
            check,
            at_limit: text.at_limit,
        }
    }

    fn delays(&mut self, retry: Option<Retry>) -> Vec<Duration> {
        let mut delays = vec![Duration::ZERO];
        let Some(retry) = retry else { return delays };
        let mut delay = self.within("retry.delay_seconds", retry.delay_seconds.unwrap_or(1.0), 0.0, MAX_DELAY_SECONDS);
        let backoff = self.within("retry.backoff", retry.backoff.unwrap_or(2.0), 1.0, 10.0);
        for _ in 1..self.within("retry.max_attempts", retry.max_attempts, 1, MAX_ATTEMPTS) {
            delays.push(Duration::from_secs_f64(delay));
            delay = (delay * backoff).min(MAX_DELAY_SECONDS);
        }
        delays
    }

    fn call(&mut self, prefix: &str, agent: String, input: Template, output_schema: Option<Value>) -> Call {
        if agent.trim().is_empty() {
            self.fault(&format!("{prefix}agent"), "it is empty");
        }
        if let Some(Err(cause)) = output_schema.as_ref().map(Schema::new) {
            self.fault(&format!("{prefix}output_schema"), cause);
        }
        Call { agent, input, output_schema }
    }

    fn template(&mut self, field: &str, value: &Value) -> Template {
        Template::read(value, field, &mut |field, path| self.check_path(field, path))
    }

    fn bare(&mut self, field: &str, value: &Value) -> Template {
        if field == "if" && !(value.is_string() || value.is_boolean()) {
            self.fault(field, "it must be an expression, such as `steps.count.output.rows > 0`");
        }
        Template::read_bare(value, field, &mut |field, path| self.check_path(field, path))
    }

    fn check_path(&mut self, field: &str, path: Result<&Path, String>) {
        let path = match path {
            Ok(path) => path,
            Err(cause) => return self.fault(field, cause),
        };
        match &path.root {
            Root::Input(name) if !self.inputs.contains_key(name) => {
                let hint = suggest(name, self.inputs.keys().map(String::as_str));
                self.fault(field, format!("no input `{name:.64}` is declared under `inputs`{hint}"));
            }
            Root::Output(id) | Root::Files(id) => {
                self.check_step(field, id);
                note(&mut self.reads, id, self.ids);
            }
            Root::Local(local) if !self.locals.contains(local) => {
                let home = match local {
                    Local::Item | Local::Index => "for the items of a step with `for_each`, and not in its `if`",
                    Local::Round | Local::Previous => "in the rounds of a step with `loop`",
                    Local::Output => "in `loop.until` and `loop.check`",
                    Local::Check => "in the rounds of a step with `loop.check`",
                    Local::Error => "in `fallback`",
                };
                self.fault(field, format!("`{}` has a value only {home}", path.text));
            }
            Root::Input(_) | Root::Local(_) | Root::Uploads => {}
        }
    }

    fn check_step(&mut self, field: &str, id: &str) {
        if !self.ids.contains(&id) && !self.faults.is_full() {
            self.fault(field, format!("there is no step `{id:.64}`{}", suggest(id, self.ids.iter().copied())));
        }
    }

    fn within<T: PartialOrd + Copy + std::fmt::Display>(&mut self, field: &str, value: T, least: T, most: T) -> T {
        if (least..=most).contains(&value) {
            return value;
        }
        self.fault(field, format!("it must be from {least} to {most}"));
        least
    }

    fn refuse<T>(&mut self, field: &str, message: &str) -> Option<T> {
        self.fault(field, message);
        None
    }

    fn fault(&mut self, field: &str, message: impl std::fmt::Display) {
        self.faults.add(&self.place, field, message);
    }
}

fn note(noted: &mut Vec<String>, id: &String, known: &[&str]) {
    if known.contains(&id.as_str()) && !noted.contains(id) {
        noted.push(id.clone());
    }
}
