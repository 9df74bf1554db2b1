//! Has a model write a workflow, and mend it until it is valid.

use std::time::Duration;

use axum::http::StatusCode;
use brocket_llm::{Reply, Request, Turn};
use brocket_protocol::id::UserId;
use brocket_protocol::ledger::Purpose;
use brocket_protocol::message::Content;
use brocket_protocol::model::RunSettings;
use brocket_protocol::setup::Equipment;
use brocket_protocol::workflow::{GenerateWorkflow, GeneratedWorkflow};
use brocket_service::ApiError;
use serde_json::json;

use super::check;
use crate::setup;
use crate::state::App;

const MOST_ATTEMPTS: u32 = 3;
const LONGEST_DESCRIPTION: usize = 20_000;
/// Past this many bytes, further agents are listed without their schemas.
const ROOM_FOR_SCHEMAS: usize = 24 << 10;
/// Shorter than nginx's patience, so that the person is told the cause.
const TIME_LIMIT: Duration = Duration::from_secs(340);

pub(crate) async fn generate(app: &App, user: UserId, wish: GenerateWorkflow) -> Result<GeneratedWorkflow, ApiError> {
    if wish.description.trim().is_empty() || wish.description.chars().count() > LONGEST_DESCRIPTION {
        let detail = format!("Say what the workflow should do, in at most {LONGEST_DESCRIPTION} characters.");
        return Err(ApiError::unprocessable(detail));
    }
    app.limits.check_budget(user).await?;
    let models = setup::models(app, wish.model_name.as_deref()).await?;
    let equipment = setup::equipment_of(app, user).await?;
    let written = tokio::time::timeout(TIME_LIMIT, write(app, user, &models, &equipment, wish.description)).await;
    written.map_err(|_| failed(format!("The model did not finish in {TIME_LIMIT:?}. Try again, or pick another.")))?
}

async fn write(
    app: &App,
    user: UserId,
    models: &RunSettings,
    equipment: &Equipment,
    wish: String,
) -> Result<GeneratedWorkflow, ApiError> {
    let (system, wish) = (instructions(equipment), Content::Text(wish));
    let mut refused: Vec<(Reply, String)> = Vec::new();
    loop {
        let mut turns = vec![Turn::User(&wish)];
        for (reply, faults) in &refused {
            turns.push(Turn::Assistant { message: &reply.message, native: Some(&reply.native), results: Vec::new() });
            turns.push(Turn::Note(include_str!("repair.md").replace("{faults}", faults).into()));
        }
        let mut reply = ask(app, user, models, &Request { system: &system, turns, ..Request::default() }).await?;
        let text = unfenced(&reply.message.body.content.text());
        let faults = check::against(equipment, &text).await?.err().unwrap_or_default();
        let attempts = refused.len() as u32 + 1;
        if faults.0.is_empty() || attempts == MOST_ATTEMPTS {
            return Ok(GeneratedWorkflow { text, faults: faults.lines(), attempts });
        }
        // It was offered no tools, and a call with no result would spoil the next request.
        (reply.message.tool_calls, reply.message.invalid_tool_calls) = Default::default();
        refused.push((reply, faults.to_string()));
    }
}

/// Each model of the chain gets a second try after a passing fault.
async fn ask(app: &App, user: UserId, models: &RunSettings, request: &Request<'_>) -> Result<Reply, ApiError> {
    let mut first_cause = None;
    for model in [&models.model].into_iter().chain(&models.fallbacks) {
        for is_last in [false, true] {
            let cause = match app.llm.complete(model, request, &mut |_| {}).await {
                Ok(reply) => {
                    app.limits.ledger.record(user, Purpose::Aside, model, &reply.message).await;
                    return Ok(reply);
                }
                Err(cause) => cause,
            };
            first_cause.get_or_insert_with(|| cause.to_string());
            if is_last || !cause.is_transient() {
                break;
            }
            tokio::time::sleep(cause.retry_after().unwrap_or(Duration::from_secs(1)).min(Duration::from_secs(20)))
                .await;
        }
    }
    Err(failed(first_cause.unwrap_or_default()))
}

fn failed(cause: String) -> ApiError {
    ApiError::new(StatusCode::FAILED_DEPENDENCY, cause)
}

fn instructions(equipment: &Equipment) -> String {
    let mut agents = String::new();
    for agent in &equipment.agents {
        agents += &format!("- `{}` (model): {:.300}\n", agent.name, agent.description);
    }
    for program in &equipment.programs {
        agents += &format!("- `{}` (program): {:.300}\n", program.name, program.description);
        let schemas = json!({"input": program.input_schema, "output": program.output_schema}).to_string();
        if agents.len() + schemas.len() < ROOM_FOR_SCHEMAS {
            agents += &format!("  {schemas}\n");
        }
    }
    // The agents go in last, since their descriptions are other people's text.
    let prompt = include_str!("generate.md").replace("{schema}", &brocket_workflow::json_schema().to_string());
    prompt.replace("{agents}", &agents)
}

/// The first fenced block, or else the whole reply. A fence inside the workflow is indented deeper than its own.
fn unfenced(reply: &str) -> String {
    let is_fence = |line: &&str| line.starts_with("```");
    let (before, block) =
        (reply.lines().take_while(|line| !is_fence(line)), reply.lines().skip_while(|line| !is_fence(line)));
    let block: Vec<_> = block.skip(1).take_while(|line| !is_fence(line)).collect();
    let lines = if block.is_empty() { before.collect() } else { block };
    format!("{}\n", lines.join("\n").trim_matches('\n').trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_workflow_is_found_in_a_reply_with_or_without_talk_around_it() {
        let workflow = "steps:\n  - input: |\n      ```sh\n      ls\n      ```\n";
        for reply in [workflow.into(), format!("Here:\r\n```yaml\r\n{workflow}```\nDone."), format!("```\n{workflow}")]
        {
            assert_eq!(unfenced(&reply), workflow);
        }
    }

    #[test]
    fn the_example_in_the_prompt_is_valid() {
        brocket_workflow::Workflow::from_text(&unfenced(include_str!("generate.md"))).unwrap();
    }
}
