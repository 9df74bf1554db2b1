//! docs/limits.md backs each limit with a test.

use crate::security_page::{assert_named_tests_exist, read};

const SUITES: [&str; 18] = [
    "services/brocket/tests/system",
    "services/gateway/tests/gateway",
    "services/sandbox-manager/tests/manager",
    "crates/documents/tests/documents",
    "crates/guest/tests",
    "crates/llm/tests/llm",
    "crates/search/tests",
    "crates/service/tests",
    "crates/skills/tests/skills",
    "crates/workflow/tests/workflow",
    "crates/agent/src",
    "crates/mcp/src",
    "crates/memory/src",
    "crates/schema/src",
    "crates/service/src",
    "services/brocket/src",
    "services/gateway/src",
    "services/sandbox-manager/src",
];

#[test]
fn every_limit_names_a_test_that_exists() {
    let page = read("docs/limits.md").unwrap();
    assert_named_tests_exist(&page, &SUITES);

    // The tests of nginx and of the web app have titles instead of names.
    let files = ["e2e/compose/default.test.ts", "e2e/compose/prod.test.ts", "src/features/markdown/markdown.test.tsx"];
    let titled = files.map(|file| read(&format!("web/{file}")).unwrap()).concat();
    for row in page.lines().filter(|line| line.starts_with('|')).skip(2) {
        let test = row.rsplit('|').nth(1).unwrap().trim();
        assert!(test.contains("::") || titled.contains(&format!("test({test},")), "{row}");
    }
}
