//! What the rest of Brocket asks of a model.

use std::sync::Arc;
use std::time::Duration;

use brocket_protocol::message::{Delta, Native};
use brocket_protocol::model::{Api, ModelConfig};
use serde_json::json;
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::dialogue::Dialogue;
use crate::draft::Draft;
use crate::endpoint::Endpoint;
use crate::mend::{Lessons, Mend};
use crate::options::Options;
use crate::queue::Queues;
use crate::response::Body;
use crate::transport::Transport;
use crate::{Error, Reply, Request, ToolSpec, Turn, anthropic, chat, embeddings, read, responses};

const TEST_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub struct Client(Arc<Shared>);

#[derive(Default)]
struct Shared {
    transport: Transport,
    queues: Queues,
    lessons: Lessons,
}

impl Client {
    pub fn new() -> Self {
        Self::default()
    }

    /// Waits for a place under the model's `max_concurrent`, then asks. Dropping the future ends either.
    pub async fn complete(
        &self,
        model: &ModelConfig,
        request: &Request<'_>,
        on_delta: &mut (dyn FnMut(Delta) + Send),
    ) -> Result<Reply, Error> {
        let _place = self.0.queues.enter(model).await;
        self.ask(model, request, on_delta).await
    }

    /// Checks the URL, the key and the name, and that the model accepts tools. It hangs up at the
    /// first piece of the answer: a token limit would not do, since reasoning models refuse a low one.
    pub async fn test(&self, model: &ModelConfig) -> Result<(), Error> {
        let tools = [ToolSpec {
            name: "echo".into(),
            description: "Repeats a text.".into(),
            parameters: json!({"type": "object", "properties": {"text": {"type": "string"}}}),
        }];
        let request = Request {
            system: "Be brief.",
            tools: &tools,
            turns: vec![Turn::Note("Say OK.".into())],
            max_output: model.context_window.map(|window| window / 2),
            ..Request::default()
        };
        let answered = Notify::new();
        let mut on_delta = |_| answered.notify_one();
        tokio::select! {
            biased;
            reply = self.ask(model, &request, &mut on_delta) => reply.map(drop),
            () = answered.notified() => Ok(()),
            () = tokio::time::sleep(TEST_TIMEOUT) => Err(Error::Silent(TEST_TIMEOUT)),
        }
    }

    /// Has the model embed one word, and returns the length of its vector.
    pub async fn test_embedding(&self, model: &ModelConfig) -> Result<usize, Error> {
        Ok(self.embed(model, &["test".into()], TEST_TIMEOUT).await?.concat().len())
    }

    /// A vector for each text.
    pub async fn embed(
        &self,
        model: &ModelConfig,
        texts: &[String],
        patience: Duration,
    ) -> Result<Vec<Vec<f32>>, Error> {
        let endpoint = Endpoint::of_embeddings(model)?;
        let payload = json!({"model": model.model, "input": texts}).to_string();
        let body = timeout(patience, self.0.transport.post(&endpoint, payload.into())).await;
        match body.map_err(|_| Error::Silent(patience))?? {
            Body::Json(whole) => embeddings::read(&endpoint, &whole, texts.len()),
            Body::Events(_) | Body::Html => embeddings::read(&endpoint, &[], texts.len()),
        }
    }

    /// The body that would be sent for a request that `reply` answered, and whether `model` is still the one that did.
    pub fn rebuild(
        &self,
        model: &ModelConfig,
        request: &Request<'_>,
        reply: &Native,
    ) -> Result<(Vec<u8>, bool), Error> {
        let mut endpoint = Endpoint::new(model)?;
        let mend = Mend::new(&self.0.lessons, &mut endpoint, request);
        let dialogue = Dialogue::new(&endpoint, request, reply.fresh_start);
        let body = encode(&endpoint, request, &dialogue, Options::new(&endpoint, request, mend.switch()));
        Ok((body, endpoint.made(reply, &endpoint.origin())))
    }

    async fn ask(
        &self,
        model: &ModelConfig,
        request: &Request<'_>,
        on_delta: &mut (dyn FnMut(Delta) + Send),
    ) -> Result<Reply, Error> {
        let mut endpoint = Endpoint::new(model)?;
        let mut mend = Mend::new(&self.0.lessons, &mut endpoint, request);
        loop {
            let dialogue = Dialogue::new(&endpoint, request, mend.without_natives());
            let options = Options::new(&endpoint, request, mend.switch());
            let payload = encode(&endpoint, request, &dialogue, options);
            let mut streamed = false;
            let mut pass_on = |delta| {
                streamed = true;
                on_delta(delta);
            };
            match self.exchange(&endpoint, payload, &mut pass_on).await {
                Ok(mut reply) => {
                    reply.native.fresh_start = mend.without_natives();
                    mend.succeeded(&endpoint);
                    return Ok(reply);
                }
                Err(error) if streamed => return Err(error),
                Err(error) => mend.after(error, &mut endpoint, &dialogue)?,
            }
        }
    }

    async fn exchange(
        &self,
        endpoint: &Endpoint<'_>,
        payload: Vec<u8>,
        on_delta: &mut (dyn FnMut(Delta) + Send),
    ) -> Result<Reply, Error> {
        let draft = Draft::new(endpoint, payload.len(), on_delta);
        let mut body = self.0.transport.post(endpoint, payload).await?;
        let reply = read::reply(&mut body, draft).await?;
        if let Body::Events(events) = body {
            events.drain().await;
        }
        Ok(reply)
    }
}

fn encode(endpoint: &Endpoint, request: &Request, dialogue: &Dialogue, options: Options) -> Vec<u8> {
    match endpoint.model.api {
        Api::Chat => chat::encode(endpoint, request, dialogue, options),
        Api::Responses => responses::encode(endpoint, request, dialogue, options),
        Api::Anthropic => anthropic::encode(endpoint, request, dialogue, options),
    }
}
