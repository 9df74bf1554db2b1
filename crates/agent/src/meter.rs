//! Times, counts and prices model calls.

use std::time::Instant;

use brocket_llm::{Client, Error, Reply, Request};
use brocket_protocol::journal::Event;
use brocket_protocol::ledger::{ModelCall, Purpose};
use brocket_protocol::message::{AiMessage, Delta, Usage};
use brocket_protocol::model::ModelConfig;
use brocket_protocol::usage::is_estimated;
pub(crate) use brocket_protocol::usage::{cost, currency};
use metrics::{counter, histogram};

pub(crate) async fn complete(
    client: &Client,
    model: &ModelConfig,
    request: &Request<'_>,
    on_delta: &mut (dyn FnMut(Delta) + Send),
) -> Result<Reply, Error> {
    let (asked, mut first, name) = (Instant::now(), None, || model.name.clone());
    let mut timed = |delta| {
        first.get_or_insert_with(|| asked.elapsed());
        on_delta(delta);
    };
    let reply = client.complete(model, request, &mut timed).await;
    let reply = reply.inspect_err(|_| counter!("brocket_model_errors_total", "model" => name()).increment(1))?;
    histogram!("brocket_model_request_seconds", "model" => name()).record(asked.elapsed());
    first.inspect(|first| histogram!("brocket_model_first_token_seconds", "model" => name()).record(*first));
    let usage = reply.message.usage_metadata.unwrap_or_default();
    let cached = usage.input_token_details.cache_read;
    for (kind, tokens) in [("input", usage.input_tokens), ("output", usage.output_tokens), ("cache_read", cached)] {
        counter!("brocket_model_tokens_total", "model" => name(), "kind" => kind).increment(tokens);
    }
    Ok(reply)
}

/// The entry for a reply that the thread does not keep.
pub(crate) fn spent(model: &ModelConfig, reply: &AiMessage) -> Event {
    let usage = reply.usage_metadata.unwrap_or_default();
    Event::Spent { model: model.name.clone(), usage, estimated: is_estimated(reply), cost: cost(model, reply) }
}

/// An estimate for a reply that was stopped or broke off. The provider charges for it, and reports nothing.
pub(crate) fn cut_off(model: &ModelConfig, input_tokens: u32, output_bytes: usize) -> ModelCall {
    let usage =
        Usage { input_tokens: input_tokens.into(), output_tokens: output_bytes.div_ceil(4) as u64, ..Usage::default() };
    let reply = AiMessage { usage_metadata: Some(usage), ..AiMessage::default() };
    ModelCall { estimated: true, ..ModelCall::of(Purpose::Aside, model, &reply) }
}
