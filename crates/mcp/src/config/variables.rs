//! `$NAME`, `${NAME}`, `${env:NAME}` and `${NAME:-default}` read the gateway's environment.

use std::collections::BTreeSet;

use brocket_protocol::mcp::McpServer;

/// A pasted block must not be able to send these anywhere.
const WITHHELD: [&str; 3] = ["BROCKET_SECRET", "BROCKET_ADMIN_TOKEN", "BROCKET_DATABASE_URL"];

type Env<'a> = &'a dyn Fn(&str) -> Option<String>;

struct Reference<'a> {
    /// All of it, from the `$`.
    text: &'a str,
    name: &'a str,
    default: Option<&'a str>,
}

impl<'a> Reference<'a> {
    fn at_start_of(text: &'a str) -> Option<Self> {
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let rest = text.strip_prefix('$')?;
        let Some(rest) = rest.strip_prefix('{') else {
            let is_whole = rest.starts_with(|c: char| !c.is_ascii_digit()) && rest.chars().all(is_name);
            return is_whole.then_some(Self { text, name: rest, default: None });
        };
        let inner = rest.split_once('}')?.0;
        let (name, default) = inner.split_once(":-").map_or((inner, None), |(name, default)| (name, Some(default)));
        let name = name.strip_prefix("env:").unwrap_or(name);
        let is_valid = name.starts_with("input:") || (!name.is_empty() && name.chars().all(is_name));
        is_valid.then_some(Self { text: &text[..inner.len() + 3], name, default })
    }

    /// Anything else may be a password that starts with a `$`.
    fn is_certain(&self) -> bool {
        self.text.starts_with("${") || !self.name.contains(|c: char| c.is_ascii_lowercase())
    }
}

/// Whether a value only names a variable, and so can be shown.
pub(super) fn is_reference(value: &str) -> bool {
    let value = value.strip_prefix("Bearer ").unwrap_or(value);
    Reference::at_start_of(value).is_some_and(|it| it.text == value && it.is_certain() && it.default.is_none())
}

struct Reader<'a> {
    env: Env<'a>,
    unset: BTreeSet<String>,
    fault: Option<String>,
}

impl Reader<'_> {
    /// What `is_left` picks is the server's own to expand.
    fn fill(&mut self, value: &mut String, is_left: impl Fn(&str) -> bool) {
        let (mut filled, mut rest) = (String::new(), value.as_str());
        while let Some(at) = rest.find('$') {
            filled.push_str(&rest[..at]);
            let stands_alone = filled.is_empty() || filled == "Bearer ";
            let found = Reference::at_start_of(&rest[at..]).filter(|it| stands_alone || it.text.starts_with("${"));
            let read = found.filter(|it| !is_left(it.name)).and_then(|it| Some((self.read(&it)?, it.text.len())));
            let (text, length) = read.unwrap_or(("$".into(), 1));
            filled.push_str(&text);
            rest = &rest[at + length..];
        }
        *value = filled + rest;
    }

    fn read(&mut self, reference: &Reference) -> Option<String> {
        let name = reference.name;
        if WITHHELD.contains(&name) {
            self.fault = Some(format!("${name} is Brocket's own, and is given to no server"));
        } else if name.starts_with("input:") {
            self.fault = Some(format!("Its settings still have ${{{name:.60}}}. Edit it, and put the value there"));
        }
        (self.env)(name).or(reference.default.map(Into::into)).or_else(|| {
            reference.is_certain().then(|| {
                self.unset.insert(name.into());
                String::new()
            })
        })
    }
}

/// The settings with their variables filled in, and a warning for each that is not set and so reads as empty.
pub(crate) fn resolve(server: &McpServer, env: Env) -> Result<(McpServer, Vec<String>), String> {
    let (mut filled, mut reader) = (server.clone(), Reader { env, unset: BTreeSet::new(), fault: None });
    // An argument that names one of the server's own variables keeps that secret off the command line.
    filled.args.iter_mut().for_each(|argument| reader.fill(argument, |name| server.env.contains_key(name)));
    let oauth = filled.oauth.iter_mut().flat_map(|it| {
        let texts = [&mut it.client_id, &mut it.client_secret, &mut it.refresh_token, &mut it.scope, &mut it.audience];
        texts.into_iter().flatten().chain([&mut it.token_url]).chain(it.extra_token_params.values_mut())
    });
    let single = [&mut filled.command, &mut filled.cwd, &mut filled.url].into_iter().flatten();
    for value in single.chain(filled.env.values_mut()).chain(filled.headers.values_mut()).chain(oauth) {
        reader.fill(value, |_| false);
    }
    let warning = |name| format!("${name} is not set in the gateway's environment, so it reads as empty.");
    reader.fault.map_or_else(|| Ok((filled, reader.unset.iter().map(warning).collect())), Err)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolved(value: &str) -> Result<(String, usize), String> {
        let server = McpServer { env: [("V".into(), value.into())].into(), ..McpServer::default() };
        let env = |name: &str| ["A", "low"].contains(&name).then(|| "${A}!".to_owned());
        resolve(&server, &env).map(|(server, warnings)| (server.env["V"].clone(), warnings.len()))
    }

    #[test]
    fn each_spelling_reads_the_environment_once_and_other_dollars_stay() {
        for value in ["$A", "${A}", "${env:A}", "${A:-b}", "$low"] {
            assert_eq!(resolved(value), Ok(("${A}!".into(), 0)), "{value}");
        }
        assert_eq!(resolved("Bearer $A"), Ok(("Bearer ${A}!".into(), 0)));
        assert_eq!(resolved("a${B:-é}c${B}"), Ok(("aéc".into(), 1)));
        assert_eq!(resolved("$B"), Ok((String::new(), 1)));
        for value in ["$", "$5", "pa$A", "$ecret", "${", "${}", "$$A", "$2b$10$A"] {
            assert_eq!(resolved(value), Ok((value.into(), 0)));
            assert!(!is_reference(value), "{value}");
        }
        assert!(resolved("${input:key}").unwrap_err().contains("Edit it"));
        assert!(resolved("x${BROCKET_SECRET}").unwrap_err().contains("given to no server"));
    }

    #[test]
    fn an_argument_leaves_the_servers_own_variables_to_it() {
        let (args, env) = (vec!["Key:${A}".into(), "$B".into()], [("A".into(), "own".into())].into());
        let (server, _) = resolve(&McpServer { args, env, ..McpServer::default() }, &|_| Some("x".into())).unwrap();
        assert_eq!(server.args, ["Key:${A}", "x"]);
    }
}
