//! Sends a step as a Chat Completions stream.

use std::io;

use axum::body::{Body, Bytes};
use axum::response::Response;
use serde_json::{Value, json};

use super::step::{Piece, Step};

/// `turn` keeps call ids distinct within a conversation.
pub fn respond(step: Step, turn: usize) -> Response {
    let kind = if step.status.is_some() { "application/json" } else { "text/event-stream" };
    let mut response = Response::builder().status(step.status.unwrap_or(200)).header("content-type", kind);
    for (name, value) in step.headers {
        response = response.header(name, value);
    }
    let body = async_stream::stream! {
        let mut calls = 0;
        for piece in step.pieces {
            match piece {
                Piece::Delta(delta) => yield Ok(chunk(delta, None)),
                Piece::Call { name, arguments } => {
                    let id = format!("call_{turn}_{calls}");
                    let opening = json!({"index": calls, "id": id, "type": "function", "function": {"name": name}});
                    yield Ok(chunk(json!({"tool_calls": [opening]}), None));
                    let (front, back) = arguments.split_at(arguments.floor_char_boundary(arguments.len() / 2));
                    for part in [front, back] {
                        yield Ok(chunk(json!({"tool_calls": [{"index": calls, "function": {"arguments": part}}]}), None));
                    }
                    calls += 1;
                }
                Piece::Bytes(bytes) => yield Ok(bytes),
                Piece::Wait(gate) => gate.pass().await,
                Piece::Pause(duration) => tokio::time::sleep(duration).await,
                Piece::Cut => {
                    // The server flushes only when the body has nothing ready.
                    tokio::task::yield_now().await;
                    yield Err(io::Error::other("cut by the script"));
                }
            }
        }
        if !step.raw {
            yield Ok(chunk(json!({}), Some(if calls > 0 { "tool_calls" } else { "stop" })));
            let usage = json!({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15});
            yield Ok(format!("data: {}\n\ndata: [DONE]\n\n", json!({"choices": [], "usage": usage})).into());
        }
    };
    response.body(Body::from_stream(body)).expect("the step's status and headers are valid")
}

fn chunk(delta: Value, finish_reason: Option<&str>) -> Bytes {
    let choice = json!({"index": 0, "delta": delta, "finish_reason": finish_reason});
    format!("data: {}\n\n", json!({"object": "chat.completion.chunk", "choices": [choice]})).into()
}
