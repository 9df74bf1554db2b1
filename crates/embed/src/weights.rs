//! A safetensors file, read a piece at a time.
//!
//! The table of word vectors is half of the English model and four fifths of the multilingual one, and a text needs a
//! few rows of it. So it stays on disk.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use candle_core::{DType, Device, Tensor};
use serde::Deserialize;

use crate::Error;

const LARGEST_HEADER: u64 = 16 << 20;
const FLOAT: usize = size_of::<f32>();

pub(crate) struct Weights {
    path: PathBuf,
    file: File,
    data_start: u64,
    entries: HashMap<String, Entry>,
}

/// The file's metadata is an entry too, with none of these.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: [u64; 2],
}

impl Weights {
    pub fn open(path: PathBuf) -> Result<Self, Error> {
        let file = File::open(&path).map_err(|cause| Error::unreadable(&path, cause))?;
        let mut weights = Self { path, file, data_start: 0, entries: HashMap::new() };
        let mut length = [0; 8];
        weights.fill(&mut length, 0)?;
        let length = u64::from_le_bytes(length);
        if length > LARGEST_HEADER {
            return Err(Error::unreadable(weights.path, "it is not a safetensors file"));
        }
        let mut header = vec![0; length as usize];
        weights.fill(&mut header, 8)?;
        weights.entries = serde_json::from_slice(&header).map_err(|cause| Error::unreadable(&weights.path, cause))?;
        weights.data_start = 8 + length;
        Ok(weights)
    }

    pub fn tensor(&self, name: &str) -> Result<Tensor, Error> {
        let entry = self.entry(name)?;
        let mut bytes = vec![0; entry.shape.iter().product::<usize>() * FLOAT];
        self.fill(&mut bytes, entry.data_offsets[0])?;
        Ok(Tensor::from_raw_buffer(&bytes, DType::F32, &entry.shape, &Device::Cpu)?)
    }

    pub fn rows(&self, name: &str, rows: &[u32]) -> Result<Tensor, Error> {
        let entry = self.entry(name)?;
        let width = entry.shape.last().copied().unwrap_or(1);
        let mut bytes = vec![0; rows.len() * width * FLOAT];
        for (row, place) in rows.iter().zip(bytes.chunks_exact_mut(width * FLOAT)) {
            self.fill(place, entry.data_offsets[0] + u64::from(*row) * place.len() as u64)?;
        }
        Ok(Tensor::from_raw_buffer(&bytes, DType::F32, &[rows.len(), width], &Device::Cpu)?)
    }

    /// A model with a head on top keeps its encoder under `bert.`.
    fn entry(&self, name: &str) -> Result<&Entry, Error> {
        let entry = self.entries.get(name).or_else(|| self.entries.get(&format!("bert.{name}")));
        let entry = entry.filter(|entry| entry.dtype == "F32");
        entry.ok_or_else(|| Error::unreadable(&self.path, format_args!("it has no 32-bit {name}")))
    }

    fn fill(&self, bytes: &mut [u8], offset: u64) -> Result<(), Error> {
        self.file.read_exact_at(bytes, self.data_start + offset).map_err(|cause| Error::unreadable(&self.path, cause))
    }
}
