use brocket_workflow::Workflow;
use serde_json::{Value, json};

fn bind(declared: &str, given: Value, uploads: &[&str]) -> Result<Value, String> {
    let workflow = Workflow::from_text(&format!("inputs: {declared}\nsteps: [{{id: a, agent: x}}]")).unwrap();
    let uploads = uploads.iter().map(|name| format!("/up/{name}")).collect();
    let bound = workflow.bind(given.as_object().cloned().unwrap(), uploads);
    bound.map(|bound| bound.inputs().clone().into()).map_err(|faults| faults.to_string())
}

#[test]
fn defaults_are_applied_and_every_wrong_input_is_named() {
    let declared = "{topic: {}, n: {type: integer, default: 3}, tone: {choices: [dry, warm], required: false}}";
    assert_eq!(bind(declared, json!({"topic": "t"}), &[]), Ok(json!({"topic": "t", "n": 3, "tone": null})));
    assert_eq!(
        bind(declared, json!({"topics": "t", "n": 1.5, "tone": "hot"}), &[]).unwrap_err(),
        "input `topics`: the workflow has no such input. Did you mean `topic`?\n\
         input `topic`: it is required\n\
         input `n`: it must be a whole number, not 1.5\n\
         input `tone`: it must be one of [\"dry\",\"warm\"]"
    );
    assert!(bind(declared, json!({"topic": "x".repeat(2 << 20)}), &[]).unwrap_err().contains("larger than"));
}

#[test]
fn a_file_input_is_an_upload_and_a_lone_one_need_not_be_named() {
    let (one, both) = ("{data: {type: file}}", "{data: {type: file}, rest: {type: files}}");
    assert_eq!(bind(one, json!({}), &["a.csv"]), Ok(json!({"data": "/up/a.csv"})));
    assert_eq!(
        bind(both, json!({"data": "b"}), &["a", "b", "c"]),
        Ok(json!({"data": "/up/b", "rest": ["/up/a", "/up/c"]}))
    );
    assert_eq!(
        bind(both, json!({"data": "/up/a", "rest": "a"}), &["a"]),
        Ok(json!({"data": "/up/a", "rest": ["/up/a"]}))
    );
    assert_eq!(
        bind(one, json!({}), &["a", "b"]).unwrap_err(),
        "input `data`: it is required: upload a file, and give its name"
    );
    let elsewhere = bind(one, json!({"data": "/other/a"}), &["a"]).unwrap_err();
    assert_eq!(elsewhere, "input `data`: no file `/other/a` was uploaded (there are: `a`)");
}
