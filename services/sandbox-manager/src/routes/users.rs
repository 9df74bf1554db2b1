use axum::extract::State;
use brocket_protocol::id::UserId;
use brocket_service::Path;

use super::App;
use crate::error::Error;
use crate::{blocking, programs, skills};

/// Removes what a user has outside their threads.
pub(super) async fn forget(State(shared): App, Path(user): Path<UserId>) -> Result<(), Error> {
    let removed = blocking(&shared, move |shared| {
        shared.skills.library.forget(user)?;
        shared.skills.doubt(user);
        Ok(programs::changes::forget(shared, user)?)
    });
    removed.await?;
    skills::refresh(&shared, Some(user)).await;
    Ok(())
}
