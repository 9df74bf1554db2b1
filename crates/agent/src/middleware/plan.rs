//! Keeps the plan in the model's mind: across a compaction, when a client changes it, and when it has long gone unchanged.

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use brocket_protocol::journal::Event;
use brocket_protocol::values::{Todo, TodoStatus};

use super::{Middleware, Offer};
use crate::context::tokens;
use crate::host::Halt;
use crate::tools::WRITE_TODOS;
use crate::{Action, Run, State, projection};

const TOPIC: &str = "plan";
const REMIND_EVERY: usize = 15;
const NOTE_TOKENS: u32 = 500;

pub(super) struct Plan;

#[async_trait]
impl Middleware for Plan {
    async fn before_action(&self, run: &mut Run, action: Action) -> Result<(), Halt> {
        let state = run.state();
        if action != Action::CallModel || state.round.has_note(TOPIC) {
            return Ok(());
        }
        let lead = match state.plan_is_news {
            true => "The user has changed the plan to this.".to_owned(),
            false if is_stale(state) => format!("If this is out of date, call {WRITE_TODOS}."),
            false => return Ok(()),
        };
        let text = format!("<plan>\n{lead}\n{}\n</plan>", listed(&state.rest.todos, NOTE_TOKENS));
        run.stage(Event::Note { topic: TOPIC.into(), text: text.into() });
        Ok(())
    }

    fn offer(&self, run: &Run, offer: &mut Offer) -> Result<(), Halt> {
        static HOW: LazyLock<Arc<str>> = LazyLock::new(|| include_str!("plan.md").into());
        offer.sections.extend((run.state().mode.is_plan_mode == Some(true)).then(|| HOW.clone()));
        Ok(())
    }

    fn recap(&self, state: &State, tokens: u32) -> Option<String> {
        (!state.rest.todos.is_empty()).then(|| format!("<plan>\n{}\n</plan>", listed(&state.rest.todos, tokens)))
    }
}

fn is_stale(state: &State) -> bool {
    if state.mode.is_plan_mode != Some(true) || state.rest.todos.iter().all(is_done) {
        return false;
    }
    let replies = state.transcript.iter().rev().filter_map(projection::reply);
    let age = replies.take_while(|reply| reply.tool_calls.iter().all(|call| call.name != WRITE_TODOS)).count();
    age > 0 && age % REMIND_EVERY == 0
}

fn is_done(todo: &Todo) -> bool {
    todo.status == TodoStatus::Completed
}

/// A plan that does not fit loses what is done first.
fn listed(todos: &[Todo], most: u32) -> String {
    let line = |todo: &Todo| match todo.status {
        TodoStatus::Pending => format!("- pending: {}", todo.content),
        TodoStatus::InProgress => format!("- in_progress: {}", todo.content),
        TodoStatus::Completed => format!("- completed: {}", todo.content),
    };
    let whole = todos.iter().map(line).collect::<Vec<_>>().join("\n");
    if tokens::of_text(&whole) <= most {
        return whole;
    }
    let open: Vec<_> = todos.iter().filter(|todo| !is_done(todo)).map(line).collect();
    let text = format!("{} items are completed. The others:\n{}", todos.len() - open.len(), open.join("\n"));
    tokens::clip(&text, most, "[…]").into_owned()
}
