//! Reads the settings of DeerFlow, Claude Desktop, Cursor, VS Code and the clients that spell them alike.

use std::collections::BTreeMap;

use brocket_protocol::Object;
use brocket_protocol::mcp::McpServer;
use serde_json::Value;

use super::{MOST_SERVERS, check, check_name, jsonc};

const LARGEST_BYTES: usize = 1 << 20;
const BLOCKS: [&str; 5] = ["/mcpServers", "/mcp_servers", "/servers", "/mcp/servers", "/context_servers"];
const SPELLINGS: [(&str, &str); 4] =
    [("transport", "type"), ("serverUrl", "url"), ("httpUrl", "url"), ("environment", "env")];
const FIELDS: &str =
    "enabled type command args env cwd url headers oauth description session_init_timeout tool_call_timeout";

/// What an `extensions_config.json` or a pasted block holds.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Extensions {
    pub servers: BTreeMap<String, McpServer>,
    /// Why each of the other servers cannot be used.
    pub faults: Vec<String>,
    pub skills: BTreeMap<String, bool>,
    pub warnings: Vec<String>,
}

impl Extensions {
    pub fn read(text: &str) -> Result<Self, String> {
        if text.len() > LARGEST_BYTES {
            return Err("It is larger than 1 MiB".into());
        }
        let whole = if text.trim().is_empty() { Value::Null } else { jsonc::parse(text)? };
        let is_server =
            |value: &Value| ["command", "url", "serverUrl", "httpUrl"].iter().any(|key| !value[key].is_null());
        if is_server(&whole) {
            return Err("The server needs a name, as in {\"mcpServers\": {\"NAME\": {…}}}".into());
        }
        let bare = whole.as_object().is_some_and(|all| all.values().any(is_server)).then_some(&whole);
        let block = match BLOCKS.iter().find_map(|place| whole.pointer(place)).or(bare) {
            Some(Value::Object(block)) if block.len() <= MOST_SERVERS => block,
            Some(Value::Object(_)) => return Err(format!("It has more than {MOST_SERVERS} servers")),
            None | Some(Value::Null) => &Object::new(),
            Some(_) => return Err("`mcpServers` must be an object, with each server under its name".into()),
        };
        let mut read = Self::default();
        for (name, settings) in block {
            match read_server(name.trim(), settings) {
                Ok((server, ignored)) => {
                    read.servers.insert(name.trim().to_owned(), server);
                    read.warnings
                        .extend(ignored.iter().map(|key| format!("Server \"{name}\": `{key:.40}` is ignored.")));
                }
                Err(fault) => read.faults.push(fault),
            }
        }
        for (name, state) in whole["skills"].as_object().into_iter().flatten() {
            read.skills.insert(name.clone(), state["enabled"].as_bool().or(state.as_bool()).unwrap_or(true));
        }
        Ok(read)
    }
}

/// Also returns the fields that mean nothing here.
pub fn read_server(name: &str, settings: &Value) -> Result<(McpServer, Vec<String>), String> {
    let read = || {
        check_name(name)?;
        let mut fields = settings.as_object().ok_or("Its settings must be an object")?.clone();
        respell(&mut fields)?;
        let ignored = fields.keys().filter(|key| !FIELDS.split(' ').any(|known| known == *key)).cloned().collect();
        let server = serde_path_to_error::deserialize(Value::Object(fields)).map_err(|error| {
            // What comes before "expected" quotes the value.
            let said = error.inner().to_string();
            format!(
                "`{:.80}` must be {}",
                error.path().to_string(),
                said.rsplit("expected ").next().unwrap_or_default()
            )
        })?;
        check(&server).map(|()| (server, ignored))
    };
    read().map_err(|cause: String| format!("Server \"{name:.100}\": {cause}."))
}

fn respell(fields: &mut Object) -> Result<(), String> {
    drop_blanks(fields);
    for (theirs, ours) in SPELLINGS {
        if let Some(value) = fields.shift_remove(theirs) {
            fields.entry(ours).or_insert(value);
        }
    }
    if fields.shift_remove("disabled") == Some(true.into()) {
        fields.insert("enabled".into(), false.into());
    }
    // Clients disagree on its unit.
    if let Some(limit) = fields.shift_remove("timeout").and_then(|limit| limit.as_f64()) {
        fields.entry("tool_call_timeout").or_insert((if limit > 3600.0 { limit / 1000.0 } else { limit }).into());
    }
    split_command(fields);
    for (name, field) in fields.iter_mut() {
        match (name.as_str(), field) {
            ("args", Value::Array(values)) => values.iter_mut().for_each(make_text),
            ("env" | "headers", Value::Object(values)) => {
                values.retain(|_, value| !value.is_null());
                values.values_mut().for_each(make_text);
            }
            ("session_init_timeout" | "tool_call_timeout" | "enabled", value) => {
                if let Some(Ok(unquoted)) = value.as_str().map(serde_json::from_str) {
                    *value = unquoted;
                }
            }
            ("oauth", Value::Object(oauth)) => drop_blanks(oauth),
            _ => {}
        }
    }
    let url = fields.get("url").and_then(Value::as_str).filter(|_| !fields.contains_key("command"));
    let named = fields.get("type").and_then(Value::as_str).map(|kind| kind.to_lowercase().replace(['-', '_'], ""));
    let kind = match (named.as_deref(), url) {
        (Some("http" | "streamablehttp" | "remote"), _) => "http",
        (Some("sse"), _) => "sse",
        (None, Some(url)) if url.split('?').next().is_some_and(|path| path.ends_with("/sse")) => "sse",
        (None, Some(_)) => "http",
        (None | Some("stdio" | "local"), _) => "stdio",
        (Some(_), _) => return Err("`type` must be stdio, http or sse".into()),
    };
    fields.insert("type".into(), kind.into());
    Ok(())
}

