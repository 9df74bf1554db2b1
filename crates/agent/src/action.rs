//! What to do next: a pure function of the state, so a resumed run and a fresh one take the same path.

use brocket_protocol::message::{InvalidToolCall, Message, ToolCall};
use brocket_protocol::thread::Node;

use crate::State;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    CallModel,
    RunTools,
    Pause,
    Finish,
}

pub fn next_action(state: &State) -> Action {
    match state.next_node() {
        _ if state.is_paused() => Action::Pause,
        Some(Node::Model) => Action::CallModel,
        Some(Node::Tools) => Action::RunTools,
        None => Action::Finish,
    }
}

impl Action {
    pub(crate) fn node(self) -> Option<Node> {
        match self {
            Self::CallModel => Some(Node::Model),
            Self::RunTools => Some(Node::Tools),
            Self::Pause | Self::Finish => None,
        }
    }
}

/// The calls of the latest reply that have no result.
#[derive(Debug, Default)]
pub(crate) struct OpenCalls<'a> {
    pub valid: Vec<&'a ToolCall>,
    pub invalid: Vec<&'a InvalidToolCall>,
}

impl State {
    /// The step that follows, once any pause is over.
    pub fn next_node(&self) -> Option<Node> {
        let open = self.open_calls();
        if !open.valid.is_empty() || !open.invalid.is_empty() {
            return Some(Node::Tools);
        }
        let last = self.messages().next_back()?;
        let is_over = self.round.dismissed || matches!(**last, Message::Ai(_)) || self.is_workflow_turn();
        (!is_over).then_some(Node::Model)
    }

    pub(crate) fn open_calls(&self) -> OpenCalls<'_> {
        let mut answered = std::collections::HashSet::new();
        for message in self.messages().rev() {
            match &**message {
                Message::Tool(result) => drop(answered.insert(result.tool_call_id.as_str())),
                Message::Human(_) | Message::System(_) => break,
                Message::Ai(reply) => {
                    return OpenCalls {
                        valid: reply.tool_calls.iter().filter(|call| !answered.contains(&*call.id)).collect(),
                        invalid: reply.invalid_tool_calls.iter().filter(|call| !answered.contains(&*call.id)).collect(),
                    };
                }
            }
        }
        OpenCalls::default()
    }
}
