use std::collections::BTreeMap;

use brocket_workflow::{Ended, StepState, Task, Work, Workflow};
use serde_json::{Value, json};

use crate::rehearsal::{Rehearsal, UPLOAD, bound, done, perform};

fn skipped(why: &str) -> StepState {
    StepState::Skipped(why.into())
}

#[test]
fn steps_that_need_nothing_are_due_at_once_and_others_when_their_own_dependencies_end() {
    let bound = bound(
        r#"{"steps": [{"id": "c", "agent": "echo", "input": "${{ steps.a.output }}"},
                      {"id": "a", "agent": "echo", "input": 1}, {"id": "b", "agent": "echo", "input": 2}]}"#,
    );
    let due = |ended| bound.plan(&ended).work.into_iter().map(|work| work.id).collect::<Vec<_>>();
    assert_eq!(due(BTreeMap::new()), ["a", "b"]);
    assert_eq!(due([("a".into(), done(json!(1)))].into()), ["c", "b"]);
}

/// With `data` as the output of a step of that name.
fn evaluate(input: &str) -> StepState {
    let data =
        json!({"n": 2, "rows": [{"id": 7}, {"id": 8}], "a b": "中", "e\u{301}": 1, "none": null, "big": u64::MAX});
    let steps = json!([{"id": "data", "agent": "echo", "input": data}, {"id": "it", "agent": "echo", "input": input}]);
    Rehearsal::of(&json!({"steps": steps}).to_string().replace('@', "steps.data.output")).steps["it"].clone()
}

#[test]
fn references_keep_their_type_alone_and_become_text_among_words() {
    for (input, value) in [
        ("${{ @.rows }}", json!([{"id": 7}, {"id": 8}])),
        ("${{@.rows[-1].id}}", json!(8)),
        ("${{ @['a b'] }}", json!("中")),
        ("${{ @.n }} of ${{ @.rows.0 }}${{ @.none }}", json!("2 of {\"id\":7}")),
        ("${{ '${{' }} '}}' {{ name }} $HOME", json!("${{ '}}' {{ name }} $HOME")),
        ("${{ @.n == 2.0 and not length(@.rows) < 2 }}", json!(true)),
        ("${{ @.n > 5 && @.gone || 'n' in @ }}", json!(true)),
        ("${{ @.gone.deeper ?? @.none ?? [] }}", json!([])),
        ("${{ @.gone ?? 0 >= -1.5 }}", json!(true)),
        ("${{ @.big == 18446744073709551614 }}", json!(false)),
        ("${{ uploads[0] }}", json!(UPLOAD)),
        ("${{ @.e\u{301} }}", json!(1)),
        ("", json!("")),
    ] {
        assert_eq!(evaluate(input), StepState::Done(value), "{input}");
    }
}

#[test]
fn a_reference_with_no_value_fails_its_step_and_says_what_there_is() {
    for (input, cause) in [
        ("${{ @.row }}", "`steps.data.output.row` has no value: there is no field `row`. Did you mean `rows`?"),
        ("${{ @.rows[2] }}", "`steps.data.output.rows[2]` has no value: the list's length is 2"),
        ("${{ @.n > 'a' }}", "a number cannot be compared with a string"),
    ] {
        assert_eq!(evaluate(input), StepState::Failed(format!("in `input`, {cause}")));
    }
}

#[test]
fn data_that_looks_like_a_reference_stays_data() {
    let text = "inputs: {text: {}}\nsteps:\n- {id: a, agent: echo, input: '${{ inputs.text }}'}\n\
                - {id: b, agent: echo, for_each: ['${{ steps.a.output }}'], input: '<${{ item }}>'}";
    let inputs = json!({"text": "${{ uploads }}"}).as_object().cloned().unwrap();
    let run = Rehearsal::with(&Workflow::from_text(text).unwrap().bind(inputs, vec![]).unwrap(), perform, |_| 0);
    assert_eq!(run.output("b"), json!(["<${{ uploads }}>"]));

    let input = json!("${{ and {{ steps.a }}");
    let task = Task { id: "读 it".into(), agent: "echo".into(), input, depends_on: vec![], output_schema: None };
    let stored = serde_json::to_string(&Workflow::of_tasks(vec![task.clone()]).unwrap()).unwrap();
    let bound = serde_json::from_str::<Workflow>(&stored).unwrap().bind(Default::default(), vec![]).unwrap();
    assert_eq!(Rehearsal::with(&bound, perform, |_| 0).output("读 it"), task.input);
}

