//! A request's tools as JSON. They are most of its bytes and the same from step to step, so the latest lists are kept.

use std::collections::VecDeque;
use std::sync::Arc;

use brocket_protocol::Object;
use brocket_protocol::model::Api;
use parking_lot::Mutex;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::endpoint::Endpoint;
use crate::{Request, ToolSpec, schema};

const KEPT: usize = 16;

/// All that the list's text depends on.
type Key = (String, Api, bool);

/// `None` without tools. `wrap` puts a tool and its fitted schema in the form of the endpoint's protocol.
pub(crate) fn encode(
    endpoint: &Endpoint,
    request: &Request,
    wrap: fn(&ToolSpec, Object) -> Value,
) -> Option<Arc<RawValue>> {
    static RECENT: Mutex<VecDeque<(Key, Arc<RawValue>)>> = Mutex::new(VecDeque::new());
    request.tools.first()?;
    let key = request.tools_key.map(|key| (key.to_owned(), endpoint.model.api, endpoint.quirks.openapi_schemas));
    if let Some((_, list)) = RECENT.lock().iter().find(|(known, _)| Some(known) == key.as_ref()) {
        return Some(list.clone());
    }
    let tools: Vec<_> = request.tools.iter().map(|tool| wrap(tool, schema::fit(tool, &endpoint.quirks))).collect();
    let list: Arc<RawValue> = to_raw_value(&tools).expect("every key of a value is a string").into();
    if let Some(key) = key {
        let mut recent = RECENT.lock();
        recent.truncate(KEPT - 1);
        recent.push_front((key, list.clone()));
    }
    Some(list)
}
