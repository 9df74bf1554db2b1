//! A tool's name for models: `mcp__SERVER__TOOL`, in at most 64 characters that every provider takes.
//!
//! It follows from those two names alone, so neither another server nor a restart can change it.

use brocket_protocol::mcp::ALIAS_PREFIX;

const LONGEST: usize = 64;
const LONGEST_SERVER: usize = 32;
const HASH_DIGITS: usize = 8;

/// What the aliases of this server start with, and those of no other.
pub fn prefix(server: &str) -> String {
    let is_plain = is_safe(server, LONGEST_SERVER) && !server.contains("__") && !server.ends_with('_');
    format!("{ALIAS_PREFIX}{}__", if is_plain { server.to_owned() } else { mended(server, LONGEST_SERVER) })
}

pub(crate) fn alias(server: &str, tool: &str) -> String {
    let prefix = prefix(server);
    let room = LONGEST - prefix.len();
    prefix + &if is_safe(tool, room) { tool.to_owned() } else { mended(tool, room) }
}

fn is_safe(name: &str, room: usize) -> bool {
    (1..=room).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

/// The hash keeps apart the names that read the same once they are mended.
fn mended(name: &str, room: usize) -> String {
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let (mut readable, hash) = (words.join("_"), blake3::hash(name.as_bytes()).to_hex());
    readable.truncate(room - HASH_DIGITS - 1);
    format!("{}_{}", readable.trim_end_matches('_'), &hash[..HASH_DIGITS]).trim_start_matches('_').to_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), cases: 600, ..ProptestConfig::default() })]

        #[test]
        fn aliases_are_safe_and_distinct(names in prop::array::uniform4("[a_ .é]{0,3}|a{28,70}[b_]")) {
            let [server, tool, other_server, other_tool] = &names;
            let (one, other) = (alias(server, tool), alias(other_server, other_tool));
            prop_assert!(is_safe(&one, LONGEST), "{one}");
            prop_assert_eq!(one == other, (server, tool) == (other_server, other_tool));
            prop_assert_eq!(one.starts_with(&prefix(other_server)), server == other_server);
        }
    }
}
