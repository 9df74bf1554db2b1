//! The one assistant that there is: the lead agent.

use brocket_protocol::Object;
use brocket_protocol::assistant::{Assistant, SearchAssistants};
use brocket_protocol::time::Timestamp;
use uuid::Uuid;

use crate::error::{Error, Result};
use crate::query;

pub(crate) const LEAD_ID: &str = "b0c4e701-1ead-5a6e-8a6e-000000000001";
pub(crate) const LEAD_GRAPH: &str = "lead_agent";
const LEAD_ALIAS: &str = "agent";

fn lead() -> Assistant {
    // It is built in, so it has no time of its own.
    let always = Timestamp::from_micros(0);
    Assistant {
        assistant_id: LEAD_ID.into(),
        graph_id: LEAD_GRAPH.into(),
        name: LEAD_GRAPH.into(),
        description: Some("Works on a task and its files in a sandbox, and hands back files.".into()),
        config: Object::new(),
        context: Object::new(),
        metadata: Object::from_iter([("created_by".into(), "system".into())]),
        version: 1,
        created_at: always,
        updated_at: always,
    }
}

pub(crate) fn find(name: &str) -> Result<Assistant> {
    match name.parse::<Uuid>() {
        Ok(id) if id.to_string() == LEAD_ID => Ok(lead()),
        Ok(id) => Err(Error::NotFound(format!("There is no assistant {id}. Use \"{LEAD_GRAPH}\"."))),
        Err(_) if [LEAD_GRAPH, LEAD_ALIAS].contains(&name) => Ok(lead()),
        Err(_) => Err(Error::Invalid(format!("`assistant_id` must be \"{LEAD_GRAPH}\", \"{LEAD_ALIAS}\" or a UUID."))),
    }
}

/// Every match, whatever the page.
pub(crate) fn search(search: &SearchAssistants) -> Vec<Assistant> {
    let matches = |assistant: &Assistant| {
        search.graph_id.as_deref().is_none_or(|graph| [LEAD_GRAPH, LEAD_ALIAS].contains(&graph))
            && search.name.as_ref().is_none_or(|name| assistant.name.contains(&name.to_lowercase()))
            && search.metadata.as_ref().is_none_or(|wanted| query::has_all(&assistant.metadata, wanted))
    };
    [lead()].into_iter().filter(matches).collect()
}
