//! Dependencies point one way: the binary, then services, then crates, then the protocol.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;

struct Member {
    name: String,
    is_service: bool,
    /// What it needs outside its tests.
    needs: BTreeSet<String>,
}

fn members() -> Vec<Member> {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version=1"];
    let output = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let services = format!("{}/services/", metadata["workspace_root"].as_str().unwrap());
    let name = |item: &Value| item["name"].as_str().unwrap().to_owned();
    let member = |package: &Value| {
        let dependencies = package["dependencies"].as_array().unwrap().iter();
        Member {
            name: name(package),
            is_service: package["manifest_path"].as_str().unwrap().starts_with(&services),
            needs: dependencies.filter(|dependency| dependency["kind"] != "dev").map(name).collect(),
        }
    };
    metadata["packages"].as_array().unwrap().iter().map(member).collect()
}

#[test]
fn only_the_binary_depends_on_a_service() {
    let members = members();
    for service in members.iter().filter(|member| member.is_service) {
        let users: Vec<_> =
            members.iter().filter(|user| user.needs.contains(&service.name)).map(|user| &user.name).collect();
        let expected: &[&str] = if service.name == "brocket" { &[] } else { &["brocket"] };
        assert_eq!(users, expected, "the users of {}", service.name);
    }
}

#[test]
fn no_part_depends_on_what_it_must_not_know() {
    // A name bans every package that starts with it.
    let bans: [(&str, &[&str]); 7] = [
        ("brocket-protocol", &["brocket", "tokio", "axum", "reqwest"]),
        ("brocket-testkit", &["brocket"]),
        ("brocket-llm", &["brocket-agent", "brocket-store", "brocket-service", "axum"]),
        ("brocket-agent", &["brocket-store", "brocket-service", "axum"]),
        ("brocket-store", &["brocket-agent", "brocket-llm", "brocket-service", "axum", "reqwest"]),
        ("brocket-guest", &["brocket-agent", "brocket-llm", "brocket-store", "brocket-service", "axum", "reqwest"]),
        ("brocket-sandbox-manager", &["brocket-agent", "brocket-llm", "brocket-store"]),
    ];
    let members = members();
    for (name, banned) in bans {
        let member = members.iter().find(|member| member.name == name).unwrap();
        let found: Vec<_> = member.needs.iter().filter(|need| banned.iter().any(|ban| need.starts_with(ban))).collect();
        assert!(found.is_empty(), "{name} depends on {found:?}");
    }
    for member in members.iter().filter(|member| member.name != "brocket-bench") {
        assert!(!member.needs.contains("brocket-testkit"), "{} ships the test kit", member.name);
        assert_eq!(member.needs.contains("sqlx"), member.name == "brocket-store", "SQL in {}", member.name);
    }
}
