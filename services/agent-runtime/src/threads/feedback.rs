//! Rating an answer.

use brocket_protocol::feedback::{Feedback, GiveFeedback};
use brocket_protocol::id::RunId;
use brocket_protocol::time::Timestamp;
use brocket_store::runtime::ThreadRow;
use uuid::Uuid;

use crate::App;
use crate::error::{Error, Result};

const MAX_COMMENT_CHARS: usize = 4000;

pub(crate) async fn give(app: &App, thread: &ThreadRow, run: RunId, given: GiveFeedback) -> Result<Feedback> {
    confirm(app, thread, run).await?;
    if !matches!(given.rating, 1 | -1) {
        return Err(Error::BadRequest("`rating` must be 1 or -1."));
    }
    let comment = given.comment.as_deref().map(str::trim).filter(|comment| !comment.is_empty());
    if comment.is_some_and(|comment| comment.chars().count() > MAX_COMMENT_CHARS) {
        return Err(Error::Invalid(format!("`comment` has more than {MAX_COMMENT_CHARS} characters.")));
    }
    let feedback = Feedback {
        feedback_id: Uuid::new_v4().to_string(),
        thread_id: thread.id.clone(),
        run_id: run,
        user_id: thread.owner,
        rating: given.rating,
        comment: comment.map(str::to_owned),
        created_at: Timestamp::now(),
    };
    Ok(app.store.put_feedback(&feedback).await?)
}

pub(crate) async fn of_run(app: &App, thread: &ThreadRow, run: RunId) -> Result<Vec<Feedback>> {
    confirm(app, thread, run).await?;
    Ok(app.store.feedback(&thread.id).await?.into_iter().filter(|feedback| feedback.run_id == run).collect())
}

pub(crate) async fn withdraw(app: &App, thread: &ThreadRow, run: RunId) -> Result<()> {
    Ok(app.store.delete_feedback(&thread.id, run).await?)
}

async fn confirm(app: &App, thread: &ThreadRow, run: RunId) -> Result<()> {
    if app.store.knows_run(&thread.id, run).await? { Ok(()) } else { Err(Error::NoRun(run)) }
}
