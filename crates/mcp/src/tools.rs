//! A server's tools. Each is read by itself, so that one which is malformed costs only that one.

use std::collections::HashSet;

use brocket_protocol::Object;
use brocket_protocol::mcp::{McpTool, McpToolView};
use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, CallToolResponse, ClientRequest, CustomRequest};
use serde_json::{Value, json};

use crate::alias::alias;
use crate::connection::Peer;

const MOST_TOOLS: usize = 2000;
const MOST_PAGES: usize = 200;
const LONGEST_NAME: usize = 200;
const LONGEST_DESCRIPTION: usize = 4000;
const LARGEST_SCHEMA: usize = 32 << 10;
/// Leaves room for what wraps it, under the limit of the JSON parser.
const DEEPEST_SCHEMA: usize = 48;
const MOST_RESOURCES: usize = 500;
const LONGEST_RESOURCE: usize = 4000;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Tool {
    pub offer: McpTool,
    action: Action,
    /// Why it is not offered.
    pub fault: Option<String>,
}

/// Resources are offered as two more tools, so that aliases, the policy and `tool_search` cover them too.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Action {
    Call,
    ListResources,
    ReadResource,
}

pub(crate) async fn list(server: &str, peer: &Peer) -> Result<Vec<Tool>, ServiceError> {
    let info = peer.peer_info();
    let can = info.as_ref().map(|info| &info.capabilities);
    let (has_tools, has_resources) = can.map_or((true, false), |can| (can.tools.is_some(), can.resources.is_some()));
    let listed = match pages(peer, "tools/list", "tools", MOST_TOOLS, |tool| read(server, tool)).await {
        // It is asked all the same: some servers declare nothing, and any answer shows that it is alive.
        Err(ServiceError::McpError(_)) if !has_tools => Vec::new(),
        listed => listed?,
    };
    Ok(complete(server, listed, has_resources))
}

fn complete(server: &str, mut tools: Vec<Tool>, has_resources: bool) -> Vec<Tool> {
    // Some servers list in any order, which would cost the provider's cache.
    tools.sort_by(|one, other| one.offer.name.cmp(&other.offer.name));
    let uri = json!({"type": "object", "properties": {"uri": {"type": "string"}}, "required": ["uri"]});
    let resources = [
        (Action::ListResources, "list_resources", "Lists this server's resources and URI templates.", Value::Null),
        (Action::ReadResource, "read_resource", "Reads one of this server's resources by its URI.", uri),
    ];
    for (action, name, description, schema) in resources.into_iter().filter(|_| has_resources) {
        let is_taken = tools.iter().any(|tool| tool.offer.name == name);
        let name = if is_taken { format!("mcp_{name}") } else { name.into() };
        let made = json!({"name": name, "description": description, "inputSchema": schema});
        tools.push(Tool { action, ..read(server, &made) });
    }
    let mut taken = HashSet::new();
    for tool in tools.iter_mut().filter(|tool| !taken.insert(tool.offer.alias.clone())) {
        tool.fault = Some("Another of the server's tools has this name.".into());
    }
    tools
}

fn read(server: &str, tool: &Value) -> Tool {
    let name = tool["name"].as_str().unwrap_or_default();
    let description = tool["description"].as_str().or(tool["title"].as_str()).unwrap_or_default().trim();
    let schema = Some(&tool["inputSchema"]).filter(|it| !it.is_null()).cloned().unwrap_or(json!({"type": "object"}));
    let fault = if !(1..=LONGEST_NAME).contains(&name.chars().count()) {
        Some(format!("Its name must have 1 to {LONGEST_NAME} characters."))
    } else if !schema.is_object() || schema["type"].as_str().is_some_and(|kind| kind != "object") {
        Some("Its `inputSchema` does not describe an object.".into())
    } else if schema.to_string().len() > LARGEST_SCHEMA || depth(&schema) > DEEPEST_SCHEMA {
        Some(format!("Its `inputSchema` is larger than 32 KiB, or more than {DEEPEST_SCHEMA} levels deep."))
    } else {
        None
    };
    let offer = McpTool {
        alias: alias(server, name),
        name: format!("{name:.LONGEST_NAME$}"),
        description: format!("{description:.LONGEST_DESCRIPTION$}"),
        schema: if fault.is_some() { Value::Null } else { schema },
    };
    Tool { offer, action: Action::Call, fault }
}

