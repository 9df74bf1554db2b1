use brocket_gateway::Settings;
use brocket_testkit::{Database, Method, MockMcp, databases, eventually};
use serde_json::{Value, json};

use crate::served::{Served, is_stored};

const CONFIG: &str = "/api/mcp/config";

#[tokio::test]
async fn the_config_has_deerflows_shape_and_its_secrets_are_masked_sealed_and_kept() {
    for database in databases() {
        let (served, mock) = (Served::start(&database).await, MockMcp::start([json!({"name": "t"})]).await);
        let api = &served.admin;
        assert_eq!(api.get(CONFIG).await, json!({"mcp_servers": {}}));
        let oauth = |secret| json!({"token_url": mock.token_url(), "grant_type": "client_credentials", "client_id": "me", "client_secret": secret});
        let config = |secret: &'static str| {
            json!({"mcp_servers": {
                "local": {"enabled": false, "type": "stdio", "command": "a", "args": ["--token", secret],
                    "env": {"A": secret, "B": "$NAME"}, "url": null, "headers": {}, "oauth": null, "description": "It\0s"},
                "remote": {"enabled": true, "type": "http", "command": null, "args": [], "env": {},
                    "url": format!("{}?key={secret}", mock.url()), "headers": {"X-Key": secret}, "oauth": oauth(secret), "description": ""},
            }})
        };
        assert_eq!(api.call(Method::PUT, CONFIG, config("hush")).await, (200, config("***")));
        assert!(!api.get("/api/mcp/servers").await.to_string().contains("hush"));
        assert!(database.is_postgres() || !is_stored(&database, "hush"));

        let mut changed = config("***");
        changed["mcp_servers"]["remote"]["oauth"]["scope"] = "more".into();
        assert_eq!(api.call(Method::PUT, CONFIG, changed.clone()).await, (200, changed.clone()));
        let has_asked = || async { mock.grants().into_iter().find(|form| form.contains("more")) };
        assert!(eventually("a new token", has_asked).await.ends_with("client_secret=hush"));

        changed["mcp_servers"]["remote"]["enabled"] = false.into();
        assert_eq!(
            api.call(Method::PATCH, CONFIG, json!({"server_name": "remote", "enabled": false})).await,
            (200, changed)
        );
        assert_eq!(api.call(Method::PUT, CONFIG, json!({"mcp_servers": {}})).await, (200, json!({"mcp_servers": {}})));
    }
}

#[tokio::test]
async fn a_bad_request_names_its_cause_and_changes_nothing() {
    let database = Database::sqlite();
    let served = Served::start(&database).await;
    let kept = json!({"enabled": false, "url": "http://a.example/mcp", "headers": {"K": "hush"}});
    let (_, before) = served.admin.call(Method::PUT, CONFIG, json!({"mcp_servers": {"kept": kept}})).await;
    let off = json!({"enabled": false, "command": "a"});
    let many = Value::Object((0..101).map(|number| (number.to_string(), off.clone())).collect());
    let moved = json!({"enabled": false, "url": "http://b.example/mcp", "headers": {"K": "***"}});
    let pasted = |text: String| (Method::POST, "/api/mcp/import", json!({"text": text}));
    for ((method, path, body), status, cause) in [
        ((Method::PUT, CONFIG, json!({})), 422, "mcp_servers"),
        ((Method::PUT, CONFIG, json!({"mcp_servers": {"a": off, "b": {"type": "http"}}})), 422, "Server \"b\": `url`"),
        ((Method::PUT, CONFIG, json!({"mcp_servers": {"a\0": off}})), 422, "Its name"),
        ((Method::PUT, CONFIG, json!({"mcp_servers": many})), 422, "at most 100"),
        ((Method::PUT, "/api/mcp/servers/kept", moved.clone()), 422, "host has changed"),
        ((Method::PUT, "/api/mcp/servers/copy", moved), 422, "Enter it again"),
        ((Method::PATCH, CONFIG, json!({"server_name": "a", "enabled": true})), 404, "no MCP server"),
        ((Method::DELETE, "/api/mcp/servers/a", Value::Null), 404, "no MCP server"),
        (pasted("{\n\"mcpServers\" 1}".into()), 422, "line 2"),
        (pasted(off.to_string()), 422, "needs a name"),
        (pasted(json!({"servers": {"a": off, "b": {}}}).to_string()), 422, "Server \"b\""),
        (pasted("{}".into()), 422, "no servers"),
        (pasted(" ".repeat(2 << 20)), 422, "1 MiB"),
    ] {
        assert_eq!(served.nobody.call(method.clone(), path, Value::Null).await.0, 401);
        let (got, reply) = served.admin.call(method, path, body).await;
        assert!(got == status && reply["detail"].as_str().unwrap().contains(cause), "{cause}: {got} {reply}");
    }
    assert_eq!(served.admin.get(CONFIG).await, before);
}

#[tokio::test]
async fn another_gateway_follows_a_change_unasked_and_one_with_another_secret_says_so() {
    let (database, mock) = (Database::postgres(), MockMcp::with_tools(1).await);
    let (one, other) = (Served::start(&database).await, Served::start(&database).await);
    assert_eq!(other.equipment().await.mcp.digest, None);
    mock.add_to(&one.admin, "s").await;
    let digest = eventually("the other to connect", || async { other.equipment().await.mcp.digest }).await;
    assert_eq!(one.equipment().await.mcp.digest, Some(digest));

    let stranger = Served::with(&database, "another secret", Settings::default()).await;
    let status = stranger.admin.mcp_status("s", |status| status["state"] == "failed").await;
    assert!(status["last_error"].as_str().unwrap().contains("another BROCKET_SECRET"), "{status}");

    assert_eq!(one.admin.call(Method::DELETE, "/api/mcp/servers/s", Value::Null).await.0, 204);
    eventually("the other to let go", || async { other.equipment().await.mcp.digest.is_none().then_some(()) }).await;
}
