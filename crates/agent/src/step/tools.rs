//! A tool step: every call of the latest reply gets a result, unless delegated work waits for a person.

use std::sync::Arc;

use brocket_protocol::journal::Event;
use brocket_protocol::message::{Body, Message, ToolCall, ToolMessage, ToolStatus};
use futures_util::future::join_all;
use uuid::Uuid;

use crate::host::Halt;
use crate::middleware::NextTool;
use crate::tools::{self, Answer, Call, Reach};
use crate::{Progress, Run, team};

const MOST_AT_ONCE: usize = 8;

pub(crate) async fn run_tools(run: &mut Run) -> Result<(), Halt> {
    let open = run.state().open_calls();
    let (calls, invalid): (Vec<_>, Vec<_>) =
        (open.valid.into_iter().cloned().collect(), open.invalid.into_iter().cloned().collect());
    for call in invalid {
        answer(run, &call.id, &call.name, Answer::error(call.error));
    }
    // Neighbours that only read run side by side, and so do those that delegate. Any other call runs alone.
    let only_reads = |call: &ToolCall| tools::reach(call).is_some_and(|reach| reach != Reach::Writes);
    let delegates = |call: &ToolCall| team::specs::kind_of(&call.name).is_some();
    for group in calls.chunk_by(|one, next| only_reads(one) && only_reads(next) || delegates(one) && delegates(next)) {
        if delegates(&group[0]) {
            Box::pin(team::run_calls(run, group)).await?;
            if !run.state().round.graphs.is_empty() {
                break;
            }
            continue;
        }
        for group in group.chunks(MOST_AT_ONCE) {
            run_group(run, group).await?;
        }
    }
    run.check_cancel()
}

async fn run_group(run: &mut Run, group: &[ToolCall]) -> Result<(), Halt> {
    let mut calls = Vec::new();
    for call in group {
        let started = run.state().round.started.get(&call.id).copied();
        if started.is_none() {
            run.check_cancel()?;
        }
        let key = started.unwrap_or_else(|| run.stage(Event::ToolStarted { call_id: call.id.clone() }));
        calls.push(Call { call: call.clone(), key, repeat: started.is_some() });
    }
    run.commit().await?;
    let answers = join_all(calls.into_iter().map(|call| NextTool::all().call(run, call))).await;
    let mut result = Ok(());
    for (call, answered) in group.iter().zip(answers) {
        match answered {
            Ok(answered) => answer(run, &call.id, &call.name, answered),
            Err(halt) => result = Err(halt),
        }
    }
    result
}

pub(crate) fn answer(run: &mut Run, call_id: &str, tool: &str, answer: Answer) {
    let (label, status) = (tools::label(tool), if answer.ok { "success" } else { "error" });
    metrics::counter!("brocket_tool_calls_total", "tool" => label, "status" => status).increment(1);
    for event in answer.events {
        run.stage(event);
    }
    let message = Arc::new(Message::Tool(ToolMessage {
        body: Body { name: Some(tool.to_owned()), ..Body::text(Uuid::new_v4(), answer.text) },
        tool_call_id: call_id.to_owned(),
        status: if answer.ok { ToolStatus::Success } else { ToolStatus::Error },
        artifact: answer.artifact,
    }));
    run.stage_progress(Progress::ToolResult { message: message.clone(), step: run.step() });
    run.stage(Event::ToolResult(message));
}
