//! Sends a sub-agent's answer back while it breaks its task's schema, a few times at most.

use std::sync::Arc;

use async_trait::async_trait;
use brocket_protocol::journal::{Event, MessageWrite, Update};
use brocket_protocol::message::{Body, Message};
use uuid::Uuid;

use super::Middleware;
use crate::host::Halt;
use crate::{Action, Run, team};

const MOST_REPAIRS: usize = 2;
/// The `name` of the messages that ask for one.
const REPAIR: &str = "output_schema";

pub(super) struct OutputSchema;

#[async_trait]
impl Middleware for OutputSchema {
    async fn before_action(&self, run: &mut Run, action: Action) -> Result<(), Halt> {
        let schema = run.options.delegation.as_ref().and_then(|it| it.output_schema.as_ref());
        let (Action::Finish, Some(schema), state) = (action, schema, run.state()) else { return Ok(()) };
        let Some(Message::Ai(answer)) = state.messages().next_back().map(|message| &**message) else { return Ok(()) };
        let repairs = state.request.iter().filter(|message| message.body().name.as_deref() == Some(REPAIR)).count();
        if let Err(cause) = team::answer_as_json(&answer.body.content.text(), schema)
            && repairs < MOST_REPAIRS
        {
            let text = format!(
                "Your answer does not fit the output schema: {cause}. Send the corrected JSON, and nothing else."
            );
            let message = Message::Human(Body { name: Some(REPAIR.into()), ..Body::text(Uuid::new_v4(), text) });
            run.stage(Event::Written(Update {
                messages: vec![MessageWrite::Put(Arc::new(message))],
                ..Update::default()
            }));
        }
        Ok(())
    }
}
