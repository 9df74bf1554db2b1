//! Finds tools by their names or by keywords, and loads them.

use brocket_protocol::journal::Event;

use super::listing::one_line;
use super::{Entry, Toolbox};
use crate::Run;
use crate::tools::Answer;

const MOST_FOUND: usize = 5;
const MOST_WORDS: usize = 32;
/// A word counts this many times more in a name than in a description.
const NAME_WEIGHT: f64 = 3.0;

pub(crate) fn search(run: &Run, query: &str) -> Answer {
    let Some(toolbox) = Toolbox::of(run) else { return Answer::error("There are no tools to load.") };
    let found = matches(&toolbox.entries, query);
    if found.is_empty() {
        return Answer::success("No tool matches. Try other words, or the name of a server.");
    }
    let loaded = toolbox.fitting(found.iter().copied().filter(|entry| toolbox.obstacle(run, entry).is_none()));
    let aliases: Vec<_> = loaded.iter().map(|entry| entry.spec.name.clone()).collect();
    let line = |entry: &&Entry| match toolbox.obstacle(run, entry) {
        Some(cause) => format!("- {} cannot be loaded: {cause}.", entry.spec.name),
        None if aliases.contains(&entry.spec.name) => {
            format!("- {} is loaded. {:.160}", entry.spec.name, one_line(&entry.spec.description))
        }
        None => format!("- {} did not fit. Search for it alone.", entry.spec.name),
    };
    let text = found.iter().map(line).collect::<Vec<_>>().join("\n");
    Answer { events: vec![Event::ToolsLoaded(aliases)], ..Answer::success(text) }
}

/// A query that is nothing but names gets just those tools.
fn matches<'a>(entries: &'a [Entry], query: &str) -> Vec<&'a Entry> {
    let query = query.trim().trim_start_matches("select:");
    let names: Vec<_> = query.split([',', ' ', '\n']).filter(|name| !name.is_empty()).take(MOST_WORDS).collect();
    let is_named = |entry: &Entry, name: &str| entry.name == name || entry.spec.name == name;
    let (mut found, all_known) = (
        Vec::from_iter(
            entries.iter().filter(|entry| is_named(entry, query) || names.iter().any(|name| is_named(entry, name))),
        ),
        names.iter().all(|name| entries.iter().any(|entry| is_named(entry, name))),
    );
    found.truncate(MOST_WORDS);
    if !all_known {
        let others: Vec<_> =
            ranked(entries, query).filter(|entry| !found.iter().any(|it| std::ptr::eq(*it, *entry))).collect();
        found.extend(others.into_iter().take(MOST_FOUND.saturating_sub(found.len())));
    }
    found
}

/// A rare word counts for more than a common one. Words match as parts, so scripts with no spaces work too.
fn ranked<'a>(entries: &'a [Entry], query: &str) -> impl Iterator<Item = &'a Entry> + use<'a> {
    let lower = |entry: &Entry| {
        (format!("{} {}", entry.server, entry.name).to_lowercase(), entry.spec.description.to_lowercase())
    };
    let (texts, query) = (Vec::from_iter(entries.iter().map(lower)), query.to_lowercase());
    let mut scores = vec![0.0; entries.len()];
    for word in query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(MOST_WORDS) {
        let stem = word.strip_suffix('s').filter(|stem| stem.len() > 3).unwrap_or(word);
        let weights: Vec<_> =
            texts.iter().map(|(name, about)| NAME_WEIGHT * presence(name, stem) + presence(about, stem)).collect();
        let rarity =
            (1.0 + entries.len() as f64 / weights.iter().filter(|weight| **weight > 0.0).count().max(1) as f64).ln();
        scores.iter_mut().zip(weights).for_each(|(score, weight)| *score += weight * rarity);
    }
    let mut scored: Vec<_> = scores.into_iter().zip(entries).filter(|(score, _)| *score > 0.0).collect();
    scored.sort_by(|one, other| other.0.total_cmp(&one.0));
    scored.into_iter().map(|(_, entry)| entry)
}

fn presence(text: &str, word: &str) -> f64 {
    if text.split(|c: char| !c.is_alphanumeric()).any(|whole| whole == word || whole.strip_suffix('s') == Some(word)) {
        1.0
    } else if word.len() > 2 && text.contains(word) {
        0.5
    } else {
        0.0
    }
}

#[cfg(test)]
mod tests {
    use brocket_llm::ToolSpec;

    use super::*;

    #[test]
    fn names_pick_exactly_and_words_pick_the_best_first() {
        let tools = [
            ("list_issues", "Lists the issues of a project."),
            ("createIssue", "Opens one in a project."),
            ("search", "Finds a pull request or an issue of a project."),
            ("weather", "查询城市天气"),
        ];
        let entries = tools.map(|(name, about)| {
            let spec = ToolSpec { name: format!("mcp__hub__{name}"), description: about.into(), parameters: ().into() };
            Entry { server: "hub".into(), name: name.into(), spec: spec.into(), tokens: 1 }
        });
        let found = |query| Vec::from_iter(matches(&entries, query).iter().map(|entry| entry.name.as_str()));
        assert_eq!(found("select:search, mcp__hub__weather"), ["search", "weather"]);
        assert_eq!(found("create issue")[0], "createIssue");
        assert_eq!(found("Pull requests"), ["search"]);
        assert_eq!(found("天气"), ["weather"]);
        assert_eq!((found("hub").len(), found("zebra").len(), found(" ").len()), (4, 0, 0));
    }

    #[test]
    fn a_search_finds_a_bounded_number_by_words_and_by_name() {
        let names = Vec::from_iter((0..33).map(|number| format!("t{number}")));
        let entries = Vec::from_iter(names.iter().map(|name| {
            let spec =
                ToolSpec { name: format!("mcp__hub__{name}"), description: "Sails.".into(), parameters: ().into() };
            Entry { server: "hub".into(), name: name.as_str().into(), spec: spec.into(), tokens: 1 }
        }));
        assert_eq!(matches(&entries, "sails").len(), 5);
        assert_eq!(matches(&entries, &names.join(",")).len(), 32);
    }
}
