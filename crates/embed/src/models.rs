//! The two kinds of model, from texts to numbers. They work on the rayon pool that they are called in.

use std::path::Path;

use candle_core::Tensor;
use rayon::prelude::*;
use tokenizers::{EncodeInput, Encoding, Tokenizer, TruncationParams};

use crate::Error;
use crate::bert::Bert;
use crate::dense::Dense;

/// Enough for fast matrix products, and few enough for the activations to stay in the processor's cache.
const TOKENS_A_PASS: usize = 320;
/// So that a huge text is not split into tokens only to be cut.
const BYTES_A_TOKEN: usize = 16;

/// Gives a text the mean of its tokens' states.
pub struct Embedder(Reader);

impl Embedder {
    /// The folder has `config.json`, `tokenizer.json` and `model.safetensors`. Longer texts lose their ends.
    pub fn load(folder: &Path, most_tokens: usize) -> Result<Self, Error> {
        Reader::load(folder, most_tokens).map(Self)
    }

    pub fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, Error> {
        self.0.read(texts.iter().map(|text| self.0.start_of(text).into()), |states| states.mean(0)?.to_vec1())
    }
}

/// Reads a question and a text together, and says how well the text answers it.
pub struct CrossEncoder {
    reader: Reader,
    pooler: Dense,
    classifier: Dense,
}

impl CrossEncoder {
    pub fn load(folder: &Path, most_tokens: usize) -> Result<Self, Error> {
        let reader = Reader::load(folder, most_tokens)?;
        let dense = |name: &str| Dense::load(&reader.bert.weights, &[name.into()]);
        Ok(Self { pooler: dense("pooler.dense")?, classifier: dense("classifier")?, reader })
    }

    /// Logits: above 0, a text more likely answers the question than not.
    pub fn score(&self, question: &str, texts: &[String]) -> Result<Vec<f32>, Error> {
        let question = self.reader.start_of(question);
        self.reader.read(texts.iter().map(|text| (question, self.reader.start_of(text)).into()), |states| {
            let pooled = self.pooler.forward(&states.narrow(0, 0, 1)?)?.tanh()?;
            self.classifier.forward(&pooled)?.sum_all()?.to_scalar()
        })
    }
}

struct Reader {
    tokenizer: Tokenizer,
    bert: Bert,
    most_tokens: usize,
}

impl Reader {
    fn load(folder: &Path, most_tokens: usize) -> Result<Self, Error> {
        let path = folder.join("tokenizer.json");
        let mut tokenizer = Tokenizer::from_file(&path).map_err(|cause| Error::unreadable(&path, cause))?;
        let truncation = TruncationParams { max_length: most_tokens, ..TruncationParams::default() };
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(Error::Tokens)?;
        Ok(Self { tokenizer, bert: Bert::load(folder)?, most_tokens })
    }

    fn start_of<'a>(&self, text: &'a str) -> &'a str {
        &text[..text.floor_char_boundary(self.most_tokens * BYTES_A_TOKEN)]
    }

    fn read<'a, T: Send>(
        &self,
        inputs: impl Iterator<Item = EncodeInput<'a>>,
        conclude: impl Fn(&Tensor) -> candle_core::Result<T> + Sync,
    ) -> Result<Vec<T>, Error> {
        let (mut passes, mut room) = (Vec::<Vec<Encoding>>::new(), 0);
        for input in inputs {
            let text = self.tokenizer.encode_fast(input, true).map_err(Error::Tokens)?;
            let length = text.len();
            match passes.last_mut() {
                Some(pass) if length <= room => pass.push(text),
                _ => {
                    passes.push(vec![text]);
                    room = TOKENS_A_PASS;
                }
            }
            room = room.saturating_sub(length);
        }
        let pass =
            |texts: &Vec<Encoding>| self.bert.forward(texts)?.iter().map(|states| Ok(conclude(states)?)).collect();
        let results: Vec<Vec<T>> = passes.par_iter().map(pass).collect::<Result<_, Error>>()?;
        Ok(results.into_iter().flatten().collect())
    }
}
