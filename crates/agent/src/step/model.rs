//! A model call, streamed to listeners as it is made.

use std::sync::Arc;

use brocket_llm::{Reply, Request};
use brocket_protocol::id::ThreadId;
use brocket_protocol::journal::{Event, Meter};
use brocket_protocol::message::{Delta, Message};
use tokio::task::JoinError;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;
use uuid::Uuid;

use crate::host::Halt;
use crate::middleware::{self, Answered, Ask, Briefing, NextModel, Size};
use crate::run::failure;
use crate::{Options, Progress, Run, State, meter, project, projection};

#[derive(Debug, thiserror::Error)]
pub(crate) enum ModelFailure {
    #[error("the run was stopped")]
    Halt(Halt),
    #[error(transparent)]
    Provider(brocket_llm::Error),
    #[error("The model's reply was empty. Try again, raise the model's `max_tokens`, or pick another model.")]
    Empty,
    #[error("{cause} It asks for a wait of {minutes} minutes.")]
    LongWait { cause: String, minutes: u64 },
    #[error("Neither the model nor its fallbacks answered. {0}")]
    AllFailed(String),
    #[error(
        "The message is too long for the model \"{model}\". With the agent's instructions it has about {needed} \
         tokens, and the model's `context_window` is {window}. Attach long text as a file, or pick a model with a \
         larger window."
    )]
    TooLong { model: String, needed: u32, window: u32 },
}

impl ModelFailure {
    /// Whether the same request may succeed later.
    pub(crate) fn may_pass(&self) -> bool {
        match self {
            Self::Provider(error) => error.is_transient(),
            other => matches!(other, Self::Empty | Self::LongWait { .. }),
        }
    }
}

impl From<Halt> for ModelFailure {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

pub(crate) async fn call_model(run: &mut Run) -> Result<(), Halt> {
    let settings = run.settings()?.clone();
    let ask = Ask { model: &settings.model, size: None, blind: false };
    let Answered { reply: Reply { mut message, native }, meter } = match NextModel::all().call(run, ask).await {
        Ok(answered) => answered,
        Err(ModelFailure::Halt(halt)) => return Err(halt),
        Err(other) => return Err(failure("ModelError", other)),
    };
    let reply = reply_id(run);
    message.body.id = reply.to_string();
    run.stage_progress(Progress::ReplyEnded { reply, step: run.step(), usage: message.usage_metadata });
    run.stage_reply(Event::Reply { message: Arc::new(Message::Ai(message)), native: Arc::new(native), meter });
    Ok(())
}

/// One try, inside all the middleware.
pub(crate) async fn ask_model(run: &mut Run, Ask { model, size, blind }: Ask<'_>) -> Result<Answered, ModelFailure> {
    run.check_cancel()?;
    run.commit().await?;
    let (answer, streamed) = stream(run, Ask { model, size, blind })?.await;
    let failure = match answer {
        Some(Ok(reply)) if !projection::is_empty(&reply.message) => {
            let cost = meter::cost(model, &reply.message);
            let meter = size.map(|size| Meter { counted: size.counted, window: size.window, cost });
            return Ok(Answered { reply, meter });
        }
        Some(Ok(_)) => ModelFailure::Empty,
        Some(Err(ref error)) => ModelFailure::Provider(error.clone()),
        None => Halt::Cancelled.into(),
    };
    if let Some(bytes) = streamed {
        withdraw_reply(run);
        if !matches!(failure, ModelFailure::Empty) {
            run.options.journal.charge(meter::cut_off(model, size.map_or(0, |size| size.tokens), bytes)).await;
        }
    }
    if let Some(Ok(empty)) = answer {
        run.stage(meter::spent(model, &empty.message));
    }
    Err(failure)
}

/// The answer, unless the run was cancelled first, and the bytes that listeners were sent.
type Streamed = (Option<Result<Reply, brocket_llm::Error>>, Option<usize>);

/// In a task of its own, or every token would wake the run through all its layers.
fn stream(run: &Run, Ask { model, size, blind }: Ask<'_>) -> Result<impl Future<Output = Streamed> + use<>, Halt> {
    let (reply, step, briefing) = (reply_id(run), run.step(), middleware::briefing(run)?);
    let Options { thread, cancel, models, journal, .. } = &run.options;
    let (state, model, thread) = (run.state().clone(), model.clone(), thread.clone());
    let (cancel, models, journal) = (cancel.clone(), models.clone(), journal.clone());
    let streaming = async move {
        let (request, mut streamed) = (Request { blind, ..request(&state, &briefing, &thread, size) }, None);
        let mut on_delta = |delta| {
            let (Delta::Text(text) | Delta::Reasoning(text) | Delta::Call { args: text, .. }) = &delta;
            *streamed.get_or_insert(0) += text.len();
            journal.announce(Progress::Delta { reply, step, delta });
        };
        (cancel.run_until_cancelled(meter::complete(&models, &model, &request, &mut on_delta)).await, streamed)
    };
    let task = AbortOnDropHandle::new(tokio::spawn(streaming.in_current_span()));
    Ok(async {
        match task.await.map_err(JoinError::try_into_panic) {
            Ok(streamed) => streamed,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The process is ending, and the run is the next worker's.
            Err(Err(_)) => std::future::pending().await,
        }
    })
}

/// It follows from the journal alone, so a past one can be built again.
pub(crate) fn request<'a>(
    state: &'a State,
    briefing: &'a Briefing,
    thread: &'a ThreadId,
    size: Option<Size>,
) -> Request<'a> {
    Request {
        system: &briefing.system,
        tools: &briefing.tools,
        tools_key: Some(&briefing.hash),
        turns: project(state),
        thinking: state.mode.thinking_enabled,
        effort: state.mode.reasoning_effort.as_deref(),
        max_output: size.map(Size::for_reply),
        cache_key: Some(thread.as_str()),
        blind: false,
    }
}

/// Voids whatever was streamed of the reply at the journal's head. The next try gets another id.
pub(crate) fn withdraw_reply(run: &mut Run) {
    run.options.journal.announce(Progress::ReplyWithdrawn { reply: reply_id(run), step: run.step() });
    run.stage(Event::Abandoned);
}

/// It follows from the journal, so a worker that takes over can name the reply that was cut off.
fn reply_id(run: &Run) -> Uuid {
    let head = run.state().head().map_or(Uuid::nil(), |head| head.0);
    let mut id = [0; 16];
    blake3::Hasher::new().update(run.options.id.0.as_bytes()).update(head.as_bytes()).finalize_xof().fill(&mut id);
    Uuid::new_v8(id)
}
