//! A thread as a file.

use axum::extract::State;
use axum::http::Method;
use axum::response::{IntoResponse, Response};
use brocket_protocol::sharing::{Dialogue, RemarkBy, ThreadExport};
use brocket_service::{ApiError, Query};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::media::{self, Purpose};
use crate::owned_thread::{OwnedThread, ThreadPath};
use crate::state::App;

/// Four bytes each still fit the 255 that a file's name may have.
const NAME_CHARS: usize = 60;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(thread_export))
}

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    #[serde(alias = "md")]
    Markdown,
    Json,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Wanted {
    /// Markdown has what was said. JSON has every message with its reasoning, calls and results.
    #[serde(default)]
    #[param(inline)]
    format: Format,
}

/// Download a thread's current branch
#[utoipa::path(get, path = "/api/threads/{thread_id}/export", tag = "Sharing", params(ThreadPath, Wanted),
    responses((status = 200, content((String = "text/markdown"), (ThreadExport = "application/json")))))]
async fn thread_export(
    State(app): State<App>,
    thread: OwnedThread,
    Query(wanted): Query<Wanted>,
) -> Result<Response, ApiError> {
    let (name, text) = match wanted.format {
        Format::Markdown => {
            let said: Dialogue = app.runtime.call(Method::GET, &thread.at_runtime("/dialogue"), None::<&()>).await?;
            (file_name(said.title.as_deref(), "md"), markdown(&said))
        }
        Format::Json => {
            let all: ThreadExport = app.runtime.call(Method::GET, &thread.at_runtime("/export"), None::<&()>).await?;
            (file_name(all.title.as_deref(), "json"), serde_json::to_string_pretty(&all).map_err(ApiError::internal)?)
        }
    };
    Ok((media::headers(&name, Purpose::Download), text).into_response())
}

/// Without the characters that Windows or Unix refuse in one.
fn file_name(title: Option<&str>, ending: &str) -> String {
    let words = title.unwrap_or_default().split(|it: char| it.is_whitespace() || "/\\:*?\"<>|".contains(it));
    let stem = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    let stem: String = stem.chars().take(NAME_CHARS).collect();
    let stem = stem.trim_matches(['.', ' ']);
    format!("{}.{ending}", if stem.is_empty() { "thread" } else { stem })
}

fn markdown(dialogue: &Dialogue) -> String {
    let mut text = format!("# {}\n", plain(dialogue.title.as_deref().unwrap_or("Untitled thread")));
    for remark in &dialogue.remarks {
        text.push_str(if remark.by == RemarkBy::User { "\n## User\n" } else { "\n## Brocket\n" });
        text.push_str(&list("Tools", &remark.tools));
        if !remark.text.trim().is_empty() {
            text.extend(["\n", remark.text.trim_end(), "\n"]);
            text.extend(open_fence(&remark.text).map(|fence| format!("{fence}\n")));
        }
        text.push_str(&list("Files", &remark.files));
    }
    text
}

fn list(label: &str, names: &[String]) -> String {
    if names.is_empty() { String::new() } else { format!("\n*{label}:* {}\n", plain(&names.join(", "))) }
}

/// On one line, and with nothing that Markdown would take for markup.
fn plain(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    line.chars().flat_map(|it| "\\`*[]<>#".contains(it).then_some('\\').into_iter().chain([it])).collect()
}

/// A reply that was stopped inside a block of code would take the rest of the file into it.
fn open_fence(text: &str) -> Option<&str> {
    let mut open: Option<&str> = None;
    for line in text.lines().map(str::trim) {
        let Some(mark) = ['`', '~'].into_iter().find(|mark| line.starts_with(*mark)) else { continue };
        let (fence, rest) = line.split_at(line.len() - line.trim_start_matches(mark).len());
        open = match open {
            None if fence.len() >= 3 && !rest.contains('`') => Some(fence),
            Some(opened) if fence.starts_with(opened) && rest.is_empty() => None,
            unchanged => unchanged,
        };
    }
    open
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_block_of_code_that_was_left_open_is_closed() {
        assert_eq!(open_fence("a\n```py\nx\n```\n```inline``` b"), None);
        assert_eq!(open_fence("````md\n```\nx\n```"), Some("````"));
        assert_eq!(open_fence("~~~\n```"), Some("~~~"));
    }

    #[test]
    fn any_title_makes_a_name_that_a_file_can_have() {
        assert_eq!(file_name(Some("../Q3: \"plan\"?\n"), "md"), "Q3 plan.md");
        assert_eq!(file_name(Some(" ... "), "json"), "thread.json");
        assert!(file_name(Some(&"😀".repeat(500)), "json").len() <= 255);
    }
}
