//! Reads a call that delegates, as a graph of work.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use brocket_protocol::Object;
use brocket_protocol::message::ToolCall;
use brocket_protocol::setup::Equipment;
use brocket_protocol::task::{Graph, GraphStep, Subtask, TaskName};
use brocket_workflow::{Bound, Ended, Faults, Plan, Task, Work, Workflow};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::specs::{PROGRAM_PREFIX, RUN_TASKS, RUN_WORKFLOW, TASK};
use crate::Run;

const MOST_TASKS: usize = 100;
const DESCRIPTION_CHARS: usize = 200;

pub(super) struct Board {
    pub call: ToolCall,
    pub graph: Arc<Graph>,
    pub shape: Shape,
}

pub(super) enum Shape {
    /// With the task that it follows up.
    One(Box<Work>, Option<Arc<Subtask>>),
    Tasks(Bound),
    Workflow(Bound),
}

#[derive(Deserialize)]
struct OneTask {
    #[serde(default)]
    description: String,
    prompt: String,
    subagent_type: Option<String>,
    task_id: Option<String>,
}

#[derive(Deserialize)]
struct ManyTasks {
    tasks: Vec<Node>,
}

#[derive(Deserialize)]
struct Node {
    id: String,
    description: Option<String>,
    subagent_type: String,
    prompt: Value,
    depends_on: Option<Vec<String>>,
    output_schema: Option<Value>,
}

#[derive(Deserialize)]
struct RunWorkflow {
    workflow: Value,
    inputs: Option<Object>,
}

impl Board {
    /// The error is for the model. A call whose graph is in the journal is read as it was then.
    pub(super) fn read(run: &Run, equipment: &Equipment, call: &ToolCall) -> Result<Self, String> {
        let known = run.state().round.graphs.get(&call.id).map(|headway| headway.graph.clone());
        let uploads = || run.state().rest.uploaded_files.iter().map(|file| file.path.clone()).collect();
        let mut graph = Graph {
            call_id: call.id.clone(),
            definition: known.as_ref().and_then(|graph| graph.definition.clone()),
            uploads: known.as_ref().map_or_else(uploads, |graph| graph.uploads.clone()),
            steps: Vec::new(),
        };
        let shape = match call.name.as_str() {
            TASK => one_task(run, equipment, call, &mut graph)?,
            RUN_TASKS => many_tasks(equipment, call, &mut graph)?,
            RUN_WORKFLOW => workflow(run, equipment, call, &mut graph)?,
            _ => program(equipment, call, &mut graph)?,
        };
        match (&known, &shape) {
            (Some(_), _) => {}
            (None, Shape::Workflow(bound)) => check_workflow(run, equipment, bound.workflow())?,
            (None, _) => graph.steps.iter().try_for_each(|step| check_agent(run, equipment, &step.agent))?,
        }
        Ok(Self { call: call.clone(), graph: known.unwrap_or_else(|| graph.into()), shape })
    }

    pub(super) fn plan(&self, ended: &BTreeMap<String, Ended>) -> Plan {
        match &self.shape {
            Shape::One(work, _) => {
                Plan { work: ended.is_empty().then(|| Work::clone(work)).into_iter().collect(), steps: Vec::new() }
            }
            Shape::Tasks(bound) | Shape::Workflow(bound) => bound.plan(ended),
        }
    }

    pub(super) fn name(&self, work: &Work) -> TaskName {
        TaskName {
            call_id: self.call.id.clone(),
            id: work.id.clone(),
            step: work.step.clone(),
            agent: work.agent.clone(),
        }
    }

    pub(super) fn step(&self, id: &str) -> Option<&GraphStep> {
        self.graph.steps.iter().find(|step| step.id == id)
    }
}

pub(super) fn is_program(equipment: &Equipment, agent: &str) -> bool {
    equipment.programs.iter().any(|program| program.name == agent)
}

fn check_agent(run: &Run, equipment: &Equipment, agent: &str) -> Result<(), String> {
    if is_program(equipment, agent) {
        return Ok(());
    }
    let models = equipment.agents.iter().map(|it| it.name.as_str());
    if !models.clone().any(|name| name == agent) {
        let names: Vec<_> = models.chain(equipment.programs.iter().map(|it| it.name.as_str())).collect();
        return Err(format!("There is no agent \"{agent:.100}\". The agents are: {:.2000}.", names.join(", ")));
    }
    let most = run.options.team.max_depth;
    let too_deep =
        || format!("Sub-agents go at most {most} deep (`runtime.subagents.max_depth`), so {agent} cannot be started.");
    run.may_have_children().then_some(()).ok_or_else(too_deep)
}

fn check_workflow(run: &Run, equipment: &Equipment, workflow: &Workflow) -> Result<(), String> {
    let programs = equipment.programs.iter().map(|it| it.name.as_str());
    let names: Vec<_> = programs.chain(equipment.agents.iter().map(|it| it.name.as_str())).collect();
    workflow.check_agents(&names).map_err(not_run)?;
    workflow.agents().into_iter().try_for_each(|agent| check_agent(run, equipment, agent))
}

fn not_run(faults: Faults) -> String {
    format!("The workflow was not run. {faults}")
}

/// Models also send lists and objects as JSON text.
fn parsed(value: Value) -> Value {
    let inner = value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    inner.filter(|inner| inner.is_array() || inner.is_object()).unwrap_or(value)
}

fn arguments<T: DeserializeOwned>(call: &ToolCall, structured: &str) -> Result<T, String> {
    let mut args = call.args.clone();
    args.entry(structured).and_modify(|value| *value = parsed(value.take()));
    let read = serde_path_to_error::deserialize(Value::Object(args));
    read.map_err(|cause| format!("The arguments do not fit {} ({:.300}).", call.name, cause.to_string()))
}