fn depth(value: &Value) -> usize {
    let inner = value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(Object::values));
    inner.map(depth).max().map_or(0, |deepest| deepest + 1)
}

impl Tool {
    pub(crate) fn view(&self) -> McpToolView {
        let McpTool { name, alias, description, .. } = self.offer.clone();
        McpToolView { name, alias, description, error: self.fault.clone() }
    }

    /// The answer has the form of a tool's result. Dropping the future tells the server to stop.
    pub(crate) async fn call(&self, peer: &Peer, arguments: Object) -> Result<Value, ServiceError> {
        match self.action {
            Action::Call => {
                let mut request = CallToolRequestParams::new(self.offer.name.clone());
                request.arguments = Some(arguments);
                Ok(match peer.call_tool_once(request).await? {
                    CallToolResponse::Complete(result) => json!(result),
                    _ => text_result("The server wants more input or a task, and Brocket offers it neither.", true),
                })
            }
            Action::ListResources => Ok(text_result(&resources(peer).await?, false)),
            Action::ReadResource => {
                let Some(Value::String(uri)) = arguments.get("uri") else {
                    return Ok(text_result("`uri` is missing.", true));
                };
                let read = ask(peer, "resources/read", json!({"uri": uri})).await?;
                let parts = read["contents"].as_array().into_iter().flatten();
                Ok(json!({"content": Vec::from_iter(parts.map(|part| json!({"type": "resource", "resource": part})))}))
            }
        }
    }
}

fn text_result(text: &str, is_error: bool) -> Value {
    json!({"content": [{"type": "text", "text": text}], "isError": is_error})
}

async fn resources(peer: &Peer) -> Result<String, ServiceError> {
    let line = |resource: &Value| {
        let fields = ["uri", "uriTemplate", "name", "mimeType", "description"];
        let line = fields.iter().filter_map(|field| resource[field].as_str()).collect::<Vec<_>>().join(" | ");
        format!("{line:.LONGEST_RESOURCE$}")
    };
    let mut all = pages(peer, "resources/list", "resources", MOST_RESOURCES, line).await?;
    let notice = (all.len() == MOST_RESOURCES).then(|| format!("[Only the first {MOST_RESOURCES} are listed.]"));
    match pages(peer, "resources/templates/list", "resourceTemplates", MOST_RESOURCES, line).await {
        Err(ServiceError::McpError(_)) => {}
        templates => all.extend(templates?),
    }
    all.extend(notice);
    Ok(all.join("\n"))
}

/// Only what `read` makes of an entry is kept, since each page can have 16 MiB.
async fn pages<T>(
    peer: &Peer,
    method: &str,
    field: &str,
    most: usize,
    read: impl Fn(&Value) -> T,
) -> Result<Vec<T>, ServiceError> {
    let (mut all, mut params) = (Vec::new(), json!({}));
    for _ in 0..MOST_PAGES {
        let page = ask(peer, method, params.clone()).await?;
        let items = page[field].as_array().ok_or(ServiceError::UnexpectedResponse)?;
        all.extend(items.iter().take(most - all.len()).map(&read));
        match page["nextCursor"].as_str() {
            Some(next) if !next.is_empty() && params["cursor"] != next && all.len() < most => {
                params["cursor"] = next.into()
            }
            _ => break,
        }
    }
    Ok(all)
}

/// rmcp's typed calls refuse a whole list for one bad entry, and may answer from a cache.
async fn ask(peer: &Peer, method: &str, params: Value) -> Result<Value, ServiceError> {
    Ok(json!(peer.send_request(ClientRequest::CustomRequest(CustomRequest::new(method, Some(params)))).await?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_tool_is_disabled_alone_and_resources_never_take_a_tools_name() {
        let deep = (0..30).fold(json!({}), |inner, _| json!({"properties": {"a": inner}}));
        let listed = [
            json!({"name": "read_resource"}),
            json!({"name": "read_resource"}),
            json!({"name": "deep", "inputSchema": deep}),
            json!({"name": "list", "inputSchema": {"type": "array"}}),
            json!(5),
        ];
        let tools = complete("s", listed.map(|tool| read("s", &tool)).into(), true);
        let offered = tools.iter().filter(|tool| tool.fault.is_none()).map(|tool| &tool.offer.alias);
        assert_eq!(
            Vec::from_iter(offered),
            ["mcp__s__read_resource", "mcp__s__list_resources", "mcp__s__mcp_read_resource"]
        );
        assert_eq!(tools.len(), 7);
    }
}
