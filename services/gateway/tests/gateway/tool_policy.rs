use brocket_gateway::Settings;
use brocket_protocol::policy::{ToolPolicy, Verdict};
use brocket_testkit::{Database, Method, databases};
use serde_json::json;

use crate::served::Served;

const PATH: &str = "/api/tool-policy";

#[tokio::test]
async fn a_saved_policy_reaches_the_next_run_on_every_replica_and_a_wrong_one_changes_nothing() {
    for database in databases() {
        let (served, replica) = (Served::start(&database).await, Served::start(&database).await);
        served.admin.call(Method::PUT, "/api/models/m", json!({"model": "m", "base_url": "http://box.test"})).await;
        assert_eq!(replica.equipment().await.tool_policy, ToolPolicy::default());
        let policy =
            json!({"default": "ask", "tools": {"ls": "allow"}, "commands": [{"pattern": "rm *", "verdict": "deny"}]});
        served.admin.call(Method::PUT, PATH, json!({"default": "deny"})).await;
        assert_eq!(served.admin.call(Method::PUT, PATH, policy.clone()).await, (200, policy.clone()), "{database}");
        let wrong = [
            json!({"tool": {"bash": "deny"}}),
            json!({"default": "never"}),
            json!({"commands": [{"pattern": " ", "verdict": "deny"}]}),
            json!({"commands": vec![json!({"pattern": "a", "verdict": "deny"}); 501]}),
            // No body at all, which must not read as "allow everything".
            json!(null),
        ];
        for body in wrong {
            assert_eq!(served.admin.call(Method::PUT, PATH, body).await.0, 422);
        }
        assert_eq!(json!(replica.equipment().await.tool_policy), policy);
    }
}

#[tokio::test]
async fn a_policy_in_the_settings_file_cannot_be_loosened_through_the_api() {
    let database = Database::sqlite();
    let tool_policy = Some(ToolPolicy { default: Verdict::Deny, ..ToolPolicy::default() });
    let served = Served::with(&database, "secret", Settings { tool_policy, ..Settings::default() }).await;
    assert_eq!(served.admin.call(Method::PUT, PATH, json!({"default": "allow"})).await.0, 409);
    assert_eq!(served.admin.get(PATH).await["default"], "deny");
}