fn described(description: &str, otherwise: &str) -> String {
    let text = [description.trim(), otherwise.trim()].into_iter().find(|text| !text.is_empty());
    format!("{:.DESCRIPTION_CHARS$}", text.and_then(|text| text.lines().next()).unwrap_or_default())
}

/// A program takes an object.
fn input_for(equipment: &Equipment, agent: &str, prompt: Value) -> Value {
    match is_program(equipment, agent).then(|| parsed(prompt.clone())) {
        None => prompt,
        Some(params @ Value::Object(_)) => params,
        Some(_) => json!({"prompt": prompt}),
    }
}

fn alone(graph: &mut Graph, agent: String, description: String, input: Value, files: Vec<String>) -> Box<Work> {
    let id = graph.call_id.clone();
    graph.steps.push(GraphStep { id: id.clone(), agent: agent.clone(), description, depends_on: Vec::new() });
    let (output_schema, timeout, delay, approval) = (None, None, Duration::ZERO, None);
    Box::new(Work { step: id.clone(), id, agent, input, files, output_schema, timeout, delay, approval })
}

fn one_task(run: &Run, equipment: &Equipment, call: &ToolCall, graph: &mut Graph) -> Result<Shape, String> {
    let OneTask { description, prompt, subagent_type, task_id } = arguments(call, "")?;
    if prompt.trim().is_empty() {
        return Err("`prompt` is empty. Say what the sub-agent is to do.".into());
    }
    let follow = |id: String| {
        let ended = || run.state().rest.tasks.iter().rev().filter(|task| task.checkpoint_id.is_some());
        // Models go on naming the first task, and mean all that its agent has done since.
        let named = ended().find(|task| task.task_id == id);
        let latest = named.and_then(|named| ended().find(|task| task.thread_id == named.thread_id));
        let missing =
            || format!("No sub-agent has finished a task \"{id:.100}\". Leave `task_id` out to start a new one.");
        latest.cloned().ok_or_else(missing)
    };
    let earlier = task_id.filter(|id| !id.trim().is_empty()).map(follow).transpose()?;
    let agent =
        earlier.as_ref().map(|task| task.agent.clone()).or(subagent_type).ok_or("`subagent_type` is missing.")?;
    let (description, uploads) = (described(&description, &prompt), graph.uploads.clone());
    let input = input_for(equipment, &agent, prompt.into());
    Ok(Shape::One(alone(graph, agent, description, input, uploads), earlier))
}

fn program(equipment: &Equipment, call: &ToolCall, graph: &mut Graph) -> Result<Shape, String> {
    let (name, params) = (call.name.strip_prefix(PROGRAM_PREFIX).unwrap_or_default(), call.args.clone());
    if equipment.agents.iter().any(|agent| agent.name == name) && !is_program(equipment, name) {
        return Err(format!("{name} is no program. Call {TASK} with it as `subagent_type`."));
    }
    let files = graph.uploads.clone();
    Ok(Shape::One(alone(graph, name.to_owned(), described(name, ""), params.into(), files), None))
}

fn many_tasks(equipment: &Equipment, call: &ToolCall, graph: &mut Graph) -> Result<Shape, String> {
    let ManyTasks { tasks } = arguments(call, "tasks")?;
    if !(1..=MOST_TASKS).contains(&tasks.len()) {
        return Err(format!("`tasks` must have from 1 to {MOST_TASKS} tasks."));
    }
    let read = |Node { id, description, subagent_type: agent, prompt, depends_on, output_schema }| {
        let (description, depends_on) =
            (described(&description.unwrap_or_default(), &id), depends_on.unwrap_or_default());
        graph.steps.push(GraphStep {
            id: id.clone(),
            agent: agent.clone(),
            description,
            depends_on: depends_on.clone(),
        });
        let (input, output_schema) = (input_for(equipment, &agent, prompt), output_schema.map(parsed));
        Task { id, agent, input, depends_on, output_schema: output_schema.filter(|schema| *schema != json!({})) }
    };
    let tasks = Workflow::of_tasks(tasks.into_iter().map(read).collect());
    let bound = tasks.and_then(|tasks| tasks.bind(Object::new(), graph.uploads.clone()));
    bound.map(Shape::Tasks).map_err(|faults| format!("Nothing was run. {faults}"))
}

fn workflow(run: &Run, equipment: &Equipment, call: &ToolCall, graph: &mut Graph) -> Result<Shape, String> {
    let RunWorkflow { workflow, inputs } = arguments(call, "inputs")?;
    // With a definition of its own, a model could start sub-agents that its mode or the policy on `task` rules out.
    if !workflow.is_string() && !run.state().is_workflow_turn() {
        return Err("`workflow` must be the name of a saved workflow.".into());
    }
    if let (Some(name), None) = (workflow.as_str(), &graph.definition) {
        let saved = equipment.workflows.iter().find(|saved| saved.name == name).ok_or_else(|| {
            let names: Vec<_> = equipment.workflows.iter().map(|saved| saved.name.as_str()).collect();
            format!("There is no workflow \"{name:.100}\". The workflows are: {:.2000}.", names.join(", "))
        })?;
        graph.definition = Some(Value::clone(&saved.definition));
    }
    let workflow = Workflow::from_value(graph.definition.as_ref().unwrap_or(&workflow)).map_err(not_run)?;
    graph.steps.extend(workflow.steps().iter().map(|step| GraphStep {
        id: step.id.clone(),
        agent: step.agent.clone(),
        description: described(step.description.as_deref().unwrap_or_default(), &step.id),
        depends_on: step.depends_on.clone(),
    }));
    workflow.bind(inputs.unwrap_or_default(), graph.uploads.clone()).map(Shape::Workflow).map_err(not_run)
}
