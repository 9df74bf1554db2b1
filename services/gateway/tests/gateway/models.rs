use brocket_gateway::{Settings, declared_models};
use brocket_testkit::{Database, Method, Model, Port, Step, databases};
use serde_json::{Value, json};

use crate::served::{Served, is_stored};

async fn save(served: &Served, name: &str, body: Value) -> (u16, Value) {
    served.admin.call(Method::PUT, &format!("/api/models/{name}"), body).await
}

async fn names(served: &Served) -> Vec<Value> {
    served.admin.get("/api/models").await["models"]
        .as_array()
        .unwrap()
        .iter()
        .map(|model| model["name"].clone())
        .collect()
}

async fn key(served: &Served, name: &str) -> Option<String> {
    served.run_settings(name).await.unwrap().model.api_key.map(|key| key.0)
}

fn at(base_url: &str, api_key: Option<&str>) -> Value {
    json!({"model": "m", "base_url": base_url, "api_key": api_key})
}

#[tokio::test]
async fn a_saved_key_reaches_the_runtime_and_no_reply_or_file() {
    for database in databases() {
        let served = Served::start(&database).await;
        let expected = json!({
            "name": "org/m", "model": "m", "display_name": "org/m", "description": null, "supports_thinking": false,
            "supports_reasoning_effort": false, "source": "page", "base_url": "http://box.test/v1",
            "has_api_key": true, "fault": null,
        });
        let saved = save(&served, "org%2Fm", at(" http://box.test/v1 ", Some("sk-pasted\n"))).await;
        assert_eq!(saved, (200, expected.clone()), "{database}");
        assert_eq!(served.admin.get("/api/models").await, json!({"models": [expected]}));
        assert_eq!(key(&Served::start(&database).await, "").await.unwrap(), "sk-pasted");
        assert!(database.is_postgres() || (is_stored(&database, "box.test") && !is_stored(&database, "sk-pasted")));

        assert_eq!(served.admin.call(Method::DELETE, "/api/models/org%2Fm", Value::Null).await.0, 200);
        assert_eq!(served.admin.call(Method::DELETE, "/api/models/org%2Fm", Value::Null).await.0, 404);
        assert!(served.run_settings("").await.unwrap_err().detail.starts_with("No model is set up"));
    }
}

#[tokio::test]
async fn an_edit_keeps_the_key_and_the_order_but_cannot_send_the_key_elsewhere() {
    for database in databases() {
        let served = Served::start(&database).await;
        save(&served, "a", at("http://one.test", Some("sk-1"))).await;
        save(&served, "b", at("http://one.test", None)).await;
        assert_eq!(save(&served, "a", at("http://one.test/", None)).await.0, 200, "{database}");
        assert_eq!(save(&served, "a", at("http://two.test", None)).await.0, 422);
        assert_eq!(
            (key(&served, "a").await.unwrap(), names(&served).await),
            ("sk-1".into(), vec![json!("a"), json!("b")])
        );
        assert_eq!(save(&served, "a", at("http://two.test", Some(""))).await.0, 200);
        assert_eq!(key(&served, "a").await, None);
    }
}

#[tokio::test]
async fn a_key_saved_under_another_secret_is_reported_and_can_be_entered_again() {
    let database = Database::sqlite();
    save(&Served::start(&database).await, "a", at("http://one.test", Some("sk-1"))).await;
    let served = Served::with(&database, "another", Settings::default()).await;
    assert!(served.run_settings("a").await.unwrap_err().detail.contains("another BROCKET_SECRET"));
    assert_eq!(save(&served, "a", at("http://one.test", Some("sk-2"))).await.1["fault"], Value::Null);
    assert_eq!(key(&served, "a").await.unwrap(), "sk-2");
}

#[tokio::test]
async fn declared_models_come_first_and_cannot_be_changed() {
    let database = Database::sqlite();
    let entries = serde_json::from_value(json!([{"name": "fixed", "base_url": "https://me:pw@box.test/v1?key=k"}]));
    let mut models = declared_models(entries.unwrap(), &|_| None).unwrap();
    let implied = |name: &str| (name == "OPENAI_BASE_URL").then(|| "http://box.test".to_owned());
    models.splice(..0, declared_models(Vec::new(), &implied).unwrap());
    let served = Served::with(&database, "secret", Settings { models, ..Settings::default() }).await;
    save(&served, "saved", at("http://one.test", None)).await;
    assert_eq!(names(&served).await, ["fixed", "saved", "default"]);
    assert_eq!(served.admin.get("/api/models/fixed").await["base_url"], "https://box.test/v1");
    assert_eq!(save(&served, "fixed", at("http://one.test", None)).await.0, 409);
    assert_eq!(served.admin.call(Method::DELETE, "/api/models/default", Value::Null).await.0, 409);
    let refusal = served.run_settings("other").await.unwrap_err();
    assert_eq!(refusal.detail, "There is no model named \"other\". The models are: fixed, saved, default.");
}

#[tokio::test]
async fn a_wrong_field_is_refused_by_name() {
    let database = Database::sqlite();
    let served = Served::start(&database).await;
    let cases = [
        ("a", at("box.test:8080", None), "`base_url`"),
        ("a", at("https://me:pw@box.test", None), "`base_url`"),
        ("a", at("http://box.test", Some("sk-…abcd")), "`api_key`"),
        ("a", json!({"model": " ", "base_url": "http://box.test"}), "`model`"),
        ("a", json!({"model": "m"}), "`base_url`"),
        ("a%00", at("http://box.test", None), "`name`"),
    ];
    for (name, body, field) in cases {
        let (status, refusal) = save(&served, name, body).await;
        assert!(status == 422 && refusal["detail"].as_str().unwrap().contains(field), "{status} {refusal}");
    }
    assert_eq!(names(&served).await, [""; 0]);
}

#[tokio::test]
async fn only_the_test_button_calls_a_model_and_it_says_what_is_wrong() {
    let (database, model, other, closed) =
        (Database::sqlite(), Model::start().await, Model::start().await, Port::reserve());
    let served = Served::start(&database).await;
    model.otherwise(Step::say("OK"));
    save(&served, "a", at(model.url(), Some(Model::KEY))).await;
    served.admin.get("/api/model-presets").await;
    served.run_settings("a").await.unwrap();
    assert_eq!(model.requests().len(), 0);

    let test = async |base_url: &str, api_key: Option<&str>| {
        let request = json!({"name": "a", "model": "m", "base_url": base_url, "api_key": api_key});
        let result = served.admin.post("/api/model-test", request).await;
        format!("{} {}", result["ok"], result["detail"].as_str().unwrap())
    };
    assert_eq!(test(model.url(), None).await, "true The model answered.");
    assert!(test(model.url(), Some("sk-wrong")).await.starts_with("false The provider refused the API key"));
    assert!(test(&closed.url(), None).await.starts_with("false Could not connect"));
    // The other server would accept the saved key, had it been sent there.
    assert!(test(other.url(), None).await.starts_with("false The provider wants an API key"));
}
