//! docs/security.md backs each claim with a test.

use std::fs;
use std::path::Path;

/// A file of the repository.
pub fn read(path: &str) -> Option<String> {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)).ok()
}

/// Each `module::test` on the page must be in one of these folders. The module `tests` may be in its parent's file.
pub fn assert_named_tests_exist(page: &str, suites: &[&str]) {
    let named: Vec<_> = page.split('`').filter_map(|code| code.rsplit_once("::")).collect();
    assert!(!named.is_empty());
    for (module, test) in named {
        let file = module.trim_end_matches("::tests").replace("::", "/");
        let paths = suites.iter().flat_map(|suite| [format!("{suite}/{file}.rs"), format!("{suite}/{file}/tests.rs")]);
        let mut sources = paths.filter_map(|path| read(&path));
        assert!(sources.any(|source| source.contains(&format!("fn {test}("))), "{module}::{test}");
    }
}

#[test]
fn every_test_that_the_security_page_names_exists() {
    let suites = [
        "services/sandbox-manager/tests/manager",
        "services/brocket/tests/system",
        "services/gateway/tests/gateway",
        "crates/documents/tests/documents",
    ];
    assert_named_tests_exist(&read("docs/security.md").unwrap(), &suites);
}
