//! OpenTelemetry traces, as a collector gets them over OTLP/HTTP.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::http::HeaderMap;
use axum::routing::post;
use brocket_testkit::{Method, Port, Setup, Step, answer, ask, eventually};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;

use crate::cli_run::brocket;
use crate::held::HeldCommand;
use crate::{both_shapes, setup};

const TRACE: [u8; 16] = [0x11; 16];
const CALLER: [u8; 8] = [0x22; 8];
const TRACEPARENT: &str = "00-11111111111111111111111111111111-2222222222222222-01";

/// Keeps each span with the name of its service.
#[derive(Clone)]
struct Collector {
    url: String,
    spans: Arc<Mutex<Vec<(String, Span)>>>,
}

impl Collector {
    async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let collector = Self { url: format!("http://{}", listener.local_addr().unwrap()), spans: Arc::default() };
        let spans = collector.spans.clone();
        let export = async move |headers: HeaderMap, body: Bytes| {
            assert_eq!([&headers["content-type"], &headers["x-key"]], ["application/x-protobuf", "of-the-collector"]);
            for batch in ExportTraceServiceRequest::decode(body).unwrap().resource_spans {
                let name = batch.resource.unwrap().attributes.into_iter().find(|pair| pair.key == "service.name");
                let Some(Value::StringValue(name)) = name.unwrap().value.unwrap().value else { panic!("no name") };
                let sent = batch.scope_spans.into_iter().flat_map(|scope| scope.spans);
                spans.lock().unwrap().extend(sent.map(|span| (name.clone(), span)));
            }
        };
        tokio::spawn(axum::serve(listener, Router::new().route("/v1/traces", post(export))).into_future());
        collector
    }

    fn watch(&self, setup: Setup) -> Setup {
        setup.env("OTEL_EXPORTER_OTLP_ENDPOINT", &self.url).env("OTEL_EXPORTER_OTLP_HEADERS", "x-key=of-the-collector")
    }

    /// Each span of the caller's trace, as the way down to it.
    fn paths(&self) -> BTreeSet<String> {
        let spans = self.spans.lock().unwrap();
        let path = |leaf| {
            let parent =
                |(_, span): &&(String, Span)| spans.iter().find(|other| other.1.span_id == span.parent_span_id);
            let chain: Vec<_> = std::iter::successors(Some(leaf), parent).collect();
            assert_eq!(chain.last().unwrap().1.parent_span_id, CALLER, "{leaf:?} hangs under nothing");
            let names: Vec<_> = chain.iter().rev().map(|(_, span)| span.name.as_str()).collect();
            format!("{} @ {}", names.join(" > "), chain[0].0)
        };
        spans.iter().filter(|(_, span)| span.trace_id == TRACE).map(path).collect()
    }
}

#[tokio::test]
async fn one_trace_runs_from_the_caller_through_the_queue_and_the_steps_to_the_other_services() {
    for setup in both_shapes() {
        let collector = Collector::start().await;
        let stack = collector.watch(setup).start().await;
        let (api, prompt) = (stack.api(), stack.model.script([Step::bash("echo private"), Step::say("private")]));
        let (thread, mut body) = (api.thread().await, ask(&prompt));
        // So that a worker gets it from the database, and not from the request.
        body["after_seconds"] = 0.01.into();
        let request = api.request(Method::POST, &format!("/api/langgraph/threads/{thread}/runs/wait"));
        assert_eq!(answer(request.header("traceparent", TRACEPARENT).json(&body)).await.0, 200);
        // A stop sends what is left.
        stack.stop().await;

        let run = "POST /api/langgraph/threads/{thread_id}/runs/wait > run";
        let job = format!("{run} > execute_tool bash > PUT sandbox-manager");
        let expected = if stack.processes().len() == 1 {
            vec![format!("{run} > chat scripted @ brocket"), format!("{job} @ brocket")]
        } else {
            vec![
                format!("{run} > chat scripted @ brocket-agent-runtime"),
                format!("{run} > POST gateway > POST /internal/run-setup @ brocket-gateway"),
                format!("{job} > PUT /internal/threads/{{id}}/jobs/{{key}} @ brocket-sandbox-manager"),
            ]
        };
        let paths = collector.paths();
        assert!(expected.iter().all(|path| paths.contains(path)), "{expected:#?} are not all in {paths:#?}");
        let all = format!("{:?}", collector.spans.lock().unwrap());
        assert!(all.contains("gen_ai.usage.output_tokens") && all.contains(&thread));
        for unwanted in ["private", &prompt, stack.token(), "/health"] {
            assert!(!all.contains(unwanted), "a span holds {unwanted}");
        }
        assert!(stack.runtime(0).log().contains("run_id=") && !stack.runtime(0).log().contains("otel"));
    }
}

#[tokio::test]
async fn a_run_that_is_taken_over_stays_in_its_trace() {
    let collector = Collector::start().await;
    let stack = collector.watch(setup()).start().await;
    let command = HeldCommand::start(&stack).await;
    stack.stop().await;
    stack.start().await;
    command.finish(&stack.api()).await;
    stack.stop().await;
    let spans = collector.spans.lock().unwrap();
    let traces: Vec<_> = spans.iter().filter(|(_, span)| span.name == "run").map(|(_, span)| &span.trace_id).collect();
    assert!(matches!(traces[..], [first, second] if first == second), "{traces:?}");
}

#[tokio::test]
async fn runs_go_on_while_the_collector_is_down_and_the_log_says_so() {
    let closed = Port::reserve();
    let setup = setup().env("OTEL_EXPORTER_OTLP_ENDPOINT", closed.url()).env("OTEL_BSP_SCHEDULE_DELAY", "50");
    let stack = setup.start().await;
    HeldCommand::start(&stack).await.finish(&stack.api()).await;
    eventually("a complaint", || async { stack.gateway().log().contains("ExportError").then_some(()) }).await;
    stack.stop().await;
}

#[tokio::test]
async fn with_no_collector_nothing_is_traced_and_a_wrong_setting_stops_the_start() {
    let stack = setup().start().await;
    let path = format!("/api/langgraph/threads/{}/runs", stack.api().thread().await);
    let request = stack.api().request(Method::POST, &path).header("traceparent", TRACEPARENT);
    let (status, run) = answer(request.json(&ask(&stack.model.script([Step::say("Hi.")])))).await;
    assert_eq!((status, run["kwargs"].get("traceparent")), (200, None));

    let collector = Collector::start().await;
    for (name, value) in [("OTEL_EXPORTER_OTLP_ENDPOINT", "localhost:4318"), ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")] {
        let stack = collector.watch(setup()).env(name, value).prepare().await;
        brocket(&stack, &["serve", "--port", "0"]).await.assert_refused(name);
    }
}
