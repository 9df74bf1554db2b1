//! How alike a model finds texts that have nothing in common. That is near 0 for some models and 0.7 for others, so
//! no fixed cosine could say what is relevant.

use std::sync::Arc;

use brocket_embed::{dot, pack};
use tokio::sync::Mutex;

use super::embedders::{Embedder, Failure};
use super::local::Pace;

const TEXTS: [&str; 8] = [
    "How do I undo a commit?",
    "We baked rye bread on Sunday.",
    "The invoice is overdue by ninety days.",
    "Glaciers carve valleys as they move.",
    "My niece plays the trombone.",
    "Please book two seats to Lisbon.",
    "This drug lowers blood pressure.",
    "Who won the election in 1906?",
];

#[derive(Default)]
pub(super) struct Unrelated(Mutex<Option<(Arc<str>, f32)>>);

impl Unrelated {
    pub async fn cosine(&self, embedder: &Embedder) -> Result<f32, Failure> {
        if let Some((_, cosine)) = self.0.lock().await.as_ref().filter(|(space, _)| *space == embedder.space) {
            return Ok(*cosine);
        }
        let vectors: Vec<_> =
            embedder.embed(TEXTS.map(String::from).into(), Pace::Now).await?.iter().map(|it| pack(it)).collect();
        let pairs: Vec<_> =
            vectors.iter().enumerate().flat_map(|(nth, a)| vectors[..nth].iter().map(|b| dot(a, b))).collect();
        let cosine = (pairs.iter().sum::<f32>() / pairs.len().max(1) as f32).clamp(0.0, 0.99);
        *self.0.lock().await = Some((embedder.space.clone(), cosine));
        Ok(cosine)
    }
}
