//! What `/metrics` serves, and to whom.

use std::collections::BTreeSet;

use brocket_testkit::{Api, Method, Postgres, Process, Shutdown, Stack, Step, ask, eventually};
use serde_json::{Value, json};

use crate::held::HeldReply;
use crate::{both_shapes, setup};

const DASHBOARD: &str = include_str!("../../../../deploy/grafana/brocket.json");
const ALERTS: &str = include_str!("../../../../deploy/prometheus/alerts.yml");
const MANUAL: &str = include_str!("../../../../docs/observability.md");

struct Scrape(String);

impl Scrape {
    async fn of(stack: &Stack, process: &Process) -> Self {
        let text = Api::new(&process.url(), &process.url(), Some(stack.token())).get("/metrics").await;
        Self(text.as_str().unwrap().into())
    }

    async fn of_all(stack: &Stack) -> Self {
        let mut text = String::new();
        for process in stack.processes() {
            text += &Self::of(stack, process).await.0;
        }
        Self(text)
    }

    fn series(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.rsplit_once(' '))
    }

    /// The sum of the series of this name that have all these labels.
    #[track_caller]
    fn sum(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        let has_labels =
            |series: &str| labels.iter().all(|(label, value)| series.contains(&format!("{label}={value:?}")));
        let found = self.series().filter(|(series, _)| series.split('{').next() == Some(name) && has_labels(series));
        let sum = found.map(|(_, value)| value.parse::<f64>().unwrap()).reduce(|sum, value| sum + value);
        sum.unwrap_or_else(|| panic!("There is no {name} with {labels:?} in:\n{}", self.0))
    }
}

/// The metrics that a text names.
fn names(text: &str) -> BTreeSet<&str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let metrics = words.filter(|word| word.starts_with("brocket_") || word.starts_with("process_"));
    metrics.filter(|name| !["brocket_default", "process_"].contains(name)).collect()
}

/// A run that uses a tool, invents another and succeeds, a run that the model refuses, and calls to programs.
async fn work(stack: &Stack) {
    let api = stack.api();
    let steps = [Step::bash("true"), Step::tool("invented", json!({})), Step::say("Done.")];
    api.wait(&api.thread().await, ask(&stack.model.script(steps))).await;
    let refused = stack.model.script([Step::refuse(401, json!({"error": {"message": "No."}}))]);
    api.follow(&api.begin(&api.thread().await, ask(&refused)).await, Vec::new()).await;
    for (name, text) in [("text-stats", json!("One.")), ("text-stats", json!(1)), ("invented", json!(""))] {
        api.call(Method::POST, &format!("/api/programs/{name}/calls"), json!({"input": {"text": text}})).await;
    }
}

#[tokio::test]
async fn runs_models_tools_and_sandboxes_are_counted_where_they_happen() {
    for setup in both_shapes() {
        let stack = setup.start().await;
        work(&stack).await;
        let (runtime, manager) =
            (Scrape::of(&stack, stack.runtime(0)).await, Scrape::of(&stack, stack.manager()).await);
        let runs = |status| runtime.sum("brocket_runs_total", &[("status", status), ("agent", "lead_agent")]);
        assert_eq!(["success", "error", "interrupted"].map(runs), [1.0, 1.0, 0.0]);
        assert_eq!(runtime.sum("brocket_run_duration_seconds_count", &[]), 2.0);
        assert_eq!(runtime.sum("brocket_tool_calls_total", &[("tool", "bash")]), 1.0);
        assert_eq!(runtime.sum("brocket_model_errors_total", &[("model", "scripted")]), 1.0);
        assert!(runtime.sum("brocket_model_tokens_total", &[("kind", "output")]) > 0.0);
        let created = [("method", "POST"), ("route", "/api/langgraph/threads"), ("status", "200")];
        assert_eq!(runtime.sum("brocket_http_requests_total", &created), 2.0);
        assert_eq!(manager.sum("brocket_sandboxes_active", &[]), 1.0);
        assert_eq!(manager.sum("brocket_sandbox_spawns_total", &[]), 1.0);
        let calls =
            |status| manager.sum("brocket_program_calls_total", &[("program", "text-stats"), ("status", status)]);
        assert_eq!(["success", "invalid_input"].map(calls), [1.0, 1.0]);
        assert_eq!(manager.sum("brocket_program_call_seconds_count", &[]), 1.0);
        assert!(!runtime.0.contains("invented") && !manager.0.contains("invented"));
        if stack.processes().len() > 1 {
            assert!(!runtime.0.contains("brocket_sandbox") && !manager.0.contains("brocket_run"));
        }
    }
}

