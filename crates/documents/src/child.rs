//! The converting process. It reads a line of JSON and then the file, and answers in JSON.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::thread;

use serde::{Deserialize, Serialize};

use crate::kind::{self, Kind};
use crate::{Limits, Markdown, Preview, Source, Why, confine, html, markdown, office, pdf, sheets};

pub(crate) const INPUT_MIB: u64 = 128;
const PREVIEW_BYTES: usize = 256 << 10;
/// The parsers recurse as deep as a file is nested.
const STACK_BYTES: usize = 16 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Request {
    pub source: Source,
    pub wanted: Wanted,
    pub limits: Limits,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Wanted {
    Markdown,
    Preview,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Answer {
    Markdown(Markdown),
    Preview(Preview),
}

/// Serves the [`crate::Converter`] that started this process, which can do nothing else afterwards.
pub fn serve_one() -> ExitCode {
    match serve() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("Only the server runs this command: {error}");
            ExitCode::FAILURE
        }
    }
}

fn serve() -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (mut input, mut line) = (BufReader::new(&socket), String::new());
    input.read_line(&mut line)?;
    let Request { source, wanted, limits } = serde_json::from_str(&line)?;
    let too_big = || Why::TooMuchMemory(limits.memory_mb);
    // A parser that panics has met a file that it did not expect, which the answer says.
    std::panic::set_hook(Box::new(|_| {}));
    let answer = confine::apply(limits).map_err(|error| Why::Unavailable(error.to_string())).and_then(|()| {
        let mut bytes = Vec::new();
        input.read_to_end(&mut bytes).map_err(|_| too_big())?;
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || answer(bytes, &source, wanted));
        worker.map_err(|_| too_big())?.join().unwrap_or(Err(Why::Damaged))
    });
    let mut output = BufWriter::with_capacity(256 << 10, &socket);
    serde_json::to_writer(&mut output, &answer)?;
    output.flush()
}

fn answer(bytes: Vec<u8>, source: &Source, wanted: Wanted) -> Result<Answer, Why> {
    if bytes.len() as u64 > INPUT_MIB << 20 {
        return Err(Why::TooLarge(INPUT_MIB));
    }
    let untitled = |text| Markdown { text, title: None };
    let Markdown { mut text, title } = match (kind::of(&bytes, source)?, wanted) {
        (Kind::Sheets(format), Wanted::Preview) => {
            return Ok(Answer::Preview(Preview::Sheets(sheets::shorten(sheets::read(bytes, format, source)?))));
        }
        (Kind::Sheets(format), Wanted::Markdown) => {
            untitled(sheets::to_markdown(&sheets::read(bytes, format, source)?))
        }
        (Kind::Office(format), _) => untitled(office::to_markdown(bytes, format)?),
        (Kind::Pdf, _) => pdf::to_markdown(&bytes)?,
        (Kind::Html, _) => html::to_markdown(&html::decode(&bytes, source), source)?,
        (Kind::Text, _) => untitled(kind::decode(&bytes, source.charset.as_deref())),
    };
    match (markdown::finish(&mut text), wanted) {
        // It may still have pictures to show.
        (Err(Why::Empty), Wanted::Preview) => {}
        (finished, _) => finished?,
    }
    Ok(match wanted {
        Wanted::Markdown => Answer::Markdown(Markdown { text, title }),
        Wanted::Preview => {
            let truncated = markdown::cut(&mut text, PREVIEW_BYTES);
            Answer::Preview(Preview::Markdown { text, truncated })
        }
    })
}