fn drop_blanks(fields: &mut Object) {
    fields.retain(|_, value| {
        if let Value::String(text) = value {
            *text = text.trim().to_owned();
        }
        !value.is_null() && value != ""
    });
}

fn make_text(value: &mut Value) {
    if value.is_number() || value.is_boolean() {
        *value = value.to_string().into();
    }
}

/// Some clients take the arguments as part of `command`. A path with spaces in it stays whole.
fn split_command(fields: &mut Object) {
    if fields.get("args").and_then(Value::as_array).is_some_and(|args| !args.is_empty()) {
        return;
    }
    let words: Vec<Value> = match fields.get("command") {
        Some(Value::Array(words)) => words.clone(),
        Some(Value::String(line)) if line.split(' ').next().is_some_and(|first| !first.contains(['/', '\\'])) => {
            words_of(line).into_iter().map(Value::from).collect()
        }
        _ => return,
    };
    if let [program, args @ ..] = &words[..] {
        fields.extend([("command".into(), program.clone()), ("args".into(), args.into())]);
    }
}

fn words_of(line: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for c in line.chars() {
        match (c, quote) {
            ('"' | '\'', None) => quote = Some(c),
            _ if quote == Some(c) => (quote, word) = (None, word.or(Some(String::new()))),
            (' ', None) => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.into_iter().chain(word).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn server(settings: Value) -> McpServer {
        serde_json::from_value(settings).unwrap()
    }

    #[test]
    fn every_clients_spelling_gives_the_same_servers() {
        let local = server(json!({"command": "npx", "args": ["a b", "1"], "env": {"N": "2"}}));
        let remote = server(json!({"type": "http", "url": "https://a.example/mcp", "enabled": false}));
        let url = "https://a.example/mcp";
        for text in [
            json!({"mcpServers": {"l": local, "r": remote}, "skills": {}}),
            json!({"mcpServers": {"l": {"command": "npx", "args": ["a b", 1], "env": {"N": 2}}, "r": {"url": url, "disabled": true}}}),
            json!({"inputs": [], "servers": {"l": {"type": "stdio", "command": "npx 'a b'  1", "env": {"N": "2", "M": null}},
                "r": {"type": "streamable-http", "url": url, "enabled": false}}}),
            json!({"mcp": {"servers": {"l": local, "r": {"serverUrl": url, "enabled": "false"}}}}),
            json!({"l": {"type": "local", "command": ["npx", "a b", "1"], "environment": {"N": "2"}},
                "r": {"transport": "streamable_http", "httpUrl": url, "enabled": false, "oauth": null}}),
        ] {
            let servers = [("l".into(), local.clone()), ("r".into(), remote.clone())].into();
            assert_eq!(
                Extensions::read(&text.to_string()),
                Ok(Extensions { servers, ..Extensions::default() }),
                "{text}"
            );
        }
    }

    #[test]
    fn skills_ignored_fields_and_bad_servers_are_told_apart() {
        let text = json!({"skills": {"a": {"enabled": false}}, "mcpServers": {
            "old": {"url": "http://a.example/sse?x=1", "autoApprove": [], "timeout": 60_000}, "bad": {}}});
        let read = Extensions::read(&text.to_string()).unwrap();
        let old = server(json!({"type": "sse", "url": "http://a.example/sse?x=1", "tool_call_timeout": 60}));
        assert_eq!((read.servers, read.skills), ([("old".into(), old)].into(), [("a".into(), false)].into()));
        assert_eq!(read.warnings, ["Server \"old\": `autoApprove` is ignored."]);
        assert_eq!(read.faults, ["Server \"bad\": It needs a `command`, or else a `url`."]);
    }

    #[test]
    fn a_refusal_names_the_field_and_never_its_value() {
        let url = "http://a.example";
        for (settings, cause) in [
            (json!({"command": "a", "env": "KEY=hush"}), "`env` must be a map"),
            (json!({"command": "a", "env": {"KEY=hush": ""}}), "(KEY…)"),
            (json!({"command": "a", "tool_call_timeout": -1}), "`tool_call_timeout` must be more than 0"),
            (json!({"type": "ws", "url": url}), "`type` must be"),
            (json!({"url": "ftp://a:hush@b"}), "`url` must be a URL"),
            (json!({"url": url, "headers": {"A": "hush\r\nB: c"}}), "The header A must be one line"),
            (json!({"url": url, "oauth": {"token_url": url, "client_secret": "hush"}}), "needs a `client_id`"),
            (
                json!({"url": url, "oauth": {"grant_type": "password"}}),
                "`oauth.grant_type` must be `client_credentials`",
            ),
        ] {
            let said = read_server("a", &settings).unwrap_err();
            assert!(said.contains(cause) && !said.contains("hush"), "{said}");
        }
    }
}
