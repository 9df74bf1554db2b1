//! The BERT encoder.

use std::ops::Range;
use std::path::Path;

use candle_core::{Device, Module, Tensor};
use candle_nn::LayerNorm;
use serde::Deserialize;
use tokenizers::Encoding;

use crate::Error;
use crate::dense::Dense;
use crate::kernels::{Add, Attention, Gelu, HEAD};
use crate::weights::Weights;

#[derive(Deserialize)]
struct Config {
    hidden_size: usize,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    layer_norm_eps: f64,
}

pub(crate) struct Bert {
    pub weights: Weights,
    positions: Tensor,
    segments: Tensor,
    norm: LayerNorm,
    layers: Vec<Layer>,
}

struct Layer {
    query_key_value: Dense,
    attended: Dense,
    attended_norm: LayerNorm,
    widen: Dense,
    narrow: Dense,
    output_norm: LayerNorm,
}

impl Bert {
    pub fn load(folder: &Path) -> Result<Self, Error> {
        let path = folder.join("config.json");
        let config = std::fs::read(&path).map_err(|cause| Error::unreadable(&path, cause))?;
        let config: Config = serde_json::from_slice(&config).map_err(|cause| Error::unreadable(&path, cause))?;
        if config.hidden_size != config.num_attention_heads * HEAD {
            return Err(Error::unreadable(path, format_args!("its attention heads are not {HEAD} wide")));
        }
        let weights = Weights::open(folder.join("model.safetensors"))?;
        let norm = |name: &str| {
            let part = |part| weights.tensor(&format!("{name}.LayerNorm.{part}"));
            Ok::<_, Error>(LayerNorm::new(part("weight")?, part("bias")?, config.layer_norm_eps))
        };
        let layer = |number| {
            let name = |name: &str| format!("encoder.layer.{number}.{name}");
            let attention = ["attention.self.query", "attention.self.key", "attention.self.value"];
            Ok(Layer {
                query_key_value: Dense::load(&weights, &attention.map(name))?,
                attended: Dense::load(&weights, &[name("attention.output.dense")])?,
                attended_norm: norm(&name("attention.output"))?,
                widen: Dense::load(&weights, &[name("intermediate.dense")])?,
                narrow: Dense::load(&weights, &[name("output.dense")])?,
                output_norm: norm(&name("output"))?,
            })
        };
        Ok(Self {
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_, Error>>()?,
            positions: weights.tensor("embeddings.position_embeddings.weight")?,
            segments: weights.tensor("embeddings.token_type_embeddings.weight")?,
            norm: norm("embeddings")?,
            weights,
        })
    }

    /// For each text, a row for each of its tokens.
    pub fn forward(&self, texts: &[Encoding]) -> Result<Vec<Tensor>, Error> {
        let (mut words, mut spans) = (Vec::new(), Vec::<Range<usize>>::new());
        for text in texts {
            spans.push(words.len()..words.len() + text.len());
            words.extend(text.get_ids());
        }
        let look_up = |table: &Tensor, rows: Vec<u32>| table.index_select(&Tensor::new(rows, &Device::Cpu)?, 0);
        let positions = look_up(&self.positions, texts.iter().flat_map(|text| 0..text.len() as u32).collect())?;
        let segments = look_up(&self.segments, texts.iter().flat_map(Encoding::get_type_ids).copied().collect())?;
        let words = self.weights.rows("embeddings.word_embeddings.weight", &words)?;
        let sum = |first: Tensor, second: &Tensor| first.inplace_op2(second, &Add).map(|()| first);
        let mut state = self.norm.forward(&sum(sum(words, &positions)?, &segments)?)?;
        for layer in &self.layers {
            let attended = layer.query_key_value.forward(&state)?.apply_op1_no_bwd(&Attention { texts: &spans })?;
            state = layer.attended_norm.forward(&sum(layer.attended.forward(&attended)?, &state)?)?;
            let wide = layer.widen.forward(&state)?;
            wide.inplace_op1(&Gelu)?;
            state = layer.output_norm.forward(&sum(layer.narrow.forward(&wide)?, &state)?)?;
        }
        spans.iter().map(|span| Ok(state.narrow(0, span.start, span.len())?)).collect()
    }
}
