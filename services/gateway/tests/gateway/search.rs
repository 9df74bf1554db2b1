use brocket_gateway::{Settings, declared_search};
use brocket_search::Service;
use brocket_testkit::{Database, Method, MockWeb, databases};
use serde_json::{Value, json};

use crate::served::{Served, is_stored};

const PATH: &str = "/api/search";
const TEST: &str = "/api/search/test";

fn declare(config: Value, env: &[(&str, &str)]) -> Result<(Service, Vec<String>), String> {
    let section = serde_json::from_value(config["web_search"].clone()).map_err(|error| error.to_string())?;
    let tools: Option<_> = serde_json::from_value(config["tools"].clone()).unwrap();
    let variable = |name: &str| env.iter().find(|(known, _)| *known == name).map(|(_, value)| value.to_string());
    declared_search(section, tools.unwrap_or_default(), &variable)
}

fn summary(config: Value, env: &[(&str, &str)]) -> String {
    let Service { provider, base_url, api_key, max_results } = declare(config, env).unwrap().0;
    format!("{provider:?} {base_url} {} {max_results}", api_key.map_or("-".into(), |key| key.0))
}

#[test]
fn the_file_and_the_environment_choose_a_service_and_a_key_goes_only_to_its_own() {
    let (tavily, brave) = (("TAVILY_API_KEY", "t"), ("BRAVE_API_KEY", "b"));
    let own = || json!({"web_search": {"provider": "brave", "api_key": "${MINE}", "max_results": 9}});
    assert_eq!(summary(json!({}), &[]), "Duckduckgo https://html.duckduckgo.com - 5");
    assert_eq!(summary(json!({}), &[brave, tavily]), "Tavily https://api.tavily.com t 5");
    assert_eq!(summary(json!({}), &[brave, ("BROCKET_SEARCH_URL", "http://b.test")]), "Brave http://b.test b 5");
    assert_eq!(summary(json!({}), &[("SEARXNG_URL", "http://s.test/")]), "Searxng http://s.test - 5");
    assert_eq!(summary(json!({}), &[tavily, ("BROCKET_SEARCH", "Off")]), "Off  - 5");
    assert_eq!(summary(own(), &[tavily, ("MINE", "m")]), "Brave https://api.search.brave.com m 9");
    assert_eq!(summary(own(), &[("BROCKET_SEARCH", "tavily"), ("MINE", "m")]), "Tavily https://api.tavily.com - 9");
    assert!(declare(own(), &[]).unwrap().1[0].contains("needs an API key"));

    assert!(declare(json!({}), &[("BROCKET_SEARCH", "bing")]).unwrap_err().contains("`searxng`"));
    let wrong = [
        (json!({"api_key": "k"}), "`provider`"),
        (json!({"provider": "searxng"}), "`base_url`"),
        (json!({"providers": "searxng"}), "`providers`"),
        (json!({"max_results": 21}), "`max_results`"),
    ];
    for (section, named) in wrong {
        assert!(declare(json!({"web_search": section}), &[]).unwrap_err().contains(named), "{named}");
    }
}

#[test]
fn deerflows_tools_section_chooses_the_same_service_or_says_why_not() {
    let tools = |module: &str| {
        let module = format!("deerflow.community.{module}.tools:web_search_tool");
        json!({"tools": [{"name": "bash"}, {"name": "web_search", "group": "web", "use": module, "max_results": 3}]})
    };
    let env = [("TAVILY_API_KEY", "t")];
    assert_eq!(summary(tools("ddg_search"), &env), "Duckduckgo https://html.duckduckgo.com - 3");
    assert_eq!(summary(tools("tavily"), &env), "Tavily https://api.tavily.com t 3");
    assert_eq!(summary(tools("searxng"), &env), "Searxng http://localhost:8088 - 3");
    assert_eq!(summary(tools("serper"), &env), "Off  - 5");
    let warnings = declare(tools("serper"), &env).unwrap().1;
    assert!(warnings[0].contains("`tool_policy`") && warnings[1].contains(".serper."), "{warnings:?}");
}

#[tokio::test]
async fn a_saved_key_is_sealed_never_shown_and_kept_only_for_the_same_address() {
    for database in databases() {
        let (served, replica, web) =
            (Served::start(&database).await, Served::start(&database).await, MockWeb::start().await);
        web.page("/deer", "All about deer", "", "");
        let keyless = json!({"provider": "tavily", "base_url": web.url("/tavily"), "max_results": 7});
        let mut keyed = keyless.clone();
        keyed["api_key"] = json!(format!(" {}\n", MockWeb::KEY));
        let shown = json!({
            "provider": "tavily", "base_url": web.url("/tavily"), "has_api_key": true, "max_results": 7,
            "saved": true, "fault": null,
        });
        assert_eq!(served.admin.call(Method::PUT, PATH, keyless.clone()).await.0, 422);
        assert_eq!(served.admin.call(Method::PUT, PATH, keyed).await, (200, shown.clone()), "{database}");
        assert_eq!(served.admin.call(Method::PUT, PATH, keyless.clone()).await, (200, shown.clone()));
        assert!(replica.admin.post(TEST, keyless).await["detail"].as_str().unwrap().contains("All about deer"));
        assert!(!database.url().starts_with("sqlite") || !is_stored(&database, MockWeb::KEY));

        let elsewhere = json!({"provider": "tavily", "base_url": web.url("/elsewhere")});
        for (method, path) in [(Method::PUT, PATH), (Method::POST, TEST)] {
            assert_eq!(served.admin.call(method.clone(), path, elsewhere.clone()).await.0, 422);
            assert_eq!(served.nobody.call(method, path, elsewhere.clone()).await.0, 401);
        }
        assert_eq!((web.requests().len(), replica.admin.get(PATH).await), (1, shown));
        let stranger = Served::with(&database, "another secret", Settings::default()).await;
        assert!(stranger.admin.get(PATH).await["fault"].as_str().unwrap().contains("needs an API key"));

        assert!(served.equipment().await.web_search);
        served.admin.call(Method::PUT, PATH, json!({"provider": "off"})).await;
        assert!(!served.equipment().await.web_search);
        let (_, reset) = served.admin.call(Method::DELETE, PATH, Value::Null).await;
        assert_eq!((&reset["provider"], &reset["saved"]), (&json!("duckduckgo"), &json!(false)));
    }
}

#[tokio::test]
async fn saving_other_settings_goes_on_using_the_environments_key() {
    let (database, web) = (Database::sqlite(), MockWeb::start().await);
    let start = async |key: &str| {
        let env = [("BRAVE_SEARCH_API_KEY", key), ("BROCKET_SEARCH_URL", &web.url("/brave"))];
        let search = declare(json!({}), &env).unwrap().0;
        Served::with(&database, "secret", Settings { search, ..Settings::default() }).await
    };
    let settings = json!({"provider": "brave", "base_url": web.url("/brave"), "max_results": 2});
    let before = start("expired").await;
    assert_eq!(before.admin.call(Method::PUT, PATH, settings.clone()).await.0, 200);
    assert_eq!(before.admin.post(TEST, settings.clone()).await["ok"], false);
    assert_eq!(start(MockWeb::KEY).await.admin.post(TEST, settings).await["ok"], true);
}
