//! Saving, checking and generating workflows. A run of the `workflow` assistant performs one.

use axum::extract::State;
use brocket_protocol::gateway::Deleted;
use brocket_protocol::workflow::{
    GenerateWorkflow, GeneratedWorkflow, WorkflowFile, WorkflowList, WorkflowSource, WorkflowVerdict,
};
use brocket_service::{ApiError, Json, Path, Query, User};
use serde::Deserialize;
use serde_json::Value;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::state::App;
use crate::workflows::{check, generate};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(workflows_list))
        .routes(routes!(workflows_get, workflows_save, workflows_delete))
        .routes(routes!(workflow_validate))
        .routes(routes!(workflow_generate))
        .routes(routes!(workflow_schema))
}

/// List your workflows, and the templates
#[utoipa::path(get, path = "/api/workflows", tag = "Workflows", responses((status = 200, body = WorkflowList)))]
async fn workflows_list(State(app): State<App>, user: User) -> Result<Json<WorkflowList>, ApiError> {
    app.workflows.list(user.id).await.map(Json)
}

/// Get a workflow or a template
#[utoipa::path(get, path = "/api/workflows/{name}", tag = "Workflows", params(("name" = String, Path)),
    responses((status = 200, body = WorkflowFile)))]
async fn workflows_get(
    State(app): State<App>,
    user: User,
    Path(name): Path<String>,
) -> Result<Json<WorkflowFile>, ApiError> {
    app.workflows.find(user.id, &name).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SaveQuery {
    /// With `false`, a name that is taken is a 409.
    replace: Option<bool>,
}

/// Save a workflow
///
/// One that is not valid is a 422, with a fault on each line of `detail`.
#[utoipa::path(put, path = "/api/workflows/{name}", tag = "Workflows", params(("name" = String, Path), SaveQuery),
    responses((status = 200, body = WorkflowFile)))]
async fn workflows_save(
    State(app): State<App>,
    user: User,
    Path(name): Path<String>,
    Query(query): Query<SaveQuery>,
    Json(source): Json<WorkflowSource>,
) -> Result<Json<WorkflowFile>, ApiError> {
    let text = check::text_of(source)?;
    let workflow = check::for_user(&app, user.id, &text).await?;
    let workflow =
        workflow.map_err(|faults| ApiError::unprocessable(format!("The workflow is not valid:\n{faults}")))?;
    app.workflows.save(user.id, (&name, &text, &workflow), query.replace != Some(false)).await.map(Json)
}

/// Delete a workflow
#[utoipa::path(delete, path = "/api/workflows/{name}", tag = "Workflows", params(("name" = String, Path)),
    responses((status = 200, body = Deleted)))]
async fn workflows_delete(
    State(app): State<App>,
    user: User,
    Path(name): Path<String>,
) -> Result<Json<Deleted>, ApiError> {
    app.workflows.delete(user.id, &name).await?;
    Ok(Json(Deleted::of(format_args!("workflow {name}"))))
}

/// Check a workflow without saving it
///
/// One that is not valid is a 200 with `valid` false.
#[utoipa::path(post, path = "/api/workflow-validate", tag = "Workflows",
    responses((status = 200, body = WorkflowVerdict)))]
async fn workflow_validate(
    State(app): State<App>,
    user: User,
    Json(source): Json<WorkflowSource>,
) -> Result<Json<WorkflowVerdict>, ApiError> {
    Ok(Json(check::verdict(check::for_user(&app, user.id, &check::text_of(source)?).await?)))
}

/// Have a model write a workflow
#[utoipa::path(post, path = "/api/workflow-generate", tag = "Workflows",
    responses((status = 200, body = GeneratedWorkflow), (status = 424, description = "The model failed")))]
async fn workflow_generate(
    State(app): State<App>,
    user: User,
    Json(wish): Json<GenerateWorkflow>,
) -> Result<Json<GeneratedWorkflow>, ApiError> {
    generate::generate(&app, user.id, wish).await.map(Json)
}

/// Get the JSON Schema of the workflow format
#[utoipa::path(get, path = "/api/workflow-schema", tag = "Workflows",
    responses((status = 200, body = HashMap<String, Value>)))]
async fn workflow_schema() -> Json<Value> {
    Json(brocket_workflow::json_schema())
}
