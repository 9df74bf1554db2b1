//! What a command printed, kept in bounded memory however much that is.

use std::fs::File;
use std::io::{self, Write};

use encoding_rs::{Decoder, UTF_8};

use crate::text;

/// A result holds this much whole, and half of it from each end of anything longer.
const RESULT_BYTES: usize = 30_000;
const LIVE_BYTES: usize = 1 << 20;
/// Keeps `yes` from filling the host's disk.
const LOG_BYTES: u64 = 256 << 20;

pub(super) struct Output {
    /// What people watch. Offsets count its bytes.
    live: String,
    /// `None` once `live` is complete.
    decoder: Option<Decoder>,
    head: Vec<u8>,
    tail: Vec<u8>,
    total: u64,
    result_bytes: usize,
    log_path: String,
    log: Option<io::Result<File>>,
}

impl Output {
    pub fn of_command(log_path: String) -> Self {
        let decoder = Some(UTF_8.new_decoder_without_bom_handling());
        Self { decoder, result_bytes: RESULT_BYTES, log_path, ..Self::of_file_operation() }
    }

    /// A file operation bounds its own result, and nobody watches it.
    pub fn of_file_operation() -> Self {
        let (live, log_path) = Default::default();
        let (head, tail) = Default::default();
        Self { live, decoder: None, head, tail, total: 0, result_bytes: usize::MAX, log_path, log: None }
    }

    pub fn live(&self) -> &str {
        &self.live
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.show(bytes, false);
        let (first, rest) = bytes.split_at(bytes.len().min(self.result_bytes - self.head.len()));
        self.head.extend_from_slice(first);
        self.total += first.len() as u64;
        if rest.is_empty() {
            return;
        }
        let log = self.log.get_or_insert_with(|| {
            self.tail.clone_from(&self.head);
            let mut file = File::create_new(&self.log_path)?;
            file.write_all(&self.head).map(|()| file)
        });
        let room = LOG_BYTES.saturating_sub(self.total).min(rest.len() as u64) as usize;
        if let Ok(file) = log
            && let Err(error) = file.write_all(&rest[..room])
        {
            *log = Err(error);
        }
        self.total += rest.len() as u64;
        self.tail.extend_from_slice(rest);
        self.tail.drain(..self.tail.len().saturating_sub(self.result_bytes / 2));
    }

    fn show(&mut self, bytes: &[u8], last: bool) {
        let Some(decoder) = &mut self.decoder else { return };
        text::decode_into(decoder, bytes, last, &mut self.live);
        if self.live.len() > LIVE_BYTES {
            self.live.truncate(self.live.floor_char_boundary(LIVE_BYTES));
            self.live.push_str("\n[The command prints more than is shown live.]\n");
            self.decoder = None;
        }
    }

    /// The text for the model.
    pub fn finish(&mut self) -> String {
        self.show(&[], true);
        self.decoder = None;
        self.live.shrink_to_fit();
        let (head, tail) = (std::mem::take(&mut self.head), std::mem::take(&mut self.tail));
        let Some(log) = self.log.take() else { return readable(&head) };
        let half = self.result_bytes / 2;
        let continues = |byte: &&u8| **byte & 0xC0 == 0x80;
        let head = &head[..half - head[..=half].iter().rev().take(3).take_while(continues).count()];
        let tail = &tail[tail.iter().take(3).take_while(continues).count()..];
        let (total, path) = (self.total, &self.log_path);
        let whereabouts = match log {
            Ok(_) if total <= LOG_BYTES => format!("All {total} bytes are in {path}"),
            Ok(_) => format!("The first {} of {total} bytes are in {path}", text::size(LOG_BYTES)),
            Err(error) => format!("They could not be saved: {}", text::cause(&error)),
        };
        let gap = format!("\n[... {} bytes left out. {whereabouts} ...]\n", total - (head.len() + tail.len()) as u64);
        readable(&[head, gap.as_bytes(), tail].concat())
    }
}

fn readable(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map(str::to_owned).unwrap_or_else(|_| {
        let mut text = String::from_utf8_lossy(bytes).into_owned();
        text::note(&mut text, "Bytes that are not UTF-8 are shown as \u{FFFD}. read_file detects a file's encoding.");
        text
    })
}
