//! The format as it is written. The published JSON Schema comes from these types, their comments included.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::limits::{MAX_ATTEMPTS, MAX_ITEMS, MAX_PARALLEL, MAX_ROUNDS, MAX_STEPS};

pub fn json_schema() -> Value {
    schemars::schema_for!(Definition).to_value()
}

/// Steps that agents perform. A step starts as soon as those that it depends on have ended.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a mapping with `steps`")]
#[schemars(title = "Brocket workflow")]
pub(crate) struct Definition {
    /// Where an editor finds this schema.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    pub name: Option<String>,
    pub description: Option<String>,
    // Inputs and steps are read one by one, so that a fault in one does not hide those in the next.
    /// What a run is given, by name.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Input>")]
    pub inputs: Map<String, Value>,
    #[schemars(with = "Vec<StepText>", length(min = 1, max = MAX_STEPS))]
    pub steps: Vec<Value>,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a mapping such as {type: string}")]
pub struct Input {
    #[serde(rename = "type", default)]
    pub kind: InputKind,
    pub description: Option<String>,
    pub default: Option<Value>,
    /// True unless there is a default. An input that is left out is null.
    required: Option<bool>,
    /// The only values that it may have.
    #[serde(default)]
    pub choices: Vec<Value>,
}

impl Input {
    pub fn is_required(&self) -> bool {
        self.default.is_none() && self.required != Some(false)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum InputKind {
    #[default]
    String,
    Number,
    Integer,
    Boolean,
    Array,
    Object,
    /// An upload. Its value is the file's path.
    File,
    /// Several uploads, as a list of paths.
    Files,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a mapping with `id`, `agent` and `input`")]
#[schemars(rename = "Step")]
pub(crate) struct StepText {
    /// Unique in the workflow.
    pub id: String,
    /// The name of a program agent or a model agent.
    pub agent: String,
    pub description: Option<String>,
    /// A program's parameters, or a model agent's prompt. Its strings may hold references such as
    /// ${{ inputs.topic }} and ${{ steps.ID.output.field }}.
    pub input: Option<Value>,
    /// Passes `input` as it is, reading no references in it.
    #[serde(default)]
    pub literal: bool,
    /// Steps to wait for, besides those that this one refers to.
    #[serde(default)]
    pub depends_on: Vec<String>,
    /// The files that the step may read. By default: the uploads, and the files of the steps that it depends on.
    pub files: Option<Value>,
    /// An expression. When it is false, the step is skipped.
    #[serde(rename = "if")]
    #[schemars(extend("type" = ["string", "boolean", "null"]))]
    pub condition: Option<Value>,
    /// A list, or an expression that gives one. The step runs for each `item`, and its output is the list of theirs.
    #[schemars(extend("type" = ["string", "array", "null"]))]
    pub for_each: Option<Value>,
    /// A longer `for_each` list fails the step. 100 by default.
    #[schemars(range(min = 1, max = MAX_ITEMS))]
    pub max_items: Option<u32>,
    /// How many items are under way at once. 16 by default.
    #[schemars(range(min = 1, max = MAX_PARALLEL))]
    pub max_parallel: Option<u32>,
    #[serde(rename = "loop")]
    pub rounds: Option<LoopText>,
    pub retry: Option<Retry>,
    pub fallback: Option<FallbackText>,
    /// For each attempt.
    pub timeout_seconds: Option<f64>,
    /// True, or the question to ask: a person must agree before the step runs.
    #[schemars(extend("type" = ["string", "boolean", "null"]))]
    pub approval: Option<Value>,
    /// A JSON Schema that the agent's output must fit. With one, a model agent answers in JSON.
    pub output_schema: Option<Value>,
}

/// Repeats the step. Its input may use `round` (from 1) and `previous`, the output of the round before.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a mapping with `max_rounds` and `until`")]
#[schemars(rename = "Loop")]
pub(crate) struct LoopText {
    #[schemars(range(min = 1, max = MAX_ROUNDS))]
    pub max_rounds: u32,
    /// An expression on the round's `output` and `check`. The loop ends when it is true.
    pub until: Option<String>,
    pub check: Option<CheckText>,
    #[serde(default)]
    pub at_limit: AtLimit,
}

/// A second agent that judges each round's `output`. Its own output is `check`, in `until` and in the next round.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a mapping with `agent` and `input`")]
#[schemars(rename = "Check")]
pub(crate) struct CheckText {
    pub agent: String,
    pub input: Value,
    pub output_schema: Option<Value>,
}

/// What happens when `until` is still false after the last round: the step fails, or keeps that round's output.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum AtLimit {
    #[default]
    Fail,
    Keep,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a mapping such as {max_attempts: 3}")]
pub(crate) struct Retry {
    /// The first attempt counts.
    #[schemars(range(min = 1, max = MAX_ATTEMPTS))]
    pub max_attempts: u32,
    /// The wait before the second attempt. 1 by default.
    pub delay_seconds: Option<f64>,
    /// Each further wait is this many times the last. 2 by default.
    pub backoff: Option<f64>,
}

/// When the last attempt fails: another `agent`, another `input` or both, or else a fixed `output`. Each may use `error`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a mapping with `agent`, `input` or `output`")]
#[schemars(rename = "Fallback")]
pub(crate) struct FallbackText {
    pub agent: Option<String>,
    pub input: Option<Value>,
    pub output: Option<Value>,
}
