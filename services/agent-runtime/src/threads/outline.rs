//! Where a thread's messages sit in its tree of checkpoints.

use std::collections::HashMap;

use brocket_agent::State;
use brocket_protocol::id::{EntryId, RunId, ThreadId};
use brocket_protocol::thread::{MessagePlace, Outline};
use brocket_store::runtime::{Link, ThreadRow};

use crate::App;
use crate::error::{Error, Result};

/// The branch that ends at `end`, or at the head.
pub(crate) async fn outline(app: &App, thread: &ThreadRow, end: Option<EntryId>) -> Result<Outline> {
    let Some(end) = end.or(thread.head) else { return Ok(Outline::default()) };
    let (tree, walk) = (Tree::of(&app.store.links(&thread.id).await?), Walk::to(app, &thread.id, end).await?);
    let (mut places, mut fork) = (HashMap::new(), None);
    for step in &walk.steps {
        if let Some(siblings) = tree.children.get(&step.parent).filter(|siblings| siblings.len() > 1) {
            let newest = siblings.iter().map(|sibling| tree.newest[sibling]).collect();
            fork = siblings.iter().position(|sibling| *sibling == step.checkpoint).map(|own| (newest, own));
        }
        for id in &step.messages {
            // A fork shows at the first message that follows it.
            places.entry(id.as_str()).or_insert_with(|| {
                let (branches, branch) = fork.take().unwrap_or_default();
                let (message_id, run_id) = (id.clone(), step.run);
                MessagePlace { message_id, run_id, parent_checkpoint_id: step.parent, branches, branch }
            });
        }
    }
    // A branch that has no checkpoint of its own yet ends at the one that the others start from.
    let left = walk.state.mark().filter(|_| !walk.state.at_checkpoint()).and_then(|mark| {
        let others = tree.children.get(&mark.id).filter(|others| !others.is_empty())?;
        Some((others.iter().map(|other| tree.newest[other]).chain([mark.id]).collect(), others.len()))
    });
    let (branches, branch) = fork.or(left).unwrap_or_default();
    let messages = walk.state.messages().filter_map(|message| places.remove(message.id())).collect();
    Ok(Outline { messages, branches, branch })
}

/// The checkpoint at which a message first appears: on the head's branch, or else on the newest that has it.
pub(super) async fn first_checkpoint(app: &App, thread: &ThreadRow, message: &str) -> Result<Option<EntryId>> {
    let tree = Tree::of(&app.store.links(&thread.id).await?);
    let mut leaves: Vec<_> = tree.children.iter().filter(|(_, next)| next.is_empty()).map(|(id, _)| *id).collect();
    leaves.sort_by(|one, other| other.cmp(one));
    for end in thread.head.into_iter().chain(leaves) {
        let walk = Walk::to(app, &thread.id, end).await?;
        if let Some(step) = walk.steps.iter().find(|step| step.messages.iter().any(|id| id == message)) {
            return Ok(Some(step.checkpoint));
        }
    }
    Ok(None)
}

struct Tree {
    /// For every checkpoint, those that follow it directly, oldest first.
    children: HashMap<EntryId, Vec<EntryId>>,
    /// For every checkpoint, the newest one at or under it.
    newest: HashMap<EntryId, EntryId>,
}

impl Tree {
    fn of(links: &[Link]) -> Self {
        let (mut children, mut nearest) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for link in links {
            let above: Option<EntryId> = link.parent.and_then(|parent| *nearest.get(&parent)?);
            nearest.insert(link.id.position(), if link.checkpoint { Some(link.id) } else { above });
            if link.checkpoint {
                children.insert(link.id, Vec::new());
                above.into_iter().for_each(|above| children.entry(above).or_default().push(link.id));
            }
        }
        let mut newest = HashMap::new();
        for link in links.iter().rev().filter(|link| link.checkpoint) {
            let below = children[&link.id].iter().map(|child| newest[child]).max();
            newest.insert(link.id, below.unwrap_or(link.id));
        }
        Self { children, newest }
    }
}

struct Walk {
    state: State,
    steps: Vec<Step>,
}

struct Step {
    checkpoint: EntryId,
    parent: EntryId,
    run: Option<RunId>,
    messages: Vec<String>,
}

impl Walk {
    async fn to(app: &App, thread: &ThreadId, end: EntryId) -> Result<Self> {
        let (mut state, mut steps) = (State::default(), Vec::new());
        for entry in app.store.path(thread, end, 0).await? {
            state.apply(&entry);
            if let Some(parent) = state.mark().and_then(|mark| mark.parent).filter(|_| entry.checkpoint) {
                let written = state.step_writes().0.iter().filter_map(|write| write.id().map(str::to_owned));
                steps.push(Step { checkpoint: entry.id, parent, run: entry.run, messages: written.collect() });
            }
        }
        if state.head().is_none() { Err(Error::NoCheckpoint(end)) } else { Ok(Self { state, steps }) }
    }
}
