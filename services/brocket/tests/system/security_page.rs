//! docs/security.md backs each claim with a test.

use std::fs;
use std::path::Path;

#[test]
fn every_test_that_the_security_page_names_exists() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let page = fs::read_to_string(root.join("docs/security.md")).unwrap();
    let suites = [
        "sandbox-manager/tests/manager",
        "brocket/tests/system",
        "gateway/tests/gateway",
        "../crates/documents/tests/documents",
    ];
    let named: Vec<_> = page.split('`').filter_map(|code| code.rsplit_once("::")).collect();
    assert!(!named.is_empty());
    for (module, test) in named {
        let file = |suite| root.join(format!("services/{suite}/{}.rs", module.replace("::", "/")));
        let mut sources = suites.iter().filter_map(|suite| fs::read_to_string(file(suite)).ok());
        assert!(sources.any(|source| source.contains(&format!("fn {test}("))), "{module}::{test}");
    }
}
