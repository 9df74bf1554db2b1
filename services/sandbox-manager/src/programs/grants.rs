//! The hosts and secrets that an admin has given a program.

use std::collections::BTreeMap;
use std::io;

use brocket_protocol::egress::{EgressMode, EgressPolicy, HostRule};
use brocket_protocol::program::{ProgramGrants, SetGrants};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::invalid;
use crate::Shared;
use crate::disk::part;
use crate::error::{Error, if_found};

const FOLDER: &str = "grants";
const MASK: &str = "***";
const MOST_SECRETS: usize = 50;
/// A shorter one would be masked wherever those characters happen to meet.
const SHORTEST: usize = 4;
const LONGEST: usize = 4096;
/// The sandbox and the runtimes depend on these.
const RESERVED: [&str; 7] = ["PATH", "HOME", "PYTHONPATH", "NODE_PATH", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];

#[derive(Default)]
pub(super) struct Grants {
    hosts: Vec<HostRule>,
    pub secrets: BTreeMap<String, String>,
    /// Each secret as it is, in JSON and in a URL. The longest come first, since one may hold another.
    spellings: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Sealed {
    hosts: Vec<HostRule>,
    secrets: BTreeMap<String, String>,
}

impl Grants {
    fn new(hosts: Vec<HostRule>, secrets: BTreeMap<String, String>) -> Self {
        let in_url = const { &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~') };
        let spell = |secret: &String| {
            let json = serde_json::Value::from(secret.as_str()).to_string();
            [secret.clone(), json[1..json.len() - 1].to_owned(), utf8_percent_encode(secret, in_url).to_string()]
        };
        let mut spellings: Vec<_> = secrets.values().flat_map(spell).collect();
        spellings.sort_by_key(|spelling| std::cmp::Reverse(spelling.len()));
        spellings.dedup();
        Self { hosts, secrets, spellings }
    }

    /// What cannot be read is not granted.
    pub fn load(shared: &Shared, name: &str) -> Self {
        let read = || match if_found(std::fs::read(shared.disk.root.join(FOLDER).join(name)))? {
            Some(json) => io::Result::Ok(serde_json::from_slice(&json)?),
            None => Ok(Sealed::default()),
        };
        let sealed =
            read().inspect_err(|error| tracing::warn!(program = name, %error, "cannot read a program's grants"));
        let Sealed { hosts, secrets } = sealed.unwrap_or_default();
        let open = |(key, sealed): (String, String)| {
            let value = shared.programs.secret.unseal(&context(name, &key), &sealed);
            if value.is_none() {
                tracing::warn!(program = name, key, "a program's secret was saved under another BROCKET_SECRET");
            }
            Some((key, value?))
        };
        Self::new(hosts, secrets.into_iter().filter_map(open).collect())
    }

    /// Saves what takes this one's place.
    pub fn replace(&self, shared: &Shared, name: &str, change: SetGrants) -> Result<Self, Error> {
        if change.secrets.len() > MOST_SECRETS {
            return Err(invalid(format!("A program may have at most {MOST_SECRETS} secrets.")));
        }
        let settle = |(key, value): (String, Option<String>)| {
            let value = value.or_else(|| self.secrets.get(&key).cloned());
            check(&key, value.as_deref()).map_err(|cause| invalid(format!("The secret {key:.100?} {cause}.")))?;
            Ok((key, value.unwrap_or_default()))
        };
        let grants = Self::new(change.hosts, change.secrets.into_iter().map(settle).collect::<Result<_, Error>>()?);
        let seal =
            |(key, value): (&String, &String)| (key.clone(), shared.programs.secret.seal(&context(name, key), value));
        let sealed = Sealed { hosts: grants.hosts.clone(), secrets: grants.secrets.iter().map(seal).collect() };
        let json = serde_json::to_vec(&sealed).map_err(io::Error::from)?;
        shared.disk.put(&part(&shared.disk.root, FOLDER)?, name, &json, true)?;
        Ok(grants)
    }

    pub fn remove(shared: &Shared, name: &str) -> io::Result<()> {
        if_found(std::fs::remove_file(shared.disk.root.join(FOLDER).join(name))).map(drop)
    }

    pub fn shown(&self) -> ProgramGrants {
        ProgramGrants { hosts: self.hosts.clone(), secrets: self.secrets.keys().cloned().collect() }
    }

    pub fn network(&self) -> EgressPolicy {
        EgressPolicy { mode: EgressMode::Allowlist, hosts: self.hosts.clone() }
    }

    pub fn mask(&self, text: &mut String) {
        for spelling in &self.spellings {
            if text.contains(spelling) {
                *text = text.replace(spelling, MASK);
            }
        }
    }

    /// For text whose start was cut off, perhaps in the middle of a secret.
    pub fn mask_end(&self, text: &mut String) {
        self.mask(text);
        text.drain(..text.ceil_char_boundary(self.spellings.first().map_or(0, String::len)));
    }
}

fn context(name: &str, key: &str) -> String {
    format!("program {name} {key}")
}

fn check(key: &str, value: Option<&str>) -> Result<(), String> {
    let is_variable = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let upper = key.to_ascii_uppercase();
    if !is_variable || key.len() > 100 || !key.starts_with(|first: char| !first.is_ascii_digit()) {
        return Err("needs the name of an environment variable, such as API_KEY".into());
    } else if RESERVED.contains(&upper.as_str()) || upper.starts_with("BROCKET_") {
        return Err("has a name that the sandbox uses itself".into());
    }
    match value {
        None => Err("has no saved value to keep".into()),
        Some(value) if (SHORTEST..=LONGEST).contains(&value.len()) && !value.contains('\0') => Ok(()),
        Some(_) => Err(format!("must have {SHORTEST} to {LONGEST} bytes, and no NUL")),
    }
}
