//! The workflows that ship with Brocket. They use only the example program agents, and so need no model.

use std::sync::LazyLock;

use brocket_protocol::workflow::{WorkflowFile, WorkflowInfo};
use brocket_workflow::Workflow;

const TEXTS: [(&str, &str); 3] = [
    ("csv-report", include_str!("templates/csv-report.yaml")),
    ("csv-batch", include_str!("templates/csv-batch.yaml")),
    ("text-lengths", include_str!("templates/text-lengths.yaml")),
];

pub(super) fn all() -> &'static [WorkflowFile] {
    static READ: LazyLock<Vec<WorkflowFile>> = LazyLock::new(|| TEXTS.map(read).into());
    &READ
}

fn read((name, text): (&str, &str)) -> WorkflowFile {
    let definition = Workflow::from_text(text).expect("a test runs every template").definition().clone();
    let description = super::describe(&definition);
    let info = WorkflowInfo { name: name.into(), description, builtin: true, updated_at: None };
    WorkflowFile { info, text: text.into(), definition }
}
