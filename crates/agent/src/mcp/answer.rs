//! What the result of an MCP call becomes: its binary parts are saved as files, and its pictures are shown.

use base64::prelude::{BASE64_STANDARD, Engine};
use brocket_protocol::id::EntryId;
use brocket_protocol::journal::Event;
use brocket_protocol::mcp::McpResult;
use brocket_protocol::sandbox::{Operation, WORKSPACE};
use serde_json::json;

use super::Entry;
use crate::host::{Halt, Job};
use crate::tools::{Answer, Call};
use crate::{Run, picture};

/// What one job writes. It holds whole groups of base64.
const PIECE_BYTES: usize = 2 << 20;

pub(crate) async fn answer(run: &Run, call: &Call, tool: &Entry, result: McpResult) -> Result<Answer, Halt> {
    let (mut lines, mut events, mut pictures) = (vec![result.text], Vec::new(), Vec::new());
    for (number, file) in result.files.into_iter().enumerate() {
        let kind = &file.media_type;
        let base64: String = file.base64.rsplit(',').next().unwrap_or_default().split_whitespace().collect();
        let Ok(bytes) = BASE64_STANDARD.decode(&base64) else {
            lines.push(format!("[A part of type {kind} is left out: it is not valid base64.]"));
            continue;
        };
        let path =
            format!("{WORKSPACE}/mcp/{:08x}-{}.{}", call.key.0.as_u64_pair().1 as u32, number + 1, extension(kind));
        let is_saved = save(run, &path, &base64).await?;
        let place = if is_saved { format!("is saved as {path}") } else { "could not be saved".into() };
        let mut line = format!("A file of type {kind} and {} bytes {place}.", bytes.len());
        if kind.starts_with("image/") {
            pictures.extend(is_saved.then(|| path.clone()));
            line += &match shown(run, &path, bytes).await? {
                Ok(event) => {
                    events.push(event);
                    " It follows.".into()
                }
                Err(cause) => format!(" It is not shown. {cause}"),
            };
        }
        lines.push(format!("[{line}]"));
    }
    lines.retain(|line| !line.is_empty());
    let artifact = json!({"server": tool.server, "tool": tool.name, "pictures": pictures});
    Ok(Answer { ok: result.ok, events, artifact: Some(artifact), ..Answer::success(lines.join("\n")) })
}

async fn shown(run: &Run, path: &str, bytes: Vec<u8>) -> Result<Result<Event, String>, Halt> {
    if !run.settings()?.model.supports_vision {
        return Ok(Err("This model cannot see pictures.".into()));
    }
    let _turn = run.options.cancel.run_until_cancelled(picture::take_turn()).await.ok_or(Halt::Cancelled)?;
    let prepared = tokio::task::spawn_blocking(move || picture::prepare(bytes)).await;
    Ok(prepared.unwrap_or_else(|_| Err(picture::DAMAGED.into())).map(|picture| picture.event(path)))
}

/// A job can write only text, so the sandbox decodes it. The call has had its effect, so a failure here fails nothing.
async fn save(run: &Run, path: &str, base64: &str) -> Result<bool, Halt> {
    let draft = format!("{path}.base64");
    let writes = (0..base64.len().max(1)).step_by(PIECE_BYTES).map(|start| Operation::WriteFile {
        path: draft.clone(),
        content: base64[start..base64.len().min(start + PIECE_BYTES)].into(),
        append: start > 0,
    });
    for operation in writes.chain([Operation::Bash { command: format!("base64 -d {draft} > {path} && rm {draft}") }]) {
        let key = EntryId::at(run.state().head().map_or(0, EntryId::position));
        let job = Job { key, repeat: false, operation, egress: &run.state().egress, on_news: &drop };
        match run.options.sandbox.run(job).await {
            Ok(outcome) if outcome.ok => {}
            Err(Halt::Lost) => return Err(Halt::Lost),
            _ => return Ok(false),
        }
    }
    Ok(true)
}

/// Only letters and digits, since it goes into a command.
fn extension(media_type: &str) -> &str {
    let subtype = media_type.split(['/', '+', ';']).nth(1).unwrap_or_default().trim_start_matches("x-");
    match subtype {
        "mpeg" if media_type.starts_with("audio/") => "mp3",
        "plain" => "txt",
        "gzip" => "gz",
        _ if subtype.ends_with("wordprocessingml.document") => "docx",
        _ if subtype.ends_with("spreadsheetml.sheet") => "xlsx",
        _ if subtype.ends_with("presentationml.presentation") => "pptx",
        _ if (1..=5).contains(&subtype.len()) && subtype.bytes().all(|byte| byte.is_ascii_alphanumeric()) => subtype,
        _ => "bin",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_files_ending_follows_its_type_and_is_never_more_than_a_word() {
        let types =
            ["image/svg+xml", "audio/x-wav", "text/plain; charset=utf-8", "a/$(b)", "application/octet-stream", ""];
        assert_eq!(types.map(extension), ["svg", "wav", "txt", "bin", "bin", "bin"]);
    }
}
