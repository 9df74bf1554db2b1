//! Runs a workflow to its end, with a function for its agents.

use std::collections::BTreeMap;

use brocket_workflow::{Bound, Ended, StepState, Work, Workflow};
use serde_json::Value;

pub const UPLOAD: &str = "/up/data.csv";

pub struct Rehearsal {
    /// In the order in which it ended.
    pub work: Vec<Work>,
    pub steps: BTreeMap<String, StepState>,
}

pub fn bound(text: &str) -> Bound {
    Workflow::from_text(text).unwrap().bind(Default::default(), vec![UPLOAD.into()]).unwrap()
}

pub fn done(output: Value) -> Ended {
    Ended::Done { output, files: Vec::new() }
}

/// `broken` fails, `refused` is not approved, and `filer` makes a file. Every other agent gives back its input.
pub fn perform(work: &Work) -> Ended {
    match work.agent.as_str() {
        "broken" | "refused" => {
            Ended::Failed { cause: format!("{} broke", work.id), may_retry: work.agent == "broken" }
        }
        "filer" => Ended::Done { output: work.input.clone(), files: vec![format!("/out/{}", work.id)] },
        _ => done(work.input.clone()),
    }
}

impl Rehearsal {
    pub fn of(text: &str) -> Self {
        Self::with(&bound(text), perform, |_| 0)
    }

    /// `pick` chooses which of so many due calls ends next. On the way it checks what a scheduler relies on.
    pub fn with(bound: &Bound, agent: impl Fn(&Work) -> Ended, mut pick: impl FnMut(usize) -> usize) -> Self {
        let (mut ended, mut work, mut under_way) = (BTreeMap::new(), Vec::new(), Vec::new());
        loop {
            let plan = bound.plan(&ended);
            let steps: BTreeMap<_, _> = plan.steps.into_iter().collect();
            let is_open = |id: &String| matches!(steps[id], StepState::Waiting | StepState::Active);
            assert!(under_way.iter().all(|work| plan.work.contains(work)), "work under way was withdrawn or changed");
            for due in &plan.work {
                let step = bound.workflow().steps().iter().find(|step| step.id == due.step).unwrap();
                assert!(!step.depends_on.iter().any(is_open), "{} is due before its dependencies", due.id);
                assert_eq!(steps[&due.step], StepState::Active);
            }
            if plan.work.is_empty() {
                assert!(!steps.keys().any(is_open), "{steps:?}");
                return Self { work, steps };
            }
            under_way = plan.work;
            let next = under_way.remove(pick(under_way.len()));
            assert!(ended.insert(next.id.clone(), agent(&next)).is_none(), "{} was due twice", next.id);
            assert!(ended.len() <= 10_000);
            work.push(next);
        }
    }

    pub fn ids(&self) -> Vec<&str> {
        self.work.iter().map(|work| work.id.as_str()).collect()
    }

    pub fn output(&self, step: &str) -> Value {
        match &self.steps[step] {
            StepState::Done(output) => output.clone(),
            other => panic!("{step} is {other:?}"),
        }
    }

    pub fn cause(&self, step: &str) -> &str {
        match &self.steps[step] {
            StepState::Failed(cause) => cause,
            other => panic!("{step} is {other:?}"),
        }
    }
}
