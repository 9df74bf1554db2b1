//! Which parts of a server's settings are secret: masking them, putting them back, and keeping them out of errors.

use std::collections::{BTreeMap, BTreeSet};

use brocket_protocol::mcp::McpServer;
use parking_lot::Mutex;
use url::Url;

use super::variables::is_reference;

const MASK: &str = "***";
/// What the name of an argument that holds a secret has in it.
const SIGNS: [&str; 7] = ["key", "token", "secret", "pass", "auth", "credential", "cookie"];
/// A shorter value would blank out ordinary words and numbers.
const SHORTEST_REDACTED: usize = 6;
/// Some services put the key in the URL's path.
const SHORTEST_PATH_KEY: usize = 24;
const KEPT_TOKENS: usize = 8;

/// Notes each secret that it masks.
#[derive(Default)]
struct Masker(Vec<String>);

impl Masker {
    fn server(&mut self, server: &McpServer) -> McpServer {
        let mut shown = server.clone();
        let mut after_flag = false;
        for argument in &mut shown.args {
            let is_flag = argument.starts_with('-');
            let is_value = std::mem::replace(&mut after_flag, is_flag && !argument.contains('=') && is_sign(argument));
            *argument = if is_value && !is_flag { self.whole(argument) } else { self.argument(argument) };
        }
        for (_, text) in slots(&mut shown) {
            match text {
                Slot::Secret(text) => *text = self.whole(text),
                Slot::Url(text) => *text = self.url(text),
            }
        }
        shown
    }

    fn whole(&mut self, value: &str) -> String {
        if value.is_empty() || is_reference(value) {
            return value.into();
        }
        self.0.push(value.into());
        MASK.into()
    }

    /// As in `--api-key=…`, `TOKEN=…`, `Authorization: …`, a piece of JSON, or a URL.
    fn argument(&mut self, text: &str) -> String {
        let name_end = text.match_indices(['=', ':']).map(|(at, _)| at + 1).find(|end| is_sign(&text[..*end]));
        match name_end.map(|end| text.split_at(end)) {
            Some((name, value)) if !name.contains("://") => format!("{name}{}", self.whole(value)),
            _ => self.url(text),
        }
    }

    fn url(&mut self, text: &str) -> String {
        let Some((scheme, rest)) = text.split_once("://") else { return text.into() };
        let (rest, query) = rest.split_once('?').map_or((rest, None), |(rest, query)| (rest, Some(query)));
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let authority = match authority.rsplit_once('@').map(|(login, host)| (login.split_once(':'), login, host)) {
            Some((Some((user, password)), _, host)) => format!("{user}:{}@{host}", self.whole(password)),
            Some((None, token, host)) => format!("{}@{host}", self.whole(token)),
            None => authority.into(),
        };
        let is_key = |part: &str| part.len() >= SHORTEST_PATH_KEY && part.contains(|c: char| c.is_ascii_digit());
        let path: Vec<_> =
            path.split('/').map(|part| if is_key(part) { self.whole(part) } else { part.into() }).collect();
        let pair =
            |pair: &str| pair.split_once('=').map_or(pair.into(), |(name, it)| format!("{name}={}", self.whole(it)));
        let query = query.map(|query| format!("?{}", query.split('&').map(pair).collect::<Vec<_>>().join("&")));
        format!("{scheme}://{authority}{}{}", path.join("/"), query.unwrap_or_default())
    }
}

fn is_sign(name: &str) -> bool {
    let name = name.to_lowercase();
    SIGNS.iter().any(|sign| name.contains(sign))
}

enum Slot<'a> {
    Secret(&'a mut String),
    Url(&'a mut String),
}

impl<'a> Slot<'a> {
    fn text(self) -> &'a mut String {
        let (Self::Secret(text) | Self::Url(text)) = self;
        text
    }
}

