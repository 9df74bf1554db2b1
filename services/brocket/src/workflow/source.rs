//! Where a workflow comes from: a file, or the server.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use brocket_workflow::Workflow;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

/// Above the limits on a workflow and on inputs, in any encoding.
const LARGEST_FILE: u64 = 4 << 20;

pub fn read(file: &Path) -> Result<(String, Workflow)> {
    let text = read_text(file)?;
    let workflow = Workflow::from_text(&text).map_err(|faults| anyhow!(refusal(file.display(), &faults.lines())))?;
    Ok((text, workflow))
}

pub fn read_text(file: &Path) -> Result<String> {
    let cannot = || format!("Cannot read {}", file.display());
    let source: Box<dyn Read> = if file == Path::new("-") {
        Box::new(std::io::stdin())
    } else {
        Box::new(File::open(file).with_context(cannot)?)
    };
    let mut bytes = Vec::new();
    source.take(LARGEST_FILE + 1).read_to_end(&mut bytes).with_context(cannot)?;
    ensure!(
        bytes.len() as u64 <= LARGEST_FILE,
        "{} is far too large: over {} MiB. Pass data with --file.",
        file.display(),
        LARGEST_FILE >> 20
    );
    Ok(crate::encoding::decode(&bytes))
}

pub fn refusal(what: impl Display, faults: &[String]) -> String {
    format!("{what} is not valid:\n  {}", faults.join("\n  "))
}

pub fn path_of(name: &str) -> String {
    format!("/api/workflows/{}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}
