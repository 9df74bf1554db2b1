//! Compacts the context when it nears the model's window, or when the provider says that it is past it.

use async_trait::async_trait;
use brocket_llm::Error;
use brocket_protocol::journal::{Event, Overflow};

use super::{Answered, Ask, Middleware, NextModel, briefing};
use crate::Run;
use crate::context::{Frame, Occasion, compact};
use crate::step::ModelFailure;

/// Each at least halves the history, so these reach the smallest window from the largest.
const MOST_OVERFLOWS: usize = 8;
const LEAST_REPLY_TOKENS: u32 = 128;

pub(super) struct Compaction;

#[async_trait]
impl Middleware for Compaction {
    async fn around_model(&self, run: &mut Run, ask: Ask<'_>, next: NextModel) -> Result<Answered, ModelFailure> {
        let (model, mut refusals) = (ask.model, Vec::new());
        loop {
            let frame = Frame::of(run.state(), model, &*briefing(run)?);
            if !frame.leaves_room_in(frame.configured) {
                let (model, needed, window) = (model.name.clone(), frame.uncut(), frame.configured);
                return Err(ModelFailure::TooLong { model, needed, window });
            }
            let mut counted = frame.count(run.state());
            // If the request alone is too long, the history would be given up for nothing.
            let is_due = frame.tokens(counted) > frame.limit() && frame.leaves_room_in(frame.window);
            if is_due && compact(run, model, Occasion::Full).await? {
                counted = frame.count(run.state());
            } else if let Some(refusal) = refusals.pop() {
                return Err(ModelFailure::Provider(refusal));
            }
            let tokens = frame.tokens(counted);
            metrics::histogram!("brocket_context_tokens", "model" => model.name.clone()).record(tokens);
            match next.call(run, Ask { size: Some(Size { counted, tokens, window: frame.window }), ..ask }).await {
                // Only the limit on the reply was too much for that window, and the next try lowers it.
                Err(ModelFailure::Provider(Error::ContextFull { window: Some(window), .. }))
                    if (tokens..frame.window).contains(&window)
                        && model.max_tokens.is_some_and(|most| tokens.saturating_add(most) > window) =>
                {
                    let (model, configured) = (model.name.clone(), frame.configured);
                    run.stage(Event::Overflowed(Overflow { model, configured, window, named: true }));
                }
                Err(ModelFailure::Provider(refusal @ Error::ContextFull { window, .. }))
                    if refusals.len() < MOST_OVERFLOWS =>
                {
                    // A window that the request should have fitted means that the count is off, so it is no guide.
                    let named = window.filter(|window| *window < tokens);
                    let window = named.unwrap_or(tokens / 10 * 9);
                    let (model, configured) = (model.name.clone(), frame.configured);
                    run.stage(Event::Overflowed(Overflow { model, configured, window, named: named.is_some() }));
                    refusals.push(refusal);
                }
                settled => return settled,
            }
        }
    }
}

/// The size of a request that has been made to fit.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Size {
    pub counted: u32,
    pub tokens: u32,
    pub window: u32,
}

impl Size {
    /// What the window leaves, less a margin for the count being short.
    pub(crate) fn for_reply(self) -> u32 {
        (self.window.saturating_sub(self.tokens) / 10 * 9).max(LEAST_REPLY_TOKENS)
    }
}
