//! A tool step: every call of the latest reply gets a result.

use std::sync::Arc;

use brocket_protocol::journal::Event;
use brocket_protocol::message::{Body, Message, ToolCall, ToolMessage, ToolStatus};
use futures_util::future::join_all;
use uuid::Uuid;

use crate::host::Halt;
use crate::middleware::NextTool;
use crate::tools::{self, Answer, Call};
use crate::{Progress, Run};

const MOST_AT_ONCE: usize = 8;

pub(crate) async fn run_tools(run: &mut Run) -> Result<(), Halt> {
    let result = run_calls(run).await;
    match &result {
        Ok(()) | Err(Halt::Lost) => {}
        Err(Halt::Cancelled) => answer_open_calls(run, "The user stopped the run before this call finished."),
        Err(Halt::Failed(error)) => {
            answer_open_calls(run, &format!("The run failed, and this call may or may not have run. {error}"));
        }
    }
    result
}

async fn run_calls(run: &mut Run) -> Result<(), Halt> {
    let open = run.state().open_calls();
    let (calls, invalid): (Vec<_>, Vec<_>) =
        (open.valid.into_iter().cloned().collect(), open.invalid.into_iter().cloned().collect());
    for call in invalid {
        answer(run, &call.id, &call.name, Answer::error(call.error));
    }
    // Neighbours that only read run side by side; any other call runs alone, in the order asked.
    for group in calls.chunk_by(|one, next| tools::only_reads(one) && tools::only_reads(next)) {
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
    for event in answer.events {
        run.stage(event);
    }
    let message = Arc::new(Message::Tool(ToolMessage {
        body: Body { name: Some(tool.to_owned()), ..Body::text(Uuid::new_v4(), answer.text) },
        tool_call_id: call_id.to_owned(),
        status: if answer.ok { ToolStatus::Success } else { ToolStatus::Error },
        artifact: None,
    }));
    run.stage_progress(Progress::ToolResult { message: message.clone(), step: run.step() });
    run.stage(Event::ToolResult(message));
}

/// Gives every call that has no result this error.
pub(crate) fn answer_open_calls(run: &mut Run, text: &str) {
    let open = run.state().open_calls();
    let valid = open.valid.iter().map(|call| (call.id.clone(), call.name.clone()));
    let calls: Vec<_> = valid.chain(open.invalid.iter().map(|call| (call.id.clone(), call.name.clone()))).collect();
    for (id, name) in calls {
        answer(run, &id, &name, Answer::error(text));
    }
}