#[test]
fn a_false_condition_skips_what_needs_the_step_and_branches_can_join() {
    let run = Rehearsal::of(
        "steps:
- {id: big, agent: echo, if: 1 > 2, input: big}
- {id: small, agent: echo, if: '${{ 1 <= 2 }}', input: small}
- {id: reads, agent: echo, input: '${{ steps.big.output }} ${{ steps.small.output }}'}
- {id: after, agent: echo, depends_on: [reads]}
- {id: join, agent: echo, input: '${{ steps.big.output ?? steps.small.output }}'}
- {id: last, agent: echo, depends_on: [big, small]}",
    );
    assert_eq!(run.ids(), ["small", "join", "last"]);
    assert_eq!(run.steps["big"], skipped("its condition is false"));
    assert_eq!(
        (&run.steps["reads"], &run.steps["after"]),
        (&skipped("`big` was skipped"), &skipped("`reads` was skipped"))
    );
    assert_eq!(run.output("join"), "small");
}

#[test]
fn a_failure_skips_only_its_dependents() {
    let run = Rehearsal::of(
        "steps: [{id: a, agent: broken}, {id: b, agent: echo, input: '${{ steps.a.output ?? 1 }}'},
                 {id: c, agent: echo, depends_on: [b, d]}, {id: d, agent: echo}]",
    );
    assert_eq!((run.ids(), run.cause("a")), (vec!["a", "d"], "a broke"));
    assert_eq!((&run.steps["b"], &run.steps["c"]), (&skipped("`a` failed"), &skipped("`a` failed")));
}

#[test]
fn a_fan_out_keeps_its_order_and_its_bounds() {
    let step =
        |rest: &str| format!("steps: [{{id: a, agent: echo, input: '${{{{ index }}}}${{{{ item }}}}', {rest}}}]");
    let three = bound(&step("for_each: [x, y, z], max_parallel: 2"));
    assert_eq!(three.plan(&BTreeMap::new()).work.len(), 2);
    let run = Rehearsal::with(&three, perform, |due| due - 1);
    assert_eq!((run.ids(), run.output("a")), (vec!["a/item-1", "a/item-2", "a/item-0"], json!(["0x", "1y", "2z"])));

    let fails = |work: &Work| {
        if work.input == "0x" { perform(work) } else { Ended::Failed { cause: "no".into(), may_retry: true } }
    };
    assert_eq!(Rehearsal::with(&three, fails, |due| due - 1).cause("a"), "item 1: no");
    assert_eq!(Rehearsal::of(&step("for_each: []")).output("a"), json!([]));
    let long = Rehearsal::of(&step("for_each: [1, 2], max_items: 1"));
    assert_eq!((long.cause("a"), long.work.len()), ("`for_each` gave 2 items, and `max_items` is 1", 0));
    assert_eq!(Rehearsal::of(&step("for_each: 'uploads[0]'")).cause("a"), "`for_each` gave a string, not a list");
}

#[test]
fn a_loop_sees_its_last_round_and_ends_at_its_condition_or_its_limit() {
    let with = |rounds: &str| {
        Rehearsal::of(&format!(
            "steps: [{{id: a, agent: echo, input: '${{{{ previous }}}}${{{{ round }}}}', loop: {rounds}}}]"
        ))
    };
    let run = with("{max_rounds: 9, until: length(output) == 3}");
    assert_eq!((run.ids(), run.output("a")), (vec!["a", "a/round-2", "a/round-3"], json!("123")));
    assert_eq!(with("{max_rounds: 2}").output("a"), "12");
    assert_eq!(with("{max_rounds: 2, until: 'false', at_limit: keep}").output("a"), "12");
    assert_eq!(with("{max_rounds: 2, until: 'false'}").cause("a"), "`until` was still false after round 2");
}

