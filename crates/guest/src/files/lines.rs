//! The lines of a text file of any size, encoding and line ending.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use encoding_rs::{Decoder, Encoding, UTF_8};

use super::open_regular;
use crate::text;

const PIECE_BYTES: u64 = 256 << 10;
/// How far a file that starts as ASCII is searched for a sign of its encoding.
const SEARCH_PIECES: usize = 256;
/// The rest of a longer line is passed over.
const LINE_BYTES: usize = 16 << 20;

pub(super) struct Lines {
    file: File,
    pub encoding: &'static Encoding,
    /// `None` at the end of the file.
    decoder: Option<Decoder>,
    decoded: String,
    position: usize,
    after_return: bool,
    line: String,
}

impl Lines {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = open_regular(path)?;
        let encoding = encoding_of(&mut file)?.ok_or_else(|| binary(&file))?;
        file.rewind()?;
        let decoder = Some(encoding.new_decoder_with_bom_removal());
        let (decoded, line) = Default::default();
        Ok(Self { file, encoding, decoder, decoded, position: 0, after_return: false, line })
    }

    /// Ends in `\n`, whichever ending the file has there, unless it has none.
    pub fn next_line(&mut self) -> io::Result<Option<&str>> {
        self.line.clear();
        while self.position < self.decoded.len() || self.refill()? {
            let rest = &self.decoded[self.position..];
            if std::mem::take(&mut self.after_return) && rest.starts_with('\n') {
                self.position += 1;
                continue;
            }
            let end = rest.bytes().position(|byte| byte == b'\n' || byte == b'\r');
            let content = &rest[..end.unwrap_or(rest.len())];
            self.line.push_str(&content[..content.floor_char_boundary(LINE_BYTES - self.line.len())]);
            self.position += content.len();
            if let Some(end) = end {
                self.after_return = rest.as_bytes()[end] == b'\r';
                self.position += 1;
                self.line.push('\n');
                break;
            }
        }
        Ok(Some(self.line.as_str()).filter(|line| !line.is_empty()))
    }

    fn refill(&mut self) -> io::Result<bool> {
        self.decoded.clear();
        self.position = 0;
        while self.decoded.is_empty()
            && let Some(decoder) = &mut self.decoder
        {
            let bytes = piece(&mut self.file)?;
            text::decode_into(decoder, &bytes, bytes.is_empty(), &mut self.decoded);
            if bytes.is_empty() {
                self.decoder = None;
            }
        }
        Ok(!self.decoded.is_empty())
    }
}

pub(super) fn binary(file: &File) -> io::Error {
    let size = text::size(file.metadata().map_or(0, |found| found.len()));
    io::Error::other(format!("it is a binary file ({size}). Open it with a program, through bash"))
}

/// `None` for a file that is not text.
pub(super) fn encoding_of(file: &mut File) -> io::Result<Option<&'static Encoding>> {
    let mut sample = piece(file)?;
    if !sample.is_ascii() || sample.contains(&0) {
        sample.extend(piece(file)?);
        return Ok(text::detect(&sample));
    }
    for _ in 0..SEARCH_PIECES {
        let mut sample = piece(file)?;
        if sample.is_empty() {
            break;
        }
        if !sample.is_ascii() {
            sample.extend(piece(file)?);
            return Ok(Some(text::legacy_encoding(&sample).unwrap_or(UTF_8)));
        }
    }
    Ok(text::detect(&sample))
}

fn piece(file: &mut File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(16 << 10);
    file.take(PIECE_BYTES).read_to_end(&mut bytes).map(|_| bytes)
}
