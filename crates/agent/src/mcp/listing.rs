//! The section of the prompt that names the tools which can be loaded.

use brocket_protocol::mcp::{McpCatalog, McpToolSet};

use crate::context::tokens;

const OPENING: &str = include_str!("listing.md");
/// For the words that say how many names are left out.
const ENDING_TOKENS: u32 = 8;

/// Servers are named first, and then a tool of each in turn, so that a large one cannot hide the others.
pub(super) fn section(catalog: &McpCatalog, budget: u32) -> String {
    let mut left = budget.saturating_sub(tokens::of_text(OPENING) + ENDING_TOKENS);
    let mut afford = |cost: u32| left.checked_sub(cost).map(|rest| left = rest).is_some();
    let heads = catalog.servers.iter().map(head);
    let heads: Vec<_> = heads.take_while(|head| afford(tokens::of_text(head) + ENDING_TOKENS)).collect();
    let mut names = vec![Vec::new(); heads.len()];
    for turn in 0..catalog.servers.iter().map(|set| set.tools.len()).max().unwrap_or_default() {
        for (set, names) in catalog.servers.iter().zip(&mut names).filter(|(_, names)| names.len() == turn) {
            let name = set.tools.get(turn).map(|tool| one_line(&tool.name));
            names.extend(name.filter(|name| afford(tokens::of_text(name) + 1)));
        }
    }
    let mut lines = vec![OPENING.to_owned()];
    for ((set, head), mut names) in catalog.servers.iter().zip(&heads).zip(names) {
        let unnamed = set.tools.len() - names.len();
        names.extend((unnamed > 0).then(|| format!("{unnamed} others")));
        lines.push(format!("{head}{}", names.join(", ")));
    }
    lines.extend(
        (catalog.servers.len() > heads.len())
            .then(|| format!("- {} other servers", catalog.servers.len() - heads.len())),
    );
    lines.join("\n")
}

fn head(set: &McpToolSet) -> String {
    match one_line(&set.description) {
        about if about.is_empty() => format!("- {}: ", set.name),
        about => format!("- {} ({about:.120}): ", set.name),
    }
}

pub(super) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use brocket_protocol::mcp::McpTool;

    use super::*;

    fn catalog(sizes: &[usize]) -> McpCatalog {
        let tool = |at| McpTool {
            alias: String::new(),
            name: format!("tool_{at}"),
            description: String::new(),
            schema: ().into(),
        };
        let set = |(at, size): (usize, &usize)| McpToolSet {
            name: format!("s{at}"),
            description: "About\nit".into(),
            tools: (0..*size).map(tool).collect(),
        };
        McpCatalog { digest: String::new(), servers: sizes.iter().enumerate().map(set).collect() }
    }

    #[test]
    fn it_keeps_to_its_budget_and_a_large_server_hides_no_small_one() {
        for sizes in [&[2000, 2][..], &[30; 100]] {
            let size = tokens::of_text(&section(&catalog(sizes), 400));
            assert!((200..=400).contains(&size), "{size}");
        }
        assert!(section(&catalog(&[2000, 2]), 400).ends_with(" others\n- s1 (About it): tool_0, tool_1"));
    }
}
