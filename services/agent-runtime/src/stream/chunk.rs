//! A piece of a reply as LangChain clients read it. There is one for each token, so it borrows and builds no tree.

use std::collections::BTreeMap;

use brocket_protocol::id::{RunId, ThreadId};
use brocket_protocol::message::{AiMessage, Delta, Usage};
use brocket_protocol::thread::Node;
use serde::Serialize;
use uuid::Uuid;

#[derive(Default, Serialize)]
#[serde(tag = "type", rename = "AIMessageChunk")]
pub(super) struct Chunk<'a> {
    id: Uuid,
    content: &'a str,
    name: (),
    additional_kwargs: BTreeMap<&'a str, &'a str>,
    response_metadata: BTreeMap<(), ()>,
    tool_calls: [(); 0],
    invalid_tool_calls: [(); 0],
    tool_call_chunks: Vec<CallChunk<'a>>,
    usage_metadata: Option<Usage>,
    chunk_position: Option<&'static str>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "tool_call_chunk")]
struct CallChunk<'a> {
    name: Option<&'a str>,
    id: Option<&'a str>,
    args: &'a str,
    index: u32,
}

/// What goes with a message.
#[derive(Serialize)]
pub(super) struct Place<'a> {
    pub langgraph_node: Node,
    pub langgraph_step: i64,
    pub langgraph_checkpoint_ns: &'a str,
    pub run_id: RunId,
    pub thread_id: &'a ThreadId,
}

impl<'a> Chunk<'a> {
    /// Without a delta it is the closing one.
    pub(super) fn new(id: Uuid, delta: Option<&'a Delta>, usage_metadata: Option<Usage>) -> Self {
        let empty = Self { id, usage_metadata, ..Self::default() };
        match delta {
            None => Self { chunk_position: Some("last"), ..empty },
            Some(Delta::Text(content)) => Self { content, ..empty },
            Some(Delta::Reasoning(text)) => {
                Self { additional_kwargs: [(AiMessage::REASONING, &**text)].into(), ..empty }
            }
            Some(Delta::Call { index, id, name, args }) => {
                let call = CallChunk { name: name.as_deref(), id: id.as_deref(), args, index: *index };
                Self { tool_call_chunks: vec![call], ..empty }
            }
        }
    }
}
