//! `Rehearsal` itself checks that a run ends, and that no step starts before its dependencies.

use std::hash::{DefaultHasher, Hash, Hasher};

use brocket_workflow::{Ended, Work, Workflow};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::rehearsal::{Rehearsal, perform};

/// Each step refers only to those made before it, and then they are shuffled.
fn steps() -> impl Strategy<Value = Vec<Value>> {
    let step = (prop::array::uniform8(prop::bool::weighted(0.3)), any::<[Index; 3]>());
    prop::collection::vec(step, 1..8)
        .prop_map(|drawn| {
            let make = |(number, (has, earlier)): (usize, ([bool; 8], [Index; 3]))| {
                let mut step = json!({"id": format!("s{number}"), "agent": "filer", "input": [number]});
                let [a, b, c] = earlier.map(|index| format!("s{}", index.index(number.max(1))));
                let features = [
                    ("depends_on", json!([a])),
                    ("input", json!([format!("${{{{ steps.{b}.output ?? 0 }}}}"), format!("${{{{ steps.{a}.files }}}}")])),
                    ("if", json!(format!("length(steps.{c}.output) > 1"))),
                    ("for_each", json!([1, 2, 3])),
                    ("loop", json!({"max_rounds": 3, "until": "round > length(check)", "check": {"agent": "echo", "input": "${{ output }}"}})),
                    ("retry", json!({"max_attempts": 3})),
                    ("fallback", json!({"agent": "echo", "input": ["${{ error }}"]})),
                    ("approval", json!(true)),
                ];
                let features = features.into_iter().zip(has).skip(if number == 0 { 3 } else { 0 });
                features.filter(|(_, has)| *has).for_each(|((key, value), _)| step[key] = value);
                if has[3] {
                    step["max_parallel"] = 2.into();
                }
                step
            };
            drawn.into_iter().enumerate().map(make).collect::<Vec<_>>()
        })
        .prop_shuffle()
}

fn draw(from: impl Hash) -> usize {
    let mut hasher = DefaultHasher::new();
    from.hash(&mut hasher);
    hasher.finish() as usize
}

const PIECES: &[&str] = &[
    "${{",
    "}}",
    " ",
    "steps.a.output",
    "inputs.",
    "uploads",
    "item",
    "[",
    "]",
    "(",
    ")",
    "'",
    "\"",
    "??",
    "==",
    "<",
    "not ",
    " in ",
    " and ",
    "length",
    "-",
    "1",
    "e9",
    ".",
    "é",
    "中",
    "\n",
    ": ",
    "{",
    "&a",
    "*a",
    "\u{a0}",
    "\0",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_order_of_endings_gives_the_same_calls_and_outputs(steps in steps(), seed: u64) {
        let bound = Workflow::from_value(&json!({"steps": steps})).unwrap().bind(Default::default(), vec![]).unwrap();
        let agent = |work: &Work| match draw((seed, &work.id)) % 16 {
            bad @ 0..3 => Ended::Failed { cause: work.id.clone(), may_retry: bad > 0 },
            _ => perform(work),
        };
        let mut turns = 0..;
        let mut runs = [
            Rehearsal::with(&bound, agent, |_| 0),
            Rehearsal::with(&bound, agent, |due| due - 1),
            Rehearsal::with(&bound, agent, |due| draw((seed, turns.next())) % due),
        ];
        runs.iter_mut().for_each(|run| run.work.sort_by(|a, b| a.id.cmp(&b.id)));
        for other in &runs[1..] {
            prop_assert_eq!((&other.steps, &other.work), (&runs[0].steps, &runs[0].work));
        }
    }

    #[test]
    fn any_text_is_refused_with_a_cause_or_runs_to_an_end(pieces in prop::collection::vec(select(PIECES), 0..10)) {
        let text = pieces.concat();
        let with = |key: &str, text: &str| json!({"steps": [{"id": "a", "agent": "x"}, {"id": "b", "agent": "x", key: text}]});
        let raw = format!("steps:\n- id: a\n  agent: x\n  input: {text}");
        let wrapped = format!("${{{{ {text} }}}}");
        for written in [with("input", &text).to_string(), with("input", &wrapped).to_string(), with("if", &text).to_string(), raw] {
            match Workflow::from_text(&written) {
                Ok(workflow) => drop(Rehearsal::with(&workflow.bind(Default::default(), vec![]).unwrap(), perform, |_| 0)),
                Err(faults) => prop_assert!(!faults.to_string().is_empty()),
            }
        }
    }
}
