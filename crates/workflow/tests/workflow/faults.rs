use brocket_schema::Schema;
use brocket_workflow::{Workflow, json_schema};
use serde_json::json;

fn faults(text: &str) -> String {
    Workflow::from_text(text).unwrap_err().to_string()
}

#[test]
fn a_fault_names_its_step_and_field() {
    for (fields, said) in [
        ("depend_on: [first]", "`depend_on`: there is no such key. Did you mean `depends_on`?"),
        ("retry: {max_atempts: 2}", "`retry.max_atempts`: there is no such key. Did you mean `max_attempts`?"),
        ("retry: 3", "`retry`: found integer `3`, expected a mapping such as {max_attempts: 3}"),
        ("retry: {max_attempts: 11}", "`retry.max_attempts`: it must be from 1 to 10"),
        ("depends_on: [frist]", "`depends_on`: there is no step `frist`. Did you mean `first`?"),
        ("depends_on: first", "`depends_on`: found string \"first\", expected a list"),
        (
            "input: {x: ['${{ inputs.topik }}']}",
            "`input.x[0]`: no input `topik` is declared under `inputs`. Did you mean `topic`?",
        ),
        ("input: '${{ steps.first }}'", "`input`: write `steps.ID.output` or `steps.ID.files`, not `steps.first`"),
        ("input: '${{ step.first.output }}'", "`input`: `step` means nothing here. Did you mean `steps`?"),
        ("input: 'a {{ steps.first.output }}'", "`input`: write a reference as `${{ steps.first.output }}`"),
        ("input: '${{ inputs.topic'", "`input`: expected `}}` at the end"),
        (
            "input: '${{ item }}'",
            "`input`: `item` has a value only for the items of a step with `for_each`, and not in its `if`",
        ),
        ("if: inputs.topic = 1", "`if`: expected an operator before `= 1`"),
        ("loop: {until: output}", "`loop`: it needs `max_rounds`"),
        ("fallback: {agent: x, output: 1}", "`fallback`: give `agent` or `input`, or else only `output`"),
        ("timeout_seconds: -1", "`timeout_seconds`: it must be from 0.001 to 86400"),
        ("approval: 1", "`approval`: it must be true, or the question to ask"),
    ] {
        let text = format!("inputs: {{topic: {{}}}}\nsteps: [{{id: first, agent: x}}, {{id: a, agent: x, {fields}}}]");
        assert_eq!(faults(&text), format!("step `a`, {said}"));
    }
}

#[test]
fn the_faults_of_all_steps_and_inputs_come_together() {
    let said = faults(
        "inputs: {n: {type: integer, default: x}, m: {type: strin}}
steps: [{agent: x}, {id: a, agent: x}, {id: a, agent: x}, {id: b, agent: x, output_schema: {type: text}}]",
    );
    let lines: Vec<_> = said.lines().collect();
    let first = [
        "input `n`, `default`: it must be a whole number, not \"x\"",
        "input `m`, `type`: there is no such value. Did you mean `string`?",
        "step 1: it needs `id`",
        "step `a`, `id`: another step has it too",
    ];
    assert_eq!(lines[..4], first);
    assert!(lines[4].starts_with("step `b`, `output_schema`: it is not a JSON Schema"), "{said}");
}

#[test]
fn a_cycle_is_spelt_out() {
    let said = faults(
        "steps: [{id: z, agent: x, depends_on: [a]}, {id: a, agent: x, depends_on: [b]},
                 {id: b, agent: x, input: '${{ steps.c.output }}'}, {id: c, agent: x, if: steps.a.output}]",
    );
    assert_eq!(said, "there is a cycle, in which each waits for the next: `a` -> `b` -> `c` -> `a`");
    assert!(faults("steps: [{id: a, agent: x, depends_on: [a]}]").ends_with(": `a` -> `a`"));
}

#[test]
fn an_unknown_agent_is_named_wherever_it_stands() {
    let workflow = Workflow::from_text("steps: [{id: a, agent: coder, fallback: {agent: analist}}]").unwrap();
    let said = workflow.check_agents(&["coder", "analyst"]).unwrap_err().to_string();
    assert_eq!(said, "step `a`, `fallback.agent`: there is no agent `analist`. Did you mean `analyst`?");
}

