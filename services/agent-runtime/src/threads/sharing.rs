//! A thread for readers outside the app: exports, and the copy behind a link.

use brocket_protocol::message::{Message, ToolCall};
use brocket_protocol::sharing::{Dialogue, Remark, RemarkBy, Share, ThreadExport};
use brocket_protocol::time::Timestamp;
use brocket_service::random_token;
use brocket_store::runtime::ThreadRow;
use serde_json::Value;

use crate::App;
use crate::error::{Error, Result};

/// Anyone with the link can have the server read the copy, so it stays small.
const MAX_SHARED_BYTES: usize = 8 << 20;

pub(crate) async fn export(app: &App, thread: ThreadRow) -> Result<ThreadExport> {
    let mut values = app.states.of(&thread).await?.values();
    values.title.clone_from(&thread.title);
    Ok(ThreadExport {
        feedback: app.store.feedback(&thread.id).await?,
        thread_id: thread.id,
        title: thread.title,
        created_at: thread.created_at,
        exported_at: Timestamp::now(),
        values,
    })
}

pub(crate) async fn dialogue(app: &App, thread: &ThreadRow) -> Result<Dialogue> {
    let state = app.states.of(thread).await?;
    let remarks = remarks(state.messages().map(|message| &**message));
    Ok(Dialogue { title: thread.title.clone(), at: Timestamp::now(), remarks })
}

/// Makes the thread's link, or brings its copy up to date.
pub(crate) async fn share(app: &App, thread: &ThreadRow) -> Result<Share> {
    let dialogue = dialogue(app, thread).await?;
    if dialogue.remarks.is_empty() {
        return Err(Error::Conflict("Nothing has been said in this thread yet, so there is nothing to share.".into()));
    }
    if dialogue.remarks.iter().map(|remark| remark.text.len()).sum::<usize>() > MAX_SHARED_BYTES {
        let most = MAX_SHARED_BYTES >> 20;
        return Err(Error::Invalid(format!("A link shows at most {most} MiB of text. Export the thread instead.")));
    }
    app.store.share_thread(thread, &random_token(), &dialogue).await?;
    app.store.share_of(thread.owner, &thread.id).await?.ok_or_else(|| Error::NoThread(thread.id.clone()))
}

fn remarks<'a>(messages: impl Iterator<Item = &'a Message>) -> Vec<Remark> {
    let mut remarks: Vec<Remark> = Vec::new();
    for message in messages {
        let text = message.body().content.text();
        match message {
            Message::Human(body) => {
                let attached = body.additional_kwargs.get("files").and_then(Value::as_array).into_iter().flatten();
                let files = attached.filter_map(|file| file["filename"].as_str()).map(str::to_owned).collect();
                remarks.push(Remark { by: RemarkBy::User, text: text.into_owned(), files, tools: Vec::new() });
            }
            Message::Ai(reply) => {
                let begun = remarks.pop_if(|last| last.by == RemarkBy::Agent);
                let empty = Remark { by: RemarkBy::Agent, text: String::new(), files: Vec::new(), tools: Vec::new() };
                let mut remark = begun.unwrap_or(empty);
                say(&mut remark, &text);
                reply.tool_calls.iter().for_each(|call| note(&mut remark, call));
                remarks.push(remark);
            }
            Message::System(_) | Message::Tool(_) => {}
        }
    }
    remarks
}

fn say(remark: &mut Remark, text: &str) {
    if !text.trim().is_empty() {
        let gap = if remark.text.is_empty() { "" } else { "\n\n" };
        remark.text.extend([gap, text.trim_end()]);
    }
}

/// Two tools address the person, so their arguments are part of what was said.
fn note(remark: &mut Remark, call: &ToolCall) {
    let add = |list: &mut Vec<String>, name: &str| {
        if !list.iter().any(|listed| listed == name) {
            list.push(name.to_owned());
        }
    };
    match call.name.as_str() {
        "ask_clarification" => say(remark, call.args.get("question").and_then(Value::as_str).unwrap_or_default()),
        "present_files" => {
            let paths = call.args.get("filepaths").and_then(Value::as_array).into_iter().flatten();
            paths.filter_map(|path| path.as_str()?.rsplit('/').next()).for_each(|name| add(&mut remark.files, name));
        }
        name => add(&mut remark.tools, name),
    }
}
