//! Checks a workflow, also against the agents that its user has.

use brocket_protocol::id::UserId;
use brocket_protocol::setup::Equipment;
use brocket_protocol::workflow::{WorkflowInput, WorkflowOutline, WorkflowSource, WorkflowStep, WorkflowVerdict};
use brocket_service::ApiError;
use brocket_workflow::{Faults, Workflow};

use crate::setup;
use crate::state::App;

pub(crate) fn text_of(source: WorkflowSource) -> Result<String, ApiError> {
    match (source.text, source.definition) {
        (Some(text), None) => Ok(text),
        (None, Some(definition)) => Ok(format!("{definition:#}\n")),
        _ => Err(ApiError::unprocessable("Give either `text`, in YAML or JSON, or `definition`.")),
    }
}

pub(crate) async fn for_user(app: &App, user: UserId, text: &str) -> Result<Result<Workflow, Faults>, ApiError> {
    against(&setup::equipment_of(app, user).await?, text).await
}

pub(super) async fn against(equipment: &Equipment, text: &str) -> Result<Result<Workflow, Faults>, ApiError> {
    let text = text.to_owned();
    // Compiling a long workflow's schemas would hold up other requests.
    let read = tokio::task::spawn_blocking(move || Workflow::from_text(&text)).await.map_err(ApiError::internal)?;
    let programs = equipment.programs.iter().map(|program| program.name.as_str());
    let known: Vec<_> = programs.chain(equipment.agents.iter().map(|agent| agent.name.as_str())).collect();
    Ok(read.and_then(|workflow| workflow.check_agents(&known).map(|()| workflow)))
}

pub(crate) fn verdict(checked: Result<Workflow, Faults>) -> WorkflowVerdict {
    match checked {
        Ok(workflow) => WorkflowVerdict { valid: true, faults: Vec::new(), outline: Some(outline(&workflow)) },
        Err(faults) => WorkflowVerdict { valid: false, faults: faults.lines(), outline: None },
    }
}

fn outline(workflow: &Workflow) -> WorkflowOutline {
    let inputs = workflow.inputs().iter().map(|(name, input)| WorkflowInput {
        name: name.clone(),
        kind: serde_json::json!(input.kind).as_str().unwrap_or_default().into(),
        description: input.description.clone(),
        required: input.is_required(),
        default: input.default.clone(),
        choices: input.choices.clone(),
    });
    let steps = workflow.steps().iter().map(|step| WorkflowStep {
        id: step.id.clone(),
        agent: step.agent.clone(),
        description: step.description.clone(),
        depends_on: step.depends_on.clone(),
    });
    WorkflowOutline { definition: workflow.definition().clone(), inputs: inputs.collect(), steps: steps.collect() }
}
