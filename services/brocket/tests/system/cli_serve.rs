//! Starting a server, and the commands around it.

use brocket_testkit::{Method, Model, Port, Step};
use serde_json::Value;

use crate::cli_run::brocket;
use crate::setup;

#[tokio::test]
async fn a_second_server_is_told_who_has_the_folder_or_the_port() {
    let stack = setup().start().await;
    let url = stack.gateway().url();
    for command in ["serve", "sandbox-manager"] {
        brocket(&stack, &[command, "--port", "0"]).await.assert_refused(&format!("in use by the server at {url}"));
    }
    let port = url.rsplit(':').next().unwrap();
    brocket(&stack, &["serve", "--port", port, "--data-dir", "other"]).await.assert_refused("is taken");
    assert_eq!(stack.api().get("/health").await["status"], "ok");
}

#[tokio::test]
async fn a_wrong_setting_stops_the_start_with_its_name() {
    let closed = Port::reserve();
    let database = format!("postgres://me:hidden@127.0.0.1:{}/db", closed.number());
    let cases = [
        (setup().config("models:\n  - name: a\n    max_tokens: lots"), "line 3"),
        (setup().config("server: {cors_origins: ['*']}"), "server.cors_origins"),
        (setup().env("BROCKET_CONFIG", "absent.yaml"), "absent.yaml"),
        (setup().env("BROCKET_SANDBOX", "none"), "BROCKET_SANDBOX"),
        (setup().env("BROCKET_SECRET", "short"), "BROCKET_SECRET"),
        (setup().env("BROCKET_DATABASE_URL", database), "BROCKET_DATABASE_URL"),
    ];
    for (setup, cause) in cases {
        let start = brocket(&setup.prepare().await, &["serve", "--port", "0"]).await;
        start.assert_refused(cause);
        assert!(!start.stderr.contains("hidden"));
    }
}

#[tokio::test]
async fn a_deerflow_file_starts_with_a_warning_and_its_models() {
    let config = "config_version: 9\nmodels:\n- {name: a, use: 'langchain_openai:ChatOpenAI', api_key: $OPENAI_API_KEY}\n\
                  sandbox: {use: 'deerflow.sandbox.local:LocalSandboxProvider'}\ntools: [{name: bash}]";
    let stack = setup().config(config).env("BROCKET_MODEL", "").start().await;
    let log = stack.gateway().log();
    assert!(log.contains("ignores `config_version`, `sandbox.use`.") && log.contains("Of `tools`, only web_search"));
    let run = brocket(&stack, &["run", &stack.model.script([Step::say("Hello.")]), "--model", "a"]).await;
    assert_eq!(run.stdout, "Hello.\n", "{run:?}");
}

#[tokio::test]
async fn link_prints_one_that_works_whether_or_not_the_server_was_running() {
    let stack = setup().prepare().await;
    brocket(&stack, &["link"]).await.assert_refused("No server has used");
    stack.start().await;
    let while_running = brocket(&stack, &["link"]).await.stdout;
    stack.stop().await;
    let while_stopped = brocket(&stack, &["link"]).await.stdout;
    stack.start().await;
    for (link, origin) in [(while_running, stack.gateway().url()), (while_stopped, "http://127.0.0.1:2026".into())] {
        let follow = stack.api().with_token(None).request(Method::GET, link.trim().strip_prefix(&origin).unwrap());
        assert_eq!(follow.send().await.unwrap().headers()["location"], "/");
    }
}

#[tokio::test]
async fn the_apps_own_paths_get_its_page_and_no_path_leads_to_other_files() {
    let stack = setup().start().await;
    let nobody = stack.api().with_token(None);
    let page = nobody.get("/").await;
    assert!(page.as_str().unwrap().contains("<title>Brocket</title>"));
    assert_eq!(nobody.get("/threads/abc").await, page);
    for path in ["/assets/absent.js", "/..%2Fpackage.json"] {
        assert_eq!(nobody.call(Method::GET, path, Value::Null).await.0, 404, "{path}");
    }
}

#[tokio::test]
async fn doctor_names_what_is_missing_and_calls_a_model_only_when_asked() {
    let bare = setup().env("BROCKET_MODEL", "").env("OPENAI_BASE_URL", "").env("OPENAI_API_KEY", "");
    let report = brocket(&bare.config("sandbox: {bubblewrap: /absent/bwrap}").prepare().await, &["doctor"]).await;
    let failed: String = report.stdout.lines().filter(|line| line.starts_with("FAILED")).collect();
    assert!(report.code == 1 && failed.contains("OPENAI_API_KEY") && failed.contains("bubblewrap"), "{report:?}");

    let stack = setup().env("OPENAI_API_KEY", "sk-wrong").prepare().await;
    for _running in [false, true] {
        let unasked = brocket(&stack, &["doctor"]).await;
        assert_eq!(unasked.code, 0, "{unasked:?}");
        let asked = brocket(&stack, &["doctor", "--test-models"]).await;
        assert!(asked.code == 1 && asked.stdout.contains("refused the API key"), "{asked:?}");
        stack.start().await;
    }
}

#[tokio::test]
async fn empty_variables_count_as_not_set() {
    let stack = setup().prepare().await;
    let mut link = stack.command();
    link.arg("link").envs(["BROCKET_DATA_DIR", "BROCKET_CONFIG", "BROCKET_DATABASE_URL"].map(|name| (name, "")));
    let said = String::from_utf8(link.output().unwrap().stderr).unwrap();
    assert!(said.contains("No server has used") && said.contains("/home/.local/share/brocket"), "{said}");
}

#[tokio::test]
async fn a_settings_file_in_the_working_folder_is_not_trusted_by_a_task() {
    let other = Model::start().await;
    let config = format!("models: [{{name: scripted, base_url: '{}', api_key: $OPENAI_API_KEY}}]", other.url());
    let stack = setup().config(config).env("BROCKET_CONFIG", "").prepare().await;
    let run = brocket(&stack, &["run", &stack.model.script([Step::say("Hello.")])]).await;
    assert_eq!((run.stdout.as_str(), other.requests().len()), ("Hello.\n", 0), "{run:?}");
    assert!(run.stderr.contains("only with --config"), "{run:?}");
}
