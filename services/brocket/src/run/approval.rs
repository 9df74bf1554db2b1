//! Asking the person about the tool calls that the policy holds back.

use std::io::{IsTerminal, Write, stderr, stdin};

use brocket_protocol::values::{ActionRequest, ApprovalRequest, Decision};

use crate::terminal::note;

/// One decision for each call, or `None` when there is nobody to ask.
pub async fn ask(request: &ApprovalRequest, approve_all: bool) -> Option<Vec<Decision>> {
    let mut decisions = Vec::new();
    for action in &request.action_requests {
        // A budget is set for the very case that nobody watches.
        if approve_all && !action.is_about_the_run() {
            note!("Approved {} (--yes)", action.name);
            decisions.push(Decision::Approve);
        } else {
            decisions.push(ask_one(action).await?);
        }
    }
    Some(decisions)
}

async fn ask_one(action: &ActionRequest) -> Option<Decision> {
    let prompt = if action.is_about_the_run() {
        note!("{}", action.description);
        "[y]es or [n]o "
    } else {
        let is_step = action.name == "workflow_step";
        note!(
            "{}",
            if is_step { action.description.clone() } else { format!("The agent asks to use {}:", action.name) }
        );
        // In full: what is approved must be what was seen.
        for (name, value) in &action.args {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            note!("  {name}: {}", text.replace('\n', "\n    "));
        }
        if is_step { "[y]es, [n]o, or `no: why not` " } else { "Allow it? [y]es, [n]o, or `no: what to do instead` " }
    };
    loop {
        write!(stderr(), "{prompt}").ok();
        let line = tokio::task::spawn_blocking(|| stdin().lines().next()?.ok()).await.ok().flatten();
        if line.is_none() || !stdin().is_terminal() {
            note!("");
        }
        match decision(&line?) {
            Some(decision) => return Some(decision),
            // Data that was piped in by mistake must not be searched for a yes.
            None if !stdin().is_terminal() => return None,
            None => {}
        }
    }
}

fn decision(answer: &str) -> Option<Decision> {
    let (word, reason) = answer.split_once(':').unwrap_or((answer, ""));
    let reason = Some(reason.trim().to_owned()).filter(|reason| !reason.is_empty());
    match (word.trim().to_lowercase().as_str(), reason) {
        ("y" | "yes", None) => Some(Decision::Approve),
        ("n" | "no", message) => Some(Decision::Reject { message }),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_yes_approves() {
        assert_eq!(decision(" Yes\r"), Some(Decision::Approve));
        assert_eq!(decision("n"), Some(Decision::Reject { message: None }));
        assert_eq!(decision("no: use a: b"), Some(Decision::Reject { message: Some("use a: b".into()) }));
        for unclear in ["", "yesterday", "yes: but only the first"] {
            assert_eq!(decision(unclear), None, "{unclear:?}");
        }
    }
}