/// Each field that can hold a secret, but for the arguments, under its path.
fn slots(server: &mut McpServer) -> Vec<(String, Slot<'_>)> {
    let mut maps = vec![("env", &mut server.env), ("headers", &mut server.headers)];
    let mut slots: Vec<_> = server.url.iter_mut().map(|url| ("url".to_owned(), Slot::Url(url))).collect();
    if let Some(oauth) = &mut server.oauth {
        maps.push(("oauth.extra_token_params", &mut oauth.extra_token_params));
        slots.push(("oauth.token_url".into(), Slot::Url(&mut oauth.token_url)));
        slots.extend(oauth.client_secret.as_mut().map(|text| ("oauth.client_secret".into(), Slot::Secret(text))));
        slots.extend(oauth.refresh_token.as_mut().map(|text| ("oauth.refresh_token".into(), Slot::Secret(text))));
    }
    for (field, map) in maps {
        slots.extend(map.iter_mut().map(|(name, text)| (format!("{field}.{name}"), Slot::Secret(text))));
    }
    slots
}

pub fn masked(server: &McpServer) -> McpServer {
    Masker::default().server(server)
}

/// Puts back each secret that `server` has just as it was shown of `before`.
pub fn unmask(server: &mut McpServer, before: Option<&McpServer>) -> Result<(), String> {
    let mut before = before.cloned().unwrap_or_default();
    let mut shown = masked(&before);
    let again = |field: &str| {
        format!("`{field:.80}` has {MASK} in place of a secret that is not stored for it. Enter it again")
    };
    let has_moved = !destinations(server).is_subset(&destinations(&shown));
    let moved = |field: &str| format!("The program or the host has changed, so enter `{field:.80}` again");
    let flag = |args: &[String], at: usize| at.checked_sub(1).map(|at| args[at].clone());
    let (sent, mut unused) = (server.args.clone(), Vec::from_iter(0..shown.args.len()));
    for (at, argument) in server.args.iter_mut().enumerate().filter(|(_, argument)| argument.contains(MASK)) {
        let is_same = |old: &usize| {
            shown.args[*old] == *argument && (argument != MASK || flag(&shown.args, *old) == flag(&sent, at))
        };
        let old = unused.iter().position(is_same).ok_or_else(|| again(&format!("args[{at}]")))?;
        let whole = &before.args[unused.remove(old)];
        if has_moved && whole != argument {
            return Err(moved(&format!("args[{at}]")));
        }
        argument.clone_from(whole);
    }
    let pairs = slots(&mut shown).into_iter().zip(slots(&mut before));
    let known: BTreeMap<_, _> = pairs.map(|((path, shown), (_, whole))| (path, (shown.text(), whole.text()))).collect();
    for (path, slot) in slots(server) {
        let is_url = matches!(slot, Slot::Url(_));
        let text = slot.text();
        match known.get(&path).filter(|(shown, whole)| *shown == text && shown != whole) {
            Some(_) if has_moved => return Err(moved(&path)),
            Some((_, whole)) => text.clone_from(whole),
            None if text == MASK || (is_url && text.contains(MASK)) => return Err(again(&path)),
            None => {}
        }
    }
    Ok(())
}

/// A stored secret goes only to the program and the hosts that it was stored for. A bridge such as `mcp-remote` has
/// its host among its arguments.
fn destinations(server: &McpServer) -> BTreeSet<(&'static str, String)> {
    let origin =
        |text: &String| Url::parse(text).map_or_else(|_| text.clone(), |url| url.origin().ascii_serialization());
    let host = |text: &String| {
        let authority = text.split_once("://")?.1.split(['/', '?', '#']).next()?;
        Some(("args", authority.rsplit('@').next()?.to_owned()))
    };
    let named = [
        ("command", server.command.clone()),
        ("url", server.url.as_ref().map(origin)),
        ("oauth", server.oauth.as_ref().map(|oauth| origin(&oauth.token_url))),
    ];
    let named = named.into_iter().filter_map(|(field, place)| Some((field, place?)));
    named.chain(server.args.iter().filter_map(host)).collect()
}

/// Takes a server's secrets out of what it or its connection says about a failure.
#[derive(Default)]
pub(crate) struct Redactor {
    secrets: Vec<String>,
    tokens: Mutex<Vec<String>>,
}

