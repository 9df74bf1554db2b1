//! A whole workflow, checked.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::definition::{Definition, Input};
use crate::fault::{Faults, suggest};
use crate::limits::{Allowance, MAX_CALLS, MAX_DUE, MAX_INPUTS, MAX_STEPS, MAX_TEXT_BYTES};
use crate::step::{Reader, Step, place_of};
use crate::{inputs, text};

/// One node of a plain graph. No references are read in its input.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Task {
    pub id: String,
    pub agent: String,
    pub input: Value,
    pub depends_on: Vec<String>,
    pub output_schema: Option<Value>,
}

/// Cheap to clone. It is serialised as its definition.
#[derive(Debug, Clone)]
pub struct Workflow(Arc<Checked>);

#[derive(Debug)]
struct Checked {
    definition: Value,
    name: Option<String>,
    description: Option<String>,
    inputs: Vec<(String, Input)>,
    steps: Vec<Step>,
}

impl Workflow {
    pub fn from_text(text: &str) -> Result<Self, Faults> {
        Self::from_value(&text::parse(text)?)
    }

    pub fn from_value(definition: &Value) -> Result<Self, Faults> {
        let weighed = Allowance(MAX_TEXT_BYTES).weigh(definition, 0);
        weighed.map_err(|excess| Faults::one(format!("the workflow {}", excess.describe(MAX_TEXT_BYTES))))?;
        Self::check(definition.clone())
    }

    pub fn of_tasks(tasks: Vec<Task>) -> Result<Self, Faults> {
        let mut steps: Vec<_> = tasks.iter().map(|task| json!(task)).collect();
        steps.iter_mut().for_each(|step| step["literal"] = true.into());
        Self::check(json!({"steps": steps}))
    }

    pub fn definition(&self) -> &Value {
        &self.0.definition
    }

    pub fn name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    pub fn description(&self) -> Option<&str> {
        self.0.description.as_deref()
    }

    pub fn inputs(&self) -> &[(String, Input)] {
        &self.0.inputs
    }

    /// As they were written, except that each stands after those that it depends on.
    pub fn steps(&self) -> &[Step] {
        &self.0.steps
    }

    /// Fallbacks and the checks of loops included.
    pub fn agents(&self) -> BTreeSet<&str> {
        self.steps().iter().flat_map(Step::agents).map(|(_, agent)| agent).collect()
    }

    pub fn check_agents(&self, known: &[&str]) -> Result<(), Faults> {
        let mut faults = Faults::default();
        for step in self.steps() {
            for (field, agent) in step.agents().filter(|(_, agent)| !known.contains(agent)) {
                let hint = suggest(agent, known.iter().copied());
                faults.add(&place_of(&step.id), field, format!("there is no agent `{agent:.64}`{hint}"));
            }
        }
        faults.or(())
    }

    fn check(definition: Value) -> Result<Self, Faults> {
        let mut faults = Faults::default();
        if !definition.is_object() {
            return Err(Faults::one("a workflow is a mapping with `steps`"));
        }
        let Some(text) = faults.read::<Definition>("", &definition) else { return Err(faults) };
        if !(1..=MAX_STEPS).contains(&text.steps.len()) {
            return Err(Faults::one(format!("there must be 1 to {MAX_STEPS} steps, not {}", text.steps.len())));
        }
        if text.inputs.len() > MAX_INPUTS {
            return Err(Faults::one(format!("there may be {MAX_INPUTS} inputs, not {}", text.inputs.len())));
        }
        let inputs = text.inputs.iter().filter_map(|(name, input)| inputs::read(name, input, &mut faults)).collect();

        let ids: Vec<_> = text.steps.iter().filter_map(|step| step["id"].as_str()).collect();
        let mut steps: Vec<Step> = Vec::new();
        for (index, step) in text.steps.iter().enumerate() {
            let place = step["id"].as_str().map_or_else(|| format!("step {}", index + 1), place_of);
            let Some(written) = faults.read(&place, step) else { continue };
            if steps.iter().any(|earlier| step["id"] == earlier.id) {
                faults.add(&place, "id", "another step has it too");
            }
            steps.push(Reader::new(place, &ids, &text.inputs, &mut faults).read(written));
        }
        check_totals(&steps, &mut faults);
        let steps = in_order(faults.or(steps)?)?;
        Ok(Self(Arc::new(Checked { definition, name: text.name, description: text.description, inputs, steps })))
    }
}

fn check_totals(steps: &[Step], faults: &mut Faults) {
    let calls: u64 = steps.iter().map(Step::most_calls).sum();
    if calls > MAX_CALLS {
        let remedy = "Lower `max_items`, `max_rounds` or `max_attempts`";
        faults.add("", "", format!("a run could make {calls} calls, and {MAX_CALLS} are allowed. {remedy}"));
    }
    let due: u64 = steps.iter().map(Step::most_due).sum();
    if due > MAX_DUE {
        faults.add("", "", format!("the steps' `max_parallel` add up to {due}, and {MAX_DUE} is allowed"));
    }
}

fn in_order(mut left: Vec<Step>) -> Result<Vec<Step>, Faults> {
    let (mut ordered, mut placed) = (Vec::with_capacity(left.len()), BTreeSet::new());
    while let Some(next) = left.iter().position(|step| step.depends_on.iter().all(|id| placed.contains(id))) {
        placed.insert(left[next].id.clone());
        ordered.push(left.remove(next));
    }
    // Each step that is left waits for another that is left, so to follow them leads round a cycle.
    let Some(mut step) = left.first() else { return Ok(ordered) };
    let mut trail = Vec::new();
    while !trail.contains(&&step.id) {
        trail.push(&step.id);
        step = left.iter().find(|other| step.depends_on.contains(&other.id)).unwrap_or(step);
    }
    let cycle = trail.into_iter().skip_while(|id| **id != step.id).chain([&step.id]);
    let cycle: Vec<_> = cycle.map(|id| format!("`{id:.64}`")).collect();
    Err(Faults::one(format!("there is a cycle, in which each waits for the next: {}", cycle.join(" -> "))))
}

impl PartialEq for Workflow {
    fn eq(&self, other: &Self) -> bool {
        self.definition() == other.definition()
    }
}

impl Serialize for Workflow {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.definition().serialize(out)
    }
}

impl<'de> Deserialize<'de> for Workflow {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::check(Value::deserialize(from)?).map_err(serde::de::Error::custom)
    }
}
