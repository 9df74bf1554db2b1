//! Builds a request again from the journal, as `step::model` built it when it was sent.

use brocket_llm::{Client, Request};
use brocket_protocol::id::ThreadId;
use brocket_protocol::journal::Event;
use brocket_protocol::message::Native;
use brocket_protocol::model::ModelConfig;
use serde_json::Value;

use crate::context::Frame;
use crate::middleware::{Briefing, Size};
use crate::{State, step};

pub struct PastRequest<'a> {
    /// Just before the reply.
    pub state: &'a State,
    /// The text that [`State::briefing`] names.
    pub briefing: &'a [u8],
    pub thread: &'a ThreadId,
    pub reply: &'a Native,
    /// What the journal has right after the reply.
    pub after: Option<&'a Event>,
}

impl PastRequest<'_> {
    /// The body, and whether `model` is still the one that answered.
    pub fn rebuild(&self, client: &Client, model: &ModelConfig) -> Result<(Value, bool), String> {
        let briefing = Briefing::read(self.briefing).map_err(|cause| cause.to_string())?;
        let frame = Frame::of(self.state, model, &briefing);
        let counted = frame.count(self.state);
        let size = Size { counted, tokens: frame.tokens(counted), window: frame.window };
        // Only the layer that has had to leave the pictures out shortens anything straight after a reply.
        let blind = matches!(self.after, Some(Event::Shortened(_)));
        let request = Request { blind, ..step::request(self.state, &briefing, self.thread, Some(size)) };
        let (body, is_same) = client.rebuild(model, &request, self.reply).map_err(|cause| cause.to_string())?;
        Ok((serde_json::from_slice(&body).map_err(|cause| cause.to_string())?, is_same))
    }
}
