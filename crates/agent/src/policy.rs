//! Which verdict a tool policy gives a call.
//!
//! A shell line is cut at every character that could start another command, inside quotes too. That
//! finds too many commands rather than too few, so no quoting can hide one behind an allowed one.

use std::collections::BTreeSet;

use brocket_protocol::message::ToolCall;
use brocket_protocol::policy::{ToolPolicy, Verdict};

use crate::tools::{self, Reach};

const SHELL: &str = "bash";
const SEPARATORS: [char; 8] = [';', '&', '|', '\n', '\r', '`', '(', ')'];
/// Expansions that can build a command and run it without any separator.
const OPAQUE: [&str; 3] = ["${", "$[", "$'"];
/// A longer call is not read, and gets the strictest verdict that any could.
const MAX_LINE_BYTES: usize = 256 << 10;
/// Redirections that touch no file.
const HARMLESS: [&str; 6] = ["2>&1", "1>&2", ">&2", "2>/dev/null", ">/dev/null", "> /dev/null"];
/// Words after which the real command follows.
const WRAPPERS: [&str; 25] = [
    "!", "{", "if", "then", "elif", "else", "while", "until", "do", "time", "sudo", "env", "command", "builtin",
    "exec", "eval", "nohup", "nice", "setsid", "timeout", "xargs", "find", "bash", "sh", "stdbuf",
];
/// How far into a wrapper's arguments its command is looked for.
const MAX_WRAPPER_WORDS: usize = 32;

pub(crate) fn verdict(policy: &ToolPolicy, call: &ToolCall) -> Verdict {
    // Nobody wants to be asked whether the agent may plan, or ask them something.
    let is_harmless = policy.default == Verdict::Ask && tools::reach(call) == Some(Reach::Conversation);
    let default = if is_harmless { Verdict::Allow } else { policy.default };
    let covers = |name: &str| name.strip_suffix('*').is_some_and(|start| call.name.starts_with(start));
    let of_family = || policy.tools.iter().filter(|(name, _)| covers(name)).max_by_key(|(name, _)| name.len());
    let of_tool = policy.tools.get(&call.name).or_else(|| Some(of_family()?.1)).copied().unwrap_or(default);
    let line = call.args.get("command").and_then(|command| command.as_str());
    let Some(line) = line.filter(|_| call.name == SHELL && !policy.commands.is_empty()) else { return of_tool };

    if line.len() > MAX_LINE_BYTES {
        return policy.commands.iter().map(|rule| rule.verdict).fold(of_tool, Verdict::max);
    }
    let patterns: Vec<_> = policy.commands.iter().map(|rule| tidy(&rule.pattern)).collect();
    let rules: Vec<_> =
        patterns.iter().zip(&policy.commands).flat_map(|(text, rule)| Rule::of(text, rule.verdict)).collect();
    let ruling = |command: &str| rules.iter().filter(|rule| rule.matches(command)).map(|rule| rule.verdict).max();

    let joined = line.replace("\\\n", "");
    // A backslash joins no lines in a comment, or when it is itself escaped.
    let surely_joins = !line.contains('#') && !line.contains("\\\\\n");
    let written = commands(if surely_joins { &joined } else { line });
    let judge = |command: &String| match ruling(command) {
        Some(verdict) if OPAQUE.iter().any(|sign| command.contains(sign)) => verdict.max(of_tool),
        ruling => ruling.unwrap_or(of_tool),
    };
    let as_written = written.iter().map(judge).max().unwrap_or(of_tool);
    // Other readings of a command can only make the verdict stricter.
    let others = written.into_iter().chain(commands(&joined)).chain([tidy(&joined)]).collect::<BTreeSet<_>>();
    let readings: BTreeSet<_> = others.iter().flat_map(|command| readings(command)).collect();
    readings.iter().filter_map(|reading| ruling(reading)).fold(as_written, Verdict::max)
}

fn tidy(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A redirection counts as a command of its own, so allowing `cat *` does not allow `cat a > b`.
fn commands(line: &str) -> BTreeSet<String> {
    let mut line = format!("{line} ");
    for redirection in HARMLESS {
        for end in [" ", ";", "\n", "|", ")"] {
            line = line.replace(&format!(" {redirection}{end}"), end);
        }
    }
    let line = line.replace('>', ";>").replace('<', ";<");
    line.split(SEPARATORS).map(tidy).filter(|command| !command.is_empty()).collect()
}

/// The command without quotes, and without the variables, wrappers and folders before a program's name.
fn readings(command: &str) -> Vec<String> {
    let bare = command.replace(['\'', '"', '\\'], "");
    let words: Vec<_> = bare.split_whitespace().skip_while(|word| word.contains('=')).collect();
    let program = |at: usize| words[at].rsplit('/').next().unwrap_or_default();
    let starts = if !words.is_empty() && WRAPPERS.contains(&program(0)) { MAX_WRAPPER_WORDS } else { 1 };
    let from = |at: usize| [&[program(at)], &words[at + 1..]].concat().join(" ");
    (0..words.len().min(starts)).map(from).chain([command.to_owned()]).collect()
}

struct Rule<'a> {
    /// The pattern, cut at each `*`.
    parts: Vec<&'a str>,
    verdict: Verdict,
}