#[tokio::test]
async fn the_dashboard_the_alerts_and_the_manual_name_only_what_is_served_and_the_manual_all_of_it() {
    let stack = setup().services(1).start().await;
    work(&stack).await;
    let scrape = Scrape::of_all(&stack).await;
    let series: BTreeSet<_> = scrape.series().filter_map(|(series, _)| series.split('{').next()).collect();
    for text in [DASHBOARD, ALERTS] {
        assert!(names(text).len() > 5);
        assert_eq!(names(text).difference(&series).collect::<Vec<_>>(), [&""; 0]);
    }
    let declared = |how| scrape.0.lines().filter_map(|line| line.strip_prefix(how)?.split(' ').next()).collect();
    assert_eq!(names(MANUAL), declared("# TYPE "));
    assert_eq!(names(MANUAL), declared("# HELP "));
    assert!(!scrape.0.contains("quantile="), "a histogram has no buckets");
}

#[tokio::test]
async fn the_queue_is_measured_at_each_scrape() {
    let stack = setup().config("runtime: {max_concurrent_runs: 1}").start().await;
    let (api, held) = (stack.api(), HeldReply::start(&stack).await);
    let mut body = ask(&stack.model.script([Step::say("Next.")]));
    let waiting = api.begin(&api.thread().await, body.clone()).await;
    body["after_seconds"] = 3600.into();
    api.begin(&api.thread().await, body).await;
    let figures = async || {
        let scrape = Scrape::of_all(&stack).await;
        ["brocket_runs_active", "brocket_run_queue_depth"].map(|name| scrape.sum(name, &[]))
    };
    assert_eq!(figures().await, [1.0, 1.0]);
    held.finish(&api).await;
    api.follow(&waiting, Vec::new()).await;
    eventually("an empty queue", || async { (figures().await == [0.0, 0.0]).then_some(()) }).await;
}

#[tokio::test]
async fn all_in_one_takes_the_admins_token_and_no_client_can_add_a_series() {
    let stack = setup().start().await;
    let stranger = stack.api().with_token(None);
    for token in [None, Some("wrong")] {
        assert_eq!(stranger.with_token(token).call(Method::GET, "/metrics", Value::Null).await.0, 401);
    }
    let series_after = async |word: &str| {
        for path in [format!("/api/{word}"), format!("/api/langgraph/threads/{word}?{word}")] {
            stranger.call(Method::from_bytes(word.as_bytes()).unwrap(), &path, Value::Null).await;
            stranger.call(Method::GET, &path, Value::Null).await;
        }
        Scrape::of_all(&stack).await;
        Scrape::of_all(&stack).await.series().count()
    };
    assert_eq!(series_after("ONE").await, series_after("TWO").await);
}

#[tokio::test]
async fn without_its_database_a_service_is_alive_not_ready_and_still_scraped() {
    let postgres = Postgres::new();
    let stack = setup().services(1).env("BROCKET_DATABASE_URL", postgres.create_database()).start().await;
    let state = async |process: &Process| {
        let open = Api::new(&process.url(), &process.url(), None);
        let status = async |path| open.call(Method::GET, path, Value::Null).await.0;
        let scrape = Scrape(open.get("/metrics").await.as_str().unwrap().into());
        (status("/health").await, status("/ready").await, scrape.sum("brocket_ready", &[]))
    };
    for process in stack.processes() {
        eventually("a ready service", || async { (state(process).await == (200, 200, 1.0)).then_some(()) }).await;
    }
    postgres.stop(Shutdown::Fast);
    let states = tokio::join!(state(stack.gateway()), state(stack.runtime(0)), state(stack.manager()));
    assert_eq!(states, ((200, 503, 0.0), (200, 503, 0.0), (200, 200, 1.0)));
}
