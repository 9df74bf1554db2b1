//! Scripted embeddings: texts are near when they share words, or words that a test has said mean the same.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use serde_json::{Value, json};

use super::chat::Chat;
use super::protocol::{Protocol, Seal};
use super::{Gate, Model, Shared, Step, reply, wrong_key};

#[derive(Default)]
pub(super) struct Embeddings {
    meanings: HashMap<String, String>,
    texts: Vec<String>,
    down: bool,
    held: Option<(String, Gate)>,
}

impl Model {
    /// The length of its vectors, which for a model named `small` is half of this.
    pub const DIMENSIONS: usize = 256;
    /// It refuses to embed a text with this word.
    pub const UNEMBEDDABLE: &str = "unembeddable";

    /// Gives these words one meaning.
    pub fn synonyms(&self, words: &[&str]) {
        self.book.lock().embeddings.meanings.extend(words.iter().map(|word| (word.to_string(), words[0].to_owned())));
    }

    /// Every text that it was asked to embed, oldest first.
    pub fn embedded(&self) -> Vec<String> {
        self.book.lock().embeddings.texts.clone()
    }

    pub fn embeddings_down(&self, down: bool) {
        self.book.lock().embeddings.down = down;
    }

    /// A request to embed a text with this word waits at the gate.
    pub fn hold_embedding_of(&self, word: &str, gate: &Gate) {
        self.book.lock().embeddings.held = Some((word.into(), gate.clone()));
    }
}

impl Embeddings {
    fn vector(&self, text: &str, dimensions: usize) -> Vec<f32> {
        let mut vector = vec![0.0; dimensions];
        for word in text.to_lowercase().split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
            let mut hash = DefaultHasher::new();
            self.meanings.get(word).map_or(word, String::as_str).hash(&mut hash);
            // As in a real model, "the" and "is" say little.
            vector[hash.finish() as usize % dimensions] += if word.len() > 3 { 1.0 } else { 0.1 };
        }
        vector
    }
}

pub(super) async fn embed(State(book): Shared, headers: HeaderMap, Json(request): Json<Value>) -> Response {
    let texts: Vec<String> = serde_json::from_value(request["input"].clone()).expect("the input is a list of texts");
    let mentions = |word: &str| texts.iter().any(|text| text.contains(word));
    let held = book.lock().embeddings.held.clone();
    if let Some((_, gate)) = held.filter(|(word, _)| mentions(word)) {
        gate.pass().await;
    }
    let embeddings = &mut book.lock().embeddings;
    let step = if embeddings.down {
        Step::refuse(503, json!({"error": {"message": "The embedder is resting."}}))
    } else if mentions(Model::UNEMBEDDABLE) {
        Step::refuse(400, json!({"error": {"message": "Invalid input.", "type": "invalid_request_error"}}))
    } else {
        let dimensions = Model::DIMENSIONS / if request["model"] == "small" { 2 } else { 1 };
        let item =
            |(index, text): (usize, &String)| json!({"index": index, "embedding": embeddings.vector(text, dimensions)});
        // The API promises no order.
        let data: Value = texts.iter().enumerate().rev().map(item).collect();
        embeddings.texts.extend(texts);
        Step::refuse(200, json!({"object": "list", "data": data}))
    };
    reply::respond(wrong_key(&headers).unwrap_or(step), Chat::new(&request, Seal::new(0, &request["model"])))
}