#[test]
fn a_loop_can_have_a_second_agent_judge_each_round() {
    let run = Rehearsal::of(
        "steps:
- id: a
  agent: filer
  input: draft ${{ round }} ${{ check.advice ?? 'afresh' }}
  loop:
    max_rounds: 5
    check: {agent: echo, input: {good: '${{ round == 2 }}', advice: 'after ${{ output }}'}}
    until: check.good",
    );
    assert_eq!(run.ids(), ["a", "a/check", "a/round-2", "a/round-2/check"]);
    assert_eq!(run.output("a"), "draft 2 after draft 1 afresh");
    assert_eq!((&run.work[2].files[1], &run.work[3].files[1]), (&"/out/a".into(), &"/out/a/round-2".into()));
}

#[test]
fn attempts_back_off_and_then_the_fallback_hears_the_cause_and_approval_is_asked_once() {
    let with = |agent: &str, fallback: &str| {
        Rehearsal::of(&format!(
            "steps: [{{id: a, agent: {agent}, input: 5, approval: 'Use ${{{{ uploads[0] }}}}?', timeout_seconds: 1.5,
                      retry: {{max_attempts: 3, delay_seconds: 2, backoff: 3}}, fallback: {fallback}}}]"
        ))
    };
    let run = with("broken", "{agent: echo, input: '${{ error }}'}");
    let seen: Vec<_> =
        run.work.iter().map(|work| (&*work.id, work.delay.as_secs(), work.approval.as_deref())).collect();
    let first = ("a", 0, Some("Use /up/data.csv?"));
    assert_eq!(seen, [first, ("a/try-2", 2, None), ("a/try-3", 6, None), ("a/fallback", 0, None)]);
    assert!(run.work.iter().all(|work| work.timeout.unwrap().as_millis() == 1500));
    assert_eq!(run.output("a"), "a/try-3 broke");
    assert_eq!(with("broken", "{agent: echo}").output("a"), 5);
    assert_eq!(with("broken", "{output: []}").output("a"), json!([]));
    assert_eq!(with("broken", "{input: 6}").cause("a"), "a/try-3 broke; its fallback failed too: a/fallback broke");
    let refused = with("refused", "{output: 1}");
    assert_eq!((refused.ids(), refused.cause("a")), (vec!["a"], "a broke"));
}

#[test]
fn a_step_gets_the_uploads_and_its_dependencies_files_unless_it_lists_its_own() {
    let run = Rehearsal::of(
        "steps: [{id: a, agent: filer, for_each: [1, 2]}, {id: b, agent: filer, depends_on: [a]},
                 {id: c, agent: echo, depends_on: [b]}, {id: d, agent: echo, files: ['${{ steps.b.files }}', data.csv]},
                 {id: e, agent: echo, files: []}]",
    );
    let files = |id: &str| run.work.iter().find(|work| work.id == id).unwrap().files.clone();
    assert_eq!(files("b"), [UPLOAD, "/out/a/item-0", "/out/a/item-1"]);
    assert_eq!((files("c"), files("d")), (vec![UPLOAD.into(), "/out/b".into()], vec!["/out/b".into(), UPLOAD.into()]));
    assert!(files("e").is_empty());
}

#[test]
fn a_value_that_grows_with_each_round_is_stopped() {
    let growing = |input: Value| {
        let step = json!({"id": "a", "agent": "echo", "input": input, "loop": {"max_rounds": 100}});
        Rehearsal::of(&json!({"steps": [step]}).to_string()).cause("a").to_owned()
    };
    assert!(
        growing(json!("x${{ previous }}${{ previous }}")).ends_with("larger than 1024 KiB; pass large data as a file")
    );
    assert!(growing(json!(["${{ previous }}"])).ends_with("nested more than 48 deep"));
}
