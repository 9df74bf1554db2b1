//! Asks the gateway what a run may use. Runs that get the same answer share one copy of it.

use std::collections::VecDeque;
use std::sync::Arc;

use axum::http::{Method, StatusCode};
use brocket_agent::host::Halt;
use brocket_protocol::run::RunError;
use brocket_protocol::setup::{Equipment, RunSetup, SetupRequest};
use parking_lot::Mutex;
use serde_json::value::RawValue;

use super::journal::Writer;

const KEPT: usize = 16;

pub(super) async fn set_up(writer: &Writer, request: SetupRequest) -> Result<RunSetup<Arc<Equipment>>, Halt> {
    let setup = writer.ask(&writer.app.gateway, (Method::POST, "/internal/run-setup"), Some(&request)).await?;
    let kind = |status| if status == StatusCode::NOT_FOUND { "InvalidInput" } else { "SetupError" };
    let RunSetup { models, equipment } =
        setup.map_err(|refusal| RunError::new(kind(refusal.status), refusal.detail))?;
    Ok(RunSetup { models, equipment: shared(writer, equipment).await? })
}

async fn shared(writer: &Writer, text: Box<RawValue>) -> Result<Arc<Equipment>, Halt> {
    static RECENT: Mutex<VecDeque<(Box<RawValue>, Arc<Equipment>)>> = Mutex::new(VecDeque::new());
    if let Some((_, known)) = RECENT.lock().iter().find(|(known, _)| known.get() == text.get()) {
        return Ok(known.clone());
    }
    let unreadable = |cause| format!("The gateway's answer cannot be read ({cause}). Run one version of all services.");
    let read = serde_json::from_str(text.get()).map_err(|cause| RunError::new("SetupError", unreadable(cause)));
    let mut equipment: Equipment = read?;
    super::mcp::complete(writer, &mut equipment.mcp).await?;
    let is_whole = equipment.mcp.digest.as_ref() == equipment.mcp.catalog.as_ref().map(|catalog| &catalog.digest);
    let (equipment, mut recent) = (Arc::new(equipment), RECENT.lock());
    if is_whole {
        recent.truncate(KEPT - 1);
        recent.push_front((text, equipment.clone()));
    }
    Ok(equipment)
}
