//! What the recall middleware and the `memory_` tools share.

pub(crate) mod note;
mod witness;

use brocket_protocol::recall::FactChange;

use crate::Run;
use crate::host::{Halt, Memory};
use crate::tools::Answer;

pub(crate) const OFF: &str = "Memory is switched off for this conversation.";
/// A smaller window needs the room more than the tools.
const LEAST_WINDOW: u32 = 8000;

/// `None` if the server or the thread has it off, and for a sub-agent, which knows what its lead tells it.
pub(crate) fn of(run: &Run) -> Option<&dyn Memory> {
    let is_on = run.depth() == 0 && run.equipment().is_ok_and(|equipment| equipment.recall_tokens.is_some());
    run.options.memory.as_deref().filter(|_| is_on)
}

pub(crate) fn offers_tools(run: &Run) -> bool {
    let window = run.settings().ok().and_then(|settings| settings.model.context_window);
    of(run).is_some() && window.is_none_or(|window| window >= LEAST_WINDOW)
}

/// `done` tells the model what became of the fact.
pub(crate) async fn change(run: &Run, change: FactChange, done: &str) -> Result<Answer, Halt> {
    let Some(memory) = of(run) else { return Ok(Answer::error(OFF)) };
    Ok(match memory.change(change, witness::of(run.state())).await? {
        Ok(id) => Answer::success(format!("{done} fact {id}.")),
        Err(cause) => Answer::error(cause),
    })
}