impl Redactor {
    /// These `variables` are filled in. One whose name tells of a secret is a secret wherever it stands.
    pub(crate) fn of(server: &McpServer, variables: Vec<(String, String)>) -> Self {
        let secret = variables.into_iter().filter(|(name, _)| is_sign(name));
        let mut masker = Masker(secret.map(|(_, value)| value).collect());
        masker.server(server);
        let spellings = |secret: &String| {
            let bare = secret.trim().rsplit(' ').next().unwrap_or_default();
            [secret.clone(), bare.into(), url::form_urlencoded::byte_serialize(secret.as_bytes()).collect()]
        };
        let mut secrets: Vec<_> = masker.0.iter().flat_map(spellings).collect();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self { secrets, tokens: Mutex::default() }
    }

    pub(crate) fn add(&self, token: &str) {
        let mut tokens = self.tokens.lock();
        tokens.truncate(KEPT_TOKENS - 1);
        tokens.insert(0, token.into());
    }

    pub(crate) fn clean(&self, text: &str) -> String {
        let tokens = self.tokens.lock();
        let secrets = tokens.iter().chain(&self.secrets).filter(|secret| secret.len() >= SHORTEST_REDACTED);
        secrets.fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn full() -> McpServer {
        serde_json::from_value(json!({
            "args": ["-y", "--token", "hush-01", "--api-key=hush-02", "--header", "Authorization: Bearer hush-03",
                "postgres://me:hush-04@db/x", "--password", "hush-05", "{\"apiKey\": \"hush-06\"}", "/data"],
            "env": {"A": "hush-07", "B": "$NAME", "C": "$hush_08"},
            "url": "https://a.example/s/hush-09-0123456789abcdefghij/mcp?k=hush-10",
            "headers": {"Authorization": "Bearer hush-11", "X": "Bearer ${NAME}"},
            "oauth": {"token_url": "https://b.example", "client_secret": "hush-12", "refresh_token": "hush-13"},
        }))
        .unwrap()
    }

    #[test]
    fn secrets_are_masked_wherever_they_stand_and_come_back() {
        let mut shown = masked(&full());
        let text = json!(shown).to_string();
        assert!(!text.contains("hush"), "{text}");
        assert!(
            ["$NAME", "Bearer ${NAME}", "/data", "me:***@db/x", "/s/***/mcp?k=***"].iter().all(|it| text.contains(it))
        );
        assert!(!Redactor::of(&full(), Vec::new()).clean("hush-11, hush-03 or hush-10").contains("hush"));
        shown.args.drain(..3);
        unmask(&mut shown, Some(&full())).unwrap();
        assert_eq!(json!(shown), json!(McpServer { args: full().args[3..].into(), ..full() }));
    }

    #[test]
    fn a_mask_with_nothing_behind_it_or_bound_for_another_host_is_refused() {
        let refusal = |change: fn(&mut McpServer)| {
            let mut shown = masked(&full());
            change(&mut shown);
            unmask(&mut shown, Some(&full())).unwrap_err()
        };
        assert!(refusal(|it| it.url = Some("https://c.example".into())).contains("host has changed"));
        assert!(refusal(|it| it.command = Some("other".into())).contains("has changed, so enter `args[2]`"));
        assert!(refusal(|it| it.args = vec!["--to=https://c.example/mcp".into()]).contains("host has changed"));
        assert!(refusal(|it| it.env.extend([("NEW".into(), MASK.into())])).contains("`env.NEW`"));
        assert!(refusal(|it| it.args[1] = "--other".into()).contains("`args[2]`"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), cases: 600, ..ProptestConfig::default() })]

        #[test]
        fn what_was_shown_saves_unchanged(args in prop::collection::vec("(-|key|://|[=:@/?&é$A]|\\*\\*\\*){0,7}", 1..5)) {
            let env = [("A".into(), args[0].clone())].into();
            let whole = McpServer { url: Some(format!("http://a/{}", args[0])), env, args, ..McpServer::default() };
            let mut shown = masked(&whole);
            if unmask(&mut shown, Some(&whole)).is_ok() {
                prop_assert_eq!(json!(shown), json!(whole));
            } else {
                prop_assert!(json!(whole).to_string().contains(MASK));
            }
        }
    }
}
