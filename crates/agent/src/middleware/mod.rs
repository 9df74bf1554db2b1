//! Features, as layers around the loop.
//!
//! A layer keeps nothing of its own: what it must remember it stages in the journal, and a hook that
//! runs again after a crash must find that there and do nothing.

mod approvals;
mod arguments;
mod breakpoints;
mod briefing;
pub(crate) mod budget;
mod clarification;
mod compaction;
mod dangling;
mod date;
mod fallback;
mod files;
mod large_results;
mod loops;
mod mcp;
mod mode;
mod monthly_budget;
mod network;
mod output_schema;
mod paths;
mod persona;
mod pictures;
mod plan;
mod question;
mod recall;
mod retry;
mod skills;
mod sources;
mod steering;
mod step_limit;
mod suggestions;
mod team;
mod title;
mod trace;
mod uploads;

use async_trait::async_trait;
use brocket_llm::Reply;
use brocket_protocol::journal::Meter;
use brocket_protocol::message::ToolCall;
use brocket_protocol::model::ModelConfig;
use brocket_protocol::sandbox::FileChange;

pub(crate) use self::briefing::{Briefing, Offer, briefing};
pub(crate) use self::compaction::Size;
pub(crate) use self::dangling::{NO_RESULT, answer_open_calls};
pub(crate) use self::retry::retrying;
pub use self::suggestions::suggest;
pub(crate) use self::uploads::quoted;
use crate::host::Halt;
use crate::step::{self, ModelFailure};
use crate::tools::{self, Answer, Call};
use crate::{Action, Run, State, StepKind};

/// Outermost first. `before` hooks run down the list, and `after` hooks up it.
pub(crate) static MIDDLEWARE: &[&dyn Middleware] = &[
    &mode::Mode,
    &network::Network,
    &step_limit::StepLimit,
    &breakpoints::Breakpoints,
    &monthly_budget::MonthlyBudget,
    &budget::Budget,
    &loops::Loops,
    // Nobody is asked to approve a call that a question has already set aside.
    &clarification::Clarification,
    &approvals::Approvals,
    &team::Team,
    &output_schema::OutputSchema,
    &files::Files,
    &dangling::Dangling,
    &title::Title,
    // A skill can bring tools, so it is activated before the tool list is recorded.
    &skills::Skills,
    &briefing::Brief,
    &date::Date,
    &plan::Plan,
    &uploads::Uploads,
    &paths::Paths,
    &sources::Sources,
    &recall::Recall,
    // It commits, so it follows the layers that stage something for the model call.
    &steering::Steering,
    &skills::SteeredSkills,
    // It picks the model, whose window the next two fit the request to.
    &fallback::Fallback,
    &large_results::LargeResults,
    &compaction::Compaction,
    &pictures::Pictures,
    &retry::Retry,
    &arguments::Arguments,
    &trace::Trace,
    &mcp::Mcp,
    // It takes away from what all the others offer.
    &persona::Persona,
];

/// What the layers have settled about a model call.
#[derive(Clone, Copy)]
pub(crate) struct Ask<'a> {
    pub model: &'a ModelConfig,
    pub size: Option<compaction::Size>,
    /// Pictures go out as placeholders.
    pub blind: bool,
}

/// A reply, with what was known of its request.
pub(crate) struct Answered {
    pub reply: Reply,
    pub meter: Option<Meter>,
}

#[async_trait]
pub(crate) trait Middleware: Sync {
    /// Before the run's input is staged.
    async fn before_run(&self, _run: &mut Run) -> Result<(), Halt> {
        Ok(())
    }

    /// If what this stages changes the next action, the loop starts over with that one.
    async fn before_action(&self, _run: &mut Run, _action: Action) -> Result<(), Halt> {
        Ok(())
    }

    /// Adds to the system prompt and the tool list, or takes away. It is asked several times a step.
    fn offer(&self, _run: &Run, _offer: &mut Offer) -> Result<(), Halt> {
        Ok(())
    }

    /// Why the call may not be made now, in words for the model. Such a call is never started.
    fn forbids(&self, _run: &Run, _call: &ToolCall) -> Option<String> {
        None
    }

    async fn around_model(&self, run: &mut Run, ask: Ask<'_>, next: NextModel) -> Result<Answered, ModelFailure> {
        next.call(run, ask).await
    }

    async fn around_tool(&self, run: &Run, call: Call, next: NextTool) -> Result<Answer, Halt> {
        next.call(run, call).await
    }

    /// Before the step's checkpoint, also when it was halted.
    async fn after_step(&self, _run: &mut Run, _kind: StepKind, _halt: Option<&Halt>) -> Result<(), Halt> {
        Ok(())
    }

    /// When changes to the thread's files have been staged.
    fn files_changed(&self, _run: &mut Run, _changes: &[FileChange]) {}

    /// What the model must still know after a summary, in about `tokens`. Outer layers are served first.
    fn recap(&self, _state: &State, _tokens: u32) -> Option<String> {
        None
    }

    /// Before each try to end the run, however it went.
    async fn after_run(&self, _run: &mut Run) -> Result<(), Halt> {
        Ok(())
    }
}

/// The layers further in, and then the model.
#[derive(Clone, Copy)]
pub(crate) struct NextModel(&'static [&'static dyn Middleware]);

impl NextModel {
    pub(crate) fn all() -> Self {
        Self(MIDDLEWARE)
    }

    pub(crate) async fn call(self, run: &mut Run, ask: Ask<'_>) -> Result<Answered, ModelFailure> {
        match self.0.split_first() {
            Some((layer, inner)) => layer.around_model(run, ask, Self(inner)).await,
            // Boxed, so that no layer's future has to make room for it.
            None => Box::pin(step::ask_model(run, ask)).await,
        }
    }
}

/// The layers further in, and then the tool.
#[derive(Clone, Copy)]
pub(crate) struct NextTool(&'static [&'static dyn Middleware]);

impl NextTool {
    pub(crate) fn all() -> Self {
        Self(MIDDLEWARE)
    }

    pub(crate) async fn call(self, run: &Run, call: Call) -> Result<Answer, Halt> {
        match self.0.split_first() {
            Some((layer, inner)) => layer.around_tool(run, call, Self(inner)).await,
            None => tools::call(run, call).await,
        }
    }
}

/// Runs the `after_step` hooks and makes the checkpoint. The step's own failure is the one returned.
pub(crate) async fn close_step(run: &mut Run, kind: StepKind, mut result: Result<(), Halt>) -> Result<(), Halt> {
    for layer in MIDDLEWARE.iter().rev() {
        if result == Err(Halt::Lost) {
            break;
        }
        let after = layer.after_step(run, kind, result.as_ref().err()).await;
        result = result.and(after);
    }
    run.close_step();
    result
}