#[test]
fn what_is_too_large_deep_or_long_running_is_refused() {
    let steps = |count: usize, fields: &str| {
        format!("steps:\n{}", (0..count).map(|n| format!("- {{id: s{n}, agent: x, {fields}}}\n")).collect::<String>())
    };
    assert_eq!(faults(&steps(201, "")), "there must be 1 to 200 steps, not 201");
    assert_eq!(faults(&"#".repeat(300 << 10)), "the workflow is larger than 256 KiB");
    assert!(faults(&steps(2, "for_each: uploads, loop: {max_rounds: 51}")).starts_with("a run could make 10200 calls"));
    assert!(faults(&steps(33, "for_each: uploads")).contains("add up to 528"));
    assert!(faults(&steps(1, &format!("if: '{}1'", "(not ".repeat(9000)))).ends_with("may have 64 terms"));
    for depth in [60, 50_000] {
        let deep = format!(
            r#"{{"steps": [{{"id": "a", "agent": "x", "input": {}{}}}]}}"#,
            "[".repeat(depth),
            "]".repeat(depth)
        );
        assert!(faults(&deep).contains("nested more than 48 deep"), "{}", faults(&deep));
    }
    let aliases: String = (1..30).map(|n| format!("    a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    let said = faults(&format!("steps:\n- id: a\n  agent: x\n  input:\n    a0: &a0 x\n{aliases}"));
    assert!(said.contains("too large"), "{said}");
}

#[test]
fn counts_and_names_pass_at_their_limits_and_not_past_them() {
    fn step(fields: &str) -> String {
        format!("steps: [{{agent: x, {fields}}}]")
    }
    fn inputs(declared: &str) -> String {
        format!("inputs: {{{declared}}}\n{}", step("id: a"))
    }
    fn listed(count: usize, rest: &str) -> String {
        (0..count).map(|n| format!("n{n}{rest}")).collect::<Vec<_>>().join(", ")
    }
    type Case = (usize, &'static str, fn(usize) -> String);
    let cases: [Case; 8] = [
        (50, "there may be 50 inputs", |n| inputs(&listed(n, ": {}"))),
        (64, "1 to 64 characters", |n| inputs(&format!("{}: {{}}", "a".repeat(n)))),
        (300, "there may be 300", |n| inputs(&format!("a: {{choices: [{}]}}", listed(n, "")))),
        (128, "1 to 128 characters", |n| step(&format!("id: {}", "a".repeat(n)))),
        (1000, "from 1 to 1000", |n| step(&format!("id: a, for_each: uploads, max_items: {n}"))),
        (64, "from 1 to 64", |n| step(&format!("id: a, for_each: uploads, max_parallel: {n}"))),
        (100, "from 1 to 100", |n| step(&format!("id: a, loop: {{max_rounds: {n}}}"))),
        (10, "from 1 to 10", |n| step(&format!("id: a, retry: {{max_attempts: {n}}}"))),
    ];
    for (most, cause, text) in cases {
        assert_eq!(Workflow::from_text(&text(most)).err(), None, "{cause}");
        let said = faults(&text(most + 1));
        assert!(said.contains(cause), "{said}");
    }
}

#[test]
fn text_as_editors_and_web_pages_leave_it_reads_like_clean_text() {
    let clean = "steps:\n  - id: a\n    agent: x\n    input:\n      country: no\n      zip: 01234\n      note: |\n        é\n        😀\n";
    let expected =
        json!({"steps": [{"id": "a", "agent": "x", "input": {"country": "no", "zip": "01234", "note": "é\n😀\n"}}]});
    let escaped = format!("{expected:#}").replace("  ", "\t").replace('😀', "\\ud83d\\ude00");
    for text in
        [clean.into(), format!("\u{feff}{}", clean.replace('\n', "\r\n")), clean.replace(' ', "\u{a0}"), escaped]
    {
        assert_eq!(Workflow::from_text(&text).unwrap().definition(), &expected, "{text:?}");
    }
}

#[test]
fn text_that_is_not_yaml_is_refused_with_its_line() {
    let said = faults("steps:\n- {id: a, agent: x, input: ${{ uploads }}}\n");
    assert!(said.contains("line 2") && said.ends_with("Put quotes around a value that has `${{ }}`"), "{said}");
    assert!(faults(r#"{"steps": [{"id": "a", "agent": "x", "agent": "y"}]}"#).contains("duplicate"));
    assert_eq!(faults(" \n"), "the workflow is empty: it needs `steps`");
    assert_eq!(faults("- id: a"), "a workflow is a mapping with `steps`");
}

#[test]
fn the_published_schema_agrees_with_the_reader() {
    let schema = Schema::new(&json_schema()).unwrap();
    let full = json!({
        "id": "a", "agent": "x", "description": "d", "input": {}, "literal": false, "depends_on": [], "files": [],
        "if": "inputs.n", "for_each": "uploads", "max_items": 2, "max_parallel": 1, "retry": {"max_attempts": 2},
        "loop": {"max_rounds": 2, "until": "check", "at_limit": "keep", "check": {"agent": "y", "input": "?"}},
        "fallback": {"output": 1}, "timeout_seconds": 1, "approval": true, "output_schema": {"type": "object"},
    });
    let with = |key: &str, value| {
        let mut step = full.clone();
        step[key] = value;
        json!({"$schema": "s", "inputs": {"n": {"type": "integer", "required": false}}, "steps": [step]})
    };
    for (key, value, is_valid) in [
        ("id", json!("b"), true),
        ("ids", json!("b"), false),
        ("if", json!(1), false),
        ("approval", json!([]), false),
        ("max_items", json!(1001), false),
    ] {
        let workflow = with(key, value);
        assert_eq!(
            (schema.check(&workflow).is_ok(), Workflow::from_value(&workflow).is_ok()),
            (is_valid, is_valid),
            "{key}"
        );
    }
}

#[test]
fn the_examples_in_the_manual_are_valid() {
    let examples: Vec<_> = include_str!("../../../../docs/workflows.md").split("```yaml\n").skip(1).collect();
    assert!(!examples.is_empty());
    for example in examples {
        Workflow::from_text(example.split("```").next().unwrap()).unwrap();
    }
}
