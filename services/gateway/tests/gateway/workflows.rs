use brocket_protocol::id::UserId;
use brocket_testkit::{Database, Method, databases};
use serde_json::{Value, json};

use crate::served::Served;

const TEXT: &str = "# Mine\r\ndescription: Écrit\r\nsteps: [{id: a, agent: coder, input: \"x\\0\"}]";

async fn save(served: &Served, name: &str, body: Value) -> (u16, Value) {
    served.admin.call(Method::PUT, &format!("/api/workflows/{name}"), body).await
}

async fn offered(served: &Served, user: UserId) -> Vec<String> {
    let workflows = served.setup(json!({"user": user, "fresh": true})).await.equipment.workflows;
    workflows.into_iter().filter(|workflow| !workflow.builtin).map(|workflow| workflow.name).collect()
}

#[tokio::test]
async fn a_workflow_is_kept_as_it_was_written_for_its_owner_alone_on_every_replica() {
    for database in databases() {
        let (served, replica) = (Served::start(&database).await, Served::start(&database).await);
        let owner = served.accounts.first_admin().id;
        assert!(offered(&replica, owner).await.is_empty());
        let definition = json!({"steps": [{"id": "b", "agent": "coder"}]});
        assert_eq!(save(&served, "mine", json!({"definition": definition})).await.0, 200, "{database}");
        assert_eq!(save(&served, "mine?replace=false", json!({"text": TEXT})).await.0, 409);
        assert_eq!(replica.admin.get("/api/workflows/mine").await["definition"], definition);
        assert_eq!(save(&served, "mine", json!({"text": TEXT})).await.0, 200);
        assert_eq!(replica.admin.get("/api/workflows/mine").await["text"], TEXT);
        assert_eq!(replica.admin.get("/api/workflows").await["workflows"][0]["description"], "Écrit");
        assert_eq!(offered(&replica, owner).await, ["mine"]);
        let other = served.admin.member("other").await.user_id().await;
        assert!(offered(&replica, other.parse().unwrap()).await.is_empty());

        for status in [200, 404] {
            assert_eq!(replica.admin.call(Method::DELETE, "/api/workflows/mine", Value::Null).await.0, status);
        }
        assert!(replica.equipment().await.workflows.iter().all(|workflow| workflow.builtin));
    }
}

#[tokio::test]
async fn what_cannot_be_saved_is_refused_with_the_cause_and_changes_nothing() {
    let database = Database::sqlite();
    let served = Served::start(&database).await;
    let large = json!({"definition": {"steps": [{"id": "a", "agent": "coder", "input": "x".repeat(250_000)}]}});
    for name in ["a", "b", "c", "d", "d"] {
        assert_eq!(save(&served, name, large.clone()).await.0, 200);
    }
    for (name, body, status, cause) in [
        ("a", json!({"text": "steps: [{id: a, agent: codr}]"}), 422, "no agent `codr`. Did you mean `coder`?"),
        ("a", json!({}), 422, "Give either"),
        ("My%20one", json!({"text": TEXT}), 422, "lower case"),
        ("csv-report", json!({"text": TEXT}), 409, "is a template"),
        ("e", large.clone(), 409, "1 MiB together"),
    ] {
        let (answered, refusal) = save(&served, name, body).await;
        assert!(
            answered == status && refusal["detail"].as_str().unwrap().contains(cause),
            "{name}: {answered} {refusal}"
        );
    }
    assert_eq!(served.admin.call(Method::DELETE, "/api/workflows/csv-report", Value::Null).await.0, 409);
    assert_eq!(served.admin.get("/api/workflows/a").await["definition"], large["definition"]);
}