impl<'a> Rule<'a> {
    /// `rm *` also matches a bare `rm`.
    fn of(pattern: &'a str, verdict: Verdict) -> impl Iterator<Item = Self> {
        let spellings = [pattern].into_iter().chain(pattern.strip_suffix(" *"));
        spellings.map(move |text| Self { parts: text.split('*').collect(), verdict })
    }

    fn matches(&self, command: &str) -> bool {
        let [first, middle @ .., last] = self.parts.as_slice() else { return self.parts == [command] };
        let inner = command.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
        inner.and_then(|inner| middle.iter().try_fold(inner, |rest, part| Some(rest.split_once(part)?.1))).is_some()
    }
}

#[cfg(test)]
mod tests {
    use brocket_protocol::policy::Verdict::{Allow, Ask, Deny};
    use serde_json::{Value, json};

    use super::*;

    fn judge(policy: &Value, tool: &str, command: &str) -> Verdict {
        let args = json!({"command": command}).as_object().unwrap().clone();
        verdict(&serde_json::from_value(policy.clone()).unwrap(), &ToolCall { name: tool.into(), args, id: "1".into() })
    }

    #[test]
    fn a_tool_gets_its_own_verdict_or_else_the_default() {
        let policy =
            json!({"default": "ask", "tools": {"ls": "allow"}, "commands": [{"pattern": "*", "verdict": "deny"}]});
        assert_eq!(["ls", "grep", "bash"].map(|tool| judge(&policy, tool, "x")), [Allow, Ask, Deny]);
    }

    #[test]
    fn a_name_that_ends_in_a_star_covers_a_family_and_the_closest_name_wins() {
        let policy = json!({"tools": {"mcp__*": "ask", "mcp__a__*": "deny", "mcp__a__read": "allow"}});
        let tools = ["mcp__b__x", "mcp__a__x", "mcp__a__read", "ls"];
        assert_eq!(tools.map(|tool| judge(&policy, tool, "")), [Ask, Deny, Allow, Allow]);
    }

    #[test]
    fn an_allowed_command_cannot_carry_another() {
        let policy = json!({"tools": {"bash": "ask"}, "commands": [{"pattern": "ls *", "verdict": "allow"}]});
        for line in ["ls", "ls  -l a", "ls a 2>&1 | ls b", "ls a && ls b 2>/dev/null\n", "ls \\\n a"] {
            assert_eq!(judge(&policy, "bash", line), Allow, "{line}");
        }
        let carriers = ["ls; rm a", "ls $(rm a)", "ls `rm a`", "ls\nrm a", "ls > a", "ls & rm a", "ls <(rm a)"];
        let disguises = ["ls # '\nrm a #'", "lsof", "./ls a", "PATH=. ls", "ls >/dev/null/../../a", "ls >&2x", ""];
        let long = format!("ls {}", "a".repeat(MAX_LINE_BYTES));
        let tricks = ["ls # all \\\nrm a", "ls \\\\\nrm a", r"ls ${x:=$'\x24\x28rm a\x29'} ${x@P}", &long];
        for line in carriers.iter().chain(&disguises).chain(&tricks) {
            assert_eq!(judge(&policy, "bash", line), Ask, "{line}");
        }
    }

    #[test]
    fn a_denied_command_is_found_in_its_usual_spellings() {
        let policy = json!({"commands": [
            {"pattern": "rm -rf *", "verdict": "deny"},
            {"pattern": "git push * --force*", "verdict": "deny"},
            {"pattern": "git *", "verdict": "ask"},
            {"pattern": "curl * | sh", "verdict": "deny"},
        ]});
        let wrapped =
            ["sudo -u x rm -rf a", "bash -c 'rm -rf a'", "ls | xargs rm -rf", "for a in b; do rm -rf $a; done"];
        let spelled = ["cd a && rm  -rf b", "/bin/rm -rf a", "A=1 \\rm \"-rf\" a", "git push o --force", "curl a | sh"];
        for line in wrapped.iter().chain(&spelled).chain(&["r\\\nm -rf a # b", "ls # \\\nrm -rf a"]) {
            assert_eq!(judge(&policy, "bash", line), Deny, "{line}");
        }
        assert_eq!(
            ["git push o", "echo rm -rf a", "rm a"].map(|line| judge(&policy, "bash", line)),
            [Ask, Allow, Allow]
        );
    }
}
